"""One column of a model: how the user's values become numbers, and come back."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from kennfeld._table.names import fold
from kennfeld._types import Floats


@dataclass(frozen=True)
class Column:
    name: str
    unit: str = ""
    levels: tuple[str, ...] = ()
    """The categories or classes. Empty for a column of numbers."""
    label_type: str = "text"

    def encode(self, value: Any) -> float:
        if value is None or value != value:
            return math.nan
        if not self.levels:
            return float(value)
        return float({fold(level): i for i, level in enumerate(self.levels)}.get(fold(label(value)), -1))

    def codes(self, series: pl.Series) -> Floats:
        if not self.levels:
            return series.cast(pl.Float64, strict=False).to_numpy()
        return np.array([self.encode(value) for value in series], dtype=float)

    def decode(self, codes: Any) -> Any:
        """The user's values for an array of codes, or for one. Missing and unseen levels give None."""
        if not self.levels:
            return codes
        kind: Any = {"text": str, "bool": "true".__eq__, "int": int, "float": float}[self.label_type]
        labels = np.array([kind(level) for level in self.levels], dtype=object if kind is str else None)
        known = np.asarray(codes) >= 0
        index = np.where(known, codes, -1).astype(int)
        values = labels[index] if known.all() else np.array([*labels.tolist(), None], dtype=object)[index]
        return values.item() if isinstance(values, np.generic) else values


def label(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
