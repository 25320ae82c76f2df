"""A learned plant: its teams of recurrent nets, their error, and the ground that they know."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kennfeld._dynamics.bands import Band
from kennfeld._dynamics.delays import taps_for
from kennfeld._dynamics.record import FEWEST_WATCHED, WATCHED, Record, Taps, course_of
from kennfeld._errors import InputError
from kennfeld._net.kernels.rollout import REACH
from kennfeld._net.recurrent import Cell, Cells
from kennfeld._trust import Trust
from kennfeld._trust.features import NET_REACH, Features
from kennfeld._types import Bools, Floats, Ints

_BLOCK = 4096


@dataclass(frozen=True)
class Team:
    kind: str
    cells: tuple[Cell, ...]
    share: Floats  # Of each output's blend.

    @cached_property
    def stack(self) -> Cells:
        return Cells(self.cells)


@dataclass(frozen=True)
class Scaling:
    """Between the user's units and standard scores. An input that never changed drives nothing."""

    features: Features
    centre: Floats  # Of the outputs.
    scale: Floats

    def inputs(self, points: Floats) -> Floats:
        return self.features.standard(points, np.zeros(points.shape, bool)).clip(-NET_REACH, NET_REACH)

    def outputs(self, outcomes: Floats) -> Floats:
        return ((outcomes - self.centre) / self.scale).clip(-NET_REACH, NET_REACH)

    def outcomes(self, outputs: Floats) -> Floats:
        return self.centre + self.scale * outputs

    def __call__(self, record: Record) -> Record:
        return Record(self.inputs(record.inputs), self.outputs(record.outputs), record.runs, self.features.source)


@dataclass(frozen=True)
class Trajectory:
    """A forecast in the user's units: [steps, outputs], and [steps] for the last three."""

    value: Floats
    error: Floats
    novelty: Floats
    diverged: Bools
    horizons: Ints


@dataclass(frozen=True)
class Scores:
    """The held-out RMSE of free runs, [horizons, outputs], in the user's units."""

    horizons: Ints
    model: Floats
    linear: Floats
    unchanged: Floats  # Of saying that the last measured value will stay.
    constant: Floats  # Of saying the history's mean.

    def __post_init__(self) -> None:
        shapes = {each.shape for each in (self.model, self.linear, self.unchanged, self.constant)}
        if (
            len(shapes) > 1
            or self.model.ndim != 2
            or self.horizons.shape != self.model.shape[:1]
            or not self.model.size
        ):
            raise InputError("The table of held-out errors is malformed.")


