"""What one goal costs in terms of another."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from kennfeld._errors import InputError
from kennfeld._model.advice.request import read_request
from kennfeld._report.figures.theme import BLUE, Figure, axis, band, dots, figure, line, text
from kennfeld._table.phrases import clip
from kennfeld._text import titled

if TYPE_CHECKING:
    from kennfeld._model.model import Model

_VERDICTS = {"go": ("go", BLUE), "keep": ("keep", BLUE), "trial": ("try it first", "#fff")}


def tradeoff_figure(model: "Model", table: pl.DataFrame, arguments: Mapping[str, Any]) -> Figure:
    """`table` is what `model.tradeoff(**arguments)` gave."""
    verdicts = table.to_series(0).to_numpy()
    if (verdicts == "none").all():
        raise InputError(f"There is no trade-off to draw. {table[0, -1]}")
    request = read_request(model.schema, **{name: value for name, value in arguments.items() if name != "points"})
    goals = [str(goal) for goal in request.goals + request.tie_breaks]
    units = {column.name: column.unit for column in model.schema.inputs + model.schema.targets}
    y, x = (table[goal].cast(pl.Float64).to_numpy() for goal in goals)
    traces = [line(x, y) | {"hoverinfo": "skip"}]
    if unsure := next((goal for goal in goals if f"{goal}_low" in table.columns and goal in model.targets), None):
        low, high = (table[f"{unsure}_{end}"].to_numpy() for end in ("low", "high"))
        name = text(f"{100 * request.confidence:g} % interval of {clip(unsure, 30)}")
        shade = band(x if unsure == goals[0] else y, low, high, name)
        traces.insert(0, shade if unsure == goals[0] else shade | {"x": shade["y"], "y": shade["x"]})
    settings = np.array(
        ["<br>".join(text(f"{name}: {row[name]}") for name in model.inputs[:15]) for row in table.iter_rows(named=True)]
    )
    for verdict, (name, colour) in _VERDICTS.items():
        if (chosen := verdicts == verdict).any():
            points = dots(x[chosen], y[chosen], name, size=10, color=colour, line={"color": BLUE, "width": 2})
            traces.append(points | {"text": settings[chosen].tolist(), "hoverinfo": "text"})
    about = f"The trade-off between {goals[0]} and {goals[1]}: at each point, neither can gain unless the other loses."
    up, across = (axis(text(titled(clip(goal), units.get(goal, "")))) for goal in goals)
    return figure(traces, across, up, about, height=360)
