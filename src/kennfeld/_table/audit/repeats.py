"""Rows that repeat or contradict others."""

import numpy as np

from kennfeld._table.audit.review import Review, rows_at
from kennfeld._types import Bools, Floats, Ints


def drop_duplicates(review: Review) -> None:
    """A row that repeats another's time or ID too was exported twice. Without one, it may be a real replicate."""
    frame = review.table.frame
    labels = [frame[name].hash().to_numpy()[review.rows] for name, role in review.left_out.items() if role == "ID"]
    labels += [] if review.clock is None else [_bits(review.clock[review.rows])]
    label = _mixed(labels) if labels else None
    if label is not None and not _is_later(label).any():
        return
    keys = _keys(review, review.inputs + review.targets)
    if keys is not None:
        copies = _is_later(_mixed([keys, *labels]))
        if label is not None and np.mean(_is_later(label[~copies])) < 0.1:
            what = f"an earlier row is repeated exactly, with its {'ID' if review.clock is None else 'time'}"
            review.drop_rows("duplicates", copies, what, act=review.may("duplicates"))
        else:
            review.drop_rows(
                "duplicates", copies, "an earlier row is repeated exactly, as a replicate may be", act=False
            )
    if review.clock is not None and review.group is None and review.may("duplicates"):
        shared = np.r_[False, np.diff(review.clock[review.rows]) == 0]
        if 0 < shared.mean() < 0.1:
            what = "the same time has different values"
            review.drop_rows("contradictions", shared | np.roll(shared, -1), what, [str(review.time)], act=False)


def report_contradictions(review: Review) -> None:
    """Equal inputs whose outcomes differ by more than replicates would."""
    keys = _keys(review, review.inputs) if review.inputs else None
    if keys is None or not _is_later(keys).any():
        return
    _, groups = np.unique(keys, return_inverse=True)
    for name in review.targets:
        values = review.values(name)
        if not np.isfinite(values).any():
            continue
        low, high = extremes(values, groups)
        spreads = (high - low)[(np.bincount(groups) > 1) & np.isfinite(low)]
        usual = np.median(spreads) if len(spreads) >= 10 else 0
        limit = 0 if review.columns[name].levels else max(0.5 * np.nanstd(values), 6 * usual)
        clashing = (high - low > limit)[groups]
        for other in review.inputs if clashing.any() else ():  # Two gaps are not the same value.
            clashing[clashing] = np.isfinite(review.values(other, review.rows[clashing]))
        if clashing.any():
            lines = review.lines(clashing)
            text = (
                f"In {rows_at(lines)}, the same inputs give a very different {name!r}. "
                "Kept: look for a typing error, or a cause that was not recorded."
            )
            review.report("contradictions", text, [name], lines)


def extremes(values: Floats, groups: Ints) -> tuple[Floats, Floats]:
    """The lowest and the highest value of each group, or NaN if it has none."""
    low, high = np.full((2, groups.max() + 1), np.nan)
    np.fmin.at(low, groups, values)
    np.fmax.at(high, groups, values)
    return low, high


def _keys(review: Review, names: list[str]) -> Ints | None:
    """A hash of each row, or None as soon as the first columns show that all rows differ."""
    keys: Ints = np.zeros(len(review.rows), dtype=np.uint64)
    for done, name in enumerate(names, 1):
        keys = _mixed([keys, _bits(review.values(name))])
        if done in (3, 10) and not _is_later(keys).any():
            return None
    return keys


def _bits(values: Floats) -> Ints:
    return np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64)


def _mixed(parts: list[Ints]) -> Ints:
    first, *rest = parts
    for part in rest:
        first = (first ^ part ^ (part >> 32)) * np.uint64(0x9E3779B97F4A7C15)
        first ^= first >> 29
    return first


def _is_later(keys: Ints) -> Bools:
    """Whether each key has occurred before."""
    later = np.zeros(len(keys), dtype=bool)
    if (np.diff(np.sort(keys)) == 0).any():
        later[:] = True
        later[np.unique(keys, return_index=True)[1]] = False
    return later
