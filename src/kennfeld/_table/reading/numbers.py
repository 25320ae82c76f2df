"""Numbers as people write them: either decimal mark, thousands marks, odd minus signs, a unit beside them."""

import math
import re

import polars as pl

from kennfeld._table.reading.vocabulary import BLANK, CENSORED, COMPARISON, FAULT, NAMED_LIMIT, UNDETECTED, is_unit

PURE = 95
"""From this limit up to 100, a result above it is usually a purity."""
DOUBTFUL = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_GRAMMAR = {
    mark: rf"^[+-]?(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{other}][0-9]{{3}})+)(?:[{mark}][0-9]*)?(?:[eE][+-]?[0-9]+)?$"
    for mark, other in (".,", ",.")
}
_OTHER = {".": ",", ",": "."}
_NOT_PLAIN = r"[^0-9.,eE+-]|-$"
_BESIDE = re.compile(
    r"[+\-−]?(?P<before>[€$£]) ?[\d.,-]+|[+\-−]?[\d.,]*\d(?:\s\d{3}[\d.,]*)*(?P<after>\s?[^\d\s.,].{0,12})"
)


def to_numbers(text: pl.Series, decimal: str, unit: str = "") -> pl.Series:
    """Null where a cell is no number. `decimal` decides only for cells such as 1.200, which have two readings.

    A result below a limit counts as half of it, as is usual in labs, and one above a limit as the limit.
    A purity such as >99.9 counts as halfway to 100.

    >>> to_numbers(pl.Series(["<0.1", "> 100", "<-5", "<LOD", "<LOQ (0,2)", ">99"]), ".").to_list()
    [0.05, 100.0, -5.0, 0.0, 0.1, 99.5]
    >>> to_numbers(pl.Series(["1.200", "5,5", "3.25", "(7)", "1 234,5 kg", "Bad Input"]), ",", "kg").to_list()
    [1200.0, 5.5, 3.25, -7.0, 1234.5, None]
    """
    values = text.cast(pl.Float64, strict=False) if decimal == "." else _read(text, decimal)
    if values.null_count() > text.null_count():
        rest = (values.is_null() & text.is_not_null()).arg_true()
        rest = rest.filter(text.gather(rest).str.contains(rf"\d|(?i:inf)|{UNDETECTED}"))
        if rest.is_empty():
            return without_nan(values)
        cleaned = _clean(text.gather(rest), unit)
        second = _read(cleaned, decimal)
        if second.has_nulls():
            second = second.fill_null(_read(cleaned, _OTHER[decimal])).fill_null(cleaned.cast(pl.Float64, strict=False))
        halved = (text.gather(rest).str.contains(r"^\s*[<≤]") & (second > 0)).fill_null(False)
        pure = (text.gather(rest).str.contains(r"^\s*[>≥]") & second.is_between(PURE, 100)).fill_null(False)
        second = ((second + 100) / 2).zip_with(pure, second)
        values = values.rechunk().scatter(rest, (second / 2).zip_with(halved, second))
    return without_nan(values)


def without_nan(values: pl.Series) -> pl.Series:
    return values.fill_nan(None) if math.isnan(values.sum()) else values


def marks(text: pl.Series, unit: str = "") -> set[str]:
    """The decimal marks that the cells prove. The first cells usually suffice.

    >>> marks(pl.Series(["1.200", "5,5"])), marks(pl.Series(["1.200", "7"]))
    ({','}, set())
    """
    found: set[str] = set()
    for part in (text.head(500), text.slice(500)):
        if not found and len(part):
            cells = _clean(part.filter(part.str.contains("[.,][0-9]")), unit)
            point, comma = (cells.str.contains(_GRAMMAR[mark]) for mark in ".,")
            found = {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}
    return found


def doubtful(text: pl.Series, unit: str = "") -> pl.Series:
    """Which cells are a thousand times larger with one decimal mark than with the other."""
    return _clean(text, unit).str.contains(DOUBTFUL).fill_null(False)


def may_be_grouped(cells: list[str]) -> bool:
    """Whether the marks look like those of thousands, whatever the delimiter implies.

    >>> may_be_grouped(["950", "1.200"]), may_be_grouped(["950.000", "1.200"]), may_be_grouped(["2", "1.125"])
    (True, False, False)
    """
    marked = [cell for cell in cells if "." in cell or "," in cell]
    hundreds = any(re.fullmatch(r"-?[1-9][0-9]{2}", cell) for cell in cells)
    return hundreds and bool(marked) and all(re.match(DOUBTFUL, cell) for cell in marked)


