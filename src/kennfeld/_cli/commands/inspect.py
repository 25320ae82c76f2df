from typing import Annotated, Any

import typer

from kennfeld._cli.options import Group, Inputs, Json, Keep, TablePath, Time, Where
from kennfeld._cli.output import show, show_json
from kennfeld._cli.reading import with_reading

Targets = Annotated[
    list[str] | None, typer.Option("--target", "-t", metavar="COLUMN", help="Also look for what gives it away.")
]


@with_reading
def inspect(
    file: TablePath,
    target: Targets = None,
    inputs: Inputs = None,
    time: Time = None,
    group: Group = None,
    where: Where = None,
    keep: Keep = None,
    json: Json = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Show how a file is read, and what fit would leave out."""
    from kennfeld._table import inspect

    result = inspect(file, target, inputs=inputs, time=time, group=group, where=where, keep=keep, **reading)
    (show_json if json else show)(result)
