from pathlib import Path
from typing import Annotated, Any

import typer

from kennfeld._cli.options import Confidence, Json, ModelPath, PastPath, Several, names, output, pairs, repeated
from kennfeld._cli.output import note, show, show_json
from kennfeld._cli.reading import with_reading
from kennfeld._errors import InputError
from kennfeld._files import refuse_overwrite


@with_reading
def plan(
    model: ModelPath,
    past: PastPath,
    *,
    hit: Annotated[Several, repeated("GOAL=VALUE", "A set value, or one for each step, as in level=4;4;5.")] = None,
    maximize: Annotated[Several, repeated("GOAL", "A target, an input or a formula to raise.")] = None,
    minimize: Annotated[Several, repeated("GOAL", "The same, to lower.")] = None,
    weights: Annotated[Several, repeated("GOAL=WEIGHT", "How much one of several goals counts.")] = None,
    vary: Annotated[Several, repeated("INPUT", "An input that may move. By default, all that are not given.")] = None,
    fix: Annotated[Several, repeated("INPUT=VALUE", "An input that is given from now on.")] = None,
    future: Annotated[Path | None, typer.Option(metavar="FILE", help="Forecasts of inputs that do not vary.")] = None,
    require: Annotated[Several, repeated("CONDITION", 'For every step, such as "level <= 6".')] = None,
    max_step: Annotated[Several, repeated("INPUT=AMOUNT", "How far an input may move in one row.")] = None,
    horizon: Annotated[int, typer.Option(help="How many steps to plan.")] = 25,
    move_price: Annotated[float, typer.Option(help="Raise it for calmer moves.")] = 0.02,
    confidence: Confidence = 0.9,
    out: Annotated[Path | None, output("Write the moves and the forecast.")] = None,
    json: Json = False,
    reading: dict[str, Any],
) -> None:
    """Find the next moves of a plant with memory.

    The plan stays on known ground. Exit status 3 means: hold the current setting.

    \b
    kennfeld plan tank.kf last_hour.csv --hit level=4 --vary valve --max-step valve=0.25
    """
    from kennfeld._model.loading import load_dynamic
    from kennfeld._table import write_table

    if out:
        refuse_overwrite(out, model, past, *filter(None, [future]))
    loaded = load_dynamic(model)
    result = loaded.plan(
        loaded.schema.read(past, **reading),
        hit={name: _course(name, value) for name, value in pairs(hit, "--hit").items()},
        maximize=maximize,
        minimize=minimize,
        weights=pairs(weights, "--weights"),
        vary=names(vary, loaded.schema) if vary else None,
        fix=pairs(fix, "--fix", {column.name for column in loaded.schema.inputs if column.levels}),
        future=future and loaded.schema.read(future, **reading),
        require=require,
        max_step=pairs(max_step, "--max-step"),
        horizon=horizon,
        confidence=confidence,
        move_price=move_price,
    )
    if out:
        write_table(result.moves.hstack(result.forecast), out)
        note(f"Wrote {out}")
    (show_json if json else show)(result)
    if result.verdict == "none":
        raise typer.Exit(3)


def _course(name: str, value: float | str) -> float | list[float]:
    """Semicolons part the steps, since 4,5 may be meant as one number."""
    try:
        return [float(part) for part in value.split(";")] if isinstance(value, str) else value
    except ValueError:
        raise InputError(f"--hit takes a number for {name}, or several such as 4;4;5.5, but got {value!r}.") from None
