"""The first rows of a prediction or a simulation, for a terminal."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from kennfeld._table import Column
from kennfeld._table.column import label
from kennfeld._table.phrases import count
from kennfeld._text import grid, number, titled

SHOWN_ROWS = 100


def preview(targets: Sequence[Column], confidence: float, first: list[tuple[int, dict[str, Any]]], rows: int) -> str:
    """`first` holds the line and the results of each row to show, and `rows` counts them all."""
    share = f"{100 * confidence:g} %"
    header = ["line"]
    for column in targets:
        name = titled(column.name, column.unit)
        header += [name, "chance wrong", f"{share} set"] if column.levels else [name, "error", f"{share} interval"]
    cells = [[*header, "familiarity", "known"]]
    for line, row in first:
        outcomes = chain.from_iterable(_cells(column, row) for column in targets)
        cells.append([str(line), *outcomes, f"{row['familiarity']:.2f}", "yes" if row["known"] else "NO"])
    problems = [row.get("problem") or "" for _, row in first]
    remarks = zip(grid(cells, left=0).split("\n"), ["problem" * any(problems), *problems], strict=False)
    lines = [f"{text}  {remark}".rstrip() for text, remark in remarks]
    if rows > len(first):
        lines.append(f"... and {count(rows - len(first), 'more row')}. Use -o FILE to get them all.")
    return "\n".join([*lines, ""])


def _cells(column: Column, row: dict[str, Any]) -> list[str]:
    value, error = row[column.name], row[f"{column.name}_error"]
    if column.levels:
        return [label(value), f"{100 * error:.0f} %", " | ".join(map(label, row[f"{column.name}_set"]))]
    value, low, high = (number(row[column.name + end], 3, scale=error) for end in ("", "_low", "_high"))
    return [value, number(error, 2), f"{low} to {high}"]
