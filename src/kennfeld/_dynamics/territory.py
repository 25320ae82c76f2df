"""The ground on which a plan may move, and straight fences where it tried to leave."""

import numpy as np

from kennfeld._dynamics.simulator import Simulator
from kennfeld._trust.familiarity import UNKNOWN_BELOW
from kennfeld._types import Floats, Ints

_KEPT, _AIMED = 2 * UNKNOWN_BELOW, 3 * UNKNOWN_BELOW
"""A plan stays above the first familiarity, so that noise does not tip it out. Fences stand at the second."""
_SLIGHT, _HEAVY = 0.03, 1.0
"""Loads count between these sizes, in standard deviations."""
_PROBE = 0.05
_STOPS = np.linspace(0, 1, 9)
_MOST_FENCES = 6


class Territory:
    """Under a load, other inputs hold the same outputs. So a situation is known too if it would be without the load,
    as long as every column is within its range."""

    def __init__(self, simulator: Simulator, loads: Floats, scale: Floats, moving: Ints) -> None:
        """`loads` turns a situation into the same without its loads, in units of `scale`."""
        self._simulator, self._scale, self._moving = simulator, scale, moving
        self._shift = scale * loads.clip(-_HEAVY, _HEAVY) if np.abs(loads).max() > _SLIGHT else None
        shares = [UNKNOWN_BELOW, _KEPT, _AIMED, 2 * _AIMED]
        self.edge, self.limit, self._aim, self.near = simulator.trust.familiarity.limit(shares)

    def novelty(self, situations: Floats) -> Floats:
        novelty = self._simulator.trust.novelty(situations)
        if self._shift is not None and (strange := novelty > self._aim - 0.3).any():
            low, high = self._simulator.ranges
            some = situations[strange]
            beyond = (np.maximum(low - some, some - high) / self._scale).clip(min=0).sum(1)
            novelty[strange] = np.minimum(
                novelty[strange], self._simulator.trust.novelty(some + self._shift) + 20 * beyond
            )
        return novelty

    def fences(self, inside: Floats, outside: Floats) -> tuple[Floats, Floats]:
        """For each way from `inside` to `outside`, a fence `normal @ situation <= bound` where it crosses the edge."""
        chosen = np.unique(np.linspace(0, len(inside) - 1, _MOST_FENCES).round().astype(int))
        ways = (outside - inside)[chosen]
        stops = inside[chosen, None] + _STOPS[:, None] * ways[:, None]
        novelty = self.novelty(stops.reshape(-1, stops.shape[2])).reshape(stops.shape[:2])
        level, rows = np.clip(novelty[:, 0], self._aim, self.limit), np.arange(len(chosen))
        last = np.maximum((novelty > level[:, None]).argmax(1) - 1, 0)
        rise = np.maximum(novelty[rows, last + 1] - novelty[rows, last], 1e-9)
        posts = stops[rows, last] + ((level - novelty[rows, last]) / rise).clip(0, 1)[:, None] * _STOPS[1] * ways
        probes = _PROBE * np.diag(self._scale)[self._moving]
        around = posts[:, None, None] + np.stack([probes, -probes])
        sides = self.novelty(around.reshape(-1, len(self._scale))).reshape(around.shape[:3])
        normals = np.zeros(posts.shape)
        normals[:, self._moving] = sides[:, 0] - sides[:, 1]
        normals, along = _unit(normals), _unit(ways / self._scale)
        # On bumpy ground the slope may point anywhere. Then the fence stands square across the way.
        normals = np.where((normals * along).sum(1, keepdims=True) > 0.05, normals, along) / self._scale
        bounds = (normals * posts).sum(1) - 0.02 * (novelty[:, 0] - level).clip(0, 10)
        nearest = np.abs(np.arange(len(inside))[:, None] - chosen).argmin(1)
        return normals[nearest], bounds[nearest]


def _unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
