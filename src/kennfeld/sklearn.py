"""scikit-learn estimators over the same models that `kennfeld.fit` makes.

They take the rows as given: nothing is audited or left out. NaN in X is a missing value.
"""

from collections.abc import Callable, Sequence
from functools import partial
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, OutlierMixin, RegressorMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from kennfeld._errors import InputError
from kennfeld._model.fitting import FEWEST_ROWS, fit_history
from kennfeld._model.prediction import check_earned, in_blocks
from kennfeld._table import Column, History, Schema
from kennfeld._table.column import label
from kennfeld._trust import Forecast, Trust
from kennfeld._types import Bools, Floats

__all__ = ["FamiliarityDetector", "TrustClassifier", "TrustRegressor"]

_ARRAYS: dict[str, Any] = {"dtype": np.float64, "order": "C", "ensure_all_finite": "allow-nan"}


class _Adapter(BaseEstimator):
    def __init__(self, *, random_state: Any = 0, n_jobs: int | None = None) -> None:
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _workers(self) -> int:
        return 1 if self.n_jobs is None else self.n_jobs

    def _fit(self, points: Floats, outcomes: Floats, targets: list[Column], groups: ArrayLike | None) -> Self:
        names = getattr(self, "feature_names_in_", [f"x{j}" for j in range(points.shape[1])])
        if groups is not None:
            check_consistent_length(points, groups)
            groups = np.unique(column_or_1d(groups).astype(str), return_inverse=True)[1]
            if not groups.any():
                raise InputError("groups holds only one label, so no group can be held out.")
        schema = Schema(tuple(map(Column, names)), tuple(targets))
        history = History(schema, points, outcomes, np.arange(1, len(points) + 1), groups=groups)
        seed = self.random_state
        seed = seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31 - 1)
        self.model_ = fit_history(history, seed=int(seed), n_jobs=self._workers)
        return self

    def _validate_training(self, X: ArrayLike, y: Any, **options: Any) -> Any:
        return validate_data(self, X, y, ensure_min_samples=FEWEST_ROWS, copy=True, **_ARRAYS, **options)

    def _target_name(self, name: str) -> str:
        while name in getattr(self, "feature_names_in_", ()):
            name += "_"
        return name

    def _ask(self, X: ArrayLike, answer: Callable[[Trust, Floats], Sequence[Any]]) -> Sequence[Any]:
        check_is_fitted(self, "model_")
        points = validate_data(self, X, reset=False, **_ARRAYS)
        return in_blocks(partial(answer, self.model_.trust), points, self._workers)

    def _novelty(self, X: ArrayLike) -> Floats:
        return self._ask(X, lambda trust, points: [trust.novelty(points)])[0]

    def _check_earned(self, confidence: float) -> None:
        check_is_fitted(self, "model_")
        check_earned(self.model_, confidence)

    def familiarity(self, X: ArrayLike) -> Floats:
        """From 0 to 1: the share of held-out training rows that look less familiar than each row."""
        novelty = self._novelty(X)
        return self.model_.trust.familiarity.share(novelty)


class TrustRegressor(RegressorMixin, _Adapter):
    """Predictions with an expected error and calibrated intervals, for one target or several.

    `model_` is the fitted kennfeld model, which can also explain, recommend and be saved.
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """`groups` ties rows into batches, which are then held out together."""
        points, targets = self._validate_training(X, y, multi_output=True, y_numeric=True)
        self.target_shape_ = targets.shape[1:]
        outcomes = np.array(targets, float).reshape(len(points), -1)
        names = [f"y{j}" for j in range(outcomes.shape[1])] if self.target_shape_ else ["y"]
        return self._fit(points, outcomes, [Column(self._target_name(name)) for name in names], groups)

    def _pair(self, X: ArrayLike, of: Callable[[Forecast], tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
        """Two things `of` each target's forecast, each shaped like y."""

        def answer(trust: Trust, points: Floats) -> list[Floats]:
            pairs = (of(trust.forecast(points, index)) for index in range(len(trust.predictors)))
            return [np.column_stack(part).reshape(-1, *self.target_shape_) for part in zip(*pairs, strict=True)]

        first, second = self._ask(X, answer)
        return first, second

    def predict(self, X: ArrayLike, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """With `return_std`, also the expected error: the root of the expected squared miss."""
        values, errors = self._pair(X, lambda forecast: (forecast.value, forecast.error))
        return (values, errors) if return_std else values

    def predict_interval(self, X: ArrayLike, confidence: float = 0.9) -> tuple[Floats, Floats]:
        """The low and the high end, each shaped like the predictions."""
        self._check_earned(confidence)
        return self._pair(X, lambda forecast: forecast.interval(confidence))


class TrustClassifier(ClassifierMixin, _Adapter):
    """Calibrated class probabilities, and sets of labels that hold the truth."""

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """`groups` ties rows into batches, which are then held out together."""
        points, labels = self._validate_training(X, y)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"y holds only one class, {self.classes_[0]}, so there is nothing to learn.")
        kind = {"b": "bool", "i": "int", "u": "int", "f": "float"}.get(self.classes_.dtype.kind, "text")
        target = Column(self._target_name("y"), levels=tuple(map(label, self.classes_)), label_type=kind)
        return self._fit(points, codes[:, None].astype(float), [target], groups)

    def predict_proba(self, X: ArrayLike) -> Floats:
        return self._ask(X, lambda trust, points: [trust.forecast(points).probabilities])[0]

    def predict(self, X: ArrayLike) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def predict_set(self, X: ArrayLike, confidence: float = 0.9) -> Bools:
        """Rows by `classes_`: the labels among which the truth is, with this confidence."""
        self._check_earned(confidence)
        return self._ask(X, lambda trust, points: [trust.forecast(points).labels(confidence)])[0]


class FamiliarityDetector(OutlierMixin, _Adapter):
    """Tells rows that are like the training rows (1) from unknown territory (-1).

    `false_alarms` is the share of new, ordinary rows that are called unknown. At 0.01 it agrees with `known`.
    """

    def __init__(self, false_alarms: float = 0.02, *, random_state: Any = 0, n_jobs: int | None = None) -> None:
        super().__init__(random_state=random_state, n_jobs=n_jobs)
        self.false_alarms = false_alarms

    def fit(self, X: ArrayLike, y: None = None, groups: ArrayLike | None = None) -> Self:
        """`groups` ties rows into batches, which are then held out together."""
        if not (isinstance(self.false_alarms, Real) and 0 < self.false_alarms < 1):
            raise InputError(f"false_alarms must lie between 0 and 1, such as 0.01, but is {self.false_alarms!r}.")
        points = self._validate_training(X, None)
        self._fit(points, np.empty((len(points), 0)), [], groups)
        self.offset_: float = -float(self.model_.trust.familiarity.limit(self.false_alarms))
        return self

    def score_samples(self, X: ArrayLike) -> Floats:
        """Higher for familiar rows. It keeps falling far from the data."""
        return -self._novelty(X).astype(float)

    def decision_function(self, X: ArrayLike) -> Floats:
        """Negative in unknown territory."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> np.ndarray:
        return np.where(self.decision_function(X) >= 0, 1, -1)
