"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from kennfeld._errors import InputError

ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file written by `kennfeld fit`.")]
TablePath = Annotated[Path, typer.Argument(metavar="FILE", help="A CSV, Excel or Parquet file.")]
PastPath = Annotated[Path, typer.Argument(metavar="PAST", help="The latest rows, with inputs and targets.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON, and nothing else.")]
Confidence = Annotated[float, typer.Option(help="The share of outcomes that an interval should hold.")]
Several = list[str] | None

Inputs = Annotated[Several, typer.Option("--input", metavar="COLUMN", help="An input. Default: all usable columns.")]
Time = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The column that orders the rows. Default: the dates.")
]
Group = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column that ties rows into batches.")]
Where = Annotated[str | None, typer.Option(metavar="CONDITION", help='Use only rows that meet it, as in "feed > 10".')]
Keep = Annotated[
    Several,
    typer.Option(metavar="WHAT", help="Overrule the audit for a column, or for a kind of finding such as shutdown."),
]


def output(text: str, metavar: str = "FILE") -> Any:
    return typer.Option("--out", "-o", metavar=metavar, help=text)


def repeated(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


def pairs(items: Several, option: str, labelled: set[str] | frozenset[str] = frozenset()) -> dict[str, Any]:
    """Names with their values. Names and levels may hold an equals sign themselves, and levels stay text."""
    from kennfeld._table.names import match

    found: dict[str, Any] = {}
    for item in items or ():
        splits = [(item[:at].strip(), item[at + 1 :].strip()) for at, sign in enumerate(item) if sign == "="]
        if not splits:
            raise InputError(f"{option} takes NAME=VALUE, but got {item!r}.")
        levels = [split for split in splits if match(split[0], labelled)]
        name, text = levels[0] if levels else splits[-1]
        if name in found:
            raise InputError(f"{option} gives {name} twice.")
        try:
            found[name] = text if levels else float(text)
        except ValueError:
            found[name] = text  # The library says whether the name or the value is wrong.
    return found


def names(items: list[str], schema: Any) -> list[str]:
    """Commas separate names, unless they belong to one."""
    known = [column.name for column in schema.inputs]
    return [name.strip() for item in items for name in ([item] if item in known else item.split(","))]
