"""Figures of a dynamic model, all against time."""

from typing import TYPE_CHECKING

import numpy as np

from kennfeld._dynamics.record import WATCHED
from kennfeld._model.dynamic.simulation import familiarity_of
from kennfeld._model.summary import CONFIDENCE
from kennfeld._report.figures.theme import (
    BLUE,
    GREY,
    INK,
    MUTED,
    ORANGE,
    Figure,
    axis,
    axis_of,
    band,
    dots,
    figure,
    line,
    text,
)
from kennfeld._table.phrases import clip
from kennfeld._text import number
from kennfeld._types import Floats

if TYPE_CHECKING:
    from kennfeld._model.dynamic import DynamicModel, Plan

_SETTLING = 600


def run_figure(model: "DynamicModel", target: int) -> Figure:
    stretch, simulator = model.stretch, model.simulator
    value, steps = stretch.held_out[:, target], np.arange(1, len(stretch.lines) + 1)
    error = simulator.scaling.scale[target] * simulator.usual(len(steps), WATCHED)[:, target]
    low, high = (value + error * simulator.quantiles((1 + side * CONFIDENCE) / 2, steps)[:, target] for side in (-1, 1))
    pieces = [
        rows[np.isfinite(value[rows])] for rows in np.split(steps - 1, np.flatnonzero(np.diff(np.isnan(value))) + 1)
    ]
    bands = [band(steps[rows], low[rows], high[rows]) for rows in pieces if len(rows)]
    about = (
        f"One free run from line {stretch.lines[0]}, which sees only the inputs. Each stretch is simulated by nets "
        "that never learned from it, with the usual 90 % band. Stretches that all nets learned from are left blank."
    )
    traces = [
        *bands,
        dots(steps, stretch.outcomes[:, target], "measured", color=GREY, size=3),
        line(steps, value, "simulated"),
    ]
    return figure(traces, axis("Step"), axis_of(model.schema.targets[target]), about)


def error_figure(model: "DynamicModel", target: int) -> Figure:
    scores, column = model.scores, model.schema.targets[target]
    traces = [
        line(scores.horizons, scores.unchanged[:, target], "nothing changes", color=GREY, dash="dot"),
        line(scores.horizons, scores.linear[:, target], "a linear model", color=ORANGE, dash="dash"),
        line(scores.horizons, scores.model[:, target], "this model"),
    ]
    ticks = [1, 2, 5, 10, 25, 50, 100, 250, 500]
    y = axis(f"RMSE {text(column.unit)}".strip(), rangemode="tozero")
    about = "How far held-out free runs miss, so many steps after the last measurement."
    return figure(traces, axis("Step", type="log", tickvals=ticks), y, about, height=260)


def step_figure(model: "DynamicModel", knob: int, target: int) -> Figure:
    """From rest at the median inputs, one input steps up and down by a fifth of its range."""
    stretch, column = model.stretch, model.schema.inputs[knob]
    rest = np.quantile(stretch.points, 0.5, axis=0, method="lower")
    low, high = model.simulator.ranges[:, knob]
    size = model.simulator.least_past
    past = np.tile(rest, (size, 1)), np.tile(model.simulator.scaling.centre, (size, 1))
    runs, levels = [], np.clip(rest[knob] + np.array([0.2, -0.2, 0]) * (high - low), low, high)
    for level in levels:
        future = np.tile(rest, (2 * _SETTLING, 1))
        future[_SETTLING:, knob] = level
        runs.append(model.simulator.run_on(*past, future))
    changes = np.array([run.value[_SETTLING:, target] - runs[-1].value[_SETTLING:, target] for run in runs[:-1]])
    moving = np.flatnonzero((np.abs(changes - changes[:, -1:]) > 0.02 * np.abs(changes).max()).any(0))
    steps, traces = np.arange(int(np.clip(1.3 * moving.max(initial=0), 15, _SETTLING))), []
    for run, change, level, colour in zip(runs, changes, levels, (BLUE, ORANGE), strict=False):
        known = familiarity_of(model, run)[1][_SETTLING + steps]
        name = text(f"to {number(level, 3, high - low)}")
        traces.append(line(steps, change[steps], color=colour, dash="dot", width=1))
        traces.append(line(steps, np.where(known, change[steps], np.nan), name, color=colour))
    about = f"{clip(column.name)} steps from {number(rest[knob], 3, high - low)}."
    changed = axis(text(f"Change of {clip(model.targets[target], 24)}"))
    return figure(traces, axis("Step"), changed, about, height=260)


def plan_figures(model: "DynamicModel", past: Floats, plan: "Plan", knob: int, wanted: float) -> list[Figure]:
    """`past` holds rows of inputs and targets."""
    before, after = np.arange(1 - len(past), 1), np.arange(1, len(plan.moves) + 1)
    name, column = model.targets[0], model.schema.inputs[knob]
    outcome = [
        band(after, plan.forecast[f"{name}_low"], plan.forecast[f"{name}_high"], "90 % band"),
        line([before[0], after[-1]], [wanted, wanted], "set value", color=INK, dash="dash", width=1),
        dots(before, past[:, len(model.inputs)], "measured", color=MUTED, size=4),
        line(after, plan.forecast[name], "forecast"),
    ]
    moves = [
        line(before, past[:, knob], "applied", color=MUTED, shape="hv"),
        line([0, *after], [past[-1, knob], *plan.moves[column.name]], "planned", color=ORANGE, shape="hv"),
    ]
    return [
        figure(outcome, axis("Step"), axis_of(model.schema.targets[0]), "What the plan expects."),
        figure(moves, axis("Step"), axis_of(column), "The moves. Only the first is applied before planning again."),
    ]
