"""Points with their scores, and the order of merit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kennfeld._search.space import Space
from kennfeld._types import Bools, Floats, Ints

Assess = Callable[[Floats], Floats]
"""From points to [points, 1 + limits]: a cost to lower, then slacks to keep at zero or above, all of about size 1."""

HOPELESS = 1e9
_RULES_FIRST = 100.0


@dataclass(frozen=True)
class Scored:
    points: Floats
    scores: Floats
    violation: Floats

    @classmethod
    def of(cls, points: Floats, assess: Assess, space: Space) -> "Scored":
        scores = bounded(assess(points))
        broken = _RULES_FIRST * space.violation(points) + np.maximum(-scores[:, 1:], 0).sum(1)
        return cls(points, scores, broken + (np.abs(scores[:, 0]) >= HOPELESS))

    @property
    def cost(self) -> Floats:
        return self.scores[:, 0]

    @property
    def allowed(self) -> Bools:
        return self.violation == 0

    def __getitem__(self, rows: Ints | Bools | slice) -> "Scored":
        return Scored(self.points[rows], self.scores[rows], self.violation[rows])

    def __add__(self, other: "Scored") -> "Scored":
        return Scored(
            np.concatenate([self.points, other.points]),
            np.concatenate([self.scores, other.scores]),
            np.concatenate([self.violation, other.violation]),
        )

    def ranked(self) -> "Scored":
        """Allowed points by their cost, then the others by how far they fall short."""
        return self[np.lexsort((self.cost, self.violation))]

    def merit(self, price: float | Floats) -> Floats:
        """Lower is better. Unlike `ranked`, it lets a promising point be slightly out of bounds."""
        return self.cost + price * self.violation


def bounded(scores: Floats) -> Floats:
    """Scores that can be calculated with. Whatever is not a number loses."""
    if (np.abs(scores) < HOPELESS).all():
        return scores
    worst = np.where(np.arange(scores.shape[1]) == 0, HOPELESS, -HOPELESS)
    return np.where(np.isfinite(scores), np.clip(scores, -HOPELESS, HOPELESS), worst)
