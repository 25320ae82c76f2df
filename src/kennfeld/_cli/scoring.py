"""Predictions for a file, part by part."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from kennfeld._cli.output import note
from kennfeld._cli.preview import SHOWN_ROWS
from kennfeld._errors import InputError
from kennfeld._table import beside
from kennfeld._table.phrases import count
from kennfeld._text import plain

if TYPE_CHECKING:
    from kennfeld._model.model import Model

_MOST_NOTES = 30


@dataclass
class Scoring:
    model: "Model"
    confidence: float
    as_json: bool
    rows: int = 0
    unknown: int = 0
    problems: int = 0
    notes: int = 0
    first: list[tuple[int, dict[str, Any]]] = field(default_factory=list)

    def run(self, file: Path, reading: dict[str, Any]) -> Iterator[pl.DataFrame]:
        """The user's columns with the predictions. JSON is printed on the way, as one list of rows."""
        targets = [column.name for column in self.model.schema.targets]
        for table, following in pairwise(chain(self.model.schema.read_parts(file, **reading), [None])):
            assert table is not None
            if table.frame.is_empty() and not self.rows and following is None:
                raise InputError("The table has no rows.")
            results = self.model.predict(table, confidence=self.confidence)
            for text in table.notes[: max(_MOST_NOTES - self.notes, 0)]:
                note(text)
            self.notes += len(table.notes)
            if (self.rows or following) and "problem" not in results.columns:  # All parts need the same columns.
                results = results.with_columns(problem=pl.lit(None, pl.String))
            if self.as_json:
                for i, row in enumerate(results.iter_rows(named=True), self.rows):
                    print(",\n " if i else "[\n ", json.dumps(plain(row), allow_nan=False), end="")
            shown = results.head(SHOWN_ROWS - len(self.first)).to_dicts()
            self.first += zip(table.lines[: len(shown)].tolist(), shown, strict=True)
            self.rows += results.height
            self.unknown += results.height - int(results["known"].sum())
            self.problems += results["problem"].count() if "problem" in results.columns else 0
            yield beside(table.frame, results, targets, reserved=["problem"])
        if self.as_json:
            print("\n]")

    def summary(self) -> str:
        text = f"Predicted {count(self.rows, 'row')}."
        if self.unknown:
            text += f" Unknown territory, so not to be relied on: {self.unknown:,} (`kennfeld explain` says why)."
        if self.problems:
            text += f" With a gap or a new level, named under 'problem': {self.problems:,}."
        return text
