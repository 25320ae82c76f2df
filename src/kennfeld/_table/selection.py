"""The rules that leave rows out, which a history and the tables that check its model share."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from kennfeld._expression import as_condition, parse
from kennfeld._table.column import Column, is_categorical
from kennfeld._table.names import match
from kennfeld._table.table import Table
from kennfeld._types import Bools, Floats


def satisfies(where: str, table: Table, columns: Mapping[str, Column]) -> Bools:
    """The rows that meet a condition. A missing value or a sentinel meets none."""
    expression = as_condition(parse(where, table.frame.columns))
    values = {}
    for name in expression.names:
        column = columns.get(match(name, columns) or "")
        values[name] = _operand(table.frame[name], column, table.reading.decimal)
    return np.broadcast_to(expression.evaluate(values), table.frame.height).astype(bool)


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
