"""What the history never did at all. These need no net and no calibration."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from kennfeld._errors import InputError
from kennfeld._types import Bools, Floats, Ints

SAME = 1e-6
"""A constant may differ by this share of itself, as it does after a trip through float32."""
_EXPECTED = 7.0
"""Two levels are strangers if chance alone would have brought them together this many times."""


@dataclass(frozen=True)
class Taboos:
    fixed: Ints  # The inputs that never changed,
    values: Floats  # and their values.
    may_miss: Bools  # For each input: whether the history had gaps in it.
    most_gaps: int
    strangers: Ints  # Rows of (input, level, input, level) that never occurred together.

    def __post_init__(self) -> None:
        if self.fixed.shape != self.values.shape or self.strangers.shape[1:] != (4,):
            raise InputError("The list of what the history never did is malformed.")

    def moved(self, points: Floats) -> Bools:
        """[rows, fixed inputs]"""
        return np.abs(points[:, self.fixed] - self.values) > SAME * np.abs(self.values)

    def met(self, points: Floats) -> Bools:
        """[rows, strangers]"""
        first, first_level, second, second_level = self.strangers.T
        return (points[:, first] == first_level) & (points[:, second] == second_level)

    def broken(self, points: Floats, gaps: Bools) -> Bools:
        broken = np.zeros(len(points), bool)
        if gaps.any():
            broken |= (gaps & ~(np.isnan(points) & self.may_miss)).any(1) | (gaps.sum(1) > self.most_gaps)
        if len(self.fixed):
            broken |= self.moved(points).any(1)
        if len(self.strangers):
            broken |= self.met(points).any(1)
        return broken


def learn_taboos(points: Floats, levels: Ints, worth: float) -> Taboos:
    """`worth` is how much of an independent row each row counts for."""
    gaps = ~np.isfinite(points)
    lows, highs = np.fmin.reduce(points), np.fmax.reduce(points)
    fixed = np.flatnonzero(lows == highs)
    strangers = []
    for first, second in combinations(np.flatnonzero(levels > 1), 2):
        codes = points[:, first] * levels[second] + points[:, second]
        counts = np.bincount(codes[np.isfinite(codes)].astype(np.intp), minlength=levels[first] * levels[second])
        counts = counts.reshape(levels[first], levels[second])
        expected = worth * np.outer(counts.sum(1), counts.sum(0)) / max(counts.sum(), 1)
        strangers += [(first, a, second, b) for a, b in np.argwhere((counts == 0) & (expected >= _EXPECTED))]
    most_gaps = min(int(gaps.sum(1).max()) + 1, max(points.shape[1] - 1, 0))
    return Taboos(
        fixed, lows[fixed], np.asarray(gaps.any(0)), most_gaps, np.array(strangers[:2000], np.int64).reshape(-1, 4)
    )
