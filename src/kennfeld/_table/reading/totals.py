"""Totals with no label, or one that could also be a level, as `Max` can. They must be told by their arithmetic."""

import math
import re
from itertools import takewhile

import numpy as np
import polars as pl

from kennfeld._table.reading.numbers import marks, to_numbers
from kennfeld._table.reading.vocabulary import SUMMARY
from kennfeld._types import Floats

_LIMIT = r"(?i)[LU][SC]L|[UO][GT][WG]|(?:lower|upper) (?:spec(?: limit)?|limit)|(?:unter|ober)grenze"
_CHANCE = 1e-3
_MOST_LEVELS = 15
_STATISTICS = (np.sum, np.mean, np.median, np.min, np.max, np.std, len, lambda x: np.std(x, ddof=1))


def limit_rows(frame: pl.DataFrame) -> int:
    """How many of the first rows give a specification. `Min` or `Target` alone may be a case to predict."""
    if not frame.width or frame.dtypes[0] != pl.String:
        return 0
    labels = [(label or "").strip() for label in frame.to_series().head(5)]
    leading = list(takewhile(re.compile(f"{_LIMIT}|target|nominal|soll(?:wert)?").fullmatch, labels))
    return len(leading) if len(set(leading)) == len(leading) and any(re.fullmatch(_LIMIT, x) for x in leading) else 0


def subtotal_rows(frame: pl.DataFrame, valued: set[str]) -> list[int]:
    """Rows that are labelled as a total in the first column, and sum up those since the last one."""
    first = next((series for series in frame if series.null_count() < len(series)), None)
    if first is None or first.name in valued or first.dtype != pl.String:
        return []
    found: list[int] = []
    for row in first.str.contains(r"(?i)total|summe|ergebnis").arg_true():
        start = found[-1] + 1 if found else 0
        if not _sums_up(frame.slice(start, row - start + 1), row - start, valued, (np.sum,)):
            break
        found.append(row)
    return found


def footer_rows(frame: pl.DataFrame, valued: set[str], guess: bool) -> int:
    """How many of the last rows are totals or footnotes.

    Without `guess`, a row must say that it is a total. Rows that await an answer may well end in their own mean.
    """
    texts = [name for name in frame.columns if name not in valued and frame[name].dtype == pl.String]
    end = frame.height
    if guess:
        end = min(_first_statistic(frame, texts[0], valued) if texts else end, _unlabelled_mean(frame, texts, valued))
    while end > max(1, frame.height - 20):
        row = {name: cell for name, cell in frame.row(end - 1, named=True).items() if cell is not None and cell != ""}
        labels = [(name, row[name].strip()) for name in texts if name in row]
        novel = [label for name, label in labels if not frame[name].head(end - 1).eq(row[name]).any()]
        summary = next((label for label in novel if re.match(SUMMARY, label)), None)
        if len(row) == len(novel) == 1 and valued and frame.columns[0] in row:
            footer = novel[0].count(" ") > 1 or novel[0].startswith(("#", "*", "`")) or ":" in novel[0]
        elif summary:
            plainly = (
                re.fullmatch(r"(?i)(grand )?totals?:?|sum(me)?:?|gesamt\w*:?", summary.split("/")[0].strip())
                and len(labels) == 1
            )
            footer = bool(plainly) or (guess and _sums_up(frame, end - 1, valued, _STATISTICS))
        else:
            unlabelled = guess and not labels and end > 3 and (len(row) > 1 or frame.width > 1)
            footer = unlabelled and _sums_up(frame, end - 1, valued, (np.sum,), least=3)
        if not footer:
            break
        end -= 1
    return frame.height - end


def _first_statistic(frame: pl.DataFrame, name: str, valued: set[str]) -> int:
    """Where a closing block of statistics starts. Below a true mean, a row such as `CV %` needs no proof."""
    labels, first = frame[name], frame.height
    for row in range(frame.height - 1, max(2, frame.height - 8), -1):
        if labels[row] is None or labels.head(row).eq(labels[row]).any():
            break
        if re.match(SUMMARY, labels[row].strip()) and _sums_up(frame, row, valued, (np.mean,)):
            first = row
    return first


