"""One column of a model: how the user's values become numbers, and come back."""

import datetime as dt
import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from kennfeld._errors import InputError
from kennfeld._table import limits
from kennfeld._table.clock import seconds
from kennfeld._table.names import fold
from kennfeld._table.phrases import clip
from kennfeld._table.reading import dates, numbers
from kennfeld._table.reading.vocabulary import FAULT, is_absent, is_censored
from kennfeld._types import Floats

_LABEL_TYPES: dict[str, Callable[[str], Any]] = {"text": str, "bool": "true".__eq__, "int": int, "float": float}


@dataclass(frozen=True)
class Column:
    name: str
    unit: str = ""
    levels: tuple[str, ...] = ()
    """The categories or classes. Empty for a column of numbers."""
    label_type: str = "text"
    """What the levels were in the user's table: text, bool, int or float."""
    sentinels: tuple[float, ...] = ()
    """Numbers that stand for a missing value."""

    def __post_init__(self) -> None:
        limits.check(len(self.levels), limits.LEVELS, f"The number of levels in {self.name!r}", "Join the rare ones.")
        if len(set(self.levels)) < len(self.levels):
            raise InputError(f"{self.name!r} lists a level twice.")
        try:
            list(map(_LABEL_TYPES[self.label_type], self.levels))
        except (KeyError, ValueError):
            raise InputError(f"The levels of {self.name!r} are not of the type {self.label_type!r}.") from None

    def encode(self, value: Any) -> float:
        """A number, or a level's index. A missing value gives NaN, and an unseen level -1."""
        code = self.code(value)
        if isinstance(value, str) and not self.levels and is_censored(value):
            raise InputError(f"{self.name} needs one number here, not the limit {clip(value.strip())!r}.")
        if code != code and isinstance(value, str) and not self.levels and not is_absent(value.strip()):
            raise InputError(f"{self.complaint(value)}.")
        return code

    def code(self, value: Any) -> float:
        """As `encode`, but what is no number counts as missing."""
        if self.levels:
            return self._level(value)
        try:
            number = float(value)
        except (TypeError, ValueError, OverflowError):
            if isinstance(value, str) or (isinstance(value, dt.date | dt.time | dt.timedelta) and value == value):
                return float(self.codes(pl.Series([value]))[0])
            return math.nan
        return number if math.isfinite(number) and number not in self.sentinels else math.nan

    def codes(self, series: pl.Series, decimal: str | None = None) -> Floats:
        """`code` for a whole column. The result may be a view that cannot be written to."""
        if series.dtype.is_nested() or series.dtype in (pl.Object, pl.Binary):
            raise InputError(f"Column {series.name!r} holds {series.dtype}, not numbers or text.")
        if series.dtype in (pl.Categorical, pl.Enum):
            series = series.cast(pl.String)
        if self.levels:
            distinct = series.drop_nulls().unique()
            if distinct.is_empty():
                return np.full(len(series), np.nan)
            coded = [self._level(value) for value in distinct]
            return series.replace_strict(distinct, coded, default=None, return_dtype=pl.Float64).to_numpy()
        values = self._from_text(series, decimal) if series.dtype == pl.String else seconds(series)
        unusable = np.isinf(values)
        for sentinel in self.sentinels:
            unusable |= values == sentinel
        return np.where(unusable, np.nan, values) if unusable.any() else values

    def decode(self, codes: Any) -> Any:
        """The user's values for an array of codes, or for one. Missing and unseen levels give None."""
        if not self.levels:
            return codes
        kind = _LABEL_TYPES[self.label_type]
        labels = np.array([kind(level) for level in self.levels], dtype=object if kind is str else None)
        known = np.asarray(codes) >= 0
        index = np.where(known, codes, -1).astype(int)
        values = labels[index] if known.all() else np.array([*labels.tolist(), None], dtype=object)[index]
        return values.item() if isinstance(values, np.generic) else values

    def complaint(self, value: Any) -> str:
        """Why a value gave no usable code."""
        if _is_missing(value):
            return f"{self.name} is missing"
        if self.levels and self._level(value) == -1:
            return f"{self.name} is {clip(label(value))!r}, which the history does not have"
        if isinstance(value, str) and (self.levels or Column(self.name).code(value) not in self.sentinels):
            return (
                f"{self.name} is {clip(value.strip())!r}, which is not a {'level' if self.levels else 'clear number'}"
            )
        return f"{self.name} is {clip(label(value))}, which stands for no value"

    def _level(self, value: Any) -> float:
        if _is_missing(value):
            return math.nan
        text = label(value)
        exact, loose = _indices(self.levels)
        found = exact.get(text, exact.get(text.strip(), loose.get(fold(text), exact.get(text.removeprefix("'")))))
        if found is not None:
            return found
        number = _as_number(text)
        if number in self.sentinels or re.match(FAULT, text.strip()) or (self.label_type != "text" and is_absent(text)):
            return math.nan
        return loose.get(number, -1.0)

    def _from_text(self, text: pl.Series, decimal: str | None) -> Floats:
        marks = numbers.marks(text, self.unit)
        decimal = marks.pop() if marks == {","} or (decimal and len(marks) == 1) else decimal
        values = numbers.to_numbers(text, decimal or ".", self.unit)
        if decimal is None:
            values = values.set(numbers.doubtful(text, self.unit) & text.str.contains(",").fill_null(False), None)
        return (values.fill_null(dates.to_seconds(text)) if self.unit == "s" else values).to_numpy()


def describe(series: pl.Series, unit: str, categorical: bool, sentinels: tuple[float, ...] = ()) -> Column:
    """The column for a history's values."""
    if not categorical:
        return Column(series.name, unit, sentinels=sentinels)
    dtype = series.dtype
    kind = "bool" if dtype == pl.Boolean else "int" if dtype.is_integer() else "float" if dtype.is_float() else "text"
    distinct = (series.cast(pl.String) if kind == "text" else series).drop_nulls().unique().sort()
    remedy = "Leave the column out, join rare levels, or correct the cells that keep it from being read as numbers."
    limits.check(len(distinct), limits.LEVELS, f"The number of levels in {series.name!r}", remedy)
    usable = (v for v in distinct if not _is_missing(v) and v not in (*sentinels, math.inf, -math.inf))
    return Column(series.name, unit, tuple(map(label, usable)), kind, sentinels)


def is_categorical(series: pl.Series) -> bool:
    return series.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean)


def label(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    whole = isinstance(value, float | np.floating) and abs(float(value)) < 1e15 and value == int(value)
    return str(int(value)) if whole else str(value)


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, float | np.floating) and value != value) or str(value) in ("<NA>", "NaT")


def _as_number(text: str) -> float | None:
    text = fold(text)
    try:
        return float({"true": "1", "wahr": "1", "false": "0", "falsch": "0"}.get(text, text).replace(",", "."))
    except ValueError:
        return None


@lru_cache(maxsize=256)
def _indices(levels: tuple[str, ...]) -> tuple[dict[str, float], dict[Any, float]]:
    """Each level's index by its spelling, and by any looser form that only it has: "01" may arrive as 1."""
    forms = [(form, float(i)) for i, level in enumerate(levels) for form in (fold(level), _as_number(level))]
    uses = Counter(form for form, _ in forms)
    loose = {form: index for form, index in forms if uses[form] == 1 and form is not None}
    return {level: float(i) for i, level in enumerate(levels)}, loose
