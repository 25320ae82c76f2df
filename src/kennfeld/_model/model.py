"""A fitted model, and all that can be asked of it."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from kennfeld._errors import InputError
from kennfeld._model import storage
from kennfeld._model.advice import recommend, recommend_each, tradeoff
from kennfeld._model.check import check
from kennfeld._model.explain import explain
from kennfeld._model.neighbours import Neighbours
from kennfeld._model.prediction import predict
from kennfeld._model.summary import Summary, summarise
from kennfeld._table import History, Schema
from kennfeld._trust import Trust


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Made by `kennfeld.fit` or `kennfeld.load`. It never changes, so threads may share it."""

    history: History  # An even sample of it, if it was very long.
    trust: Trust
    rows: int  # How many rows it was fitted on.

    def __post_init__(self) -> None:
        levels = [len(column.levels) for column in self.schema.inputs]
        size = len(self.history.lines)
        shapes = [(size, len(column.levels)) if column.levels else (size,) for column in self.schema.targets]
        if levels != self.trust.features.levels.tolist() or shapes != [p.held_out.shape for p in self.trust.predictors]:
            raise InputError("The nets do not fit the columns.")
        if self.trust.familiarity.taboos.may_miss.shape != (len(levels),):
            raise InputError("The list of inputs with gaps does not fit the columns.")

    @property
    def schema(self) -> Schema:
        return self.history.schema

    @property
    def inputs(self) -> list[str]:
        return [column.name for column in self.schema.inputs]

    @property
    def targets(self) -> list[str]:
        return [column.name for column in self.schema.targets]

    @cached_property
    def summary(self) -> Summary:
        """How good the model is on rows that it never saw, and what was done to the table."""
        return summarise(self)

    @cached_property
    def neighbours(self) -> Neighbours:
        return Neighbours(self.history, self.trust.features)

    predict = predict
    explain = explain
    check = check
    recommend = recommend
    recommend_each = recommend_each
    tradeoff = tradeoff

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file. The file contains rows of the history: share it as you would the table."""
        storage.save(self, path)

    # These reach up to layers that build on the model, so they load only when called.

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML file that opens without a network, and starts with whether the model can be trusted."""
        from kennfeld._report import write_report

        write_report(self, path)

    def plot(self, kind: str = "map", *axes: str, **options: Any) -> Any:
        """One of the report's figures, as a plotly figure."""
        from kennfeld._report import plot

        return plot(self, kind, *axes, **options)

    def export(self, path: str | os.PathLike[str], confidence: float = 0.9) -> None:
        """Write one ONNX graph that gives what `predict` gives, and check it in onnxruntime. It holds no history."""
        from kennfeld._export import export

        export(self, path, confidence)

    def _repr_html_(self) -> str:
        from kennfeld._report import model_html

        return model_html(self)

    def rehearse(self) -> None:
        """Use every net once, so that parts which do not fit together fail at load and not later."""
        storage.check_finite(self.trust, gaps=("held_out", "held_out_error", "held_out_linear"))
        self.trust.assess(np.vstack([self.history.points[:2], np.full(len(self.inputs), np.nan)]))

    def __repr__(self) -> str:
        return str(self.summary)

    def __getstate__(self) -> dict[str, Any]:
        return {"history": self.history, "trust": self.trust, "rows": self.rows}
