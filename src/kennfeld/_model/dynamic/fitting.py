"""From a table in order of time to a dynamic model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kennfeld._dynamics.record import Record
from kennfeld._errors import InputError
from kennfeld._model.dynamic.handling import learn_handling
from kennfeld._model.dynamic.log import BRIDGED, Log, read_log
from kennfeld._model.dynamic.model import DynamicModel, Stretch
from kennfeld._model.fitting import check_options, check_run
from kennfeld._model.prediction import output_names
from kennfeld._table import Finding, Schema, Table, as_table, prepare
from kennfeld._table.audit.censoring import spread_out
from kennfeld._table.frames import with_index
from kennfeld._table.names import listed
from kennfeld._table.phrases import count, spans
from kennfeld._trust import Crew
from kennfeld._types import Ints, Progress

FEWEST_ROWS, SHORTEST_RUN = 100, 12
MOST_FEATURES, MOST_TARGETS = 60, 12
_PART_OF_THE_COURSE = ("duplicates", "shutdown", "frozen", "gaps", "leaks")
"""In a log, a valve that rests or is shut is no fault, so the audit does not act on these."""
_TOLD = (
    "reading",
    "order",
    "clock",
    "dates",
    "ids",
    "batches",
    "sentinels",
    "censored",
    "outliers",
    "where",
    "untimed",
)


def fit_dynamic(
    data: Any,
    target: str | Sequence[str],
    *,
    inputs: str | Sequence[str] | None = None,
    time: str | None = None,
    group: str | None = None,
    where: str | None = None,
    keep: str | Sequence[str] = (),
    seed: int = 0,
    n_jobs: int = -1,
    progress: Progress | None = None,
    **reading: Any,
) -> DynamicModel:
    """Learn how a plant answers its inputs over time. Memory and dead times are found from the data.

    Row k holds the inputs applied at step k and the targets measured at step k. `inputs` includes measured
    disturbances. A gap in `time`, a change of `group` and a row that fails `where` each end a run, and no lag
    reaches from one run into another. The other arguments are those of `fit`.
    """
    from kennfeld._dynamics.training import train_simulator

    check_run(seed, n_jobs)
    check_options(fit_dynamic, reading)
    table = as_table(with_index(data, [*listed(target), *listed(inputs), time, group]), **reading)
    kept = [*listed(keep), *_PART_OF_THE_COURSE]
    history = prepare(table, target, inputs=inputs, time=time, group=group, where=where, keep=kept, classes=False)
    schema = history.schema
    _check_columns(schema)
    log = read_log(schema, table)
    log.record.outputs[~np.isin(table.lines[log.rows], history.lines)] = np.nan  # Such as a slipped decimal.
    for column, values in zip(schema.targets, log.record.outputs.T, strict=True):
        values[:] = spread_out(values, table, column.name, log.rows)
    record, rows = _without_scraps(log)
    _check_rows(schema, record)
    trained = train_simulator(record, [len(column.levels) for column in schema.inputs], seed, Crew(n_jobs, progress))
    findings = [str(finding) for finding in history.findings if finding.kind in _TOLD or _is_held(finding, schema)]
    shown = trained.shown
    stretch = Stretch(table.lines[rows[shown]], record.inputs[shown], record.outputs[shown], trained.held_out)
    findings += _accounts(schema, table, log, record, rows)
    return DynamicModel(
        schema,
        trained.simulator,
        trained.scores,
        log.period,
        len(rows),
        stretch,
        tuple(findings),
        learn_handling(record, trained.simulator),
    )


def _is_held(finding: Finding, schema: Schema) -> bool:
    return finding.kind == "held" and finding.columns[0] in schema.held


def _without_scraps(log: Log) -> tuple[Record, Ints]:
    lengths = log.record.runs[:, 1] - log.record.runs[:, 0]
    kept, lengths = np.repeat(lengths >= SHORTEST_RUN, lengths), lengths[lengths >= SHORTEST_RUN]
    runs = np.column_stack([lengths.cumsum() - lengths, lengths.cumsum()])
    return Record(log.record.inputs[kept], log.record.outputs[kept], runs), log.rows[kept]


def _check_columns(schema: Schema) -> None:
    if "diverged" in output_names(schema):
        raise InputError("Simulations would have two columns called 'diverged'. Rename that target.")
    width = sum(len(column.levels) or 1 for column in schema.inputs)
    if not 0 < width <= MOST_FEATURES:
        raise InputError(
            f"The inputs come to {width:,} numbers and levels, and a dynamic model takes 1 to {MOST_FEATURES}. "
            "Choose them with `inputs`."
        )
    if len(schema.targets) > MOST_TARGETS:
        raise InputError(f"A dynamic model takes up to {MOST_TARGETS} targets, not {len(schema.targets)}.")


def _check_rows(schema: Schema, record: Record) -> None:
    for column, values in zip(schema.targets, record.outputs.T, strict=True):
        measured = values[np.isfinite(values)]
        if len(measured) < FEWEST_ROWS:
            raise InputError(
                f"Too few rows: {column.name!r} is measured in {count(len(measured), 'row')} that lie in unbroken "
                f"runs of {SHORTEST_RUN} or more, and a dynamic model needs {FEWEST_ROWS}. Rows must be evenly "
                "spaced in time, with every input."
            )
        if measured.min() == measured.max():
            raise InputError(f"The target {column.name!r} never changes within the unbroken runs.")


def _accounts(schema: Schema, table: Table, log: Log, record: Record, rows: Ints) -> list[str]:
    lines, accounts = table.lines, []
    if schema.time is None:
        accounts.append("There is no time column, so the rows are taken as evenly spaced, and no gap can be seen.")
    if len(bridged := lines[log.rows[log.bridged.any(1)]]):
        accounts.append(
            f"In {count(len(bridged), 'row')} ({spans(np.sort(bridged))}), an input is missing. "
            f"It keeps its last value for up to {BRIDGED} rows."
        )
    if len(lost := np.delete(lines, rows)):
        accounts.append(
            f"Left out in all: {count(len(lost), 'row')} ({spans(lost)}), which lie in no unbroken run of "
            f"{SHORTEST_RUN} rows at the sample period."
        )
    if len(record.runs) > 1:
        later = np.sort(lines[rows[record.runs[1:, 0]]])
        accounts.append(
            f"The rows form {len(record.runs):,} runs, with breaks before {spans(later)}. No lag spans one."
        )
    return accounts
