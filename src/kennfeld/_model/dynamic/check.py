"""Scoring a dynamic model on newer rows, by free runs."""

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from kennfeld._dynamics.record import WATCHED, all_windows
from kennfeld._errors import InputError
from kennfeld._model.check import Check, Scored, judge
from kennfeld._model.dynamic.log import read_log, read_rows
from kennfeld._model.dynamic.simulation import MOST_STEPS, check_bands, familiarity_of

if TYPE_CHECKING:
    from kennfeld._model.dynamic.model import DynamicModel


def check(model: "DynamicModel", data: Any, confidence: float = 0.9, horizon: int = 100) -> Check:
    """Score free runs on newer rows. Every `horizon` rows, a new run starts from what was measured."""
    check_bands(model, confidence)
    horizon, simulator, table = check_horizon(horizon, MOST_STEPS), model.simulator, read_rows(model.schema, data)
    log = read_log(model.schema, table, model.period)
    windows = all_windows(log.record, simulator.taps)
    if not len(windows):
        raise InputError(f"The table has no unbroken run of more than {simulator.least_past} rows, so none to check.")
    origin, first, end = windows.T
    since = origin - first - np.clip((end - first) // 4, simulator.least_past - simulator.taps.longest, WATCHED)
    windows = windows[(since >= 0) & (since % horizon == 0)]
    horizon = min(horizon, int((windows[:, 2] - windows[:, 0]).max()))
    trajectory = simulator.run(log.record, windows, horizon)
    rows = windows[:, :1] + np.arange(horizon)
    inside = np.flatnonzero(rows < windows[:, 2:])
    rows, (low, high), scored = rows.ravel()[inside], simulator.interval(trajectory, confidence), []
    for j, column in enumerate(model.schema.targets):
        measured = np.isfinite(log.record.outputs[rows, j])
        some, truth = inside[measured], log.record.outputs[rows[measured], j]
        covered = (low[some, j] <= truth) & (truth <= high[some, j])
        lines = table.lines[log.rows[rows[measured]]]
        scored.append(Scored(column, lines, truth - trajectory.value[some, j], trajectory.error[some, j] ** 2, covered))
    known = familiarity_of(model, trajectory)[1]
    return judge(scored, known[inside], confidence)


def check_horizon(horizon: Any, most: int) -> int:
    if isinstance(horizon, bool) or not isinstance(horizon, Integral) or not 1 <= int(horizon) <= most:
        raise InputError(f"horizon must be a whole number of rows from 1 to {most:,}, but is {horizon!r}.")
    return int(horizon)
