"""The three kinds of net together, on arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kennfeld._trust.blas import one_blas_thread
from kennfeld._trust.crew import Crew
from kennfeld._trust.dependence import Dependence, Split, find_dependence, pilot_residuals
from kennfeld._trust.familiarity import Familiarity, train_familiarity
from kennfeld._trust.features import Features, centre_and_scale, learn_features
from kennfeld._trust.predictor import Lesson, Predictor, train_predictor
from kennfeld._types import Floats, Ints


@dataclass(frozen=True)
class Trust:
    features: Features
    predictors: tuple[Predictor, ...]
    familiarity: Familiarity
    split: Split
    units: int  # How many rows, batches or stretches of time were held out separately.

    def forecast(self, points: Floats, target: int = 0) -> Any:
        """A `Forecast`, or a `ClassForecast` for classes."""
        return self.predictors[target](self.features.look(points))

    def novelty(self, points: Floats) -> Floats:
        return self.familiarity(self.features.look(points))

    def assess(self, points: Floats) -> tuple[list[Any], Floats]:
        """Every target's forecast, and the novelty."""
        sight = self.features.look(points)
        return [predictor(sight) for predictor in self.predictors], self.familiarity(sight)

    def keeping(self, rows: Ints) -> "Trust":
        """The same model, with held-out results for only these rows of the history."""
        return replace(
            self, predictors=tuple(predictor.by_row(lambda values: values[rows]) for predictor in self.predictors)
        )


def train_trust(
    points: Floats,
    levels: Sequence[int],
    outcomes: Floats | None = None,
    classes: Sequence[int] = (),
    *,
    timed: bool = False,
    groups: Ints | None = None,
    familiarity: str = "combined",
    seed: int = 0,
    crew: Crew = Crew(),  # noqa: B008
) -> Trust:
    """`levels` and `classes` count the levels of each input and target, with 0 for a number.

    With no `outcomes`, only familiarity is learned.
    """
    import scipy.linalg  # noqa: F401  Its BLAS must be loaded to be limited.

    outcomes = np.empty((len(points), 0)) if outcomes is None else outcomes
    piloting, knowing, *streams = np.random.SeedSequence(seed).spawn(2 + len(classes))
    with one_blas_thread():
        features = learn_features(points, np.array(levels, np.int64))
        inputs = features(points)
        signals = np.array([_signal(column) for column in outcomes.T]).reshape(len(classes), len(points)).T
        residuals = pilot_residuals(inputs, signals, piloting)
        dependence = find_dependence(inputs, signals, residuals, timed, groups)
        predictors = []
        for index, (count, stream) in enumerate(zip(classes, streams, strict=True)):
            rows = np.flatnonzero(np.isfinite(outcomes[:, index]))
            some = slice(None) if len(rows) == len(points) else rows  # A slice copies nothing.
            within = dependence.of(rows)
            if within.count == 1:  # Measured in one batch only. Stretches of it are all that can be held out.
                within = Dependence("order", np.arange(len(rows)) * 10 // len(rows), True)
            effective = within.effective(residuals[rows, index])
            lesson = Lesson(features, points[some], inputs[some], outcomes[some, index], count, within, effective)
            part = crew.during(0.8 * index / len(classes), 0.8 * (index + 1) / len(classes))
            predictors.append(train_predictor(lesson, stream, part).spread_over(rows, len(points)))
        familiar = train_familiarity(features, points, dependence, familiarity, knowing, crew.during(0.8, 1))
    return Trust(features, tuple(predictors), familiar, dependence.split, dependence.count)


def _signal(measured: Floats) -> Floats:
    """A target as standard scores. Classes count as numbers here, which is enough to see them sorted or drifting."""
    centre, scale = centre_and_scale(measured[np.isfinite(measured)])
    return (measured - centre) / scale
