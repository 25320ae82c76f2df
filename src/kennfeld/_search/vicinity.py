"""The distance to the nearest real row, fast enough to ask for every point of a search."""

import numpy as np

from kennfeld._types import Floats

_CELLS = 250_000
"""Products are formed in blocks that stay in the processor's cache."""


class Vicinity:
    def __init__(self, rows: Floats) -> None:
        self._rows = rows
        self._table = np.vstack([-2 * rows.T, (rows**2).sum(1)]).astype(np.float32)

    def distance(self, points: Floats) -> Floats:
        """
        >>> Vicinity(np.array([[0.0, 0.0], [9.0, 9.0]])).distance(np.array([[3.0, 4.0]]))
        array([5.])
        """
        lifted = np.ones((len(points), len(self._table)), np.float32)
        lifted[:, :-1] = points
        block = max(8, _CELLS // len(self._rows))
        nearest = [(lifted[at : at + block] @ self._table).argmin(1) for at in range(0, len(points), block)]
        return np.linalg.norm(points - self._rows[np.concatenate(nearest)], axis=1)