def _unlabelled_mean(frame: pl.DataFrame, texts: list[str], valued: set[str]) -> int:
    """Where a closing mean without a label stands, with only statistics below it. It must be too exact for chance."""
    rows = range(max(frame.height - 5, 4), frame.height)
    columns: dict[int, list[Floats]] = {row: [] for row in rows if not any(frame[row, name] for name in texts)}
    for series in _numbers_first(frame):
        if not columns or series.name not in valued or series.slice(rows.start).is_null().all():
            continue
        filled = [row for row in columns if series[row] is not None]
        values = _as_numbers(series, filled)
        for row in filled:
            if values is not None and _is_mean(values[:row], values[row]):
                columns[row].append(values[: row + 1][np.isfinite(values[: row + 1])])
            else:
                del columns[row]
    for row, means in columns.items():
        if _chance_of_means(means) < _CHANCE and all(
            _sums_up(frame, below, valued, _STATISTICS) for below in range(row + 1, rows.stop)
        ):
            return row
    return frame.height


def _is_mean(above: Floats, value: float) -> bool:
    above = above[np.isfinite(above)]
    return len(above) > 1 and bool(abs(above.mean() - value) <= _slack(value))


def _chance_of_means(columns: list[Floats]) -> float:
    """That an observation would come as close to the mean as the last value of each column does.

    A design's centre point is the mean of its factors on purpose, and a smooth response is close to its mean there.
    Only a response with more digits than were ever measured then shows that the row was calculated.
    """
    free = [(column[:-1], column[-1]) for column in columns if not _is_factor(column[:-1], column[-1])]
    if 2 * len(free) <= len(columns):
        free = [(above, value) for above, value in free if np.array_equal(above, above.round(_digits(value) - 1))]
    return math.prod(
        float(max(np.mean(np.abs(above - value) <= _slack(value)), _slack(value) / max(above.std(), _slack(value))))
        for above, value in free
    )


def _is_factor(above: Floats, mean: float) -> bool:
    """Whether the values look planned: even about their mean, or a few levels that come again."""
    even = abs((above.min() + above.max()) / 2 - mean) <= _slack(mean)
    return bool(even or len(np.unique(above)) <= min(0.7 * len(above), _MOST_LEVELS))


def _digits(value: float) -> int:
    return len(np.format_float_positional(value, 10).partition(".")[2])


def _slack(value: float) -> float:
    """How far rounding to its digits may have moved it."""
    return max(0.51 * 10.0 ** -_digits(value), 1e-9 * abs(value))


def _numbers_first(frame: pl.DataFrame) -> list[pl.Series]:
    """Text is slow to convert, and one column usually settles the matter."""
    return sorted(frame, key=lambda series: series.dtype == pl.String)


def _as_numbers(series: pl.Series, rows: list[int]) -> Floats | None:
    """None unless some of these rows hold a number."""
    if series.dtype == pl.String and to_numbers(series.gather(rows), ".").count():
        series = to_numbers(series, max(marks(series), default="."))
    return series.cast(pl.Float64).to_numpy() if series.dtype.is_numeric() else None


def _sums_up(frame: pl.DataFrame, row: int, valued: set[str], statistics: tuple, least: int = 2) -> bool:
    """Whether one statistic of the rows above gives every number in this row. Other summaries may lie between."""
    candidates = [(statistic, end) for statistic in statistics for end in range(row, max(row - len(statistics), 1), -1)]
    informative = False
    for series in _numbers_first(frame):
        if (
            series.name not in valued
            or series[row] is None
            or not (series.dtype.is_numeric() or series.dtype == pl.String)
        ):
            continue
        if (values := _as_numbers(series, [row])) is None:
            return False
        slack = 1e-9 * abs(values[row]) if values[row].is_integer() and len(statistics) == 1 else _slack(values[row])
        candidates = [
            (statistic, end)
            for statistic, end in candidates
            if len(above := values[:end][np.isfinite(values[:end])]) > 1
            and abs(statistic(above) - values[row]) <= slack
        ]
        if not candidates:
            return False
        informative |= bool(values[row] != 0 and np.count_nonzero(values[:row]) >= least)
    return informative
