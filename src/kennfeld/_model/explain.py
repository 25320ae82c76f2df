"""Why a row is unfamiliar: the fewest inputs that would have to change, and what is usual for them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from kennfeld._errors import InputError
from kennfeld._model.neighbours import Neighbour, named
from kennfeld._table import Column
from kennfeld._text import grid, number
from kennfeld._trust.sampling import evenly
from kennfeld._types import Floats

if TYPE_CHECKING:
    from kennfeld._model.model import Model

_MOST_CAUSES = 3
_ORDINARY = 0.05


@dataclass(frozen=True, repr=False)
class Explanation:
    known: bool
    familiarity: float
    causes: tuple[str, ...]
    inputs: tuple[str, ...]  # The inputs that the causes blame.
    row: dict[str, Any]
    nearest: tuple[Neighbour, ...]

    def __repr__(self) -> str:
        lines = [
            f"KNOWN  This row is more familiar than {100 * self.familiarity:.0f} % of the history."
            if self.known
            else "UNKNOWN  The history has next to nothing like this row."
        ]
        lines += [f"- {cause}" for cause in self.causes]
        table = [["", "this row", *(f"line {near.line}" for near in self.nearest)]]
        table += [
            [name, *_cells([value, *(near.inputs[name] for near in self.nearest)])] for name, value in self.row.items()
        ]
        table += [
            [name, "", *_cells([near.outcomes[name] for near in self.nearest])] for name in self.nearest[0].outcomes
        ]
        return "\n".join([*lines, "", grid(table)])


def _cells(values: list[Any]) -> list[str]:
    """With enough digits to tell the values apart."""
    span = float(np.ptp([value for value in values if isinstance(value, float)] or [0]))
    return ["" if v is None else number(v, 5, span) if isinstance(v, float) else str(v) for v in values]


def explain(model: "Model", row: Any) -> Explanation:
    """Say which inputs make one row unfamiliar, and show the nearest real rows."""
    encoded = model.schema.encode(row)
    if len(encoded.points) != 1:
        raise InputError(f"explain takes one row, but was given {len(encoded.points)}.")
    return explain_point(model, encoded.points[0], encoded.problems.get(0, ""))


def explain_point(model: "Model", point: Floats, problem: str = "") -> Explanation:
    familiarity = model.trust.familiarity
    novelty = model.trust.novelty(point[None])
    share = float(familiarity.share(novelty)[0])
    causes = _causes(model, point, problem) if share < _ORDINARY else []
    blamed = dict.fromkeys(model.inputs[index] for indices, _ in causes for index in indices)
    return Explanation(
        bool(familiarity.known(novelty)[0]),
        share,
        tuple(text for _, text in causes),
        tuple(blamed),
        named(model.schema.inputs, point),
        model.neighbours.describe(point, 3),
    )


def _causes(model: "Model", point: Floats, problem: str) -> list[tuple[list[int], str]]:
    if causes := _plain_causes(model, point, problem):
        return causes
    limit, mended = model.trust.familiarity.limit(_ORDINARY), point.copy()
    changed: list[int] = []
    history = model.history.points[evenly(len(model.history.points), 2000)]
    novelty = model.trust.novelty(mended[None])[0]
    tried = _values_to_try(model, history, point)
    while tried and novelty > limit and len(changed) < _MOST_CAUSES:
        trials = _trials(model, tried, mended)
        index = min(trials, key=lambda index: trials[index][0])
        if changed and trials[index][0] > 0.9 * novelty:
            break
        novelty, mended[index] = trials[index]
        changed.append(index)
        del tried[index]
    causes = [([index], _unusual(model, history, index, point[index], mended[index])) for index in changed]
    return causes or [([], "the history has no row like this one")]


def _plain_causes(model: "Model", point: Floats, problem: str) -> list[tuple[list[int], str]]:
    """What the history never did: gaps, new levels, values out of range, and levels that never met."""
    columns, taboos, history = model.schema.inputs, model.trust.familiarity.taboos, model.history.points
    gaps = model.trust.features.gaps(point[None])[0]
    causes = []
    if (gaps & ~(np.isnan(point) & taboos.may_miss)).any() or gaps.sum() > taboos.most_gaps:
        indices = np.flatnonzero(gaps).tolist()
        causes.append((indices, problem or ", ".join(f"{columns[i].name} is missing" for i in indices)))
    lows, highs = np.fmin.reduce(history), np.fmax.reduce(history)
    moved = taboos.fixed[taboos.moved(point[None])[0]]
    for index, column in enumerate(columns):
        value, low, high = point[index], lows[index], highs[index]
        if gaps[index]:
            continue
        if index in moved:
            causes.append(
                ([index], f"{column.name} is {_amount(column, value)}, but was always {_amount(column, low)}")
            )
        elif not column.levels and low < high and max(low - value, value - high) > 0.03 * (high - low):
            side, (now, *ends) = (
                "above" if value > high else "below",
                (_amount(column, v, high - low) for v in (value, low, high)),
            )
            causes.append(([index], f"{column.name} is {now}, {side} the history's range of {ends[0]} to {ends[1]}"))
    for pair in taboos.strangers[taboos.met(point[None])[0]][:, ::2].tolist():
        first, second = (f"{columns[i].name} {_amount(columns[i], point[i])}" for i in pair)
        causes.append((pair, f"{first} never occurred together with {second}"))
    return causes or _broken_sum(model, point)


def _broken_sum(model: "Model", point: Floats) -> list[tuple[list[int], str]]:
    """Shares that always added up to the same total, and here do not."""
    features = model.trust.features
    numbers = features.source[features.numeric]
    rows = model.history.points[evenly(len(model.history.points), 2000)][:, numbers]
    rows = rows[np.isfinite(rows).all(1)]
    if len(numbers) < 2 or len(rows) <= len(numbers):
        return []
    weights = np.abs(
        np.linalg.svd((rows - rows.mean(0)) / features.scale[features.numeric], full_matrices=False)[2][-1]
    )
    parts = weights / features.scale[features.numeric]
    parts = (weights > 1e-3) & (parts > 0.5 * parts[weights > 1e-3].max())
    totals, total = rows[:, parts].sum(1), point[numbers[parts]].sum()
    miss = abs(total - totals.mean())
    if totals.std() > 0.02 * rows[:, parts].std(0).max() or not miss > np.ptp(totals) + 1e-6 * abs(total):
        return []
    names = " + ".join(model.inputs[index] for index in numbers[parts])
    return [
        (
            numbers[parts].tolist(),
            f"{names} is {number(total, 4, miss)}, but was always {number(totals.mean(), 4, miss)}",
        )
    ]


def _values_to_try(model: "Model", history: Floats, point: Floats) -> dict[int, Floats]:
    tried = {}
    for index in np.unique(model.trust.features.source).tolist():
        seen = np.sort(history[np.isfinite(history[:, index]), index])
        if len(seen) and not np.isnan(point[index]):
            quantiles = seen[np.linspace(0, len(seen) - 1, 33).round().astype(int)]
            tried[index] = np.unique(seen if model.schema.inputs[index].levels else quantiles)
    return tried


def _trials(model: "Model", tried: dict[int, Floats], point: Floats) -> dict[int, tuple[float, float]]:
    """For each input, the least novelty to be had by changing it alone, and the middle of the values near that."""

    def novelties() -> dict[int, Floats]:
        """All inputs go to the nets in one call, since a page explains every move of a slider."""
        sizes = [len(values) for values in tried.values()]
        points = np.tile(point, (sum(sizes), 1))
        points[np.arange(len(points)), np.repeat(list(tried), sizes)] = np.concatenate(list(tried.values()))
        return dict(zip(tried, np.split(model.trust.novelty(points), np.cumsum(sizes)[:-1]), strict=True))

    tried = dict(tried)
    fine = [index for index, values in tried.items() if len(values) > 12 and not model.schema.inputs[index].levels]
    found = novelties()
    for _ in range(3 if fine else 0):  # A sum rule leaves a very narrow window.
        for index in fine:
            values, best = tried[index], int(found[index].argmin())
            window = np.linspace(values[max(best - 1, 0)], values[min(best + 1, len(values) - 1)], 13)
            tried[index] = np.union1d(values[max(best - 3, 0) : best + 4], window)
        found = novelties()
    good = {index: tried[index][each <= each.min() + 0.15] for index, each in found.items()}
    return {index: (float(found[index].min()), float(values[len(values) // 2])) for index, values in good.items()}


def _unusual(model: "Model", history: Floats, index: int, value: float, usual: float) -> str:
    column = model.schema.inputs[index]
    context = f"for this {_partners(model, history, index)}" if len(model.inputs) > 1 else "in the history"
    size = abs(value - usual)
    if column.levels:
        return f"{column.name} {_amount(column, value)} is unusual {context}, where {_amount(column, usual)} is usual"
    relative = np.nanmin(history[:, index]) >= 0 and 0.01 * usual < size < 3 * usual
    amount = f"{100 * size / usual:.0f} %" if relative else f"{number(size, 2)} {column.unit}".rstrip()
    direction = "higher" if value > usual else "lower"
    values = f"{_amount(column, value, size)} against about {_amount(column, usual, size)}"
    return f"{column.name} is {amount} {direction} than usual {context} ({values})"


def _partners(model: "Model", history: Floats, index: int) -> str:
    """The one or two inputs that this one follows, if a straight line shows it."""
    features = model.trust.features
    scores = features.look(history).scores
    precision = np.linalg.inv(scores.T @ scores / len(scores) + 1e-3 * np.eye(scores.shape[1]))
    partial = np.abs(precision) / np.sqrt(np.outer(precision.diagonal(), precision.diagonal()))
    strength = np.zeros(len(model.inputs))
    np.maximum.at(strength, features.source, partial[features.source == index].max(0))
    strength[index] = 0
    close = np.flatnonzero(strength >= (0.7 * strength.max() if len(strength) > 2 else 0))
    close = close[close != index]
    if len(close) > 2 or (strength.max() < 0.3 and len(strength) > 2):
        return "combination of the other inputs"
    return " and ".join(model.inputs[other] for other in close)


def _amount(column: Column, code: float, scale: float | None = None) -> str:
    if column.levels:
        return repr(column.decode(code))
    return f"{number(code, 4 if scale else 7, scale)} {column.unit}".rstrip()
