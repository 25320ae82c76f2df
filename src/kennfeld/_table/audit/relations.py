"""Columns that follow from others: inputs that give a target away, and knobs that never moved on their own."""

import re

import numpy as np

from kennfeld._table.audit.repeats import extremes
from kennfeld._table.audit.review import Review
from kennfeld._table.names import words
from kennfeld._table.phrases import quoted
from kennfeld._types import Floats

TIED = 0.98
"""The share of a knob's variance that others must explain."""
_ROWS, _COLUMNS = 2000, 300
_DERIVED = re.compile(
    r"\b(?:calc\w*|copy|dup\w*|pct|percent|frac\w*|log|ln|norm\w*|scaled|rounded|[km]?pa|psi|bar|k?g|t|lbs?|[kfc])\b"
)


def check_relations(review: Review) -> None:
    rows = review.sample(_ROWS)
    values = {name: review.values(name, rows) for name in review.inputs}
    flat = [name for name in review.inputs if _is_constant(values[name])]
    if still := [name for name in flat if _is_constant(review.values(name))]:
        verb = "never changes" if len(still) == 1 else "never change"
        review.report("constant", f"{quoted(still)} {verb}. Kept, so that any other value counts as unknown.", still)
    if len(rows) < 15:
        return

    def varied() -> dict[str, Floats]:
        return {name: values[name] for name in review.numbers if name not in flat}

    for target in review.targets:
        if review.columns[target].levels:
            _class_leaks(review, target, review.values(target, rows), values)
        else:
            _leaks(review, target, review.values(target, rows), varied())
            _grades(review, target, review.values(target, rows), values, varied())
    _ties(review, varied())


def _is_constant(values: Floats) -> bool:
    return not np.fmin.reduce(values, initial=np.inf) < np.fmax.reduce(values, initial=-np.inf)


def _standard(columns: Floats) -> Floats:
    """Each row of `columns` centred and of length one, with gaps at the mean."""
    known = np.isfinite(columns)
    scaled = np.where(known, columns, 0)
    scaled /= np.maximum(np.abs(scaled).max(axis=-1, keepdims=True), 1e-300)
    scaled -= known * (scaled.sum(axis=-1, keepdims=True) / np.maximum(known.sum(axis=-1, keepdims=True), 1))
    return scaled / np.maximum(np.linalg.norm(scaled, axis=-1, keepdims=True), 1e-300)


def _explained(x: Floats, y: Floats) -> tuple[float, Floats]:
    """Adjusted R² and coefficients of a linear fit between standardised columns."""
    if not 0 < len(x) <= min(len(y) / 3, _COLUMNS):
        return 0, np.zeros(len(x))
    weights = np.linalg.solve(x @ x.T + 1e-10 * np.eye(len(x)), x @ y)
    return float(1 - np.sum((y - weights @ x) ** 2) * (len(y) - 1) / (len(y) - 1 - len(x))), weights


def _leaks(review: Review, target: str, y: Floats, values: dict[str, Floats]) -> None:
    order = np.argsort(y)[: np.count_nonzero(np.isfinite(y))]
    y = y[order]
    if len(values) < 2 or np.count_nonzero(np.diff(y)) < 10:
        return
    names, raw = list(values), np.array([x[order] for x in values.values()])
    x, z = _standard(raw), _standard(y)
    steps = np.diff(raw)
    rising, falling = np.sum(steps > 0, axis=1), np.sum(steps < 0, axis=1)
    in_step = (np.minimum(rising, falling) == 0) & (
        np.maximum(rising, falling) >= max(14, np.count_nonzero(np.diff(y)) / 2)
    )
    misses = 1 - (x @ z) ** 2
    suspects = np.flatnonzero(in_step | (misses < 5e-3))
    rest = np.delete(x, suspects, axis=0)
    for j in suspects:
        # If y = x, the other inputs say nothing about y. If they explain it, x was computed from it afterwards.
        exact = in_step[j] or misses[j] < 1e-6
        downstream = exact and _explained(rest, z)[0] > 0.3 and np.abs(rest @ x[j]).max() < 0.95
        if len(rest) and (downstream or _is_named_after(names[j], target)):
            review.drop_input("leaks", names[j], "leak", f"is {target!r} in another form, so it gives the answer away")
        else:
            text = f"{names[j]!r} alone gives {target!r} almost exactly. Kept: leave it out if it was computed from it."
            review.report("leaks", text, [names[j]])
    if not len(suspects):
        with np.errstate(all="ignore"):
            ratios = _standard(np.log(np.abs(raw))), _standard(np.log(np.abs(y)))
        _report_formula(review, target, names, [(x, z), ratios])


