"""What a figure is about: one target of a model, and a point from which to look at it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from kennfeld._errors import InputError, suggestion
from kennfeld._model.summary import CONFIDENCE
from kennfeld._report.figures.theme import text, title
from kennfeld._table import Column
from kennfeld._table.phrases import clip
from kennfeld._text import number
from kennfeld._trust.predictor import Predictor
from kennfeld._trust.sampling import evenly
from kennfeld._types import Floats

if TYPE_CHECKING:
    from kennfeld._model.model import Model

_SAMPLE = 2000


@dataclass(frozen=True)
class Curve:
    value: Floats
    error: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Subject:
    """A number, or the chance of one label of a class target."""

    model: "Model"
    index: int
    level: int = -1

    @classmethod
    def of(cls, model: "Model", target: str | None = None, label: Any = None) -> "Subject":
        """By default the first target, and of its labels the rarest, since that is usually the fault."""
        column = model.schema.targets[0] if target is None else model.schema.find(target)
        if column not in model.schema.targets:
            raise InputError(f"{column.name} is an input, not a target. {suggestion('', model.targets)}")
        index = model.schema.targets.index(column)
        if not column.levels:
            return cls(model, index)
        if label is None:
            measured = model.history.outcomes[:, index]
            levels, counts = np.unique(measured[measured >= 0], return_counts=True)
            return cls(model, index, int(levels[counts.argmin()]))
        if not (level := column.encode(label)) >= 0:
            raise InputError(f"{column.name} has no label {label!r}. {suggestion(str(label), column.levels)}")
        return cls(model, index, int(level))

    @property
    def column(self) -> Column:
        return self.model.schema.targets[self.index]

    @property
    def predictor(self) -> Predictor:
        return self.model.trust.predictors[self.index]

    @property
    def name(self) -> str:
        column = self.column
        return f"the chance that {column.name} is {column.levels[self.level]}" if column.levels else column.name

    @property
    def title(self) -> str:
        if self.column.levels:
            return text(f"chance that {clip(self.column.name, 24)} is {clip(self.column.levels[self.level], 18)} [%]")
        return title(self.column)

    def __call__(self, points: Floats) -> Curve:
        """For a class, the error is the chance of a wrong label, and the band spans the members' answers."""
        forecast = self.model.trust.forecast(points, self.index)
        if not self.column.levels:
            return Curve(forecast.value, forecast.error, *forecast.interval(CONFIDENCE))
        chances, members = 100 * forecast.probabilities, 100 * forecast.members[:, :, self.level]
        return Curve(chances[:, self.level], 100 - chances.max(1), members.min(0), members.max(0))

    def point(self, settings: Mapping[str, Any] | None = None) -> Floats:
        """Where to look from. Without settings, a label is seen from among its own rows: elsewhere it has no chance."""
        if settings or not self.column.levels:
            return point_at(self.model, settings)
        history = self.model.history
        return typical_point(self.model, history.points[history.outcomes[:, self.index] == self.level][:_SAMPLE])

    def ranked_inputs(self) -> list[int]:
        """The inputs that vary, those that matter most first."""
        varying = set(self.model.trust.features.source.tolist())
        return [j for j in np.argsort(-self.predictor.influence.swapped, kind="stable").tolist() if j in varying]


def input_index(model: "Model", name: str) -> int:
    column = model.schema.find(name)
    if column not in model.schema.inputs:
        raise InputError(f"{column.name} is a target, not an input. {suggestion('', model.inputs)}")
    return model.schema.inputs.index(column)


def sample(model: "Model") -> Floats:
    return model.history.points[evenly(len(model.history.points), _SAMPLE)]


def extent(model: "Model", index: int) -> tuple[float, float]:
    """An input's range in the history, without the few wild values that would squeeze all others into a line."""
    seen = model.history.points[:, index]
    seen = seen[np.isfinite(seen)]
    if not len(seen):
        return 0.0, 0.0
    low, high = np.quantile(seen, [0.01, 0.99])
    reach = (high - low) or np.inf
    seen = seen[(seen >= low - reach) & (seen <= high + reach)]
    return float(seen.min()), float(seen.max())


def typical_point(model: "Model", rows: Floats) -> Floats:
    """The median of each input in these rows. If the history has nothing like that, a familiar real row close to it."""
    trust = model.trust
    middle = np.full(rows.shape[1], np.nan)
    for j, column in enumerate(model.schema.inputs):
        if len(seen := np.sort(rows[np.isfinite(rows[:, j]), j])):
            middle[j] = np.bincount(seen.astype(int)).argmax() if column.levels else seen[len(seen) // 2]
    candidates = np.vstack([middle, model.history.points[model.neighbours.nearest(middle[None], 200)[1][0]]])
    shares = trust.familiarity.share(trust.novelty(candidates)) - np.isnan(candidates).sum(1)
    return candidates[np.argmax(shares >= min(0.5, shares.max()))]


def point_at(model: "Model", settings: Mapping[str, Any] | None) -> Floats:
    """The given settings, and typical values for the inputs that they leave out."""
    given = {input_index(model, name): value for name, value in (settings or {}).items()}
    point = np.empty(len(given)) if len(given) == len(model.inputs) else typical_point(model, sample(model))
    for j, value in given.items():
        point[j] = model.schema.inputs[j].encode(value)
    return point


def in_words(model: "Model", point: Floats, without: tuple[int, ...] = (), most: int = 12) -> str:
    """A point's values, as in "water 180 kg, cement type A"."""
    parts = []
    for j, column in enumerate(model.schema.inputs):
        if j in without:
            continue
        if np.isnan(point[j]) or (column.levels and point[j] < 0):
            parts.append(f"{column.name} missing")
        elif column.levels:
            parts.append(f"{column.name} {column.levels[int(point[j])]}")
        else:
            low, high = extent(model, j)
            parts.append(f"{column.name} {number(point[j], 3, (high - low) / 5)} {column.unit}".rstrip())
    return ", ".join(parts[:most]) + (f" and {len(parts) - most} more" if len(parts) > most else "")
