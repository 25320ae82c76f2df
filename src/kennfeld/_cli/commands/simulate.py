from pathlib import Path
from typing import Annotated, Any

import typer

from kennfeld._cli.options import Confidence, Json, ModelPath, PastPath, output
from kennfeld._cli.output import note, show, show_json
from kennfeld._cli.reading import with_reading
from kennfeld._files import refuse_overwrite


@with_reading
def simulate(
    model: ModelPath,
    past: PastPath,
    future: Annotated[Path, typer.Argument(metavar="FUTURE", help="The inputs from the next row on.")],
    *,
    out: Annotated[Path | None, output("Write FUTURE's columns and the simulation.")] = None,
    confidence: Confidence = 0.9,
    json: Json = False,
    reading: dict[str, Any],
) -> None:
    """Run a dynamic model free from a short past.

    Every step gets an interval and a familiarity.

    Example: kennfeld simulate tank.kf last_hour.csv schedule.csv -o levels.csv
    """
    from kennfeld._cli.preview import SHOWN_ROWS, preview
    from kennfeld._model.loading import load_dynamic
    from kennfeld._table import beside, write_table

    if out:
        refuse_overwrite(out, model, past, future)
    loaded = load_dynamic(model)
    before, after = (loaded.schema.read(file, **reading) for file in (past, future))
    results = loaded.simulate(before, after, confidence=confidence)
    unknown, diverged = results.height - int(results["known"].sum()), results["diverged"].arg_true()
    text = f"Simulated {results.height:,} steps."
    if unknown:
        text += f" Unknown territory, so not to be relied on: {unknown:,}."
    if len(diverged):
        text += f" The run diverges from line {after.lines[diverged[0]]} on."
    if out:
        write_table(beside(after.frame, results, loaded.targets), out)
        text += f" Wrote {out}."
    if json:
        show_json(results)
    elif not out:
        first = list(zip(after.lines.tolist(), results.head(SHOWN_ROWS).to_dicts(), strict=False))
        show(preview(loaded.schema.targets, confidence, first, results.height))
    (note if json else show)(text)
