"""The long layout of a historian (tag, time, value, perhaps quality and unit), made into a wide table."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from kennfeld._errors import InputError
from kennfeld._table import limits
from kennfeld._table.clock import autumn_changes, is_local, seconds
from kennfeld._table.names import unused, words
from kennfeld._table.phrases import count, quoted, spans
from kennfeld._table.reading.dates import from_serial
from kennfeld._table.reading.interpret import Interpreter
from kennfeld._table.reading.vocabulary import is_moment
from kennfeld._table.sentinels import find_sentinels
from kennfeld._table.table import Expected, Reading, Table
from kennfeld._types import Bools, Ints

_ROLES = {
    "tag": r"(?:pi )?(?:tag|point|item|signal|sensor|variable|parameter|channel|messstelle)"
    r"(?: ?(?:name|id|path))?|name",
    "value": r"(?:tag |v ?)?value|val|(?:mess)?wert|reading",
    "quality": r"(?:opc |data )?quality(?: code| status)?|status(?: code)?|qualität|good|is ?good",
    "unit": r"(?:eng(?:ineering)? ?)?units?|uom|einheit",
    "other": r"date|datum|(?:date ?|local |utc )?time(?: ?stamp)?(?: utc)?|ts|(?:uhr)?zeit(?:stempel)?"
    r"|descript(?:ion|or)",
}
_NOT_A_LIST = "period applies to a list of tag, time and value. Give those columns these names."
_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60, "h": 3600, "hour": 3600}
_SECONDS |= {"d": 86_400, "day": 86_400}


def long_columns(names: list[str], period: str | None) -> dict[str, str] | None:
    """The columns by role, if their names are a historian's. With a `period`, other names may be there."""
    if period == "none":
        return None
    asked = period is not None
    roles = {
        name: next((r for r, pattern in _ROLES.items() if re.fullmatch(pattern, words(name))), None)
        for name in names[:12]
    }
    found = {role: name for name, role in reversed(roles.items()) if role}
    strangers = list(roles.values()).count(None)
    plainly = "other" in found and strangers <= 2 * words(found.get("tag", "")).startswith("tag")
    if {"tag", "value"} <= found.keys() and (asked or plainly):
        return found
    if asked and len(names) in (3, 4):
        return {}
    if asked:
        raise InputError(_NOT_A_LIST)
    return None


def is_dated(frame: pl.DataFrame) -> bool:
    firsts = (series.drop_nulls().head(1) for series in frame)
    return any(
        first.dtype.is_temporal()
        or (from_serial(first) if first.dtype.is_numeric() else is_moment(str(first[0]).strip()))
        for first in firsts
        if len(first)
    )


