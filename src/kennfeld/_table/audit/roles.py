"""Columns that say when or which, not how: times, row numbers, IDs and batch labels."""

import re

import numpy as np
import polars as pl

from kennfeld._table import limits
from kennfeld._table.audit.review import Review, overrule
from kennfeld._table.clock import timeline
from kennfeld._table.column import is_categorical
from kennfeld._table.names import words
from kennfeld._table.phrases import count, quoted, spans
from kennfeld._types import Ints

_NUMBER = r"(?: ?(?:id|no|nr|num|number|nummer|index|idx|order|code|name))"
_ID = re.compile(
    r"(?:row|line|record|entry|obs|observation|sample|specimen|probe|serial|test|trial|exp|experiment|case|order|run"
    rf"|std|batch|lot|versuch|lfd|seq){_NUMBER}?|id|no|nr|index|idx|unnamed 0|index level 0|.* id"
    rf"|(?:job|auftrag|(?:work|production) order){_NUMBER}?|(?:versuchs|proben|auftrags|serien|prüf){_NUMBER}"
)
_BATCH = re.compile(rf"(?:batch|lot|run|campaign){_NUMBER}?|(?:heat|charge|chargen|coil|melt|los){_NUMBER}")
_ELAPSED = re.compile(
    r"(?:time|zeit|elapsed|elapsed time|time ?stamp)(?: (?:ms|s|sec|seconds|min|minutes|h|hr|hours|d|days))?"
    r"|t (?:ms|s|sec)"
)


def choose_time(review: Review) -> None:
    """Take the one column of dates as the time, unless another was named, and put the rows in its order."""
    frame = review.table.frame
    free = {s.name: s for s in frame if s.name not in (*review.targets, review.group, review.time)}
    dates = [name for name, series in free.items() if isinstance(series.dtype, pl.Date | pl.Datetime | pl.Time)]
    dates += [name for name, series in free.items() if review.may("order") and _is_year(series)]
    guessed = False
    if review.time is None and review.may("order"):
        stamps = [n for n in dates if free[n].dtype == pl.Datetime] or [n for n in dates if free[n].dtype == pl.Date]
        counted = [name for name in free if name not in review.keep and _is_elapsed(free[name], review)]
        choices = [name for name in stamps or counted if free[name].null_count() <= 0.1 * frame.height]
        if choices and all(free[name].arg_sort().equals(free[choices[0]].arg_sort()) for name in choices[1:]):
            review.time, guessed = choices[0], True
        elif choices:
            review.report("order", f"{quoted(choices)} could each order the rows. Name one as the time.", choices)
    for name in [*dates, review.time]:
        if name in review.inputs and not review.named and name not in review.keep:
            review.inputs.remove(name)
            if name != review.time:
                review.left_out[name] = "date"
                review.report("dates", f"{name!r} holds dates or times. Not used as an input.", [name])
    if review.time is not None:
        _sort(review, review.time, guessed)


def _is_year(series: pl.Series) -> bool:
    """The year of a log. As an input, it would make every later row unknown."""
    named = words(series.name) in ("year", "yr", "jahr") and series.dtype.is_numeric()
    return named and series.is_between(1900, 2100).all() and (series.is_sorted() or series.is_sorted(descending=True))


def _is_elapsed(series: pl.Series, review: Review) -> bool:
    """A logger's running time, as opposed to a curing time that was set for each row."""
    if not series.dtype.is_numeric() or len(series) < 20 or not _ELAPSED.fullmatch(words(series.name)):
        return False
    steps = np.diff(series.cast(pl.Float64).to_numpy())
    needed = series.name in review.inputs and (review.named or len(review.inputs) == 1)
    return bool((steps > 0).all() and np.mean(np.isclose(steps, np.median(steps), rtol=0.2)) > 0.8) and not needed


def _sort(review: Review, name: str, guessed: bool) -> None:
    review.clock, changes = timeline(review.table.frame[name], review.table.reading)
    review.drop_rows("untimed", ~np.isfinite(review.clock[review.rows]), f"{name!r} is missing", [name])
    in_order = bool((np.diff(review.clock[review.rows]) >= 0).all())
    if not in_order:
        review.rows = review.rows[np.argsort(review.clock[review.rows], kind="stable")]
    if guessed:
        sorting = "" if in_order else ", and the rows are sorted by it"
        review.report("order", f"{name!r} is taken as the time{sorting}{overrule('order')}.", [name])
    if len(changes):
        lines = review.table.lines[changes]
        text = f"The clock is set back by an hour ({spans(lines)}). The two hours are kept apart."
        review.report("clock", text, [name], lines)


