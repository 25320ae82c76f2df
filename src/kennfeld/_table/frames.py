"""Whatever the user hands in becomes a `Table`, and results go back in the same kind of frame."""

import os
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from kennfeld._errors import InputError
from kennfeld._table.table import Table


def read_table(path: str | os.PathLike[str]) -> pl.DataFrame:
    return as_table(path).frame


def as_table(data: Any) -> Table:
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        if not os.path.isfile(data):
            raise InputError(f"There is no file {data}.")
        frame = pl.read_csv(data, infer_schema_length=None, try_parse_dates=True)
        return Table(frame, np.arange(2, frame.height + 2))
    if is_pandas(data):
        data = {str(name): data[name].to_numpy() for name in data.columns}
    if isinstance(data, Mapping):
        data = {
            str(name): [v] if np.ndim(v) == 0 else v.tolist() if getattr(v, "dtype", None) == "O" else v
            for name, v in data.items()
        }
    frame = data if isinstance(data, pl.DataFrame) else pl.DataFrame(data, strict=False)
    return Table(frame, np.arange(1, frame.height + 1))


def is_pandas(data: object) -> bool:
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)


def like(data: object, columns: Mapping[str, Any]) -> Any:
    """`columns` as a pandas frame with the index of `data` if that is one, and as a polars frame otherwise."""
    if is_pandas(data):
        arrays = {name: v.to_numpy() if isinstance(v, pl.Series) else v for name, v in columns.items()}
        return sys.modules["pandas"].DataFrame(arrays, index=data.index)  # type: ignore[attr-defined]
    return pl.DataFrame(
        {name: v.tolist() if isinstance(v, np.ndarray) and v.dtype == object else v for name, v in columns.items()}
    )
