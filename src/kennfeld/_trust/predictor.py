"""The process nets and the error net of one target, trained and calibrated together."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from kennfeld._errors import InputError
from kennfeld._trust.blending import softmax
from kennfeld._trust.crew import Crew
from kennfeld._trust.dependence import Dependence
from kennfeld._trust.ensemble import Ensemble, Trained, train_ensemble
from kennfeld._trust.error import ErrorModel, Misses, learn_error
from kennfeld._trust.families import Families, cost_of_newness, find_families, unseen, whole_families
from kennfeld._trust.features import Features, Sight, centre_and_scale
from kennfeld._trust.folds import Folds, finer_folds, make_folds
from kennfeld._trust.forecast import ClassForecast, Forecast, doubt
from kennfeld._trust.grid import Spans, measure_spans
from kennfeld._trust.influence import Influence, measure_influence
from kennfeld._trust.sampling import evenly
from kennfeld._trust.shape import Shape, learn_shape
from kennfeld._trust.skill import beyond_luck, moves_along
from kennfeld._trust.walls import find_walls
from kennfeld._types import Floats, Ints

STRAYING = 0.3
"""The error, in sd of the target, for each sd past `Predictor.reach`. Straight lines agree there, but know nothing."""
_LEAST_HINTS = np.array([0.0, 0.3])  # A new family may cost nothing. A gap always widens the interval.


@dataclass(frozen=True)
class Predictor:
    ensemble: Ensemble
    centre: float
    scale: float
    error: ErrorModel | None  # None for classes.
    shape: Shape
    families: Families | None
    influence: Influence
    # For each row of the history: the answer of members that never saw it, or NaN. A column each for classes.
    held_out: Floats
    held_out_error: Floats
    held_out_linear: Floats
    skill: float  # The share of a constant's squared error, or log loss, that the nets remove on held-out rows.
    credible: bool  # Whether that is more than luck, given how few of the rows are independent.
    effective: float  # How many independent rows the held-out ones are worth.
    reach: float = 0.0  # A little past the largest standard score of any input in the history.
    floor: float | None = None
    ceiling: float | None = None
    spans: Spans | None = None

    def __post_init__(self) -> None:
        shapes = self.held_out_linear.shape, self.held_out_error.shape
        if not self.scale > 0 or shapes != (self.held_out.shape, self.held_out.shape[:1]):
            raise InputError("A target's nets do not fit its history.")

    @property
    def bounds(self) -> tuple[float, float]:
        return -np.inf if self.floor is None else self.floor, np.inf if self.ceiling is None else self.ceiling

    @property
    def scored(self) -> Ints:
        """The rows of the history that have held-out results."""
        return np.flatnonzero(np.isfinite(self.held_out_error))

    def by_row(self, change: Callable[[Floats], Floats]) -> "Predictor":
        """The same predictor, with its held-out results laid out for other rows."""
        return replace(
            self,
            held_out=change(self.held_out),
            held_out_error=change(self.held_out_error),
            held_out_linear=change(self.held_out_linear),
        )

    def spread_over(self, rows: Ints, size: int) -> "Predictor":
        """For a history of `size` rows, of which only `rows` have held-out results."""
        return self.by_row(lambda values: _scatter(values, rows, size))

    def __call__(self, sight: Sight) -> Forecast | ClassForecast:
        answers = self.ensemble(sight.inputs)
        if self.error is None:
            chances = softmax(answers)
            return ClassForecast(chances.mean(0), chances, self.shape)
        members = answers[:, :, 0]
        value = members.sum(0) / len(members)
        spread = ((members - value) ** 2).sum(0) / (len(members) - 1)
        hints, rare = np.zeros((len(value), 2)), np.zeros(len(value))
        if self.families:
            hints[:, 0] = self.families.new(sight.scores)
        if sight.gaps.any():
            hints[:, 1], rare[:] = self.influence.of_gaps(sight.gaps)
        variance = self.error(_with_prediction(sight.inputs, value), hints, spread) + rare
        variance += (STRAYING * np.maximum(np.abs(sight.inputs).max(1) - self.reach, 0)) ** 2
        if self.spans:
            variance += self.spans(sight.scores)
        return Forecast(
            (self.centre + self.scale * value).clip(*self.bounds),
            self.scale * np.sqrt(variance),
            self.centre + self.scale * members,
            self.shape,
            self.bounds,
        )


@dataclass(frozen=True)
class Lesson:
    """The rows in which one target was measured."""

    features: Features
    points: Floats
    inputs: Floats
    measured: Floats
    classes: int
    dependence: Dependence
    effective: float


def train_predictor(lesson: Lesson, seed: np.random.SeedSequence, crew: Crew) -> Predictor:
    predictor, folds = (_train_classes if lesson.classes else _train_numbers)(lesson, seed, crew)
    return predictor.spread_over(folds.scored, len(lesson.measured))


def _train_numbers(lesson: Lesson, seed: np.random.SeedSequence, crew: Crew) -> tuple[Predictor, Folds]:
    dealing, training, erring, probing = seed.spawn(4)
    rng, dependence = np.random.default_rng(dealing), lesson.dependence
    centre, scale = centre_and_scale(lesson.measured)
    wanted = (lesson.measured[:, None] - centre) / scale
    families, family = None, None
    if dependence.split == "random" and (found := find_families(lesson.features, lesson.points)):
        families, family = found
    folds, finer = make_folds(dependence, None, rng), finer_folds(dependence, rng)
    trained = train_ensemble(
        lesson.inputs, wanted.astype(np.float32), folds, finer, lesson.effective, training, crew.during(0, 0.75)
    )
    folds = trained.trainer.folds
    truth, value = wanted[folds.scored, 0], trained.pairs[:, :, 0].mean(0)
    noise = float(np.mean((truth - value) ** 2))
    influence = measure_influence(trained.ensemble.mean, lesson.features, lesson.points, noise)
    misses = _misses(lesson, trained, folds, truth - value, family, influence)
    error, expected = learn_error(misses, _LEAST_HINTS, erring, crew.during(0.75, 0.8))
    if family is not None and np.mean(misses.hints[:, 0]) < 0.5:  # Else enough rows were new by chance.
        probes = whole_families(family, rng)
        before, after = trained.again(probes, probing, crew.during(0.8, 1))
        after = _scatter(after, probes.scored, len(wanted))[folds.scored]
        both = np.isfinite(after) & (misses.hints[:, 0] == 0)
        cost = cost_of_newness(((truth - after) / expected)[both], ((truth - before) / expected)[both])
        error = replace(error, hints=np.maximum(error.hints, [cost, 0]))
    floor, ceiling = find_walls(lesson.measured, centre + scale * value, scale * expected, misses.residuals / expected)
    return Predictor(
        ensemble=trained.ensemble,
        centre=centre,
        scale=scale,
        error=error,
        shape=learn_shape(misses.residuals / expected, misses.effective),
        families=families if error.hints[0] else None,
        influence=influence,
        held_out=centre + scale * value,
        held_out_error=scale * expected,
        held_out_linear=centre + scale * trained.linear[:, :, 0].mean(0),
        skill=1 - noise / max(float(np.mean(truth**2)), 1e-12),
        credible=beyond_luck(truth**2, misses.residuals**2, dependence.of(folds.scored))
        and (not dependence.serial or moves_along(truth, value)),
        effective=float(misses.effective),
        reach=float(max(lesson.inputs.max(), -lesson.inputs.min())) + 0.5,
        floor=floor,
        ceiling=ceiling,
        spans=measure_spans(trained.ensemble.mean, lesson.features, lesson.points),
    ), folds


def _train_classes(lesson: Lesson, seed: np.random.SeedSequence, crew: Crew) -> tuple[Predictor, Folds]:
    dealing, training = seed.spawn(2)
    labels = lesson.measured.astype(np.intp)
    wanted = np.eye(lesson.classes, dtype=np.float32)[labels]
    folds = make_folds(lesson.dependence, labels, np.random.default_rng(dealing))
    trained = train_ensemble(lesson.inputs, wanted, folds, None, lesson.effective, training, crew)
    chances, truth = softmax(trained.pairs).mean(0), wanted[folds.scored]
    right = (chances * truth).sum(1)
    losses, guesses = -np.log(right + 1e-6), -np.log(truth @ wanted.mean(0))
    dependence = lesson.dependence.of(folds.scored)
    doubts = np.sort(doubt(chances, right))
    ranks = np.union1d(evenly(len(doubts), 1000), [len(doubts) - 1])
    return Predictor(
        ensemble=trained.ensemble,
        centre=0.0,
        scale=1.0,
        error=None,
        shape=Shape((ranks + 1) / (len(doubts) + 1), doubts[ranks], len(doubts)),
        families=None,
        influence=measure_influence(lambda x: softmax(trained.ensemble(x)).mean(0), lesson.features, lesson.points, 1),
        held_out=chances,
        held_out_error=1 - chances.max(1),
        held_out_linear=softmax(trained.linear).mean(0),
        skill=float(1 - losses.mean() / max(guesses.mean(), 1e-9)),
        credible=beyond_luck(guesses, losses, dependence),
        effective=float(dependence.effective(right)),
    ), folds


def _misses(
    lesson: Lesson, trained: Trained, folds: Folds, residuals: Floats, family: Ints | None, influence: Influence
) -> Misses:
    scored, (first, second) = folds.scored, trained.pairs[:, :, 0]
    dependence = lesson.dependence.of(scored)
    effective = dependence.effective(residuals)
    hints = np.zeros((len(scored), 2))
    if family is not None:
        hints[:, 0] = unseen(family, folds)
    hints[:, 1] = influence.of_gaps(lesson.features.gaps(lesson.points)[scored])[0]
    seen = _with_prediction(lesson.inputs[scored], (first + second) / 2)
    units = dependence.units if family is None else family[scored]
    return Misses(seen, hints, residuals, (first - second) ** 2 / 2, units, folds.members, effective, dependence.serial)


def _with_prediction(inputs: Floats, value: Floats) -> Floats:
    return np.concatenate([inputs, value[:, None]], axis=1, dtype=np.float32)


def _scatter(values: Floats, rows: Ints, size: int) -> Floats:
    filled = np.full((size, *values.shape[1:]), np.nan)
    filled[rows] = values
    return filled
