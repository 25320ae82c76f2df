"""From a problem to the one setting to advise: search, break ties, spare knobs, round, and check."""

from dataclasses import replace
from typing import Any

import numpy as np

from kennfeld._model.advice.check import DUST, breaches, broken_rules
from kennfeld._model.advice.domain import embed
from kennfeld._model.advice.problem import TERRITORY, Pledge, Problem
from kennfeld._model.advice.request import Goal
from kennfeld._model.neighbours import named
from kennfeld._search.scored import Scored
from kennfeld._types import Bools, Floats

_NEGLIGIBLE = 0.05
"""The share of the gain that may be given up to leave knobs alone."""
_MINOR = 0.2
"""A knob that brings more than this share of the gain is judged with the gain as a whole."""
_AFFORDABLE = 0.4
"""A knob that stays at an odd value leaves the others less room. Up to this share of the gain, it stays."""
_LINKED = 0.3


def settings_of(problem: Problem, settings: Floats) -> dict[str, Any]:
    return named(problem.model.schema.inputs, embed(problem.request, settings[None])[0])


def choose(problem: Problem) -> tuple[Problem, Floats] | None:
    """The best settings that pass the check, with the problem as it stood when they were found."""
    stages = [(problem, problem.search())]
    if not stages[0][1].allowed[0]:
        return None
    if problem.request.tie_breaks:
        stages.append(_tie_broken(*stages[-1]))
    if problem.knows_current:
        stages.append(_spared(*stages[-1]))
    for stage, found in reversed(stages):
        if (settings := checked(stage, found)) is not None:
            return replace(stage, space=problem.space), settings
    return None


def checked(problem: Problem, found: Scored) -> Floats | None:
    """The best rounding that passes the check. One that needs no allowance for binary arithmetic comes first."""
    schema, candidates = problem.model.schema, problem.dialled(found).points[:20]
    for dust in (0.0, DUST):
        for settings in candidates:
            shown = settings_of(problem, settings)
            if not broken_rules(schema, problem.request, shown, dust) and not breaches(problem, shown):
                return settings
    return None


def pledge(problem: Problem, goal: Goal, settings: Floats) -> Pledge:
    """Hold `goal` to what counts as a tie with `settings`: a difference that one run would not show."""
    outlook, unit = problem.look(settings[None]), problem.unit(goal)
    estimate = outlook.estimate(goal.expression, goal.sense)
    cost, error = float(problem.worst_cost(goal, settings[None])[0]), float(estimate.error[0])
    if goal.sense:
        return Pledge(goal, cost + max(0.5 * error / unit, 0.01))
    usual = float(np.median(problem.look(problem.usual).estimate(goal.expression).error))
    miss = abs(float(estimate.value[0]) - goal.wanted) + max(0.05 * error, 0.003 * unit)
    return Pledge(goal, max(1.5 * cost, 1.2 * usual / unit, cost + 0.01), miss)


def _tie_broken(problem: Problem, found: Scored) -> tuple[Problem, Scored]:
    pledges = tuple(pledge(problem, goal, found.points[0]) for goal in problem.goals)
    problem = replace(problem, goals=problem.request.tie_breaks, pledges=problem.pledges + pledges)
    return problem, problem.search(found.points[:1])


def _spared(problem: Problem, found: Scored) -> tuple[Problem, Scored]:
    """Search again without the knobs whose change makes no credible difference."""
    today = problem.request.point[problem.request.free]
    if not found.allowed[0] or (found.points[0] == today).all():
        return problem, found
    gain = abs(float(problem.scored(today[None]).cost[0] - found.cost[0]))
    idle, strain = _idle(problem, found.points[0], today, gain)
    links = problem.survey.links[np.ix_(problem.request.free, problem.request.free)]
    while idle.any():
        held = replace(problem, space=problem.space.holding(idle, today))
        again = held.search(found.points[:1])
        loss = (again.cost[0] - found.cost[0]) / (gain + 0.01) if again.allowed[0] else np.inf
        # A knob with no effect of its own still matters if the others may only move in its company.
        companions = idle & (np.abs(links[:, ~idle]).max(1, initial=0) > _LINKED)
        if loss <= (2 * _NEGLIGIBLE if companions.any() else _AFFORDABLE):
            return held, again
        idle &= ~companions if companions.any() else strain < np.median(strain[idle])
    return problem, found


def _idle(problem: Problem, best: Floats, today: Floats, gain: float) -> tuple[Bools, Floats]:
    """Which knobs could go back to today's value alone, and how much stranger each would make the point."""
    space, back = problem.space, np.eye(len(best), dtype=bool)
    low, high = space.cell(best[None])
    probes = space.project(np.where(back, today, best), np.where(back, today, low), np.where(back, today, high))
    scored, here = problem.scored(probes), problem.scored(best[None])
    there = problem.look(best[None])
    around = replace(problem, view=replace(problem.view, reference=there.points, today=there.sight))
    outlook, doubt = around.look(probes), np.zeros(len(best))
    for goal in problem.goals:
        estimate = outlook.estimate(goal.expression)
        least = problem.least_doubt(goal, float(estimate.error.mean())) * np.abs(best - today) / space.scale
        doubt = np.hypot(doubt, np.maximum(estimate.doubt, least) / problem.unit(goal))
    shortfall = np.maximum(-scored.scores[:, TERRITORY.stop :], 0).sum(1)
    effect = np.maximum(scored.cost - here.cost, 0) + shortfall
    for target in problem.chances.errors:
        estimate = outlook.number(target)
        doubt = np.hypot(
            doubt,
            (shortfall > 0) * estimate.doubt / problem.model.trust.predictors[target].scale,
        )
    # Among many idle knobs, the luckiest seems to matter by about this many doubts.
    order, sureness = np.argsort(effect), max(problem.sureness, np.sqrt(2 * np.log(len(best))))
    small = np.isin(np.arange(len(best)), order[np.cumsum(effect[order]) <= _NEGLIGIBLE * gain])
    possible = (space.violation(probes) == 0) & (today >= space.low) & (today <= space.high) & (best != today)
    idle = possible & (small | (effect <= np.minimum(sureness * doubt, _MINOR * gain)))
    return idle | (best == today) & idle.any(), np.where(best == today, -np.inf, -scored.scores[:, TERRITORY].min(1))
