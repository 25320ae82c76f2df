"""Whether an input is like the history. No single view is enough, so the strangest of several counts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from kennfeld._errors import InputError
from kennfeld._trust.crew import Crew
from kennfeld._trust.dependence import Dependence
from kennfeld._trust.features import Features, Sight
from kennfeld._trust.folds import deal
from kennfeld._trust.memory import memory_of
from kennfeld._trust.sampling import evenly
from kennfeld._trust.taboos import Taboos, learn_taboos
from kennfeld._trust.views import Views, train_views
from kennfeld._types import Bools, Floats, Ints

UNKNOWN_BELOW = 0.01
TABOO = 1000.0
"""What a broken taboo adds to the novelty, on top of the largest that the history had."""
SECONDING = 0.3
METHODS = ("combined", "paper")
_MOST_ROWS = 40_000
_WILD = 5.0


@dataclass(frozen=True)
class Familiarity:
    views: Views
    taboos: Taboos
    usual: Floats  # Each view's median on held-out rows,
    unit: Floats  # and the step from there to its 95th percentile.
    novelties: Floats  # Rising, with
    shares: Floats  # the share of held-out rows that are stranger.

    def __post_init__(self) -> None:
        if self.usual.shape != self.unit.shape or not (self.unit > 0).all():
            raise InputError("The scales of familiarity are malformed.")
        if self.novelties.shape != self.shares.shape or len(self.shares) < 2 or (np.diff(self.novelties) < 0).any():
            raise InputError("The table of familiarity is malformed.")

    def by_view(self, sight: Sight) -> Floats:
        """[views, rows]: 0 for a typical row, and 1 for one that is stranger than 95 % of the history."""
        return np.array(
            [
                (view.mean(0) - usual) / unit
                for view, usual, unit in zip(self.views(sight), self.usual, self.unit, strict=True)
            ]
        )

    def __call__(self, sight: Sight) -> Floats:
        """The novelty of each row. It goes on rising far from the history."""
        return self.combine(self.by_view(sight), sight)

    def combine(self, by_view: Floats, sight: Sight) -> Floats:
        novelty = _strangest(by_view)
        broken = self.taboos.broken(sight.points, sight.gaps)
        return np.where(broken, np.maximum(novelty, self.novelties[-1]) + TABOO, novelty) if broken.any() else novelty

    def share(self, novelty: Floats) -> Floats:
        return np.interp(novelty, self.novelties, self.shares)

    def limit(self, share: ArrayLike) -> Floats:
        return np.interp(np.asarray(share, float), self.shares[::-1], self.novelties[::-1])

    def known(self, novelty: Floats) -> Bools:
        return self.share(novelty) >= UNKNOWN_BELOW


def _strangest(by_view: Floats) -> Floats:
    """The worst view, and a little of the others: several mild doubts outweigh one."""
    return (1 - SECONDING) * by_view.max(0) + SECONDING * by_view.clip(min=-1).mean(0)


def train_familiarity(
    features: Features, points: Floats, dependence: Dependence, method: str, seed: np.random.SeedSequence, crew: Crew
) -> Familiarity:
    dealing, training = seed.spawn(2)
    # In a log, levels that never met are campaigns that were never run together, however few the stretches.
    taboos = learn_taboos(points, features.levels, 1.0 if dependence.serial else dependence.count / len(points))
    rows = evenly(len(points), _MOST_ROWS)
    sight = features.look(points[rows])
    parts = _parts(dependence.of(rows), np.random.default_rng(dealing))
    views = train_views(features, sight, parts, method == "paper", training, crew)
    held = np.zeros((len(parts), len(rows)))
    for member, (_, unseen) in enumerate(parts):
        held[member, unseen[evenly(len(unseen), 5000)]] = 1
    scored = np.flatnonzero(held.any(0))
    votes = held[:, scored] / held[:, scored].sum(0)
    scores = np.array([(view * votes).sum(0) for view in views(features.look(points[rows[scored]]))])
    # Few independent rows have not shown all that is ordinary, least of all how far a slow column wanders.
    memory = np.quantile([memory_of(column) for column in sight.inputs.T[:100]], 0.95) if dependence.serial else 1.0
    wander = 8 * min((memory - 1) / len(rows), 0.1)
    median, high = np.quantile(scores, [0.5, 0.95], axis=1)
    usual, unit = views.scales(median, high, float(wander))
    novelty = _strangest(((scores.T - usual) / unit).T)
    effective = dependence.of(rows[scored]).effective(novelty.clip(max=_WILD))
    slack = max(8 / effective, wander)
    knots, shares = _ranking(novelty)
    return Familiarity(views, taboos, usual, unit, knots + slack * (knots - 0.5).clip(min=0), shares)


def _parts(dependence: Dependence, rng: np.random.Generator) -> list[tuple[Ints, Ints]]:
    """Each member's training and held-out rows. Where rows are plenty, all hold out the same, which is exact."""
    size = len(dependence.units)
    if dependence.count < 10:
        # Holding out one of a few campaigns would make any far row look ordinary. Short stretches leak less.
        dependence = Dependence(
            "order", np.argsort(np.argsort(dependence.units, kind="stable")) * min(20, size) // size, True
        )
    count = 3 if size > 600 and 20 <= dependence.count <= 2500 else min(4, size)
    hand = deal(dependence, count, None, rng)
    hands = [0, 0] if dependence.count > 2500 else range(count)
    return [(np.flatnonzero(hand != held), np.flatnonzero(hand == held)) for held in hands]


def _ranking(novelty: Floats) -> tuple[Floats, Floats]:
    """Held-out novelties and their shares. A few wild rows in the history must not make everything familiar."""
    novelty = np.sort(novelty[novelty <= np.maximum(_WILD, np.quantile(novelty, 0.9, method="higher"))])
    size = len(novelty)
    ranks = np.unique(np.geomspace(1, size, 500).round()).astype(int)[::-1]
    knots = np.concatenate([[novelty[0] - 1], novelty[size - ranks], [novelty[-1] + 0.5]])
    # Equal rows, as in a designed table, count as familiar as the most familiar of them.
    shares = np.concatenate([[1], (size - np.searchsorted(novelty, knots[1:-1] - 1e-5)) / (size + 1), [0]])
    knots, first = np.unique(knots + 1e-4, return_index=True)
    return knots, shares[first]
