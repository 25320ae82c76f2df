"""The best sequence of moves, by Gauss-Newton steps that each solve a quadratic programme."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kennfeld._dynamics.outlook import Outlook, Path
from kennfeld._search.projection import shortest_step
from kennfeld._search.rules import Rules
from kennfeld._types import Bools, Floats

_ROUNDS = 14
_ENOUGH, _STRAIGHT = 0.003, 0.01
"""The search ends when a step promises this share of the cost, or lands this close to where it was aimed."""
_PROBE = 1e-5
ROOM = 1e-7
"""Linear limits are met by this much, in standard deviations, so that rounding cannot break them."""
_SPARE = 1e-3
"""The same for limits on outputs, which are curved."""
_FINE = 100.0
"""What a standard deviation of breach costs in each step."""


@dataclass(frozen=True)
class Task:
    """Goals, rules and limits read rows of [inputs, outputs] in the user's units."""

    goals: Callable[[Floats], Floats]  # From [..., steps, columns] to [..., steps, goals], each in its own sd.
    squared: Bools  # Whether each goal is a miss, or else a cost.
    weights: Floats
    rules: Rules  # They hold exactly.
    limits: Rules  # They hold with `confidence`.
    confidence: float
    max_step: Floats  # For each knob,
    low: Floats
    high: Floats
    move_price: float


@dataclass(frozen=True)
class Judged:
    path: Path
    goals: Floats  # [steps, goals]
    cost: float
    gradient: Floats
    curvature: Floats
    rules: Floats  # Margins, [steps, rules], and their slopes by the variables.
    rule_slopes: Floats
    mendable: Floats  # By how much each rule may be broken here, since the moves are made exact afterwards.
    limits: Floats
    limit_slopes: Floats
    allowances: Floats  # What the confidence took off each limit's margin.
    astray: Floats  # For each step that a move can reach, by how much it is too strange.

    @cached_property
    def breach(self) -> float:
        broken = 100 * (-self.rules - self.mendable).clip(min=0).sum() + (-self.limits).clip(min=0).sum()
        return float(broken + np.log1p(self.astray).sum())

    @property
    def rank(self) -> tuple[bool, float]:
        """Lower is better, and any plan that breaks nothing beats any that does."""
        return self.breach > 0, self.cost + _FINE * self.breach


def best_plan(outlook: Outlook, task: Task, held: Path) -> Judged:
    """Start from holding still. A step that leaves known ground raises fences, one that cuts a curved limit is
    corrected from where it lands, and any other bad step is shortened."""
    here = best = judge(outlook, task, held)
    fences, reach, corrections = _Fences(outlook), np.inf, 0
    fences.against(best, best)
    for _ in range(_ROUNDS):
        step, promised = _step(outlook, task, here, fences, reach)
        size = np.abs(here.path.situation_slopes @ step / outlook.scale).max()
        if size < 1e-6 or (not here.breach and promised < _ENOUGH * abs(here.cost) and size < 0.05):
            break
        trial = judge(outlook, task, outlook(here.path.variables + step))
        foreseen = here.path.values + here.path.value_slopes @ step
        straight = np.abs((foreseen - trial.path.values) / outlook.scale).max() < _STRAIGHT
        fenced = fences.against(best, trial)
        if trial.rank < best.rank:
            stuck = trial.breach > 0.99 * best.breach > 0 and not fenced
            settled = not trial.breach and reach == np.inf and not task.rules.curved and not task.limits.curved
            here = best = trial
            reach, corrections = 2 * reach, 0
            if stuck or (settled and straight and task.squared.all()):
                break
        elif trial.breach and not fenced and corrections < 3:
            here, corrections = trial, corrections + 1
        elif not fenced or fences.rounds > 3:
            if not best.breach and here is best and promised < 10 * _ENOUGH * abs(best.cost):
                break
            here, reach, corrections = best, 0.4 * np.abs(trial.path.variables - best.path.variables).max(), 0
    return best


def judge(outlook: Outlook, task: Task, path: Path) -> Judged:
    moving, scale, outputs = outlook.moving, outlook.scale, path.variance.shape[1]
    along = path.value_slopes / scale[:, None]
    probed = task.goals(path.values + _PROBE * np.vstack([0 * scale, np.diag(scale)[moving]])[:, None])
    goals, rises = probed[0], ((probed[1:] - probed[0]) / _PROBE).transpose(1, 2, 0)
    slopes = rises @ along[:, moving]
    exposure = (task.weights[:, None] * (rises[:, :, -outputs:] / scale[-outputs:]) ** 2).sum(1)
    prices = task.move_price * np.tile(outlook.lengths, len(outlook.knobs))
    cost = (np.where(task.squared, goals**2, goals) @ task.weights).sum() + (exposure * path.variance).sum()
    gradient = np.einsum("tg,tgv->v", task.weights * np.where(task.squared, 2 * goals, 1.0), slopes)
    gradient += np.einsum("to,tov->v", exposure, path.variance_slopes) + 2 * prices * path.variables
    rooted = (np.sqrt(task.weights * np.where(task.squared, 1.0, 0.1))[:, None] * slopes).reshape(-1, outlook.size)
    curvature = 2 * (rooted.T @ rooted + np.diag(prices + 1e-6))
    rules, rule_rises = _margins(task.rules, path.values[: outlook.horizon], scale)
    limits, limit_rises = _margins(task.limits, path.values, scale)
    allowances, widening = _allowances(outlook, task, path, limit_rises[:, :, -outputs:] / scale[-outputs:])
    reached = np.abs(path.situation_slopes).any((1, 2))
    astray = reached * (path.trajectory.novelty - outlook.territory.limit).clip(min=0)
    return Judged(
        path,
        goals,
        float(cost + prices @ path.variables**2),
        gradient,
        curvature,
        rules,
        rule_rises @ along[: outlook.horizon],
        np.where(_doubled(np.arange(len(task.rules.equal)), task.rules) < len(task.rules.offset), 1e-9, _SPARE),
        limits - allowances,
        limit_rises @ along - widening,
        allowances,
        astray,
    )


