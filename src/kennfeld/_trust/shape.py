"""The distribution of a miss, in units of the expected error, as measured on held-out rows."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from kennfeld._errors import InputError
from kennfeld._types import Floats

_KNOTS = 400


def rows_needed(confidence: float) -> int:
    """The fewest held-out rows whose largest miss bounds a new one with this confidence.

    >>> rows_needed(0.9), rows_needed(0.99)
    (9, 99)
    """
    return math.ceil(confidence / (1 - confidence) - 1e-6)


@dataclass(frozen=True)
class Shape:
    levels: Floats
    scores: Floats
    rows: int

    def __post_init__(self) -> None:
        if self.levels.shape != self.scores.shape or self.levels.ndim != 1 or len(self.levels) < 2 or self.rows < 1:
            raise InputError("The table of interval widths is malformed.")
        if (np.diff(self.levels) <= 0).any() or (np.diff(self.scores) < 0).any():
            raise InputError("The table of interval widths is out of order.")

    def __call__(self, level: ArrayLike, earned: bool = True) -> Floats:
        """The quantile. Past what the held-out rows can vouch for it is infinite, or else the last one known."""
        level = np.asarray(level, float)
        scores = np.interp(level, self.levels, self.scores)
        if earned:
            beyond = np.abs(level - 0.5) > self.levels[-1] - 0.5 + 1e-9
            return np.where(beyond, np.copysign(np.inf, level - 0.5), scores)
        return scores


def learn_shape(scores: Floats, effective: float) -> Shape:
    """Conformal quantiles, skewed as far as the skew is credible, and widened for few independent rows."""
    size = len(scores)
    ranks = np.unique(np.geomspace(1, size, _KNOTS).round())
    tails = np.append(ranks / (2 * size + 2), 0.5)
    widths = np.append(np.sort(np.abs(scores))[size - ranks.astype(int)], 0.0)
    levels, even = np.concatenate([tails, 1 - tails[-2::-1]]), np.concatenate([-widths, widths[-2::-1]])
    skewed = np.interp(levels, np.arange(1, size + 1) / (size + 1), np.sort(scores))
    low, middle, high = np.quantile(scores, [0.05, 0.5, 0.95])
    evidence = max(abs(low + high), abs(low + high - 2 * middle) / 1.3) / (high - low + 1e-12) * effective**0.5 / 0.91
    mixed = even + max(0.0, 1 - 4 / (evidence**2 + 1e-12)) * (skewed - even)
    # The first term of Student's t, at half the degrees of freedom: the same rows also chose the nets.
    normal = np.array([NormalDist().inv_cdf(level) for level in levels])
    return Shape(levels, np.maximum.accumulate(mixed * (1 + (1 + normal**2) / (2 * effective))), size)
