"""What is in a table, how it was read, and what `fit` would do with it."""

import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from kennfeld._table.audit.review import Finding, Review
from kennfeld._table.audit.steps import Names, review_table
from kennfeld._table.column import Column, is_categorical, label
from kennfeld._table.phrases import clip, count
from kennfeld._table.reading.vocabulary import unit_in
from kennfeld._text import grid, number


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    role: str
    """Input, target, time or group, or why it is not used: ID, date, empty, sparse, leak, other, not chosen."""
    kind: str
    """Number, category or time."""
    unit: str
    missing: int
    """Empty cells, status text and sentinels, among all rows."""
    low: float | str | None = None
    high: float | str | None = None
    """The range without sentinels. Times are given as text."""
    distinct: int | None = None
    levels: tuple[str, ...] = ()
    """A category's most common levels, up to 20."""

    @property
    def range(self) -> str:
        if self.levels:
            return clip(f"{count(self.distinct or 0, 'level')}: {', '.join(self.levels)}", 44)
        if isinstance(self.low, float) and isinstance(self.high, float):
            low, high = (number(end, scale=self.high - self.low) for end in (self.low, self.high))
            return f"always {low}" if self.low == self.high else f"{low} to {high}"
        return "" if self.low is None else f"{self.low} to {self.high}"


@dataclass(frozen=True, repr=False)
class Inspection:
    source: str
    rows: int
    usable_rows: int
    notes: tuple[str, ...]
    """How the file was read."""
    columns: tuple[ColumnSummary, ...]
    findings: tuple[Finding, ...]

    def __repr__(self) -> str:
        cells = [("column", "role", "unit", "range", "missing")]
        cells += [(clip(c.name), c.role, c.unit, c.range, f"{c.missing:,}" if c.missing else "") for c in self.columns]
        title = f"{count(self.rows, 'row')} and {count(len(self.columns), 'column')} from {self.source}."
        parts = ["\n".join([title, *map(_bullet, self.notes)]), grid(cells, left=4)]
        parts.append(
            "\n".join(["Findings", *map(_bullet, self.findings)]) if self.findings else "The audit found nothing."
        )
        if self.usable_rows < self.rows:
            parts.append(f"{self.usable_rows:,} of {count(self.rows, 'row')} would be used.")
        return "\n\n".join(parts)


def inspect(
    data: Any,
    target: Names = None,
    *,
    inputs: Names = None,
    time: str | None = None,
    group: str | None = None,
    where: str | None = None,
    keep: Names = (),
    classes: bool | Names = None,
    **reading: Any,
) -> Inspection:
    """Show how a table is read, what each column holds, and what `fit` would act on with the same arguments.

    `data` may also be a file's bytes, and `reading` takes the options of `read_table`. Leaks and contradictions can
    be found only with a `target`.

    >>> inspect(b"feed [kg/h];grade\\n12,5;A\\n13;B\\n")
    2 rows and 2 columns from text (ascii), separated by semicolons, with decimal commas.
    <BLANKLINE>
    column       role   unit  range           missing
    feed [kg/h]  input  kg/h  12.5 to 13
    grade        input        2 levels: A, B
    <BLANKLINE>
    The audit found nothing.
    """
    review = review_table(data, target, inputs, time, group, where, keep, classes, reading)
    table = review.table
    source = table.source + ", with decimal commas" * (table.reading.decimal == ",")
    if table.reading.dayfirst is not None:
        source += f", {'day before month' if table.reading.dayfirst else 'month before day'}"
    columns = tuple(_summary(series, review) for series in table.frame)
    return Inspection(source, table.frame.height, len(review.rows), table.notes, columns, tuple(review.findings))


def _summary(series: pl.Series, review: Review) -> ColumnSummary:
    name = series.name
    roles = review.left_out | {review.time: "time", review.group: "group"}
    role = "target" if name in review.targets else "input" if name in review.inputs else roles[name]
    column = review.columns.get(name, Column(name))
    unit = review.table.units.get(name) or unit_in(name)
    if series.dtype.is_temporal():
        low, high = (None if end is None else str(end).removesuffix("+00:00") for end in (series.min(), series.max()))
        return ColumnSummary(name, role, "time", "", series.null_count(), low, high)
    if is_categorical(series) or column.levels:
        filled = series.drop_nulls().alias("level")
        tally = filled.value_counts().sort("count", "level", descending=[True, False])
        levels = tuple(clip(label(level)) for level in tally["level"].head(20))
        return ColumnSummary(name, role, "category", unit, series.null_count(), distinct=tally.height, levels=levels)
    values = column.codes(series) if series.dtype.is_numeric() else np.zeros(0)
    values = values[np.isfinite(values)]
    ends = (float(values.min()), float(values.max())) if len(values) else (None, None)
    return ColumnSummary(name, role, "number", unit, len(series) - len(values), *ends)


def _bullet(text: object) -> str:
    return textwrap.fill(str(text), 110, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False)
