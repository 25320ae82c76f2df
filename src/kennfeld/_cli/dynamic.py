"""What the commands for dynamic models share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from kennfeld._errors import InputError

PastPath = Annotated[Path, typer.Argument(metavar="PAST", help="The latest rows, with inputs and targets.")]


def load_dynamic(path: Path) -> Any:
    import kennfeld

    model = kennfeld.load(path)
    if not hasattr(model, "simulate"):
        raise InputError(f"{path} is not a dynamic model. `kennfeld fit --dynamic` makes one.")
    return model
