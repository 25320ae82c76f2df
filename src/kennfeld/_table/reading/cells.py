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
from kennfeld._table.reading.numbers import marks, to_numbers
from kennfeld._table.reading.vocabulary import SUMMARY, is_absent, is_unit, is_value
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
            row = series.str.len_chars().arg_max() or 0
            place = f"The length of the cell of {series.name!r} in line {cells.lines[row]}"
            limits.check(len(series[row]), limits.CELL_CHARACTERS, place, "Is a closing quote missing?")
    keep = np.ones(cells.frame.height, dtype=bool)
    suspects = _without_leading_value(cells.frame, layout)
    for index, row in zip(suspects, cells.frame[suspects].iter_rows(named=True) if len(suspects) else (), strict=True):
        filled = {name: str(cell).strip() for name, cell in row.items() if cell is not None and str(cell).strip()}
        if kind := _kind_of(filled, layout, int(cells.lines[index])):
            keep[index] = False
            skipped.setdefault(kind, []).append(cells.lines[index : index + 1])
    return cells.only(keep)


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
    if frame.columns[0] not in valued and frame.dtypes[0] == pl.String:
        subtotals = frame.to_series().str.contains(r"(?i)^(?:sub-? ?total|zwischensumme)")
        rows = np.union1d(rows, subtotals.arg_true().to_numpy())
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
    if re.match(SUMMARY, first) and (name in layout.valued or re.match(r"(?i)sub|zwischen", first)):
        return "totals"
    words = [
        cell for name, cell in filled.items() if name in layout.valued and not is_value(cell) and not is_absent(cell)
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


def footer_rows(frame: pl.DataFrame, valued: set[str]) -> int:
    """How many of the last rows are totals or footnotes that `sift` cannot tell without seeing whole columns."""
    texts = [name for name in frame.columns if name not in valued and frame[name].dtype == pl.String]
    end = frame.height
    while end > max(1, frame.height - 20):
        row = {name: cell for name, cell in frame.row(end - 1, named=True).items() if cell is not None and cell != ""}
        labels = [(name, row[name].strip()) for name in texts if name in row]
        novel = [label for name, label in labels if not frame[name].head(end - 1).eq(row[name]).any()]
        summary = next((label for label in novel if re.match(SUMMARY, label)), None)
        if len(row) == len(novel) == 1 and valued and frame.columns[0] in row:
            footer = novel[0].count(" ") > 1 or novel[0].startswith(("#", "*", "`")) or ":" in novel[0]
        elif summary:
            plainly = re.fullmatch(r"(?i)(grand )?totals?:?|sum(me)?:?|gesamt\w*:?", summary) and len(labels) == 1
            footer = bool(plainly) or _sums_up(frame, end - 1, valued, _STATISTICS)
        else:
            unlabelled = not labels and end > 4 and (len(row) > 1 or frame.width > 1)
            footer = unlabelled and _sums_up(frame, end - 1, valued, (np.sum,))
        if not footer:
            break
        end -= 1
    return frame.height - end


_STATISTICS = (np.sum, np.mean, np.median, np.min, np.max, np.std, len, lambda x: np.std(x, ddof=1))


def _sums_up(frame: pl.DataFrame, row: int, valued: set[str], statistics: tuple) -> bool:
    """Whether one statistic of the rows above gives every number in this row. Other summaries may lie between."""
    candidates = [(statistic, end) for statistic in statistics for end in range(row, max(row - len(statistics), 1), -1)]
    informative = False
    for series in frame:
        if (
            series.name not in valued
            or series[row] is None
            or not (series.dtype.is_numeric() or series.dtype == pl.String)
        ):
            continue
        if series.dtype == pl.String:
            if to_numbers(series.slice(row, 1), ".").has_nulls():
                return False
            series = to_numbers(series, max(marks(series), default="."))
        values = series.cast(pl.Float64).to_numpy()
        digits = len(f"{values[row]:.10g}".partition(".")[2])
        slack = max(0.51 * 10.0**-digits if digits or len(statistics) > 1 else 0, 1e-9 * abs(values[row]))
        candidates = [
            (statistic, end)
            for statistic, end in candidates
            if len(above := values[:end][np.isfinite(values[:end])]) > 1
            and abs(statistic(above) - values[row]) <= slack
        ]
        if not candidates:
            return False
        informative |= values[row] != 0 and np.count_nonzero(values[:row]) > 2
    return bool(informative)
