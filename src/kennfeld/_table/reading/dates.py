"""Dates and times in their usual spellings. Day and month keep one order throughout a column."""

import re

import numpy as np
import polars as pl

from kennfeld._table.names import words
from kennfeld._table.reading.vocabulary import WEEKDAY

_CLOCK = r"(?P<h>\d{1,2})(?P<c>[:.h])\d{1,2}(?P<s>(?P=c)\d{1,2}(?P<f>\.\d+)?)?(?P<p> ?[AaPp][Mm])?"
_SPELLING = re.compile(
    r"(?:(?P<y>\d{4})(?P<iso>[-/.])\d{1,2}(?P=iso)\d{1,2}|\d{1,2}(?P<sep>[-/.]|\. )\d{1,2}(?P=sep)(?P<year>\d{4}|\d\d)"
    r"|\d{1,2}(?P<a>\.?[ /-]?)(?P<month>[A-Za-z]{3,9})(?P<b>\.?[ /-]?)(?P<year2>\d{4}|\d\d)"
    r"|(?P<lead>[A-Za-z]{3,9})(?P<d>\.? )\d{1,2}(?P<e>,? )\d{4})"
    rf"(?:(?P<gap>,? +|[T_:]){_CLOCK}(?P<z> ?(?:Z|[+-]\d\d(?::?\d\d)?))?)?"
)
_ZONES = {"UTC": 0, "GMT": 0, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2, "BST": 1, "EET": 2, "EEST": 3}
_ZONES |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_MONTHS = {"Jan": "Januar|Jän", "Feb": "Februar", "Mar": "März|Mär|Mrz", "May": "Mai", "Jun": "Juni", "Jul": "Juli"}
_MONTHS |= {"Sep": "Sept", "Oct": "Oktober|Okt", "Dec": "Dezember|Dez"}
_REWRITES = (
    (f"^{WEEKDAY}", ""),
    (r"[\x{a0}\x{202f}]", " "),
    (r" Uhr$", ""),
    (r"(:\d\d),(\d+)", "${1}.${2}"),
    (r"^(\d{4})(\d\d)(\d\d)[T _](\d\d):?(\d\d):?(\d\d)", "${1}-${2}-${3} ${4}:${5}:${6}"),
    *((rf"(?i)\b(?:{foreign})\b", english) for english, foreign in _MONTHS.items()),
    *((f" {zone}$", f"{hours:+03}:00") for zone, hours in _ZONES.items()),
)
DATE_NAME = re.compile(r"\b(?:date|datetime|\w*datum|\w*stamp|zeitstempel|zeitpunkt)\b")
_SPAN = r"^\s*([0-9]{1,6}):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?\s*$"
_DURATION_NAME = re.compile(
    r"duration|dauer\b|\b(?:mix|hold|cure|curing|cycle|residence|retention|reaction|dwell|dry|soak|stir)\w* time"
    r"|(?:misch|halte|verweil|zyklus|reaktions|trocken|rühr)zeit"
)
CLOCK_NAME = re.compile(r"\b(?:time|\w*zeit|hour|clock|heure|hora)\b")


def to_moments(text: pl.Series, dayfirst: bool) -> pl.Series:
    """Null where a cell is no date. Times with an offset become UTC.

    >>> to_moments(pl.Series(["2/3/24", "2/3/24 1:30 PM", "31. Dez 2024 24:00"]), True).cast(str).str.head(16).to_list()
    ['2024-03-02 00:00', '2024-03-02 13:30', '2025-01-01 00:00']
    """
    moments = _parse(text, dayfirst)
    if moments.null_count() > text.null_count():
        rest = (moments.is_null() & text.is_not_null()).arg_true()
        cell = pl.col(text.name).str.strip_chars()
        for pattern, replacement in _REWRITES:
            cell = cell.str.replace_all(pattern, replacement)
        cells = text.gather(rest).to_frame().select(cell).to_series()
        end_of_day = r"([ T])24:00(:00)?$"
        second = _parse(cells.str.replace(end_of_day, "${1}00:00"), dayfirst)
        second += (cells.str.contains(end_of_day).cast(pl.Int64) * 86_400_000_000).cast(pl.Duration("us"))
        moments = moments.rechunk().scatter(rest, second)
    return moments