def absent(text: pl.Series) -> pl.Series:
    """Which cells say, in words, that there is no value."""
    return text.str.contains(FAULT) | text.str.contains(BLANK)


def censored(text: pl.Series) -> pl.Series:
    odd = ((text > ":") | (text < "+")).fill_null(False)  # A plain number sorts between them, which is quick to see.
    return odd.scatter(rows, text.gather(rows).str.contains(CENSORED)) if len(rows := odd.arg_true()) else odd


def units_beside(cells: list[str]) -> list[str]:
    """The units typed beside the numbers, if most cells have one. `2A` is a label, but `2 A` and `2%` are not."""
    found = [_BESIDE.fullmatch(re.sub(COMPARISON, "", cell)) for cell in cells if len(cell) < 50]
    typed = [match["before"] or match["after"] for match in found if match]
    units = [unit.strip() for unit in typed if is_unit(unit.strip()) and not (len(unit) == 1 and unit.isupper())]
    return sorted(set(units)) if 2 * len(units) > len(cells) else []


def are_measurements(text: pl.Series, values: pl.Series) -> bool:
    """Tell numbers with some status text among them from labels, of which some look like numbers."""
    bounds = censored(text) & values.is_not_null()
    numbers = text.filter(values.is_not_null() & ~bounds)
    if numbers.is_empty():
        return False
    whole = numbers.str.contains("^[0-9]+$").all()
    if whole and numbers.str.contains("^0[0-9]|^[0-9]{20}|^9[0-9]{18}").any():
        return False
    unread = text.filter(values.is_null()).drop_nulls()
    others = unread.filter(~absent(unread))
    distinct = numbers.n_unique()
    if whole and distinct <= 12 and bounds.any():  # Such as 1, 2 and >2, which may be classes.
        others = pl.concat([others, text.filter(bounds)])
    if others.is_empty():
        return True
    if whole and distinct <= 12:  # Such as the steel grades 304, 316 and 316L.
        return len(others) <= 0.25 * len(numbers) and not others.str.contains("^[^<>]*[0-9]").any()
    return len(numbers) >= len(others) or distinct > 3 * others.n_unique()


def spelt(cell: object) -> str:
    """A typed cell as text, for a column that also holds text. A number gets a spelling with only one reading.

    >>> spelt(12.0), spelt(1.234)
    ('12', '1.2340')
    """
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return str(int(cell))
    return f"{cell}0" if isinstance(cell, float) and re.match(DOUBTFUL, str(cell)) else str(cell)


def narrowed(values: pl.Series) -> pl.Series:
    """Whole numbers as integers, so that 12, 12.0 and an Excel cell give the same column."""
    for part in (values.head(20), values):
        array = part.drop_nulls().to_numpy()
        if not (array == array.round()).all():
            return values
    return values.cast(pl.Int64) if len(array) and array.min() > -(2**53) and array.max() < 2**53 else values


def _read(text: pl.Series, mark: str) -> pl.Series:
    cell = pl.col(text.name)
    plain = cell.str.replace_all(_OTHER[mark], "", literal=True)
    plain = plain.str.replace(",", ".", literal=True) if mark == "," else plain
    number = pl.when(cell.str.contains(_GRAMMAR[mark])).then(plain.cast(pl.Float64, strict=False))
    return text.to_frame().select(number).to_series()


def _clean(text: pl.Series, unit: str) -> pl.Series:
    if not text.str.contains(_NOT_PLAIN).any():
        return text
    cell = pl.col(text.name).str.replace(UNDETECTED, "0").str.replace(NAMED_LIMIT, "${1}")
    cell = cell.str.replace(COMPARISON, "").str.strip_chars()
    if unit:
        cell = cell.str.strip_suffix(unit) if unit not in "€$£" else cell.str.replace(unit, "", literal=True)
    cell = (
        cell.str.normalize("NFKC")
        .str.strip_chars()
        .str.replace_all("[−–]", "-")
        .str.replace(r"^\(([0-9].*)\)$|^([0-9].*)-$", "-${1}${2}")
        .str.replace(r"^([+-]?[0-9]*\.[0-9]+)[dD]([+-][0-9]+)$", "${1}e${2}")
    )
    spaced = cell.str.contains(r"^[+-]?[0-9]{1,3}(?:[ '’][0-9]{3})+(?:[.,][0-9]*)?$")
    return text.to_frame().select(pl.when(spaced).then(cell.str.replace_all("[ '’]", "")).otherwise(cell)).to_series()
