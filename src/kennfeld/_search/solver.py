"""The search: evolution finds the basin and the discrete choices, and descent finds the bottom."""

import numpy as np

from kennfeld._search.descent import descend
from kennfeld._search.scored import Assess, Scored
from kennfeld._search.space import Space
from kennfeld._types import Floats

_PRICE = 2.0
"""What a unit of violation costs while the search still explores."""
_BROOD = 96
_ELITE = 24
_LEADERS = 8
_ROUNDS = 14


def minimise(assess: Assess, space: Space, starts: Floats, rng: np.random.Generator) -> Scored:
    """Every point tried, the best first. `starts` should be many and varied: they also set the scale of the steps."""
    starts = space.repair(starts)
    seen = Scored.of(starts, assess, space)
    if not (space.low < space.high).any():
        return seen.ranked()
    for _ in range(1 if space.is_smooth else 4):
        seen += Scored.of(space.repair(_offspring(seen, space, rng)), assess, space)
    for attempt in range(1 if space.is_smooth else 6):
        if (~space.discrete & (space.low < space.high)).any():
            leaders = _leaders(seen, space, 2 if attempt else _LEADERS)
            seen += descend(assess, space, leaders, _shapes(leaders.points, starts, space), _ROUNDS)
            seen += Scored.of(_between(seen, space), assess, space)
        if space.is_smooth:
            break
        best = seen.ranked()[:1]
        seen += Scored.of(space.repair(_neighbours(best.points[0], space, rng)), assess, space)
        if seen.merit(_PRICE).min() > best.merit(_PRICE)[0] - 1e-2 and seen.violation.min() >= best.violation[0]:
            break
    return seen.ranked()


def _offspring(seen: Scored, space: Space, rng: np.random.Generator) -> Floats:
    """Differential evolution. Differences between good points follow the shape of the ground, thin as it may be."""
    elite = seen.points[np.argsort(seen.merit(_PRICE), kind="stable")[: 2 * _ELITE]]
    parent = elite[rng.integers(min(_ELITE, len(elite)), size=_BROOD)]
    leader = elite[rng.integers(min(4, len(elite)), size=_BROOD)]
    first, second = elite[rng.integers(len(elite), size=(2, _BROOD))]
    children = parent + rng.uniform(0.2, 0.9, (_BROOD, 1)) * (leader - parent + first - second)
    if space.is_smooth:
        return children
    children = np.where(space.discrete, np.where(rng.random(parent.shape) < 0.7, parent, first), children)
    return _mutated(children, space, rng, 0.5)


def _mutated(points: Floats, space: Space, rng: np.random.Generator, jumps: float) -> Floats:
    """About `jumps` of the leaps that no slope shows: another choice, in or out of the mix, back to the anchor."""
    points, jumpers = points.copy(), len(space.choices) + len(space.doses)
    for j, values in space.choices.items():
        rows = np.flatnonzero(rng.random(len(points)) < jumps / jumpers)
        adjacent = np.searchsorted(values, points[rows, j]) + rng.choice([-1, 1], len(rows))
        anywhere = rng.integers(len(values), size=len(rows))
        points[rows, j] = values[np.where(rng.random(len(rows)) < 0.6, adjacent, anywhere) % len(values)]
    for j, dose in space.doses.items():
        rows = np.flatnonzero(rng.random(len(points)) < jumps / jumpers)
        points[rows, j] = np.where(points[rows, j] < dose / 2, dose + space.scale[j] * rng.random(len(rows)), 0.0)
    if space.anchor is not None and space.max_changes is not None:
        rows = np.flatnonzero(rng.random(len(points)) < jumps)
        into = rng.integers(points.shape[1], size=len(rows))
        moved = np.argmax((points[rows] != space.anchor) * rng.random(points[rows].shape), axis=1)
        points[rows, moved] = space.anchor[moved]
        points[rows, into] = space.anchor[into] + space.scale[into] * rng.normal(size=len(rows))
    return points


def _neighbours(point: Floats, space: Space, rng: np.random.Generator) -> Floats:
    """Every change of one choice, and some changes of two or three."""
    singles = [np.where(np.arange(len(point)) == j, values[:, None], point) for j, values in space.choices.items()]
    several = _mutated(np.tile(point, (2 * _BROOD, 1)), space, rng, 2.0)
    return np.unique(np.vstack([*singles, several]), axis=0)


def _leaders(seen: Scored, space: Space, count: int) -> Scored:
    """The best point, and promising ones that lie well away from it and from each other."""
    pool = seen.ranked()[:1] + seen[np.argsort(seen.merit(_PRICE), kind="stable")[:200]]
    scaled = (pool.points - pool.points[0]) / space.scale
    apart = 0.7 * np.sqrt(scaled.var(0).sum())
    chosen, far = [0], np.ones(len(scaled), bool)
    while len(chosen) < count:
        far &= np.linalg.norm(scaled - scaled[chosen[-1]], axis=1) > apart
        if not far.any():
            break
        chosen.append(int(far.argmax()))
    return pool[np.array(chosen)]


def _shapes(leaders: Floats, starts: Floats, space: Space) -> Floats:
    """For each leader, a root of the covariance of the starts around it."""
    size = len(space.scale)
    offsets = (starts - leaders[:, None]) / space.scale
    nearest = np.argsort((offsets**2).sum(2), axis=1)[:, : 16 + 6 * size]
    near = np.take_along_axis(offsets, nearest[:, :, None], axis=1)
    near -= near.mean(1, keepdims=True)
    return np.linalg.cholesky(near.transpose(0, 2, 1) @ near / near.shape[1] + 0.1**2 * np.eye(size))


def _between(seen: Scored, space: Space) -> Floats:
    """Points on the way from the most promising point, which may be just out of bounds, back to allowed ones."""
    bold, ranked = seen.points[np.argmin(seen.merit(_PRICE))], seen.ranked().points
    safe = ranked[np.minimum([0, 3, 20], len(ranked) - 1)]
    line = bold + np.geomspace(0.01, 0.8, 8)[:, None, None] * (safe - bold)
    return space.repair(line.reshape(-1, len(bold)))
