"""Linear regressions on the past of a log, for questions that need no net."""

from typing import NamedTuple

import numpy as np

from kennfeld._dynamics.record import Record
from kennfeld._types import Floats

FADES = np.array([3.0, 10.0, 30.0])
TRACES = 3 + len(FADES)


class Evidence(NamedTuple):
    share: float  # Of the variance that was left, which the new columns explain.
    chance: float  # That unrelated columns would explain as much.


def traces_of(values: Floats, record: Record) -> Floats:
    """[rows, columns, TRACES]: the last three values and the fading averages, all within the run."""
    from scipy.signal import lfilter

    firsts, traces = record.firsts, np.empty((*values.shape, TRACES))
    for lag in range(3):
        traces[:, :, lag] = values[np.maximum(np.arange(len(values)) - lag, firsts)]
    for first, end in record.runs:
        for index, fade in enumerate(FADES, 3):
            moved = lfilter([1 / fade], [1, 1 / fade - 1], values[first:end] - values[first], axis=0)
            traces[first:end, :, index] = values[first] + moved
    return traces


def basis_of(columns: Floats) -> Floats:
    """Orthonormal columns that span these."""
    spread, axes = np.linalg.eigh(columns.T @ columns)
    kept = spread > 1e-13 * max(spread.max(initial=0), len(columns))
    return columns @ (axes[:, kept] / np.sqrt(spread[kept]))


def without(basis: Floats, values: Floats) -> Floats:
    """What the basis does not explain. The first axis is the rows."""
    flat = values.reshape(len(values), -1)
    return (flat - basis @ (basis.T @ flat)).reshape(values.shape)


def evidence(base: Floats, extra: Floats, wanted: Floats, spent: int = 0) -> Evidence:
    """The F test of `extra` beside `base`. All are in standard scores, with `spent` columns already taken out.

    >>> x = np.random.default_rng(0).normal(size=(200, 3))
    >>> [evidence(x[:, :1], x[:, [j]], x[:, 0] + x[:, 1]).chance < 1e-3 for j in (1, 2)]
    [True, False]
    """
    from scipy.special import betainc

    spare = len(wanted) - spent - base.shape[1] - extra.shape[1]
    if spare < 3:
        return Evidence(0.0, 1.0)
    basis = basis_of(base)
    left, added = without(basis, wanted), basis_of(without(basis, extra))
    share = min(float(((added.T @ left) ** 2).sum() / (left @ left + 1e-9 * len(left))), 1.0)
    return Evidence(share, float(betainc(spare / 2, extra.shape[1] / 2, 1 - share)))
