"""From a table to the arrays that a model learns from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from kennfeld._errors import InputError
from kennfeld._table.audit.censoring import spread_out
from kennfeld._table.audit.review import Finding, Review
from kennfeld._table.audit.roles import number_groups
from kennfeld._table.audit.steps import Names, review_table
from kennfeld._table.column import label
from kennfeld._table.names import listed
from kennfeld._table.schema import Schema, stack
from kennfeld._table.selection import dated_names
from kennfeld._types import Floats, Ints


@dataclass(frozen=True, eq=False)
class History:
    schema: Schema
    points: Floats
    outcomes: Floats
    """With several targets, some may be NaN in a row."""
    lines: Ints
    time: Floats | None = None
    """Seconds, or the column's own numbers. The rows are sorted by it."""
    groups: Ints | None = None
    findings: tuple[Finding, ...] = ()

    def __post_init__(self) -> None:
        rows = self.lines.shape[:1]
        wanted: list[tuple[np.ndarray, tuple[int, ...]]]
        wanted = [(self.points, (*rows, len(self.schema.inputs))), (self.outcomes, (*rows, len(self.schema.targets)))]
        wanted += [(array, rows) for array in (self.lines, self.time, self.groups) if array is not None]
        if not rows or any(array.shape != shape for array, shape in wanted):
            raise InputError("The history's arrays do not fit its columns or each other.")
        for columns, array in ((self.schema.inputs, self.points), (self.schema.targets, self.outcomes)):
            for j, column in enumerate(columns):
                if column.levels and ((array[:, j] < -1) | (array[:, j] >= len(column.levels))).any():
                    raise InputError(f"The history holds a level that {column.name!r} does not have.")


def prepare(
    data: Any,
    target: Names,
    *,
    inputs: Names = None,
    time: str | None = None,
    group: str | None = None,
    where: str | None = None,
    keep: Names = (),
    classes: bool | Names = None,
    **reading: Any,
) -> History:
    """Read and audit a table, and leave out what would make a model wrong. `findings` accounts for all of it.

    `keep` names columns to take as they are, or kinds of finding not to act on. `classes` is True, False or the
    targets that are classes. `reading` takes the options of `read_table`.

    >>> history = prepare({"id": range(1, 7), "x": [3, 1, 4, 1, 5, 9], "y": [2, 6, 5, 3, None, 8]}, "y")
    >>> print(*history.findings[:2], sep="\\n")
    'id' numbers the rows. Not used as an input.
    In 1 row (line 5), 'y' is missing. Left out.
    """
    targets = listed(target)
    if not targets:
        raise InputError("Name at least one target.")
    review = review_table(data, targets, inputs, time, group, where, keep, classes, reading)
    _check_learnable(review)
    _forget_unused_levels(review)
    table, rows = review.table, review.rows
    outcomes = np.column_stack([review.values(name) for name in review.targets])
    for name in review.measured:
        j = review.targets.index(name)
        outcomes[:, j] = spread_out(outcomes[:, j], table, name, rows)
    for name, repeats in review.held.items():
        outcomes[repeats[rows], review.targets.index(name)] = np.nan
    counters = {review.time, *(name for name, role in review.left_out.items() if role in ("date", "ID"))}
    schema = Schema(
        inputs=tuple(review.columns[name] for name in review.inputs),
        targets=tuple(review.columns[name] for name in review.targets),
        time=review.time,
        group=review.group,
        reading=table.reading,
        where=where,
        where_columns={} if where is None else dated_names(where, table, counters),
        off=review.off,
        held=tuple(review.held),
        dated=review.time is not None and table.frame[review.time].dtype in (pl.Date, pl.Datetime),
    )
    return History(
        schema,
        stack(len(rows), len(review.inputs), lambda j: review.values(review.inputs[j])),
        outcomes,
        table.lines[rows],
        None if review.clock is None else review.clock[rows],
        None if review.group is None else number_groups(review, review.group),
        (*(Finding("reading", note) for note in table.notes), *review.findings),
    )


def _check_learnable(review: Review) -> None:
    if review.refusal:
        raise InputError(review.refusal)
    for name in review.targets:
        values = review.values(name)
        values = values[np.isfinite(values)]
        if not len(values):
            raise InputError(f"The target {name!r} has no values in the rows that can be used.")
        if len(values) > 1 and values.min() == values.max():
            always = label(review.columns[name].decode(values[0]))
            raise InputError(
                f"The target {name!r} never changes (it is always {always}), so there is nothing to learn."
            )
    if not review.inputs and not review.named:
        reasons = "".join(f" {finding}" for finding in review.findings if set(finding.columns) & review.left_out.keys())
        raise InputError(f"The table has no column that could be an input.{reasons[:400]}")


def _forget_unused_levels(review: Review) -> None:
    """A level whose rows were all left out was never learnt, and must count as unseen."""
    for name in review.inputs + review.targets:
        column = review.columns[name]
        if column.levels and len(review.rows) < review.table.frame.height:
            values = review.values(name)
            used = np.unique(values[values >= 0]).astype(int)
            review.columns[name] = replace(column, levels=tuple(column.levels[i] for i in used))
