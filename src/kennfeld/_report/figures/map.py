"""The characteristic map: an outcome over two inputs, with unknown territory greyed out."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from kennfeld._errors import InputError, suggestion
from kennfeld._report.figures.plane import Plane
from kennfeld._report.figures.subject import in_words
from kennfeld._report.figures.theme import (
    GREY,
    INK,
    Figure,
    axis_of,
    digits,
    dots,
    figure,
    numbers,
    text,
    title,
)
from kennfeld._text import number, titled
from kennfeld._trust.familiarity import UNKNOWN_BELOW
from kennfeld._types import Floats

# Each runs steadily in lightness, so it reads in greyscale and with any colour vision.
_COLOURS = {
    "prediction": ("#1d2f6b", "#1c5796", "#1b82a6", "#2fa9a1", "#7cc98c", "#cfe07e", "#ffe680"),
    "error": ("#ffeeb8", "#fdc97d", "#f5975a", "#dc6550", "#a93c57", "#652556"),
    "familiarity": ("#e2f3d9", "#a5dbb7", "#5bb9ae", "#2b8aa3", "#1d5689"),
}
LAYERS = tuple(_COLOURS)
_VEIL = "rgb(237,239,242)"  # style.css knows this colour.
_ALL_GREY = ((0, _VEIL), (1, _VEIL))
_MARKS = {
    "today": {"symbol": "circle", "size": 13, "color": "#fff"},
    "advice": {"symbol": "star", "size": 21, "color": "#ff7a33"},
    "plain optimiser": {"symbol": "x", "size": 14, "color": "#d92d3a"},
}
_OTHER_MARK = {"symbol": "diamond", "size": 14, "color": "#ff7a33"}


def map_figure(plane: Plane, show: str = "prediction", marks: Mapping[str, Floats] | None = None) -> Figure:
    """`marks` are points by their labels. A label's first line is its name, which chooses the symbol."""
    if show not in LAYERS:
        raise InputError(f"A map cannot show {show!r}. {suggestion(str(show), LAYERS)}")
    subject, column = plane.subject, plane.subject.column
    familiarity = 100 * subject.model.trust.familiarity.share(plane.novelty)
    error = "chance of a wrong label [%]" if column.levels else titled("expected error", column.unit)
    layers = {
        "prediction": (plane.curve.value, subject.title),
        "error": (plane.curve.error, text(error)),
        "familiarity": (familiarity, text("familiarity [%]")),
    }
    values, name = layers[show]
    levels = _levels(values[plane.known] if plane.known.any() else values)
    x, y = (
        axis_of(column, range=ends, showgrid=False, mirror=True)
        for column, ends in zip(plane.columns, _ranges(plane), strict=True)
    )
    traces = [_surface(plane, values, name, levels, _COLOURS[show]) | _hover(plane, layers), *_veil(plane)]
    spots = {label: point[list(plane.axes)] for label, point in (marks or {}).items()}
    notes = [] if plane.stepped else _level_labels(plane, values, levels, list(spots.values()))
    notes += [_mark_label(plane, label, spot) for label, spot in spots.items() if np.isfinite(spot).all()]
    if not plane.known.any():
        notes.append({"text": "All of this map is unknown territory", "x": 0.5, "y": 0.9, "showarrow": False})
        notes[-1] |= {"xref": "paper", "yref": "paper", "font": {"size": 14, "color": INK}, "bgcolor": "#fff"}
    traces += _rows(plane) + [_mark(label, spot) for label, spot in spots.items()]
    return figure(traces, x, y, _about(plane, show), height=520, annotations=notes)


def _about(plane: Plane, show: str) -> str:
    subject, (x, y) = plane.subject, plane.columns
    what = {"prediction": f"Predicted: {subject.name}", "error": "The expected error", "familiarity": "Familiarity"}
    about = f"{what[show]}, over {x.name} and {y.name}."
    if others := in_words(subject.model, plane.point, plane.axes):
        following = "The other inputs follow these two as they did in the history, starting from"
        about += f" {following if plane.follow else 'Held:'} {others}."
    return about


def _ranges(plane: Plane) -> list[list[float]]:
    axes = zip(plane.columns, plane.ticks, strict=True)
    return [[-0.5, len(ticks) - 0.5] if column.levels else ticks[[0, -1]].tolist() for column, ticks in axes]


