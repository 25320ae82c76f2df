"""Rows that share a recipe: one concrete mix tested at several ages, or one sample measured twice.

A model predicts another age of a mix that it knows far better than a new mix. Users ask both questions,
so both errors are measured, and the expected error depends on whether a row's family was seen.
"""

from dataclasses import dataclass

import numpy as np

from kennfeld._errors import InputError
from kennfeld._trust.dependence import Dependence
from kennfeld._trust.features import Features
from kennfeld._trust.folds import NEVER, Folds, deal
from kennfeld._types import Bools, Floats, Ints

MATCH = 1e-9
_MOST_ROWS, _MOST_FAMILIES, _FEWEST_FAMILIES = 50_000, 5000, 12


@dataclass(frozen=True)
class Families:
    """A family is remembered by one number, a fingerprint from which its recipe cannot be read back."""

    direction: Floats  # A weight for each feature; 0 for those that vary within a family.
    prints: Floats  # Sorted.

    def __post_init__(self) -> None:
        if self.direction.ndim != 1 or self.prints.ndim != 1 or not len(self.prints):
            raise InputError("The list of known recipes is malformed.")

    def new(self, scores: Floats) -> Bools:
        prints = scores @ self.direction
        nearest = self.prints[np.searchsorted(self.prints, prints - MATCH).clip(max=len(self.prints) - 1)]
        return np.abs(nearest - prints) > MATCH


def find_families(features: Features, points: Floats) -> tuple[Families, Ints] | None:
    """The families and each row's number among them, if a tenth of the rows or more have a sibling."""
    size = len(points)
    if size > _MOST_ROWS:
        return None
    scores, source = features.look(points).scores, features.source
    weights = np.random.default_rng(0).uniform(0.5, 1.5, scores.shape[1])

    def labels(direction: Floats) -> tuple[Floats, Ints]:
        return np.unique((scores * direction).sum(1), return_inverse=True)

    repeating = weights * np.array([len(np.unique(column)) < 0.7 * size for column in scores.T])
    if len(np.unique(source[repeating > 0])) < 2:
        repeating = weights
    direction, count = repeating, len(labels(repeating)[0])
    fewest = 0.7 * count
    for left_out in np.unique(source[repeating > 0]) if scores.shape[1] <= 60 else ():
        trial = repeating * (source != left_out)
        if _FEWEST_FAMILIES <= (count := len(labels(trial)[0])) < fewest:
            direction, fewest = trial, count
    prints, family = labels(direction)
    if not _FEWEST_FAMILIES <= len(prints) <= _MOST_FAMILIES or np.mean(np.bincount(family)[family] > 1) < 0.1:
        return None
    return Families(direction, prints), family


def whole_families(family: Ints, rng: np.random.Generator) -> Folds:
    """Folds for a few extra members, which hold out half of the families whole and are then thrown away."""
    part = deal(Dependence("group", family), 8, None, rng)
    return Folds(4, np.where(part < 4, part, NEVER))


def cost_of_newness(unseen_misses: Floats, seen_misses: Floats) -> float:
    """The log of the factor by which the squared miss grows on the same rows when their family was never seen."""
    return float(2 * np.log((np.abs(unseen_misses).sum() + 1e-12) / (np.abs(seen_misses).sum() + 1e-12)))


def unseen(family: Ints, folds: Folds) -> Floats:
    """For each scored row, the share of its two holders that saw none of its family."""
    seen = np.zeros((folds.members, family.max() + 1))
    for member in range(folds.members):
        seen[member, family[folds.training(member)]] = 1
    part, own = folds.part[folds.part != NEVER], family[folds.part != NEVER]
    return 1 - (seen[part, own] + seen[(part + 1) % folds.members, own]) / 2
