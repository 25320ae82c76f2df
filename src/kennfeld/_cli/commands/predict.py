from pathlib import Path
from typing import Annotated, Any

from kennfeld._cli.options import Confidence, Json, ModelPath, TablePath, output
from kennfeld._cli.output import note, show
from kennfeld._cli.reading import with_reading


@with_reading
def predict(
    model: ModelPath,
    file: TablePath,
    *,
    out: Annotated[Path | None, output("Write your columns and the predictions: .csv, .tsv, .xlsx, .parquet.")] = None,
    confidence: Confidence = 0.9,
    json: Json = False,
    reading: dict[str, Any],
) -> None:
    """Predict each row of a file, and say how far to trust it.

    Each gets its expected error, interval and familiarity. CSV and Parquet files may be larger than memory.

    Example: kennfeld predict concrete.kf mixes.csv -o predicted.xlsx
    """
    from kennfeld._cli.preview import preview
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
        show(preview(scoring.model.schema.targets, confidence, scoring.first, scoring.rows))
    (note if json else show)(scoring.summary() + (f" Wrote {out}." if out else ""))