@dataclass(frozen=True)
class Simulator:
    scaling: Scaling
    delays: Ints  # [input features, outputs]
    teams: tuple[Team, ...]
    bands: tuple[Band, ...]
    trust: Trust  # Familiarity alone, of a row's situation: the inputs that act on it, then its outputs.
    ranges: Floats  # [2, inputs + outputs]: the least and the greatest in the history.

    def __post_init__(self) -> None:
        features, outputs = self.scaling.features, len(self.bands)
        shapes = {self.scaling.centre.shape, self.scaling.scale.shape, *(team.share.shape for team in self.teams)}
        fits = shapes == {(outputs,)} and self.delays.shape == (len(features.source), outputs)
        fits &= self.ranges.shape == (2, len(features.levels) + outputs) and bool((self.scaling.scale > 0).all())
        if not fits or len({len(team.cells) for team in self.teams}) != 1 or len(self.teams[0].cells) < 2:
            raise InputError("The parts of the dynamic model do not fit each other.")

    @cached_property
    def taps(self) -> Taps:
        return taps_for(self.delays)

    @cached_property
    def acting(self) -> Taps:
        return first_taps(self.taps, self.scaling.features)

    @cached_property
    def planners(self) -> tuple[Team, ...]:
        """A plan is made with fewer members: three or four of the first team, and one of each linear team after it."""
        first, *others = self.teams
        cells = first.cells[:: max(len(first.cells) // 3, 1)]
        return replace(first, cells=cells), *(replace(team, cells=team.cells[:1]) for team in others)

    @property
    def least_past(self) -> int:
        return self.taps.longest + FEWEST_WATCHED

    def run(self, record: Record, windows: Ints, steps: int) -> Trajectory:
        """Run free from each window's origin. The trajectories follow each other, each `steps` long."""
        course = course_of(self.scaling(record), self.taps, steps)
        members = np.sum([team.share * team.stack.run(course, windows) for team in self.teams], axis=0)
        rows = np.minimum(windows[:, :1] + np.arange(steps), windows[:, 2:] - 1).ravel()
        members, acting = members.reshape(len(members), len(rows), -1), self.acting(record.inputs, record.firsts)[rows]
        value, horizons = members.mean(0), np.tile(np.arange(1, steps + 1), len(windows))
        situations = np.hstack([acting, self.scaling.outcomes(value)])
        usual = np.vstack([self.usual(steps, min(origin - first, WATCHED)) for origin, first, _ in windows])
        spread, parts = members.var(0, ddof=1), [slice(k, k + _BLOCK) for k in range(0, len(rows), _BLOCK)]
        variance = np.vstack([self.variance(situations[part], spread[part], usual[part]) for part in parts])
        novelty = np.concatenate([self.trust.novelty(situations[part]) for part in parts])
        diverged = np.logical_or.accumulate(self.astray(members).reshape(-1, steps), axis=1).ravel()
        return Trajectory(self.scaling.outcomes(value), self.scaling.scale * variance**0.5, novelty, diverged, horizons)

    def run_on(self, inputs: Floats, outputs: Floats, future: Floats) -> Trajectory:
        """One free run, after an unbroken past."""
        longest = self.taps.longest
        inputs, outputs = inputs[-WATCHED - longest :], outputs[-WATCHED - longest :]
        size, unmeasured = len(inputs) + len(future), np.full((len(future), outputs.shape[1]), np.nan)
        record = Record(np.vstack([inputs, future]), np.vstack([outputs, unmeasured]), np.array([[0, size]]))
        return self.run(record, np.array([[len(inputs), longest, size]], np.int64), len(future))

    def usual(self, steps: int, past: int) -> Floats:
        """[steps, outputs]: the RMS miss, in standard scores."""
        return np.column_stack([band.usual(np.arange(1, steps + 1), past) for band in self.bands])

    def variance(self, situations: Floats, spread: Floats, usual: Floats) -> Floats:
        """The expected squared miss, in standard scores."""
        views = sights(self.trust, self.scaling, situations)
        return np.column_stack(
            [band.variance(views[j], spread[:, j], usual[:, j]) for j, band in enumerate(self.bands)]
        )

    def astray(self, members: Floats) -> Bools:
        """Where a run is half the history's range beyond it, or its members disagree by more than half that range."""
        low, high = self.scaling.outputs(self.ranges[:, -len(self.bands) :])
        value, half = members.mean(0), np.minimum((high - low) / 2, REACH / 2)
        return ~((value > low - half) & (value < high + half) & (members.std(0) < half)).all(1)

    def interval(self, trajectory: Trajectory, confidence: float) -> tuple[Floats, Floats]:
        low, high = (self.quantiles((1 + side * confidence) / 2, trajectory.horizons) for side in (-1, 1))
        return trajectory.value + low * trajectory.error, trajectory.value + high * trajectory.error

    def quantiles(self, level: float, horizons: Ints) -> Floats:
        return np.column_stack([band.quantile(level, horizons) for band in self.bands])


def first_taps(taps: Taps, features: Features) -> Taps:
    """Each of the user's inputs at the first lag at which it acts."""
    columns = np.arange(len(features.levels))
    lags = [taps.lags[features.source[taps.inputs] == column] for column in columns]
    return Taps(columns, np.array([each.min() if len(each) else 0 for each in lags]))


def sights(trust: Trust, scaling: Scaling, situations: Floats) -> list[Floats]:
    """What each output's error net sees: the situation, and last its own prediction."""
    seen, own = trust.features.look(situations).inputs, scaling.outputs(situations[:, -len(scaling.scale) :])
    return [np.column_stack([seen, column]) for column in own.T]
