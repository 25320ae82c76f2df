"""Advice as one page for a manager: what to change, the gain, how sure that is, and the evidence."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from kennfeld._model.advice.printing import outcome_text, window_text
from kennfeld._model.advice.result import Advice
from kennfeld._report.figures.map import map_figure
from kennfeld._report.figures.plane import choose_plane
from kennfeld._report.figures.subject import Subject, point_at
from kennfeld._report.figures.theme import Figure
from kennfeld._report.figures.tradeoff import tradeoff_figure
from kennfeld._report.pages import render, write_page
from kennfeld._text import number, percent, setting, titled

if TYPE_CHECKING:
    from kennfeld._model.model import Model

_VERDICTS = {
    "go": ("good", "Go ahead"),
    "trial": ("care", "Try it first"),
    "keep": ("good", "Keep today's settings"),
    "none": ("bad", "No advice can be given"),
}
_NEAREST = 3


def advice_html(advice: Advice) -> str:
    """The advice, for a notebook."""
    return render("notebook.html", body=advice_body(advice))


def write_advice(advice: Advice, path: str | os.PathLike[str], model: "Model | None" = None) -> None:
    """Write the advice as one HTML page. With the `model` that gave it, the page shows the advice on a map."""
    figure = advice_map(model, advice) if model else None
    write_page(path, "sheet.html", title="Recommended settings", body=advice_body(advice, figure), plots=bool(figure))


def write_tradeoff(
    model: "Model", table: pl.DataFrame, arguments: Mapping[str, Any], path: str | os.PathLike[str]
) -> None:
    """Write what `model.tradeoff(**arguments)` gave as one HTML page."""
    write_page(path, "sheet.html", title="The trade-off", body=tradeoff_body(model, table, arguments), plots=True)


def tradeoff_body(model: "Model", table: pl.DataFrame, arguments: Mapping[str, Any]) -> str:
    hidden = {f"{target}_{part}" for target in model.targets for part in ("error", "low", "high")}
    hidden |= {name for name in model.inputs if table[name].n_unique() == 1 < table.height}
    hidden |= {name for name in table.columns if name.endswith("_gain") and name not in model.inputs + model.targets}
    names = [name for name in table.columns[:-1] if name not in hidden]
    formats: dict[str, Any] = {"chance": percent, "familiarity": percent} | dict.fromkeys(model.targets, _measured)
    formats |= dict.fromkeys(model.inputs, setting)
    rows = [[formats.get(name, _measured)(row[name]) for name in names] for row in table.to_dicts()]
    return render("tradeoff.html", figure=tradeoff_figure(model, table, arguments), names=names, rows=rows)


def advice_body(advice: Advice, figure: Figure | None = None) -> str:
    grade, headline = _VERDICTS[advice.verdict]
    shown = advice if advice.settings is not None else advice.closest
    settings, outcomes = (shown.settings or {}, shown.outcomes) if shown else ({}, {})
    runs: list[tuple[str, Any]] = [("nearest", near) for near in advice.nearest[:_NEAREST]] if settings else []
    runs += [("best past", advice.best_past)] if advice.best_past else []
    cells = [run.inputs | run.outcomes for _, run in runs]
    rows = [
        {
            "name": titled(name, advice.units.get(name, "")),
            "value": outcome_text(outcomes[name]) if name in outcomes else setting(settings[name]),
            "today": setting(advice.current[name]) if advice.current and name in settings else "",
            "change": _change(advice, name),
            "window": window_text(advice, name) if name in advice.windows else "",
            "runs": [_measured(run[name], advice._scales.get(name)) for run in cells],
            "outcome": name in outcomes,
        }
        for name in (*settings, *outcomes)
    ]
    tried = [name for name in settings if any(trial.settings[name] != settings[name] for trial in advice.trials)]
    return render(
        "advice.html", advice=advice, grade=grade, headline=headline, rows=rows, runs=runs, tried=tried, figure=figure
    )


def advice_map(model: "Model", advice: Advice) -> Figure | None:
    """The map through the advice, over the two knobs that matter most."""
    if advice.settings is None:
        return None
    subject = Subject.of(model, next((name for name in advice.goals if name in model.targets), None))
    ranked = sorted(subject.ranked_inputs(), key=lambda j: model.inputs[j] not in advice.windows)
    if len(ranked) < 2 or not model.summary.targets[subject.column.name].has_skill:
        return None
    marks = {"today": point_at(model, advice.current)} if advice.current else {}
    point = point_at(model, advice.settings)
    if advice.verdict != "keep":
        marks["advice"] = point
    x, y = sorted(ranked[:2])
    return map_figure(choose_plane(subject, point, x, y, marks=tuple(marks.values())), marks=marks)


def _measured(value: Any, scale: float | None = None) -> str:
    return number(value, 4, scale) if isinstance(value, float) else "–" if value is None else str(value)


def _change(advice: Advice, name: str) -> str:
    if not advice.current or not advice.settings or advice.current.get(name) == advice.settings.get(name):
        return ""
    old, new = advice.current[name], advice.settings[name]
    if not (isinstance(old, float) and isinstance(new, float) and np.isfinite(old)):
        return "change"
    return f"{'▲' if new > old else '▼'} {number(abs(new - old))}"