def has_offset(cell: str) -> bool:
    return bool(re.search(rf":\d\d(?:[.,]\d+)? ?(?:Z|[+-]\d\d(?::?\d\d)?|{'|'.join(_ZONES)})$", cell))


def order_matters(cell: str) -> bool:
    """Whether a date could start with either the day or the month."""
    return bool(re.search(r"(?<![\d./-])\d{1,2}([-/.])\d{1,2}\1\d\d", cell[:24].split(":")[0]))


def starts_with_short_year(cells: list[str]) -> bool:
    """Whether dates such as 24-01-30 count days in their last field, and so not years.

    >>> starts_with_short_year(["24-01-30", "24-01-31", "24-02-01"]), starts_with_short_year(["30-01-24", "31-01-24"])
    (True, False)
    """
    days = {found[0] for cell in cells if (found := re.match(r"\d\d([-/])(0[1-9]|1[0-2])\1[0-3]\d(?!\d)", cell))}
    if len(days) < 3 or len(days) < 0.9 * len({cell[:8] for cell in cells}):
        return False
    firsts, lasts = {int(day[:2]) for day in days}, {int(day[6:]) for day in days}
    close = 12 < min(firsts) <= max(firsts) < 28 and max(firsts) - min(firsts) < (max(lasts) - min(lasts)) / 3
    return close and 0 < min(lasts) <= max(lasts) <= 31


def runs_on(likely: pl.Series, other: pl.Series) -> bool:
    """Whether a log passes midnight without a break in one reading, and jumps by a month there in the other."""
    steps, jumps = (np.abs(np.diff(moments.drop_nulls().dt.epoch("s").to_numpy())) for moments in (likely, other))
    differ = steps != jumps
    return bool(differ.any() and np.median(steps[differ]) < 86_400 < jumps[differ].min())


def to_clock(text: pl.Series) -> pl.Series:
    """The time since midnight, which may be 24:00."""
    return to_moments("1970-01-01 " + text, True).dt.epoch("us").cast(pl.Duration("us")).alias(text.name)


def is_duration(name: str, cells: list[str]) -> bool:
    """Whether a column such as `mixing time` holds lengths of time, written as 1:30 or 48:00:00."""
    return bool(_DURATION_NAME.search(words(name))) and 2 * sum(bool(re.match(_SPAN, c)) for c in cells) > len(cells)


def to_seconds(text: pl.Series) -> pl.Series:
    """Two fields are hours and minutes, as in Excel.

    >>> to_seconds(pl.Series(["1:30", "48:00:05", "soon"])).to_list()
    [5400.0, 172805.0, None]
    """
    hours, minutes, rest = (text.str.extract(_SPAN, field).cast(pl.Float64) for field in (1, 2, 3))
    return 3600 * hours + 60 * minutes + rest.fill_null(0)


def is_clock(name: str, cells: list[str]) -> bool:
    """Whether a column holds times of day. Without a telling name, a few values such as 1:10 are ratios."""
    found = [match for cell in cells if (match := re.fullmatch(_CLOCK, cell)) and (match["c"] != "." or match["s"])]
    if len(found) < 0.9 * len(cells) or max(int(match["h"]) for match in found) > 24:
        return False
    if found[0]["c"] == ".":  # 18.00.00, as opposed to the date 18.03.04.
        return bool(CLOCK_NAME.search(words(name))) and any(_is_no_date(match[0]) for match in found)
    padded = all(len(match["h"]) == 2 for match in found) and any(match["h"][0] == "0" for match in found)
    return bool(CLOCK_NAME.search(words(name)) or found[0]["s"] or found[0]["p"] or padded or len(set(cells)) > 12)


def _is_no_date(dotted: str) -> bool:
    _, minute, second, *_ = map(int, re.findall(r"\d+", dotted))
    return not 1 <= minute <= 12 or second == 0


