"""What each column of text holds: numbers, dates, times, truth values or levels."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from kennfeld._errors import InputError
from kennfeld._table.names import fold, match, tidy, undefused
from kennfeld._table.phrases import count, quoted, spans
from kennfeld._table.reading import dates, numbers
from kennfeld._table.reading.vocabulary import FAULT, OPEN_ENDED, is_absent, is_moment, is_value
from kennfeld._table.table import Expected, Reading, Table
from kennfeld._types import Ints

TRUTHS = {"true": True, "false": False, "wahr": True, "falsch": False}
_MISSING = "{name!r} has text in place of a value in {place}. Read as missing."
_CENSORED = (
    "{name!r} is beyond a limit of measurement in {place}. Below a positive limit, it is read as half the limit, "
    "and as 0 if none is stated. A purity such as >99.9 is read as halfway to 100, and any other as the limit."
)


class Interpreter:
    """Converts columns, and collects their units, the notes, and the choices that the file's own cells settle."""

    def __init__(self, options: Reading, expected: Expected | None = None, in_memory: bool = False) -> None:
        self.options = options
        self.reading = options
        self.expected = expected
        self.in_memory = in_memory
        self.marks: set[str] = set()
        self.units: dict[str, str] = {}
        self.notes: list[str] = []
        self.aliases: dict[str, str] = {}
        self.open_ended: dict[str, dict[int, tuple[float, str]]] = {}
        self.unread: dict[tuple[str, str], list[tuple[pl.Series, Ints]]] = {}

    def frame(self, frame: pl.DataFrame, lines: Ints) -> pl.DataFrame:
        columns = self.columns([(series, lines) for series in frame])
        return pl.DataFrame(self._join_clock(columns))

    def columns(self, columns: list[tuple[pl.Series, Ints]]) -> list[pl.Series]:
        """Columns that have two readings come last, since another column may settle which one holds."""
        names = [series.name for series, _ in columns]
        verbatim = self._among(self.reading.text + (self.expected.categories if self.expected else ()), names)
        done: dict[str, pl.Series] = {}
        for final in (False, True):
            for series, lines in columns:
                if series.name in done:
                    continue
                if series.name in verbatim:
                    done[series.name] = (
                        self._levels(series, lines, merge=False) if series.dtype == pl.String else series
                    )
                elif (result := self._column(series, lines, final)) is not None:
                    done[series.name] = result
        for (name, note), parts in self.unread.items():
            cells, lines = pl.concat([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
            place = f"{count(len(cells), 'cell')} ({quoted(cells.unique(maintain_order=True), 3)}; {spans(lines)})"
            self.notes.append(note.format(name=name, place=place))
        self.unread = {}
        return [done[name] for name in names]

    def table(self, frame: pl.DataFrame, lines: Ints, source: str) -> Table:
        """The converted `frame`, with all that was collected on the way."""
        return Table(frame, lines, self.units, tuple(self.notes), self.reading, source, self.aliases, self.open_ended)

    def lose(self, text: pl.Series, values: pl.Series, lines: Ints) -> pl.Series:
        """Count the cells that did not convert as they stand. In a new file the column then stays text."""
        masks = {_MISSING: values.is_null() & text.is_not_null()}
        if values.dtype.is_numeric():
            masks[_CENSORED] = numbers.censored(text) & values.is_not_null()
        for note, mask in masks.items():
            rows = mask.arg_true().to_numpy()
            cells = text.gather(rows).str.strip_chars()
            lost = (cells != "").to_numpy()
            if lost.any() and self.expected:
                return text
            if lost.any():
                self.unread.setdefault((text.name, note), []).append((cells.filter(lost), lines[rows[lost]]))
            if note is _CENSORED and len(ends := rows[cells.str.contains(OPEN_ENDED).to_numpy()]):
                found = zip(values.gather(ends), text.gather(ends), strict=True)
                self.open_ended.setdefault(text.name, {}).update(zip(lines[ends].tolist(), found, strict=True))
        return values

    def _column(self, series: pl.Series, lines: Ints, final: bool) -> pl.Series | None:
        if series.dtype.is_numeric():
            return series if self.in_memory else self._counted(series)
        if series.dtype != pl.String:
            return series
        sample = _sample(series)
        if not sample:
            return self._levels(series, lines, merge=True)
        if all(cell.casefold() in TRUTHS for cell in sample):
            truths = series.str.strip_chars().str.to_lowercase().replace_strict(TRUTHS, default=None)
            return self.lose(series, truths, lines)
        if dates.is_duration(series.name, sample):
            if self.expected:
                return series
            self.units[series.name] = "s"
            self.notes.append(f"{series.name!r} was read as hours:minutes:seconds, and turned into seconds.")
            return self.lose(series, dates.to_seconds(series), lines)
        if dates.is_clock(series.name, sample):
            return self.lose(series, dates.to_clock(series.str.strip_chars()), lines)
        if 2 * sum(map(is_moment, sample)) > len(sample):
            cells = pl.Series(sample)
            if min(dates.to_moments(cells, first).null_count() for first in (True, False)) <= 0.5 * len(sample):
                return self._moments(series, lines, sample, final)
        if any(map(is_value, sample)):
            units = numbers.units_beside(sample)
            coded = units or any(re.fullmatch(r"\+\d+|\d+[eE]\d+|\(\d+\)|.*\d \d.*", cell) for cell in sample)
            if self.expected and (self.in_memory or (coded and not self._is_needed(series.name))):
                return series  # It is written back as it came.
            if len(units) > 1:
                self.notes.append(f"{series.name!r} mixes the units {quoted(units)}, so it is read as text.")
            cells, unit = pl.Series(sample), units[0] if len(units) == 1 else ""
            if len(units) < 2 and numbers.are_measurements(cells, numbers.to_numbers(cells, ".", unit)):
                return self._numbers(series, lines, unit, final)
        return self._levels(series, lines, merge=True)

    def _counted(self, values: pl.Series) -> pl.Series:
        if values.dtype.is_float():
            values = numbers.narrowed(numbers.without_nan(values))
        if not self.expected and not self.units.get(values.name) and (serial := dates.from_serial(values)):
            self.notes.append(f"{values.name!r} holds numbers that were read as {serial[1]}.")
            return _days_if_whole(serial[0])
        return values

    def _numbers(self, text: pl.Series, lines: Ints, unit: str, final: bool) -> pl.Series | None:
        marks = numbers.marks(text, unit)
        self.marks |= marks | {self.reading.decimal or ""} - {""}
        proven = marks or (self.marks if final else set())
        decimal = self.options.decimal or (next(iter(proven)) if len(proven) == 1 else None)
        if decimal and self.reading.decimal is None:
            self.reading = replace(self.reading, decimal=decimal)
        if decimal is None and (doubts := numbers.doubtful(text, unit).arg_true()).len():
            if not final:
                return None
            cell = text[doubts[0]].strip()
            decimal = None if marks else self._usual_decimal(text, doubts)
            self.reading = replace(self.reading, decimal=self.reading.decimal or decimal)
            if decimal is None and self.expected and not self._is_needed(text.name):
                return text
            if decimal is None:
                raise InputError(
                    f"{cell!r} in column {text.name!r}, line {lines[doubts[0]]}, is ambiguous: its mark may be for "
                    "decimals or thousands. Name the decimal mark with decimal='.' or ',' (--decimal)."
                )
        values = numbers.to_numbers(text, decimal or ".", unit)
        if values.null_count() > text.null_count() and not numbers.are_measurements(
            text.str.strip_chars().replace("", None), values
        ):
            return self._levels(text, lines, merge=True)
        if (values.abs() >= 2.0**53).any():
            exact = text.str.strip_chars().cast(pl.Int64, strict=False)
            values = exact if exact.null_count() == values.null_count() else values
        if unit:
            self.units[text.name] = unit
        values = self.lose(text, values, lines)
        return values if values is text else self._counted(values)

    def _usual_decimal(self, text: pl.Series, doubts: pl.Series) -> str | None:
        """The mark of the model's history if the file is of its kind, or else the one that its delimiter implies."""
        usual = self.expected.reading if self.expected else Reading()
        if usual.decimal and usual.delimiter == self.reading.delimiter and not self.in_memory:
            return usual.decimal
        if numbers.may_be_grouped(_sample(text)):
            return None
        commas = text.gather(doubts).str.contains(",", literal=True)
        if self.reading.delimiter == ";" and commas.all():
            return ","
        return "." if (self.in_memory or self.reading.delimiter in (",", " ")) and not commas.any() else None

    def _moments(self, text: pl.Series, lines: Ints, sample: list[str], final: bool) -> pl.Series | None:
        name, dayfirst = text.name, self.reading.dayfirst
        if self.options.dayfirst is None and dates.starts_with_short_year(sample):
            self.notes.append(f"{name!r} was read with the year first: otherwise its rows would lie years apart.")
            return self.lose(
                text, _days_if_whole(dates.to_moments("20" + text.str.strip_chars(), True)).alias(name), lines
            )
        dotted = all("/" not in cell and "-" not in cell[:6] for cell in sample)
        moments = dates.to_moments(text, dayfirst is not False)
        settled = dotted and dayfirst is not False and moments.null_count() == text.null_count()
        if any(map(dates.order_matters, sample)) and not settled:
            other = dates.to_moments(text, dayfirst is False)
            ours, theirs = (moments.is_not_null() & other.is_null()), (other.is_not_null() & moments.is_null())
            if theirs.any() and (ours.any() or self.options.dayfirst is not None):
                first = theirs.arg_true()[0]
                if self.expected:
                    return text
                raise InputError(
                    f"{text[first]!r} in column {name!r}, line {lines[first]}, does not have the "
                    f"{'month' if dayfirst is False else 'day'} first, as the column's other dates are taken to. "
                    "Write all its dates in one order."
                )
            if theirs.any() or ours.any():
                moments, dayfirst = (other, dayfirst is False) if theirs.any() else (moments, dayfirst is not False)
            elif dayfirst is None and not dotted and not moments.equals(other):
                if not final:
                    return None
                dayfirst = self._usual_order(text, lines, moments, other)
                if dayfirst is None:
                    return text
                moments = moments if dayfirst else other
            if self.reading.dayfirst is None:
                self.reading = replace(self.reading, dayfirst=dayfirst)
        moments = moments.dt.replace_time_zone("UTC") if dates.has_offset(sample[0]) else _days_if_whole(moments)
        return self.lose(text, moments, lines)

    def _usual_order(self, text: pl.Series, lines: Ints, by_day: pl.Series, by_month: pl.Series) -> bool | None:
        for dayfirst, likely, other in ((True, by_day, by_month), (False, by_month, by_day)):
            if dates.runs_on(likely, other):
                order = "day" if dayfirst else "month"
                self.notes.append(f"{text.name!r} was read with the {order} first: only then it runs on past midnight.")
                return dayfirst
        if self.expected:
            return self.expected.reading.dayfirst
        first = (by_day != by_month).arg_true()[0]
        raise InputError(
            f"{text[first]!r} in column {text.name!r}, line {lines[first]}, is ambiguous: the day or the month may "
            "come first. Say which with dayfirst=True or False (--dayfirst or --monthfirst)."
        )

    def _levels(self, text: pl.Series, lines: Ints, merge: bool) -> pl.Series:
        """Text without stray spaces. Spellings that differ only in case become the most common one."""
        if len(text) > 5000 and text.gather_every(len(text) // 2000).n_unique() > 1500:
            return text.str.strip_chars()
        spellings = text.drop_nulls().unique(maintain_order=True).to_list()
        clean = {cell: undefused(tidy(cell.replace("\0", ""))) or None for cell in spellings}
        if self.expected:
            return text if not merge else text.replace({cell: None for cell, level in clean.items() if not level})
        faults = {cell for cell in spellings if re.match(FAULT, cell.strip())}
        if merge and len({fold(level) for level in clean.values() if level}) < len(set(clean.values()) - {None}):
            uses = dict(text.value_counts(name=f"{text.name} count").iter_rows())
            ranked = sorted(spellings, key=uses.__getitem__, reverse=True)
            usual = {fold(cell): clean[cell] for cell in reversed(ranked)}
            merged = [cell for cell in spellings if clean[cell] != usual[fold(cell)]]
            clean |= {cell: usual[fold(cell)] for cell in merged}
            self.notes.append(
                f"In {text.name!r}, levels that differ only in letter case were joined ({quoted(merged, 3)}). "
                "To keep them apart, name the column in text= (--text)."
            )
        changes = {cell: level for cell, level in (clean | dict.fromkeys(faults)).items() if level != cell}
        return self.lose(text, text.replace(changes), lines) if changes else text

    def _join_clock(self, columns: list[pl.Series]) -> list[pl.Series]:
        """Join a time of day to the date before or after it. Other times of day become `pl.Time`."""
        joined = set()
        for i, clock in enumerate(columns):
            if clock.dtype not in (pl.Time, pl.Duration):
                continue
            since = clock.cast(pl.Duration("us"))
            beside = [j for j in (i - 1, i + 1) if 0 <= j < len(columns) and columns[j].dtype == pl.Date]
            if beside and dates.is_time_of_day(clock.name):
                day = columns[beside[0]]
                if 2 * day.count() <= clock.count() and day.drop_nulls().is_unique().all():
                    day = day.forward_fill()
                    self.notes.append(f"Each date in {day.name!r} is written once, and holds for the rows below it.")
                columns[beside[0]] = day.cast(pl.Datetime("us")) + since
                self.aliases[clock.name] = day.name
                self.notes.append(f"The times in {clock.name!r} were joined to the dates in {day.name!r}.")
                joined.add(i)
            if clock.dtype == pl.Duration and not self.in_memory:
                columns[i] = (since.dt.total_nanoseconds() % 86_400_000_000_000).cast(pl.Time)
        return [series for i, series in enumerate(columns) if self.expected or i not in joined]

    def _is_needed(self, name: str) -> bool:
        return bool(self.expected and self._among(self.expected.numbers, [name]))

    @staticmethod
    def _among(wanted: Iterable[str], names: list[str]) -> set[str]:
        return {found for name in wanted if (found := match(name, names))}


def _sample(text: pl.Series) -> list[str]:
    """A few hundred cells from all over the column that claim to hold something."""
    cells = text.drop_nulls()
    for _ in range(2):
        picks = (
            np.unique((np.arange(200) * 0.6180339887 % 1 * len(cells)).astype(int)) if len(cells) > 200 else slice(None)
        )
        sample = [cell for raw in cells[picks] if not is_absent(cell := raw.strip())]
        if len(sample) >= 20 or len(cells) <= 200:
            break
        cells = cells.unique(maintain_order=True)
    return sample


def _days_if_whole(moments: pl.Series) -> pl.Series:
    for part in (moments.head(20), moments):
        if (part.dt.epoch("us") % 86_400_000_000 != 0).any():
            return moments
    return moments.cast(pl.Date)
