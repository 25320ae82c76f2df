"""Blocks of cells under a header, and the rows among them that are not observations."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from kennfeld._errors import InputError
from kennfeld._table import limits
from kennfeld._table.phrases import quoted
from kennfeld._table.reading.layout import Layout
from kennfeld._table.reading.totals import limit_rows, subtotal_rows
from kennfeld._table.reading.vocabulary import SUMMARY, is_absent, is_censored, is_unit, is_value
from kennfeld._table.table import Reading
from kennfeld._types import Bools, Ints


@dataclass(frozen=True, eq=False)
class Cells:
    """Columns are text, unless they were found to hold plain numbers only."""

    frame: pl.DataFrame
    lines: Ints

    def only(self, rows: Bools) -> "Cells":
        return self if rows.all() else Cells(self.frame.filter(rows), self.lines[rows])


@dataclass(frozen=True, eq=False)
class Sheet:
    """An opened text file or worksheet."""

    layout: Layout
    blocks: Iterator[Cells]
    reading: Reading
    """The options, with what was found out so far."""
    source: Callable[[], str]
    """Describes the file, as far as it has been read."""
    numbers: tuple[str, ...] = ()
    """Columns whose first rows leave no doubt that they hold measurements."""


def sift(cells: Cells, layout: Layout, skipped: dict[str, list[Ints]]) -> Cells:
    """Leave out empty rows, repeated headers, remarks and subtotals. Their lines are added to `skipped`."""
    for series in cells.frame:
        if series.dtype == pl.String and (series.str.len_bytes().max() or 0) > limits.CELL_CHARACTERS:  # type: ignore[operator]
            longest = series.str.len_chars().arg_max() or 0
            place = f"The length of the cell of {series.name!r} in line {cells.lines[longest]}"
            limits.check(len(series[longest]), limits.CELL_CHARACTERS, place, "Is a closing quote missing?")
    keep = np.ones(cells.frame.height, dtype=bool)
    if len(keep) and cells.lines[0] == layout.first_line and (specified := limit_rows(cells.frame)):
        keep[:specified] = False
        skipped["specification"] = [cells.lines[:specified]]
    suspects = _without_leading_value(cells.frame, layout)
    for index, row in zip(suspects, cells.frame[suspects].iter_rows(named=True) if len(suspects) else (), strict=True):
        filled = {name: str(cell).strip() for name, cell in row.items() if cell is not None and str(cell).strip()}
        if kind := _kind_of(filled, layout, int(cells.lines[index])):
            keep[index] = False
            skipped.setdefault(kind, []).append(cells.lines[index : index + 1])
    cells = cells.only(keep)
    if subtotals := subtotal_rows(cells.frame, layout.valued):
        skipped.setdefault("totals", []).append(cells.lines[subtotals])
        cells = cells.only(~np.isin(np.arange(cells.frame.height), subtotals))
    return cells


def _without_leading_value(frame: pl.DataFrame, layout: Layout) -> Ints:
    """The few rows that are worth a closer look, since the first column of values has none there."""
    valued = [name for name in frame.columns if name in layout.valued]
    if not valued:
        blank = pl.all_horizontal(pl.all().cast(pl.String).str.strip_chars().fill_null("") == "")
        return frame.select(blank).to_series().arg_true().to_numpy()
    rows = _lacking(frame[valued[0]])
    if len(rows) > 100:  # Many gaps: the next columns narrow them down, but labels of totals must be seen.
        labelled = frame[valued[0]].gather(rows).cast(pl.String).str.contains(SUMMARY).fill_null(False).to_numpy()
        summaries, rows = rows[labelled], rows[~labelled]
        for name in valued[1:20]:
            rows = rows[_lacking(frame[name].gather(rows))]
        rows = np.union1d(summaries, rows)
    return rows


def _lacking(series: pl.Series) -> Ints:
    if series.dtype != pl.String:
        return series.is_null().arg_true().to_numpy()
    starts = series.str.contains(r"^\s*(?:[(+\-.,]?[0-9]|[A-Za-z]{3,9} [0-9]{1,2},? [0-9]{4})")
    return (~starts.fill_null(False)).arg_true().to_numpy()


def _kind_of(filled: dict[str, str], layout: Layout, line: int) -> str | None:
    if not filled:
        return "empty"
    for header in layout.repeats:
        if sum(filled.get(name, "") != header.at(i) for i, name in layout.names.items()) == 0:
            return "repeated header"
    name, first = next(iter(filled.items()))
    if re.match(SUMMARY, first) and name in layout.valued:
        return "totals"
    words = [
        cell
        for name, cell in filled.items()
        if name in layout.valued and not (is_value(cell) or is_absent(cell) or is_censored(cell))
    ]
    leading = name == next((other for other in layout.names.values() if other not in layout.unnamed), name)
    if leading and not is_absent(first) and (first.startswith(("# ", "```")) or (len(filled) == 1 and words)):
        return "remark" if len(layout.names) > 1 else None
    if (
        len(set(words)) == len(words) > 1
        and not any(map(is_value, filled.values()))
        and len(words) == len(layout.valued)
    ):
        if sum(map(is_unit, words)) * 2 > len(words):
            return "remark"
        raise InputError(
            f"Line {line} looks like the header of a second table ({quoted(words, 3)}). "
            "Give each table its own file or sheet."
        )
    return None
