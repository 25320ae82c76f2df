"""What a model remembers about its columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kennfeld._table.column import Column
from kennfeld._table.frames import as_table
from kennfeld._table.names import find
from kennfeld._table.table import Table
from kennfeld._types import Floats


@dataclass(frozen=True, eq=False)
class Encoded:
    points: Floats
    problems: dict[int, str]
    table: Table


@dataclass(frozen=True)
class Schema:
    inputs: tuple[Column, ...]
    targets: tuple[Column, ...]
    time: str | None = None
    group: str | None = None

    def find(self, name: str) -> Column:
        columns = {column.name: column for column in self.inputs + self.targets}
        return columns[find(name, columns, "The model")]

    def encode(self, data: Any) -> Encoded:
        table = as_table(data)
        points = matrix(self.inputs, table)
        problems = {int(i): f"{self.inputs[j].name} is missing" for i, j in np.argwhere(~np.isfinite(points))}
        return Encoded(points, problems, table)

    def outcomes(self, table: Table) -> Floats:
        return matrix(self.targets, table)


def matrix(columns: tuple[Column, ...], table: Table) -> Floats:
    return np.column_stack([c.codes(table.frame[find(c.name, table.frame.columns)]) for c in columns])