def is_time_of_day(name: str) -> bool:
    """As opposed to a duration, such as `mixing time`, that happens to stand beside a date."""
    return bool(
        re.fullmatch(
            r"(?:(?:start|end|local|sample|log|utc) )?(?:time|(?:uhr)?zeit|hour|clock|heure|hora)"
            r"(?: (?:of day|stamp|utc|local|h+ mm.*))?|column \d+",
            words(name),
        )
    )


def from_serial(values: pl.Series) -> tuple[pl.Series, str] | None:
    """A column of numbers that is named as a date and lies in the range of one, and how it was counted."""
    name = words(values.name)
    if not (DATE_NAME.search(name) or name in ("time", "zeit")) or values.null_count() == len(values):
        return None
    low, high = np.nanmin(numbers := values.cast(pl.Float64).to_numpy()), np.nanmax(numbers)
    if 29_000 < low <= high < 60_000 and (DATE_NAME.search(name) or values.dtype.is_float()):
        exact = (values.cast(pl.Float64) - 25_569) * 86_400
        near = (exact - exact.round()).abs() < 0.45  # Exports round the fraction of a day.
        seconds = exact.round() if near.all() and exact.round().n_unique() == exact.n_unique() else exact
        return ((seconds * 1000).round().cast(pl.Int64) * 1000).cast(pl.Datetime("us")), "Excel dates"
    if 19_700_101 <= low <= high < 21_000_000 and values.dtype.is_integer():
        days = values.cast(pl.String).str.to_datetime("%Y%m%d", strict=False, time_unit="us")
        return (days, "year, month and day") if days.null_count() == values.null_count() else None
    for scale, unit in ((1, "seconds"), (1000, "milliseconds")):
        if 6e8 * scale < low <= high < 3e9 * scale:
            micros = (values.cast(pl.Float64) * (1e6 / scale)).round().cast(pl.Int64)
            return micros.cast(pl.Datetime("us")), f"{unit} since 1970"
    return None


def _parse(text: pl.Series, dayfirst: bool) -> pl.Series:
    """Parse with the spelling of the first cells, then what is left with its own: Excel omits 00:00, for one."""
    moments = pl.repeat(None, len(text), dtype=pl.Datetime("us"), eager=True).alias(text.name)
    rest, tried = text.drop_nulls(), set[str]()
    while len(tried) < 8:
        sample = rest.gather_every(len(rest) // 50 + 1)
        layout = next((found for cell in sample if (found := _format(cell, dayfirst)) and found not in tried), None)
        if layout is None:
            break
        parsed = text.str.to_datetime(layout, strict=False, time_unit="us", cache=False).dt.replace_time_zone(None)
        if "%Y" in layout and (parsed.dt.epoch("us").min() or 0) < -1e16:  # type: ignore[operator]
            parsed = parsed.set(parsed.dt.year() < 1000, None)  # %Y takes "24" for the year 24.
        moments = moments.fill_null(parsed) if tried else parsed
        tried.add(layout)
        rest = text.filter(moments.is_null()).drop_nulls()
    return moments


def _format(cell: str, dayfirst: bool) -> str | None:
    found = _SPELLING.fullmatch(cell)
    if not found:
        return None
    year = "%y" if len(found["year"] or found["year2"] or "") == 2 else "%Y"
    month = "%b" if len(found["month"] or found["lead"] or "") == 3 else "%B"
    if found["iso"]:
        layout = found["iso"].join(("%Y", "%m", "%d"))
    elif found["sep"]:
        layout = found["sep"].join(("%d", "%m", year) if dayfirst else ("%m", "%d", year))
    elif found["month"]:
        layout = f"%d{found['a']}{month}{found['b']}{year}"
    else:
        layout = f"{month}{found['d']}%d{found['e']}%Y"
    if found["gap"]:
        layout += found["gap"] + found["c"].join(["%I" if found["p"] else "%H", "%M", "%S"][: 3 if found["s"] else 2])
        layout += "%.f" if found["f"] else ""
        layout += f"{found['p'][:-2]}%p" if found["p"] else ""
        layout += (" %#z" if found["z"][0] == " " else "%#z") if found["z"] else ""
    return layout
