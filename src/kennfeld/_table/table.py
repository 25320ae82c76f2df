"""A table as it was read."""

from dataclasses import dataclass, field

import polars as pl

from kennfeld._types import Ints


@dataclass(frozen=True, eq=False)
class Table:
    frame: pl.DataFrame
    lines: Ints
    """Each row's line in the file, or its position plus one."""
    units: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
