"""Scoring a model on newer rows, to learn whether the plant is still the one that it knows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from kennfeld._errors import InputError
from kennfeld._model.explain import explain_point
from kennfeld._model.prediction import predict_points
from kennfeld._table import Column, History
from kennfeld._text import grid, number, titled
from kennfeld._trust.memory import memory_of
from kennfeld._trust.sampling import evenly
from kennfeld._types import Bools, Floats, Ints

if TYPE_CHECKING:
    from kennfeld._model.model import Model

# A check fails on a change that is both large enough to matter and beyond chance.
_BIAS, _GROWTH, _SHORTFALL, _UNKNOWN, _SURE = 0.5, 1.5, 0.07, 0.15, 2.6


@dataclass(frozen=True)
class Stretch:
    """Some neighbouring rows, to show when things changed."""

    first_line: int
    last_line: int
    error: float
    bias: float | None
    coverage: float


@dataclass(frozen=True)
class TargetCheck:
    unit: str
    rows: int
    error: float  # RMSE, or for classes the share that is wrong.
    expected_error: float
    bias: float | None  # Measured minus predicted, on average. None for classes.
    coverage: float
    stretches: tuple[Stretch, ...]


@dataclass(frozen=True, repr=False)
class Check:
    passed: bool
    reasons: tuple[str, ...]  # Why it failed.
    notes: tuple[str, ...]
    rows: int
    unknown: float  # The share of rows in unknown territory.
    confidence: float
    targets: dict[str, TargetCheck]

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        head = "PASSED  No drift was found." if self.passed else "FAILED  Fit again on recent rows."
        lines = [head, *(f"- {reason}" for reason in self.reasons)]
        lines += ["", f"Rows scored: {self.rows:,}. In unknown territory: {100 * self.unknown:.1f} %.", *self.notes]
        for name, target in self.targets.items():
            table = [[titled(name, target.unit), "error", "measured - predicted", "coverage"]]
            table.append(["expected", *_cells(target.expected_error, target.bias and 0.0, self.confidence)])
            table.append(["all rows", *_cells(target.error, target.bias, target.coverage)])
            table += [
                [f"lines {s.first_line} to {s.last_line}", *_cells(s.error, s.bias, s.coverage)]
                for s in target.stretches
            ]
            lines += ["", grid(table if target.bias is not None else [[*row[:2], row[3]] for row in table])]
        return "\n".join(lines)


def _cells(error: float, bias: float | None, coverage: float) -> list[str]:
    return [number(error, 3), "" if bias is None else number(bias, 3), f"{100 * coverage:.0f} %"]


@dataclass(frozen=True)
class Scored:
    """One target on the rows where it was measured, in order of time."""

    column: Column
    lines: Ints
    misses: Floats  # Measured minus predicted; for classes, 1 where wrong.
    expected: Floats  # The expected squared miss.
    inside: Bools
    usual: float = np.inf  # The error within the history, before any allowance for drift.
    memory: float = np.inf  # The most rows that count as one. A step change must not pass itself off as slow noise.


def check(model: "Model", data: Any, confidence: float = 0.9) -> Check:
    """Score the model on newer rows with measured targets: error, bias, coverage and the share unknown."""
    table = model.schema.read(data)
    clock = model.schema.clock(table)
    order = np.arange(len(table.lines)) if clock is None else np.argsort(clock, kind="stable")
    outcomes = model.schema.outcomes(table)
    order = order[np.isfinite(outcomes[order]).any(1)]
    points, history = model.schema.encode(table).points, model.history
    old = np.isin(_hashes(points, outcomes)[order], _hashes(history.points, history.outcomes))
    notes = []
    if unusable := len(outcomes) - len(order):
        notes.append(f"Passed over {unusable:,} of the rows, which have no target or which `fit` would have left out.")
    # A table that has grown still holds the history, which would hide any drift. A few equal rows are just replicates.
    if old.sum() > 0.3 * min(len(history.lines), len(order)) and _are_distinct(history):
        if old.all():
            notes.append("The model was fitted on all of these rows, so they flatter it. Check it on newer ones.")
        else:
            notes.append(f"Passed over {old.sum():,} of the rows, which the model was fitted on.")
            order = order[~old]
    predicted = predict_points(model, points[order], confidence)
    scored = []
    for column, predictor, measured in zip(
        model.schema.targets, model.trust.predictors, outcomes[order].T, strict=True
    ):
        memory = 2 * predictor.shape.rows / predictor.effective
        rows = np.flatnonzero(np.isfinite(measured))
        value, error = (predicted[column.name + ending][rows] for ending in ("", "_error"))
        if column.levels:
            labels, sets = column.decode(measured[rows]).tolist(), predicted[f"{column.name}_set"][rows].to_list()
            misses = np.array([label != chosen for label, chosen in zip(labels, value, strict=True)], float)
            inside = np.array([label in among for label, among in zip(labels, sets, strict=True)], bool)
            scored.append(Scored(column, table.lines[order[rows]], misses, error, inside, memory=memory))
            if new := np.count_nonzero(measured < 0):
                notes.append(f"In {new:,} of the rows, {column.name} has a label that the history does not have.")
        else:
            low, high = (predicted[column.name + ending][rows] for ending in ("_low", "_high"))
            inside = (low <= measured[rows]) & (measured[rows] <= high)
            usual = model.summary.targets[column.name].error
            scored.append(
                Scored(column, table.lines[order[rows]], measured[rows] - value, error**2, inside, usual, memory)
            )
    strange = order[~predicted["known"]]
    if len(strange) > _UNKNOWN * len(order):
        blamed = Counter(
            name for row in strange[evenly(len(strange), 12)] for name in explain_point(model, points[row]).inputs
        )
        notes.append(
            f"The inputs most often behind unknown rows: {', '.join(name for name, _ in blamed.most_common(3))}."
        )
    return judge(scored, predicted["known"], confidence, notes)


def _hashes(points: Floats, outcomes: Floats) -> Ints:
    return pl.DataFrame(np.hstack([points, outcomes]), orient="row").hash_rows().to_numpy()


def _are_distinct(history: History) -> bool:
    return len(np.unique(_hashes(history.points, history.outcomes))) > 0.7 * len(history.lines)


def judge(scored: list[Scored], known: Bools, confidence: float, notes: Sequence[str] = ()) -> Check:
    scored = [each for each in scored if len(each.misses)]
    if not scored:
        raise InputError("The table has no usable row with a measured target, so there is nothing to check.")
    targets = {each.column.name: _figures(each) for each in scored}
    reasons = [reason for each in scored for reason in _faults(each, targets[each.column.name], confidence)]
    unknown = 1 - float(known.mean())
    if unknown > max(_UNKNOWN, 0.02 + _SURE * np.sqrt(0.02 * memory_of(known.astype(float)) / len(known))):
        reasons.append(f"{100 * unknown:.0f} % of the rows lie in unknown territory, where about 1 % is normal.")
    if len(known) < 20 and not reasons:
        notes = [*notes, "With so few rows, only a gross change would show."]
    return Check(not reasons, tuple(reasons), tuple(notes), len(known), unknown, confidence, targets)


def _figures(scored: Scored) -> TargetCheck:
    power = 1.0 if scored.column.levels else 0.5

    def on(rows: Ints) -> tuple[float, float | None, float]:
        misses = scored.misses[rows]
        bias = None if scored.column.levels else float(misses.mean())
        return float(np.mean(misses**2) ** power), bias, float(scored.inside[rows].mean())

    rows = np.arange(len(scored.misses))
    parts = np.array_split(rows, 4) if len(rows) >= 80 else []
    stretches = tuple(Stretch(int(scored.lines[part[0]]), int(scored.lines[part[-1]]), *on(part)) for part in parts)
    error, bias, coverage = on(rows)
    return TargetCheck(
        scored.column.unit, len(rows), error, float(scored.expected.mean() ** power), bias, coverage, stretches
    )


def _faults(scored: Scored, figures: TargetCheck, confidence: float) -> list[str]:
    name, misses, faults = scored.column.name, scored.misses, []
    usual = min(figures.expected_error, scored.usual)
    independent = max(len(misses) / min(memory_of(misses), scored.memory), min(len(misses), 10))
    if figures.bias is not None:
        chance = _SURE * max(misses.std(), usual) / np.sqrt(independent)
        if abs(figures.bias) > max(_BIAS * usual, chance):
            amount = f"{number(abs(figures.bias), 3)} {figures.unit}".rstrip()
            side = "higher" if figures.bias > 0 else "lower"
            faults.append(f"{name} has drifted: it is {amount} {side} than predicted, on average.")
    if figures.bias is None:
        chance = _SURE * np.sqrt((usual + 1 / independent) / independent)
    else:
        chance = _SURE * figures.expected_error / np.sqrt(independent)
    if figures.error > max(_GROWTH * figures.expected_error, figures.expected_error + chance):
        faults.append(
            f"{name} is missed by {number(figures.error, 3)}, where {number(figures.expected_error, 3)} was expected."
        )
    chance = _SURE * np.sqrt(confidence * (1 - confidence) / independent)
    if figures.coverage < confidence - max(_SHORTFALL, chance):
        faults.append(
            f"{name} fell inside the {100 * confidence:g} % range in only {100 * figures.coverage:.0f} % of rows."
        )
    return faults
