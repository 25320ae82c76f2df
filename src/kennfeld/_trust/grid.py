"""Inputs that were set to a few levels, as in a designed experiment.

Held-out rows lie on those levels too, so they cannot show how well the nets guess the curve in between.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kennfeld._errors import InputError
from kennfeld._trust.features import Features
from kennfeld._trust.sampling import evenly
from kennfeld._types import Floats, Ints

_MOST_LEVELS = 16
_DOUBT = 0.45
"""Between two levels the nets may miss by this share of how far their curve departs from a straight line."""


def designed_levels(values: Floats) -> Floats:
    """The values of a column if they are few and each was used often, and else none.

    >>> designed_levels(np.tile([1.0, 2, 5], 10)), designed_levels(np.arange(30.0))
    (array([1., 2., 5.]), array([], dtype=float64))
    """
    levels, rows = np.unique(values[np.isfinite(values)], return_counts=True)
    return levels if 2 < len(levels) <= _MOST_LEVELS and rows.min() >= max(5, rows.mean() / 4) else levels[:0]


@dataclass(frozen=True)
class Spans:
    """The stretches between neighbouring levels, in standard scores."""

    features: Ints
    middles: Floats
    halves: Floats
    variances: Floats  # What the guess adds to the squared miss in the middle.

    def __post_init__(self) -> None:
        same = self.features.shape == self.middles.shape == self.halves.shape == self.variances.shape
        if not (same and self.features.ndim == 1 and (self.halves > 0).all() and (self.variances >= 0).all()):
            raise InputError("The table of the inputs' levels is malformed.")

    def __call__(self, scores: Floats) -> Floats:
        inside = np.maximum(1 - ((scores[:, self.features] - self.middles) / self.halves) ** 2, 0)
        return (inside * self.variances).sum(1)


def measure_spans(predict: Callable[[Floats], Floats], features: Features, points: Floats) -> Spans | None:
    found, pool = [], points[evenly(len(points), 20_000)]
    sample = points[evenly(len(points), int(np.clip(400 // points.shape[1], 8, 40)))]
    for feature in np.flatnonzero(features.numeric):
        source, centre, scale = features.source[feature], features.centre[feature], features.scale[feature]
        if len(levels := designed_levels(pool[:, source])):
            stops = np.interp(np.arange(2 * len(levels) - 1) / 2, np.arange(len(levels)), levels)
            tried = np.tile(sample, (len(stops), 1))
            tried[:, source] = np.repeat(stops, len(sample))
            curves = predict(features(tried)).reshape(len(stops), -1)
            bows = np.mean((curves[1::2] - (curves[:-1:2] + curves[2::2]) / 2) ** 2, axis=1)
            variances = _DOUBT**2 * (bows + bows.mean()) / 2  # A stretch that looks straight may not be.
            spans = (stops[1::2] - centre) / scale, np.diff(levels) / 2 / scale, variances
            found.append((np.full(len(bows), feature), *spans))
    return Spans(*map(np.concatenate, zip(*found, strict=True))) if found else None
