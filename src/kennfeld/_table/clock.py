"""Time as a number, with the hour that autumn repeats put in its place."""

import numpy as np
import polars as pl

from kennfeld._errors import InputError
from kennfeld._table.reading.dates import from_serial
from kennfeld._table.reading.interpret import Interpreter
from kennfeld._table.table import Reading
from kennfeld._types import Floats, Ints


def seconds(series: pl.Series) -> Floats:
    """Seconds since 1970 for dates, and since midnight for times of day. Numbers stay as they are."""
    if series.dtype in (pl.Time, pl.Duration):
        return series.cast(pl.Duration("us")).dt.total_microseconds().to_numpy() / 1e6
    if series.dtype.is_temporal():
        return series.dt.epoch("us").to_numpy() / 1e6
    return series.cast(pl.Float64).to_numpy()


def timeline(series: pl.Series, reading: Reading, dated: bool = False) -> tuple[Floats, Ints]:
    """A column that orders rows as numbers, and the rows at which the clock was set back.

    With `dated`, numbers are known to count dates, as Excel's do.
    """
    if dated and series.dtype.is_numeric() and (serial := from_serial(series)):
        series = serial[0]
    if series.dtype in (pl.String, pl.Categorical, pl.Enum):
        reader = Interpreter(Reading(decimal=reading.decimal, dayfirst=reading.dayfirst))
        (series,) = reader.columns([(series.cast(pl.String), np.arange(1, len(series) + 1))])
    if not (series.dtype.is_numeric() or series.dtype.is_temporal()):
        example = f", such as {series.drop_nulls()[0]!r}" if series.count() else ""
        raise InputError(f"{series.name!r} cannot order the rows: it holds text{example}, not dates or numbers.")
    time = seconds(series)
    if series.dtype == pl.Time:  # A log without dates runs on into the next day.
        time = time + 86_400 * np.cumsum(np.diff(time, prepend=np.nan) < -43_200)
    return _steady(time) if is_local(series) else (time, np.zeros(0, dtype=int))


def is_local(series: pl.Series) -> bool:
    return isinstance(series.dtype, pl.Datetime) and series.dtype.time_zone is None


def autumn_changes(time: Floats) -> Ints:
    """The rows at which a log in local time is set back by an hour, in the small hours of an autumn Sunday."""
    steps = np.diff(time)
    back = np.flatnonzero((steps <= 0) & (steps > -3600)) + 1
    if not len(back) or np.count_nonzero(steps <= 0) > 0.1 * len(steps) + 1:
        return back[:0]
    moments = time[back].astype("datetime64[s]")
    sunday = (time[back] // 86_400 + 4) % 7 == 0
    month = moments.astype("datetime64[M]").astype(int) % 12 + 1
    resumes = steps[back - 1] + 3600 <= 2 * np.median(steps) + 60  # As opposed to one row that was logged twice.
    return back[sunday & np.isin(month, (4, 10, 11)) & (time[back] % 86_400 < 4 * 3600) & resumes]


def _steady(time: Floats) -> tuple[Floats, Ints]:
    """Local time that runs on through autumn, and the rows at which it was set back. The log may run backwards."""
    known = np.flatnonzero(np.isfinite(time))
    if len(known) and time[known[0]] > time[known[-1]]:
        known = known[::-1]
    changes = autumn_changes(time[known])
    if len(changes):
        time = time.copy()
        time[known] += 3600 * np.searchsorted(changes, np.arange(len(known)), side="right")
    return time, known[changes]
