"""The page's third step: the map, and a live prediction for the settings that are tried."""

import math
from typing import Any

import numpy as np
from fastapi import APIRouter, Response

from kennfeld._demo import dryer
from kennfeld._model.advice.result import ClassOutcome, Outcome
from kennfeld._model.explain import explain_point
from kennfeld._model.model import Model
from kennfeld._model.summary import CONFIDENCE
from kennfeld._report.figures import diagnostics
from kennfeld._report.figures.effects import effect_figures
from kennfeld._report.figures.plane import choose_plane
from kennfeld._report.figures.subject import Subject, extent, input_index, point_at, sample
from kennfeld._report.model import summary_html
from kennfeld._report.pages import render
from kennfeld._report.plotting import draw_map
from kennfeld._table import Column
from kennfeld._types import Floats
from kennfeld._web.api import Body
from kennfeld._web.replies import blaming, reply
from kennfeld._web.workspace import Space

router = APIRouter(prefix="/app/models/{key}")


class Settings(Body):
    settings: list[str]  # As they were typed, in the order of the model's inputs.

    def by_name(self, model: Model) -> dict[str, str]:
        return dict(zip(model.inputs, self.settings, strict=False))


class View(Settings):
    x: str
    y: str | None = None  # With none, the effect of x alone.
    target: str
    label: str | None = None
    show: str = "prediction"
    follow: bool = False


@router.get("")
def views(key: str, space: Space) -> Response:
    """The parts of the page that depend on the model."""
    fitted = space.fitted(key)
    model, subject = fitted.model, Subject.of(fitted.model)
    point, ranked = subject.point(dryer.TODAY if fitted.is_demo else None), subject.ranked_inputs()
    plane = choose_plane(subject, point) if len(ranked) > 1 else None
    values = {
        "model": model,
        "name": fitted.name,
        "subject": subject,
        "summary": summary_html(model),
        "figures": [diagnostics.accuracy(subject), diagnostics.misses(subject)],
        "knobs": [_knob(model, j, value) for j, value in enumerate(point)],
        "varying": [model.inputs[j] for j in sorted(ranked)],
        "axes": [column.name for column in plane.columns] if plane else [model.inputs[ranked[0]], None],
        "follow": bool(plane and plane.follow),
        "movable": dryer.KNOBS if fitted.is_demo else model.inputs,
        "today": fitted.is_demo,
        "commonest": _commonest_labels(model),
    }
    return reply({"html": {part: render(f"_web/{part}.html", **values) for part in ("fitted", "lab", "question")}})


@router.post("/try")
def try_settings(key: str, body: Settings, space: Space) -> Response:
    model = space.fitted(key).model
    point = checked_point(model, body)
    outcomes: dict[Column, Outcome | ClassOutcome] = {}
    for column, forecast in zip(model.schema.targets, model.trust.assess(point[None])[0], strict=True):
        if column.levels:
            chances = dict(zip(column.levels, forecast.probabilities[0].tolist(), strict=True))
            outcomes[column] = ClassOutcome(max(chances, key=chances.__getitem__), chances)
        else:
            (low,), (high,) = forecast.interval(CONFIDENCE)
            outcomes[column] = Outcome(forecast.value[0], forecast.error[0], low, high)
    values = {"outcomes": outcomes, "confidence": CONFIDENCE, "explanation": explain_point(model, point)}
    return reply({"html": {part: render(f"_web/{part}.html", **values) for part in ("forecast", "nearest")}})


@router.post("/map")
def draw(key: str, view: View, space: Space) -> Response:
    model = space.fitted(key).model
    point, subject = checked_point(model, view), Subject.of(model, view.target, view.label)
    if view.y:
        return reply(draw_map(subject, view.x, view.y, view.by_name(model), view.show, view.follow))
    return reply(effect_figures(subject, point, [input_index(model, view.x)])[0])


def checked_point(model: Model, body: Settings) -> Floats:
    for j, (column, text) in enumerate(zip(model.schema.inputs, body.settings, strict=False)):
        with blaming(f"setting-{j}"):
            column.encode(text)
    return point_at(model, body.by_name(model))


def _commonest_labels(model: Model) -> dict[str, str]:
    """What a goal on a class target asks for at first: the usual label is usually the good one."""
    targets = zip(model.schema.targets, model.history.outcomes.T, strict=True)
    return {c.name: c.levels[np.bincount(codes[codes >= 0].astype(int)).argmax()] for c, codes in targets if c.levels}


def _knob(model: Model, index: int, value: float) -> dict[str, Any]:
    """A slider that reaches a little past the history, in round steps."""
    column = model.schema.inputs[index]
    knob = {"column": column, "index": index, "step": None}
    if column.levels or np.isnan(value):
        return knob | {"value": column.levels[int(value)] if value >= 0 else ""}
    knob["value"] = f"{value:.12g}"
    low, high = extent(model, index)
    if low == high:
        return knob
    decimals = 2 - math.floor(math.log10(high - low) + 0.3)
    if not np.nansum(sample(model)[:, index] % 1):
        decimals = min(decimals, 0)
    margin = 0.08 * (high - low)
    ends = (round(end, decimals) for end in (max(low - margin, 0.0 if low >= 0 else -math.inf), high + margin))
    return knob | {"step": f"{10.0**-decimals:g}", "ends": [f"{end:.15g}" for end in ends]}
