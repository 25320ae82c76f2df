"""Symmetric systems of a few hundred unknowns, on `matmul`: no BLAS threads, and no GIL.

All matrices are padded to whole vectors. Only upper triangles mean anything.
"""

import math
from typing import Any

from kennfeld._net.kernels.jit import kernel, routine
from kennfeld._net.kernels.matmul import ADD, ONE, ZERO, matmul
from kennfeld._net.kernels.vectors import at, lanes, load, store

_ROWS = 12  # Rows that are eliminated together.
_PANEL = 32


@kernel
def add_gram(total: Any, a: Any, rows: int, columns: int) -> None:
    """`total += a.T @ a`, for the first rows and columns of `a`."""
    width, pitch = 2 * lanes(a), a.shape[1]
    for j in range(0, columns, width):
        end = min(j + width, columns)
        matmul(ADD, at(total, j), total.shape[1], at(a, 0), ONE, pitch, at(a, j), pitch, end, rows, end - j)


@routine
def _eliminate(u: Any, x: Any, first: int, last: int, top: int, rows: int, left: int, right: int) -> None:
    """Add to some rows of x its rows `first` to `last`, times their entries in the matching columns of u."""
    up, xp = u.shape[1], x.shape[1]
    a, b = at(u, first * up + top), at(x, first * xp + left)
    matmul(ADD, at(x, top * xp + left), xp, a, ONE, up, b, xp, rows, last - first, right - left)


@routine
def _scale(x: Any, row: int, left: int, right: int, factor: float) -> None:
    for j in range(row * x.shape[1] + left, row * x.shape[1] + right, lanes(x)):
        store(x, j, factor * load(x, j))


@kernel
def factor(matrix: Any, diagonal: Any, right_side: Any, u: Any) -> bool:
    """Fill u so that `u.T @ u = matrix + diag(diagonal)`, and overwrite `right_side` with the solution.

    u needs one more column than rows. False if the sum is not positive definite.
    """
    n = len(diagonal)
    for top in range(0, n, _ROWS):
        bottom, left = min(top + _ROWS, n), top - top % lanes(u)
        for i in range(top, bottom):  # Negated, so that elimination is an addition.
            for j in range(left, n, lanes(u)):
                store(u, i * u.shape[1] + j, -1.0 * load(matrix, i * matrix.shape[1] + j))
            u[i, i] -= diagonal[i]
            u[i, n] = -right_side[i]
        _eliminate(u, u, ZERO, top, top, bottom - top, left, n + 1)
        for i in range(top, bottom):
            _eliminate(u, u, top, i, i, ONE, left, n + 1)
            if not u[i, i] < 0:
                return False
            _scale(u, i, left, n + 1, -1 / math.sqrt(-u[i, i]))
    for i in range(n - 1, -1, -1):
        even, odd = u[i, n], 0.0
        for j in range(n - 1, i + 1, -2):
            even -= u[i, j] * right_side[j]
            odd -= u[i, j - 1] * right_side[j - 1]
        if (n - i) % 2 == 0:
            odd -= u[i, i + 1] * right_side[i + 1]
        right_side[i] = (even + odd) / u[i, i]
    return True


@kernel
def whitened_squares(u: Any, x: Any, lower: bool, out: Any) -> None:
    """Add to `out` the squared length of each column of `inv(u.T) @ x`. x is used up, and may be `lower` triangular."""
    n = len(u)
    for left in range(0, len(out), _PANEL):
        right, first = min(left + _PANEL, len(out)), left if lower else 0
        for top in range(first, n, _ROWS):
            bottom = min(top + _ROWS, n)
            for i in range(top, bottom):
                _scale(x, i, left, right, -1.0)
            _eliminate(u, x, first, top, top, bottom - top, left, right)
            for i in range(top, bottom):
                _eliminate(u, x, top, i, i, ONE, left, right)
                _scale(x, i, left, right, -1 / u[i, i])
                for j in range(left, right, lanes(x)):
                    entries = load(x, i * x.shape[1] + j)
                    store(out, j, load(out, j) + entries * entries)
