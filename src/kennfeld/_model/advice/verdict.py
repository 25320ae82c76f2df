"""The decision: go, try it first, keep today's settings, or no advice, each with its reason."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kennfeld._model.advice.check import breaches
from kennfeld._model.advice.choosing import choose, settings_of
from kennfeld._model.advice.domain import embed
from kennfeld._model.advice.problem import TERRITORY, Problem
from kennfeld._model.advice.promise import gain_of, is_credible
from kennfeld._model.advice.refusal import Refusal, diagnose, missed_goal, unanswerable
from kennfeld._model.advice.request import Request
from kennfeld._model.advice.result import Verdict
from kennfeld._model.advice.territory import COMFORT
from kennfeld._text import listed, number
from kennfeld._types import Floats

if TYPE_CHECKING:
    from kennfeld._model.model import Model

ROWS_FOR_GO = 3
_COUNTED = 50
_GAP = 0.25


@dataclass(frozen=True, eq=False)
class Decision:
    problem: Problem
    settings: Floats
    verdict: Verdict
    caveats: tuple[str, ...]
    """Why the verdict is not "go", as clauses."""
    followers: tuple[int, ...] = ()
    """The inputs whose own effect the history cannot show."""


def decide(model: "Model", request: Request) -> Decision | Refusal:
    if refusal := unanswerable(model, request):
        return refusal
    problem = Problem.of(model, request)
    today = request.point[request.free]
    can_stay = problem.knows_current and _can_stay(problem, today)
    if blind := _unpredictable(problem):
        why = f"the history does not predict {listed(blind)} any better than its average does"
        if can_stay:
            return Decision(problem, today, "keep", (why,))
        return Refusal(
            f"No setting can be credited with a gain, because {why}.",
            tuple(blind),
            "Record other inputs, or more runs.",
        )
    choice, refusal, further = choose(problem), None, None
    if choice is None and can_stay:
        return Decision(problem, today, "keep", ("no well-supported setting is within reach of today's",))
    if choice is None or (refusal := missed_goal(*choice)):
        choice = choose(problem.widened())
        if choice is None or (further := missed_goal(*choice)):
            return refusal or further or diagnose(problem)
    stage, settings = choice
    if can_stay and not any(is_credible(problem, goals, settings) for goals in (request.goals, request.tie_breaks)):
        followers, doubts = _followers(problem, today)
        return Decision(problem, today, "keep", (_no_gain(problem, settings), *doubts), followers)
    return weighed(problem, stage, settings)


def weighed(problem: Problem, stage: Problem, settings: Floats) -> Decision:
    """Go or trial for the `settings` that were found in `stage`, by the standards of the first `problem`."""
    followers, doubts = _followers(problem, settings)
    caveats = (*_untried_values(problem, settings), *doubts, *_thin_evidence(problem, settings))
    return Decision(stage, settings, "trial" if caveats else "go", caveats, followers)


def rows_nearby(problem: Problem, settings: Floats) -> int:
    """Repeats of one setting count once, unless they are all but the advised run itself."""
    survey, free = problem.survey, problem.request.free
    (distances,), (rows,) = problem.model.neighbours.nearest(embed(problem.request, settings[None]), 10 * _COUNTED)
    near = np.nan_to_num(survey.history.points[rows[distances <= survey.reach]][:, free] / survey.scale[free])
    return min(max(len(np.unique(near.round(1), axis=0)), int((distances <= survey.reach / 4).sum())), _COUNTED)


def rows_in_words(count: int) -> str:
    if count < 2:
        return ("no", "one")[count] + " distinct real run"
    return f"{count} {'or more ' * (count >= _COUNTED)}distinct real runs"


def _can_stay(problem: Problem, today: Floats) -> bool:
    robust = (problem.promises(today[None])[0, 1:] >= 0).all()
    return bool(robust) and not breaches(problem, settings_of(problem, today))


def _unpredictable(problem: Problem) -> list[str]:
    """The goals' targets, if the goals rest on nothing but targets that the model cannot predict."""
    names = list(dict.fromkeys(name for goal in problem.goals for name in goal.expression.names))
    targets = zip(problem.model.targets, problem.model.trust.predictors, strict=True)
    return names if set(names) <= {name for name, predictor in targets if not predictor.credible} else []


