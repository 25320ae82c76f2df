"""Why there is no advice, and the nearest that can be had."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from kennfeld._expression import Expression
from kennfeld._model.advice.choosing import checked, settings_of
from kennfeld._model.advice.domain import embed, habits_in_play
from kennfeld._model.advice.problem import Problem
from kennfeld._model.advice.promise import outcomes_at
from kennfeld._model.advice.request import Goal, Request
from kennfeld._model.advice.result import Closest
from kennfeld._model.explain import explain_point
from kennfeld._search.rules import margin
from kennfeld._text import listed, number, percent, setting
from kennfeld._trust.shape import rows_needed
from kennfeld._types import Floats

if TYPE_CHECKING:
    from kennfeld._model.model import Model

Demand = Expression | str
"""A requirement, or the name of an argument that restricts the answer."""
_ADD_DATA = "Add runs from this situation to the table, and fit again."


@dataclass(frozen=True, eq=False)
class Refusal:
    reason: str
    conflict: tuple[str, ...]
    next_step: str
    closest: Closest | None = None
    point: Floats | None = None
    """Where the nearest real rows are worth showing."""


def unanswerable(model: "Model", request: Request) -> Refusal | None:
    """What rules out advice before any search."""
    for j, column in enumerate(model.schema.inputs):
        if not request.free[j] and (np.isinf(request.point[j]) or (column.levels and request.point[j] < 0)):
            value = f"{column.name} = {request.given[column.name]}"
            seen = (
                f" It has {listed(column.levels[:8])}{' among others' * (len(column.levels) > 8)}."
                if column.levels
                else ""
            )
            return Refusal(f"The history never had {value}.{seen}", (value,), _ADD_DATA)
    for t, column in enumerate(model.schema.targets):
        limits = tuple(limit.text for limit in request.limits if column.name in limit.names)
        if limits and not column.levels:
            tails = np.array([1 - request.confidence, request.confidence])
            if not np.isfinite(model.trust.forecast(model.history.points[:1], t).shape(tails)).all():
                needed = f"at least {rows_needed(2 * request.confidence - 1)} independent runs"
                reason = f"The history is too short to promise {listed(limits)} with {100 * request.confidence:g} %"
                return Refusal(f"{reason} confidence, which takes {needed}.", limits, "Ask for less confidence.")
    return None


def missed_goal(problem: Problem, settings: Floats) -> Refusal | None:
    """A refusal if a value to hit is out of reach. A compromise that was asked for, or a first step, is no miss."""
    request = problem.request
    if (
        any(goal.sense for goal in request.goals)
        or np.isfinite(request.max_step).any()
        or request.max_changes is not None
    ):
        return None
    outlook, missed, reached = problem.look(settings[None]), [], []
    for goal in request.goals:
        estimate = outlook.estimate(goal.expression)
        if abs(estimate.value[0] - goal.wanted) > max(2 * estimate.error[0], 0.05 * problem.unit(goal)):
            missed.append(goal)
            reached.append(f"{goal} = {number(estimate.value[0], 3, estimate.error[0] or None)}")
    if not missed or len({goal.weight for goal in request.goals}) > 1:
        return None
    others = problem.look(problem.starts)
    estimates = [(goal, others.estimate(goal.expression)) for goal in request.goals]
    on_target = np.all([np.abs(each.value - goal.wanted) < each.error for goal, each in estimates], axis=0)
    if on_target.any() and problem.scored(problem.starts[on_target]).allowed.any():
        return None  # It can be hit, but with so much scatter that this near miss is better.
    wanted = (
        *(f"{goal} = {setting(goal.wanted)}" for goal in request.goals),
        *map(str, request.rules + request.limits),
    )
    reason = f"{_cannot(wanted)} The nearest that can be had is {listed(reached)}."
    return Refusal(reason, wanted, "Ask for less, or widen the history with trials.", *_closest(problem, settings))


def diagnose(problem: Problem) -> Refusal:
    """Find a smallest set of demands that cannot be met together, by leaving demands out."""
    model, request = problem.model, problem.request
    extras = {
        "steps": any(request.steps.values()),
        "tolerance": request.tolerance.any(),
        "max_changes": request.max_changes is not None,
        "max_step": np.isfinite(request.max_step).any(),
    }
    demands: list[Demand] = [*(name for name, used in extras.items() if used), *request.rules, *request.limits]

    def keeping(kept: list[Demand], goals: tuple[Goal, ...] = ()) -> Problem:
        return Problem.of(model, _only(request, kept, goals))

    def has_room(kept: list[Demand]) -> bool:
        less = keeping(kept)
        return bool((less.space.violation(less.space.repair(less.starts)) == 0).any())

    def best(less: Problem) -> Floats | None:
        for territory in (less, less.widened()):
            if (settings := checked(territory, territory.search())) is not None:
                return settings
        return None

    def can_be_met(kept: list[Demand]) -> bool:
        less = keeping(kept).widened()
        return checked(less, less.search()) is not None

    if not demands or not can_be_met([]):
        return _strange_situation(keeping([]))
    on_paper = not has_room(demands)
    conflict = _smallest(demands, has_room if on_paper else can_be_met)
    names = {name for demand in conflict if isinstance(demand, Expression) for name in demand.names}
    habits = [habit.text for habit in habits_in_play(problem.survey, request) if names & set(habit.names)]
    reason = _cannot(
        tuple(f"the given {each}" if isinstance(each, str) else each.text for each in conflict),
        request.confidence if set(conflict) & set(request.limits) else None,
    )
    reason += f" The history always had {listed(habits[:3])}." if habits and on_paper else ""
    ranges = {
        column.name: knob
        for column, knob in zip(model.schema.inputs, problem.survey.knobs, strict=True)
        if not column.levels
    }
    if len(conflict) == 1 and len(names) == 1 and (knob := ranges.get(name := names.pop())):
        given = not request.free[[column.name for column in model.schema.inputs].index(name)]
        reason += (
            f" {name} is given as {request.given[name]}."
            if given
            else f" {name} ran from {number(knob.low)} to {number(knob.high)}."
        )
    refusal = Refusal(reason, tuple(map(str, conflict)), "Relax one of these, or widen the history with trials.")
    for last in conflict[::-1][:3]:
        goals = (_towards(last, problem),) if isinstance(last, Expression) else request.goals
        for others in (demands, conflict):
            less = keeping([demand for demand in others if demand != last], goals)
            if (settings := best(less)) is not None:
                closest, point = _closest(less, settings)
                return replace(
                    refusal, reason=f"{reason} {_nearest(problem, less, last, settings)}", closest=closest, point=point
                )
    return refusal


def _cannot(demands: tuple[str, ...], confidence: float | None = None) -> str:
    sure = f" with {100 * confidence:g} % confidence" if confidence else ""
    return f"No setting that the history supports meets {listed(demands)}{' together' * (len(demands) > 1)}{sure}."


def _closest(problem: Problem, settings: Floats) -> tuple[Closest, Floats]:
    closest = Closest(settings_of(problem, settings), outcomes_at(problem, settings))
    return closest, embed(problem.request, settings[None])


def _only(request: Request, kept: list[Demand], goals: tuple[Goal, ...]) -> Request:
    return replace(
        request,
        goals=goals,
        tie_breaks=(),
        rules=tuple(rule for rule in request.rules if rule in kept),
        limits=tuple(limit for limit in request.limits if limit in kept),
        steps=request.steps if "steps" in kept else dict.fromkeys(request.steps, 0.0),
        tolerance=request.tolerance * ("tolerance" in kept),
        max_changes=request.max_changes if "max_changes" in kept else None,
        max_step=request.max_step if "max_step" in kept else request.max_step + np.inf,
    )


def _smallest(demands: list[Demand], can_be_met: Callable[[list[Demand]], bool]) -> list[Demand]:
    """Drop ever smaller runs of demands for as long as the rest still cannot be met."""
    size = len(demands)
    while size > 1:
        size, start = (size + 1) // 2, 0
        while start < len(demands):
            rest = demands[:start] + demands[start + size :]
            demands, start = (demands, start + size) if not rest or can_be_met(rest) else (rest, start)
    return demands


def _towards(condition: Expression, problem: Problem) -> Goal:
    """The goal of coming as close as possible to meeting `condition`."""
    sides = [side.evaluate(problem.survey.measured) for side in condition.operands]
    classes = {column.name for column in problem.model.schema.targets if column.levels}
    if condition.op in ("or", "!=") or any(side.dtype.kind != "f" for side in sides) or classes & set(condition.names):
        return Goal(condition, 1)
    left, right = condition.operands
    sense = {"<": -1, "=": 0, ">": 1}[condition.op[0]]
    if not right.names:
        return Goal(left, sense, float(sides[1]))
    if not left.names:
        return Goal(right, -sense, float(sides[0]))
    return Goal(Expression("+", (left, Expression("negative", (right,))), text=f"{left} - ({right})"), sense)


def _nearest(problem: Problem, less: Problem, given_up: Demand, settings: Floats) -> str:
    if not isinstance(given_up, Expression):
        return f"It can be done without {given_up}."
    goal, outlook = less.goals[0], less.look(settings[None])
    estimate = outlook.estimate(goal.expression, goal.sense)
    if given_up in problem.request.rules:
        if goal.expression.is_condition or margin(given_up, outlook.columns).min() >= 0:
            return f"The rest can be had without {given_up}."
        return f"The nearest that can be had is {goal} = {number(estimate.value[0])}."
    chance = percent(problem.chances.each(outlook)[0][given_up.text])
    if goal.expression.is_condition:
        return f"The best chance of {given_up} is {chance}."
    value = number(estimate.value[0], 3, estimate.error[0] or None)
    return f"The nearest that can be had is {goal} = {value}, where the chance of {given_up} is {chance}."


def _strange_situation(bare: Problem) -> Refusal:
    """No setting of the knobs makes the given inputs familiar."""
    request, inputs, best = bare.request, bare.model.schema.inputs, bare.search().points[0]
    given = {j: f"{inputs[j].name} = {setting(request.given[inputs[j].name])}" for j in np.flatnonzero(~request.free)}
    outside = [
        j for j in given if request.point[j] < bare.survey.knobs[j].low or request.point[j] > bare.survey.knobs[j].high
    ]
    causes = [
        f"{given[j]} lies outside the history, where the nearest is "
        + number(float(np.clip(request.point[j], bare.survey.knobs[j].low, bare.survey.knobs[j].high)))
        for j in outside
    ]
    if not causes:
        blamed = explain_point(bare.model, embed(request, best[None])[0]).causes
        causes = [cause for cause in blamed if cause.startswith(tuple(inputs[j].name for j in given))]
    reason = "The given inputs are unfamiliar, whatever the knobs are set to: " + "; ".join(
        causes[:3] or [f"no real run comes near {listed(list(given.values())[:5] or ['them'])}"]
    )
    conflict = tuple(given[j] for j in outside or given)
    return Refusal(
        reason + ".", conflict, "Check the given values and their units. " + _ADD_DATA, None, embed(request, best[None])
    )
