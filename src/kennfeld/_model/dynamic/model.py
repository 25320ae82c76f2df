"""A fitted dynamic model, and all that can be asked of it."""

import os
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from kennfeld._dynamics.simulator import Scores, Simulator
from kennfeld._errors import InputError
from kennfeld._model import storage
from kennfeld._model.dynamic.check import check
from kennfeld._model.dynamic.handling import Handling
from kennfeld._model.dynamic.planning import plan
from kennfeld._model.dynamic.simulation import simulate
from kennfeld._model.dynamic.summary import DynamicSummary, summarise
from kennfeld._table import Schema
from kennfeld._types import Floats, Ints


@dataclass(frozen=True, eq=False)
class Stretch:
    """Up to a thousand unbroken rows of the history, for the report."""

    lines: Ints
    points: Floats
    outcomes: Floats
    held_out: Floats  # One free run over them, by members that never learned from each row. NaN where all did.


@dataclass(frozen=True, eq=False, repr=False)
class DynamicModel:
    """Made by `kennfeld.fit_dynamic` or `kennfeld.load`. It never changes, so threads may share it."""

    schema: Schema
    simulator: Simulator
    scores: Scores
    period: float | None  # In seconds, or in the time column's own numbers.
    rows: int
    stretch: Stretch
    findings: tuple[str, ...]
    handling: Handling

    def __post_init__(self) -> None:
        stretch, size, outputs = self.stretch, len(self.stretch.lines), len(self.targets)
        fits = [len(column.levels) for column in self.schema.inputs] == self.simulator.scaling.features.levels.tolist()
        fits &= stretch.outcomes.shape == stretch.held_out.shape == (size, outputs) and size > 0
        fits &= stretch.points.shape == (size, len(self.inputs)) and self.scores.model.shape[1] == outputs
        fits &= self.handling.blind.shape == (len(self.inputs), outputs)
        if not fits or len(self.simulator.bands) != outputs or not (self.period is None or self.period > 0):
            raise InputError("The nets do not fit the columns.")

    @property
    def inputs(self) -> list[str]:
        return [column.name for column in self.schema.inputs]

    @property
    def targets(self) -> list[str]:
        return [column.name for column in self.schema.targets]

    @cached_property
    def summary(self) -> DynamicSummary:
        """The held-out error of free runs by horizon, the dead times, and what was done to the table."""
        return summarise(self)

    @cached_property
    def live_schema(self) -> Schema:
        """For a past, of which every row counts."""
        return replace(self.schema, where=None)

    simulate = simulate
    plan = plan
    check = check

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file. The file contains rows of the history: share it as you would the table."""
        storage.save(self, path)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML file that opens without a network: a free run, step responses, and a plan with its band."""
        from kennfeld._report.dynamic import write_dynamic_report

        write_dynamic_report(self, path)

    def _repr_html_(self) -> str:
        from kennfeld._report.dynamic import dynamic_html

        return dynamic_html(self)

    def rehearse(self) -> None:
        """Use every net once, so that parts which do not fit together fail at load and not later."""
        storage.check_finite((self.simulator, self.scores, self.stretch.points))
        size, point = self.simulator.least_past, self.stretch.points[:1]
        outcomes = np.tile(self.simulator.scaling.centre, (size, 1))
        self.simulator.run_on(point.repeat(size, axis=0), outcomes, point)

    def __repr__(self) -> str:
        return str(self.summary)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
