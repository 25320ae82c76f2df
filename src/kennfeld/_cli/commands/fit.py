from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from kennfeld._cli.options import Group, Inputs, Json, Keep, TablePath, Time, Where, output
from kennfeld._cli.output import note, progress_bar, show, show_json
from kennfeld._cli.reading import with_reading
from kennfeld._errors import InputError
from kennfeld._files import check_writable, refuse_overwrite


@with_reading
def fit(
    file: TablePath,
    *,
    target: Annotated[
        list[str], typer.Option("--target", "-t", metavar="COLUMN", help="A column to predict. May be repeated.")
    ],
    out: Annotated[Path | None, output("Default: FILE's name with .kf, here.", "MODEL")] = None,
    dynamic: Annotated[
        bool, typer.Option("--dynamic", help="Learn how the plant answers over time, for simulate and plan.")
    ] = False,
    inputs: Inputs = None,
    time: Time = None,
    group: Group = None,
    where: Where = None,
    keep: Keep = None,
    classes: Annotated[
        bool | None,
        typer.Option("--classes/--numbers", help="What the targets are. Default: text and 0/1 are classes."),
    ] = None,
    familiarity: Annotated[
        str, typer.Option(metavar="METHOD", help="combined, or paper for the density net alone.")
    ] = "combined",
    seed: Annotated[int, typer.Option(help="One seed gives one model.")] = 0,
    n_jobs: Annotated[int, typer.Option(help="How many cores to use. -1 is all.")] = -1,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Train on this Dask cluster, such as tcp://host:8786.")
    ] = None,
    json: Json = False,
    reading: dict[str, Any],
) -> None:
    """Learn a model from a table, and say how good it is.

    Example: kennfeld fit concrete.csv --target strength_mpa -o concrete.kf
    """
    import kennfeld
    from kennfeld._model.cluster import on_cluster

    out = out or Path(f"{file.stem}.kf")
    refuse_overwrite(out, file)
    check_writable(out)
    options: dict[str, Any] = {"inputs": inputs, "time": time, "group": group, "where": where, "keep": keep or ()}
    if not dynamic:
        options |= {"classes": classes, "familiarity": familiarity}
    elif classes or familiarity != "combined":
        raise InputError("--classes and --familiarity do not go with --dynamic.")
    with on_cluster(scheduler) if scheduler else nullcontext(), progress_bar() as progress:
        learn = kennfeld.fit_dynamic if dynamic else kennfeld.fit
        model = learn(file, target, **options, seed=seed, n_jobs=n_jobs, progress=progress, **reading)
    model.save(out)
    (show_json if json else show)(model.summary)
    note(f"\nSaved {out}. It contains rows of the history: share it as you would the table.")
