"""The report on a model, which starts with whether it can be trusted."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from kennfeld._report.figures.diagnostics import DIAGNOSTICS
from kennfeld._report.figures.effects import effect_figures
from kennfeld._report.figures.map import LAYERS, map_figure
from kennfeld._report.figures.plane import choose_plane
from kennfeld._report.figures.subject import Subject, in_words
from kennfeld._report.pages import render, write_page
from kennfeld._table.phrases import clip
from kennfeld._text import number

if TYPE_CHECKING:
    from kennfeld._model.model import Model

_MOST_EFFECTS = 9
_WEAK, _LOW_COVERAGE, _FEW_ROWS = 0.5, 0.82, 50
_HEADLINES = {
    "good": "Yes, for settings like those in the history.",
    "care": "With care, and only for settings like those in the history.",
    "bad": "No. Do not base decisions on this model.",
}


@dataclass(frozen=True)
class Judgement:
    grade: str  # "good", "care" or "bad"
    headline: str
    reasons: tuple[str, ...]


def grade_of(skilled: list[bool], doubted: bool) -> str:
    return "bad" if not any(skilled) else "care" if doubted or not all(skilled) else "good"


def _judge(model: "Model") -> Judgement:
    """Whether the model can be trusted, in plain words."""
    targets = list(model.summary.targets.values())
    reasons, doubts = [target.verdict for target in targets], []
    for target, predictor in zip(targets, model.trust.predictors, strict=True):
        if not target.has_skill:
            continue
        if target.skill < _WEAK:
            doubts.append(f"Much of what moves {target.name} is not in these inputs, so expect only rough guidance.")
        if not target.coverage >= _LOW_COVERAGE:
            doubts.append(f"The 90 % ranges for {target.name} held only {100 * target.coverage:.0f} % of the time.")
        if target.drifts:
            doubts.append(
                f"{target.name} drifts for a reason that was not recorded. Check the model on new rows often."
            )
        if predictor.effective < _FEW_ROWS:
            count = f"{predictor.effective:.0f} independent rows"
            doubts.append(f"What is known of {target.name} rests on about {count}, so these figures are uncertain.")
    grade = grade_of([target.has_skill for target in targets], bool(doubts))
    if grade == "good":
        held = " and ".join(dict.fromkeys(f"{100 * target.coverage:.0f} %" for target in targets))
        reasons.append(f"It knows its own error: its 90 % ranges held the truth in {held} of rows it had never seen.")
    return Judgement(grade, _HEADLINES[grade], (*reasons, *doubts))


def summary_html(model: "Model") -> str:
    return render("summary.html", summary=model.summary, judgement=_judge(model))


def model_html(model: "Model") -> str:
    """The summary, for a notebook."""
    return render("notebook.html", body=summary_html(model))


def write_report(model: "Model", path: str | os.PathLike[str]) -> None:
    """Write one HTML file that opens without a network. Of the history, it holds only what it shows."""
    write_page(path, "report.html", **report_values(model))


def report_values(model: "Model") -> dict[str, Any]:
    return {
        "title": f"A model of {clip(', '.join(model.targets), 80)}",
        "summary": model.summary,
        "judgement": _judge(model),
        "sections": [_section(Subject.of(model, name)) for name in model.targets],
        "inputs": _inputs(model),
    }


def _section(subject: Subject) -> dict[str, Any]:
    """Without skill, a map and effects would only picture noise."""
    target, ranked = subject.model.summary.targets[subject.column.name], subject.ranked_inputs()
    point = subject.point()
    plane = choose_plane(subject, point) if target.has_skill and len(ranked) > 1 else None
    shown = ranked[:_MOST_EFFECTS] if target.has_skill else []
    shares = [target.importance[subject.model.inputs[index]] for index in shown]
    return {
        "target": target,
        "typical": in_words(subject.model, point),
        "maps": [map_figure(plane, layer) for layer in LAYERS] if plane else [],
        "effects": list(zip(effect_figures(subject, point, shown), shares, strict=True)) if shown else [],
        "left_out": len(ranked) - len(shown),
        "diagnostics": [draw(subject) for draw in DIAGNOSTICS.values()],
    }


def _inputs(model: "Model") -> list[dict[str, Any]]:
    rows = []
    for column, values in zip(model.schema.inputs, model.history.points.T, strict=True):
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        ends = dict.fromkeys(number(end, scale=high - low) for end in (low, high))
        covered = clip(", ".join(column.levels), 120) or " to ".join(ends)
        rows.append({"name": column.name, "unit": column.unit, "covered": covered, "gaps": np.isnan(values).mean()})
    return rows
