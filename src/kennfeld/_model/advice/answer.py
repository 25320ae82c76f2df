"""`recommend`: a request in, advice with its evidence out."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from kennfeld._model.advice import trials
from kennfeld._model.advice.choosing import settings_of
from kennfeld._model.advice.domain import embed
from kennfeld._model.advice.evidence import EDGE, best_past, limited_by, windows
from kennfeld._model.advice.promise import gain_of, goal_values, outcomes_at
from kennfeld._model.advice.refusal import Refusal
from kennfeld._model.advice.request import Request, Texts, read_request
from kennfeld._model.advice.result import Advice
from kennfeld._model.advice.survey import survey_of
from kennfeld._model.advice.verdict import ROWS_FOR_GO, Decision, decide, rows_in_words, rows_nearby
from kennfeld._model.neighbours import named
from kennfeld._text import listed, number, percent, setting
from kennfeld._trust.blas import one_blas_thread

if TYPE_CHECKING:
    from kennfeld._model.model import Model

_SHOWN = 5
_NEXT = {
    "go": "Apply it, and compare the result with the interval.",
    "trial": "Run it once, add the result to the table, and fit again.",
    "keep": "Leave the settings as they are.",
}


@one_blas_thread()
def recommend(
    model: "Model",
    *,
    maximize: Texts = None,
    minimize: Texts = None,
    hit: Mapping[str, Any] | None = None,
    weights: Mapping[str, float] | None = None,
    then_maximize: Texts = None,
    then_minimize: Texts = None,
    fix: Mapping[str, Any] | None = None,
    current: Mapping[str, Any] | None = None,
    vary: Texts = None,
    require: Texts = None,
    max_step: Mapping[str, float] | None = None,
    max_changes: int | None = None,
    steps: Mapping[str, float] | None = None,
    tolerance: Mapping[str, float] | None = None,
    confidence: float = 0.9,
    seed: int = 0,
) -> Advice:
    """The best settings that the history supports, or the reason why there are none.

    Args:
        maximize, minimize: A target, an input or a formula, or a list of them.
        hit: Values to reach, by name. Beside it, `maximize` and `minimize` only break ties, unless there are `weights`.
        weights: How much one standard deviation of each goal counts. The default is 1.
        then_maximize, then_minimize: Goals that choose among settings that tie on the others.
        fix: Inputs that are given. Without `vary`, all others may move.
        current: Today's value of every input.
        vary: The inputs that may move.
        require: Conditions. Those on inputs hold exactly, and those on targets hold together with `confidence`.
        max_step: How far each named input may move from `current`.
        max_changes: How many inputs may move from `current`.
        steps: The step in which each named input is set. 0 lets it take any value.
        tolerance: By how much each named input may miss its setting. The promise holds all the same.
        confidence: For intervals, requirements on targets, and gains.
        seed: Of the search.
    """
    arguments = {name: value for name, value in locals().items() if name != "model"}
    request = read_request(model.schema, **arguments)
    decision = decide(model, request)
    advice = in_brief(model, request, decision)
    if isinstance(decision, Decision):
        return _with_evidence(advice, decision)
    if decision.point is None:
        return advice
    return replace(advice, nearest=model.neighbours.describe(decision.point[0], _SHOWN))


def in_brief(model: "Model", request: Request, decision: Decision | Refusal) -> Advice:
    """The verdict and the promise, without the evidence."""
    inputs, columns = model.schema.inputs, model.schema.inputs + model.schema.targets
    common: dict[str, Any] = {
        "confidence": request.confidence,
        "current": named(inputs, request.point) if request.has_current else None,
        "units": {column.name: column.unit for column in columns if column.unit},
        "_scales": {column.name: knob.scale / 10 for column, knob in zip(inputs, survey_of(model).knobs, strict=True)},
    }
    if isinstance(decision, Refusal):
        return Advice(
            "none",
            decision.reason,
            conflict=decision.conflict,
            closest=decision.closest,
            next_step=decision.next_step,
            **common,
        )
    problem, settings = decision.problem, decision.settings
    outlook = problem.look(settings[None])
    chances, together = problem.chances.each(outlook)
    goals = request.goals + request.tie_breaks if problem.knows_current else ()
    advice = Advice(
        decision.verdict,
        "",
        settings=settings_of(problem, settings),
        outcomes=outcomes_at(problem, settings),
        familiarity=float(model.trust.familiarity.share(model.trust.novelty(outlook.points))[0]),
        goals=goal_values(problem, settings),
        chances={rule.text: 1.0 for rule in request.rules} | chances,
        chance=together,
        gain={str(goal): gain_of(problem, goal, settings) for goal in goals},
        best_past=best_past(problem),
        next_step=_NEXT[decision.verdict],
        **common,
    )
    return replace(advice, reason=_reason(advice, decision))


def _with_evidence(advice: Advice, decision: Decision) -> Advice:
    problem, settings = decision.problem, decision.settings
    limits = limited_by(problem, settings) if decision.verdict != "keep" else ()
    proposed = trials.alone(problem, settings, decision.followers)
    if EDGE in limits and problem.goals and not proposed:
        proposed = trials.past_the_edge(problem, settings)
    count = rows_nearby(problem, settings)
    nearest = problem.model.neighbours.describe(embed(problem.request, settings[None])[0], _SHOWN)
    strength = "thin" if count < ROWS_FOR_GO else "fair" if count < 10 else "good"
    next_step = advice.next_step
    if decision.followers:
        names = listed(problem.model.schema.inputs[j].name for j in decision.followers[:2])
        next_step = f"Move {names} alone, a little up and down, add the results to the table, and fit again."
    return replace(
        advice,
        nearest=nearest,
        evidence=f"{strength}: {rows_in_words(count)} within {problem.survey.reach:.1f} standard deviations, "
        f"the nearest at {nearest[0].distance:.1f}",
        limited_by=limits,
        windows=windows(problem, settings),
        trials=proposed,
        next_step=next_step,
    )


def _reason(advice: Advice, decision: Decision) -> str:
    problem, caveats = decision.problem, "; ".join(decision.caveats)
    if advice.verdict == "keep":
        return f"Keep the knobs at today's settings: {caveats}."
    outlook, claims = problem.look(decision.settings[None]), []
    for goal in problem.request.goals + problem.request.tie_breaks:
        value, error = advice.goals[str(goal)], float(outlook.estimate(goal.expression).error[0])
        scale = error or problem.unit(goal) / 10
        if goal.expression.is_condition or any(
            goal.expression.value == c.name for c in problem.model.schema.targets if c.levels
        ):
            claim = f"a chance of {percent(value)} for {goal}"
        else:
            claim = f"{goal} = {number(value, 3, scale)}"
            if not goal.sense and abs(value - goal.wanted) > max(error, scale):
                claim += f", short of the wanted {setting(goal.wanted)}"
            elif goal.sense and (gain := advice.gain.get(str(goal))):
                claim += f" (today {number(value - goal.sense * gain.value, 3, scale)})"
            elif goal.sense and advice.best_past and np.isfinite(past := advice.best_past.goals[str(goal)]):
                claim += f" (best past run {number(past, 3, scale)})"
        claims.append(claim)
    reason = f"Expect {listed(claims)}." if claims else "These settings meet the requirements."
    if problem.request.has_current and not problem.knows_current:
        reason += " Today's settings lie in unknown territory, so the gain cannot be told."
    if caveats:
        return f"{reason} Try it first: {caveats}."
    return f"{reason} Real runs lie nearby, and the knobs have moved independently."
