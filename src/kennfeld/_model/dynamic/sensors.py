"""Readings that are not to be believed: a frozen sensor, and a lone spike."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from kennfeld._dynamics.record import FEWEST_WATCHED, WATCHED, Record
from kennfeld._dynamics.simulator import Trajectory
from kennfeld._model.dynamic.simulation import Past
from kennfeld._text import number
from kennfeld._types import Floats

if TYPE_CHECKING:
    from kennfeld._model.dynamic.model import DynamicModel

_REPEATS = 4
_FROZEN_ERRORS, _FROZEN_COUNTS = 5.0, 2.0
"""A frozen reading should have moved by this many of the model's errors, and counts of the sensor."""
_UNSEEN_COUNT, _FAR_OFF = 0.1, 1.0
"""In standard deviations: the count of a sensor that never moved in the past, and a miss too large to rest on."""
_SPIKE, _SPIKE_ERRORS = 0.3, 8.0
"""A spike jumps by this many standard deviations of the history, and errors of the one-step forecast."""
_MOST_SPIKES = 4


def frozen(model: "DynamicModel", past: Record) -> str | None:
    """Names a target that repeats its reading although the inputs should have moved it.

    Repeats alone prove nothing: a plant without noise may rest, and a coarse sensor may stay within one count.
    """
    simulator = model.simulator
    for j, column in enumerate(past.outputs.T):
        rows = np.flatnonzero(np.isfinite(column))
        values = column[rows]
        changes = np.flatnonzero(values != values[-1])
        same = rows[changes[-1] + 1 if len(changes) else 0 :]
        start = max(same[0], simulator.least_past)
        at_stop = values[-1] in simulator.ranges[:, len(model.inputs) + j]  # Such as a tank that overflows.
        if np.count_nonzero(same >= start) < _REPEATS or at_stop or rows[0] >= start:
            continue
        # Against a run in which nothing was moved, a standing load cancels. But moves may also just stop a drift.
        before = np.maximum(start - simulator.acting.lags - 1, 0)
        rested = np.minimum(np.arange(len(column))[:, None], before)
        still = replace(past, inputs=np.take_along_axis(past.inputs, rested, 0))
        moved, unmoved = (_run(model, each, start, same[-1] + 1) for each in (past, still))
        expected = min(np.ptp(moved.value[:, j] - unmoved.value[:, j]), np.ptp(moved.value[:, j]))
        scale = simulator.scaling.scale[j]
        if len(same) >= WATCHED and (miss := abs(moved.value[-1, j] - values[-1])) > _FAR_OFF * scale:
            expected = max(expected, miss)  # The moves that gave it away may have left the past by now.
        count = max(_count(values, model.stretch.outcomes[:, j]), 0 if len(changes) else _UNSEEN_COUNT * scale)
        if expected > max(_FROZEN_ERRORS * float(np.median(moved.error[:, j])), _FROZEN_COUNTS * count):
            return (
                f"{model.targets[j]} has read exactly {number(values[-1])} in the last {len(same)} measurements, "
                f"though the inputs should have moved it by {number(float(expected), 2)}. Its sensor or an actuator "
                "may be stuck."
            )
    return None


def without_spikes(model: "DynamicModel", past: Past) -> tuple[Past, list[str]]:
    """Blank each reading that jumps for no cause and is not borne out by the next. A sentence for each newest one.

    A jump that stays is a load, and counts from its second row. A newest reading outside the history's range is
    left in, so that the plan holds.
    """
    simulator, record, doubts = model.simulator, replace(past.record, outputs=past.record.outputs.copy()), []
    for j, column in enumerate(record.outputs.T):
        rows, least = np.flatnonzero(np.isfinite(column)), _SPIKE * simulator.scaling.scale[j]
        if len(rows) <= FEWEST_WATCHED:
            continue
        jumps = np.diff(column[rows])
        peaks = (np.minimum(np.abs(jumps[:-1]), np.abs(jumps[1:])) > least) & (jumps[:-1] * jumps[1:] < 0)
        for row in rows[1:-1][peaks][-_MOST_SPIKES:]:
            if row < simulator.least_past or _surprises(model, record, row, j):
                column[row] = np.nan
        *_, former, last = np.flatnonzero(np.isfinite(column)).tolist()
        low, high = simulator.ranges[:, len(model.inputs) + j]
        jumped = abs(column[last] - column[former]) > least and low <= column[last] <= high
        if not jumped or last != len(column) - 1 or former < simulator.least_past:
            continue
        if _surprises(model, record, last, j) and not _surprises(model, record, former, j):
            doubts.append(
                f"The last reading of {model.targets[j]}, {number(column[last])}, jumps for no known cause, "
                "and is set aside until the next one bears it out."
            )
            column[last] = np.nan
    return replace(past, record=record), doubts


def _run(model: "DynamicModel", past: Record, start: int, end: int) -> Trajectory:
    return model.simulator.run_on(past.inputs[:start], past.outputs[:start], past.inputs[start:end])


def _surprises(model: "DynamicModel", past: Record, row: int, j: int) -> bool:
    forecast = _run(model, past, row, row + 1)
    miss = abs(past.outputs[row, j] - forecast.value[0, j])
    return bool(miss > max(_SPIKE * model.simulator.scaling.scale[j], _SPIKE_ERRORS * forecast.error[0, j]))


def _count(recent: Floats, history: Floats) -> float:
    """By how much the reading may have to change before it shows: rounding, or a historian's dead band."""
    steps, jumps = np.abs(np.diff(recent)), np.abs(np.diff(history[np.isfinite(history)]))
    steps, jumps = steps[steps > 0], jumps[1:][(jumps[:-1] == 0) & (jumps[1:] > 0)]
    return float(max(steps.min() if len(steps) else 0, np.median(jumps) if len(jumps) >= _REPEATS else 0))
