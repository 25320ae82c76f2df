"""The demo from start to end: the history, the model, the contest and the reports, in one folder."""

import csv
from pathlib import Path

from kennfeld._demo import dryer
from kennfeld._demo.contest import GOAL, Contest, hold_contest
from kennfeld._errors import InputError
from kennfeld._files import replacing
from kennfeld._model.fitting import fit
from kennfeld._model.model import Model
from kennfeld._report import write_advice
from kennfeld._report.advice import tradeoff_body
from kennfeld._report.figures.map import map_figure
from kennfeld._report.figures.plane import Plane
from kennfeld._report.figures.subject import Subject, point_at
from kennfeld._report.figures.theme import Figure
from kennfeld._report.model import report_values
from kennfeld._report.pages import write_page
from kennfeld._types import Progress

MODEL, TODAY, REPORT, ADVICE = "dryer.kf", "today.csv", "report.html", "advice.html"


def run_demo(folder: Path, progress: Progress) -> Contest:
    log = dryer.shift_log()
    _claim(folder, log)
    model = fit(log, dryer.TARGETS, progress=lambda stage, done: progress(stage, 0.8 * done))
    progress("Searching for settings", 0.8)
    contest = hold_contest(model)
    request = {"maximize": GOAL, "minimize": "gas", "current": dryer.TODAY, "vary": dryer.KNOBS}
    tradeoff = tradeoff_body(model, model.tradeoff(points=7, **request), request)
    progress("Writing the report", 0.9)
    with replacing(folder / dryer.FILE) as draft:
        draft.write_bytes(log)
    with replacing(folder / TODAY) as draft, draft.open("w", newline="") as file:
        csv.writer(file).writerows([dryer.TODAY, dryer.TODAY.values()])
    model.save(folder / MODEL)
    write_advice(contest.advice, folder / ADVICE, model)
    values = report_values(model)
    values.update(title="A simulated spray dryer", contest=contest, tradeoff=tradeoff)
    values["sections"][0]["maps"][0] = contest_map(model, contest)
    write_page(folder / REPORT, "_demo/report.html", **values)
    return contest


def contest_map(model: Model, contest: Contest) -> Figure:
    today, plain, ours = contest.entries.values()
    entries = {
        f"today\n{today.true:.0f} {dryer.UNITS[GOAL]}": today,
        f"plain optimiser\npromises {plain.promised:.0f}\ngets {plain.true:.0f}": plain,
        f"advice\npromises {ours.promised:.0f}\ngets {ours.true:.0f}": ours,
    }
    axes = model.inputs.index("inlet_temperature"), model.inputs.index("feed_rate")
    plane = Plane(Subject.of(model, GOAL), axes, point_at(model, ours.settings))
    return map_figure(plane, marks={label: point_at(model, entry.settings) for label, entry in entries.items()})


def _claim(folder: Path, log: bytes) -> None:
    """Write only where none of these names is taken, or where the demo's own history lies unchanged."""
    history = folder / dryer.FILE
    try:
        folder.mkdir(parents=True, exist_ok=True)
        taken = [name for name in (dryer.FILE, MODEL, TODAY, REPORT, ADVICE) if (folder / name).exists()]
        if taken and not (history.is_file() and history.read_bytes() == log):
            raise InputError(f"The demo would overwrite {folder / taken[0]}. Choose another folder with --out.")
    except OSError as error:
        raise InputError(f"Cannot use the folder {folder}: {error.strerror}. Choose another with --out.") from error
