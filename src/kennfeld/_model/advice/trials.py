"""Experiments that would teach the most, where the history is what limits the advice."""

from dataclasses import replace

import numpy as np

from kennfeld._model.advice.check import broken_rules
from kennfeld._model.advice.choosing import settings_of
from kennfeld._model.advice.domain import dials_of, habits_in_play, space_of
from kennfeld._model.advice.problem import TERRITORY, Problem
from kennfeld._model.advice.result import Trial
from kennfeld._search.descent import descend
from kennfeld._search.space import Space
from kennfeld._types import Floats

_COUNT = 3
_STEP = 0.5
"""No knob of a trial is further from the advice than this many standard deviations."""
_BEYOND = 0.25
_CANDIDATES = 64


def past_the_edge(problem: Problem, settings: Floats) -> tuple[Trial, ...]:
    """Small steps out of the allowed territory: promising, uncertain, and unlike each other."""
    request, rng = problem.request, np.random.default_rng(problem.request.seed)
    rules = [*habits_in_play(problem.survey, request), *request.rules]
    space = _around(space_of(problem.survey, request, rules, problem.usual, _BEYOND), settings)
    bolder = replace(problem, space=space, territory=problem.territory.beyond(_STEP))
    path = descend(bolder.assess, space, bolder.scored(settings[None]), 0.5 * np.eye(len(settings))[None], 2)
    aim = path.points[path.merit(2.0).argmin()] - settings
    scatter = rng.choice(problem.usual, _CANDIDATES) - rng.choice(problem.usual, _CANDIDATES)
    candidates = (
        settings + rng.uniform(0.4, 1.1, (_CANDIDATES, 1)) * aim + rng.uniform(0, 0.25, (_CANDIDATES, 1)) * scatter
    )
    candidates = space.project(candidates, space.low, space.high)
    scores = problem.assess(candidates)
    outside = (candidates < problem.space.low) | (candidates > problem.space.high)
    past = (scores[:, TERRITORY].min(1) < 0) | outside.any(1)
    safe = (scores[:, TERRITORY] >= -_STEP).all(1) & (space.violation(candidates) == 0)
    outlook = problem.look(candidates)
    hope = sum(outlook.estimate(goal.expression).doubt / problem.unit(goal) for goal in problem.goals)
    worth = hope - scores[:, 0] - np.maximum(-scores[:, TERRITORY.stop :], 0).sum(1)
    worth = np.where(past & safe, worth, -np.inf)
    trials: list[Trial] = []
    while len(trials) < _COUNT and np.isfinite(worth.max()):
        chosen = candidates[worth.argmax()]
        apart = np.linalg.norm((candidates - chosen) / space.scale, axis=1)
        worth[apart <= 0.6 * np.linalg.norm((chosen - settings) / space.scale)] = -np.inf
        trials += _dialled(
            problem, space, chosen, settings, "Shows whether the gain goes on past the edge of the data."
        )
    return tuple(trials)


def alone(problem: Problem, settings: Floats, followers: tuple[int, ...]) -> tuple[Trial, ...]:
    """Each follower a little up and down while all else stays."""
    request, inputs = problem.request, problem.model.schema.inputs
    space, trials = space_of(problem.survey, request, request.rules, problem.usual, _BEYOND), []
    for j in followers[:2]:
        k = int(np.flatnonzero(request.knobs == j)[0])
        values = space.choices.get(k, settings[k] + _BEYOND * space.scale[k] * np.array([-1, 1]))
        values = values[np.abs(values - settings[k]) <= space.scale[k]] if not inputs[j].levels else values
        for value in (*values[values < settings[k]][-1:], *values[values > settings[k]][:1]):
            moved = np.where(np.arange(len(settings)) == k, np.clip(value, space.low[k], space.high[k]), settings)
            held = space.holding(np.arange(len(settings)) != k, settings)
            trials += _dialled(problem, held, moved, settings, f"Shows what {inputs[j].name} does on its own.")
    return tuple(trials)


def _around(space: Space, settings: Floats) -> Space:
    """A small box in which nothing jumps."""
    (low,), (high,) = space.cell(settings[None])
    low, high = np.clip([settings - _STEP * space.scale, settings + _STEP * space.scale], low, high)
    return replace(space, low=low, high=high, choices={}, doses={})


def _dialled(problem: Problem, space: Space, point: Floats, advised: Floats, purpose: str) -> list[Trial]:
    options = dials_of(problem.survey, problem.request).roundings(point, space, np.random.default_rng(0), tries=12)
    options = options[(space.violation(options) == 0) & (options != advised).any(1)]
    for option in options[np.argsort((((options - point) / space.scale) ** 2).sum(1))]:
        if not broken_rules(problem.model.schema, problem.request, shown := settings_of(problem, option)):
            return [Trial(shown, purpose)]
    return []