def _levels(values: Floats) -> Floats:
    """About a dozen round values that span these, but for a steep corner that would take most of the colours.

    >>> _levels(np.array([3.0, 52.0]))
    array([ 5., 10., 15., 20., 25., 30., 35., 40., 45., 50.])
    """
    low, high = np.quantile(values, [0.02, 0.99], method="nearest").tolist()
    least = max(high - low, 1e-12 * abs(high), 1e-200) / 18
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 2.5, 5, 10) if power * factor >= least)
    first = math.ceil(low / step)
    return step * np.arange(first, max(math.floor(high / step), first + 1) + 1, dtype=float)


def _grid(plane: Plane, values: Floats) -> dict[str, Any]:
    return {"x": numbers(plane.ticks[0]), "y": numbers(plane.ticks[1]), "z": numbers(plane.shaped(values))}


def _surface(plane: Plane, values: Floats, name: str, levels: Floats, colours: tuple[str, ...]) -> dict[str, Any]:
    start, end, step = float(levels[0]), float(levels[-1]), float(levels[1] - levels[0])
    bar = {"title": {"text": name, "side": "right", "font": {"size": 13, "color": INK}}, "thickness": 12, "xpad": 6}
    trace = _grid(plane, values) | {
        "colorscale": [[i / (len(colours) - 1), colour] for i, colour in enumerate(colours)],
        "colorbar": bar | {"outlinewidth": 0, "ypad": 0, "exponentformat": "power", "minexponent": 9},
    }
    if not plane.known.any():
        return trace | {"type": "heatmap", "colorscale": _ALL_GREY, "showscale": False}
    if plane.stepped:
        gaps = {gap: 3 * bool(column.levels) for gap, column in zip(("xgap", "ygap"), plane.columns, strict=True)}
        return trace | gaps | {"type": "heatmap", "zmin": start - step, "zmax": end + step}
    return trace | {
        "type": "contour",
        "contours": {"start": start, "end": end + step / 100, "size": step},
        "line": {"color": "rgba(255,255,255,0.55)", "width": 0.8},
    }


def _hover(plane: Plane, layers: dict[str, tuple[Floats, str]]) -> dict[str, Any]:
    lines = [
        f"{title(column)}: %{{{letter}{'' if column.levels else ':' + digits(np.ptp(ticks))}}}"
        for letter, column, ticks in zip("xy", plane.columns, plane.ticks, strict=True)
    ]
    spans = float(np.ptp(plane.curve.value)), float(plane.curve.error.min()), 10.0
    for i, ((_, name), span) in enumerate(zip(layers.values(), spans, strict=True)):
        lines.append(f"{name}: <b>%{{customdata[{i}]:{digits(max(span, spans[0] / 100))}}}</b>")
    cells = [numbers(plane.shaped(values)) for values, _ in layers.values()]
    cells.append(np.where(plane.known, "", "<br><b>unknown territory</b>").reshape(len(cells[0]), -1).tolist())
    return {
        "customdata": [list(zip(*row, strict=True)) for row in zip(*cells, strict=True)],
        "hovertemplate": "<br>".join(lines) + "%{customdata[3]}<extra></extra>",
    }


def _veil(plane: Plane) -> list[dict[str, Any]]:
    """Grey over what is unknown. Its edge is a contour of novelty, which is smooth where `known` is a staircase."""
    quiet = {"hoverinfo": "skip", "showscale": False, "showlegend": False}
    key = dots([np.nan], [np.nan], "unknown territory", symbol="square", size=13, color=_VEIL)
    key["marker"]["line"] = {"color": GREY, "width": 1}
    if plane.stepped or not plane.known.any():
        cover = _grid(plane, np.where(plane.known, np.nan, 1.0))
        return [cover | quiet | {"type": "heatmap", "colorscale": _ALL_GREY}, key]
    beyond = np.arcsinh(plane.novelty - plane.subject.model.trust.familiarity.limit(UNKNOWN_BELOW))
    edge = {"type": "constraint", "operation": "<", "value": 0}
    style = {"type": "contour", "contours": edge, "fillcolor": _VEIL, "line": {"color": INK, "width": 1.3}}
    return [] if plane.known.all() else [_grid(plane, beyond) | quiet | style, key]


