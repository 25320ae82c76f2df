"""The natural ends of a target's scale, such as 0 or 100 %, where the history shows that they cannot be passed."""

import numpy as np

from kennfeld._types import Floats

_EXPECTED = 5.0
"""If chance would have carried this many rows past an end, and none went, the end is a wall."""


def find_walls(measured: Floats, predicted: Floats, error: Floats, scores: Floats) -> tuple[float | None, float | None]:
    """The floor and the ceiling. The last three arguments are of held-out rows: `scores` are misses over `error`."""
    signed = measured.min() < 0
    floored = not signed and _is_ceiling(0.0, -measured, -predicted, error, -scores)
    ends = [end for end in ((0.0,) if signed else (1.0, 100.0)) if measured.max() <= end]
    capped = bool(ends) and _is_ceiling(ends[0], measured, predicted, error, scores)
    return 0.0 if floored else None, ends[0] if capped else None


def _is_ceiling(end: float, measured: Floats, predicted: Floats, error: Floats, scores: Floats) -> bool:
    piled = np.sum(measured == end) >= max(3, len(measured) / 200)
    beyond = 1 - np.searchsorted(np.sort(scores), (end - predicted) / error) / len(scores)
    return bool(piled or beyond.sum() >= _EXPECTED)
