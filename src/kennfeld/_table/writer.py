"""Results as CSV, xlsx or Parquet files, in which no text is a formula."""

import codecs
import datetime as dt
import math
import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl

from kennfeld._errors import InputError
from kennfeld._files import replacing
from kennfeld._table import limits
from kennfeld._table.frames import to_frame
from kennfeld._table.names import unused

_EXCEL_ROWS = 1_048_575
_FORMULA = r"^\s*[=@]|^[\t\r]|^\s*[+-]."
_NUMBER = r"^\s*[+-][0-9.,]+(?:[eE][+-]?[0-9]+)?\s*$"


def write_table(frames: Any, path: str | os.PathLike[str]) -> None:
    """Write a table, or an iterator of its parts, in the format of the file's ending. A failure leaves the old file."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".tsv", ".xlsx", ".parquet"):
        raise InputError(f"Cannot write {path}: its name must end in .csv, .tsv, .xlsx or .parquet.")
    parts = map(to_frame, frames if hasattr(frames, "__next__") else [frames])
    with replacing(path) as draft:
        try:
            if suffix == ".xlsx":
                _write_workbook(parts, draft)
            elif suffix == ".parquet":
                _write_parquet(parts, draft)
            else:
                _write_text(parts, draft, "\t" if suffix == ".tsv" else ",")
        except pl.exceptions.PolarsError as error:
            raise InputError(f"Cannot write {path}: {str(error).splitlines()[0]}.") from error


def beside(
    given: pl.DataFrame, results: pl.DataFrame, targets: Iterable[str], reserved: Iterable[str] = ()
) -> pl.DataFrame:
    """The user's columns, then the results. One whose name a result needs becomes `T_measured` or `name_given`.

    >>> beside(pl.DataFrame({"x": [1], "y": [2]}), pl.DataFrame({"y": [2.1]}), ["y"]).columns
    ['x', 'y_measured', 'y']
    """
    needed = {name.casefold() for name in (*results.columns, *reserved)}
    measured = {name.casefold() for name in targets if f"{name}_error" not in given.columns}  # Or a past prediction.
    taken, renames = {*given.columns, *results.columns}, {}
    for name in given.columns:
        if name in results.columns or name in reserved or name.casefold() in needed & measured:
            renames[name] = unused(f"{name}_{'measured' if name.casefold() in measured else 'given'}", taken)
            taken.add(renames[name])
    return given.rename(renames).hstack(results)


def _write_text(parts: Iterable[pl.DataFrame], path: Path, separator: str) -> None:
    """Excel needs a byte-order mark to read UTF-8. Plain ASCII goes without, since some scripts trip over it."""
    plain = True
    with path.open("wb") as file:
        for number, frame in enumerate(parts):
            header = [pl.DataFrame({str(i): [name] for i, name in enumerate(frame.columns)})] * (number == 0)
            for rows in (*header, frame):
                cells = pl.DataFrame({str(i): _defused(_flat(series)) for i, series in enumerate(rows)})
                cells.write_csv(file, include_header=False, separator=separator, time_format="%H:%M:%S%.f")
                plain &= not any(s.dtype == pl.String and s.str.contains("[^[:ascii:]]").any() for s in cells)
    if not plain:  # Only the last part can tell.
        with replacing(path) as draft, path.open("rb") as text, draft.open("wb") as marked:
            marked.write(codecs.BOM_UTF8)
            shutil.copyfileobj(text, marked)


def _flat(series: pl.Series) -> pl.Series:
    """A column in a type that a cell can hold."""
    if series.dtype == pl.Duration:
        return series.dt.to_string("iso")
    if isinstance(series.dtype, pl.List) and not series.dtype.inner.is_nested():
        return series.cast(pl.List(pl.String)).list.join(" | ")
    if series.dtype.is_nested() or series.dtype in (pl.Object, pl.Binary):
        return pl.Series(series.name, [None if cell is None else str(cell) for cell in series.to_list()], pl.String)
    if series.dtype.is_float():
        return series.fill_nan(None)
    return series.cast(pl.String) if series.dtype in (pl.Categorical, pl.Enum) else series


def _defused(series: pl.Series) -> pl.Series:
    """A leading apostrophe keeps a spreadsheet from running text. The reader takes it off again."""
    if isinstance(series.dtype, pl.Datetime):
        return series.dt.to_string("%Y-%m-%d %H:%M:%S%.f" + ("%:z" if series.dtype.time_zone else ""))
    if series.dtype != pl.String:
        return series
    risky = (series.str.contains(_FORMULA) & ~series.str.contains(_NUMBER)).fill_null(False)
    return ("'" + series).zip_with(risky, series).alias(series.name) if risky.any() else series


def _write_parquet(parts: Iterable[pl.DataFrame], path: Path) -> None:
    """Parts wait on disk until all are known, as a column of whole numbers may turn to fractions or text later."""
    with tempfile.TemporaryDirectory(prefix=".parts", dir=path.parent) as folder:
        files, types = [], dict[str, list[pl.Series]]()
        for number, frame in enumerate(parts):
            files.append(Path(folder, f"{number}.arrow"))
            frame.write_ipc(files[-1], compression="lz4")
            for series in frame:
                blank = series.dtype == pl.String and series.null_count() == len(series)
                types.setdefault(series.name, []).append(series.clear().cast(pl.Null) if blank else series.clear())
        schema = {name: _common_type(empties) for name, empties in types.items()}
        scans = [pl.scan_ipc(file, glob=False).cast(schema) for file in files]  # type: ignore[arg-type]
        pl.concat(scans, parallel=False).sink_parquet(path)


def _common_type(empties: list[pl.Series]) -> pl.DataType:
    kinds = {series.dtype for series in empties} - {pl.Null()}
    if len(kinds) > 1 and not (all(kind.is_numeric() for kind in kinds) or all(kind.is_temporal() for kind in kinds)):
        return pl.String()
    common = pl.concat([series.to_frame() for series in empties], how="vertical_relaxed").dtypes[0]
    return pl.String() if common == pl.Null else common


def _write_workbook(parts: Iterable[pl.DataFrame], path: Path) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import XlsxFileError

    try:
        with Workbook(path, {"constant_memory": True, "remove_timezone": True, "use_zip64": True}) as book:
            sheet = book.add_worksheet()
            looks = {dt.datetime: "yyyy-mm-dd hh:mm:ss", dt.date: "yyyy-mm-dd", dt.time: "hh:mm:ss"}
            formats = {kind: book.add_format({"num_format": look}) for kind, look in looks.items()}
            sheet.freeze_panes(1, 0)
            row = 0
            for frame in parts:
                limits.check(
                    row + frame.height, _EXCEL_ROWS, "The number of rows for one sheet", "Write CSV or Parquet."
                )
                for column, series in enumerate(frame if row == 0 else ()):
                    sheet.set_column(
                        column, column, max(19 if series.dtype == pl.Datetime else 11, min(len(series.name) + 2, 40))
                    )
                    _write_cell(sheet, 0, column, series.name, formats)
                for cells in pl.DataFrame({str(i): _flat(series) for i, series in enumerate(frame)}).iter_rows():
                    row += 1
                    for column, cell in enumerate(cells):
                        _write_cell(sheet, row, column, cell, formats)
    except XlsxFileError as error:
        raise OSError(str(error)) from error


def _write_cell(sheet: Any, row: int, column: int, cell: Any, formats: dict[type, Any]) -> None:
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif (isinstance(cell, float) and math.isfinite(cell)) or (isinstance(cell, int) and abs(cell) < 10**15):
        sheet.write_number(row, column, cell)
    elif type(cell) in formats:
        sheet.write_datetime(row, column, cell, formats[type(cell)])
    elif cell is not None:
        text = str(cell)
        limits.check(
            len(text), limits.CELL_CHARACTERS, f"The length of a cell in row {row + 1}", "Write CSV or Parquet."
        )
        if text.startswith("<r>"):  # XlsxWriter would take this for its own markup.
            sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            sheet.write_string(row, column, text)
