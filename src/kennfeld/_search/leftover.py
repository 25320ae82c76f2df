"""What held-out errors say about the sparse fringes of the history, where an optimiser goes.

Nets fitted for the average row carry a trend straight on where the truth has begun to level off, and all members
do so alike. The few rows out there miss in the same direction, and a Bayesian regression can see it.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement, product

import numpy as np

from kennfeld._types import Floats, Ints

_KNOTS = (0.03, 0.12, 0.35, 0.65, 0.88, 0.97)
_SIDES = np.array([-1.0, -1.0, -1.0, 1.0, 1.0, 1.0])
_MOST_BENT = 12
_MOST_PAIRED = 6
_SIZES = (0.004, 0.015, 0.05, 0.12, 0.3)
"""The prior sizes of a term that are tried, in standard deviations of the target."""
_WILD = 4.0


@dataclass(frozen=True)
class Terms:
    """Hinges in each tail of the columns that matter most, and the products of the first few."""

    columns: Ints
    weights: Floats
    knots: Floats
    pairs: Ints

    def __call__(self, scores: Floats) -> Floats:
        chosen = scores[:, self.columns].astype(float)
        hinges = np.maximum(_SIDES * (chosen[:, :, None] - self.knots), 0) * self.weights[:, None]
        weighted = chosen * np.sqrt(self.weights)
        return np.hstack([hinges.reshape(len(scores), -1), weighted[:, self.pairs[0]] * weighted[:, self.pairs[1]] / 2])


@dataclass(frozen=True)
class Leftover:
    terms: Terms
    centre: Floats
    mean: Floats
    root: Floats

    def __call__(self, scores: Floats, reference: Floats | None) -> tuple[Floats, Floats]:
        """What to add to the prediction, and its uncertainty. Both are zero at `reference`, if one is given."""
        terms = self.terms(scores) - (self.centre if reference is None else self.terms(reference))
        return terms @ self.mean, np.linalg.norm(terms @ self.root, axis=1)


def learn_leftover(
    scores: Floats, misses: Floats, errors: Floats, influence: Floats, size: float, worth: float
) -> Leftover:
    """Regress the held-out `misses`, averaging over the prior sizes. In noise, no large leftover can be ruled out.

    `errors` are their expected sizes, `influence` is each column's share in the prediction, `size` the target's
    standard deviation, and `worth` how much of an independent row each row counts for.
    """
    columns = np.argsort(-influence, kind="stable")[:_MOST_BENT]
    pairs = np.array(list(combinations_with_replacement(range(min(len(columns), _MOST_PAIRED)), 2))).T
    weights = np.sqrt(influence[columns] / max(influence.max(), 1e-300))
    terms = Terms(columns, weights, np.quantile(scores[:, columns], _KNOTS, axis=0).T, pairs)
    design = terms(scores)
    centre = design.mean(0)
    design = (design - centre) * (np.sqrt(worth) / errors)[:, None]
    gram, moments = design.T @ design, design.T @ np.clip(misses / errors, -_WILD, _WILD) * np.sqrt(worth)
    evidences, roots, means = [], [], []
    for hinge, pair in product(_SIZES, repeat=2):
        prior = size * np.r_[np.full(terms.knots.size, hinge), np.full(pairs.shape[1], pair)]
        lower = np.linalg.cholesky(prior[:, None] * gram * prior + np.eye(len(prior)))
        roots.append(prior[:, None] * np.linalg.inv(lower).T)
        white = moments @ roots[-1]
        means.append(roots[-1] @ white)
        evidences.append(white @ white / 2 - np.log(lower.diagonal()).sum())
    shares = np.exp(evidences - np.max(evidences))
    shares /= shares.sum()
    mean = shares @ means
    parts = np.hstack(
        [np.sqrt(share) * np.c_[root, each - mean] for share, root, each in zip(shares, roots, means, strict=True)]
    )
    return Leftover(terms, centre, mean, np.linalg.qr(parts.T)[1].T)
