"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file written by `kennfeld fit`.")]
TablePath = Annotated[Path, typer.Argument(metavar="FILE", help="A CSV, Excel or Parquet file.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON, and nothing else.")]
Confidence = Annotated[float, typer.Option(help="The share of outcomes that an interval should hold.")]