def _grades(review: Review, target: str, y: Floats, values: dict[str, Floats], numbers: dict[str, Floats]) -> None:
    """A verdict such as pass or fail cuts the target's range without a gap. A cause leaves one, or an overlap."""
    for name in list(review.inputs) if numbers else ():
        x = values[name]
        known = np.isfinite(x) & np.isfinite(y)
        if np.count_nonzero(known) < 30 or not (review.columns[name].levels or np.isin(x[known], (0, 1)).all()):
            continue
        _, grades, sizes = np.unique(x[known], return_inverse=True, return_counts=True)
        low, high = extremes(y[known], grades)
        gaps = np.sort(low)[1:] - np.sort(high)[:-1]
        if np.count_nonzero(sizes >= 8) < 2 or not 0 <= gaps.min() <= gaps.max() < 0.25 * y[known].std():
            continue
        others = [column[known] for other, column in numbers.items() if other != name]
        if others and _explained(_standard(np.array(others)), _standard(y[known]))[0] > 0.5:
            review.drop_input("leaks", name, "leak", f"is a grading of {target!r}, so it gives the answer away")


def _is_named_after(name: str, target: str) -> bool:
    """Whether two names differ only by a unit or a word such as `calc`, as `strength_psi` and `strength_mpa` do."""
    stems = [_DERIVED.sub("", words(text)).split() for text in (name, target)]
    return bool(stems[0]) and stems[0] == stems[1]


def _report_formula(review: Review, target: str, names: list[str], forms: list[tuple[Floats, Floats]]) -> None:
    """A cost or a ratio that was computed from the target and other inputs gives it back without any noise."""
    for x, z in forms:
        share, weights = _explained(x, z)
        used = [name for name, weight in zip(names, weights, strict=True) if abs(weight) > 0.01]
        if share > 1 - 1e-6 and 0 < len(used) <= 4:
            text = f"{quoted(used)} give {target!r} exactly. Kept: leave out any that was computed from it."
            review.report("leaks", text, used)
            return


def _class_leaks(review: Review, target: str, classes: Floats, values: dict[str, Floats]) -> None:
    for name, column in values.items():
        known = np.isfinite(column) & np.isfinite(classes)
        x, y = column[known], classes[known].astype(int)
        sizes = np.bincount(y)
        if len(values) < 2 or np.count_nonzero(sizes >= 5) < 2:
            continue
        if review.columns[name].levels:
            apart = len(np.unique(x * len(sizes) + y)) == len(np.unique(x)) <= len(x) / 5
        else:
            low, high = extremes(x, y)
            order = np.argsort(low)[: np.count_nonzero(sizes)]
            apart = bool((high[order][:-1] < low[order][1:]).all())
        if apart:
            text = f"{name!r} alone tells every class of {target!r}. Kept: leave it out if it was derived from it."
            review.report("leaks", text, [name])


def _ties(review: Review, values: dict[str, Floats]) -> None:
    if not 2 <= len(values) <= min(_COLUMNS, min(len(review.rows), _ROWS) / 4):
        return
    names, x = list(values), _standard(np.array(list(values.values())))
    correlation = x @ x.T
    precision = np.linalg.inv(correlation + 1e-9 * np.eye(len(x)))
    tied = np.flatnonzero((np.diag(precision) > 1 / (1 - TIED)) & (np.diag(correlation) > 0.5))
    if len(tied):
        closeness = np.abs(correlation) - np.eye(len(x))
        a = tied[closeness[tied].max(axis=1).argmax()]
        pair = f" ({names[a]!r} moves with {names[closeness[a].argmax()]!r})" if closeness[a].max() ** 2 > 0.9 else ""
        text = (
            f"{quoted(names[j] for j in tied)} hardly ever moved apart from the other inputs{pair}. "
            "Kept, but the history cannot tell what moving one of them alone would do."
        )
        review.report("tied", text, [names[j] for j in tied])
