"""From a point of the search to values that can be dialled in."""

from dataclasses import dataclass

import numpy as np

from kennfeld._search.space import Space
from kennfeld._types import Bools, Floats


@dataclass(frozen=True)
class Dials:
    step: Floats
    firm: Bools
    """False where the step only spares the reader digits, and may give way to an equality."""

    def nearest(self, points: Floats) -> Floats:
        return tidy(np.round(points / self.step) * self.step, self.step)

    def roundings(self, point: Floats, space: Space, rng: np.random.Generator, tries: int = 96) -> Floats:
        """Many ways to round `point` within the box. The nearest may break a rule, so the caller tests them all."""
        (low,), (high,) = space.cell(point[None])
        settled = (low == high) | (point == space.anchor)
        reach = np.r_[0, np.resize([0.5, 1, 1, 1.5, 2, 3, 5, 10], tries - 1)][:, None]
        shaken = point + reach * self.step * rng.uniform(-1, 1, (tries, len(point)))
        bottom, top = (tidy(self.step * end, self.step) for end in self._within(low, high))
        settled |= bottom > top
        points = np.where(settled, point, np.clip(self.nearest(shaken), bottom, top))
        if space.rules.equal.any():
            points = self._balanced(points, settled, space, rng)
        exact = (points == self.nearest(points)) | ~self.firm | space.discrete | (points == space.anchor)
        return np.unique(points[(exact | (space.low == space.high)).all(1)], axis=0)

    def _within(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        return np.ceil(low / self.step - 1e-9), np.floor(high / self.step + 1e-9)

    def _balanced(self, points: Floats, settled: Bools, space: Space, rng: np.random.Generator) -> Floats:
        """Let one variable of each equality take up what rounding left over."""
        involved = space.rules.slopes(points[:1], space.scale)[0, space.rules.equal] != 0
        free, rows = np.zeros(points.shape, bool), np.arange(len(points))
        for members in involved & ~settled:
            priority = (rng.random(points.shape) + 0.5 * ~self.firm) * (members & ~free)
            free[rows, priority.argmax(1)] |= priority.max(1) > 0
        low, high = space.cell(points)
        points = space.project(points, np.where(free, low, points), np.where(free, high, points))
        nearest = self.nearest(points)
        points = np.where(free, tidy(points, self.step), points)
        return np.where(free & (np.abs(points - nearest) < 1e-7 * self.step), nearest, points)


def tidy(values: Floats, step: Floats) -> Floats:
    """Remove the dust of binary arithmetic, so that three steps of 0.1 are 0.3.

    >>> tidy(np.array([3 * 0.1]), np.array([0.1])).tolist()
    [0.3]
    """
    digits = np.minimum(np.ceil(-np.log10(step)) + 9, 14 - np.ceil(np.log10(np.maximum(np.abs(values), step))))
    power = 10.0 ** np.abs(digits)
    return np.where(digits >= 0, np.round(values * power) / power, np.round(values / power) * power) + 0.0
