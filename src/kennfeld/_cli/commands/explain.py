from typing import Annotated, Any

import typer

from kennfeld._cli.options import Json, ModelPath, TablePath
from kennfeld._cli.output import note, show, show_json
from kennfeld._cli.reading import with_reading
from kennfeld._errors import InputError


@with_reading
def explain(
    model: ModelPath,
    file: TablePath,
    *,
    line: Annotated[
        int | None, typer.Option(metavar="N", help="The row's line in the file. Default: the least familiar row.")
    ] = None,
    json: Json = False,
    reading: dict[str, Any],
) -> None:
    """Say why a row is unfamiliar, and show the nearest real rows.

    Example: kennfeld explain concrete.kf mixes.csv --line 12
    """
    from kennfeld._model.explain import explain_point
    from kennfeld._model.loading import load_static

    loaded = load_static(model)
    table = loaded.schema.read(file, **reading)
    lines, encoded = table.lines.tolist(), loaded.schema.encode(table)
    if not lines:
        raise InputError("The table has no rows.")
    if line is not None and line not in lines:
        if min(lines) < line < max(lines):
            raise InputError(f"Line {line} was skipped: it is empty, or holds a remark, a total or a repeated header.")
        raise InputError(f"There is no row in line {line}. The rows are in lines {min(lines)} to {max(lines)}.")
    row = int(loaded.trust.novelty(encoded.points).argmax()) if line is None else lines.index(line)
    if line is None and len(lines) > 1:
        note(f"Line {lines[row]} is the least familiar. Choose another with --line.\n")
    (show_json if json else show)(explain_point(loaded, encoded.points[row], encoded.problems.get(row, "")))
