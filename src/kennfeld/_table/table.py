"""A table as it was read, and the choices that reading it took."""

import codecs
from dataclasses import dataclass, field, fields
from typing import Any

import polars as pl

from kennfeld._errors import InputError, suggestion
from kennfeld._table.names import listed
from kennfeld._types import Ints

DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "bar": "|"}


@dataclass(frozen=True)
class Reading:
    """How to read a file. What is None is worked out from the file."""

    sheet: str | None = None
    """A sheet's name, or its position from 1."""
    table: int | None = None
    """Which of several tables side by side, from 1. With 0 they are read as one."""
    header: int | None = None
    """The line that holds the names, or 0 if none does."""
    delimiter: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    encoding: str | None = None
    text: tuple[str, ...] = ()
    """Columns to take as categories, spelt exactly as they are."""
    period: str | None = None
    """The time between rows when a tag, time, value list is made wide, such as "5min"."""
    hold: str | None = None
    """How long a value in such a list stays valid."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', but is {self.decimal!r}.")
        if self.delimiter is not None and (len(self.delimiter.encode()) != 1 or self.delimiter in '"\r\n'):
            raise InputError(f"delimiter must be one character or one of {', '.join(DELIMITERS)}: {self.delimiter!r}.")
        for name in ("table", "header"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, int) and value >= 0):
                raise InputError(f"{name} must be a whole number from 0, but is {value!r}.")
        try:
            codecs.lookup(self.encoding or "utf-8")
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise InputError(f"{self.encoding!r} is not a text encoding. Examples: utf-8, cp1250, gbk.") from None

    @classmethod
    def of(cls, options: dict[str, Any]) -> "Reading":
        """From keyword options, in the looser forms that users type."""
        known = [option.name for option in fields(cls)]
        for name in options.keys() - known:
            raise InputError(f"{name!r} is not a reading option. {suggestion(name, known)}")
        given = {name: value for name, value in options.items() if value is not None}
        given |= {name: str(given[name]) for name in given.keys() & {"sheet", "period", "hold", "delimiter"}}
        if "delimiter" in given:
            given["delimiter"] = (DELIMITERS | {r"\t": "\t"}).get(given["delimiter"], given["delimiter"])
        given["text"] = tuple(listed(given.get("text")))
        return cls(**given)


@dataclass(frozen=True)
class Expected:
    """What a model knows about a new file before it is read.

    With this, no cell is lost: a column that cannot be converted whole stays text, so it can be written back.
    """

    reading: Reading
    """How the history was read. It settles only what the new file leaves open."""
    numbers: tuple[str, ...]
    categories: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Table:
    frame: pl.DataFrame
    lines: Ints
    """Each row's line in the file, or its position plus one."""
    units: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    """What was skipped, joined or read as missing."""
    reading: Reading = field(default_factory=Reading)
    source: str = "a table in memory"
    aliases: dict[str, str] = field(default_factory=dict)
    """For a time column that was joined to its date, the name of the result."""
    open_ended: dict[str, dict[int, tuple[float, str]]] = field(default_factory=dict)
    """For each column with cells such as `>100`, by their lines: the numbers that they were read as, and their text."""
