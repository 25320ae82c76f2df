"""What advice needs to know about a model's history, worked out once for each model."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from kennfeld._expression import Expression, parse, spelt_name
from kennfeld._search.followers import find_followers
from kennfeld._search.habits import Knob, Tie, learn_knob, learn_ties
from kennfeld._search.leftover import Leftover, learn_leftover
from kennfeld._table import Column, History
from kennfeld._trust.features import Sight
from kennfeld._trust.sampling import evenly
from kennfeld._types import Bools, Floats

if TYPE_CHECKING:
    from kennfeld._model.model import Model

_NEAR_PER_INPUT = 0.35
"""However dense the history, a point this many standard deviations from a row in each input is near it."""
_surveys: "WeakKeyDictionary[Model, Survey]" = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Survey:
    history: History
    numeric: Bools
    """Whether each input is a number."""
    knobs: list[Knob]
    ties: list[Tie]
    scores: Floats
    """The rows as distances are measured."""
    own_scores: Floats
    """For each net that judges familiarity: the 95th percentile on its own rows, where that on new rows is 1."""
    reach: float
    """A point is near a real row if it is no further from it than most real rows are from theirs."""
    correlation: Floats
    """Between the targets' held-out errors."""
    leftovers: list[Leftover | None]

    @cached_property
    def scale(self) -> Floats:
        return np.array([knob.scale for knob in self.knobs])

    @cached_property
    def measured(self) -> dict[str, Any]:
        """The history's columns, as expressions read them."""
        schema = self.history.schema
        return as_columns(schema.inputs, self.history.points) | as_columns(schema.targets, self.history.outcomes)

    @cached_property
    def habits(self) -> list[Expression]:
        """The ties as conditions."""
        names = [column.name for column in self.history.schema.inputs]
        return [part for tie in self.ties for part in parse(_spelt(tie, names), names).conjuncts]

    @cached_property
    def links(self) -> Floats:
        """The partial correlation of each two inputs."""
        points = self.history.points[evenly(len(self.history.points), 3000)]
        scores = np.nan_to_num((points - [knob.low for knob in self.knobs]) / self.scale)
        precision = np.linalg.inv(np.atleast_2d(np.cov(scores.T)) + 0.01 * np.eye(len(self.knobs)))
        return precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal()))

    @cached_property
    def followers(self) -> dict[int, tuple[int, ...]]:
        usable = np.array([knob.low < knob.high for knob in self.knobs])
        usable[[tie.pivot for tie in self.ties]] = False
        return find_followers(self.history.points[evenly(len(self.history.points), 3000)], self.numeric, usable)


def survey_of(model: "Model") -> Survey:
    if (survey := _surveys.get(model)) is None:
        survey = _surveys[model] = _surveyed(model)
    return survey


def as_columns(columns: tuple[Column, ...], codes: Floats) -> dict[str, Any]:
    return {column.name: column.decode(codes[:, j]) for j, column in enumerate(columns)}


def _surveyed(model: "Model") -> Survey:
    history = model.history
    numeric = np.array([not column.levels for column in model.schema.inputs])
    knobs = [learn_knob(column, not is_number) for column, is_number in zip(history.points.T, numeric, strict=True)]
    distances, _ = model.neighbours.nearest(history.points[evenly(len(history.points), 300)], 8)
    apart = np.where(distances > 1e-3, distances, distances[:, -1:]).min(1)  # A replicate is no neighbour.
    varying = sum(knob.low < knob.high for knob in knobs)
    reach = max(1.2 * float(np.quantile(apart, 0.95)), _NEAR_PER_INPUT * np.sqrt(varying))
    misses = np.zeros(history.outcomes.shape)
    for t, predictor in enumerate(model.trust.predictors):
        if not model.schema.targets[t].levels:
            misses[:, t] = np.nan_to_num((history.outcomes[:, t] - predictor.held_out) / predictor.held_out_error)
    moments = misses.T @ misses + np.eye(len(model.targets))
    correlation = moments / np.sqrt(np.outer(np.diag(moments), np.diag(moments)))
    ties, sight = learn_ties(history.points, knobs, numeric), model.trust.features.look(history.points)
    leftovers = [None if column.levels else _leftover(model, t, sight) for t, column in enumerate(model.schema.targets)]
    familiarity = model.trust.familiarity
    views = familiarity.by_view(model.trust.features.look(history.points[evenly(len(history.points), 1500)]))
    own_scores = np.quantile(views[: 1 + bool(familiarity.views.denoisers)], 0.95, axis=1)
    return Survey(history, numeric, knobs, ties, sight.scores, own_scores, reach, correlation, leftovers)


def _leftover(model: "Model", target: int, sight: Sight) -> Leftover | None:
    predictor, features = model.trust.predictors[target], model.trust.features
    rows = predictor.scored[evenly(len(predictor.scored), 10_000)]
    misses, errors = model.history.outcomes[rows, target] - predictor.held_out[rows], predictor.held_out_error[rows]
    influence = predictor.influence.swapped[features.source] * features.numeric
    worth = min(predictor.effective / len(rows), 1)
    return learn_leftover(sight.inputs[rows], misses, errors, influence, predictor.scale, worth)


def _spelt(tie: Tie, names: list[str]) -> str:
    def term(weight: float, name: str) -> str:
        value = f"log({spelt_name(name)})" if tie.logarithmic else spelt_name(name)
        return ("- " if weight < 0 else "+ ") + (value if abs(weight) == 1 else f"{abs(weight):.14g} * {value}")

    total = " ".join(term(weight, name) for weight, name in zip(tie.weights, names, strict=True) if weight)
    total = total.removeprefix("+ ")
    return f"{total} == {tie.low:.14g}" if tie.low == tie.high else f"{tie.low:.14g} <= {total} <= {tie.high:.14g}"
