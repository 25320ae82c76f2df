"""The options that say how to read a file, which every command that takes one shares."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

_OPTIONS: dict[str, tuple[Any, Any]] = {
    "sheet": (str, typer.Option(metavar="NAME", help="The sheet of a workbook: its name, or its position from 1.")),
    "table": (
        int,
        typer.Option(metavar="N", help="Which of several tables side by side, from 1. 0 reads them as one."),
    ),
    "header": (int, typer.Option(metavar="LINE", help="The line that holds the column names. 0 if none does.")),
    "delimiter": (
        str,
        typer.Option(metavar="MARK", help="comma, semicolon, tab, space, bar, or the character itself."),
    ),
    "decimal": (str, typer.Option(metavar="MARK", help="The decimal mark, '.' or ','.")),
    "dayfirst": (bool, typer.Option("--dayfirst/--monthfirst", help="How to read a date such as 03/04/2025.")),
    "encoding": (str, typer.Option(metavar="NAME", help="If it is not UTF-8, UTF-16 or Windows-1252, such as cp1250.")),
    "text": (list[str], typer.Option(metavar="COLUMN", help="Take a column as categories, as spelt. May be repeated.")),
    "period": (
        str,
        typer.Option(metavar="TIME", help="For a tag, time, value list: the time between rows, as in 5min."),
    ),
    "hold": (str, typer.Option(metavar="TIME", help="For such a list: how long a value stays valid, as in 8h.")),
}


def with_reading(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading options. It gets those that were used as a dict, in its parameter `reading`.

    Pass them on as `as_table(file, **reading)` for a history, or `model.schema.read(file, **reading)` for a new file.
    """

    @wraps(command)
    def run(**arguments: Any) -> None:
        given = {name: value for name in _OPTIONS if (value := arguments.pop(name, None)) is not None}
        command(**arguments, reading=given)

    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [
        p.replace(kind=keyword) for p in inspect.signature(command).parameters.values() if p.name != "reading"
    ]
    parameters += [
        inspect.Parameter(name, keyword, default=None, annotation=Annotated[kind | None, option])
        for name, (kind, option) in _OPTIONS.items()
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
