"""Free runs from a short past, as tables in the user's names."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from kennfeld._dynamics.loads import WINDOW
from kennfeld._dynamics.record import WATCHED, Record
from kennfeld._dynamics.simulator import Trajectory
from kennfeld._errors import InputError, check_confidence
from kennfeld._model.dynamic.log import check_period, duration, read_log, read_rows, regular
from kennfeld._model.prediction import check_enough, output_names
from kennfeld._table import Schema, Table, like
from kennfeld._table.names import match
from kennfeld._table.phrases import count
from kennfeld._types import Bools, Floats

if TYPE_CHECKING:
    from kennfeld._model.dynamic.model import DynamicModel

MOST_STEPS = 1_000_000


@dataclass(frozen=True)
class Past:
    record: Record  # The end of its last unbroken run.
    clock: Floats | None
    blank: Bools  # The inputs that its last row leaves open.
    group: Any  # The label of its last row, or None.


def simulate(model: "DynamicModel", past: Any, future: Any, confidence: float = 0.9) -> Any:
    """Run free: a row for each row of `future`, with the columns of `predict` and `diverged`.

    past: inputs and targets up to now. `summary.least_past` rows are needed, and `summary.useful_past` are used.
    future: the inputs from the next row on. Targets in it are never read.

    Each interval is as wide as held-out runs of that length missed. `diverged` is true from the step on at which the
    run left the history's range far behind or its nets fell apart. Such a step is never `known`.
    """
    check_bands(model, confidence)
    before = read_past(model, past)
    table = read_rows(model.schema, future)
    points = read_inputs(model.schema, table)
    check_follows(model, before, table)
    trajectory = model.simulator.run_on(before.record.inputs, before.record.outputs, points)
    return like(future, columns_of(model, trajectory, confidence))


def columns_of(model: "DynamicModel", trajectory: Trajectory, confidence: float) -> dict[str, Any]:
    parts = trajectory.value, trajectory.error, *model.simulator.interval(trajectory, confidence)
    values = [part[:, j].copy() for j in range(len(model.targets)) for part in parts]
    share, known = familiarity_of(model, trajectory)
    return dict(
        zip([*output_names(model.schema), "diverged"], [*values, share, known, trajectory.diverged], strict=True)
    )


def familiarity_of(model: "DynamicModel", trajectory: Trajectory) -> tuple[Floats, Bools]:
    """Each step's familiarity, and whether it is known. None is after a divergence, or with a controller's law."""
    familiarity, sound = model.simulator.trust.familiarity, ~trajectory.diverged & ~model.handling.blind.any()
    return familiarity.share(trajectory.novelty) * sound, familiarity.known(trajectory.novelty) & sound


def check_bands(model: "DynamicModel", confidence: float) -> None:
    check_confidence(confidence)
    for name, band in zip(model.targets, model.simulator.bands, strict=True):
        check_enough(name, min(shape.rows for shape in band.shapes), confidence)


def read_past(model: "DynamicModel", data: Any) -> Past:
    table, simulator = read_rows(model.schema, data), model.simulator
    log = read_log(model.live_schema, table, model.period, "The past")
    clock, given = model.schema.clock(table), len(table.lines)
    restarted = len(log.rows) and log.rows[-1] == given - 1
    latest = given - 1 if clock is None or restarted else int(np.nanargmax(clock))
    if not len(place := np.flatnonzero(log.rows == latest)):
        problem = model.schema.encode(table).problems.get(latest, "the time is missing")
        raise InputError(f"The last row of the past (line {table.lines[latest]}) cannot be used: {problem}.")
    end = int(place[0]) + 1
    first = int(log.record.firsts[end - 1])
    if end - first < simulator.least_past:
        cause = f" since the gap or change of group before line {table.lines[log.rows[first]]}" * (end - first < given)
        raise InputError(
            f"The past is too short: it has {count(end - first, 'row')}{cause}, "
            f"and this model needs at least {simulator.least_past} to span its dead time and memory."
        )
    rows = slice(max(first, end - WINDOW - simulator.taps.longest), end)
    outputs = log.record.outputs[rows].copy()
    watched = outputs[simulator.taps.longest :][-WATCHED:]
    for j in np.flatnonzero(np.isnan(watched).all(0)):
        column = model.schema.targets[j]
        if column.name in model.schema.held:  # Its last result stands, however old.
            watched[-1, j] = column.code(table.frame[str(match(column.name, table.frame.columns))][latest])
        if np.isnan(watched[-1, j]):
            raise InputError(f"The past has no value for {column.name!r} in its last {len(watched)} rows.")
    record = Record(log.record.inputs[rows], outputs, np.array([[0, len(outputs)]]))
    group = model.schema.group and match(model.schema.group, table.frame.columns)
    label = table.frame[group].forward_fill()[latest] if group else None
    return Past(record, None if log.clock is None else log.clock[first:end], log.bridged[end - 1], label)


def read_inputs(schema: Schema, table: Table) -> Floats:
    if not 0 < len(table.lines) <= MOST_STEPS:
        raise InputError(f"The future must have 1 to {MOST_STEPS:,} rows, but has {len(table.lines):,}.")
    encoded = schema.encode(table)
    for row, problem in encoded.problems.items():
        raise InputError(f"In line {table.lines[row]} of the future, {problem}. Every later step depends on it.")
    return encoded.points


def check_follows(model: "DynamicModel", past: Past, future: Table, open_row: bool = False) -> None:
    """The future must be one unbroken run. Unless it has a clock of its own, it starts where the past ends."""
    schema, period = model.schema, model.period
    if (group := schema.group and match(schema.group, future.frame.columns)) and future.frame[group].n_unique() > 1:
        raise InputError(f"The future holds several groups of {group!r}. Simulate each from its own past.")
    label = future.frame[group][0] if group and len(future.lines) else None
    if label is not None and past.group is not None and label != past.group and str(label) != str(past.group):
        raise InputError(
            f"The past ends in {group} {past.group}, but the future is in {group} {label}. "
            "No run spans a change of group."
        )
    if period is None or (clock := schema.clock(future)) is None:
        return
    check_period(schema, np.diff(clock), period, "The future")
    for row in np.flatnonzero(~regular(np.diff(clock), period))[:1]:
        raise InputError(
            f"Line {future.lines[row + 1]} of the future does not follow the one before by {duration(period, schema)}."
        )
    if past.clock is not None and clock[0] > past.clock[0]:
        step = clock[0] - past.clock[-1]
        if not regular(np.array(step + open_row * period), period):
            raise InputError(
                f"The future must start {'in the last row' if open_row else 'one row after the end'} of the past, "
                f"but starts {duration(abs(step), schema)} {'after' if step >= 0 else 'before'} its last row."
            )
