"""Which rows each member never sees.

Every scored row is held out by two members, not one. Their disagreement there is an honest sample of
how much members differ on new rows, and shows how much of a member's error the whole ensemble sheds.
"""

from dataclasses import dataclass

import numpy as np

from kennfeld._trust.dependence import Dependence
from kennfeld._types import Ints

NEVER = -1


@dataclass(frozen=True)
class Folds:
    """Members stand in a ring: part p is held out by members p and p + 1."""

    members: int
    part: Ints  # For each row, or NEVER for a row that every member trains on.

    @property
    def scored(self) -> Ints:
        return np.flatnonzero(self.part != NEVER)

    def training(self, member: int) -> Ints:
        return np.flatnonzero((self.part != member) & (self.part != (member - 1) % self.members))

    def holding(self, member: int) -> tuple[Ints, Ints]:
        """The rows of which `member` is the first holder, and those of which it is the second."""
        return np.flatnonzero(self.part == member), np.flatnonzero(self.part == (member - 1) % self.members)


def deal(dependence: Dependence, hands: int, strata: Ints | None, rng: np.random.Generator) -> Ints:
    """Deal whole units into `hands`: in turn if they follow in time, else shuffled, and evenly over `strata`."""
    order = np.arange(dependence.count)
    if not dependence.serial:
        order = rng.permutation(order)
        if strata is not None:
            of_unit = np.zeros(dependence.count, strata.dtype)
            of_unit[dependence.units] = strata
            order = order[np.argsort(of_unit[order], kind="stable")]
    elif dependence.count > 40:  # Many short batches in time share their neighbours' drift.
        return (order * 4 * hands // dependence.count % hands)[dependence.units]
    return (np.argsort(order) % hands)[dependence.units]


def make_folds(dependence: Dependence, strata: Ints | None, rng: np.random.Generator) -> Folds:
    size = len(dependence.units)
    if dependence.count < 5:  # Two of so few batches would be too much to go without: hold out each alone.
        return Folds(2 * dependence.count, 2 * dependence.units)
    if size <= 3000 or dependence.count <= 3000:
        members = min(10, dependence.count)
        return Folds(members, deal(dependence, members, strata, rng))
    members = 6 if size <= 20_000 else 4
    hands = max(2 * members, members * size // 40_000) if size > 6000 else 10
    part = deal(dependence, hands, strata, rng)
    return Folds(members, np.where(part < members, part, NEVER))


def finer_folds(dependence: Dependence, rng: np.random.Generator) -> Folds | None:
    """More members that each lack fewer rows, where the table is small enough to afford them."""
    if dependence.split != "random" or not 50 <= dependence.count <= 800:
        return None
    return Folds(20, deal(dependence, 20, None, rng))
