"""Costs in which uncertainty always counts against a point."""

from collections.abc import Callable

import numpy as np

from kennfeld._types import Floats


def root_squared_miss(prediction: Floats, error: Floats, wanted: float) -> Floats:
    """How far from `wanted` the process will land, as the root of the expected square.

    The error makes a well-known setting beat one that merely looks better.

    >>> root_squared_miss(np.array([10.0, 10.3]), np.array([2.0, 0.4]), 10.0)
    array([2. , 0.5])
    """
    return np.hypot(prediction - wanted, error)


def worst_within(function: Callable[[Floats], Floats], tolerance: Floats, worse: Floats) -> Callable[[Floats], Floats]:
    """`function` at its worst while each variable may be off by its `tolerance`.

    `worse` is 1 for a column that suffers by rising, -1 by falling, and 0 to leave it alone. Each variable is tried
    at both ends, and the harms are added up.

    >>> worst_within(lambda x: x[:, :1] - x[:, 1:], np.array([0.5, 0.25]), np.array([-1]))(np.array([[3.0, 1.0]]))
    array([[1.25]])
    """
    offsets = np.diag(tolerance)[tolerance > 0]
    if not len(offsets):
        return function
    offsets = np.vstack([np.zeros(len(tolerance)), offsets, -offsets])

    def worst(points: Floats) -> Floats:
        values = function((points + offsets[:, None]).reshape(-1, len(tolerance))).reshape(
            len(offsets), len(points), -1
        )
        harms = (worse * (values[1:] - values[0])).reshape(2, -1, *values.shape[1:])
        return values[0] + worse * np.maximum(harms.max(0), 0).sum(0)

    return worst


def row_quantile(draws: Floats, levels: Floats) -> Floats:
    """Each row's quantile at its own level, where draw i of n in order stands for the level (i + 0.5) / n.

    >>> row_quantile(np.array([[4.0, 1.0, 3.0, 2.0]]), np.array([0.25]))
    array([1.5])
    """
    ordered, rows = np.sort(draws, axis=1), np.arange(len(draws))
    position = np.clip(levels * draws.shape[1] - 0.5, 0, draws.shape[1] - 1.001)
    below = position.astype(int)
    return ordered[rows, below] + (position - below) * (ordered[rows, below + 1] - ordered[rows, below])
