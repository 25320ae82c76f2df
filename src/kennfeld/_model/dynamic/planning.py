"""Predictive control as advice: the moves that best reach a goal without leaving known ground."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from kennfeld._dynamics.notches import best_whole_plan
from kennfeld._dynamics.outlook import Outlook
from kennfeld._dynamics.planner import best_plan
from kennfeld._dynamics.simulator import Trajectory
from kennfeld._model.advice.request import Texts
from kennfeld._model.dynamic.check import check_horizon
from kennfeld._model.dynamic.exact import exact_moves
from kennfeld._model.dynamic.reasons import Ruling, groundless, rule_on, strange_start, stuck
from kennfeld._model.dynamic.result import Plan
from kennfeld._model.dynamic.sensors import frozen, without_spikes
from kennfeld._model.dynamic.simulation import check_bands, columns_of, read_past
from kennfeld._model.dynamic.wish import Wish, as_task, read_wish
from kennfeld._table import like
from kennfeld._table.frames import is_pandas
from kennfeld._types import Floats

if TYPE_CHECKING:
    from kennfeld._model.dynamic.model import DynamicModel

MOST_HORIZON = 1000
MOVE_PRICE = 0.02


def plan(
    model: "DynamicModel",
    past: Any,
    *,
    hit: Mapping[str, Any] | None = None,
    maximize: Texts = None,
    minimize: Texts = None,
    weights: Mapping[str, float] | None = None,
    vary: Texts = None,
    fix: Mapping[str, Any] | None = None,
    future: Any = None,
    require: Texts = None,
    max_step: Mapping[str, float] | None = None,
    horizon: int = 25,
    move_price: float = MOVE_PRICE,
    confidence: float = 0.9,
    stay_known: bool = True,
) -> Plan:
    """Find the moves for the rows after `past`. Call it at every step, and apply the first row of `moves`.

    past: inputs as they were really applied, and targets as measured. If its last row has the targets but leaves
        the inputs in `vary` blank, the first move is for that row.
    hit: a set value by name, or a list with one for each step.
    maximize, minimize, weights, vary, fix, require: as in `recommend`. They apply to every step.
    future: a table of forecasts for inputs that are not varied. Without one, they stay as they are.
    max_step: the most that an input may change from one row to the next, counted from its last measured value.
    move_price: the cost of a squared move, beside that of a squared miss. Both count in standard deviations.
    stay_known: False lets the plan leave known territory, for demonstrations. Its forecast is then a guess.
    """
    check_bands(model, confidence)
    horizon, before = check_horizon(horizon, MOST_HORIZON), read_past(model, past)
    before, doubts = without_spikes(model, before)
    goals = {"maximize": maximize, "minimize": minimize, "weights": weights, "require": require}
    wish = read_wish(model, before, horizon, future, hit, vary, fix, **goals, max_step=max_step, confidence=confidence)
    outlook = Outlook(model.simulator, before.record, wish.future, wish.knobs, horizon, wish.open_row)
    task = as_task(model, wish, outlook.scale, move_price)
    if not stay_known:
        outlook.territory.limit = outlook.territory.edge = np.inf
        task = replace(task, low=2 * task.low - task.high, high=2 * task.high - task.low)
    path = held = outlook(np.zeros(outlook.size))
    moves = wish.future[:horizon]
    ruling = groundless(model, wish) or stuck(frozen(model, before.record)) or strange_start(model, outlook)
    if ruling is None:
        best = (
            best_whole_plan(outlook, task, wish.future, wish.whole)
            if wish.whole.any()
            else best_plan(outlook, task, held)
        )
        exact = exact_moves(wish, task, best.path.values[:horizon], outlook.scale)
        ruling = rule_on(model, wish, task, outlook, best, exact)
        path, moves = (held, moves) if ruling.verdict in ("keep", "none") else (best.path, exact)
    if doubts:
        verdict = "trial" if ruling.verdict == "go" else ruling.verdict
        ruling = replace(ruling, verdict=verdict, reason=" ".join([ruling.reason, *doubts]))
    return _result(model, past, wish, outlook, ruling, moves, path.trajectory)


def _result(
    model: "DynamicModel",
    past: Any,
    wish: Wish,
    outlook: Outlook,
    ruling: Ruling,
    moves: Floats,
    trajectory: Trajectory,
) -> Plan:
    steps, confidence = len(moves), wish.request.confidence
    kind = type(past)(index=range(steps)) if is_pandas(past) else None
    forecast = {name: values[:steps] for name, values in columns_of(model, trajectory, confidence).items()}
    loads = outlook.loads * outlook.scale * np.where(np.arange(len(wish.columns)) < len(model.inputs), 1, -1)
    return Plan(
        verdict=ruling.verdict,
        reason=ruling.reason,
        moves=like(kind, wish.named(np.asfortranarray(moves))),
        forecast=like(kind, forecast),
        familiarity=float(forecast["familiarity"].min()),
        confidence=confidence,
        current={model.inputs[j]: float(wish.future[0, j]) for j in wish.knobs},
        limited_by=ruling.limited_by,
        loads={wish.columns[j].name: float(loads[j]) for j in outlook.moving},
        _targets=tuple(model.targets),
    )
