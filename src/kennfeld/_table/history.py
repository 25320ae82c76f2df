"""From a table to the arrays that a model learns from."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from kennfeld._errors import InputError
from kennfeld._table.column import Column, label
from kennfeld._table.frames import as_table
from kennfeld._table.names import find, find_all
from kennfeld._table.schema import Schema, matrix
from kennfeld._types import Floats, Ints


@dataclass(frozen=True)
class Finding:
    kind: str
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, eq=False)
class History:
    schema: Schema
    points: Floats
    outcomes: Floats
    lines: Ints
    time: Floats | None = None
    groups: Ints | None = None
    findings: tuple[Finding, ...] = ()


def prepare(
    data: Any,
    target: str | Iterable[str],
    *,
    inputs: Iterable[str] | None = None,
    time: str | None = None,
    group: str | None = None,
    where: str | None = None,
    keep: Iterable[str] = (),
    classes: bool | None = None,
    audit: bool = True,
) -> History:
    table = as_table(data)
    frame, names = table.frame, table.frame.columns
    if where is not None:
        raise InputError("`where` is not available yet.")
    targets = find_all(target, names)
    dates = [name for name in names if frame[name].dtype.is_temporal()]
    time = find(time, names) if time else dates[0] if len(dates) == 1 else None
    group = find(group, names) if group else None
    chosen = find_all(inputs, names) or [name for name in names if name not in (*targets, *dates, time, group)]

    def column(name: str, is_target: bool) -> Column:
        series = frame[name]
        values = [value for value in series.drop_nulls().unique().sort() if value == value]
        if is_target and len(values) < 2:
            raise InputError(f"The target {name!r} never changes, so there is nothing to learn.")
        if series.dtype.is_numeric() and not (is_target and (values == [0, 1] if classes is None else classes)):
            return Column(name)
        kind = type(values[0]).__name__.replace("str", "text")
        return Column(name, levels=tuple(map(label, values)), label_type=kind)

    schema = Schema(tuple(column(n, False) for n in chosen), tuple(column(n, True) for n in targets), time, group)
    outcomes = schema.outcomes(table)
    rows = np.flatnonzero(np.isfinite(outcomes).any(axis=1))
    clock = None
    if time:
        series = frame[time]
        clock = (series.dt.epoch("us") / 1e6 if time in dates else series.cast(pl.Float64)).to_numpy()
        rows = rows[np.argsort(clock[rows], kind="stable")]
        clock = clock[rows]
    groups = frame[group].rank("dense").cast(pl.Int64).to_numpy()[rows] - 1 if group else None
    return History(schema, matrix(schema.inputs, table)[rows], outcomes[rows], table.lines[rows], clock, groups)
