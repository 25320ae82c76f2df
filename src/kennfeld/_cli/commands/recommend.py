from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from kennfeld._cli.options import Confidence, Json, ModelPath, Several, names, output, pairs, repeated
from kennfeld._cli.output import note, progress_bar, show, show_json
from kennfeld._cli.reading import with_reading
from kennfeld._errors import InputError


@with_reading
def recommend(
    model: ModelPath,
    maximize: Annotated[Several, repeated("GOAL", "A target, an input or a formula to raise.")] = None,
    minimize: Annotated[Several, repeated("GOAL", "The same, to lower.")] = None,
    hit: Annotated[Several, repeated("GOAL=VALUE", "A value to reach. Other goals then only break ties.")] = None,
    weights: Annotated[Several, repeated("GOAL=WEIGHT", "How much one of several goals counts.")] = None,
    then_maximize: Annotated[Several, repeated("GOAL", "A goal to raise among settings that tie.")] = None,
    then_minimize: Annotated[Several, repeated("GOAL", "The same, to lower.")] = None,
    fix: Annotated[Several, repeated("INPUT=VALUE", "An input that is given.")] = None,
    current: Annotated[Several, repeated("INPUT=VALUE", "Today's setting, or a file with one row of them.")] = None,
    vary: Annotated[Several, repeated("INPUT", "An input that may move. By default, all that are not fixed.")] = None,
    require: Annotated[Several, repeated("CONDITION", 'Such as "water / cement <= 0.6".')] = None,
    max_step: Annotated[Several, repeated("INPUT=AMOUNT", "How far an input may move from --current.")] = None,
    max_changes: Annotated[int | None, typer.Option(help="How many inputs may move from --current.")] = None,
    steps: Annotated[Several, repeated("INPUT=STEP", "The step in which an input is set; 0 for any value.")] = None,
    tolerance: Annotated[Several, repeated("INPUT=AMOUNT", "By how much an input may miss its setting.")] = None,
    confidence: Confidence = 0.9,
    seed: Annotated[int, typer.Option(help="Of the search.")] = 0,
    situations: Annotated[Path | None, typer.Option(metavar="FILE", help="Advise for each row of a table.")] = None,
    tradeoff: Annotated[bool, typer.Option("--tradeoff", help="List the best compromises between two goals.")] = False,
    out: Annotated[Path | None, output("Write the table of either to this file.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write one page of HTML.")] = None,
    json: Json = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Find the best settings that the history supports.

    Every input that you do not fix may move. Repeat an option to give several values.

    \b
    kennfeld recommend concrete.kf --minimize cement --fix age_days=28 --require "strength_mpa >= 45"
    """
    from kennfeld._files import refuse_overwrite
    from kennfeld._model.loading import load_static

    if situations and tradeoff:
        raise InputError("Give --situations or --tradeoff, not both.")
    if out and not (situations or tradeoff):
        raise InputError("--out writes the table of --situations or --tradeoff. To keep one answer, use --json.")
    if report and (situations or report == out):
        raise InputError("--report writes one answer or a trade-off, to a file of its own.")
    for result in filter(None, [out, report]):
        refuse_overwrite(result, model, *filter(None, [situations]), *(current or ()))
    loaded = load_static(model)
    labelled = {column.name for column in loaded.schema.inputs + loaded.schema.targets if column.levels}
    arguments: dict[str, Any] = {
        "maximize": maximize,
        "minimize": minimize,
        "hit": pairs(hit, "--hit", labelled),
        "weights": pairs(weights, "--weights"),
        "then_maximize": then_maximize,
        "then_minimize": then_minimize,
        "fix": pairs(fix, "--fix", labelled),
        "current": _current(current, labelled, partial(loaded.schema.read, **reading)) if current else None,
        "vary": names(vary, loaded.schema) if vary else None,
        "require": require,
        "max_step": pairs(max_step, "--max-step"),
        "max_changes": max_changes,
        "steps": pairs(steps, "--steps"),
        "tolerance": pairs(tolerance, "--tolerance"),
        "confidence": confidence,
        "seed": seed,
    }
    if situations:
        with progress_bar() as progress:
            table = loaded.recommend_each(loaded.schema.read(situations, **reading), progress=progress, **arguments)
    elif tradeoff:
        table = loaded.tradeoff(**arguments)
        if report:
            from kennfeld._report import write_tradeoff

            write_tradeoff(loaded, table, arguments, report)
            note(f"Wrote {report}")
    else:
        advice = loaded.recommend(**arguments)
        if report:
            advice.report(report, loaded)
            note(f"Wrote {report}")
        (show_json if json else show)(advice)
        raise typer.Exit(3 if advice.verdict == "none" else 0)
    _deliver(table, out, json)


def _deliver(table: Any, out: Path | None, json: bool) -> None:
    from kennfeld._model.advice.printing import describe_table
    from kennfeld._table import write_table

    if out:
        write_table(table, out)
        note(f"Wrote {out}")
    if json:
        show_json({"rows": table})
    elif not out:
        show(describe_table(table))
    if table.height and (table.to_series(0) == "none").all():
        raise typer.Exit(3)


def _current(items: list[str], labelled: set[str], read: Callable[[str], Any]) -> dict[str, Any]:
    row: dict[str, Any] = {}
    files = [item for item in items if "=" not in item or Path(item[:250]).is_file()]
    for file in files:
        if (frame := read(file).frame).height != 1:
            raise InputError(f"--current takes one row, but {file} has {frame.height}. For several, use --situations.")
        row |= frame.row(0, named=True)
    return row | pairs([item for item in items if item not in files], "--current", labelled)
