"""Whatever the user hands in becomes a `Table`, and results go back in the same kind of frame."""

import io
import os
import sys
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from kennfeld._errors import InputError
from kennfeld._table.reading.files import Source, from_frame, read_parts
from kennfeld._table.reading.numbers import spelt
from kennfeld._table.table import Expected, Reading, Table


def read_table(path: Source, **options: Any) -> pl.DataFrame:
    """Read a CSV, TSV, whitespace, Excel or Parquet file as `fit` would.

    The layout, decimal mark and spelling of dates are worked out from the file. If it is ambiguous, the error names
    the option that settles it: `sheet`, `table`, `header`, `delimiter`, `decimal`, `dayfirst`, `encoding`, `text`,
    `period` or `hold`. `inspect` shows what was skipped or read as missing. A column with a cell such as `>100`
    comes as text, since as a number that limit would pass for a measurement.

    >>> read_table(b"Trial 7\\n\\nflow;heat\\nl/h;kW\\n1.250,5;3\\nBad Input;4\\n").rows()
    [(1250.5, 3), (None, 4)]
    """
    table = as_table(path, **options)
    return table.frame.with_columns(_with_limits(table, name) for name in table.open_ended if name in table.frame)


def _with_limits(table: Table, name: str) -> pl.Series:
    unit = table.units.get(name, "")
    limits = {line: text.removesuffix(unit).strip() for line, (_, text) in table.open_ended[name].items()}
    written = pl.Series(name, table.lines).replace_strict(limits, default=None, return_dtype=pl.String)
    return written.fill_null(table.frame[name].cast(pl.String))


def as_table(data: Any, **options: Any) -> Table:
    """From a path, a file's bytes, an open file, a frame, a dict of columns, one row, or a list of rows."""
    (table,) = tables(data, Reading.of(options), None, whole=True)
    return table


def tables(data: Any, options: Reading, expected: Expected | None, whole: bool) -> Iterator[Table]:
    if isinstance(data, Table):
        yield data
    elif is_file(data):
        yield from read_parts(data, options, expected, whole)
    else:
        yield from_frame(to_frame(data), options, expected, "a table in memory")


def with_labels(data: Any, names: Sequence[str], options: dict[str, Any]) -> Table:
    """Like `as_table`, but text in these columns of a frame stays as it is, since class labels keep their type."""
    if isinstance(data, Table) or is_file(data):
        return as_table(data, **options)
    text = Reading.of(options).text
    table = as_table(data, **options | {"text": (*text, *names)})
    return replace(table, reading=replace(table.reading, text=text))


def with_index(data: Any, wanted: Container[str | None]) -> Any:
    """The levels of a pandas index that are asked for by name, as columns."""
    names = data.index.names if is_pandas(data) else ()
    levels = [name for name in names if name is not None and name in wanted and name not in data.columns]
    return data.reset_index(levels) if levels else data


def with_typed_classes(data: Any, targets: Container[str]) -> tuple[Any, list[str]]:
    """Pandas categories that are numbers or truth values as such, and their names. Polars has only those of text."""
    types = {}
    for name, dtype in data.dtypes.items() if is_pandas(data) else ():
        if str(name) in targets and dtype.name == "category" and dtype.categories.dtype.kind in "biuf":
            types[name] = object
    return (data.astype(types) if types else data), list(map(str, types))


