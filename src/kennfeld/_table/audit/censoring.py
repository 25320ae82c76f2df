"""Outcomes such as `>100`, which say only that the truth lies somewhere past a limit.

Learned as the limit, they would be promised to stay there. Left out, they would make their settings look harmless.
So they are refused, unless the scale itself ends just beyond, as that of a purity does.
"""

import numpy as np

from kennfeld._table.audit.review import Review, rows_at
from kennfeld._table.names import words
from kennfeld._table.reading.numbers import PURE
from kennfeld._table.table import Table
from kennfeld._types import Floats, Ints

_PERCENTAGES = {"purity", "assay", "conversion", "selectivity", "reinheit", "percent", "pct"}
_HIGH = 90
_SEED = 7_405_913  # Not a usual one: a simulated table drawn from the same stream would explain the spread.


def check_open_ends(review: Review) -> None:
    for name in review.measured:
        read = _as_read(review.table, name, review.rows)
        if not len(lines := review.lines(np.isfinite(read))):
            continue
        read, place = read[np.isfinite(read)], rows_at(lines)
        near_full = bool(((read > PURE) & (read < 100)).all())
        if near_full and _is_percentage(review, name):
            text = (
                f"In {place}, {name!r} is only known to lie between a limit and 100 %. These results are learned as "
                "spread over that span, so the model cannot tell values within it apart."
            )
        else:
            first = read[0] if not PURE < read[0] < 100 else 2 * read[0] - 100
            text = (
                f"The target {name!r} is only known to lie past a limit, such as {first:g}, in {place}, so no model "
                "could say how far it goes there. Enter measured values, predict a pass or fail column instead, or "
                "use where= (--where) on the inputs to fit only settings at which it can be measured."
            ) + " If it is a percentage, end its name in [%]." * near_full
            review.refusal = review.refusal or text
        review.report("censored", text, [name], lines)


def spread_out(values: Floats, table: Table, name: str, rows: Ints) -> Floats:
    """A target's `values` in these rows, with each purity drawn from between its limit and 100.

    Were they all read alike, the intervals would claim to know where in that span the truth lies.
    """
    read = _as_read(table, name, rows)
    pure = (read > PURE) & (read < 100)
    if not pure.any():
        return values
    drawn = values + (100 - read) * np.random.default_rng(_SEED).uniform(-1, 1, len(rows))
    return np.where(pure, np.minimum(drawn, 100), values)


def _as_read(table: Table, name: str, rows: Ints) -> Floats:
    """NaN where the cell was not open-ended."""
    if not (cells := table.open_ended.get(name)):
        return np.full(len(rows), np.nan)
    return np.array([cells[line][0] if line in cells else np.nan for line in table.lines[rows].tolist()], dtype=float)


def _is_percentage(review: Review, name: str) -> bool:
    """A display that overflows at 99.9 writes the same, so the unit, the name or the other values must bear it out."""
    values, unit = review.values(name), review.columns[name].unit
    values = values[np.isfinite(values)]
    if not len(values) or values.max() > 100:
        return False
    if unit:
        return "%" in unit or unit.casefold() in _PERCENTAGES
    return "%" in name or not _PERCENTAGES.isdisjoint(words(name).split()) or bool(values.min() >= _HIGH)
