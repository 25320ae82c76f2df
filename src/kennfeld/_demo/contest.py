"""A plain optimiser and kennfeld, asked the same question about the same net, and what the plant would really do."""

import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from kennfeld._demo.dryer import KNOBS, TODAY, UNITS, truth
from kennfeld._model.advice import Advice
from kennfeld._model.advice.printing import HEADLINES
from kennfeld._text import grid, setting
from kennfeld._types import Floats

if TYPE_CHECKING:
    from kennfeld._model.model import Model

GOAL = "powder"
STORY = (
    "A simulated spray dryer makes milk powder, and its operators have logged {rows:,} shifts. Which settings give "
    "the most good powder today? A plain optimiser and kennfeld both search the same neural net. The plain one keeps "
    "each knob within its logged range. Then the simulation shows what would really happen."
)


@dataclass(frozen=True)
class Entry:
    settings: dict[str, Any]
    promised: float
    true: float
    known: bool


@dataclass(frozen=True, repr=False)
class Contest:
    rows: int
    entries: dict[str, Entry]  # For "today", "plain optimiser" and "kennfeld".
    warnings: tuple[str, ...]  # What kennfeld says of the plain optimiser's settings.
    advice: Advice

    @property
    def story(self) -> str:
        return STORY.format(rows=self.rows)

    @property
    def table(self) -> list[list[str]]:
        entries, today, unit = self.entries.values(), self.entries["today"].true, UNITS[GOAL]
        return [
            ["", *self.entries],
            *([f"{name} [{UNITS[name]}]", *(setting(each.settings[name]) for each in entries)] for name in KNOBS),
            ["territory", *("known" if each.known else "unknown" for each in entries)],
            [f"promised {GOAL} [{unit}]", *(f"{each.promised:.0f}" for each in entries)],
            [f"true {GOAL} [{unit}]", *(f"{each.true:.0f}" for each in entries)],
            ["against today", "", *(f"{100 * (each.true / today - 1):+.0f} %" for each in list(entries)[1:])],
        ]

    @property
    def lessons(self) -> list[str]:
        plain, ours, unit = self.entries["plain optimiser"], self.entries["kennfeld"], UNITS[GOAL]
        outcome: Any = self.advice.outcomes[GOAL]
        warning = f" kennfeld's warning: {'; '.join(self.warnings)}." if self.warnings else ""
        return [
            f"The plain optimiser promises {plain.promised:.0f} {unit} and gets {plain.true:.0f}.{warning}",
            f"kennfeld says {HEADLINES[self.advice.verdict]}, promises {outcome.low:.0f} to {outcome.high:.0f} {unit} "
            f"and gets {ours.true:.0f}.",
        ]

    def __repr__(self) -> str:
        table = grid([[row[0], *(f"  {cell}" for cell in row[1:])] for row in self.table])
        return "\n\n".join([textwrap.fill(self.story, 79), table, *(textwrap.fill(text, 79) for text in self.lessons)])


def hold_contest(model: "Model") -> Contest:
    advice = model.recommend(maximize=GOAL, current=TODAY, vary=KNOBS)
    today: dict[str, Any] = advice.current or {}
    plain = plain_optimum(model, today)
    entries = {"today": today, "plain optimiser": plain, "kennfeld": advice.settings or today}
    judged = {}
    for name, settings in entries.items():
        predicted = model.predict(settings).row(0, named=True)
        promised = advice.goals[GOAL] if name == "kennfeld" else predicted[GOAL]
        judged[name] = Entry(settings, promised, float(truth(settings)[GOAL]), predicted["known"])
    return Contest(model.rows, judged, model.explain(plain).causes, advice)


def plain_optimum(model: "Model", today: dict[str, Any]) -> dict[str, Any]:
    """The process net's highest prediction within the history's ranges, on a grid that closes in on it."""
    start, knobs = model.schema.encode(today).points[0], [model.inputs.index(name) for name in KNOBS]
    lowest, highest = np.nanmin(model.history.points[:, knobs], 0), np.nanmax(model.history.points[:, knobs], 0)
    low, high, steps = lowest, highest, 13
    for _ in range(3):
        points: Floats = np.tile(start, (steps ** len(knobs), 1))
        points[:, knobs] = np.reshape(np.meshgrid(*np.linspace(low, high, steps).T), (len(knobs), -1)).T
        best = points[model.trust.forecast(points, model.targets.index(GOAL)).value.argmax(), knobs]
        reach = (high - low) / (steps - 1)
        low, high = np.maximum(best - reach, lowest), np.minimum(best + reach, highest)
    return today | dict(zip(KNOBS, best.round().clip(lowest, highest).tolist(), strict=True))
