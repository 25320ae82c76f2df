"""Values that stand still: frozen sensors, and lab results that are held until the next one."""

import numpy as np

from kennfeld._table.audit.review import Review, rows_at
from kennfeld._table.phrases import count, quoted, spans
from kennfeld._table.selection import is_repeat
from kennfeld._types import Bools, Floats, Ints

FROZEN_ROWS = 12
HELD_ROWS = 6
"""Shorter holds are only reported: most of their rows still tell something about the inputs."""


def runs(values: Floats | Bools) -> tuple[Ints, Ints]:
    """The start and the length of each run of equal values.

    >>> runs(np.array([5.0, 5.0, 7.0]))
    (array([0, 2]), array([2, 1]))
    """
    starts = np.flatnonzero(np.concatenate(([True], values[1:] != values[:-1])))
    return starts, np.diff(np.append(starts, len(values)))


def drop_frozen(review: Review) -> None:
    """A few short freezes hardly move a model, and are only reported."""
    names = review.numbers + review.measured
    stuck = {name: mask for name in names if (mask := _stuck(review.values(name))) is not None}
    if len(stuck) == len(names) and all(mask[1] for mask in stuck.values()):  # A test that starts at rest.
        stuck = {name: rest for name, mask in stuck.items() if (rest := mask & (np.cumsum(~mask) > 1)).any()}
    if stuck and review.time is None:
        stuck = _not_by_design(review, stuck)
    if not stuck:
        return
    affordable = bool(np.logical_or.reduce(list(stuck.values())).mean() <= 0.5)
    alike: dict[bytes, list[str]] = {}
    for name, mask in stuck.items():
        alike.setdefault(np.packbits(mask).tobytes(), []).append(name)
    remaining = np.ones(len(review.rows), dtype=bool)
    for group in alike.values():
        mask = stuck[group[0]]
        starts, lengths = runs(mask)
        matters = mask.mean() >= (0.02 if lengths[mask[starts]].max() >= 2 * FROZEN_ROWS else 0.05)
        act = affordable and bool(matters) and review.may("frozen", *group)
        what = f"{quoted(group)} {'is' if len(group) == 1 else 'are'} frozen at one value"
        review.drop_rows("frozen", mask[remaining], what, group, act)
        remaining &= ~(mask & act)


def _stuck(values: Floats) -> Bools | None:
    """Runs far too long for a column that otherwise keeps changing, at a value that is no limit or habit."""
    if np.count_nonzero(values[1:] == values[:-1]) < FROZEN_ROWS - 1:
        return None
    starts, lengths = runs(values)
    short = lengths[(lengths < FROZEN_ROWS) & np.isfinite(values[starts])]
    if lengths.max() < FROZEN_ROWS or len(short) < 30 or (repeating := 1 - len(short) / short.sum()) > 0.3:
        return None
    long = lengths >= max(FROZEN_ROWS, 3 * np.log(1e-3 / len(values)) / np.log(max(repeating, 1e-3)))
    levels, visits = np.unique(values[starts][np.isfinite(values[starts])], return_counts=True)
    if len(levels) < 20 or not long.any():
        return None
    at = np.searchsorted(levels, values[starts[long]])
    long[long] = (levels[at] != 0) & (visits[at] <= 2 + 10 * np.median(visits)) & (at > 0) & (at < len(levels) - 1)
    mask = np.repeat(long, lengths)
    mask[starts] = False  # The first value of a run was still measured.
    return mask if 0 < mask.mean() <= 0.45 else None


def _not_by_design(review: Review, stuck: dict[str, Bools]) -> dict[str, Bools]:
    """Where most inputs stand still while the outcome moves, they were held on purpose: a sweep, or replicates."""
    moves = {name: ~is_repeat(review.values(name)) for name in review.numbers + review.measured}
    lively = [name for name in review.numbers if name in stuck or moves[name].mean() > 0.5]

    def is_fault(name: str, mask: Bools) -> bool:
        moving = {other for other in lively + review.measured if moves[other][mask].mean() > 0.5}
        return name in review.targets or not moving or 2 * len(moving & set(lively)) > len(lively) - 1

    return {name: mask for name, mask in stuck.items() if is_fault(name, mask)}


def mark_held(review: Review) -> None:
    inputs = []
    for name in review.measured + (review.numbers if review.time or not review.targets else []):
        values = review.values(name)
        hold = _hold(values, review.time is not None)
        if hold < (2 if name in review.targets else HELD_ROWS) or not _others_move(review, name):
            continue
        if name not in review.targets:
            inputs.append(name)
            continue
        repeated = is_repeat(values)
        results = count(int(np.count_nonzero(np.isfinite(values) & ~repeated)), "result")
        lines = review.lines(repeated)
        text = f"{name!r} looks like a lab value held between samples: {results}, repeated in {rows_at(lines)}."
        if hold >= HELD_ROWS and review.may("held", name):
            review.held[name] = np.zeros(review.table.frame.height, dtype=bool)
            review.held[name][review.rows[repeated]] = True
        done = "Each result counts once, where it first appears." if name in review.held else "Kept."
        review.report("held", f"{text} {done}", [name], lines)
    if inputs:
        lines = review.lines(is_repeat(review.values(inputs[0])))
        text = f"{quoted(inputs)} may hold set points, or lab values held between samples ({spans(lines)}). Kept."
        review.report("held", text, inputs, lines)


def _hold(values: Floats, timed: bool) -> float:
    """For how many rows a value is usually held, or 0 if its runs come from sorting, rounding or few levels."""
    values = values[np.isfinite(values)]
    if np.count_nonzero(values[1:] == values[:-1]) < 0.45 * len(values) or len(values) < 20:
        return 0
    starts, lengths = runs(values)
    results = values[starts]
    distinct = np.unique(results)
    if len(distinct) < 4:
        return 0
    steps, usual = np.diff(results), float(np.median(lengths))
    regular = np.mean(np.abs(lengths - usual) <= 0.15 * usual) > 0.6
    creeps = np.mean(np.abs(steps) < 1.5 * np.diff(distinct).min()) > 0.7
    ordered = max(np.mean(steps > 0), np.mean(steps < 0)) > 0.85
    returns = np.flatnonzero(results[: len(results) // 2 + 1] == results[0])[1:3]
    cycles = any(np.array_equal(results[lag:], results[:-lag]) for lag in returns)
    if ((ordered or cycles) and not timed) or (not regular and (creeps or len(distinct) < 8)):
        return 0
    return usual


def _others_move(review: Review, name: str) -> bool:
    """Whether some other column is a live signal. In a design, every column takes a few values in turn."""
    rows = review.rows[:5000]
    for other in review.numbers + review.measured:
        values = review.values(other, rows)
        if other != name and np.mean(is_repeat(values)) < 0.8 and len(np.unique(values)) > min(20, len(rows) / 3):
            return True
    return review.time is not None
