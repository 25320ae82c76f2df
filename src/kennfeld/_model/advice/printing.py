"""Advice as text for a terminal."""

import textwrap
from typing import TYPE_CHECKING, Any

from kennfeld._table.phrases import clip
from kennfeld._text import grid, number, percent, setting, titled

if TYPE_CHECKING:
    import polars as pl

    from kennfeld._model.advice.result import Advice, Gain

HEADLINES = {"go": "GO", "trial": "TRIAL FIRST", "keep": "KEEP", "none": "NO ADVICE"}
_WIDTH = 100
_LABEL = 12
_LONGEST_CELL = 28


def describe(advice: "Advice") -> str:
    parts = [textwrap.fill(f"{HEADLINES[advice.verdict]}  {advice.reason}", _WIDTH), _table(advice), _notes(advice)]
    if advice.trials and advice.settings is not None:
        names = [n for n, v in advice.settings.items() if any(trial.settings[n] != v for trial in advice.trials)]
        rows = [["", *(f"trial {i + 1}" for i in range(len(advice.trials)))]]
        rows += [[_titled(advice, n), *(_cell(trial.settings[n]) for trial in advice.trials)] for n in names]
        parts.append("Trials to learn from. They are not advice: nothing is promised for them.\n" + grid(rows))
    return "\n\n".join(part for part in parts if part)


def outcome_text(outcome: Any) -> str:
    return number(outcome.value, 3, outcome.error) if hasattr(outcome, "error") else str(outcome.value)


def window_text(advice: "Advice", name: str) -> str:
    """A range for a number, and a list for levels."""
    window = advice.windows[name]
    is_range = isinstance(window[0], float) and len(window) == 2
    return (" to " if is_range else ", ").join(map(setting, window)) if len(set(window)) > 1 else "exact"


def _titled(advice: "Advice", name: str) -> str:
    return titled(name, advice.units.get(name, ""))


def _cell(value: Any) -> str:
    return clip(setting(value), _LONGEST_CELL)


def _table(advice: "Advice") -> str:
    shown = advice if advice.settings is not None else advice.closest
    if shown is None or shown.settings is None:
        return ""

    def measured(row: dict[str, Any]) -> dict[str, str]:
        return {n: number(v, 4, advice._scales.get(n)) if isinstance(v, float) else _cell(v) for n, v in row.items()}

    title = {"none": "nearest to be had", "keep": "today"}.get(advice.verdict, "recommended")
    columns = {title: {name: setting(value) for name, value in shown.settings.items()}}
    columns[title] |= {name: outcome_text(outcome) for name, outcome in shown.outcomes.items()}
    if advice.current is not None and advice.verdict != "keep":
        columns["today"] = {n: "same" if v == shown.settings[n] else _cell(v) for n, v in advice.current.items()}
    if advice.windows:
        columns["window"] = {name: clip(window_text(advice, name), 2 * _LONGEST_CELL) for name in advice.windows}
    for near in advice.nearest[:1]:
        columns[f"nearest run (line {near.line})"] = measured(near.inputs | near.outcomes)
    if past := advice.best_past:
        columns[f"best past run (line {past.line})"] = measured(past.inputs | past.outcomes)
    rows = [[_titled(advice, name), *(cells.get(name, "") for cells in columns.values())] for name in columns[title]]
    rows.insert(len(shown.settings), [""] * len(rows[0]))
    return grid([["", *columns], *rows])


def _notes(advice: "Advice") -> str:
    expected = []
    for name, outcome in advice.outcomes.items():
        if hasattr(outcome, "probabilities"):
            likeliest = sorted(outcome.probabilities.items(), key=lambda item: -item[1])[:3]
            expected.append(f"{name}: " + ", ".join(f"{level} ({percent(p)})" for level, p in likeliest))
        elif outcome.high - outcome.low < float("inf"):
            ends = " to ".join(number(end, 3, outcome.error) for end in (outcome.low, outcome.high))
            expected.append(f"{name} from {ends}, with {percent(advice.confidence)} confidence")
        else:
            expected.append(f"{name}: too few rows for an interval with {percent(advice.confidence)} confidence")
    unsure = [f"{text}: {percent(chance)}" for text, chance in advice.chances.items() if chance < 1]
    if len(unsure) > 1 and advice.chance is not None:
        unsure.append(f"all together: {percent(advice.chance)}")
    gains = [f"{goal}: {_gain(gain)}" for goal, gain in advice.gain.items() if advice.verdict != "keep"]
    notes = {
        "Expect": expected,
        "Chances": unsure,
        "Gain": gains,
        "Evidence": [advice.evidence] if advice.evidence else [],
        "Limited by": ["; ".join(advice.limited_by)] if advice.limited_by else [],
        "Next": [advice.next_step] if advice.next_step else [],
    }
    return "\n".join(
        textwrap.fill(line, _WIDTH, initial_indent=("" if i else label).ljust(_LABEL), subsequent_indent=" " * _LABEL)
        for label, lines in notes.items()
        for i, line in enumerate(lines)
    )


def _gain(gain: "Gain") -> str:
    """A loss is worded as one, so its figures are positive too."""
    sign, word = (1, "better") if gain.value >= 0 else (-1, "worse")
    ends = " to ".join(number(end, 3) for end in sorted([sign * gain.low, sign * gain.high]))
    return f"{number(sign * gain.value, 3)} {word} than today" + (f" (from {ends})" if gain.low < gain.high else "")


def describe_table(table: "pl.DataFrame") -> str:
    """A table of advice, turned if that makes it narrower. The reasons for rows that have no advice go below it."""
    rows = [table.columns[:-1]] + [
        ["" if v is None else number(v, 6) if isinstance(v, float) else _cell(v) for v in row[:-1]]
        for row in table.rows()
    ]
    turned = [["", *map(str, range(1, len(rows)))], *zip(*rows, strict=True)]
    text = min(grid(rows), grid(turned), key=lambda text: max(map(len, text.split("\n"))))
    refused = [f"Row {i + 1}: {row[-1]}" for i, row in enumerate(table.rows()) if row[0] == "none"]
    return "\n".join([text, *refused])
