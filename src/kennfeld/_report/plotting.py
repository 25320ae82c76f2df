"""Figures for notebooks."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from kennfeld._errors import InputError, suggestion
from kennfeld._report.figures.diagnostics import DIAGNOSTICS
from kennfeld._report.figures.effects import effect_figures
from kennfeld._report.figures.map import map_figure
from kennfeld._report.figures.plane import choose_plane
from kennfeld._report.figures.subject import Subject, input_index
from kennfeld._report.figures.theme import Figure
from kennfeld._report.figures.tradeoff import tradeoff_figure

if TYPE_CHECKING:
    from kennfeld._model.model import Model

KINDS = ("map", "effect", *DIAGNOSTICS, "tradeoff")


def plot(
    model: "Model",
    kind: str = "map",
    x: str | None = None,
    y: str | None = None,
    *,
    target: str | None = None,
    label: Any = None,
    at: Mapping[str, Any] | None = None,
    show: str = "prediction",
    follow: bool | None = None,
    **request: Any,
) -> Any:
    """A Plotly figure, as the report and the app draw it.

    kind: "map", "effect", "accuracy", "misses", "coverage", "familiarity", "learning" or "tradeoff".
    x, y: the inputs of a map, or `x` of an effect. By default, those that matter most.
    target, label: what to show. By default the first target, and of a class target its rarest label.
    at: values for the other inputs. Those left out take typical values.
    show: what colours a map: "prediction", "error" or "familiarity".
    follow: whether a map's other inputs move with its two as they did in the history. By default they do so only
        if `at` is not given and holding them would leave little of the map known.
    request: for a trade-off, the arguments of `tradeoff`.
    """
    import plotly.graph_objects as go

    if kind not in KINDS:
        raise InputError(f"There is no figure {kind!r}. {suggestion(str(kind), KINDS)}")
    if request and kind != "tradeoff":
        raise InputError(f"{next(iter(request))!r} is not an argument of the figure {kind!r}.")
    subject = Subject.of(model, target, label)
    if kind == "map":
        drawn = draw_map(subject, x, y, at, show, follow)
    elif kind == "effect":
        index = subject.ranked_inputs()[0] if x is None else input_index(model, x)
        (drawn,) = effect_figures(subject, subject.point(at), [index])
    elif kind == "tradeoff":
        drawn = tradeoff_figure(model, model.tradeoff(**request), request)
    else:
        drawn = DIAGNOSTICS[kind](subject)
    return go.Figure(drawn["data"], drawn["layout"] | {"template": "none"})


def draw_map(
    subject: Subject,
    x: str | None,
    y: str | None,
    at: Mapping[str, Any] | None,
    show: str = "prediction",
    follow: bool | None = None,
) -> Figure:
    """A map by the user's names. If `at` gives a value for both of its inputs, that spot is marked."""
    model, point = subject.model, subject.point(at)
    across, up = (None if name is None else input_index(model, name) for name in (x, y))
    plane = choose_plane(subject, point, across, up, bool(follow) if at else follow, (point,))
    marked = {input_index(model, name) for name in at or ()} >= set(plane.axes)
    return map_figure(plane, show, {"your settings": point} if marked else None)
