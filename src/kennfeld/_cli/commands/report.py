from pathlib import Path
from typing import Annotated

from kennfeld._cli.options import Json, ModelPath, output
from kennfeld._cli.output import note, show_json
from kennfeld._files import refuse_overwrite


def report(
    model: ModelPath,
    out: Annotated[Path | None, output("Default: MODEL's name with .html, here.")] = None,
    json: Json = False,
) -> None:
    """Write a report on a model.

    It is one HTML file that opens without a network and prints well.

    Example: kennfeld report concrete.kf -o report.html
    """
    import kennfeld

    out = out or Path(f"{model.stem}.html")
    refuse_overwrite(out, model)
    kennfeld.load(model).report(out)
    if json:
        show_json({"path": out})
    note(f"Wrote {out}. Of the history, it holds only the values that it shows.")
