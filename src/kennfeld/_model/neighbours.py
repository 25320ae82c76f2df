"""The real rows closest to a point."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kennfeld._table import History
from kennfeld._trust.features import Features
from kennfeld._types import Floats, Ints


@dataclass(frozen=True)
class Neighbour:
    line: int
    distance: float  # In standard deviations, over all inputs together.
    inputs: dict[str, Any]
    outcomes: dict[str, Any]


class Neighbours:
    def __init__(self, history: History, features: Features) -> None:
        self._history, self._features = history, features
        self._scores = features.look(history.points).scores
        self._squares = (self._scores**2).sum(1)

    def nearest(self, points: Floats, k: int) -> tuple[Floats, Ints]:
        """The distances to the `k` closest rows of the history, and their indices, each [points, k]."""
        scores, k = self._features.look(points).scores, min(k, len(self._scores))
        rows = np.empty((len(points), k), np.intp)
        step = max(1, 2_000_000 // len(self._scores))
        for start in range(0, len(points), step):
            ranks = self._squares - 2 * scores[start : start + step] @ self._scores.T
            rows[start : start + step] = np.argpartition(ranks, k - 1, axis=1)[:, :k]
        distances = np.linalg.norm(self._scores[rows] - scores[:, None], axis=2)
        order = np.lexsort((rows, distances))
        return np.take_along_axis(distances, order, 1), np.take_along_axis(rows, order, 1)

    def describe(self, point: Floats, k: int) -> tuple[Neighbour, ...]:
        history, ((distances,), (rows,)) = self._history, self.nearest(point[None], k)
        return tuple(
            Neighbour(
                int(history.lines[row]),
                float(distance),
                named(history.schema.inputs, history.points[row]),
                named(history.schema.targets, history.outcomes[row]),
            )
            for distance, row in zip(distances, rows, strict=True)
        )


def named(columns: Any, codes: Floats) -> dict[str, Any]:
    """One row in the user's names and values."""
    pairs = zip(columns, codes.tolist(), strict=True)
    return {column.name: None if np.isnan(code) else column.decode(code) for column, code in pairs}
