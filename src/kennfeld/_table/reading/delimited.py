"""Text files, cut into blocks of cells. Polars splits what is regular, and the `csv` module the rest."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from kennfeld._errors import InputError
from kennfeld._table.names import squeeze
from kennfeld._table.reading.blocks import Text
from kennfeld._table.reading.cells import Cells, Sheet
from kennfeld._table.reading.fields import find_delimiter, records
from kennfeld._table.reading.header import HEAD_ROWS, Row
from kennfeld._table.reading.layout import Layout, find_layout
from kennfeld._table.reading.numbers import DOUBTFUL, may_be_grouped
from kennfeld._table.reading.vocabulary import is_absent, is_value
from kennfeld._table.table import DELIMITERS, Expected, Reading

_PLAIN = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:([.,])[0-9]+)?(?:[eE][+-][0-9]+)?")


def open_text(file: IO[bytes], reading: Reading, expected: Expected | None, whole: bool) -> Sheet:
    text = Text(file, reading.encoding, (expected and expected.reading.encoding) or "cp1252")
    blocks = text.blocks(short_start=whole)
    first = next(blocks, b"")
    if first.count(b"\n", 0, 1 << 20) < HEAD_ROWS and whole:
        first += next(blocks, b"")
    lines = [line.decode().rstrip("\r\n") for line in islice(io.BytesIO(first), HEAD_ROWS)]
    delimiter = reading.delimiter or find_delimiter(lines)
    head = list(records(lines, delimiter, 1, strict=False))
    if delimiter == " ":
        head = _with_spaced_names(head, lines)
    layout = find_layout(head, reading, expected, delimiter)
    body = [row for row in head if row.line >= layout.first_line and row.filled]
    plain, mark = _plain_columns(body, layout, reading.text + (expected.categories if expected else ()), delimiter)
    rest = io.BytesIO(first)
    list(islice(rest, layout.first_line - 1))
    width = max([layout.width, *(len(row.cells) for row in body)])
    cells = _split(chain([rest.read()], blocks), layout, delimiter, width, plain, reading.decimal or mark)
    if whole and (reading.decimal or mark) == "." and delimiter != " " and text.is_plain():
        cells = _at_once(file, layout, delimiter, width, plain) or cells
    sure = [layout.names[i] for i in plain if len({row.at(i) for row in body}) > 12]
    separator = {character: f"{name}s" for name, character in DELIMITERS.items()}.get(delimiter, repr(delimiter))
    separated = f", separated by {separator}" * (width > 1)
    found = replace(reading, delimiter=delimiter, decimal=reading.decimal or mark)
    return Sheet(layout, cells, found, lambda: f"text ({text.encoding or 'ascii'}){separated}", tuple(sure))


def _with_spaced_names(head: list[Row], lines: list[str]) -> list[Row]:
    """In an aligned table, names may hold single spaces if wider gaps part them."""
    width = len(max(head, key=lambda row: len(row.values)).cells) if head else 0
    wide = (re.split(r"\s{2,}|\t", lines[row.line - 1].strip()) for row in head)
    return [
        Row(row.line, cells) if len(row.cells) > width == len(cells) else row
        for row, cells in zip(head, wide, strict=True)
    ]


def _plain_columns(
    body: list[Row], layout: Layout, text: tuple[str, ...], delimiter: str
) -> tuple[set[int], str | None]:
    """The columns that polars can read as numbers at once, and the decimal mark that they prove."""
    plain, proven, seen = set(), set(), set()
    kept_as_text = {squeeze(name) for name in text}
    for position, name in layout.names.items():
        cells = [cell for row in body if (cell := row.at(position))]
        found = [_PLAIN.fullmatch(cell) for cell in cells]
        if (
            not cells
            or squeeze(name) in kept_as_text
            or not all(m or is_absent(c) for m, c in zip(found, cells, strict=True))
        ):
            continue
        marks = {m[1] for m in found if m and m[1]}
        if len(marks) < 2 and not may_be_grouped(cells) and any(found) and is_value(cells[-1]):
            plain.add(position)
            seen |= marks
            proven |= {m[1] for m in found if m and m[1] and not re.match(DOUBTFUL, m[0])}
    if not proven and seen == {"."} and delimiter in ", " and not any("," in "".join(row.cells) for row in body):
        proven = seen
    if len(proven) > 1:
        return set(), None
    return plain, next(iter(proven), None)


def _at_once(file: IO[bytes], layout: Layout, delimiter: str, width: int, plain: set[int]) -> Iterator[Cells] | None:
    """A clean file needs no copy of its bytes. None if it turns out not to be clean."""
    frame = _polars(Path(file.name).absolute(), delimiter, width, plain, ".", layout.first_line - 1)
    if frame is None:
        return None
    return iter([_named(Cells(frame, np.arange(frame.height) + layout.first_line), layout, delimiter)])


def _polars(
    source: bytes | Path, delimiter: str, width: int, typed: set[int], mark: str | None, skip: int = 0
) -> pl.DataFrame | None:
    try:
        return pl.read_csv(
            source,
            has_header=False,
            schema={str(i): pl.Float64 if i in typed else pl.String for i in range(width)},
            separator=delimiter,
            decimal_comma=mark == ",",
            skip_lines=skip,
            missing_columns="insert",
            glob=False,
        )
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None


def _named(cells: Cells, layout: Layout, delimiter: str) -> Cells:
    _check_widths(cells, layout, delimiter)
    return Cells(pl.DataFrame([cells.frame.to_series(i).alias(name) for i, name in layout.names.items()]), cells.lines)


def _split(
    blocks: Iterator[bytes], layout: Layout, delimiter: str, width: int, plain: set[int], mark: str | None
) -> Iterator[Cells]:
    line = layout.first_line
    for block in blocks:
        cells = _split_regular(block, delimiter, width, plain, mark, line)
        if cells is None:
            cells = _split_irregular(block, delimiter, width, line)
        yield _named(cells, layout, delimiter)
        line += block.count(b"\n") if b'"' in block else cells.frame.height


def _split_regular(
    block: bytes, delimiter: str, width: int, plain: set[int], mark: str | None, line: int
) -> Cells | None:
    quotes = b'"' in block
    if not block or (quotes and (delimiter == " " or _has_stray_quotes(block, delimiter))):
        return None
    if delimiter == " ":
        block = b"\n".join([b" ".join(row.split()) for row in block.split(b"\n")])
    for typed in (plain, set()):
        frame = _polars(block, delimiter, width, typed, mark)
        if frame is None:
            continue
        texts = frame.select(pl.col(pl.String))
        # Polars takes a point for a decimal mark even among decimal commas, so each point must be in a text cell.
        if typed and mark != "." and b"." in block and block.count(b".") != _occurrences(texts, ".").sum():
            continue
        lines = np.arange(line, line + frame.height)
        if quotes and (breaks := block.count(b"\n", 0, -1) + 1 - frame.height):
            inside = _occurrences(texts, "\n")
            if inside.sum() != breaks:
                return None
            lines += np.cumsum(inside) - inside
        return Cells(frame, lines)
    return None


def _has_stray_quotes(block: bytes, delimiter: str) -> bool:
    """An unpaired one, one after a space, or one alone in its cell."""
    mark = pl.escape_regex(delimiter)
    stray = rf'(?m){mark} "|(?:^|{mark}) *" *(?:{mark}|\r?$)'
    return bool(block.count(b'"') % 2 or pl.Series([block.decode()]).str.contains(stray).item())


def _occurrences(texts: pl.DataFrame, character: str) -> np.ndarray:
    counts = [series.str.count_matches(character, literal=True).fill_null(0).to_numpy() for series in texts]
    return np.asarray(np.sum(counts, axis=0, dtype=np.int64))


def _split_irregular(block: bytes, delimiter: str, width: int, line: int) -> Cells:
    lines = [row.rstrip("\r") for row in block.decode().removesuffix("\n").split("\n")] if block else []
    rows = list(records(lines, delimiter, line, strict=True))
    columns = {str(i): [row.at(i) or None for row in rows] for i in range(width)}
    columns[str(width)] = ["".join(row.cells[width:]) or None for row in rows]
    frame = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    return Cells(frame, np.array([row.line for row in rows], dtype=np.int64))


def _check_widths(cells: Cells, layout: Layout, delimiter: str) -> None:
    """A row with a cell too many has slipped, and so has one with too few where spaces cannot mark a gap."""
    frame = cells.frame
    slipped = [series.cast(pl.String).str.strip_chars() != "" for series in frame.get_columns()[layout.width :]]
    if delimiter == " ":
        slipped.append(frame[:, 0].is_not_null() & frame[:, layout.width - 1].is_null())
    for index in sorted({int(i) for mask in slipped for i in mask.arg_true().head(1000)}):
        row = [str(cell) for cell in frame.row(index) if cell is not None]
        if row[0].startswith("#") and not is_absent(row[0]):
            continue
        if delimiter == " " and not any(map(is_value, row[:2])) and not any(map(is_value, row[-2:])):
            continue
        if delimiter == " ":
            raise InputError(
                f"Line {cells.lines[index]} does not have {layout.width} cells, and spaces do not show which is which. "
                "Write NA for an empty cell, and put text that holds a space in double quotes."
            )
        raise InputError(
            f"Line {cells.lines[index]} has more cells than the {layout.width} that the header names. "
            f"Put cells that hold {delimiter!r} in double quotes, or choose the header line (--header) or --delimiter."
        )
