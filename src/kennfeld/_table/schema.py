"""What a model remembers about its columns, so that new tables are treated as its history was."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from kennfeld._errors import InputError, suggestion
from kennfeld._table.clock import timeline
from kennfeld._table.column import Column
from kennfeld._table.frames import is_file, is_pandas, is_row, pandas_names, tables, to_frame, with_index
from kennfeld._table.names import BRACKETED, find, match, squeeze
from kennfeld._table.phrases import quoted
from kennfeld._table.reading.vocabulary import same_unit, unit_in
from kennfeld._table.selection import is_off, is_repeat, still_satisfies
from kennfeld._table.table import Expected, Reading, Table
from kennfeld._types import Floats

_FEW_ROWS = 8


@dataclass(frozen=True, eq=False)
class Encoded:
    points: Floats
    problems: dict[int, str]
    """For each row with a missing value or an unseen level, a phrase that says which."""


@dataclass(frozen=True)
class Schema:
    inputs: tuple[Column, ...]
    targets: tuple[Column, ...]
    time: str | None = None
    group: str | None = None
    reading: Reading = field(default_factory=Reading)
    where: str | None = None
    where_columns: dict[str, bool] = field(default_factory=dict, hash=False)
    """The columns that `where` uses, and whether each says when: dates, the time, a running number."""
    off: dict[str, float] = field(default_factory=dict, hash=False)
    """The plant is shut down where all these columns are within their value of zero."""
    held: tuple[str, ...] = ()
    """Targets that repeat a lab result until the next one."""
    dated: bool = False
    """Whether the time is made of dates, not of plain numbers."""

    def __post_init__(self) -> None:
        names = [column.name for column in self.inputs + self.targets]
        if len(set(names)) < len(names):
            raise InputError("A column can be an input or a target only once.")

    def find(self, name: str) -> Column:
        columns = {column.name: column for column in self.inputs + self.targets}
        return columns[find(name, columns, "The model")]

    def read(self, data: Any, **options: Any) -> Table:
        """A new table. What it leaves open is settled as in the history, and no cell's content is lost."""
        data = with_index(data, [*self._names, self.time])
        (table,) = tables(data, Reading.of(options), self._expected(), whole=True)
        return table

    def read_parts(self, data: Any, **options: Any) -> Iterator[Table]:
        """As `read`, in parts that fit in memory."""
        return tables(data, Reading.of(options), self._expected(), whole=False)

    def encode(self, data: Any) -> Encoded:
        """The inputs of a table, or of one row given as a dict."""
        data = with_index(data, self._names) if is_pandas(data) else data
        if (few := _few_rows(data)) and not self.reading.period:
            return Encoded(*self._encode_rows(*few))
        if isinstance(data, Table) or is_file(data) or self.reading.period:
            table = self.read(data)
            return Encoded(*self._encode_frame(self._select(self.inputs, table), table.reading.decimal))
        frame = to_frame(data, self._locate(pandas_names(data)) if is_pandas(data) else None)
        columns = frame.get_columns()
        chosen = [columns[i] for i in self._locate(tuple(frame.columns))]
        return Encoded(*self._encode_frame(chosen, None))

    def given(self, table: Table) -> dict[Column, pl.Series]:
        """Those of the inputs that a table has. One in another unit is refused, and not taken to be absent."""
        names = table.frame.columns
        others = [name for name in names if name not in {column.name for column in self.inputs + self.targets}]
        present = tuple(column for column in self.inputs if _lookup(column.name, names, others))
        for column in set(self.inputs) - set(present):
            if unit_in(column.name) and (other := match(BRACKETED.sub("", column.name), others)):
                _check_unit(other, unit_in(other), column.unit)
        return dict(zip(present, self._select(present, table), strict=True))

    def outcomes(self, table: Table) -> Floats:
        """The measured targets, of which one suffices. NaN in rows that `where` or the audit would leave out."""
        decimal = table.reading.decimal
        names = table.frame.columns
        wanted = [_measured(column, names) for column in self.targets]
        others = [name for name in names if name not in {column.name for column in self.inputs + self.targets}]
        present = [j for j, column in enumerate(wanted) if _lookup(column.name, names, others)] or [0]
        outcomes = np.full((table.frame.height, len(wanted)), np.nan)
        for j, series in zip(present, self._select(tuple(wanted[j] for j in present), table), strict=True):
            column = self.targets[j]
            outcomes[:, j] = column.codes(series, decimal)
            if column.name in self.held:
                outcomes[is_repeat(outcomes[:, j]), j] = np.nan
        known = {column.name: column for column in self.inputs + self.targets}
        off = {name: match(name, table.frame.columns) for name in self.off}
        if off and all(off.values()):
            values = {
                name: known.get(name, Column(name)).codes(table.frame[str(found)], decimal)
                for name, found in off.items()
            }
            outcomes[is_off(values.__getitem__, self.off)] = np.nan
        if self.where is not None:
            outcomes[~still_satisfies(self.where, self.where_columns, table, known)] = np.nan
        return outcomes

    def clock(self, table: Table) -> Floats | None:
        """The time of each row of a new table, as in `History.time`, or None if it has no such column."""
        name = self.time and match(self.time, table.frame.columns)
        return timeline(table.frame[name], table.reading, self.dated)[0] if name else None

    @property
    def _names(self) -> tuple[str, ...]:
        return tuple([column.name for column in self.inputs])

    def _locate(self, names: tuple[str, ...]) -> tuple[int, ...]:
        return _positions(tuple([(column.name, column.unit) for column in self.inputs]), names)

    def _expected(self) -> Expected:
        columns = self.inputs + self.targets
        labelled = tuple(c.name for c in columns if c.levels and c.label_type == "text")
        return Expected(self.reading, tuple(c.name for c in columns if c.name not in labelled), labelled)

    @staticmethod
    def _select(columns: tuple[Column, ...], table: Table) -> list[pl.Series]:
        positions = _positions(tuple((column.name, column.unit) for column in columns), tuple(table.frame.columns))
        found = [table.frame.to_series(i) for i in positions]
        for column, series in zip(columns, found, strict=True):
            _check_unit(series.name, table.units.get(series.name, ""), column.unit)
        return found

    def _encode_rows(self, names: tuple[str, ...], rows: Sequence[Sequence[Any]]) -> tuple[Floats, dict[int, str]]:
        pairs = list(zip(self.inputs, self._locate(names), strict=True))
        points, problems = [], {}
        for i, row in enumerate(rows):
            codes = [column.code(row[position]) for column, position in pairs]
            complaints = [
                column.complaint(row[position])
                for (column, position), code in zip(pairs, codes, strict=True)
                if code != code or (code == -1 and column.levels)
            ]
            if complaints:
                problems[i] = "; ".join(complaints)
            points.append(codes)
        return np.array(points, dtype=float), problems

    def _encode_frame(self, found: list[pl.Series], decimal: str | None) -> tuple[Floats, dict[int, str]]:
        points = stack(len(found[0]), len(found), lambda j: self.inputs[j].codes(found[j], decimal))
        unusable = np.isnan(points)
        for j, column in enumerate(self.inputs):
            if column.levels:
                unusable[:, j] |= points[:, j] == -1
        problems: dict[int, str] = {}
        for j in np.flatnonzero(unusable.any(axis=0)).tolist() if unusable.any() else ():
            rows, complaint = np.flatnonzero(unusable[:, j]), lru_cache(self.inputs[j].complaint)
            for i, value in zip(rows.tolist(), found[j].gather(rows).to_list(), strict=True):
                problems[i] = f"{problems[i]}; {complaint(value)}" if i in problems else complaint(value)
        return points, dict(sorted(problems.items()))


