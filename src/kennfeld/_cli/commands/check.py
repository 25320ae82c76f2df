from typing import Any

import typer

from kennfeld._cli.options import Confidence, Json, ModelPath, TablePath
from kennfeld._cli.output import show, show_json
from kennfeld._cli.reading import with_reading


@with_reading
def check(
    model: ModelPath, file: TablePath, *, confidence: Confidence = 0.9, json: Json = False, reading: dict[str, Any]
) -> None:
    """Score a model on newer rows with measured targets. Exit status 3 means that the plant has drifted.

    Example: kennfeld check concrete.kf this_month.csv
    """
    import kennfeld

    fitted = kennfeld.load(model)
    result = fitted.check(fitted.schema.read(file, **reading), confidence=confidence)
    (show_json if json else show)(result)
    if not result.passed:
        raise typer.Exit(3)
