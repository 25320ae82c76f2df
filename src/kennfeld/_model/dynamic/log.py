"""From a table to unbroken runs of rows, one sample period apart."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from kennfeld._dynamics.record import Record, carried
from kennfeld._errors import InputError
from kennfeld._table import Schema, Table
from kennfeld._table.frames import with_index
from kennfeld._table.names import match
from kennfeld._table.selection import satisfies
from kennfeld._text import number
from kennfeld._types import Bools, Floats, Ints

BRIDGED = 2
"""A missing input keeps its last value for this many rows. A longer gap ends the run."""
_JITTER, _OTHER_PERIOD = 0.4, 0.1


@dataclass(frozen=True)
class Log:
    record: Record
    rows: Ints  # Where each of its rows is in the table.
    clock: Floats | None
    period: float | None
    bridged: Bools  # [rows, inputs]


def read_rows(schema: Schema, data: Any) -> Table:
    """The group may be a level of a pandas index."""
    return schema.read(with_index(data, [schema.group]))


def read_log(schema: Schema, table: Table, period: float | None = None, what: str = "The table") -> Log:
    """With a `period`, the table must have it too."""
    points, outcomes, clock = schema.encode(table).points, schema.outcomes(table), schema.clock(table)
    group = schema.group and match(schema.group, table.frame.columns)
    groups = _numbered(table.frame[group]) if group else np.zeros(len(points), int)
    usable = np.ones(len(points), bool) if clock is None else np.isfinite(clock)
    if schema.where is not None:
        usable &= satisfies(schema.where, table, {column.name: column for column in schema.inputs + schema.targets})
    rows: Ints = np.argsort(groups, kind="stable")
    if clock is not None:
        rows = _in_time(rows[np.isfinite(clock[rows])], groups, clock)
    if not len(rows):
        raise InputError(f"{what} has no rows." if not len(points) else f"{what} has no value for {schema.time!r}.")
    joined = np.diff(groups[rows]) == 0
    if clock is not None:
        steps = np.diff(clock[rows])
        period = check_period(schema, steps[joined], period, what)
        joined &= regular(steps, period)
    given = np.where([bool(column.levels) for column in schema.inputs] & (points < 0), np.nan, points)[rows]
    inputs, starts = given, np.flatnonzero(np.append(True, ~joined))
    if np.isnan(given).any():
        inputs = np.vstack([carried(part, BRIDGED) for part in np.split(given, starts[1:])])
    kept = np.flatnonzero(usable[rows] & np.isfinite(inputs).all(1))
    firsts = np.flatnonzero(np.isin(kept, starts) | (np.diff(kept, prepend=-2) > 1))
    runs = np.column_stack([firsts, np.append(firsts[1:], len(kept))[: len(firsts)]])
    rows = rows[kept]
    times = None if clock is None else clock[rows]
    return Log(Record(inputs[kept], outcomes[rows], runs), rows, times, period, np.isnan(given[kept]))


def check_period(schema: Schema, steps: Floats, period: float | None, what: str) -> float | None:
    """The model's period if it has one, and else that of these steps."""
    forward = steps[steps > 0]
    if not len(forward):
        if period is None:
            raise InputError(f"{schema.time!r} never advances from one row to the next, so it cannot be the time.")
        return period
    middle = float(np.quantile(forward, 0.5, method="lower"))
    found = float(forward[regular(forward, middle)].mean())
    if period is not None and abs(found / period - 1) > _OTHER_PERIOD:
        raise InputError(
            f"{what} has a row every {duration(found, schema)}, but the model learned from one every "
            f"{duration(period, schema)}. Resample it, or fit a model at this sample period."
        )
    return period or found


def regular(steps: Floats, period: float | None) -> Bools:
    return np.abs(steps / (period or np.nan) - 1) < _JITTER


def duration(span: float, schema: Schema) -> str:
    """
    >>> duration(90, Schema((), (), "at", dated=True)), duration(0.5, Schema((), (), "t_min"))
    ('90 s', "0.5 of 't_min'")
    """
    if not schema.dated:
        return f"{number(span)} of {schema.time!r}"
    unit, size = next((each for each in (("d", 86_400), ("h", 3600), ("min", 60)) if span >= 2 * each[1]), ("s", 1))
    return f"{number(span / size)} {unit}"


def _numbered(labels: pl.Series) -> Ints:
    """Groups count up in the order of their last rows. A row without a label belongs to the one above it."""
    codes = labels.cast(pl.String).forward_fill().rank("dense").fill_null(0).to_numpy().astype(int)
    last = np.zeros(codes.max(initial=0) + 1, int)
    last[codes] = np.arange(len(codes))
    return last[codes]


def _in_time(rows: Ints, groups: Ints, clock: Floats) -> Ints:
    """Sorted by time, unless that would shuffle runs that were joined and each have their own clock."""
    steps = np.diff(clock[rows])
    ordered = rows[np.lexsort((clock[rows], groups[rows]))]
    if np.count_nonzero(steps > 0) <= 0.9 * len(steps):
        return ordered
    period = float(np.median(steps))
    return rows if regular(steps, period).sum() > regular(np.diff(clock[ordered]), period).sum() else ordered
