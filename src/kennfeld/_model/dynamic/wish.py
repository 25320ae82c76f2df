"""A request for a plan, read as `recommend` reads its own, and put in the planner's terms."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from kennfeld._dynamics.planner import Task
from kennfeld._errors import InputError
from kennfeld._expression import Expression
from kennfeld._model.advice.request import Goal, Request, read_request
from kennfeld._model.dynamic.log import read_rows
from kennfeld._model.dynamic.simulation import Past, check_follows, read_inputs
from kennfeld._model.neighbours import named
from kennfeld._search.rules import Rules, compile_rules
from kennfeld._table import Column
from kennfeld._table.names import listed, match
from kennfeld._table.phrases import quoted
from kennfeld._types import Bools, Floats, Ints

if TYPE_CHECKING:
    from kennfeld._model.dynamic.model import DynamicModel

_TAIL = 5
"""Past the horizon and the dead time, the last move is held for this many more steps, so that it is judged too."""
_TIE_BREAK = 2e-3


@dataclass(frozen=True, eq=False)
class Wish:
    columns: tuple[Column, ...]  # Inputs, then targets.
    request: Request
    goals: tuple[Goal, ...]
    wanted: Floats  # [steps, goals]
    units: Floats  # Each goal's sd in the history.
    knobs: Ints
    future: Floats  # [steps, inputs], if nothing is moved.
    open_row: bool  # Whether the first move belongs to the last row of the past.
    whole: Bools  # The knobs that take only whole numbers.

    def named(self, values: Floats) -> dict[str, Any]:
        return {column.name: column.decode(values[..., j]) for j, column in enumerate(self.columns[: values.shape[-1]])}

    def evaluate(self, values: Floats) -> Floats:
        """[..., goals]"""
        columns, found = self.named(values), np.empty((*values.shape[:-1], len(self.goals)))
        for index, goal in enumerate(self.goals):
            found[..., index] = goal.expression.evaluate(columns)
        return found

    def rules(self, conditions: Sequence[Expression], typical: Floats, scale: Floats) -> Rules:
        if not conditions:
            return Rules.none(len(scale))
        return compile_rules(conditions, [c.name for c in self.columns], {}, self.named, typical, scale, 0 * scale)


def read_wish(
    model: "DynamicModel", past: Past, horizon: int, future: Any, hit: Any, vary: Any, fix: Any, **more: Any
) -> Wish:
    schema, now, steps = model.schema, past.record.inputs[-1], horizon + model.simulator.taps.longest + _TAIL
    table, forecast = None, []
    if future is not None:
        table = read_rows(schema, future)
        forecast = [j for j, name in enumerate(model.inputs) if match(name, table.frame.columns)]
        if not forecast:
            raise InputError(f"future holds none of the model's inputs ({quoted(model.inputs)}).")
    if hit is not None and not isinstance(hit, Mapping):
        raise InputError(f"hit takes a dict such as {{{model.targets[0]!r}: 4.0}}, but got {hit!r}.")
    courses = {text: _course(value, text, steps) for text, value in (hit or {}).items()}
    low, high = model.simulator.ranges[:, : len(now)]
    movable = np.array([not column.levels for column in schema.inputs]) & (low < high)
    if vary is None:
        fixed = {match(name, model.inputs) for name in listed(fix)}
        vary = [name for j, name in enumerate(model.inputs) if movable[j] and j not in forecast and name not in fixed]
    firsts = {text: float(course[0]) for text, course in courses.items()}
    request = read_request(schema, hit=firsts, vary=vary, fix=fix, current=named(schema.inputs, now), **more)
    for j in request.knobs[~movable[request.knobs]]:
        cause = "is a category" if schema.inputs[j].levels else "never changed in the history"
        raise InputError(f"A plan cannot vary {model.inputs[j]}, which {cause}.")
    if not np.isfinite(request.point).all():
        raise InputError(f"fix needs a finite value for {model.inputs[int(np.isfinite(request.point).argmin())]}.")
    for column, code in zip(schema.inputs, request.point, strict=True):
        if column.levels and code < 0:
            raise InputError(
                f"The history never had {column.name} at {request.given[column.name]!r}, only at "
                f"{quoted(column.levels)}, so no plan can be made for it."
            )
    points, open_row = np.tile(request.point, (steps, 1)), bool(past.blank[request.knobs].all())
    if table is not None:
        check_follows(model, past, table, open_row)
        for j in request.knobs[np.isin(request.knobs, forecast)]:
            if table.frame[str(match(model.inputs[j], table.frame.columns))].count():
                raise InputError(f"{model.inputs[j]} is both in vary and in future. Leave it out of one of them.")
        if given := [j for j in forecast if not request.free[j]]:
            values = read_inputs(replace(schema, inputs=tuple(schema.inputs[j] for j in given)), table)
            points[:, given] = values[np.minimum(np.arange(steps), len(values) - 1)]
    goals = (*request.goals, *(replace(goal, weight=_TIE_BREAK * goal.weight) for goal in request.tie_breaks))
    fractional = (now != now.round()) | ((request.max_step > 0) & (request.max_step < 1))
    whole = (model.handling.whole & ~fractional)[request.knobs]
    wish = Wish(
        schema.inputs + schema.targets,
        request,
        goals,
        np.zeros((steps, 0)),
        low,
        request.knobs,
        points,
        open_row,
        whole,
    )
    usual = wish.evaluate(typical_rows(model))
    finite = [column[np.isfinite(column)] for column in usual.T]
    for goal, column in zip(goals, finite, strict=True):
        if not len(column):
            raise InputError(f"{goal} has no finite value in the history.")
    wanted = [*courses.values(), *(np.full(steps, column.mean()) for column in finite[len(courses) :])]
    units = [_unit(model, goal, column) for goal, column in zip(goals, finite, strict=True)]
    return replace(wish, wanted=np.reshape(wanted, (len(goals), steps)).T, units=np.array(units))


def as_task(model: "DynamicModel", wish: Wish, scale: Floats, move_price: Any) -> Task:
    if isinstance(move_price, bool) or not isinstance(move_price, Real) or not 0 <= float(move_price) < math.inf:
        raise InputError(f"move_price must be a number from 0 up, but is {move_price!r}.")
    request, knobs, typical = wish.request, wish.knobs, typical_rows(model)[::40]
    signs = np.array([-goal.sense or 1 for goal in wish.goals])
    low, high = model.simulator.ranges[:, knobs]
    return Task(
        goals=lambda values: np.nan_to_num(signs * (wish.evaluate(values) - wish.wanted) / wish.units, nan=1e6).clip(
            -1e6, 1e6
        ),
        squared=np.array([not goal.sense for goal in wish.goals], bool),
        weights=np.array([goal.weight for goal in wish.goals]),
        rules=wish.rules(request.rules, typical, scale),
        limits=wish.rules(request.limits, typical, scale),
        confidence=request.confidence,
        max_step=request.max_step[knobs],
        low=np.minimum(low, request.point[knobs]),
        high=np.maximum(high, request.point[knobs]),
        move_price=float(move_price),
    )


def typical_rows(model: "DynamicModel") -> Floats:
    stretch = model.stretch
    outcomes = np.where(np.isnan(stretch.outcomes), model.simulator.scaling.centre, stretch.outcomes)
    return np.hstack([stretch.points, outcomes])


def _unit(model: "DynamicModel", goal: Goal, values: Floats) -> float:
    """A target has its sd in the whole history. A formula has that in the stretch which the model keeps."""
    if goal.expression.op == "name" and goal.expression.value in model.targets:
        return float(model.simulator.scaling.scale[model.targets.index(goal.expression.value)])
    return float(values.std()) or 1.0


def _course(value: Any, text: str, steps: int) -> Floats:
    """One set value for each step. The last one stays."""
    values = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    numbers = all(
        isinstance(each, int | float | np.integer | np.floating)
        and not isinstance(each, bool)
        and -1e300 < each < 1e300
        for each in values
    )
    if not values or not numbers:
        raise InputError(f"The value to hit for {text} must be a finite number, or a list with one for each step.")
    return np.array(values, float)[np.minimum(np.arange(steps), len(values) - 1)]
