"""What follows from any sequence of moves, with its slopes, from where the plant stands now."""

from copy import copy
from dataclasses import dataclass

import numpy as np

from kennfeld._dynamics.loads import WINDOW, estimate_start
from kennfeld._dynamics.record import WATCHED, Record, carried
from kennfeld._dynamics.simulator import Simulator, Trajectory
from kennfeld._dynamics.territory import Territory
from kennfeld._types import Floats, Ints

_MOST_VARIABLES = 32
_PROBE = 1e-2


@dataclass(frozen=True)
class Path:
    """In the user's units. Each `..._slopes` has one more axis, for the variables."""

    variables: Floats
    values: Floats  # [steps, inputs + outputs]
    value_slopes: Floats
    situations: Floats  # The same, with the inputs that act on each step in place of those that are applied in it.
    situation_slopes: Floats
    variance: Floats  # [steps, outputs]
    variance_slopes: Floats
    trajectory: Trajectory


class Outlook:
    """A variable is by how many standard deviations a knob moves in each step of a block. Early blocks are one step."""

    def __init__(self, simulator: Simulator, past: Record, future: Floats, knobs: Ints, horizon: int, open_row: bool):
        """`future` holds the inputs if nothing is moved. With `open_row`, it begins in the last row of `past`."""
        self.simulator, self.knobs, self.horizon = simulator, knobs, horizon
        scaling, taps, width = simulator.scaling, simulator.taps, future.shape[1]
        channels = np.searchsorted(scaling.features.source, knobs)
        self.scale = np.append(np.ones(width), scaling.scale)
        self.scale[scaling.features.source] = scaling.features.scale
        points = past.inputs[-WINDOW - taps.longest :]
        self._before = len(points) - open_row
        self._points = np.vstack([points[: self._before], future])
        self.lengths = block_lengths(horizon, max(_MOST_VARIABLES // len(knobs), 6))
        ramps = (np.arange(-self._before, len(future))[:, None] - self.lengths.cumsum() + self.lengths + 1).clip(
            0, self.lengths
        )
        self._moves = np.kron(np.diag(self.scale)[:width, knobs], ramps[:, None])
        self._acting = simulator.acting(self._moves)[self._before :]
        pushes = np.kron(np.eye(len(scaling.features.source))[:, channels], ramps[:, None])
        self._nudges = np.pad(taps(pushes)[self._before :], ((0, 0), (0, len(scaling.scale)), (0, 0)))
        drives = taps(scaling.inputs(self._points))
        measured, self._drives = scaling.outputs(past.outputs[taps.longest - len(points) :]), drives[self._before :]
        self._start = estimate_start(
            simulator,
            drives[taps.longest : len(points)],
            measured,
            drives[len(points) :],
            channels,
            len(measured) - open_row,
        )
        self._told = np.full((len(future), len(scaling.scale)), np.nan)
        if open_row and taps.lags[np.isin(taps.inputs, channels)].min() > 0:
            self._told[0] = measured[-1]
        self._usual = simulator.usual(len(future), min(len(measured), WATCHED))
        self._doubt = np.pad(self._start.doubt, ((int(open_row), 0), (0, 0)))
        self.moving = np.append(knobs, np.arange(width, len(self.scale)))
        self.loads = np.zeros(len(self.scale))
        self.loads[self.moving] = self._start.loads * np.where(self.moving < width, 1, -1)
        self.territory = Territory(simulator, self.loads, self.scale, self.moving)
        self.present = np.append(simulator.acting(points)[-1], carried(past.outputs[-len(points) :])[-1])

    @property
    def size(self) -> int:
        return self._moves.shape[2]

    def rebased(self, future: Floats) -> "Outlook":
        """The same plant and loads, with other inputs if nothing is moved."""
        other = copy(self)
        other._points = np.vstack([self._points[: self._before], future])
        other._drives = self.simulator.taps(self.simulator.scaling.inputs(other._points))[self._before :]
        return other

    def __call__(self, variables: Floats) -> Path:
        simulator, start, scale = self.simulator, self._start, self.simulator.scaling.scale
        drives, members, slopes = self._drives + self._nudges[:, : -len(scale)] @ variables, np.zeros(()), np.zeros(())
        for team, state, push, offset in zip(
            simulator.planners, start.states, start.pushes, start.offsets, strict=True
        ):
            runs, tangents, _ = team.stack.follow(
                state, drives + push[:, None], self._told - offset[:, None], self._nudges
            )
            members, slopes = members + team.share * (runs + offset[:, None]), slopes + team.share[:, None] * tangents
        points, mean = self._points + self._moves @ variables, members.mean(0)
        outcomes, outcome_slopes = simulator.scaling.outcomes(mean), scale[:, None] * slopes.mean(0)
        situations = np.hstack([simulator.acting(points)[self._before :], outcomes])
        situation_slopes = np.hstack([self._acting, outcome_slopes])
        spread_slopes = 2 / (len(members) - 1) * np.einsum("mto,mtov->tov", members - mean, slopes)
        variance, variance_slopes = self._variance(situations, situation_slopes, members.var(0, ddof=1), spread_slopes)
        trajectory = Trajectory(
            outcomes,
            np.sqrt(variance),
            self.territory.novelty(situations),
            np.logical_or.accumulate(simulator.astray(members)),
            np.arange(1, len(mean) + 1),
        )
        values = np.hstack([points[self._before :], outcomes])
        value_slopes = np.hstack([self._moves[self._before :], outcome_slopes])
        return Path(
            variables, values, value_slopes, situations, situation_slopes, variance, variance_slopes, trajectory
        )

    def _variance(
        self, situations: Floats, slopes: Floats, spread: Floats, spread_slopes: Floats
    ) -> tuple[Floats, Floats]:
        """The error nets are probed once along each column that moves, and once along the members' spread."""
        probes = np.vstack([np.zeros((2, len(self.scale))), _PROBE * np.diag(self.scale)[self.moving]])
        more, spreads = _PROBE * self._usual**2, np.tile(spread, (len(probes), 1, 1))
        spreads[1] += more
        rows, usual = (
            (situations + probes[:, None]).reshape(-1, len(self.scale)),
            np.tile(self._usual, (len(probes), 1)),
        )
        found = self.simulator.variance(rows, spreads.reshape(usual.shape), usual).reshape(spreads.shape)
        rises = (found[2:] - found[0]) / (_PROBE * self.scale[self.moving, None, None])
        total = (
            rises.transpose(1, 2, 0) @ slopes[:, self.moving]
            + ((found[1] - found[0]) / more)[..., None] * spread_slopes
        )
        squares = self.simulator.scaling.scale**2
        return squares * (found[0] + self._doubt), squares[:, None] * total


def block_lengths(horizon: int, count: int) -> Ints:
    """At most `count` blocks that fill the horizon and grow toward its end.

    >>> block_lengths(25, 8).tolist()
    [1, 1, 2, 2, 3, 4, 5, 7]
    """
    count = min(count, horizon)
    spare = np.round((horizon - count) * np.linspace(0, 1, count + 1) ** 3).astype(int)
    return np.sort(1 + np.diff(spare))
