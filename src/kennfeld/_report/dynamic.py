"""The report on a dynamic model: a free run, the error by horizon, step responses, and a plan with its band."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from kennfeld._report.figures.courses import error_figure, plan_figures, run_figure, step_figure
from kennfeld._report.model import Judgement, grade_of
from kennfeld._report.pages import render, write_page
from kennfeld._table.phrases import clip
from kennfeld._text import number

if TYPE_CHECKING:
    from kennfeld._model.dynamic import DynamicModel

_MOST_STEPS = 6
_ROUGH = 0.5
_HEADLINES = {
    "good": "Yes, for moves and states like those in the history.",
    "care": "With care, and only for moves and states like those in the history.",
    "bad": "No. Do not base plans on this model.",
}


def dynamic_html(model: "DynamicModel") -> str:
    """The summary, for a notebook."""
    return render("notebook.html", body=render("dynamic_summary.html", summary=model.summary, judgement=_judge(model)))


def write_dynamic_report(model: "DynamicModel", path: str | os.PathLike[str]) -> None:
    knobs = _knobs(model)
    sections = [
        {
            "target": target,
            "run": run_figure(model, j),
            "error": error_figure(model, j),
            "steps": [step_figure(model, knob, j) for knob in knobs[:_MOST_STEPS]] if target.has_skill else [],
        }
        for j, target in enumerate(model.summary.targets.values())
    ]
    write_page(
        path,
        "dynamic.html",
        title=f"A dynamic model of {clip(', '.join(model.targets), 80)}",
        summary=model.summary,
        judgement=_judge(model),
        sections=sections,
        example=_example(model, knobs[0]) if knobs and sections[0]["steps"] else None,
    )


def _judge(model: "DynamicModel") -> Judgement:
    targets = list(model.summary.targets.values())
    doubts = [
        f"Much of what moves {target.name} is not in these inputs, so long runs give only rough guidance."
        for target in targets
        if target.has_skill and target.error > _ROUGH * target.constant_error
    ]
    fed_back = any(target.controlled_by or target.mirrors for target in targets)  # Their verdicts say so already.
    grade = grade_of([target.has_skill for target in targets], bool(doubts) or fed_back)
    return Judgement(grade, _HEADLINES[grade], (*(target.verdict for target in targets), *doubts))


def _knobs(model: "DynamicModel") -> list[int]:
    """The numbers among the inputs that have an effect, those that act on the first target first."""
    times = [list(target.dead_time.values()) for target in model.summary.targets.values()]
    acting = [j for each in times for j, rows in enumerate(each) if rows is not None]
    return [j for j in dict.fromkeys(acting) if not model.schema.inputs[j].levels]


def _example(model: "DynamicModel", knob: int) -> dict[str, Any] | None:
    """From the end of the kept stretch, bring the first target to the further of its quartiles."""
    stretch, columns = model.stretch, model.schema.inputs + model.schema.targets
    measured = np.flatnonzero(np.isfinite(stretch.outcomes).all(1))
    if not len(measured) or measured[-1] < model.summary.least_past:
        return None
    rows = np.hstack([stretch.points, stretch.outcomes])[: measured[-1] + 1][-model.summary.useful_past :]
    past = pl.DataFrame({column.name: column.decode(rows[:, j]).tolist() for j, column in enumerate(columns)})
    quartiles = np.nanquantile(stretch.outcomes[:, 0], [0.25, 0.75])
    wanted = float(
        number(quartiles[np.abs(quartiles - stretch.outcomes[measured[-1], 0]).argmax()], 3, float(np.ptp(quartiles)))
    )
    step, name = float(number(float(np.ptp(model.simulator.ranges[:, knob])) / 10, 1)), model.inputs[knob]
    step = max(step, 1.0) if model.handling.whole[knob] else step
    horizon = int(np.clip(2 * model.summary.least_past, 30, 300))
    plan = model.plan(past, hit={model.targets[0]: wanted}, vary=[name], max_step={name: step}, horizon=horizon)
    request = f"bring {model.targets[0]} to {wanted:g} with {name}, in steps of at most {step:g}"
    return {"request": request, "plan": plan, "figures": plan_figures(model, rows[-horizon:], plan, knob, wanted)}
