"""The audit from start to end, for `fit` and `inspect` alike."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from kennfeld._errors import InputError, suggestion
from kennfeld._table.audit import censoring, codes, outliers, relations, repeats, roles, runs, shutdown
from kennfeld._table.audit.review import DECISIONS, Review
from kennfeld._table.column import describe, is_categorical
from kennfeld._table.frames import with_index, with_labels, with_typed_classes
from kennfeld._table.names import find, find_all, listed, match
from kennfeld._table.phrases import quoted
from kennfeld._table.reading.vocabulary import unit_in
from kennfeld._table.selection import satisfies
from kennfeld._table.table import Table

Names = str | Iterable[str] | None


def review_table(
    data: Any,
    target: Names,
    inputs: Names,
    time: str | None,
    group: str | None,
    where: str | None,
    keep: Names,
    classes: bool | Names,
    reading: dict[str, Any],
) -> Review:
    targets, inputs = listed(target), None if inputs is None else listed(inputs)
    data, typed = with_typed_classes(data, targets)
    if not isinstance(classes, bool):
        classes = [*listed(classes), *typed]
    data = with_index(data, [*targets, *(inputs or ()), time, group])
    table = with_labels(data, targets if classes is True else classes or [], reading)
    review = _start(table, targets, inputs, time, group, keep)
    roles.choose_time(review)
    roles.drop_identifiers(review)
    for name in review.inputs + review.targets:
        series = table.frame[name]
        review.columns[name] = describe(series, table.units.get(name) or unit_in(name), is_categorical(series))
    codes.mark_sentinels(review)
    _choose_classes(review, classes)
    if where is not None:
        wanted = satisfies(where, table, review.columns)[review.rows]
        if not wanted.any():
            raise InputError(f"No row meets the condition {where!r}.")
        review.drop_rows("where", ~wanted, f"the condition {where!r} is not met")
    if len(review.rows):
        repeats.drop_duplicates(review)
        shutdown.drop_shutdown(review)
        runs.drop_frozen(review)
        runs.mark_held(review)
        censoring.check_open_ends(review)
    _drop_unmeasured(review)
    if len(review.rows):
        outliers.drop_outliers(review)
        roles.drop_sparse(review)
        relations.check_relations(review)
        repeats.report_contradictions(review)
    return review


def _start(table: Table, target: Names, inputs: Names, time: str | None, group: str | None, keep: Names) -> Review:
    names = table.frame.columns
    if table.frame.is_empty():
        raise InputError("The table has no rows.")
    if time is not None and (joined := match(str(time), table.aliases)):
        time = table.aliases[joined]
    time, group = (None if name is None else find(name, names) for name in (time, group))
    if len(listed(target)) == table.frame.height > len(names):
        raise InputError("The target is given by its name, so its values must be a column of the table.")
    targets = find_all(target, names)
    chosen = [name for name in names if name not in (*targets, group)] if inputs is None else find_all(inputs, names)
    for name in targets:
        if name in (*chosen, time, group):
            raise InputError(f"{name!r} is a target, so it cannot be an input, the time or the group too.")
        if table.frame[name].dtype.is_temporal():
            raise InputError(f"The target {name!r} holds dates or times. Turn it into a number, such as hours.")
    kept = set()
    for word in listed(keep):
        found = word if word in DECISIONS else match(word, names)
        if found is None:
            hint = suggestion(word, [*DECISIONS, *names])
            raise InputError(f"keep takes columns or kinds of finding, not {word!r}. {hint}")
        kept.add(found)
    review = Review(table, targets, chosen, inputs is not None, kept, np.arange(table.frame.height), time, group)
    if inputs is not None:
        review.left_out = dict.fromkeys(set(names) - {*chosen, *targets, time, group}, "not chosen")
    return review


def _choose_classes(review: Review, classes: bool | Names) -> None:
    """Text, truth values and 0 or 1 are classes, unless the user says which targets are."""
    asked = review.targets * classes if isinstance(classes, bool) else find_all(classes, review.table.frame.columns)
    for name in set(asked) - set(review.targets):
        raise InputError(f"classes names {name!r}, which is not a target.")
    for name in review.targets:
        column, series = review.columns[name], review.table.frame[name]
        if column.levels and column.label_type == "text" and classes is False:
            raise InputError(f"The target {name!r} holds text ({quoted(column.levels, 3)}), not numbers.")
        if len(column.levels) > max(20, series.count() / 2) and name not in asked:
            raise InputError(
                f"The target {name!r} holds {len(column.levels):,} different texts ({quoted(column.levels, 3)}), "
                "which are neither numbers nor a few classes."
            )
        values = review.values(name)
        binary = not column.levels and ((values == 0) | (values == 1) | np.isnan(values)).all()
        categorical = name in asked or (classes is not False and bool(column.levels or binary))
        if categorical != bool(column.levels) and series.count():
            review.columns[name] = describe(series, column.unit, categorical, column.sentinels)


def _drop_unmeasured(review: Review) -> None:
    targets, held = review.targets, review.held
    if not targets:
        return
    missing = np.array([np.isnan(review.values(name)) for name in targets])
    what = f"{quoted(targets)} {'is' if len(targets) == 1 else 'are all'} missing"
    review.drop_rows("unmeasured", np.logical_and.reduce(missing), what, targets)
    if held:
        stale = [np.isnan(review.values(name)) | (name in held and held[name][review.rows]) for name in targets]
        review.drop_rows("held", np.logical_and.reduce(stale), "no new result arrives", held)
