"""How far a free run misses, by horizon, as measured on rows that its nets never learned from."""

from dataclasses import dataclass, replace

import numpy as np

from kennfeld._dynamics.linear import LEAST_MISS
from kennfeld._errors import InputError
from kennfeld._trust.crew import Crew
from kennfeld._trust.error import ErrorModel, Misses, learn_error
from kennfeld._trust.memory import memory_of
from kennfeld._trust.sampling import evenly
from kennfeld._trust.shape import Shape, learn_shape
from kennfeld._types import Floats, Ints

HORIZONS = np.array([1, 2, 3, 5, 7, 10, 15, 25, 35, 50, 70, 100, 150, 250, 350, 500])
_STAGES = np.array([3, 25])
"""The last horizons of the first two stages. Early misses are noise, and late ones have longer tails."""


@dataclass(frozen=True)
class Band:
    """One output's misses, in standard scores."""

    horizons: Ints
    pasts: Ints  # How many rows the nets watched before they ran free.
    sizes: Floats  # [pasts, horizons]: the RMS miss.
    growth: float  # Beyond the last horizon, misses grow with this power of it.
    error: ErrorModel  # The squared miss as a multiple of the usual one for its horizon.
    shapes: tuple[Shape, ...]  # For each stage.

    def __post_init__(self) -> None:
        rising = all(len(axis) and axis[0] > 0 and (np.diff(axis) > 0).all() for axis in (self.horizons, self.pasts))
        fits = self.sizes.shape == (len(self.pasts), len(self.horizons)) and len(self.shapes) == len(_STAGES) + 1
        if not (rising and fits and (self.sizes > 0).all() and 0 <= self.growth <= 1):
            raise InputError("The table of errors by horizon is malformed.")

    def usual(self, horizons: Ints, past: int) -> Floats:
        place = np.interp(past, self.pasts, np.arange(len(self.pasts)))
        sizes = np.maximum(1 - np.abs(np.arange(len(self.pasts)) - place), 0) @ self.sizes
        return np.interp(horizons, self.horizons, sizes) * np.maximum(horizons / self.horizons[-1], 1) ** self.growth

    def allowing_for(self, later: Floats) -> "Band":
        """Widened halfway to the RMS misses of a trial on later rows, which may lack the last horizons."""
        later = _rising(later[np.minimum(np.arange(len(self.horizons)), len(later) - 1)])
        return replace(self, sizes=np.maximum(self.sizes, np.hypot(self.sizes, later) / np.sqrt(2)))

    def variance(self, seen: Floats, spread: Floats, usual: Floats) -> Floats:
        """`seen` ends with this output's own prediction, and `spread` is the variance among the members."""
        return usual**2 * self.error(seen.astype(np.float32), np.empty((len(seen), 0)), spread / usual**2)

    def quantile(self, level: float, horizons: Ints) -> Floats:
        """In units of the expected error."""
        return np.array([shape(level) for shape in self.shapes])[np.searchsorted(_STAGES, horizons)]


def rms(misses: Floats) -> Floats:
    """Over the origins, which are the first axis, leaving out NaN."""
    return np.sqrt(np.nansum(misses**2, axis=0) / np.maximum(np.isfinite(misses).sum(0), 1))


def learn_band(
    horizons: Ints,
    rows: Ints,
    misses: dict[int, Floats],
    seen: Floats,
    spread: Floats,
    members: int,
    seed: np.random.SeedSequence,
    crew: Crew,
) -> Band:
    """`rows`, `spread` and each past's `misses` are [origins, horizons], with NaN where nothing was held out."""
    pasts = sorted(misses)
    full, sizes = misses[pasts[-1]], np.array([_rising(rms(misses[past])) for past in pasts])
    sizes = np.maximum(sizes, sizes[-1])
    origin, step = np.nonzero(np.isfinite(full))
    order = np.argsort(rows[origin, step], kind="stable")[evenly(len(origin), 4000)]
    origin, step = origin[order], step[order]
    usual, effective = sizes[-1, step], np.array([independent(column) for column in full.T])
    lesson = Misses(
        seen[origin, step].astype(np.float32),
        np.empty((len(step), 0)),
        full[origin, step] / usual,
        spread[origin, step] / usual**2,
        np.arange(len(step)) * 20 // len(step),
        members,
        float(np.median(effective)),
        True,
    )
    error, expected = learn_error(lesson, np.empty(0), seed, crew)
    stages = np.searchsorted(_STAGES, horizons)
    among = [stages == min(stage, stages[-1]) for stage in range(len(_STAGES) + 1)]
    shapes = tuple(learn_shape((lesson.residuals / expected)[each[step]], effective[each].mean()) for each in among)
    earlier = min(np.searchsorted(horizons, horizons[-1] / 5), len(horizons) - 1)
    growth = np.log(sizes[-1, -1] / sizes[-1, earlier]) / max(np.log(horizons[-1] / horizons[earlier]), 1)
    return Band(horizons, np.array(pasts), sizes, float(np.clip(growth - 0.1, 0, 1)), error, shapes)


def independent(misses: Floats) -> float:
    """How many independent misses would tell as much as these, which follow each other in time."""
    return max(np.isfinite(misses).sum() / memory_of(misses), 10.0)


def _rising(sizes: Floats) -> Floats:
    """Halfway between the least rising curve above them and the greatest below them."""
    return np.maximum((np.maximum.accumulate(sizes) + np.minimum.accumulate(sizes[::-1])[::-1]) / 2, LEAST_MISS)
