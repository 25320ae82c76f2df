"""How good a model is, in pictures of rows that its nets never saw."""

import numpy as np

from kennfeld._model.summary import CONFIDENCE, held_out_coverage
from kennfeld._report.figures.subject import Subject
from kennfeld._report.figures.theme import (
    BLUE,
    DASHES,
    INK,
    MOST_DOTS,
    ORANGE,
    SERIES,
    Figure,
    axis,
    axis_of,
    band,
    dots,
    figure,
    line,
    text,
)
from kennfeld._text import titled
from kennfeld._trust.sampling import evenly
from kennfeld._trust.shape import rows_needed
from kennfeld._types import Floats, Ints

_LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def accuracy(subject: Subject) -> Figure:
    column = subject.column
    rows = _held_out(subject, None if column.levels else MOST_DOTS)
    measured, predicted = subject.model.history.outcomes[rows, subject.index], subject.predictor.held_out[rows]
    x, y = axis_of(column), axis_of(column)
    for scale, word in ((x, "measured"), (y, "predicted")):
        scale["title"]["text"] = f"{word} {scale['title']['text']}"
    if column.levels:
        counts = np.zeros((len(column.levels),) * 2, int)
        np.add.at(counts, (predicted.argmax(1), measured.astype(int)), 1)
        cells = {"type": "heatmap", "z": (counts / counts.sum(0).clip(1)).round(3).tolist(), "text": counts.tolist()}
        cells |= {"colorscale": [[0, "#f4f7fa"], [1, BLUE]], "showscale": False, "xgap": 2, "ygap": 2}
        cells |= {"texttemplate": "%{text}" if len(counts) <= 12 else "", "hoverinfo": "x+y+text", "zmin": 0, "zmax": 1}
        about = "Held-out rows by their true and predicted label. Those on the diagonal are right."
        return figure([cells], x | {"showgrid": False}, y | {"showgrid": False}, about)
    ends = [min(measured.min(), predicted.min()), max(measured.max(), predicted.max())]
    traces = [dots(measured, predicted, opacity=_opacity(rows)), line(ends, ends, color=INK, width=1, dash="dash")]
    return figure(
        traces, x, y, "Predictions for held-out rows against their measurements. The line is a perfect match."
    )


def misses(subject: Subject) -> Figure:
    history, predictor = subject.model.history, subject.predictor
    rows = _held_out(subject, None if subject.column.levels else MOST_DOTS)
    when, miss = (history.lines if history.time is None else history.time)[rows], _misses(subject, rows)
    x = axis("line of the table" if history.time is None else text(history.schema.time), showgrid=False)
    if history.schema.dated:
        when, x = 1000 * when, x | {"type": "date"}
    parts = _parts(np.arange(len(rows)), 24)
    middles, expected = _means(when, parts), predictor.held_out_error[rows]
    if subject.column.levels:
        traces = [
            line(middles, 100 * _means(expected, parts), "expected", color=ORANGE, dash="dash"),
            line(middles, 100 * _means(miss, parts), "found") | {"mode": "lines+markers"},
        ]
        about = "The share of wrong labels along the history. A rise means that the process changed."
        return figure(traces, x, axis(text("wrong labels [%]"), rangemode="tozero"), about)
    low, high = predictor.shape([(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2], earned=False)
    edges, width = np.r_[when[0], middles, when[-1]], np.pad(_means(expected, parts), 1, "edge")
    traces = [
        band(edges, low * width, high * width, text(f"{100 * CONFIDENCE:g} % interval")),
        dots(when, miss, size=4, opacity=_opacity(rows)),
        line(middles, _means(miss, parts), "running mean", color=ORANGE),
    ]
    about = "Held-out misses along the history. A running mean that wanders from zero means that the process drifts."
    return figure(traces, x, axis(text(titled("measured − predicted", subject.column.unit))), about)


def coverage(subject: Subject) -> Figure:
    measured, count = subject.model.history.outcomes[:, subject.index], len(_held_out(subject, None))
    stated = np.array([level for level in _LEVELS if rows_needed(level) <= count])
    found = np.array([held_out_coverage(subject.predictor, measured, level) for level in stated])
    luck = 2 * np.sqrt(stated * (1 - stated) / subject.predictor.effective)
    traces = [
        band(100 * stated, 100 * (stated - luck).clip(0), 100 * (stated + luck).clip(max=1), "within chance"),
        line([0, 100], [0, 100], color=INK, width=1, dash="dash"),
        line(100 * stated, 100 * found, "found") | {"mode": "lines+markers"},
    ]
    what = "label sets" if subject.column.levels else "intervals"
    about = f"How often {what} held the truth, against how often they claim to. Below the line they promise too much."
    x, y = (axis(text(name), range=[0, 103]) for name in ("stated confidence [%]", "held the truth [%]"))
    return figure(traces, x, y, about)


def familiarity(subject: Subject) -> Figure:
    model, rows = subject.model, _held_out(subject, 10_000)
    shares = 100 * model.trust.familiarity.share(model.trust.novelty(model.history.points[rows]))
    parts = _parts(np.argsort(shares, kind="stable"), 8)
    found, expected = _misses(subject, rows), subject.predictor.held_out_error[rows]
    if subject.column.levels:
        name, curves = "wrong labels [%]", [100 * _means(each, parts) for each in (found, expected)]
    else:
        name = titled("RMSE", subject.column.unit)
        curves = [_means(each**2, parts) ** 0.5 for each in (found, expected)]
    traces = [
        line(_means(shares, parts), curves[1], "expected", color=ORANGE, dash="dash"),
        line(_means(shares, parts), curves[0], "found") | {"mode": "lines+markers"},
    ]
    about = "The held-out error of rows from the least to the most familiar, beside the error that the model expected."
    return figure(traces, axis(text("familiarity [%]"), range=[0, 103]), axis(text(name), rangemode="tozero"), about)


def learning(subject: Subject) -> Figure:
    teams, traces = subject.predictor.ensemble.teams, []
    total = sum(team.weight for team in teams)
    for i, team in enumerate(teams):
        name, style = text(f"{team.kind} ({100 * team.weight / total:.0f} %)"), i % len(SERIES)
        curve = line(np.linspace(0, 100, len(team.curve)), [], name, color=SERIES[style], dash=DASHES[style])
        traces.append(curve | {"y": [float(f"{loss:.4g}") for loss in team.curve]})
    about = "The training loss of each kind of process net, with its share of the blend. Each curve should level off."
    return figure(
        traces,
        axis(text("training done [%]")),
        axis("loss", type="log", tickformat=".2~g", minorloglabels="complete", nticks=5),
        about,
    )


def _held_out(subject: Subject, most: int | None) -> Ints:
    rows = subject.predictor.scored
    return rows[evenly(len(rows), most or len(rows))]


def _misses(subject: Subject, rows: Ints) -> Floats:
    """Measured minus predicted, or for classes 1 where the label is wrong."""
    measured, predicted = subject.model.history.outcomes[rows, subject.index], subject.predictor.held_out[rows]
    return (predicted.argmax(1) != measured).astype(float) if subject.column.levels else measured - predicted


def _parts(order: Ints, most: int) -> list[Ints]:
    return np.array_split(order, int(np.clip(len(order) // 40, min(2, len(order)), most)))


def _means(values: Floats | Ints, parts: list[Ints]) -> Floats:
    return np.array([values[part].mean() for part in parts])


def _opacity(rows: Ints) -> float:
    return float(np.clip(12 / len(rows) ** 0.5, 0.3, 0.85))


DIAGNOSTICS = {draw.__name__: draw for draw in (accuracy, misses, coverage, familiarity, learning)}