def _rows(plane: Plane) -> list[dict[str, Any]]:
    pairs, close = plane.rows()
    scatter = np.random.default_rng(0).uniform(-0.32, 0.32, pairs.shape)
    pairs = pairs + scatter * [bool(column.levels) for column in plane.columns]
    names = ("real rows", "") if close.all() else ("real rows like these settings", "other real rows")
    near = dots(
        pairs[close, 0],
        pairs[close, 1],
        names[0],
        size=4.5,
        color="#fff",
        line={"color": "rgba(23,33,46,0.8)", "width": 0.7},
    )
    far = dots(pairs[~close, 0], pairs[~close, 1], names[1], size=3, color="rgba(23,33,46,0.33)")
    return [trace | {"hoverinfo": "skip"} for trace in (far, near)]


def _mark(label: str, spot: Floats) -> dict[str, Any]:
    style: dict[str, Any] = _MARKS.get(label.partition("\n")[0], _OTHER_MARK) | {"line": {"color": INK, "width": 1.6}}
    return dots(spot[:1], spot[1:], **style) | {"hoverinfo": "skip"}


def _mark_label(plane: Plane, label: str, spot: Floats) -> dict[str, Any]:
    """Above the mark, but beside it at the top of the frame, and below it for today, which lies near the advice."""
    (across, up), (name, *more) = _in_frame(plane, spot), label.split("\n")
    place: dict[str, Any] = {"xanchor": "left" if across < 0.15 else "right" if across > 0.85 else "center"}
    if up > 0.87:
        place = {"xanchor": "right", "xshift": -14} if across > 0.3 else {"xanchor": "left", "xshift": 14}
        place |= {"yanchor": "top", "yshift": 11}
    elif name == "today" and up > 0.1:
        place |= {"yanchor": "top", "yshift": -11}
    else:
        place |= {"yanchor": "bottom", "yshift": 14}
    words = "<br>".join([f"<b>{text(name)}</b>", *map(text, more)])
    style = {"font": {"size": 12, "color": INK}, "bgcolor": "#fff", "bordercolor": INK, "borderpad": 3}
    return {"text": words, "x": float(spot[0]), "y": float(spot[1]), "showarrow": False} | place | style


def _in_frame(plane: Plane, spots: Floats) -> Floats:
    low, high = np.transpose(_ranges(plane))
    return (spots - low) / np.maximum(high - low, 1e-300)


def _level_labels(plane: Plane, values: Floats, levels: Floats, taken: list[Floats]) -> list[dict[str, Any]]:
    """A value on each contour where it is most familiar and has room. Plotly would put most of them in the grey."""
    surface, novelty, known = map(plane.shaped, (values, plane.novelty, plane.known))
    spots = np.stack(np.meshgrid(*plane.ticks), -1)
    marked = [_in_frame(plane, spot) for spot in taken if np.isfinite(spot).all()]
    used, labels = [spot + np.array([0, shift]) for spot in marked for shift in (-0.05, 0.07)], []
    for level in levels[np.round(levels / (levels[1] - levels[0])) % (1 + (len(levels) > 7)) == 0][::-1]:
        above, found = surface > level, []
        for first, second in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
            at = (above[first] != above[second]) & known[first] & known[second]
            share = (level - surface[first][at]) / (surface[second][at] - surface[first][at])
            crossings = spots[first][at] + share[:, None] * (spots[second][at] - spots[first][at])
            found.append(np.column_stack([crossings, novelty[first][at]]))
        candidates = np.vstack(found)
        places = _in_frame(plane, candidates[:, :2])
        free = (np.abs(places - 0.5) < 0.45).all(1)
        for other in used:
            free &= np.hypot(*(places - other).T) > 0.13
        if free.any():
            best = np.flatnonzero(free)[candidates[free, 2].argmin()]
            used.append(places[best])
            label = {"text": number(level, 3, levels[1] - levels[0]), "showarrow": False, "borderpad": 1}
            style = {"font": {"size": 11, "color": INK}, "bgcolor": "rgba(255,255,255,0.86)"}
            labels.append(label | style | {"x": float(candidates[best, 0]), "y": float(candidates[best, 1])})
    return labels
