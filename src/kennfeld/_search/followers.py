"""Inputs that only ever moved in answer to others. The history cannot tell their effect from their leaders'."""

import numpy as np

from kennfeld._types import Bools, Floats

_RIDGE = 1e-6
_ROWS_PER_TERM = 8


def find_followers(points: Floats, numeric: Bools, usable: Bools) -> dict[int, tuple[int, ...]]:
    """For each follower among the `usable` columns, the columns that it followed, the chief one first.

    Each column is regressed on bent lines in all the others. It is a follower if hardly any of its variation is
    left, and the more rows there are, the less is enough to show its effect.
    """
    columns = np.flatnonzero(usable)
    knots = (0.1, 0.3, 0.5, 0.7, 0.9) if 6 * len(columns) * _ROWS_PER_TERM <= len(points) else ()
    blocks = [_terms(points[:, j], numeric[j], knots if len(columns) <= 60 else ()) for j in columns]
    owner = np.repeat(columns, [block.shape[1] for block in blocks])
    spare = len(points) - len(owner)
    if len(columns) < 2 or spare < 5:
        return {}
    terms = np.hstack(blocks)
    gram = terms.T @ terms / len(terms) + _RIDGE * np.eye(len(owner))
    precision, least = np.linalg.inv(gram), np.clip(np.sqrt(15 / len(points)), 0.07, 0.2)
    followers = {}
    for j in columns:
        own = np.flatnonzero(owner == j)
        left = np.linalg.inv(precision[np.ix_(own, own)])
        shown = slice(0, 1 if numeric[j] else None)
        if np.diag(left)[shown].mean() * len(points) / spare < least**2:
            weights = (precision[:, own] @ left)[:, shown]
            parts = {k: (terms[:, owner == k] @ weights[owner == k]).std() for k in columns if k != j}
            ranked = sorted(parts, key=lambda k: -parts[k])[:3]
            followers[int(j)] = tuple(int(k) for k in ranked if parts[k] > 0.3 * parts[ranked[0]])
    return followers


def _terms(column: Floats, is_number: bool, knots: tuple[float, ...]) -> Floats:
    """Standardised terms: the column and its hinges, or a mark for each level but the first."""
    seen = np.isfinite(column)
    if is_number:
        column = np.where(seen, column, np.median(column[seen]) if seen.any() else 0.0)
        terms = np.c_[column, np.maximum(column[:, None] - np.unique(np.quantile(column, knots)), 0)]
    else:
        terms = (column[:, None] == np.unique(column[seen])[1:40]).astype(float)
    terms = terms - terms.mean(0)
    spread = terms.std(0)
    return terms[:, spread > 0] / spread[spread > 0] if spread.any() else np.zeros((len(column), 1))