def _no_gain(problem: Problem, settings: Floats) -> str:
    if not problem.goals:
        return "today's settings meet the requirements"
    request, inputs = problem.request, problem.model.inputs
    if stuck := [inputs[j] for j, step in request.steps.items() if request.free[j] and step > request.max_step[j]]:
        return f"no allowed change is credibly better, and max_step is less than one step of {listed(stuck)}"
    gain = gain_of(problem, problem.goals[0], settings)
    if len(problem.goals) > 1 or gain.value <= 0:
        return "no allowed change is credibly better"
    size = "too small to count on" if gain.low > 0 else "within the model's own uncertainty"
    return f"the best change would improve {problem.goals[0]} by about {number(gain.value, 2)}, which is {size}"


def _followers(problem: Problem, settings: Floats) -> tuple[tuple[int, ...], list[str]]:
    """The knobs that never moved on their own, and that this advice moves or is kept from moving."""
    request, survey, inputs = problem.request, problem.survey, problem.model.schema.inputs
    leaders = dict(survey.followers)
    for tie in survey.ties:
        members = np.flatnonzero(tie.weights)
        if request.free[members].sum() == 1:
            leaders[int(members[request.free[members]][0])] = tuple(members[~request.free[members]])
    moved = request.free & (embed(request, settings[None])[0] != request.point)
    chosen = tuple(j for j in leaders if request.free[j] and (moved[j] or not request.free[list(leaders[j])].any()))
    pairs = {frozenset((j, *leaders[j])): j for j in reversed(chosen)}
    return chosen, [
        f"{inputs[j].name} only ever moved with {listed(inputs[k].name for k in leaders[j])}, "
        "so its own effect is unknown"
        for j in sorted(pairs.values())[:2]
        if leaders[j]
    ]


def _untried_values(problem: Problem, settings: Floats) -> list[str]:
    """Knobs that are moved into a wide gap between the values that they ever had."""
    caveats = []
    for j, value in zip(problem.request.knobs, settings, strict=True):
        column = problem.survey.history.points[:, j]
        below, above = column[column <= value], column[column >= value]
        if value != problem.request.point[j] and len(below) and len(above):
            low, high = below.max(), above.min()
            if min(value - low, high - value) > _GAP * problem.survey.scale[j]:
                caveats.append(f"{problem.model.inputs[j]} was never between {number(low)} and {number(high)}")
    return caveats[:2]


def _thin_evidence(problem: Problem, settings: Floats) -> list[str]:
    request, caveats = problem.request, []
    if (count := rows_nearby(problem, settings)) < ROWS_FOR_GO:
        caveats.append(f"{'only ' * bool(count)}{rows_in_words(count)} {'lie' if count > 1 else 'lies'} nearby")
    if len(problem.survey.scores) < 2 * problem.survey.scores.shape[1] + 5:
        caveats.append("the history has too few runs to tell the effects of so many inputs apart")
    share = problem.model.trust.familiarity.share(problem.model.trust.novelty(embed(request, settings[None])))[0]
    if problem.scored(settings[None]).scores[0, TERRITORY.start] < 0 or share < 0.95 * COMFORT:
        caveats.append("the settings lie at the very edge of the data")
    if not request.has_current and not request.limits and not request.rules:
        extremes = tuple(goal for goal in request.goals if goal.sense)
        predicted = any(set(goal.expression.names) & set(problem.model.targets) for goal in extremes)
        if len(request.goals) == len(extremes) == 1 and predicted and not is_credible(problem, extremes, settings):
            caveats.append("the gain over the usual settings is within the model's own uncertainty")
    return caveats
