"""What each input does to an outcome while the others stay put."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kennfeld._report.figures.subject import Curve, Subject, extent, in_words
from kennfeld._report.figures.theme import GREY, Figure, axis, axis_of, band, dots, figure, line, whiskers
from kennfeld._types import Bools, Floats

_STEPS = 80


def effect_figures(subject: Subject, point: Floats, inputs: Sequence[int]) -> list[Figure]:
    """A figure for each input. They share a scale, which the known stretches set, so steepness can be compared."""
    sweeps = [_sweep(subject, point, index) for index in inputs]
    ends = np.concatenate(
        [end[known if known.any() else ~known] for _, curve, known in sweeps for end in (curve.low, curve.high)]
    )
    ends = np.append(ends[np.isfinite(ends)], subject(point[None]).value)
    margin = 0.1 * np.ptp(ends)
    scale = axis(subject.title, range=[float(ends.min() - margin), float(ends.max() + margin)])
    figures = []
    for index, sweep in zip(inputs, sweeps, strict=True):
        column = subject.model.schema.inputs[index]
        about = f"The effect of {column.name} on {subject.name}. Held: {in_words(subject.model, point, (index,))}."
        about, count = about.removesuffix(" Held: ."), len(column.levels)
        if count:  # Levels run down the side, where their names have room.
            y, traces = axis_of(column, range=[count - 0.5, -0.5]), list(map(_turned, _levels(*sweep)))
            figures.append(figure(traces, scale, y, about, height=max(240, 80 + 16 * min(count, 25))))
        else:
            figures.append(figure(_numbers(*sweep), axis_of(column, showgrid=False), scale, about, height=240))
    return figures


def _turned(trace: dict[str, Any]) -> dict[str, Any]:
    return {{"x": "y", "y": "x", "error_y": "error_x"}.get(key, key): value for key, value in trace.items()}


def _sweep(subject: Subject, point: Floats, index: int) -> tuple[Floats, Curve, Bools]:
    model = subject.model
    values = np.arange(float(len(model.schema.inputs[index].levels)))
    if not len(values):
        low, high = extent(model, index)
        values = np.union1d(np.linspace(low, high, _STEPS), np.clip(np.nan_to_num(point[index], nan=low), low, high))
    points = np.tile(point, (len(values), 1))
    points[:, index] = values
    return values, subject(points), model.trust.familiarity.known(model.trust.novelty(points))


def _numbers(values: Floats, curve: Curve, known: Bools) -> list[dict[str, Any]]:
    stretches = [rows for rows in np.split(np.arange(len(known)), np.flatnonzero(np.diff(known)) + 1) if known[rows[0]]]
    traces = [band(values[rows], curve.low[rows], curve.high[rows]) for rows in stretches]
    traces.append(line(values, curve.value, color=GREY, width=1.3, dash="dot") | {"hoverinfo": "skip"})
    traces.append(line(values, np.where(known, curve.value, np.nan), width=2.4) | {"hoverinfo": "x+y"})
    if alone := [rows[0] for rows in stretches if len(rows) == 1]:
        traces += _levels(values[alone], Curve(*(part[alone] for part in vars(curve).values())), known[alone])
    return traces


def _levels(values: Floats, curve: Curve, known: Bools) -> list[dict[str, Any]]:
    bars = whiskers(curve.value[known], curve.low[known], curve.high[known])
    return [
        dots(values[known], curve.value[known], size=9) | {"error_y": bars, "hoverinfo": "x+y"},
        dots(values[~known], curve.value[~known], size=8, color=GREY, symbol="circle-open") | {"hoverinfo": "skip"},
    ]