def pandas_names(frame: Any) -> tuple[str, ...]:
    """The levels of a name are joined."""
    names = frame.columns.tolist()
    return tuple([" ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in names])


def is_file(data: object) -> bool:
    return isinstance(data, str | os.PathLike | bytes | io.IOBase)


def is_pandas(data: object) -> bool:
    return "pandas" in sys.modules and isinstance(data, getattr(sys.modules["pandas"], "DataFrame", ()))


def is_row(data: object) -> bool:
    return isinstance(data, Mapping) and not any(_is_column(value) for value in data.values())


def like(data: Any, columns: Mapping[str, Any]) -> Any:
    """`columns` as a pandas frame with the index of `data` if that is one, and as a polars frame otherwise."""
    if is_pandas(data):
        arrays = {name: v.to_numpy() if isinstance(v, pl.Series) else v for name, v in columns.items()}
        return sys.modules["pandas"].DataFrame(arrays, index=data.index, copy=False)
    return pl.DataFrame(
        {name: v.tolist() if isinstance(v, np.ndarray) and v.dtype == object else v for name, v in columns.items()}
    )


def to_frame(data: Any, positions: Sequence[int] | None = None) -> pl.DataFrame:
    """Of a pandas frame, only the columns at `positions` are converted, if given."""
    if isinstance(data, pl.DataFrame):
        return data
    if isinstance(data, pl.LazyFrame):
        return data.collect()
    if is_pandas(data):
        wanted = set(range(data.shape[1]) if positions is None else positions)
        named = zip(pandas_names(data), data.items(), strict=True)
        pairs = [(name, values) for i, (name, (_, values)) in enumerate(named) if i in wanted]
        if positions is None and data.index.dtype.kind == "M" and (data.index.name or "time") not in data.columns:
            pairs.append((data.index.name or "time", data.index.to_series()))
    elif isinstance(data, Mapping) or (hasattr(data, "to_dict") and hasattr(data, "index")):  # Or a pandas row.
        height = max((len(value) for _, value in data.items() if _is_column(value)), default=1)
        pairs = [(name, value if _is_column(value) else [value] * height) for name, value in data.items()]
        pairs = _by_label(pairs)
    elif isinstance(data, list | tuple) and all(isinstance(row, Mapping) for row in data):
        names = dict.fromkeys(chain.from_iterable(data))
        pairs = [(name, [row.get(name) for row in data]) for name in names]
    elif hasattr(data, "__arrow_c_stream__"):
        return pl.DataFrame(data)
    else:
        raise InputError(
            f"A table must be a path, a frame, a dict of columns or a list of dicts, not {type(data).__name__}: "
            "columns are matched by name."
        )
    columns = [_series(str(name), values) for name, values in pairs]
    seen = set()
    for series in columns:
        if series.name in seen:
            raise InputError(f"The table has two columns called {series.name!r}.")
        if len(series) != len(columns[0]):
            raise InputError(
                f"Columns must be equally long, but {columns[0].name!r} has {len(columns[0])} values "
                f"and {series.name!r} has {len(series)}."
            )
        seen.add(series.name)
    return pl.DataFrame({series.name: series for series in columns})


def _by_label(pairs: list[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
    """Columns that label their rows, as dicts and pandas series do, in one order of rows."""
    aligned, order = [], None
    for name, values in pairs:
        if isinstance(values, Mapping):
            order = list(values) if order is None else order
            if values.keys() != set(order):
                raise InputError(f"Column {name!r} labels its rows differently from the columns before it.")
            values = [values[label] for label in order]
        elif hasattr(values, "reindex"):
            order = values.index if order is None else order
            if not values.index.equals(order) and values.index.is_unique and set(values.index) == set(order):
                values = values.reindex(order)
        aligned.append((name, values))
    return aligned


def _is_column(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0


def _series(name: str, values: Any) -> pl.Series:
    """One column, without pyarrow, and without losing a cell whose type differs from the first one's."""
    if isinstance(values, pl.Series):
        return values.alias(name)
    if hasattr(values, "isna"):  # From pandas.
        if getattr(values.dtype, "tz", None):
            return pl.Series(name, values.to_numpy("datetime64[us]")).dt.replace_time_zone("UTC")
        if values.dtype.name.startswith("period"):
            return _series(name, values.dt.to_timestamp())
        if values.dtype.name == "category":
            return _series(name, values.astype(object)).cast(pl.String).cast(pl.Categorical)
        native = isinstance(values.dtype, np.dtype) and values.dtype != object
        values = values.to_numpy() if native else np.where(values.isna(), None, values.to_numpy(dtype=object))
    if isinstance(values, np.ndarray):
        if values.ndim != 1:
            raise InputError(f"Column {name!r} must be flat, but has the shape {values.shape}.")
        if values.dtype.kind in "mM":
            return pl.Series(name, values.astype(f"{values.dtype.kind}8[us]"))
        if values.dtype.kind in "biuf":
            return pl.Series(name, values if values.dtype.isnative and values.itemsize <= 8 else values.astype(float))
    elif isinstance(values, list) and set(map(type, values)) - {int, type(None)} == {float}:  # As from JSON: be quick.
        with suppress(OverflowError):
            return pl.Series(name, np.array(values, float), nan_to_null=True)
    cells = [cell.item() if isinstance(cell, np.generic) else cell for cell in values]
    cells = [None if isinstance(cell, float) and cell != cell else cell for cell in cells]
    kinds = {type(cell) for cell in cells} - {type(None)}
    if kinds & {list, tuple, dict, set, np.ndarray, complex}:
        return pl.Series(name, [None if cell is None else spelt(cell) for cell in cells], dtype=pl.String)
    try:
        if len(kinds) < 2 or kinds <= {int, float, bool}:
            series = pl.Series(name, cells, dtype=pl.Float64 if float in kinds else None, strict=len(kinds) < 2)
            if series.dtype != pl.Object:
                return series
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        pass  # Such as integers beyond 128 bits, which read well as text.
    return pl.Series(name, [None if cell is None else spelt(cell) for cell in cells], dtype=pl.String)
