from pathlib import Path
from typing import Annotated, Any

import typer

from kennfeld._cli.options import Confidence, Json, ModelPath, TablePath
from kennfeld._cli.output import note, show
from kennfeld._cli.reading import with_reading

Out = Annotated[
    Path | None,
    typer.Option(
        "--out", "-o", metavar="FILE", help="Write your columns and the predictions: .csv, .tsv, .xlsx or .parquet."
    ),
]


@with_reading
def predict(
    model: ModelPath,
    file: TablePath,
    *,
    out: Out = None,
    confidence: Confidence = 0.9,
    json: Json = False,
    reading: dict[str, Any],
) -> None:
    """Predict each row of a file, with its expected error, interval and familiarity.

    CSV and Parquet files may be larger than memory.

    Example: kennfeld predict concrete.kf mixes.csv -o predicted.xlsx
    """
    from kennfeld._cli.scoring import Scoring
    from kennfeld._files import refuse_overwrite
    from kennfeld._model.loading import load_static
    from kennfeld._table import write_table

    if out:
        refuse_overwrite(out, file, model)
    scoring = Scoring(load_static(model), confidence, json)
    parts = scoring.run(file, reading)
    if out:
        write_table(parts, out)
    for _ in parts:  # With no file to write, this is what does the scoring.
        pass
    if not (out or json):
        show(scoring.preview())
    (note if json else show)(scoring.summary() + (f" Wrote {out}." if out else ""))