def widen(frame: pl.DataFrame, lines: Ints, roles: dict[str, str], reader: Interpreter, source: str) -> Table:
    """One row for each period that has a reading, and one column for each tag."""
    expected: Expected | None = reader.expected
    reader.expected = None
    usual = expected.reading if expected else Reading()
    options = reader.reading
    if expected:
        reader.reading = replace(options, dayfirst=usual.dayfirst if options.dayfirst is None else options.dayfirst)
    period, hold = options.period or usual.period, options.hold or usual.hold
    raw = frame
    frame = reader.frame(raw.drop(roles.get("value", [])), lines)
    roles = roles or _roles_by_type(frame)
    clock = next((series for series in frame if series.dtype in (pl.Datetime, pl.Date)), None)
    if clock is None:
        raise InputError("The file looks like a list of tag, time and value, but no column holds dates with times.")
    used = [name for role, name in roles.items() if role != "other"]
    if unused_columns := [name for name in raw.columns if name not in (clock.name, *reader.aliases, *used)]:
        reader.notes.append(f"The wide table has no place for {quoted(unused_columns)}.")
    time = seconds(clock)
    tags = frame[roles["tag"]].cast(pl.String)
    usable = np.isfinite(time) & tags.is_not_null().to_numpy()
    if not usable.all():
        reader.notes.append(
            f"Left out {count(int((~usable).sum()), 'reading')} with no tag or time ({spans(lines[~usable])})."
        )
    by_tag = (
        pl.DataFrame({"tag": tags}).with_row_index().filter(usable).group_by("tag", maintain_order=True).agg("index")
    )
    limits.check_columns(by_tag.height)
    rows = {tag: index.to_numpy() for tag, index in zip(by_tag["tag"], by_tag["index"], strict=True)}
    good = _good(frame[roles["quality"]], lines, reader.notes) if "quality" in roles else np.ones(len(time), dtype=bool)
    if is_local(clock):
        rows = _without_repeated_hour(rows, time, lines, reader.notes)
    if not rows:
        raise InputError("The file holds no readings.")

    micros = np.round(np.nan_to_num(time) * 1e6).astype(np.int64)
    step = _duration(period, "period") if period else _shared_step(rows, micros)
    every = np.concatenate(list(rows.values()))
    every.sort()
    bins, first = np.unique(micros[every] // step * step, return_index=True)
    limits.check(len(bins) * len(rows), 10 * limits.SHEET_CELLS, "The number of cells", "Choose a longer period.")
    name = unused(clock.name, rows)
    columns = [pl.Series(name, bins).cast(pl.Datetime("us", getattr(clock.dtype, "time_zone", None)))]
    values = reader.columns([(raw[roles["value"]].gather(own).alias(tag), lines[own]) for tag, own in rows.items()])
    for series, own in zip(values, rows.values(), strict=True):
        series = _without_sentinels(series, lines[own], reader.notes).set(pl.Series(~good[own]), None)
        columns.append(_on_grid(series, micros[own], bins, step, _duration(hold, "hold") if hold else None))
        if "unit" in roles and (units := frame[roles["unit"]].gather(own).drop_nulls().unique().cast(pl.String)).len():
            if len(units) > 1:
                raise InputError(
                    f"The tag {series.name!r} changes its unit ({quoted(sorted(units))}). Export it in one."
                )
            reader.units[series.name] = units[0]
    each = f"the mean of each {period}" if period else "one row for each time"
    reader.notes.append(
        f"Made {count(len(every), 'reading')} of {count(len(rows), 'tag')} into a wide table, with {each}."
    )
    reader.reading, starts = replace(reader.reading, period=period, hold=hold), lines[every[first]]
    for tag, cells in reader.open_ended.items():  # From the lines of the readings to those of their periods.
        own = rows[tag][good[rows[tag]] & np.isin(lines[rows[tag]], list(cells))]
        periods = starts[np.searchsorted(bins, micros[own], side="right") - 1]
        reader.open_ended[tag] = dict(zip(periods.tolist(), map(cells.__getitem__, lines[own].tolist()), strict=True))
    return reader.table(pl.DataFrame(columns), starts, source)


def _roles_by_type(frame: pl.DataFrame) -> dict[str, str]:
    """Without telling names, the order is tag, value and quality, with the time anywhere."""
    others = [series.name for series in frame if not series.dtype.is_temporal()]
    if len(others) < 2 or frame[others[0]].dtype != pl.String:
        raise InputError(_NOT_A_LIST)
    return dict(zip(("tag", "value", "quality"), others, strict=False))


def _good(quality: pl.Series, lines: Ints, notes: list[str]) -> Bools:
    """Words say for themselves. Of numbers, OPC's 192 to 219 are good, or else the most common code is."""
    codes = quality.drop_nulls()
    if quality.dtype == pl.Boolean:
        good = quality
    elif not quality.dtype.is_numeric():
        good = quality.cast(pl.String).str.contains(r"(?i)^(?:good|gut|ok|valid|normal|g$|192$)")
    elif codes.is_between(192, 219).any():
        good = quality.is_between(192, 219)
    else:
        good = quality == codes.mode().max() if len(codes) else quality.is_null()
    mask = good.fill_null(quality.dtype != pl.String or not good.any() or quality.null_count() > len(codes)).to_numpy()
    if not mask.all():
        kinds = quoted(quality.filter(~mask).cast(pl.String).fill_null("").unique(maintain_order=True), 3)
        notes.append(
            f"Read {count(int((~mask).sum()), 'reading')} of poor quality as missing ({kinds}; {spans(lines[~mask])})."
        )
    return mask


def _without_repeated_hour(rows: dict[str, Ints], time: np.ndarray, lines: Ints, notes: list[str]) -> dict[str, Ints]:
    """In local time, the hour that autumn repeats cannot be told from its twin, and their mean was never measured."""
    hours = {time[own[i]] // 3600 for own in rows.values() for i in autumn_changes(time[own])}
    if not hours:
        return rows
    doubtful = np.isin(time // 3600, list(hours))
    notes.append(f"Left out the hour that the clock change repeats ({spans(lines[doubtful])}).")
    return {tag: own[~doubtful[own]] for tag, own in rows.items() if not doubtful[own].all()}


def _shared_step(rows: dict[str, Ints], micros: Ints) -> int:
    """Tags that were sampled together need no period."""
    stamps = len(np.unique(micros[np.concatenate(list(rows.values()))]))
    if sorted(map(len, rows.values()))[len(rows) // 2] < 0.8 * stamps:
        raise InputError(
            f"The file lists {count(len(rows), 'tag')} that were sampled at different times. "
            "Choose the time between rows, such as period='5min' (--period 5min), or 'none' to keep the list."
        )
    return 1


def _without_sentinels(series: pl.Series, lines: Ints, notes: list[str]) -> pl.Series:
    """Once in a mean, a code such as -9999 could no longer be found."""
    if not series.dtype.is_numeric():
        return series
    values = series.cast(pl.Float64).to_numpy()
    coded = np.isin(values, codes := find_sentinels(values))
    if codes:
        shown = ", ".join(f"{code:g}" for code in codes)
        notes.append(f"{series.name!r} holds the code {shown} ({spans(lines[coded])}). Read as missing.")
    return series.set(pl.Series(coded), None)


def _on_grid(values: pl.Series, micros: Ints, bins: Ints, step: int, hold: int | None) -> pl.Series:
    """Each period's mean, or its last state. A period between two readings takes the first, unless one is overdue."""
    order = np.argsort(micros, kind="stable")
    values, micros = values.gather(order), micros[order]
    own = np.searchsorted(bins, micros, side="right") - 1
    summary = pl.col("value").mean() if values.dtype.is_numeric() else pl.col("value").drop_nulls().last()
    means = pl.DataFrame({"bin": own, "value": values}).group_by("bin", maintain_order=True).agg(summary)
    before = np.searchsorted(micros, bins, side="left") - 1
    gaps = np.diff(micros)
    if hold is not None:
        valid = bins - micros[before] <= hold
    else:
        usual = np.median(gaps[gaps > 0]) if np.count_nonzero(gaps) >= 4 else 0
        valid = np.append(gaps, np.iinfo(np.int64).max)[before] < 1.9 * usual
    held = values.gather(np.maximum(before, 0)).cast(means["value"].dtype).set(pl.Series(~valid | (before < 0)), None)
    return held.scatter(means["bin"], means["value"])


def _duration(text: str, option: str) -> int:
    """In microseconds.

    >>> _duration("1.5 min", "period"), _duration("0:01:30", "period")
    (90000000, 90000000)
    """
    length = 0.0
    if found := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([a-z]+)", text.strip().lower()):
        length = float(found[1]) * _SECONDS.get(found[2], _SECONDS.get(found[2].removesuffix("s"), 0))
    elif found := re.fullmatch(r"(?:(\d{1,4}) days?,? )?(\d\d?):(\d\d):(\d\d(?:\.\d+)?)", text):
        length = sum(
            float(part or 0) * scale for part, scale in zip(found.groups(), (86_400, 3600, 60, 1), strict=True)
        )
    if not 1e-3 <= length <= 1e9:
        raise InputError(f"{option} must be a length of time such as '30s', '5min', '8h' or '1d', but is {text!r}.")
    return round(length * 1e6)
