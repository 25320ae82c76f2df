"""The table under audit: the rows and columns that remain, and what was found so far."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from kennfeld._table.column import Column
from kennfeld._table.phrases import count, spans
from kennfeld._table.table import Table
from kennfeld._types import Bools, Floats, Ints

DECISIONS = (
    *("ids", "order", "batches", "sentinels", "duplicates", "shutdown"),
    *("frozen", "held", "outliers", "gaps", "leaks"),
)
"""The kinds of finding that are acted on, each of which `keep` can overrule."""
_CACHED_CELLS = 4_000_000


@dataclass(frozen=True)
class Finding:
    kind: str
    text: str
    """What was found and what was done, in sentences."""
    columns: tuple[str, ...] = ()
    lines: tuple[int, ...] = ()
    """The first 100 lines concerned."""
    rows_left_out: int = 0

    def __str__(self) -> str:
        return self.text


@dataclass(eq=False)
class Review:
    table: Table
    targets: list[str]
    inputs: list[str]
    named: bool
    """Whether the user chose the inputs, in which case none is left out."""
    keep: set[str]
    """Columns to take as they are, and kinds of finding not to act on."""
    rows: Ints
    """The rows that remain, in time order."""
    time: str | None = None
    group: str | None = None
    clock: Floats | None = None
    columns: dict[str, Column] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    """For each column that is not used, its role, such as "ID"."""
    off: dict[str, float] = field(default_factory=dict)
    """For each column that marks a shutdown, the size below which it counts as off."""
    held: dict[str, Bools] = field(default_factory=dict)
    """For each held target, the rows of the table in which it merely repeats its last result."""
    findings: list[Finding] = field(default_factory=list)
    refusal: str = ""
    """A finding that `inspect` shows, and that rules out a fit."""
    _cache: dict[Column, Floats] = field(default_factory=dict)

    @property
    def numbers(self) -> list[str]:
        """The inputs that are not categories."""
        return [name for name in self.inputs if not self.columns[name].levels]

    @property
    def measured(self) -> list[str]:
        """The targets that are not classes."""
        return [name for name in self.targets if not self.columns[name].levels]

    def values(self, name: str, rows: Ints | None = None) -> Floats:
        """A column's codes in the remaining rows, or in `rows`. Large tables are never held twice."""
        column = self.columns[name]
        rows = self.rows if rows is None else rows
        if column not in self._cache:
            series = self.table.frame[name]
            if len(series) * len(self.columns) > _CACHED_CELLS:
                return column.codes(series.gather(rows)) if 4 * len(rows) < len(series) else column.codes(series)[rows]
            self._cache[column] = column.codes(series)
        return self._cache[column][rows]

    def sample(self, size: int) -> Ints:
        """At most `size` of the remaining rows, from all over the table and in no rhythm that a design could share."""
        if len(self.rows) <= size:
            return self.rows
        return self.rows[np.sort(np.random.default_rng(0).choice(len(self.rows), size, replace=False))]

    def lines(self, mask: Bools) -> Ints:
        return self.table.lines[self.rows[mask]]

    def may(self, kind: str, *names: str) -> bool:
        return self.keep.isdisjoint((kind, *names))

    def report(
        self, kind: str, text: str, columns: Iterable[str] = (), lines: Ints | None = None, lost: int = 0
    ) -> None:
        first = () if lines is None else tuple(np.sort(lines)[:100].tolist())
        self.findings.append(Finding(kind, text, tuple(columns), first, lost))

    def drop_rows(self, kind: str, mask: Bools, what: str, columns: Iterable[str] = (), act: bool = True) -> None:
        """Say `what` is true of the rows in `mask`, and leave them out."""
        if mask.any():
            lines = self.lines(mask)
            done = f"Left out{overrule(kind)}." if act else "Kept."
            self.report(kind, f"In {rows_at(lines)}, {what}. {done}", columns, lines, len(lines) * act)
            self.rows = self.rows[~mask] if act else self.rows

    def drop_input(self, kind: str, name: str, role: str, what: str) -> None:
        """Say `what` is true of an input, and leave it out, unless the user chose it or it is the last of any use."""
        if self.named or not self.may(kind, name) or (len(self.inputs) == 1 and role not in ("empty", "ID")):
            self.report(kind, f"{name!r} {what}. Kept as an input.", [name])
            return
        self.inputs.remove(name)
        self.left_out[name] = role
        self.report(kind, f"{name!r} {what}. Not used as an input.", [name])


def rows_at(lines: Ints) -> str:
    return f"{count(len(lines), 'row')} ({spans(lines)})"


def overrule(kind: str) -> str:
    return f" (to overrule: --keep {kind})" if kind in DECISIONS else ""
