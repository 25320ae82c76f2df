"""Results as plain text and as plain data, for `print`, `--json` and HTTP alike."""

import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any


def number(value: float, digits: int = 4, scale: float | None = None) -> str:
    """A number to `digits` significant figures, or to as many as are needed to see a change of `scale`.

    >>> number(1234.567), number(0.000123456), number(1000000.126, scale=0.5)
    ('1235', '0.0001235', '1000000.13')
    """
    if not math.isfinite(value) or value == 0:
        return f"{value + 0.0:g}"
    decimals = digits - 1 - math.floor(math.log10(abs(value)))
    if scale and math.isfinite(scale):
        decimals = max(decimals, 1 - math.floor(math.log10(abs(scale))))
    if decimals > 9 or abs(value) >= 1e15:
        return f"{value:.{digits}g}"
    text = f"{value:.{max(decimals, 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def percent(share: float) -> str:
    """A chance that is never rounded up to certainty.

    >>> percent(0.9), percent(0.975), percent(0.9999), percent(0.001)
    ('90 %', '97.5 %', 'over 99 %', 'under 1 %')
    """
    if not 0.01 <= share <= 0.99:
        return "over 99 %" if share > 0.99 else "under 1 %"
    return f"{100 * share:.{1 if share > 0.97 else 0}f}".removesuffix(".0") + " %"


def listed(items: Iterable[str]) -> str:
    """
    >>> listed(["a", "b", "c"])
    'a, b and c'
    """
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def setting(value: Any) -> str:
    """A setting with all its digits, since those are what was checked."""
    return "missing" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)


def titled(name: str, unit: str) -> str:
    """A column's name with its unit, unless the name says it already.

    >>> titled("feed", "t/h"), titled("feed (t/h)", "t/h"), titled("ratio", "")
    ('feed [t/h]', 'feed (t/h)', 'ratio')
    """
    return name if not unit or f"({unit}" in name or f"[{unit}" in name else f"{name} [{unit}]"


def grid(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Rows of cells as aligned text. The first `left` columns are flush left, the others flush right.

    >>> print(grid([["", "kg"], ["water", "132"]]))
            kg
    water  132
    """
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if i < left else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )


def plain(value: Any) -> Any:
    """A result as JSON's types: its public fields, tables as lists of rows, and null for NaN and infinity."""
    if value is None or isinstance(value, str | bool | int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if dataclasses.is_dataclass(value):
        names = (field.name for field in dataclasses.fields(value) if not field.name.startswith("_"))
        return {name: plain(getattr(value, name)) for name in names}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "to_dicts"):
        return plain(value.to_dicts())
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