def _margins(rules: Rules, values: Floats, scale: Floats) -> tuple[Floats, Floats]:
    """An equality is two margins. The second ones come last."""
    margins, slopes = rules.margins(values), rules.slopes(values, scale)
    return np.hstack([margins, -margins[:, rules.equal]]), np.hstack([slopes, -slopes[:, rules.equal]])


def _doubled(values: np.ndarray, rules: Rules) -> np.ndarray:
    return np.append(values, values[rules.equal])


def _allowances(outlook: Outlook, task: Task, path: Path, rises: Floats) -> tuple[Floats, Floats]:
    """Each output errs toward the side that harms the limit, and their harms add up as squares. With slopes."""
    if not rises.size:
        return np.zeros(rises.shape[:2]), np.zeros(())
    levels = 1 - task.confidence, task.confidence
    low, high = (outlook.simulator.quantiles(p, path.trajectory.horizons) * path.trajectory.error for p in levels)
    harms = -rises * np.where(rises > 0, low[:, None], high[:, None])
    total = np.copysign(np.linalg.norm(harms, axis=2) + 1e-300, harms.sum(2))
    return total, (harms**2 / path.variance[:, None]) @ path.variance_slopes / (2 * total[..., None])


class _Fences:
    def __init__(self, outlook: Outlook) -> None:
        self._outlook, self.rounds = outlook, 0
        self.steps, self.normals, self.bounds = np.zeros(0, int), np.zeros((0, len(outlook.scale))), np.zeros(0)

    def against(self, best: Judged, trial: Judged) -> bool:
        """Fence off the trial's strange steps, as seen from the best path or from the last known spot on it."""
        if not len(steps := np.flatnonzero(trial.astray)):
            return False
        spots = np.vstack([self._outlook.present, best.path.situations])
        known = np.append(True, best.path.trajectory.novelty <= self._outlook.territory.limit)
        inside = spots[np.maximum.accumulate(known * np.arange(len(known)))[steps + 1]]
        normals, bounds = self._outlook.territory.fences(inside, trial.path.situations[steps])
        self.steps, self.bounds = np.append(self.steps, steps), np.append(self.bounds, bounds)
        self.normals, self.rounds = np.vstack([self.normals, normals]), self.rounds + 1
        return True


def _step(outlook: Outlook, task: Task, best: Judged, fences: _Fences, reach: float) -> tuple[Floats, float]:
    """The step, and the fall in cost that it promises. Three last variables let fences and limits give way at a fine:
    the fences, the limits, and the limits in the first steps alone."""
    path, size, units = best.path, outlook.size, outlook.scale[outlook.knobs]
    most = np.repeat(np.minimum(task.max_step / units, 1e3), len(outlook.lengths))
    low, high = np.maximum(-most - path.variables, -reach), np.minimum(most - path.variables, reach)
    ends = outlook.lengths.cumsum() - 1
    settings, ramps = path.values[ends][:, outlook.knobs], path.value_slopes[ends][:, outlook.knobs] / units[:, None]
    steps, which = np.nonzero(np.linalg.norm(best.limit_slopes, axis=2) > 5e-3)
    blocks: list[tuple[Any, ...]] = [
        (np.eye(size), low, 0, 0, 0),
        (-np.eye(size), -high, 0, 0, 0),
        (np.zeros((3, size)), np.zeros(3), *np.eye(3)),
        (ramps, (task.low - settings) / units, 0, 0, 0),
        (-ramps, (settings - task.high) / units, 0, 0, 0),
        (best.rule_slopes, np.where(_doubled(task.rules.equal, task.rules), -1e-10, ROOM) - best.rules, 0, 0, 0),
        (
            -np.einsum("fc,fcv->fv", fences.normals, path.situation_slopes[fences.steps]),
            (fences.normals * path.situations[fences.steps]).sum(1) - fences.bounds,
            *(1, 0, 0),
        ),
        (best.limit_slopes[steps, which], _SPARE - best.limits[steps, which], 0, 1, 0.7 ** (steps - steps[:1].sum())),
    ]
    needs = np.concatenate([np.ravel(block[1]) for block in blocks])
    normals, row = np.empty((len(needs), size + 3)), 0
    for slopes, need, *slacks in blocks:
        part, row = normals[row : row + np.size(need)], row + np.size(need)
        part[:, :size], part[:, size], part[:, size + 1], part[:, size + 2] = slopes.reshape(-1, size), *slacks
    possible = np.minimum(normals[:, :size] * low, normals[:, :size] * high).sum(1) < needs
    possible &= np.abs(normals) @ np.append(high - low, np.ones(3)) > 0  # No step changes a rule on locked knobs.
    possible[: 2 * size + 3] = True
    root = np.eye(size + 3) / np.sqrt(_FINE)
    root[:size, :size] = np.linalg.inv(np.linalg.cholesky(best.curvature)).T
    free = -root @ (root.T @ np.append(best.gradient, _FINE * np.array([30.0, 30.0, 5.0])))
    normals, unbounded = normals[possible], np.full((1, size + 3), np.inf)
    shortest, _ = shortest_step((normals @ root)[None], (needs[possible] - normals @ free)[None], -unbounded, unbounded)
    step = np.nan_to_num(free + root @ shortest[0])[:size].clip(low, high)
    return step, float(-best.gradient @ step - step @ best.curvature @ step / 2)
