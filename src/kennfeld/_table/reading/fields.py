"""Lines of text as fields, and the mark that parts them."""

import csv
import re
from collections.abc import Iterator
from itertools import takewhile

import numpy as np

from kennfeld._errors import InputError
from kennfeld._table import limits
from kennfeld._table.reading.header import Row
from kennfeld._table.reading.vocabulary import is_absent, is_moment, is_value


def records(lines: list[str], delimiter: str, first_line: int, strict: bool) -> Iterator[Row]:
    if delimiter == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    spaces = re.compile(rf'" +(?={re.escape(delimiter)}|$)')
    feed = ((spaces.sub('"', line) if '" ' in line and delimiter != " " else line) + "\n" for line in lines)
    reader = csv.reader(feed, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = first_line
    try:
        for cells in reader:
            if _are_rows(lines[line - first_line : reader.line_num], delimiter):
                raise InputError(
                    f'A lone " in line {line} would join rows. If it is a ditto mark, write out the value.'
                )
            yield Row(line, [cell.strip() for cell in cells])
            line = first_line + reader.line_num
    except csv.Error as error:
        long = f"is longer than the limit of {limits.CELL_CHARACTERS:,} characters, or " * ("limit" in str(error))
        raise InputError(f"A cell in line {line} {long}has a quote that is not closed at its end.") from error


def _are_rows(lines: list[str], delimiter: str) -> bool:
    """Whether the lines of one record are rows of their own, the first with a quote alone in its cell."""
    if len(lines) < 2 or delimiter == " " or '"' not in map(str.strip, lines[0].split(delimiter)):
        return False
    return lines[0].count(delimiter) == lines[1].count(delimiter)


def find_delimiter(lines: list[str]) -> str:
    """The mark that leaves most digits in cells that are complete numbers or dates.

    A general sniffer goes by row lengths, and so splits at decimal commas and at the space in a timestamp.
    """
    filled = [line.strip(" ")[:1000] for line in lines if line.strip()]
    if _is_one_column([line.strip('"\t') for line in filled]):
        return "\t"  # Any mark but the comma, which is part of the numbers.
    rows = {mark: [next(records([line], mark, 1, strict=False)) for line in filled[-20:]] for mark in ",\t;| "}
    shares = {mark: np.array([_share_in_values(row) for row in split]) for mark, split in rows.items()}
    splits = {mark: sum(len(row.cells) > 1 for row in rows[mark]) for mark in ",\t;|"}
    best = max(splits, key=lambda mark: (round(shares[mark].sum(), 3), splits[mark]))
    if _has_header(filled, best):
        return best
    ours, spaces = shares[best], shares[" "]
    if not ours.any():
        return " " if spaces.any() and (2 * splits[best] < len(ours) or len(rows[" "][-1].values) > 1) else best
    both = (ours > 0) & (spaces > 0)  # Titles hold spaces too, so spaces must win on the same lines, or on far more.
    better = spaces[both].sum() > ours[both].sum() + 1e-9 and spaces.sum() >= ours.sum() - 1
    return " " if better or spaces.sum() > 2 * ours.sum() + 2 else best


def _has_header(lines: list[str], mark: str) -> bool:
    """Whether a line of names has as many of these marks as every line below it, which spaces in cells cannot fake."""
    alike = list(takewhile(lambda line: line.count(mark) == lines[-1].count(mark) > 0, reversed(lines)))
    names = alike[-1].split(mark) if len(alike) > 2 else []
    return bool(names) and not alike[-1].startswith("#") and all(name.strip(' "')[:1].isalpha() for name in names)


def _is_one_column(lines: list[str]) -> bool:
    if not lines or not is_value(lines[-1]):
        return False
    start = next(i for i, line in enumerate(lines) if is_value(line))
    alone = (
        is_moment(line) or is_absent(line) or (is_value(line) and not re.search("[ \t]", line))
        for line in lines[start:]
    )
    return start > 0 and "," not in lines[start - 1] and sum(alone) > 0.8 * (len(lines) - start)


def _share_in_values(row: Row) -> float:
    digits = [sum(map(str.isdigit, cell)) for cell in row.cells]
    return sum(digits[i] for i in row.values) / max(sum(digits), 1) if len(row.cells) > 1 else 0
