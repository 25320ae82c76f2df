"""Advice as a table: a row for each situation, or for each point of a trade-off."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from kennfeld._errors import InputError
from kennfeld._model.advice.answer import in_brief
from kennfeld._model.advice.choosing import checked
from kennfeld._model.advice.problem import Pledge, Problem
from kennfeld._model.advice.refusal import Refusal, diagnose, unanswerable
from kennfeld._model.advice.request import Request, read_request
from kennfeld._model.advice.result import Advice, Outcome
from kennfeld._model.advice.verdict import Decision, decide, weighed
from kennfeld._table import like
from kennfeld._table.names import unused
from kennfeld._types import Progress

if TYPE_CHECKING:
    from kennfeld._model.model import Model

MAX_POINTS = 100


def recommend_each(model: "Model", situations: Any, *, progress: Progress | None = None, **arguments: Any) -> Any:
    """A row of advice for each row of `situations`. The other arguments are those of `recommend`.

    The inputs that the table has are given, and the others may move. With `vary`, or with `max_step` or
    `max_changes`, a table that has every input holds each row's `current` settings.
    """
    table, inputs = model.schema.read(situations), model.schema.inputs
    if arguments.get("current") is not None:
        raise InputError("The table of situations holds the current settings, so leave out `current`.")
    found = model.schema.given(table)
    if not found:
        raise InputError(f"The situations have none of the model's inputs, such as {inputs[0].name!r}.")
    fix = {model.schema.find(name).name: value for name, value in dict(arguments.pop("fix", None) or {}).items()}
    codes = {column: column.codes(cells, table.reading.decimal) for column, cells in found.items()}
    is_current = all(column in found or column.name in fix for column in inputs)
    if is_current and arguments.get("vary") is None and not fix:
        raise InputError("The situations give every input. Name the ones that may move with `vary`.")

    def request_for(values: dict[str, Any]) -> Request:
        situation = {"current": values, "fix": fix} if is_current else {"fix": values | fix}
        return read_request(model.schema, **{**arguments, **situation})

    # An ordinary row shows whether the request itself is wrong. After that, a bad row only costs its own advice.
    sample = request_for({column.name: column.decode(0.0) for column in found})
    rows = []
    for i in range(table.frame.height):
        values = {c.name: cells[i] if c.levels else float(codes[c][i]) for c, cells in found.items()}
        try:
            request = request_for(values)
        except InputError as error:
            rows.append(Advice("none", str(error), sample.confidence))
        else:
            rows.append(in_brief(model, request, decide(model, request)))
        if progress:
            progress("Advising", (i + 1) / table.frame.height)
    return like(situations, _columns(model, sample, rows))


def tradeoff(model: "Model", *, points: int = 9, **arguments: Any) -> pl.DataFrame:
    """The settings at which neither of two goals can gain unless the other loses, from the first goal's best on.

    Give two goals with `maximize`, `minimize` or `hit`. The other arguments are those of `recommend`.
    """
    request = read_request(model.schema, **arguments)
    goals = request.goals + request.tie_breaks
    if len(goals) != 2:
        raise InputError(f"A trade-off needs two goals, but this request has {len(goals)}.")
    if not (isinstance(points, int) and 2 <= points <= MAX_POINTS):
        raise InputError(f"points must be a whole number from 2 to {MAX_POINTS}, but is {points!r}.")
    request = replace(request, goals=tuple(replace(goal, weight=1.0) for goal in goals), tie_breaks=())
    decisions = _front(model, request, points)
    return like(None, _columns(model, request, [in_brief(model, request, each) for each in decisions]))


def _front(model: "Model", request: Request, points: int) -> list[Decision] | list[Refusal]:
    """Find both ends, then pursue the first goal with the second held to evenly spaced costs between them."""
    if refusal := unanswerable(model, request):
        return [refusal]
    comfort, (first, second) = Problem.of(model, request), request.goals
    for problem in (comfort, comfort.widened()):
        ends = [replace(problem, goals=(goal,)).search()[:1] for goal in (first, second)]
        if all(end.allowed[0] for end in ends):
            break
    else:
        return [diagnose(comfort)]
    hints = np.vstack([end.points for end in ends])
    loosest, tightest = problem.worst_cost(second, hints)
    front = []
    for cost in np.linspace(loosest, min(tightest + 0.01, loosest), points)[::-1]:
        held = replace(problem, goals=(first,), pledges=(Pledge(second, float(cost) + 1e-3),))
        if (settings := checked(held, held.search(hints))) is not None:
            front.append(settings)
            hints = np.vstack([settings, hints])
    if not front:
        return [diagnose(comfort)]
    settings = np.unique(front, axis=0)
    values = [problem.look(settings).estimate(goal.expression, goal.sense) for goal in request.goals]
    costs = np.array(
        [
            -g.sense * e.value if g.sense else np.hypot(e.value - g.wanted, e.error)
            for g, e in zip(request.goals, values, strict=True)
        ]
    )
    order = np.lexsort(costs[::-1])
    unbeaten = costs[1, order] < np.minimum.accumulate(np.r_[np.inf, costs[1, order]])[:-1]
    return [weighed(comfort, problem, each) for each in settings[order[unbeaten]]]


def _columns(model: "Model", request: Request, rows: list[Advice]) -> dict[str, pl.Series]:
    """The columns of `predict`, with the verdict, the settings and the goals."""
    schema = model.schema
    names = [column.name for column in schema.inputs + schema.targets]
    columns: dict[str, pl.Series] = {}

    def add(name: str, values: list[Any], kind: Any = pl.Float64, own: bool = False) -> None:
        name = name if own else unused(name, [*names, *columns])
        columns[name] = pl.Series(name, values, dtype=kind)

    add("verdict", [row.verdict for row in rows], pl.String)
    for column in schema.inputs:
        values = [(row.settings or {}).get(column.name) for row in rows]
        add(column.name, values, None if column.levels else pl.Float64, own=True)
    for column in schema.targets:
        outcomes = [row.outcomes.get(column.name) for row in rows]
        add(column.name, [each and each.value for each in outcomes], None if column.levels else pl.Float64, own=True)
        for part in () if column.levels else ("error", "low", "high"):
            add(
                f"{column.name}_{part}",
                [getattr(each, part) if isinstance(each, Outcome) else None for each in outcomes],
            )
    numbers = {column.name for column in schema.inputs + schema.targets if not column.levels}
    for goal in map(str, request.goals + request.tie_breaks):
        if goal not in numbers:
            add(goal, [row.goals.get(goal) for row in rows])
        if request.has_current:
            add(f"{goal}_gain", [row.gain[goal].value if goal in row.gain else None for row in rows])
    if request.limits:
        add("chance", [row.chance for row in rows])
    add("familiarity", [row.familiarity for row in rows])
    add("reason", [row.reason for row in rows], pl.String)
    return columns
