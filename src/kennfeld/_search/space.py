"""The points that may be tried, and how to bring any point among them."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from kennfeld._search.projection import shortest_step
from kennfeld._search.rules import SLACK, Rules
from kennfeld._types import Bools, Floats

_NEWTON_ROUNDS = 8


@dataclass(frozen=True)
class Space:
    low: Floats
    high: Floats
    scale: Floats
    """A typical variation of each variable, in which distances are measured."""
    rules: Rules
    choices: dict[int, Floats] = field(default_factory=dict)
    """For a variable with few values: those values, in order."""
    doses: dict[int, float] = field(default_factory=dict)
    """For a variable that is either zero or well above it: its least value other than zero."""
    anchor: Floats | None = None
    """Today's point."""
    max_changes: int | None = None
    """How many variables may differ from the anchor."""

    @cached_property
    def discrete(self) -> Bools:
        return np.isin(np.arange(len(self.low)), list(self.choices))

    @property
    def is_smooth(self) -> bool:
        return not self.choices and not self.doses and self.max_changes is None

    def holding(self, held: Bools, point: Floats) -> "Space":
        """The same space with the variables `held` at their values in `point`."""
        return replace(
            self,
            low=np.where(held, point, self.low),
            high=np.where(held, point, self.high),
            choices={j: values for j, values in self.choices.items() if not held[j]},
            doses={j: dose for j, dose in self.doses.items() if not held[j]},
        )

    def repair(self, points: Floats) -> Floats:
        """A nearby point that fits the space. One that cannot be mended is left with a `violation`."""
        points = self.project(points, self.low, self.high)
        if self.is_smooth:
            return points
        for j, values in self.choices.items():
            points[:, j] = values[np.searchsorted((values[1:] + values[:-1]) / 2, points[:, j])]
        for j, dose in self.doses.items():
            absent = (self.low[j] <= 0) & ((points[:, j] < dose / 2) | (self.high[j] < dose))
            points[:, j] = np.where(absent, 0.0, np.maximum(points[:, j], dose))
        if self.anchor is not None and self.max_changes is not None:
            forced = (self.anchor < self.low) | (self.anchor > self.high)
            moves = np.abs(points - self.anchor) / self.scale + 1e6 * forced
            ranks = np.argsort(np.argsort(-moves, axis=1, kind="stable"), axis=1)
            points = np.where((ranks < self.max_changes) | forced, points, self.anchor)
        return self.project(points, *self.cell(points))

    def cell(self, points: Floats) -> tuple[Floats, Floats]:
        """For each point, the box in which it can move without a jump."""
        low, high = np.tile(self.low, (len(points), 1)), np.tile(self.high, (len(points), 1))
        pinned = np.tile(self.discrete, (len(points), 1))
        for j, dose in self.doses.items():
            low[:, j] = max(dose, self.low[j])
            pinned[:, j] |= points[:, j] == 0
        if self.anchor is not None and self.max_changes is not None:
            pinned |= points == self.anchor
        return np.where(pinned, points, low), np.where(pinned, points, high)

    def project(self, points: Floats, low: Floats, high: Floats) -> Floats:
        """The nearest points in the box that obey the rules. Curved rules take a few steps of Newton's method."""
        points, equal = np.clip(points, low, high), self.rules.equal
        if not len(equal):
            return points
        low, high = np.broadcast_to(low, points.shape), np.broadcast_to(high, points.shape)
        rows = np.arange(len(points))
        for _ in range(1 if self.rules.curved is None else _NEWTON_ROUNDS):
            margins = self.rules.margins(points[rows])
            broken = (np.where(equal, np.abs(margins), -margins) > SLACK / 1000).any(1)
            rows, margins = rows[broken], margins[broken]
            if not len(rows):
                break
            at, bottom, top = points[rows], low[rows], high[rows]
            slopes = self.rules.slopes(at, self.scale) * (bottom < top)[:, None]
            needs = np.hstack(
                [-margins + 1e-9 * (~equal & (np.arange(len(equal)) >= len(self.rules.offset))), margins[:, equal]]
            )
            steps, _ = shortest_step(
                np.hstack([slopes, -slopes[:, equal]]), needs, (bottom - at) / self.scale, (top - at) / self.scale
            )
            points[rows] = np.clip(at + np.nan_to_num(steps) * self.scale, bottom, top)
        return points

    def violation(self, points: Floats) -> Floats:
        broken = self.rules.violation(points) if len(self.rules.equal) else np.zeros(len(points))
        if self.anchor is not None and self.max_changes is not None:
            broken = broken + np.maximum((points != self.anchor).sum(1) - self.max_changes, 0)
        return broken
