"""Excel workbooks."""

import datetime as dt
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import IO, Any

import numpy as np
import polars as pl

from kennfeld._errors import InputError, suggestion
from kennfeld._table import limits
from kennfeld._table.names import match
from kennfeld._table.phrases import quoted
from kennfeld._table.reading.cells import Cells, Sheet
from kennfeld._table.reading.header import HEAD_ROWS, Row
from kennfeld._table.reading.layout import find_layout
from kennfeld._table.reading.numbers import spelt
from kennfeld._table.table import Expected, Reading

Grid = list[list[Any]]
EXCEL_2_TO_4 = (b"\x09\x00\x04\x00", b"\x09\x02\x06\x00", b"\x09\x04\x06\x00")
SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", *EXCEL_2_TO_4)


def open_workbook(file: IO[bytes], signature: bytes, reading: Reading, expected: Expected | None) -> Sheet:
    from python_calamine import CalamineError

    try:
        if signature.startswith(b"PK"):
            _check_size(file)
        file.seek(0)
        sheets, hidden = _early_sheets(file) if signature in EXCEL_2_TO_4 else _sheets(file)
        name, grid = _choose(sheets, hidden, reading.sheet, expected.reading.sheet if expected else None)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise InputError(f"The file is damaged, protected by a password, or not a workbook ({error}).") from error
    layout = find_layout(_head(grid), reading, expected)
    if len(sheets) > 1 and reading.sheet is None:
        others = quoted(other for other in sheets if other != name)
        layout.notes.insert(0, f"Read the sheet {name!r}. To read another ({others}), use sheet= (--sheet).")
    body = grid[layout.first_line - 1 :]
    frame = pl.DataFrame([_series(title, [row[i] for row in body]) for i, title in layout.names.items()])
    cells = Cells(frame, np.arange(len(body)) + layout.first_line)
    return Sheet(layout, iter([cells]), replace(reading, sheet=name), lambda: f"workbook, sheet {name!r}")


def _sheets(file: IO[bytes]) -> tuple[dict[str, Callable[[], Grid]], set[str]]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(file)

    def grid(name: str) -> Grid:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        rows = sheet.to_python(skip_empty_area=False)
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():  # A label merged down holds for each row.
            for row in rows[top + 1 : bottom + 1]:
                if left < len(row) and any(cell != "" for cell in row):
                    row[left] = rows[top][left]
        return rows

    found = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    hidden = {sheet.name for sheet in found if sheet.visible != SheetVisibleEnum.Visible}
    return {sheet.name: partial(grid, sheet.name) for sheet in found}, hidden


def _early_sheets(file: IO[bytes]) -> tuple[dict[str, Callable[[], Grid]], set[str]]:
    """Calamine starts with Excel 5, but instruments still write the formats before it."""
    import xlrd

    try:
        book = xlrd.open_workbook(file_contents=file.read(), logfile=io.StringIO())
    except Exception as error:  # A damaged file raises whatever the parser trips over.
        raise InputError(f"The workbook is damaged ({error}).") from error

    def value(cell: Any) -> Any:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        return "" if cell.ctype == xlrd.XL_CELL_ERROR else cell.value

    sheet = book.sheet_by_index(0)
    return {sheet.name: lambda: [[value(cell) for cell in row] for row in sheet.get_rows()]}, set()


def _choose(
    sheets: dict[str, Callable[[], Grid]], hidden: set[str], wanted: str | None, usual: str | None
) -> tuple[str, Grid]:
    """The wanted sheet, or else the first that holds a table of values, which passes over covers and notes."""
    if wanted is not None:
        name = match(wanted, sheets) or {str(n): name for n, name in enumerate(sheets, 1)}.get(wanted)
        if name is None:
            raise InputError(f"The workbook has no sheet {wanted!r}. {suggestion(wanted, sheets)}")
        return name, sheets[name]()
    best: tuple[str, Grid] = ("", [])
    most = -1
    for name in sorted(sheets, key=lambda name: (name != usual, name in hidden)):
        grid = sheets[name]()
        values = sum(len(row.values) for row in _head(grid[:60]) if len(row.filled) > 1) if grid else -1
        if values > 2 * most and grid and (name not in hidden or most < 0):
            best, most = (name, grid), values
        if most >= 30 or (name == usual and most > 0):
            break
    return best


def _head(grid: Grid) -> list[Row]:
    return [Row(line, [_text(cell).strip() for cell in row]) for line, row in enumerate(grid[:HEAD_ROWS], 1)]


def _series(name: str, cells: list[Any]) -> pl.Series:
    if all(type(cell) in (float, int) or cell == "" for cell in cells):
        return pl.Series(name, [None if cell == "" else cell for cell in cells], dtype=pl.Float64)
    return pl.Series(name, [_text(cell) or None for cell in cells], dtype=pl.String)


def _text(cell: Any) -> str:
    return f"{spelt(cell.total_seconds())} s" if isinstance(cell, dt.timedelta) else spelt(cell)


def _check_size(file: IO[bytes]) -> None:
    """Calamine holds a sheet as a full grid, so one stray cell in a far corner would exhaust the memory."""
    remedy = "Save the table as CSV or Parquet."
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        limits.check(sum(m.file_size for m in members), limits.WORKBOOK_BYTES, "The unpacked size in bytes", remedy)
        for member in members:
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member.filename):
                with archive.open(member) as xml:
                    cells = _extent(iter(partial(xml.read, 1 << 20), b""))
                limits.check(
                    cells, limits.SHEET_CELLS, "The number of cells that a sheet spans", f"Delete stray cells. {remedy}"
                )


def _extent(pieces: Iterator[bytes]) -> int:
    """Rows times columns up to the last filled cell, taking a sheet to be at least 26 columns wide."""
    rows, letters, tail = 0, {b"Z"}, b""
    for piece in pieces:
        xml, tail = tail + piece, piece[-200:]
        letters.update(re.findall(rb' r="([A-Z]{2,3})[0-9]+"[^>/]*>', xml))
        start = xml.rfind(b' r="', 0, max(xml.rfind(b"c>"), 0))
        if last := re.match(rb' r="[A-Z]+([0-9]{1,12})"', xml[start : start + 24]):
            rows = max(rows, int(last[1]))
    return rows * max(reduce(lambda total, letter: 26 * total + letter - 64, column, 0) for column in letters)
