"""From points in the user's units to the numbers that every net sees."""

from dataclasses import dataclass

import numpy as np

from kennfeld._errors import InputError
from kennfeld._trust.sampling import evenly
from kennfeld._types import Bools, Floats, Ints

FILL_ROUNDS = 16
FARTHEST = 1e12
"""Standard scores are cut off here, so that their squares stay finite."""
NET_REACH = 100.0
"""No net is asked further out than this many standard deviations."""
STRAIGHT = 1e3
"""A bend of this width changes nothing within the nets' reach."""
NO_BEND = (0.0, STRAIGHT, STRAIGHT, 0.0)
_BLOCK = 50_000


@dataclass(frozen=True)
class Sight:
    """Some points, in each of the forms that the nets and their guards need."""

    points: Floats
    gaps: Bools
    scores: Floats
    inputs: Floats


@dataclass(frozen=True)
class Features:
    """A feature for each input that varies, and one for each level of a category.

    Centring happens in float64, so a counter at 1e8 that varies by 1 loses nothing.
    """

    levels: Ints  # For each input: how many levels it has, or 0 for a number.
    source: Ints  # For each feature from here on: the input that it comes from.
    level: Ints  # The level that it marks, or -1.
    centre: Floats
    scale: Floats
    bend: Floats  # Four rows: the pivot, width, gain and offset of an arcsinh that tames a long tail.
    filler: Floats  # One round of guessing gaps from the other features.
    flagged: Ints  # The inputs whose gaps are common enough to be told to the nets.

    def __post_init__(self) -> None:
        width, inputs = len(self.source), np.concatenate([self.source, self.flagged])
        shapes = self.level.shape, self.centre.shape, self.scale.shape, self.bend.shape, self.filler.shape
        if shapes != ((width,), (width,), (width,), (4, width), (width, width)):
            raise InputError("The scaling of the inputs has parts of different sizes.")
        if not ((inputs >= 0) & (inputs < len(self.levels))).all() or not (self.scale > 0).all():
            raise InputError("The scaling does not fit the inputs.")

    @property
    def numeric(self) -> Bools:
        return self.level < 0

    @property
    def width(self) -> int:
        return len(self.source) + len(self.flagged)

    def gaps(self, points: Floats) -> Bools:
        """Which cells hold nothing usable: missing, infinite, or a level that the history never had."""
        return ~np.isfinite(points) | ((self.levels > 0) & (points < 0))

    def standard(self, points: Floats, gaps: Bools) -> Floats:
        """Standard scores, with each gap filled by what the other columns suggest."""
        scores = points[:, self.source]
        if self.levels.any():
            scores = np.where(self.numeric, scores, scores == self.level)
        with np.errstate(over="ignore"):
            scores = np.clip((scores - self.centre) / self.scale, -FARTHEST, FARTHEST)
        if gaps.any():
            rows = np.flatnonzero(gaps.any(1))
            holes = gaps[rows][:, self.source]
            guess = np.where(holes, 0.0, scores[rows])
            for _ in range(FILL_ROUNDS):
                guess = np.where(holes, guess @ self.filler, guess)
            scores[rows] = guess
        return scores

    def for_nets(self, scores: Floats, gaps: Bools) -> Floats:
        """Standard scores with long tails bent in, then the gap flags, in float32."""
        pivot, width, gain, offset = self.bend
        inputs = np.empty((len(scores), self.width), np.float32)
        inputs[:, : len(pivot)] = np.clip(scores, -NET_REACH, NET_REACH)
        if len(bent := np.flatnonzero(width < STRAIGHT)):
            inputs[:, bent] = gain[bent] * np.arcsinh((scores[:, bent] - pivot[bent]) / width[bent]) + offset[bent]
        inputs[:, len(pivot) :] = gaps[:, self.flagged]
        return inputs

    def look(self, points: Floats) -> Sight:
        gaps = self.gaps(points)
        scores = self.standard(points, gaps)
        return Sight(points, gaps, scores, self.for_nets(scores, gaps))

    def __call__(self, points: Floats) -> Floats:
        """The nets' inputs, made block by block to spare memory."""
        inputs = np.empty((len(points), self.width), np.float32)
        for start in range(0, len(points), _BLOCK):
            inputs[start : start + _BLOCK] = self.look(points[start : start + _BLOCK]).inputs
        return inputs


def centre_and_scale(values: Floats) -> tuple[float, float]:
    """The mean and sd. Dividing by the range first keeps the squares of very small and large units finite."""
    size, centre = np.ptp(values), values.mean()
    return float(centre), float(size * ((values - centre) / size).std()) if size else 1.0


def learn_features(points: Floats, levels: Ints) -> Features:
    described: list[tuple[int, int, float, float]] = []
    for index, count in enumerate(levels):
        column = points[:, index]
        column = column[np.isfinite(column)]
        if not len(column) or column.min() == column.max():
            continue
        if count:
            shares = np.bincount(column.astype(np.intp), minlength=count) / len(column)
            described += [(index, level, share, 0.7) for level, share in enumerate(shares)]
        else:
            described.append((index, -1, *centre_and_scale(column)))
    if not described:
        raise InputError("No input varies from row to row, so there is nothing to learn from.")
    source, level, centre, scale = map(np.array, zip(*described, strict=True))
    size = len(source)
    bare = Features(levels, source, level, centre, scale, np.ones((4, size)), np.zeros((size, size)), source[:0])
    sample = points[evenly(len(points), 5000)]
    gaps = bare.gaps(sample)
    scores, seen = bare.standard(sample, gaps), ~gaps[:, source]
    bend = [_learn_bend(scores[seen[:, i], i]) if level[i] < 0 else NO_BEND for i in range(size)]
    flagged = np.flatnonzero(gaps.sum(0) >= max(5, 0.01 * len(sample)))
    return Features(levels, source, level, centre, scale, np.array(bend).T.copy(), _filler(scores, seen), flagged)


def _learn_bend(scores: Floats) -> tuple[float, float, float, float]:
    """The mildest arcsinh that takes the skew and the long tails out of a column of standard scores."""

    def ugliness(values: Floats) -> Floats:
        unit = (values - values.mean(-1, keepdims=True)) / values.std(-1, keepdims=True)
        square = unit * unit
        return (square * unit).mean(-1) ** 2 + np.maximum((square * square).mean(-1) - 3, 0) ** 2 / 8

    if len(np.unique(scores)) < 5 or ugliness(scores) < 1 + 20 / len(scores):
        return NO_BEND
    low, middle, high = np.quantile(scores, [0.005, 0.5, 0.995])
    bulk = min(1.0, 2 * float(np.abs(scores - middle).mean()))
    pivots, widths = (
        grid.ravel() for grid in np.meshgrid([low, middle, high], bulk * np.array([2, 1, 0.3, 0.1, 0.03]))
    )
    bent = np.arcsinh((scores - pivots[:, None]) / widths[:, None])
    best = int(np.argmin(ugliness(bent) + 0.05 * np.log(2 * bulk / widths)))
    gain = 1 / bent[best].std()
    return pivots[best], widths[best], gain, -gain * bent[best].mean()


def _filler(scores: Floats, seen: Bools) -> Floats:
    """A shrinking projection. Applied again and again to the gaps alone, it settles on their expected values."""
    present = seen.astype(float)
    spread, axes = np.linalg.eigh(scores.T @ scores / np.maximum(present.T @ present, 1))
    spread = np.maximum(spread, 0)
    return (axes * (spread / (spread + 0.15))) @ axes.T
