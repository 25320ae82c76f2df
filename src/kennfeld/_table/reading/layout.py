"""Which columns a file has and what they are called, from its first rows."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import zip_longest

from kennfeld._errors import InputError
from kennfeld._table import limits
from kennfeld._table.names import squeeze, tidy, undefused, unused
from kennfeld._table.phrases import count, quoted, spans
from kennfeld._table.reading.header import Row, find_header
from kennfeld._table.reading.vocabulary import is_moment, unit_in
from kennfeld._table.table import Expected, Reading


@dataclass(frozen=True)
class Layout:
    first_line: int
    width: int
    """A filled cell beyond this many means that its row has slipped."""
    names: dict[int, str]
    """The columns to read, by position."""
    unnamed: set[str]
    valued: set[str]
    """The columns that start with numbers, dates or times."""
    units: dict[str, str]
    repeats: list[Row]
    """The rows of names and units, which paged and joined exports print again."""
    notes: list[str]


def find_layout(head: list[Row], reading: Reading, expected: Expected | None, delimiter: str | None = None) -> Layout:
    """`head` holds the first rows, with their cells stripped. A workbook has no `delimiter`."""
    rows = [row for row in head if row.filled]
    if not rows:
        raise InputError("The file is empty.")
    limits.check_columns(max(max(row.filled) + 1 for row in rows))
    header, unit_rows, start = find_header(rows, reading, expected, delimiter)
    body = rows[start:]

    width = max((len(row.cells) for row in body), default=0)
    cells = _header_cells(header, body, delimiter) if header else [""] * width
    above = rows[rows.index(header) - 1] if header and header is not rows[0] else None
    cells = _with_groups(cells, above) if above and header and above.line == header.line - 1 else cells
    if not cells:
        raise InputError("The file holds no table: neither a row of names nor rows of values.")
    positions = _choose_table(cells, body, reading, expected)
    names, notes = _name(cells, positions)
    skipped = [row.line for row in rows[:start] if row is not header and row not in unit_rows[:1]]
    if skipped:
        notes.append(f"Skipped {count(len(skipped), 'line')} of titles and notes ({spans(skipped)}).")
    if header is None:
        notes.append("No line holds names, so the columns are called 'column 1', 'column 2' and so on.")
    typed = {name: unit_rows[0].at(i).strip("[]() ") for i, name in names.items()} if unit_rows else {}
    units = {name: unit for name in names.values() if (unit := typed.get(name) or unit_in(name)) not in ("", "-", "1")}
    valued = {name for i, name in names.items() if sum((i in r.values) - (i in r.words) for r in body[:30]) > 0}
    return Layout(
        first_line=body[0].line if body else rows[-1].line + 1,
        width=len(cells),
        names=names,
        unnamed={name for i, name in names.items() if not cells[i]},
        valued=valued,
        units=units,
        repeats=[header, *unit_rows] if header else [],
        notes=notes,
    )


def _header_cells(header: Row, body: list[Row], delimiter: str | None) -> list[str]:
    """One name for each column, where the header is written differently from the rows under it."""
    cells = [tidy(cell) for cell in header.cells]
    width = Counter(max(row.filled) + 1 for row in body).most_common(1)[0][0] if body else len(cells)
    if cells[0] in ("#", "%") and len(cells) == width + 1 and delimiter in (" ", "\t") and header.cells[-1]:
        cells = cells[1:]
    if not cells[0].startswith("# of"):
        cells[0] = cells[0].removeprefix("# ")
    if len(cells) == width - 1 and delimiter not in (",", None):
        split = [i for i, cell in enumerate(body[0].cells[1:], 1) if re.fullmatch(r"\d\d?:\d\d[\d:.]*", cell)]
        if delimiter == " " and split and is_moment(body[0].cells[split[0] - 1]):
            cells.insert(split[0], "time of day")
        elif all(row.cells[0] == str(i) for i, row in enumerate(body, 1)):  # R leaves its row names unnamed.
            cells.insert(0, "")
    if delimiter == " " and len(cells) > width and all(len(row.cells) < len(cells) for row in body):
        raise InputError(
            f"Line {header.line} has {len(cells)} names for {width} columns. "
            "Where spaces separate the columns, put names that hold a space in double quotes."
        )
    return cells


def _with_groups(cells: list[str], above: Row) -> list[str]:
    """Tell equal names apart by the group names over them, and take a merged name from the row above."""
    if len(above.filled) < 2 or len(above.cells) > len(cells):
        return cells
    seen, group, named = Counter(cells), "", []
    for cell, over in zip_longest(cells, above.cells, fillvalue=""):
        group = tidy(over) or group
        named.append(
            tidy(over) if not cell else f"{group} {cell}".strip() if seen[cell] > 1 and not _dated(cell) else cell
        )
    return named


def _dated(name: str) -> bool:
    return squeeze(name) in ("date", "time", "timestamp", "datetime", "datum", "zeit")


def _choose_table(cells: list[str], body: list[Row], reading: Reading, expected: Expected | None) -> list[int]:
    """The positions of the columns to read: all of them, unless tables stand side by side."""
    tables = _side_by_side(cells, body)
    choice = reading.table if reading.table is not None or not expected or len(tables) < 2 else expected.reading.table
    if choice is None and len(tables) > 1:
        found = "; ".join(
            f"{n} starts in column {table[0] + 1} ({quoted((cells[i] for i in table), 3)})"
            for n, table in enumerate(tables[:4], 1)
        )
        raise InputError(
            f"The file holds {len(tables)} tables side by side: {found}. "
            "Choose one with table=1 (--table 1), or read them as one with table=0."
        )
    if choice and choice > len(tables):
        raise InputError(f"table is {choice}, but the file holds {count(len(tables), 'table')}.")
    return tables[choice - 1] if choice and len(tables) > 1 else list(range(len(cells)))


def _side_by_side(cells: list[str], body: list[Row]) -> list[list[int]]:
    """Groups of columns that share no rows. An empty column between them is not proof enough."""
    used = [i for i, cell in enumerate(cells) if cell or any(i in row.filled for row in body)]
    dates = [i for i in used if body and is_moment(body[0].at(i))]
    tags = [cell.rpartition(" ")[0] for cell in cells]  # As in `T1 Time`, `T1 Value`, `P2 Time`, `P2 Value`.
    paired = dates == used[::2] and all(tags[i : i + 2] == [tags[i]] * 2 != ["", ""] for i in dates)
    twins = [i for i in dates[1:] if paired or cells[i] == cells[dates[0]]]
    clocks = [i for i in twins if any(row.at(i) != row.at(dates[0]) for row in body)]
    groups: list[list[int]] = []
    for i in used:
        if not groups or i > groups[-1][-1] + 1 or i in clocks:
            groups.append([])
        groups[-1].append(i)
    if len(groups) < 2 or min(map(len, groups)) < 2:
        return [used]
    names = [{squeeze(cells[i]) for i in group} - {""} for group in groups]
    ends = [max((n for n, row in enumerate(body) if row.filled & set(group)), default=0) for group in groups]
    own_dates = all(group[0] in dates for group in groups)
    return groups if own_dates or names[0] & names[1] or max(ends) - min(ends) > 1 else [used]


def _name(cells: list[str], positions: list[int]) -> tuple[dict[int, str], list[str]]:
    taken, names, notes = {cells[i] for i in positions}, {}, []
    given: set[str] = set()
    for i in positions:
        limits.check(len(cells[i]), limits.CELL_CHARACTERS, f"The length of the name of column {i + 1}", "Shorten it.")
        name = undefused(cells[i])
        if not name or name in given:
            name = unused(name or f"column {i + 1}", taken)
            if cells[i]:
                notes.append(f"The name {cells[i]!r} is used again in column {i + 1}, which is called {name!r}.")
        names[i] = name
        given.add(name)
        taken.add(name)
    return names, notes
