"""What pushes on the plant unrecorded, as far as the recent past shows it. Allowing for it removes a steady offset.

A load is a shift of an input or of an output. It may stand all through the past, begin at some row, or wander. Its
trace in the nets' misses is nearly linear, so its size follows by regression, and its kind from the evidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kennfeld._dynamics.record import WATCHED
from kennfeld._dynamics.simulator import Simulator, Team
from kennfeld._types import Floats, Ints

WINDOW = 60
"""The most rows of the past that are looked at."""
_AGES = np.array([1, 2, 3, 4, 5, 7, 9, 12, 16, 21, 28, 36, 47])
_STEP = 0.3
"""The size of a typical step of a load, in standard scores,"""
_HAZARD = 0.01
"""and the chance of one in any row."""
_MOST_STEPS = 3
_WANDERING = np.array([1e-4, 1e-2, 1e-1, 1.0, 10.0])
"""A load's variance may grow in each row by these multiples of the noise's."""
_UNSURE_STATE = 0.3
_SETTLED = 0.08
_MOST_ROUNDS = 3


@dataclass(frozen=True)
class Start:
    """Where each member of each team stands, and the loads on it: [members, ...], in standard scores."""

    states: list[Floats]
    pushes: list[Floats]  # What to add to each tap,
    offsets: list[Floats]  # and to each output.
    loads: Floats  # The blend of them: for each loaded input, then for each output.
    doubt: Floats  # [future steps, outputs]: the variance that comes from not knowing the loads exactly.


def estimate_start(
    simulator: Simulator, drives: Floats, measured: Floats, ahead: Floats, loaded: Ints, resume: int
) -> Start:
    """`drives` and `measured` are the past, and `ahead` the drives to come. The states follow `resume` rows."""
    outputs, taps = measured.shape[1], simulator.taps
    onto = np.zeros((len(loaded) + outputs, len(taps.lags) + outputs))
    onto[: len(loaded), : len(taps.lags)] = loaded[:, None] == taps.inputs
    onto[len(loaded) :, len(taps.lags) :] = -np.eye(outputs)
    ages = np.append(_AGES[len(measured) > _AGES], len(measured))
    begun = np.arange(len(measured) + len(ahead))[:, None] >= len(measured) - ages
    nudges = (onto.T[None, :, :, None] * begun[:, None, None, :]).reshape(len(begun), onto.shape[1], -1)
    given = np.hstack([np.vstack([drives, ahead]), np.vstack([measured, np.full((len(ahead), outputs), np.nan)])])
    fits = [_Fit(team, given, nudges, len(measured)) for team in simulator.planners]
    usual = simulator.usual(100, WATCHED)
    noise = np.maximum(usual[0], _scatter(fits[0].misses))
    for attempt in range(_MOST_ROUNDS):
        for fit in fits if attempt else ():
            fit.linearise()
        systems = [fit.system(noise) for fit in fits]
        gram, pull = (_blended(fits, parts) for parts in zip(*systems, strict=True))
        variances, means = _prior(gram, pull, ages, len(onto), float(noise.mean()), float(usual[-1].mean()))
        if max(fit.solve(variances, means) for fit in fits) < _SETTLED:
            break
    sizes = [fit.sizes.reshape(len(fit.sizes), len(onto), -1).sum(2) for fit in fits]
    return Start(
        [fit.state(resume) for fit in fits],
        [size @ onto[:, :-outputs] for size in sizes],
        [size[:, len(loaded) :] for size in sizes],
        _blended(fits, sizes),
        max(fits, key=lambda fit: fit.weight).doubt(),
    )


class _Fit:
    """One team's regression. Each member has its own loads, and its own error in the state at the first row."""

    def __init__(self, team: Team, given: Floats, nudges: Floats, rows: int) -> None:
        self._cells, self._given, self._nudges, self._rows = team.stack, given, nudges, rows
        self.weight, self._outputs, size = float(team.share.mean()), len(team.share), team.cells[0].size
        self._count = nudges.shape[2]
        self._wide = np.concatenate([nudges, np.zeros((*nudges.shape[:2], size))], axis=2)
        self._starts = np.eye(size, self._count + size, self._count)
        blank = np.zeros(size + self._outputs)
        blank[: self._outputs] = np.nan_to_num(given[0, -self._outputs :])
        self._rested = self._follow(blank, np.tile(given[0], (WATCHED // 2, 1)))[2]
        self._values = np.zeros((len(team.cells), self._count + size))
        self._effects = self.linearise()[0, rows:]
        self._given, self._nudges, self._wide = given[:rows], nudges[:rows], self._wide[:rows]

    @property
    def sizes(self) -> Floats:
        return self._values[:, : self._count]

    def _follow(self, states: Floats, given: Floats, *more: Floats) -> tuple[Floats, Floats, Floats]:
        return self._cells.follow(states, given[..., : -self._outputs], given[..., -self._outputs :], *more)

    def _loaded(self) -> tuple[Floats, Floats]:
        states = self._rested.copy()
        states[:, : -self._outputs] += self._values[:, self._count :]
        shifts = self.sizes @ self._nudges.reshape(-1, self._count).T
        return states, self._given + shifts.reshape(-1, *self._given.shape)

    def linearise(self) -> Floats:
        states, given = self._loaded()
        values, slopes, _ = self._follow(states, given, self._wide, self._starts)
        self.misses = (given[..., -self._outputs :] - values)[:, : self._rows]
        self._traces = slopes - self._wide[:, -self._outputs :]
        return self._traces

    def system(self, noise: Floats) -> tuple[Floats, Floats]:
        """Each member's normal equations for the loads, with the first state's error eliminated."""
        members, count, width = len(self._values), self._count, self._values.shape[1]
        weights = np.isfinite(self.misses) / noise
        traces = (self._traces[:, : self._rows] * weights[..., None]).reshape(members, -1, width)
        wanted = (np.nan_to_num(self.misses) * weights).reshape(members, -1, 1) + traces @ self._values[..., None]
        self._gram, self._pull = traces.mT @ traces, traces.mT @ wanted
        self._gram[:, count:, count:] += np.eye(width - count) / _UNSURE_STATE**2
        passed = self._gram[:, :count, count:] @ np.linalg.inv(self._gram[:, count:, count:])
        gram = self._gram[:, :count, :count] - passed @ self._gram[:, count:, :count]
        return gram, (self._pull[:, :count] - passed @ self._pull[:, count:])[..., 0]

    def solve(self, variances: Floats, means: Floats) -> float:
        """Returns by how much the loads changed."""
        places, former = np.arange(self._count), self._values
        self._gram[:, places, places] += 1 / variances
        self._pull[:, places, 0] += means / variances
        self._values = np.linalg.solve(self._gram, self._pull)[..., 0].clip(-5, 5)
        return float(np.abs((self._values - former)[:, : self._count].mean(0)).max())

    def state(self, rows: int) -> Floats:
        states, given = self._loaded()
        return self._follow(states, given[:, :rows])[2]

    def doubt(self) -> Floats:
        return (self._effects @ np.linalg.inv(self._gram[0]) * self._effects).sum(2).clip(min=0)


def _blended(fits: list[_Fit], parts: Sequence[Floats]) -> Floats:
    return np.sum([fit.weight * part.mean(0) for fit, part in zip(fits, parts, strict=True)], axis=0)


def _scatter(misses: Floats) -> Floats:
    """The noise of each output, from the changes of its miss, which a load hardly touches."""
    changes = [np.abs(np.diff(column[np.isfinite(column)])) for column in misses.mean(0).T]
    return np.array([np.median(each) if len(each) >= 8 else 0.0 for each in changes])


def _prior(gram: Floats, pull: Floats, ages: Ints, kinds: int, noise: float, drift: float) -> tuple[Floats, Floats]:
    """The variance and the mean of each load at each age: a few steps, and as much wandering as the evidence asks."""
    spans, standing = np.tile(np.diff(ages, prepend=0), kinds), np.tile(ages == ages[-1], kinds)
    walk = noise**2 * spans
    variances = _WANDERING[0] * walk + standing * (2 * drift) ** 2
    odds = np.log(np.where(standing, 0.5, _HAZARD * spans) / kinds)
    means = np.zeros(len(spans))
    for _ in range(_MOST_STEPS):
        passed = np.linalg.solve(gram + np.diag(1 / variances), gram).T
        sharpness = (gram.diagonal() - np.einsum("ij,ij->i", passed, gram)).clip(min=0) + 1 / _STEP**2
        sizes = (pull - passed @ pull) / sharpness
        logs = np.append(odds + (sizes**2 * sharpness - np.log(sharpness * _STEP**2)) / 2, 0.0)
        chances = np.exp(logs - logs.max())
        chances /= chances.sum()
        if chances[-1] > 0.02:  # Too doubtful to build on: each step counts by its chance.
            means = chances[:-1] * sizes
            break
        variances = variances + chances[:-1] * (sizes**2 + _STEP**2)
    trials = variances + (_WANDERING - _WANDERING[0])[:, None] * walk
    precisions, left = gram + np.eye(len(spans)) / trials[:, None], pull - gram @ means
    explained = np.linalg.solve(precisions, left[:, None])[..., 0] @ left
    evidence = explained - np.linalg.slogdet(precisions)[1] - np.log(trials).sum(1) - 2 * np.arange(len(trials))
    return trials[evidence.argmax()], means
