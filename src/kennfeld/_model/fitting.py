"""From a table to a model."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from numbers import Integral
from typing import Any

import numpy as np

from kennfeld._errors import InputError, suggestion
from kennfeld._model.model import Model
from kennfeld._model.prediction import output_names
from kennfeld._table import History, prepare
from kennfeld._table.table import Reading
from kennfeld._trust import Crew, train_trust
from kennfeld._trust.familiarity import METHODS
from kennfeld._trust.sampling import evenly
from kennfeld._types import Progress

FEWEST_ROWS = 10
KEPT_ROWS = 50_000
MOST_FEATURES = 2000


def fit(
    data: Any,
    target: str | Sequence[str],
    *,
    inputs: str | Sequence[str] | None = None,
    time: str | None = None,
    group: str | None = None,
    where: str | None = None,
    keep: str | Sequence[str] = (),
    classes: bool | Sequence[str] | None = None,
    familiarity: str = "combined",
    seed: int = 0,
    n_jobs: int = -1,
    progress: Progress | None = None,
    **reading: Any,
) -> Model:
    """Learn the outcome, its error and what is familiar from a table of history.

    data: a path, a pandas or polars frame, or a dict of columns.
    target: the column or columns to predict. Text, true/false and 0/1 are classes, unless `classes` says otherwise.
    inputs: by default, all other usable columns.
    time, group: the columns that order the rows or tie them into batches. Without them, both are looked for.
    where: a condition that rows must meet, such as "feed > 10".
    keep: columns or kinds of finding for which the audit is overruled.
    familiarity: "paper" for the density net of Protzel and others alone.
    seed, n_jobs: one seed gives one model, with any number of workers. -1 uses every core.
    progress: called with the stage and the share that is done.
    reading: the options of `read_table`.
    """
    check_options(fit, reading)
    history = prepare(
        data, target, inputs=inputs, time=time, group=group, where=where, keep=keep, classes=classes, **reading
    )
    return fit_history(history, familiarity=familiarity, seed=seed, n_jobs=n_jobs, progress=progress)


def fit_history(
    history: History,
    *,
    familiarity: str = "combined",
    seed: int = 0,
    n_jobs: int = -1,
    progress: Progress | None = None,
) -> Model:
    schema = history.schema
    check_run(seed, n_jobs)
    _check_size(history)
    output_names(schema)
    if familiarity not in METHODS:
        raise InputError(f"There is no familiarity method {familiarity!r}. {suggestion(str(familiarity), METHODS)}")
    trust = train_trust(
        history.points,
        [len(column.levels) for column in schema.inputs],
        history.outcomes,
        [len(column.levels) for column in schema.targets],
        timed=history.time is not None,
        groups=history.groups,
        familiarity=familiarity,
        seed=seed,
        crew=Crew(n_jobs, progress),
    )
    size = len(history.lines)
    if size <= KEPT_ROWS:
        return Model(history, trust, size)
    kept = evenly(size, KEPT_ROWS)
    by_row = {name: getattr(history, name) for name in ("points", "outcomes", "lines", "time", "groups")}
    sample = replace(history, **{name: rows[kept] for name, rows in by_row.items() if rows is not None})
    return Model(sample, trust.keeping(kept), size)


def check_options(function: Callable[..., Any], reading: dict[str, Any]) -> None:
    """A misspelt argument lands among the options for reading."""
    names = [*function.__kwdefaults__, *(field.name for field in fields(Reading))]  # type: ignore[misc]
    for name in reading.keys() - names:
        raise InputError(f"{function.__name__} has no argument {name!r}. {suggestion(name, names)}")


def check_run(seed: Any, n_jobs: Any) -> None:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError(f"seed must be a whole number from 0 up, but is {seed!r}.")
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a number of workers, or -1 for all cores, but is {n_jobs!r}.")


def _check_size(history: History) -> None:
    for column, count in zip(history.schema.targets, np.isfinite(history.outcomes).sum(0), strict=True):
        if count < FEWEST_ROWS:
            raise InputError(
                f"Too few rows: {column.name!r} has {count} usable {'row' if count == 1 else 'rows'}, "
                f"and at least {FEWEST_ROWS} are needed to measure the model's error."
            )
    width = sum(len(column.levels) or 1 for column in history.schema.inputs)
    if width > MOST_FEATURES:
        raise InputError(
            f"The inputs come to {width:,} numbers and levels, and the limit is {MOST_FEATURES:,}. "
            "Choose fewer with `inputs`."
        )
