"""What the nets say about one target at some points."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from kennfeld._trust.shape import Shape
from kennfeld._types import Bools, Floats


@dataclass(frozen=True)
class Forecast:
    """A number, in the target's own units."""

    value: Floats
    error: Floats
    members: Floats  # [members, rows]
    shape: Shape
    bounds: tuple[float, float] = (-np.inf, np.inf)  # What the target cannot pass, such as 0 for a count.

    @property
    def spread(self) -> Floats:
        return self.members.std(0, ddof=1)

    def quantile(self, level: ArrayLike) -> Floats:
        return np.clip(self.value + self.error * self.shape(level), *self.bounds)

    def interval(self, confidence: float) -> tuple[Floats, Floats]:
        low, high = self.quantile([[(1 - confidence) / 2], [(1 + confidence) / 2]])
        return low, high


@dataclass(frozen=True)
class ClassForecast:
    probabilities: Floats  # [rows, classes]
    members: Floats  # [members, rows, classes]
    doubts: Shape  # The `doubt` of held-out rows.

    def least_probability(self, confidence: float) -> float:
        return 1 - float(np.interp(confidence, self.doubts.levels, self.doubts.scores))

    def labels(self, confidence: float) -> Bools:
        """[rows, classes]: the first choice, and as many others as it takes to hold the truth this often."""
        first = self.probabilities == self.probabilities.max(1, keepdims=True)
        return first | (self.probabilities >= self.least_probability(confidence))


def doubt(probabilities: Floats, of_truth: Floats) -> Floats:
    """What label sets are calibrated on: 0 where the first choice was right, else 1 - the truth's probability."""
    return np.where(of_truth == probabilities.max(1), 0.0, 1 - of_truth)
