"""Rows in which the plant was switched off. They would teach that standing still saves most."""

import re

import numpy as np

from kennfeld._table.audit.review import Review
from kennfeld._table.audit.runs import runs
from kennfeld._table.names import words
from kennfeld._table.phrases import quoted
from kennfeld._table.selection import is_off
from kennfeld._types import Bools, Floats

_DRIVES = re.compile(
    r"feed|flow|power|energy|speed|\bload\b|steam|fuel|current|rpm|throughput|production|\b[km]wh?\b"
    r"|durchsatz|durchfluss|zulauf|leistung|energie|drehzahl|dampf"
)


def drop_shutdown(review: Review) -> None:
    """An ingredient left out is one zero. A shutdown is several at once, in columns that otherwise stay far from it."""
    sample = review.sample(5000)
    values = {name: review.values(name, sample) for name in review.measured + review.numbers}
    levels = {name: level for name in values if (level := _off_level(values[name]))}
    if len(levels) < 2:
        return
    names = list(levels)
    idle = np.array([np.abs(values[name]) <= levels[name] for name in names], dtype=np.float32)
    known = np.array([np.isfinite(values[name]) for name in names], dtype=np.float32)
    both, alone = idle @ idle.T, idle @ known.T
    for agrees in both >= 0.9 * np.maximum(alone + alone.T - both, 1):
        together = [names[j] for j in np.flatnonzero(agrees)]
        inputs = [name for name in together if name in review.inputs]
        if len(together) < 2 or not inputs:
            continue
        complete = [name for name in together if np.isfinite(values[name]).mean() > 0.9] or inputs
        off = {name: levels[name] for name in complete}
        mask = is_off(review.values, off)
        if mask.any() and _is_shutdown(review, together, inputs, mask):
            act = review.may("shutdown", *together)
            what = f"the plant looks shut down: {quoted(together)} are at or near zero"
            review.drop_rows("shutdown", mask, what, together, act)
            review.off = off if act else {}
            return


def _off_level(values: Floats) -> float:
    """The size below which a column counts as off, or 0 unless it is either off or clearly running."""
    size = np.sort(np.abs(values[np.isfinite(values)]))
    if not len(size) or size[0] > 0.06 * size[-1]:
        return 0
    usual = size[int(0.85 * (len(size) - 1))]
    off, starting, slow = np.searchsorted(size, (0.06 * usual, 0.15 * usual, 0.25 * usual), side="right")
    if not (usual and 2 <= off <= 0.8 * len(size) and starting - off <= min(0.15 * off, 0.05 * (len(size) - off))):
        return 0
    signed = np.mean(values < -0.25 * usual) > 0.02 and np.mean(values > 0.25 * usual) > 0.02
    return float(0.06 * usual) if not signed and (slow - off <= 0.3 * off or size[off - 1] == 0) else 0


def _is_shutdown(review: Review, together: list[str], inputs: list[str], mask: Bools) -> bool:
    starts, lengths = runs(mask)
    in_periods = bool(np.mean(lengths[mask[starts]]) >= 10)
    running = review.rows[~mask][:2000]
    measured = any(len(np.unique(review.values(name, running))) >= min(15, len(running) / 2) for name in inputs)
    drives = any(_DRIVES.search(words(name)) for name in together)
    if len(together) > len(inputs):  # The outcome stops too.
        return (measured and (drives or in_periods or len(inputs) > 1)) or (drives and review.time is not None)
    widespread = in_periods and len(inputs) >= max(3, len(review.numbers) / 2)
    return measured and ((drives and bool(mask.mean() <= 0.4)) or widespread)
