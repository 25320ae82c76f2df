"""What an engineer needs to weigh a setting: the best real run, what limits the answer, and each knob's window."""

from dataclasses import replace
from typing import Any

import numpy as np

from kennfeld._model.advice.domain import dials_of, situation_distances
from kennfeld._model.advice.problem import TERRITORY, Problem, measured_costs
from kennfeld._model.advice.result import Run
from kennfeld._model.neighbours import named
from kennfeld._search.rules import margin
from kennfeld._types import Bools, Floats

EDGE = "the edge of the data"
_ALIKE = 0.25
"""A past situation is like today's if its given inputs differ by this many standard deviations, on average."""
_TIED = 0.1
_TIGHT = 0.03
_OFFSETS = np.array([0.02, 0.05, 0.1, 0.2, 0.35, 0.6, 1.0, 1.6, 2.5, 4.0])


def best_past(problem: Problem) -> Run | None:
    survey, request, history = problem.survey, problem.request, problem.survey.history
    costs = measured_costs(survey, request.goals, problem.yardsticks)
    passed = np.isfinite(costs)
    for condition in request.rules + request.limits:
        if condition.op == "==" and (left := condition.operands[0].evaluate(survey.measured)).dtype.kind == "f":
            passed &= margin(condition, survey.measured) >= -2e-3 * np.abs(left)  # Records are rounded.
        else:
            passed &= condition.evaluate(survey.measured)
    distances = situation_distances(survey, request)
    same = distances == 0
    passed &= same if same.sum() >= 10 else distances <= _ALIKE * np.sqrt((~request.free).sum())
    if not passed.any():
        return None
    if request.tie_breaks:
        passed &= costs <= costs[passed].min() + _TIED
        costs = np.nan_to_num(measured_costs(survey, request.tie_breaks, problem.yardsticks), nan=1e300)
    row = int(np.lexsort((distances, np.where(passed, costs, np.inf)))[0])
    goals = {str(g): float(g.expression.evaluate(survey.measured)[row]) for g in request.goals + request.tie_breaks}
    settings = named(history.schema.inputs, history.points[row])
    return Run(int(history.lines[row]), settings, named(history.schema.targets, history.outcomes[row]), goals)


def limited_by(problem: Problem, settings: Floats) -> tuple[str, ...]:
    """The demands that the settings press against."""
    request, space, inputs = problem.request, problem.space, problem.model.schema.inputs
    steps = np.maximum(1.5 * dials_of(problem.survey, request).step, _TIGHT * space.scale) * ~space.discrete
    probes = np.vstack([settings, settings + np.diag(steps), settings - np.diag(steps)])
    swaps = [np.where(np.arange(len(settings)) == k, values[:, None], settings) for k, values in space.choices.items()]
    probes = np.vstack([probes, *swaps])
    scores, outlook = problem.assess(probes), problem.look(probes)
    nudged, better = np.arange(len(probes)) <= 2 * len(settings), scores[:, 0] < scores[0, 0] - 1e-4
    found = [
        rule.text
        for rule in request.rules
        if rule.op != "==" and not (rule.evaluate(outlook.columns) | ~(nudged | better)).all()
    ]
    pressed = (scores[0] < _TIGHT) | ((scores < 0) & better[:, None]).any(0)
    if request.limits and pressed[TERRITORY.stop :][: problem.chances.count].any():
        chances = problem.chances.each(outlook)[0]
        found += [text for text, chance in chances.items() if 1 - chance >= 0.3 * (1 - min(chances.values()))]
    found += [
        f"keeping {pledge.goal} {'at its best' if pledge.goal.sense else 'on target'}" for pledge in problem.pledges
    ]
    at_edge = bool(pressed[TERRITORY].any())
    for k, j in enumerate(request.knobs):
        ends = (
            better[1 + k] and settings[k] + steps[k] > space.high[k],
            better[1 + len(steps) + k] and settings[k] - steps[k] < space.low[k],
        )
        if any(ends) and abs(settings[k] - request.point[j]) + steps[k] > request.max_step[j]:
            found.append(f"the largest step of {inputs[j].name}")
        elif any(ends) and settings[k] != 0:
            at_edge = True
    if space.max_changes is not None and (settings != space.anchor).sum() >= space.max_changes:
        found.append(f"changing at most {space.max_changes} of the knobs")
    return (*found, *[EDGE] * at_edge)


def windows(problem: Problem, settings: Floats) -> dict[str, tuple[Any, ...]]:
    """How far each knob can go alone before a requirement fails, the point turns unknown, or a goal slips.

    A goal slips when a target moves the wrong way by half its expected error. Knobs that an equality ties to the
    moved one make up the difference.
    """
    request, space, dials = problem.request, problem.space, dials_of(problem.survey, problem.request)
    grids = []
    for k, value in enumerate(settings):
        around = value + np.r_[-_OFFSETS, _OFFSETS] * space.scale[k]
        around = dials.nearest(np.clip(around, space.low[k], space.high[k])[:, None])[:, k]
        least = 0.0 if value == 0 else space.doses.get(k, -np.inf)
        around = around[
            (around >= max(space.low[k], least)) & (around <= (0 if value == 0 and k in space.doses else space.high[k]))
        ]
        grids.append(np.union1d(space.choices.get(k, around), [value]))
    moved = np.repeat(np.eye(len(settings), dtype=bool), [len(grid) for grid in grids], axis=0)
    probes = np.where(moved, np.concatenate(grids)[:, None], settings)
    if space.rules.equal.any():
        tied = (space.rules.slopes(settings[None], space.scale)[0, space.rules.equal] != 0).any(0)
        pinned = moved | ~tied | ~(moved & tied).any(1, keepdims=True)
        probes = space.project(probes, *(np.where(pinned, probes, side) for side in space.cell(settings[None])))
    holds = _promise_holds(problem.widened(), settings, probes)
    result = {}
    for k, (j, grid) in enumerate(zip(request.knobs, grids, strict=True)):
        column, good = problem.model.schema.inputs[j], holds[moved[:, k]] | (grid == settings[k])
        if column.levels:
            result[column.name] = tuple(column.decode(code) for code in grid[good])
        else:
            stretch = np.cumsum(~good)
            inside = grid[good & (stretch == stretch[grid == settings[k]])]
            result[column.name] = float(inside[0]), float(inside[-1])
    return result


def _promise_holds(problem: Problem, settings: Floats, probes: Floats) -> Bools:
    outlook, request = problem.look(np.vstack([settings, probes])), problem.request
    holds = problem.model.trust.familiarity.known(problem.model.trust.novelty(outlook.points))
    holds[1:] &= problem.space.rules.violation(probes) == 0
    if request.limits:
        # At a binding limit any ripple would close the window, so the risk may grow by a tenth of itself.
        eased = replace(problem.chances, confidence=1 - 1.1 * (1 - request.confidence))
        holds[1:] &= (replace(problem, chances=eased).promises(probes)[:, 1 : 1 + problem.chances.count] >= 0).all(1)
    for goal in request.goals + request.tie_breaks:
        numbers, label = outlook.targets_of(goal.expression)
        if numbers or label is not None or not goal.sense:
            cost, error = problem.cost(outlook, (goal,)), outlook.estimate(goal.expression).error[0]
            holds &= cost <= cost[0] + (0.5 * error / problem.unit(goal) or 0.05)
    return holds[1:]
