"""How much each input matters, and so how much it costs not to know it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kennfeld._errors import InputError
from kennfeld._trust.features import Features
from kennfeld._trust.sampling import evenly
from kennfeld._types import Bools, Floats

MOST_GAP_COST = 1.5
"""The most variance, in standard scores, that rare gaps add to a row."""


@dataclass(frozen=True)
class Influence:
    """For each input, the mean squared change of the prediction, in standard scores."""

    swapped: Floats  # When it is taken from another row.
    missing: Floats  # When it alone is missing, and is guessed from the others.
    common: Bools  # Whether the history had enough gaps in it to measure their cost.
    noise: float  # The usual squared miss.

    def __post_init__(self) -> None:
        if not self.swapped.shape == self.missing.shape == self.common.shape or not self.noise > 0:
            raise InputError("The table of what each input is worth is malformed.")

    def of_gaps(self, gaps: Bools) -> tuple[Floats, Floats]:
        """A hint for the error model from gaps of a usual kind, and the variance that the others add.

        Inputs that stand in for each other can be missing together, so several gaps cost as if unguessable.
        """
        several = (gaps & ~self.common).sum(1, keepdims=True) > 1
        rare = (gaps & ~self.common) * np.where(several, np.maximum(self.missing, self.swapped / 2), self.missing)
        return np.log1p((gaps & self.common) @ self.missing / self.noise), rare.sum(1).clip(max=MOST_GAP_COST)


def measure_influence(
    predict: Callable[[Floats], Floats], features: Features, points: Floats, noise: float
) -> Influence:
    width = points.shape[1]
    sample = points[evenly(len(points), int(np.clip(2500 // width, 40, 250)))]
    donors = sample[np.random.default_rng(0).permutation(len(sample))]
    usual = predict(features(sample))
    changes = np.zeros((2, width))
    for index in np.unique(features.source):
        altered = np.tile(sample, (2, 1))
        altered[:, index] = np.concatenate([donors[:, index], np.full(len(sample), np.nan)])
        shifts = predict(features(altered)).reshape(2, *usual.shape) - usual
        changes[:, index] = (shifts**2).sum((1, 2)) / max(np.isfinite(sample[:, index]).sum(), 1)
    return Influence(changes[0], changes[1], np.isin(np.arange(width), features.flagged), noise + 1e-14)
