"""What to expect of points that an optimiser picked, which is less than the model predicts for them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from kennfeld._expression import Expression
from kennfeld._model.advice.survey import Survey, as_columns
from kennfeld._trust.features import Sight
from kennfeld._types import Bools, Floats

if TYPE_CHECKING:
    from kennfeld._model.model import Model

DOUBT = 1.5
"""The model's own uncertainty, in spreads of its members. They share most rows, so they agree more than they should."""
LUCK = 0.1
"""For each knob that moves: how many doubts of the prediction at an optimum are a lucky error."""
_LUCK_RANGE = 0.3, 1.5
WIDENING = 0.5
"""How much of the doubt, and of the leftover, is uncertain enough to widen the interval."""
_CLEARANCE = 5.0
"""A divisor must be this many expected errors from zero."""
FRINGE = 3.0
"""The leftover's uncertainty counts this many times, since the optimiser picks the lucky tail of each knob."""


@dataclass(frozen=True)
class Estimate:
    """A target or a formula at each point."""

    value: Floats
    error: Floats
    """The expected miss of one run."""
    doubt: Floats
    """The uncertainty of the mean difference from the reference."""


@dataclass(frozen=True, eq=False)
class Viewpoint:
    model: "Model"
    survey: Survey
    lean: Floats
    """For each target: 1 if the request likes it high, -1 if low, and 0 if neither or both."""
    moving: int
    """How many knobs the optimiser turns. Each is another chance to pick a lucky error."""
    reference: Floats
    """The points that gains are counted from: today's settings, or the usual ones."""
    today: Sight | None
    """The reference, if it is today's settings."""

    @cached_property
    def luck(self) -> float:
        return float(np.clip(LUCK * self.moving, *_LUCK_RANGE))

    @cached_property
    def baselines(self) -> dict[int, Floats]:
        return {}

    @cached_property
    def _singles(self) -> dict[bytes, "Outlook"]:
        """The advised point is looked at many times."""
        return {}

    def baseline(self, target: int) -> Floats:
        """Each member's prediction for the reference."""
        if target not in self.baselines:
            self.baselines[target] = self.model.trust.forecast(self.reference, target).members.mean(1, keepdims=True)
        return self.baselines[target]

    def __call__(self, points: Floats) -> "Outlook":
        if len(points) > 1:
            return Outlook(self, points)
        return self._singles.setdefault(points.tobytes(), Outlook(self, points))


