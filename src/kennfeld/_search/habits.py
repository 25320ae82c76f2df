"""What the history shows about how its inputs are set: in which steps, in which doses, and tied by which rules."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from kennfeld._types import Bools, Floats, Ints

_MOST_POSITIONS = 6
_ROWS_PER_POSITION = 5
_LOOSEST_TIE = 0.1
"""No relation with more scatter than this, in standard deviations, is put down to rounding."""


@dataclass(frozen=True)
class Knob:
    low: float
    high: float
    scale: float
    recorded: float
    """The step that all values are multiples of, or 0."""
    positions: Floats | None
    """The values, if it was only ever set to a few."""
    dose: float
    """The least amount used, if it was either absent or well dosed. Otherwise 0."""


@dataclass(frozen=True)
class Tie:
    """Every row had `weights @ x`, or `weights @ log(x)`, between `low` and `high`."""

    weights: Floats
    low: float
    high: float
    logarithmic: bool
    pivot: int
    """A column that this tie determines, and that no other tie of its kind uses."""


def learn_knob(column: Floats, is_category: bool) -> Knob:
    column = column[np.isfinite(column) & ((column >= 0) | (not is_category))]
    values = np.unique(column) if len(column) else np.zeros(1)
    if len(values) == 1:
        return Knob(values[0], values[0], abs(values[0]) or 1.0, 0.0, values, 0.0)
    width = values[-1] - values[0]
    scale = width * float(((column - values[0]) / width).std())
    few = len(values) <= _MOST_POSITIONS and len(column) >= _ROWS_PER_POSITION * len(values)
    if is_category or few:
        return Knob(values[0], values[-1], scale, _recorded(values, scale), values, 0.0)
    return Knob(values[0], values[-1], scale, _recorded(values, scale), None, _dose(column, values))


def _recorded(values: Floats, scale: float) -> float:
    """The largest round step that fits. With few values, a fit of 2 or 5 could be chance."""
    top = int(np.floor(np.log10(np.diff(values).min()) + 1e-6))
    for power in range(top, int(np.floor(np.log10(scale))) - 7, -1):
        for factor in (5, 2.5, 2, 1) if len(values) > _MOST_POSITIONS else (1,):
            step = float(f"{factor}e{power}")
            if np.abs(values / step - np.round(values / step)).max() < 1e-6:
                return step
    return 0.0


def _dose(column: Floats, values: Floats) -> float:
    """Zero is common, and the gap above it is wider than the spacing of the small doses explains."""
    if values[0] != 0 or (column == 0).sum() < max(3, 0.02 * len(column)) or len(values) < 4:
        return 0.0
    doses = values[1:]
    least, lower = doses[len(doses) // 100], doses[max(1, len(doses) // 4)]
    spacing = (lower - doses[0]) / max(1, len(doses) // 4)
    return float(least) if least > 3 * spacing else 0.0


def learn_ties(points: Floats, knobs: list[Knob], numeric: Bools) -> list[Tie]:
    """Sums and products that held in every row, as nearly as the recorded digits allow."""
    usable = numeric & np.array([knob.low < knob.high for knob in knobs]) & (np.isfinite(points).mean(0) > 0.5)
    points = points[np.isfinite(points[:, usable]).all(1)]
    rounding = np.array([knob.recorded for knob in knobs]) / np.sqrt(12)
    sums = _ties(points, np.flatnonzero(usable), rounding, False)
    usable[[tie.pivot for tie in sums]] = False
    usable &= np.array([knob.low > 0 for knob in knobs])
    positive = np.where(usable, points, 1.0)
    relative = rounding * np.sqrt(((1 / positive) ** 2).sum(0) / max(len(points), 1))
    return sums + _ties(np.log(positive), np.flatnonzero(usable), relative, True)


def _ties(values: Floats, columns: Ints, rounding: Floats, logarithmic: bool) -> list[Tie]:
    """Take the columns in order. One that the earlier free ones explain completely is tied to them."""
    if len(columns) < 2 or len(np.unique(values[:2000, columns], axis=0)) < len(columns) + 5:
        return []
    centre = values.mean(0)
    scale = np.maximum((values - centre).std(0), 1e-300)
    scores = (values[:, columns] - centre[columns]) / scale[columns]
    if np.linalg.eigvalsh(gram := scores.T @ scores / len(scores))[0] > _LOOSEST_TIE**2:
        return []
    noise, ties = np.maximum(rounding / scale, 1e-7)[columns], []
    free: list[int] = []
    for j in range(len(columns)):
        fit = np.linalg.lstsq(gram[np.ix_(free, free)], gram[free, j], rcond=None)[0]
        allowed = min(1.5 * np.linalg.norm(np.r_[fit * noise[free], noise[j]]), _LOOSEST_TIE)
        if gram[j, j] < 0.5 or gram[j, j] - fit @ gram[free, j] > allowed**2:
            free += [j] * bool(gram[j, j] >= 0.5)
            continue
        used = [k for k, weight in zip(free, fit, strict=True) if abs(weight) > allowed]
        weights = np.zeros(values.shape[1])
        weights[columns[used]] = -np.linalg.lstsq(scores[:, used], scores[:, j], rcond=None)[0] / scale[columns[used]]
        weights *= scale[columns[j]]
        weights[columns[j]] = 1.0
        if tie := _simplest(values, weights, 1.3 * allowed * scale[columns[j]], logarithmic, int(columns[j])):
            ties.append(tie)
        else:
            free.append(j)
    return ties


def _simplest(values: Floats, weights: Floats, scatter: float, logarithmic: bool, pivot: int) -> Tie | None:
    """The relation in round numbers if they fit as well, so that shares of 99.9 to 100.1 sum to just 100."""
    neat = np.array([float(Fraction(weight).limit_denominator(10)) for weight in weights])
    for candidate in (neat, weights):
        used = candidate != 0
        sums = values[:, used] @ candidate[used]
        middle = float(np.median(sums))
        if used.sum() < 2 or sums.std() > scatter or np.abs(sums - middle).max() > 6 * scatter:
            continue
        exact = np.ptp(sums) <= 1e-9 * np.abs(values[:, used] * candidate[used]).max()
        if candidate is neat and (exact or (set(neat) <= {0, 1} and not logarithmic)):
            near = max(np.ptp(sums) / 2, 1e-12 * max(abs(middle), 1))
            total = next(r for digits in range(-12, 14) if abs((r := round(middle, digits)) - middle) <= near)
            return Tie(candidate, total, total, logarithmic, pivot)
        low, high = (middle, middle) if exact else (float(sums.min()), float(sums.max()))
        return Tie(candidate, low, high, logarithmic, pivot)
    return None
