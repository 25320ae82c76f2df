"""The one reader behind `read_table`, every command and the web page."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from kennfeld._errors import InputError
from kennfeld._table import limits
from kennfeld._table.names import find_all, match
from kennfeld._table.phrases import count, spans
from kennfeld._table.reading import historian, workbook
from kennfeld._table.reading.cells import Cells, Sheet, sift
from kennfeld._table.reading.delimited import open_text
from kennfeld._table.reading.interpret import Interpreter
from kennfeld._table.reading.numbers import to_numbers
from kennfeld._table.reading.totals import footer_rows
from kennfeld._table.table import Expected, Reading, Table
from kennfeld._types import Ints

Source = str | os.PathLike[str] | bytes | IO[bytes]
PARQUET_CELLS = 2_000_000
_FOREIGN = {
    (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf"): "compressed. Unpack it first",
    (
        b"%PDF",
        b"\x89PNG",
        b"\xff\xd8\xff",
        b"\x93NUMPY",
        b"SQLite format",
        b"\x89HDF",
        b"ARROW1",
        b"MATLAB 5",
        b"\x7fELF",
    ): ("not a CSV, Excel or Parquet file"),
    (
        b"<?xml",
        b"<html",
        b"<HTML",
        b"<!DOCTYPE",
        b"<!doctype",
        b"<table",
    ): "HTML or XML. Save it as xlsx or CSV in Excel",
    (b'{"', b"[{", b"{\n", b"[\n"): "JSON. Save the table as CSV, xlsx or Parquet",
}


def read_parts(source: Source, options: Reading, expected: Expected | None, whole: bool) -> Iterator[Table]:
    """The file as one table if `whole`, or else in parts that fit in memory. There is at least one."""
    if expected and expected.reading.period == "none":
        options = replace(options, period=options.period or "none")
    with _opened(source) as file:
        start = file.read(16)
        for signatures, what in _FOREIGN.items():
            if start.startswith(signatures):
                raise InputError(f"The file is {what}.")
        if options.sheet is not None and not start.startswith(workbook.SIGNATURES):
            raise InputError("sheet applies to workbooks, and this file is not one.")
        if start.startswith(b"PAR1\x15") or start == b"PAR1":
            yield from _parquet(file, options, expected, whole)
        elif start.startswith(workbook.SIGNATURES):
            yield from _tables(workbook.open_workbook(file, start[:4], options, expected), options, expected, whole)
        else:
            yield from _tables(open_text(file, options, expected, whole), options, expected, whole)


def from_frame(
    frame: pl.DataFrame, options: Reading, expected: Expected | None, source: str, first_line: int = 1
) -> Table:
    """A frame has its header and its types, so only text is looked into, and no row is skipped."""
    limits.check_columns(frame.width)
    lines = np.arange(first_line, first_line + frame.height)
    reader = Interpreter(options, expected, in_memory=True)
    find_all(options.text, frame.columns)
    if (options.period or (expected and expected.reading.period)) not in (None, "none"):
        roles = historian.long_columns(frame.columns, options.period)
        if roles is not None:
            return historian.widen(frame, lines, roles, reader, source)
    return reader.table(reader.frame(frame, lines), lines, source)


@contextmanager
def _opened(source: Source) -> Iterator[IO[bytes]]:
    if not isinstance(source, str | os.PathLike):
        data = source if isinstance(source, bytes) else source.read()
        yield io.BytesIO(data.encode() if isinstance(data, str) else data)
        return
    try:
        path = Path(source).expanduser()
        if path.is_dir():
            raise InputError(f"{source} is a folder, not a file.")
        with path.open("rb") as file:
            yield file if file.seekable() else io.BytesIO(file.read())
    except FileNotFoundError:
        raise InputError(f"There is no file {source}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror or error}.") from error


def _parquet(file: IO[bytes], options: Reading, expected: Expected | None, whole: bool) -> Iterator[Table]:
    try:
        file.seek(0)
        scan = pl.scan_parquet(file)
        names = scan.collect_schema().names()
        limits.check_columns(len(names))
        height = scan.select(pl.len()).collect().item()
        long = historian.long_columns(names, options.period)
        size = max(height, 1) if whole or long is not None else PARQUET_CELLS // max(len(names), 1)
        for start in range(0, max(height, 1), size):
            frame = scan.slice(start, size).collect()
            if long is None or not (options.period or historian.is_dated(frame)):
                yield from_frame(frame, options, expected, "Parquet", start + 1)
            else:
                reader = Interpreter(options, expected, in_memory=True)
                yield historian.widen(frame, np.arange(1, height + 1), long, reader, "Parquet")
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"The Parquet file is damaged ({str(error).splitlines()[0]}).") from error


def _tables(sheet: Sheet, options: Reading, expected: Expected | None, whole: bool) -> Iterator[Table]:
    layout, skipped = sheet.layout, dict[str, list[Ints]]()
    names = list(layout.names.values())
    find_all(options.text, names)
    reader = Interpreter(options, expected)
    reader.reading, reader.units, reader.notes = sheet.reading, dict(layout.units), list(layout.notes)
    blocks: Iterator[Cells] = (sift(block, layout, skipped) for block in sheet.blocks)
    named = [name for name in names if name not in layout.unnamed] or names
    long = historian.long_columns(named, options.period)
    if whole or long is not None:
        sure = () if long is not None or expected else sheet.numbers
        blocks = iter([_joined([_shrunk(block, sure, reader) for block in blocks], reader.reading.decimal)])
    empty = None
    for cells, following in pairwise(chain(blocks, [None])):
        assert cells is not None
        if following is None and (footer := footer_rows(cells.frame, layout.valued, guess=not expected)):
            skipped.setdefault("totals or footnote", []).append(cells.lines[-footer:])
            cells = Cells(cells.frame.head(-footer), cells.lines[:-footer])
        if empty is None:
            empty = [name for name in layout.unnamed if _is_empty(cells.frame[name])]
            reader.notes += [f"Skipped {count(len(empty), 'empty column')}."] * bool(empty)
        frame = cells.frame.drop(name for name in empty if _is_empty(cells.frame[name]))
        if frame.width != cells.frame.width - len(empty):
            raise InputError(f"A column has no name, and values only after line {cells.lines[0]}. Give it a name.")
        for kind, parts in skipped.items():
            lines = np.concatenate(parts)
            reader.notes.append(f"Skipped {count(len(lines), f'{kind} row')} ({spans(lines)}).")
        skipped.clear()
        if long is not None and (options.period or historian.is_dated(frame)):
            yield historian.widen(frame, cells.lines, long, reader, sheet.source())
            return
        frame = reader.frame(_as_text(frame, options.text), cells.lines)
        yield reader.table(frame, cells.lines, sheet.source())
        reader.notes = []


def _is_empty(series: pl.Series) -> bool:
    return series.null_count() == len(series) or (series.dtype == pl.String and not series.str.contains(r"\S").any())


def _as_text(frame: pl.DataFrame, wanted: tuple[str, ...]) -> pl.DataFrame:
    """A workbook's numbers as the labels that they were typed as."""
    names = [name for text in wanted if (name := match(text, frame.columns)) and frame[name].dtype != pl.String]
    return frame.with_columns(pl.col(names).cast(pl.String).str.strip_suffix(".0")) if names else frame


def _shrunk(cells: Cells, numbers: tuple[str, ...], reader: Interpreter) -> Cells:
    """Convert a block's sure numbers at once, as a large file would not fit in memory as text."""
    decimal = reader.reading.decimal
    texts = [cells.frame[name] for name in numbers if decimal and cells.frame[name].dtype == pl.String]
    if cells.frame.height < 2000 or not texts:
        return cells
    converted = [reader.lose(text, to_numbers(text, decimal or "."), cells.lines) for text in texts]
    return replace(cells, frame=cells.frame.with_columns(converted))


def _joined(blocks: list[Cells], decimal: str | None) -> Cells:
    """One block from many. Where a column is text in any of them, its numbers are spelt out again in the others."""
    texts = {series.name for block in blocks for series in block.frame if series.dtype == pl.String}
    spelt = pl.col(pl.Float64).cast(pl.String).str.strip_suffix(".0").str.replace(".", decimal or ".", literal=True)
    frames = [block.frame.with_columns(block.frame.select(texts).select(spelt)) for block in blocks]
    return Cells(pl.concat(frames, rechunk=False), np.concatenate([block.lines for block in blocks]))
