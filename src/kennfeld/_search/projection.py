"""The shortest step that satisfies linear limits. It mends broken rules, and gives the descent its direction."""

import numpy as np

from kennfeld._net.kernels.jit import kernel, routine
from kennfeld._types import Floats


def shortest_step(normals: Floats, needs: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """For each problem, the shortest `step` with `normals @ step >= needs` and `low <= step <= high`.

    Also returns each limit's multiplier. Where the limits contradict each other, some stay broken.

    >>> step, _ = shortest_step(np.array([[[1.0, 1.0]]]), np.array([[3.0]]), np.zeros((1, 2)), np.array([[1.0, 9.0]]))
    >>> step
    array([[1., 2.]])
    """
    normals, needs, low, high = (np.array(each, np.float64, order="C") for each in (normals, needs, low, high))
    count, limits, size = normals.shape
    steps, prices = np.zeros((count, size)), np.zeros((count, limits + 2 * size))
    rows = np.zeros((limits + 2 * size, size))
    scratch = rows, *np.zeros((3, len(rows) + 1)), *np.zeros((2, size + 1, size + 1)), np.zeros(size + 1, np.int64)
    _solve_all(normals, needs, low, high, steps, prices, scratch)
    return steps, prices[:, :limits]


@kernel
def _solve_all(
    normals: Floats, needs: Floats, low: Floats, high: Floats, steps: Floats, prices: Floats, scratch: tuple
) -> None:
    """The dual active-set method of Goldfarb and Idnani: take up the most broken limit, and drop what it frees."""
    count, limits, size = normals.shape
    total = limits + 2 * size
    rows, wanted, lengths, shares, basis, triangle, active = scratch
    for j in range(size):
        rows[limits + j, j], rows[limits + size + j, j] = 1.0, -1.0
    for i in range(count):
        step, price, held = steps[i], prices[i], 0
        for k in range(limits):
            lengths[k] = max(np.sqrt(_dot(normals[i, k], normals[i, k])), 1e-100)
            wanted[k] = needs[i, k] / lengths[k] if lengths[k] > 1e-100 else -np.inf
            for j in range(size):
                rows[k, j] = normals[i, k, j] / lengths[k]
        for j in range(size):
            wanted[limits + j], wanted[limits + size + j] = low[i, j], -high[i, j]
        for _ in range(3 * total):
            new, lack = -1, 1e-13
            for k in range(total):
                short = wanted[k] - _dot(rows[k], step)
                if short > lack:
                    new, lack = k, short
            if new < 0:
                break
            while True:
                free = _extend(rows[new], basis, triangle, held)
                full = lack / free**2 if free > 1e-7 and held < size else np.inf
                length, dropped = full, -1
                for a in range(held - 1, -1, -1):
                    shares[a] = triangle[held, a]
                    for b in range(a + 1, held):
                        shares[a] -= triangle[b, a] * shares[b]
                    shares[a] /= triangle[a, a]
                    if shares[a] > 1e-9 and price[active[a]] / shares[a] < length:
                        length, dropped = price[active[a]] / shares[a], a
                if not length < np.inf:
                    wanted[new] = -np.inf
                    break
                for a in range(held):
                    price[active[a]] -= length * shares[a]
                price[new] += length
                if full < np.inf:
                    lack -= length * free**2
                    for j in range(size):
                        step[j] += length * free * basis[held, j]
                if dropped < 0:
                    active[held] = new
                    held += 1
                    break
                held -= 1
                for a in range(dropped, held):
                    active[a] = active[a + 1]
                    _extend(rows[active[a]], basis, triangle, a)
        for k in range(limits):
            price[k] /= lengths[k]


@routine
def _extend(row: Floats, basis: Floats, triangle: Floats, held: int) -> float:
    """Gram-Schmidt: put the part of `row` that the first `held` basis vectors miss after them. Returns its length."""
    rest = basis[held, : len(row)]
    for j in range(len(row)):
        rest[j] = row[j]
    for a in range(held):
        triangle[held, a] = _dot(rest, basis[a])
        for j in range(len(row)):
            rest[j] -= triangle[held, a] * basis[a, j]
    length = max(np.sqrt(_dot(rest, rest)), 1e-100)
    triangle[held, held] = length
    for j in range(len(row)):
        rest[j] /= length
    return length


@routine
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total