class Outlook:
    """Forecasts for a batch of points, made when first asked for."""

    def __init__(self, view: Viewpoint, points: Floats) -> None:
        self.view, self.points, self.schema = view, points, view.model.schema
        self._forecasts: dict[int, Any] = {}
        self._estimates: dict[int, Estimate] = {}

    @cached_property
    def columns(self) -> dict[str, Any]:
        return as_columns(self.schema.inputs, self.points)

    @cached_property
    def sight(self) -> Sight:
        return self.view.model.trust.features.look(self.points)

    def forecast(self, target: int) -> Any:
        if target not in self._forecasts:
            self._forecasts[target] = self.view.model.trust.predictors[target](self.sight)
        return self._forecasts[target]

    def targets_of(self, expression: Expression) -> tuple[list[int], int | None]:
        """The number targets that it uses, and its class target if it has one."""
        used = [t for t, column in enumerate(self.schema.targets) if column.name in expression.names]
        classes = [t for t in used if self.schema.targets[t].levels]
        return [t for t in used if t not in classes], classes[0] if classes else None

    def number(self, target: int) -> Estimate:
        """The forecast without its luck. At the reference itself nothing was picked, so nothing is taken off."""
        if target not in self._estimates:
            forecast, predictor = self.forecast(target), self.view.model.trust.predictors[target]
            leftover, today = self.view.survey.leftovers[target], self.view.today
            shift, unsure = leftover(self.sight.inputs, today.inputs if today else None) if leftover else (0.0, 0.0)
            # The optimiser also finds the spots where the members agree by chance, so their usual spread counts too.
            assert predictor.error is not None
            usual = predictor.error.usual_spread * forecast.error**2
            picked = DOUBT * np.sqrt((forecast.spread**2 + usual) / 2 * self._away(target))
            doubt = np.maximum(
                DOUBT * (forecast.members - self.view.baseline(target)).std(0), max(0.7, self.view.luck) * picked
            )
            picked, doubt = np.hypot(picked, FRINGE * unsure), np.hypot(doubt, FRINGE * unsure)
            value = np.clip(forecast.value + shift - self.view.lean[target] * self.view.luck * picked, *forecast.bounds)
            self._estimates[target] = Estimate(
                value,
                np.sqrt(forecast.error**2 + (max(WIDENING, self.view.luck) * picked) ** 2 + (WIDENING * shift) ** 2),
                doubt,
            )
        return self._estimates[target]

    def _away(self, target: int) -> Floats | float:
        """From 0 at today's settings to 1 about a standard deviation from them, in the inputs that matter."""
        if self.view.today is None:
            return 1.0
        trust = self.view.model.trust
        influence = trust.predictors[target].influence.swapped[trust.features.source]
        return 1 - np.exp(
            -((self.sight.scores - self.view.today.scores) ** 2) @ influence / max(influence.max(), 1e-300)
        )

    def estimate(self, expression: Expression, lean: int = 0) -> Estimate:
        """A formula's expected value. Each number target is tried one error up and down, and each class in turn."""
        numbers, label = self.targets_of(expression)
        if expression.op == "name" and numbers:
            return self.number(numbers[0])
        parts = [self.number(t) for t in numbers]
        signs = np.vstack([np.zeros(len(parts)), np.eye(len(parts)), -np.eye(len(parts))])
        tried = {
            self.schema.targets[t].name: part.value + signs[:, i, None] * part.error
            for i, (t, part) in enumerate(zip(numbers, parts, strict=True))
        }
        values = self.by_class(expression, label, tried, (len(signs), len(self.points)))
        with np.errstate(invalid="ignore", over="ignore"):
            mean = values[0] if label is None else np.einsum("csn,nc->sn", values, self.forecast(label).probabilities)
            up, down = mean[1:].reshape(2, len(parts), len(self.points))
            value, swing = mean[0] + ((up + down) / 2 - mean[0]).sum(0), (up - down) / 2
            variance = np.einsum("an,ab,bn->n", swing, self.view.survey.correlation[np.ix_(numbers, numbers)], swing)
            doubt = sum((s * part.doubt / part.error) ** 2 for s, part in zip(swing, parts, strict=True)) + 0 * value
            if label is not None:
                members = self.forecast(label).members
                apart = DOUBT * np.einsum("cn,mnc->mn", values[:, 0], members - self.view.baseline(label)).std(0)
                picked = np.minimum(apart, DOUBT * np.einsum("cn,mnc->mn", values[:, 0], members).std(0))
                value = np.clip(value - lean * self.view.luck * picked, values.min((0, 1)), values.max((0, 1)))
                doubt = doubt + apart**2
            value = np.where(self._near_a_pole(expression, tried), np.nan, value)
            return Estimate(value, np.sqrt(np.maximum(variance, 0)), np.sqrt(doubt))

    def _near_a_pole(self, expression: Expression, tried: Mapping[str, Floats]) -> Bools:
        """Where a divisor may well be zero, a ratio has no expected value, and an optimiser would make for it."""
        near = np.zeros(len(self.points), bool)
        for node in expression.walk():
            is_inverse = node.op == "**" and node.operands[1].op == "number" and node.operands[1].value < 0
            divisor = node.operands[1] if node.op == "/" else node.operands[0] if is_inverse else None
            if divisor is not None and set(divisor.names) & set(tried):
                shape = (len(next(iter(tried.values()))), len(self.points))
                values = self.by_class(divisor, self.targets_of(divisor)[1], tried, shape)
                swing = np.linalg.norm(values[:, 1:] - values[:, :1], axis=1) / np.sqrt(2)
                near |= (np.abs(values[:, 0]) <= _CLEARANCE * swing).any(0)
        return near

    def by_class(
        self, expression: Expression, label: int | None, more: Mapping[str, Any], shape: tuple[int, ...]
    ) -> Floats:
        """[classes, *shape]: its value if the class target `label` came out as each of its classes."""
        columns, count = {**self.columns, **more}, 1
        if label is not None:
            column = self.schema.targets[label]
            count = len(column.levels)
            columns[column.name] = column.decode(np.arange(count)).reshape(-1, *[1] * len(shape))
        return np.broadcast_to(expression.evaluate(columns).astype(float), (count, *shape))