def stack(height: int, width: int, column: Callable[[int], Floats]) -> Floats:
    """Rows by columns, filled a cache line of columns at a time, so that no second copy exists."""
    points = np.empty((height, width))
    some = np.empty((min(width, 8), height))
    for start in range(0, width, 8):
        for j in range(min(8, width - start)):
            some[j] = column(start + j)
        points[:, start : start + 8] = some[: width - start].T
    return points


def _few_rows(data: Any) -> tuple[tuple[str, ...], Sequence[Sequence[Any]]] | None:
    """The names and rows of a table so short that plain Python is quicker than any frame operation."""
    if isinstance(data, pl.DataFrame):
        return (tuple(data.columns), data.rows()) if 0 < data.height <= _FEW_ROWS else None
    if isinstance(data, list) and len(data) == 1:
        data = data[0] if is_row(data[0]) else data
    if isinstance(data, Mapping):
        if is_row(data):
            return tuple(map(str, data)), [list(data.values())]
        if all(type(cells) is list and len(cells) == 1 for cells in data.values()):
            return tuple(map(str, data)), [[cells[0] for cells in data.values()]]
    elif is_pandas(data) and 0 < len(data) <= _FEW_ROWS:
        return pandas_names(data), data.to_numpy().tolist()
    return None


@lru_cache(maxsize=64)
def _positions(columns: tuple[tuple[str, str], ...], names: tuple[str, ...]) -> tuple[int, ...]:
    """Where each of a model's columns, given by name and unit, is in a table."""
    wanted = dict(columns)
    others = [name for name in names if name not in wanted]
    found = [_lookup(name, names, others) for name in wanted]
    if missing := [name for name, hit in zip(wanted, found, strict=True) if hit is None]:
        hint = suggestion(missing[0], others) if others else ""
        hint = hint if hint.startswith("Did") else f"It has {quoted(names) or 'no columns'}."
        raise InputError(f"The table has no column {quoted(missing)}, which the model needs. {hint}")
    for name, unit in zip(found, wanted.values(), strict=True):
        _check_unit(str(name), unit_in(str(name)), unit)
        if names.count(name) > 1 or found.count(name) > 1:
            raise InputError(f"The table's column {name!r} cannot be matched with just one of the model's.")
    return tuple(names.index(name) for name in found)


def _check_unit(name: str, unit: str, usual: str) -> None:
    if unit and usual and not same_unit(unit, usual):
        raise InputError(f"{name!r} is in {unit} here, but in {usual} in the history. Convert it first.")


def _measured(target: Column, names: list[str]) -> Column:
    """In a file that `predict` wrote, the target's own name holds the prediction."""
    written = {f"{target.name}_error", "familiarity", "known"} <= set(names)
    return replace(target, name=f"{target.name}_measured") if written else target


def _lookup(name: str, names: Sequence[str], others: list[str]) -> str | None:
    """This name, or one of the `others` that is spelt alike or lacks only the unit."""
    if found := name if name in names else match(name, others):
        return found
    bare = squeeze(BRACKETED.sub("", name)) if unit_in(name) else None
    return next((other for other in others if squeeze(other) == bare), None)
