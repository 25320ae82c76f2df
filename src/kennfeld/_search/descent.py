"""Sequential quadratic programming from several starts at once, at two batches a round."""

import numpy as np

from kennfeld._search.projection import shortest_step
from kennfeld._search.scored import Assess, Scored, bounded
from kennfeld._search.space import Space
from kennfeld._types import Bools, Floats, Ints

_PROBE = 2e-3
"""Slopes are differences over this distance: well above the noise of float32, well below any curvature."""
_INSIDE = 2e-3
"""Steps aim this far inside each limit, since a curved one is always approached from outside."""
_ELASTIC = 0.02
_LENGTHS = np.array([2.0, 1.0, 0.5, 0.2, 0.06])
_LONGEST = 3.0
_SETTLED = 1e-3


def descend(assess: Assess, space: Space, starts: Scored, shapes: Floats, rounds: int) -> Scored:
    """Every point visited on the way down from `starts`. The less promising starts are given up early.

    `shapes` [starts, variables, variables] holds, column by column, directions in which it is natural to move.
    """
    here, seen, size = starts, starts, len(space.scale)
    low, high = space.cell(here.points)
    shapes = shapes * (low < high)[:, :, None]
    inverse: Floats = np.tile(np.eye(size), (len(shapes), 1, 1))  # Of the curvature, in each start's own basis.
    price, idle = np.ones(len(shapes)), np.zeros(len(shapes))
    last: tuple[Floats, Floats, Floats] | None = None
    for turn in range(rounds):
        basis = _along_equalities(space, here.points, shapes, low < high) * space.scale[:, None]
        values, slopes = _linearised(assess, space, here, basis)
        if last is not None:
            moved, weights, before = last
            inverse = _updated(inverse, moved, np.einsum("nk,nkd->nd", weights, slopes - before))
        room = (low - here.points) / space.scale, (high - here.points) / space.scale
        step, prices = _step(values, slopes, inverse, basis / space.scale[:, None], room, here.scores.shape[1] - 1)
        price = np.maximum(1.5 * prices.max(1, initial=0.05), (price + 1.5 * prices.max(1, initial=0.05)) / 2)

        count, rows = len(step), np.arange(len(step))
        line = here.points[:, None] + _LENGTHS[:, None] * np.einsum("nde,ne->nd", basis, step)[:, None]
        box = (np.repeat(side, len(_LENGTHS), axis=0) for side in (low, high))
        tried = Scored.of(space.project(line.reshape(-1, size), *box), assess, space)
        merits = tried.merit(np.repeat(price, len(_LENGTHS))).reshape(count, -1)
        choice = merits.argmin(1)
        progress = here.merit(price) - merits[rows, choice]
        idle = np.where(progress > _SETTLED, 0, idle + 1)
        inverse[progress <= 0] *= 0.2
        seen, here = seen + tried, tried[rows * len(_LENGTHS) + choice]

        going = _survivors(
            here, space, idle < 2, 8 if turn < 2 else 4 if turn < rounds // 2 else 2, float(np.median(price))
        )
        last = (step * _LENGTHS[choice, None])[going], np.c_[np.ones(count), -prices][going], slopes[going]
        here, low, high, shapes = here[going], low[going], high[going], shapes[going]
        inverse, price, idle = inverse[going], price[going], idle[going]
        if not len(going):
            break
    return seen


def _survivors(here: Scored, space: Space, active: Bools, most: int, price: float) -> Ints:
    """The best starts that still make progress and have not run into a better one."""
    order = np.argsort(here.merit(price), kind="stable")
    scaled = here.points[order] / space.scale
    twins = np.tril(np.abs(scaled[:, None] - scaled).max(2) < 0.05, -1).any(1)
    order = order[~twins][:most]
    return order[active[order]]


def _along_equalities(space: Space, points: Floats, shapes: Floats, free: Bools) -> Floats:
    if not space.rules.equal.any():
        return shapes
    normals = space.rules.slopes(points, space.scale)[:, space.rules.equal] * free[:, None]
    gram = normals @ normals.transpose(0, 2, 1) + 1e-12 * np.eye(normals.shape[1])
    return shapes - normals.transpose(0, 2, 1) @ np.linalg.solve(
        gram + 1e-12 * gram * np.eye(len(gram[0])), normals @ shapes
    )


def _linearised(assess: Assess, space: Space, here: Scored, basis: Floats) -> tuple[Floats, Floats]:
    """The cost, the slacks and the rules' margins, with their slopes [starts, scores, basis vectors]."""
    count, size = here.points.shape
    probes = (here.points[:, None] + _PROBE * basis.transpose(0, 2, 1)).reshape(-1, size)
    values, shifted = here.scores, bounded(assess(probes))
    if (unequal := ~space.rules.equal).any():
        values = np.hstack([values, space.rules.margins(here.points)[:, unequal]])
        shifted = np.hstack([shifted, space.rules.margins(probes)[:, unequal]])
    slopes = (shifted.reshape(count, size, -1) - values[:, None]).transpose(0, 2, 1) / _PROBE
    return np.maximum(values, -1e4), np.where(np.abs(slopes) < 1e4, slopes, 0.0)


def _step(
    values: Floats, slopes: Floats, inverse: Floats, basis: Floats, room: tuple[Floats, Floats], soft: int
) -> tuple[Floats, Floats]:
    """The best step of the quadratic model, and each limit's price.

    In coordinates where the curvature is 1, that is the allowed step nearest to the plain Newton step. One more
    coordinate buys slack for the first `soft` limits at a high price, so that there always is an answer.
    """
    count, size = len(values), inverse.shape[1]
    root = np.linalg.cholesky(inverse)
    white, box = slopes @ root, basis @ root
    newton = -white[:, 0]
    normals = np.hstack([white[:, 1:], box, -box])
    is_soft = np.arange(normals.shape[1]) < soft
    needs = (
        np.hstack([-values[:, 1:], room[0], -room[1]]) + _INSIDE * is_soft - np.einsum("nkd,nd->nk", normals, newton)
    )
    normals = np.dstack([normals, np.broadcast_to(_ELASTIC * is_soft, needs.shape)])
    unbounded = np.full((count, size + 1), np.inf)
    offset, prices = shortest_step(normals, needs - 1e-12, -unbounded, unbounded)
    step = np.einsum("nde,ne->nd", root, newton + offset[:, :size])
    shrink = _LONGEST / np.maximum(np.linalg.norm(step, axis=1, keepdims=True), _LONGEST)
    return step * shrink, np.minimum(prices[:, : values.shape[1] - 1], 1e3)


def _updated(inverse: Floats, moved: Floats, change: Floats) -> Floats:
    """The BFGS update with Powell's damping, which keeps the curvature positive."""
    expected = np.linalg.solve(inverse, moved[:, :, None])[:, :, 0]
    modelled, found = (moved * expected).sum(1), (moved * change).sum(1)
    trust = np.where(found < 0.2 * modelled, 0.8 * modelled / np.maximum(modelled - found, 1e-300), 1.0)[:, None]
    change = trust * change + (1 - trust) * expected
    scaled = moved / np.maximum((moved * change).sum(1, keepdims=True), 1e-12)
    turn = np.eye(moved.shape[1]) - scaled[:, :, None] * change[:, None]
    updated = turn @ inverse @ turn.transpose(0, 2, 1) + scaled[:, :, None] * moved[:, None]
    floor = 1e-9 * np.trace(updated, axis1=1, axis2=2) + 1e-12
    return updated + floor[:, None, None] * np.eye(moved.shape[1])
