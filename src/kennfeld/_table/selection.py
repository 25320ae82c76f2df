"""The rules that leave rows out, which a history and the tables that check its model share."""

from collections.abc import Callable, Container, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from kennfeld._expression import Expression, as_condition, parse
from kennfeld._table.column import Column, is_categorical
from kennfeld._table.names import match
from kennfeld._table.table import Table
from kennfeld._types import Bools, Floats


def satisfies(where: str, table: Table, columns: Mapping[str, Column]) -> Bools:
    """The rows that meet a condition. A missing value or a sentinel meets none."""
    return _meets(as_condition(parse(where, table.frame.columns)), table, columns)


def dated_names(where: str, table: Table, counters: Container[str | None]) -> dict[str, bool]:
    """The columns that a condition uses, and whether each says when: dates, and `counters` such as a year."""
    used = table.frame.select(table.frame[name] for name in parse(where, table.frame.columns).names)
    return {s.name: s.dtype.is_temporal() or (s.name in counters and s.dtype.is_numeric()) for s in used}


def still_satisfies(where: str, dated: dict[str, bool], table: Table, columns: Mapping[str, Column]) -> Bools:
    """As `satisfies`, for a new table and a condition that was written for the columns in `dated`.

    Parts that merely chose a stretch of history do not carry over: those on dates, on columns that the new table
    lacks, or that none of its rows meets.
    """
    found = {name: None if dated[name] else match(name, table.frame.columns) for name in dated}
    frame = pl.DataFrame([table.frame[own].alias(name) for name, own in found.items() if own])
    wanted = np.ones(table.frame.height, dtype=bool)
    for part in as_condition(parse(where, dated)).conjuncts:
        if part.names and all(found[name] for name in part.names):
            met = _meets(part, replace(table, frame=frame), columns)
            wanted &= met | (not met.any())
    return wanted


def _meets(condition: Expression, table: Table, columns: Mapping[str, Column]) -> Bools:
    values = {name: _operand(table.frame[name], columns.get(name), table.reading.decimal) for name in condition.names}
    return np.broadcast_to(condition.evaluate(values), table.frame.height).astype(bool)


def _operand(series: pl.Series, column: Column | None, decimal: str | None) -> Any:
    if series.dtype in (pl.Date, pl.Datetime):
        return series.dt.epoch("us").cast(pl.Datetime("us")).to_numpy()
    if series.dtype == pl.Boolean:
        return series.cast(pl.Float64).to_numpy()
    if is_categorical(series) and (column is None or (column.levels and column.label_type == "text")):
        return series.cast(pl.String).to_numpy()
    return replace(column or Column(series.name), levels=()).codes(series, decimal)


def is_off(values: Callable[[str], Floats], off: Mapping[str, float]) -> Bools:
    return np.logical_and.reduce([np.abs(values(name)) <= level for name, level in off.items()])


def is_repeat(values: Floats) -> Bools:
    """Where a value equals the last one before it, with gaps passed over."""
    known = np.flatnonzero(np.isfinite(values))
    repeats = np.zeros(len(values), dtype=bool)
    repeats[known[1:]] = np.diff(values[known]) == 0
    return repeats