def drop_identifiers(review: Review) -> None:
    batches = []
    for name in list(review.inputs):
        series = review.table.frame[name]
        if series.dtype.is_nested() or isinstance(series.dtype, pl.Object | pl.Binary):
            review.drop_input("ids", name, "other", f"holds {series.dtype}, not numbers or text")
        elif _is_batch(series):
            batches.append(name)
            review.drop_input("ids", name, "ID", f"labels {series.drop_nulls().n_unique():,} batches")
        elif what := _text_id(series) if is_categorical(series) else _number_id(series, len(review.inputs) == 1):
            review.drop_input("ids", name, "ID", what)
    if len(batches) == 1 and review.group is None and batches[0] not in review.inputs and review.may("batches"):
        review.group = batches[0]
        text = f"Rows with the same {batches[0]!r} are taken as one group{overrule('batches')}."
        review.report("batches", text, batches)


def number_groups(review: Review, name: str) -> Ints | None:
    """Each remaining row's group, from 0. A row without a label is a group of its own."""
    labels = review.table.frame[name]
    labels = labels.fill_nan(None) if labels.dtype.is_float() else labels
    if labels[0] is not None and labels.drop_nulls().n_unique() == labels.count() <= len(labels) / 2:
        labels = labels.forward_fill()  # As merged cells are saved.
        review.report("batches", f"Each {name!r} is written once, and is taken to hold for the rows below it.", [name])
    labels = labels.gather(review.rows)
    groups = labels.rank("dense").cast(pl.Int64).fill_null(0).to_numpy() - 1
    groups[groups < 0] = groups.max() + 1 + np.arange(labels.null_count())
    if groups.any():
        return groups
    review.report("batches", f"All rows have the same {name!r}, so nothing shows how another would differ.", [name])
    return None


def _is_batch(series: pl.Series) -> bool:
    named = _BATCH.fullmatch(words(series.name)) and (is_categorical(series) or _is_whole(series))
    return bool(named) and 10 <= series.n_unique() <= len(series) / 2


def _is_whole(series: pl.Series) -> bool:
    if not series.dtype.is_float():
        return series.dtype.is_integer()
    return all(cell is None or cell.is_integer() for cell in series.head(8)) and (series == series.round()).all()


def _text_id(series: pl.Series) -> str | None:
    filled, distinct = series.count(), series.drop_nulls().n_unique()
    if distinct > max(20, filled / 2) or distinct > max(5, 0.9 * filled) or distinct > limits.LEVELS:
        example = quoted([str(series.drop_nulls()[0])])
        return f"has {distinct:,} different texts in {count(filled, 'row')}, such as {example}, like an ID or a remark"
    return None


def _number_id(series: pl.Series, alone: bool) -> str | None:
    if not series.dtype.is_numeric() or series.count() < 5 or not _is_whole(series):
        return None
    named = bool(_ID.fullmatch(words(series.name)) or series.name == "#") and series.name != "NO"
    values = series.drop_nulls().cast(pl.Float64 if series.dtype == pl.Int128 else series.dtype).to_numpy()
    low, span = values.min(), float(values.max()) - float(values.min())
    if not named and (alone or not 0.9 * len(values) - 1 < span < len(values)):
        return None
    distinct = series.n_unique()
    if named and distinct > 0.9 * len(values):
        return "numbers the rows" if span < 2 * len(values) else "is an ID"
    if named and distinct >= 10 and words(series.name).endswith("id"):
        return "is an ID"
    # A knob may be swept in steps of one, but seldom from 0 or 1 over many rows, or over very many.
    counts = distinct == span + 1 and distinct > 0.9 * len(values)
    return "numbers the rows" if counts and (distinct >= 200 or (low in (0, 1) and distinct >= 12)) else None


def drop_sparse(review: Review) -> None:
    """Leave out inputs that are mostly missing, and count the gaps of the others."""
    gaps = {}
    for name in list(review.inputs):
        missing = int(np.count_nonzero(np.isnan(review.values(name))))
        if missing == len(review.rows):
            review.drop_input("gaps", name, "empty", "has no values")
        elif missing > len(review.rows) / 2:
            share = 100 * missing // len(review.rows)
            what = f"is missing in {share} % of the rows (if a gap means 0, no or the value above, fill it in)"
            review.drop_input("gaps", name, "sparse", what)
        elif missing:
            gaps[name] = missing
    if gaps:
        worst = sorted(gaps, key=gaps.__getitem__, reverse=True)
        listed = ", ".join(f"{name!r} ({gaps[name]:,})" for name in worst[:6]) + " and more" * (len(gaps) > 6)
        review.report("missing", f"Values are missing in {listed}. The rows are kept.", worst)
