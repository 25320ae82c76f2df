"""Sentinels across a whole table."""

from dataclasses import replace

import numpy as np

from kennfeld._table.audit.review import Review, overrule, rows_at
from kennfeld._table.sentinels import find_sentinels
from kennfeld._types import Floats

_ALWAYS = (-9999.0, -999.0)


def mark_sentinels(review: Review) -> None:
    """Find each column's codes, and have it expect those of the other columns in new files."""
    names = review.numbers + review.measured
    found, ranges = {}, {}
    for name in names:
        values = review.values(name)
        found[name], ranges[name] = find_sentinels(values), _range(values)
    known = tuple(sorted({code for codes in found.values() for code in codes if abs(code) > 1}))
    for name in names:
        codes, (low, high) = found[name], ranges[name]
        if {low, high} & set(known) - set(codes):
            codes = find_sentinels(review.values(name), known)
        act = review.may("sentinels", name)
        if codes:
            values = review.values(name)
            coded = np.isin(values, codes)
            lines, shown = review.lines(coded), " and ".join(f"{code:.10g}" for code in codes)
            first = all(finding.kind != "sentinels" for finding in review.findings)
            done = f"Read as missing{overrule('sentinels') * first}" if act else "Kept as a number"
            review.report("sentinels", f"{name!r} holds the code {shown} in {rows_at(lines)}. {done}.", [name], lines)
            low, high = _range(values[~coded])
        margin = 5 * (high - low)
        foreign = (code for code in known + _ALWAYS if low >= 0 > code or not low - margin <= code <= high + margin)
        if act:
            review.columns[name] = replace(review.columns[name], sentinels=tuple(dict.fromkeys((*codes, *foreign))))


def _range(values: Floats) -> tuple[float, float]:
    return float(np.fmin.reduce(values, initial=np.inf)), float(np.fmax.reduce(values, initial=-np.inf))
