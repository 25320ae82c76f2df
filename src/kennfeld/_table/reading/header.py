"""Where a table starts among the first rows of a file: below titles, the row of names, and perhaps one of units."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from kennfeld._errors import InputError
from kennfeld._table.names import squeeze
from kennfeld._table.reading.vocabulary import is_absent, is_censored, is_unit, is_value
from kennfeld._table.table import Expected, Reading

HEAD_ROWS = 300


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]

    @cached_property
    def filled(self) -> set[int]:
        return {i for i, cell in enumerate(self.cells) if cell}

    @cached_property
    def values(self) -> set[int]:
        return {i for i in self.filled if is_value(self.cells[i])}

    @cached_property
    def words(self) -> set[int]:
        return {i for i in self.filled - self.values if not (is_absent(self.cells[i]) or is_censored(self.cells[i]))}

    def at(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""


def find_header(
    rows: list[Row], reading: Reading, expected: Expected | None, delimiter: str | None
) -> tuple[Row | None, list[Row], int]:
    """Among rows that are not empty: the names, the units, and the index of the first row of data."""
    typical = max(reversed(rows[:: len(rows) // 40 + 1] + rows[-2:]), key=lambda row: len(row.values))
    start = _first_data(rows, typical)
    at = None if reading.header == 0 else _best_header(rows[:start], typical, delimiter)
    given = _given_header(rows, reading, expected)
    if given is not None and given != at:
        at, start = given, given + 1
    if at is None:
        return None, [], start
    units = [i for i in range(at + 1, min(max(start, at + 2), len(rows))) if _is_units(rows[i], typical)]
    if not units and start > at + 1 and (below := rows[at + 1]).words and below.filled <= rows[at].filled:
        short = all(len(cell) <= 10 and not re.search(r"\d\d", cell) for cell in below.cells)
        if short and below.filled != {0}:  # Short words in the place of units are units that we do not know.
            units = [at + 1]
    return rows[at], [rows[i] for i in units], max([start, *(i + 1 for i in units)])


def _given_header(rows: list[Row], reading: Reading, expected: Expected | None) -> int | None:
    """The row that the user named, or the first that holds most of a model's columns."""
    if reading.header:
        found = next((i for i, row in enumerate(rows) if row.line == reading.header), None)
        if found is None:
            raise InputError(f"header is {reading.header}, but that line is empty or beyond the first {HEAD_ROWS}.")
        return found
    if expected is None or reading.header == 0:
        return None
    wanted = {squeeze(name) for name in expected.numbers + expected.categories}
    hits = [len(wanted & set(map(squeeze, row.cells))) for row in rows[:40]]
    return hits.index(max(hits)) if 2 * max(hits) >= max(len(wanted), 3) else None


def _first_data(rows: list[Row], typical: Row) -> int:
    """The index of the first row that is built like the `typical` row, which is the one richest in values."""
    columns = typical.values
    if not columns:  # Text only: the names are in the first of the fullest rows.
        return 1 + max(range(len(rows)), key=lambda i: (len(rows[i].filled), -i))

    def is_data(row: Row) -> bool:
        remark = row.cells[0].endswith(":") or (row.cells[0].startswith("#") and 0 in row.words & columns)
        return len(row.values & columns) > len(row.words & columns) and not remark

    start, fullest = _after_details(rows, is_data), 0
    # Export details may look like data, but then a fuller row of names follows.
    for i, row in enumerate(rows[start:], start):
        if is_data(row) and len(row.filled) >= len(typical.filled):
            break
        if not is_data(row) and len(row.filled) > fullest:
            start = i
        fullest = max(fullest, len(row.filled))
    first = next((i for i in range(start, len(rows)) if is_data(rows[i])), len(rows))
    body = rows[first + 1 :]
    named = any(2 * len(row.filled) > len(typical.filled) for row in rows[start:first])
    if not named and body and _is_numbered_header(rows[first], body):
        return first + 1
    levels = {(i, row.at(i)) for row in rows[first:] for i in typical.words}
    while first > start + 1 and _is_poor_data(rows[first - 1], typical, levels):
        first -= 1
    return first


def _after_details(rows: list[Row], is_data: Callable[[Row], bool]) -> int:
    """Pass over pairs such as `Rows, 30` that an empty line parts from a longer table of two columns."""
    for i, (before, row) in enumerate(pairwise(rows[:30]), 1):
        if len(before.filled) > 2 or 0 not in before.words:
            break
        if row.line > before.line + 1 and len(row.words) > 1 and not is_data(row) and len(rows) > 2 * i:
            return i if is_data(rows[i + 1]) and all(row.cells != r.cells for r in rows[:i]) else 0
    return 0


def _is_poor_data(row: Row, typical: Row, levels: set[tuple[int, str]]) -> bool:
    """Whether a row between the names and the first clear data is an observation that lacks most values."""
    words = [row.cells[i] for i in row.words & typical.values]
    if _is_units(row, typical) or _is_ruler(row):
        return False
    known_level = any((i, row.cells[i]) in levels for i in row.words - typical.values)
    one_status = len(words) > 1 == len(set(words)) and bool(typical.words) and typical.words <= row.filled
    return known_level or one_status or not words or len(row.values & typical.values) >= len(words)


def _is_numbered_header(row: Row, body: list[Row]) -> bool:
    """Names may be numbers, such as wavelengths. Then the others are words over values, or all count upwards."""
    sample = body[:30]
    if any(all(i in other.values for other in sample) for i in row.words):
        return True
    numbers = [row.cells[i] for i in sorted(row.values)]
    if len(numbers) < 3 - bool(row.words) or not all(cell.isdecimal() for cell in numbers):
        return False
    fractions = sum(not other.at(i).isdecimal() for other in sample for i in row.values)
    return fractions > 0.8 * len(sample) * len(numbers) and all(int(a) < int(b) for a, b in pairwise(numbers))


def _best_header(above: list[Row], typical: Row, delimiter: str | None) -> int | None:
    """Of the rows above the data, the last that names most columns, unless it only describes the row over it."""
    best, most = None, len(typical.filled) + 1 if len(typical.filled) > 2 else 2 * len(typical.filled)
    for i, row in enumerate(above):
        naming = row.filled & typical.filled
        score = len(naming) + len({row.cells[position] for position in naming})
        if best is None and naming and len(row.cells) == len(typical.cells) == 2 and not row.cells[0]:
            score = most  # A pandas index and one column.
        prose = delimiter == " " and abs(len(row.cells) - len(typical.cells)) > 1
        if prose or _is_ruler(row):
            continue
        if best is not None and above[i - 1].line == row.line - 1:
            twin = score == most > 4 and len(row.cells) == len(above[best].cells) and not above[best].values
            if _is_units(row, typical) or (twin and not _is_remark(above[best].cells[0]) and delimiter != " "):
                continue
        if score >= most:
            best, most = i, score
    return best


def _is_ruler(row: Row) -> bool:
    return all(re.fullmatch(r":?(-{3,}|={3,}):?", row.cells[i]) for i in row.filled)


def _is_remark(cell: str) -> bool:
    return cell.endswith(":") or cell.startswith("# ")


def _is_units(row: Row, typical: Row) -> bool:
    cells = [row.cells[i] for i in row.filled & typical.filled - typical.words if row.cells[i] not in ("-", "1")]
    units = sum(is_unit(cell) or cell[0] + cell[-1] in ("[]", "()") for cell in cells if not is_value(cell))
    dashes = all(row.cells[i] == "-" for i in row.filled)
    return (units > 0 or dashes) and 3 * units >= len(cells) and not any(map(is_value, cells))
