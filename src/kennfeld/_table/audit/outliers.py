"""Single outcomes so far from all others that they must be slips. One of them would outweigh the whole table."""

import numpy as np

from kennfeld._table.audit.review import Review
from kennfeld._types import Bools, Floats

_FAR = 5
_TAIL = 10
_CHANCE = 0.01


def drop_outliers(review: Review) -> None:
    for name in review.measured:
        values = review.values(name)
        wild = _wild(values)
        for other in review.numbers if wild.any() else ():  # One run at full scale among lab runs is no slip.
            wild &= ~_wild(review.values(other))
        if wild.sum() > 1 and any(
            _chance_of_edge(review.values(other), wild) * len(review.numbers) < _CHANCE for other in review.numbers
        ):
            continue  # A cliff, which only the few most extreme runs went over.
        shown = ", ".join(f"{value:.6g}" for value in values[wild][:3])
        what = f"{name!r} lies so far from all other values that it looks like a slip ({shown})"
        review.drop_rows("outliers", wild, what, [name], review.may("outliers", name))


def _chance_of_edge(values: Floats, rows: Bools) -> float:
    """That so many rows would all lie this close to one end of an input's range."""
    own = values[rows]
    if not np.isfinite(own).all():
        return 1.0
    beyond = min(np.sum(values >= own.min()), np.sum(values <= own.max()))
    return float(2 * (beyond / np.isfinite(values).sum()) ** len(own))


def _wild(values: Floats) -> Bools:
    """The few values beyond a gap that the tail below it cannot explain, however heavy that is.

    >>> int(_wild(np.r_[np.linspace(40, 60, 30), 520]).sum()), int(_wild(1 / np.linspace(0.001, 1, 30)).sum())
    (1, 0)
    """
    known = values[np.isfinite(values)]
    if len(known) < 2 * _TAIL:
        return np.zeros(len(values), dtype=bool)
    centre = np.median(known)
    far = np.sort(np.abs(known - centre))[::-1]
    most = max(2, len(known) // 100)
    for rest in np.flatnonzero(far[:most] > _FAR * far[1 : most + 1])[::-1] + 1:
        tail = far[rest : rest + min(_TAIL, len(known) // 4) + 1]
        if tail[-1] > 0 and len(np.unique(far[rest:])) > _TAIL:  # Rare counts and ratings have gaps by nature.
            heaviness = np.log(tail[:-1] / tail[-1]).mean()  # Hill's estimate of the usual gap at the top.
            if np.log(far[rest - 1] / far[rest]) > 6 * heaviness:
                return np.abs(values - centre) > far[rest]
    return np.zeros(len(values), dtype=bool)
