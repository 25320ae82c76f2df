"""How good a model is, from rows that its nets never saw."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kennfeld._table import Column
from kennfeld._table.phrases import count
from kennfeld._text import grid, number
from kennfeld._trust.forecast import doubt
from kennfeld._trust.predictor import Predictor
from kennfeld._trust.shape import learn_shape
from kennfeld._types import Floats

if TYPE_CHECKING:
    from kennfeld._model.model import Model

CONFIDENCE = 0.9
_SPLITS = {
    "random": "rows at random, since no order in time and no batches were found",
    "time": "{units} stretches of time, each whole",
    "order": "{units} stretches of rows, each whole, since the rows follow each other in time",
    "group": "{units} groups, each whole",
    "copies": "{units} batches of near-copies that were found in the rows, each whole",
}


@dataclass(frozen=True)
class TargetSummary:
    name: str
    unit: str
    measure: str  # "RMSE", or "log loss" for classes.
    error: float
    constant_error: float
    linear_error: float
    skill: float  # The share of the constant's squared error, or log loss, that is removed.
    has_skill: bool
    coverage: float  # Of 90 % intervals or label sets.
    accuracy: float | None  # For classes.
    drift: float  # The sd that intervals add for drift after the history ends.
    importance: dict[str, float]  # Shares that sum to 1, largest first.
    kinds: dict[str, float]  # The blend of nets.

    @property
    def drifts(self) -> bool:
        """Whether the drift is large enough to mention."""
        return self.drift > 0.3 * self.error

    @property
    def verdict(self) -> str:
        if not self.has_skill:
            return f"No skill: on new rows, these inputs do not predict {self.name} credibly better than a constant."
        if self.accuracy is not None:
            return f"{self.name} is predicted correctly in {100 * self.accuracy:.1f} % of held-out rows."
        error = f"{number(self.error, 3)} {self.unit}".rstrip()
        explained = min(np.floor(1000 * self.skill) / 10, 99.9)
        return f"{self.name} is predicted to about ±{error}, which explains {explained:g} % of its variation."

    def __str__(self) -> str:
        errors = {"kennfeld": self.error, "a linear model": self.linear_error, "a constant": self.constant_error}
        matter = [f"{name} {100 * share:.0f} %" for name, share in self.importance.items() if share >= 0.02][:8]
        held = "label sets" if self.accuracy is not None else "intervals"
        rows = [
            [f"Held-out {self.measure}", ", ".join(f"{who} {number(error, 3)}" for who, error in errors.items())],
            ["Coverage", f"90 % {held} held the truth in {100 * self.coverage:.0f} % of held-out rows"],
        ]
        if self.drifts:
            rows.append(
                ["Drift", f"an unrecorded cause wanders over time; intervals allow ±{number(self.drift, 2)} more"]
            )
        if self.has_skill:
            rows.append(["What matters", ", ".join(matter)])
        return f"{self.verdict}\n" + grid([[f"  {label}", text] for label, text in rows], left=2)


@dataclass(frozen=True, repr=False)
class Summary:
    rows: int
    inputs: tuple[str, ...]
    split: str  # "random", "time", "order", "group" or "copies"
    held_out: str  # The same in words.
    targets: dict[str, TargetSummary]
    findings: tuple[str, ...]  # What was found in the table, and what was done about it.

    def __repr__(self) -> str:
        head = f"Fitted on {self.rows:,} rows and {count(len(self.inputs), 'input')}. Held out: {self.held_out}."
        parts = ["\n".join([head, *(f"- {finding}" for finding in self.findings)]), *map(str, self.targets.values())]
        return "\n\n".join(parts)


def summarise(model: "Model") -> Summary:
    trust, history = model.trust, model.history
    targets = {
        column.name: _target(column, predictor, measured, model.inputs)
        for column, predictor, measured in zip(
            history.schema.targets, trust.predictors, history.outcomes.T, strict=True
        )
    }
    split = _SPLITS[trust.split].format(units=trust.units)
    return Summary(model.rows, tuple(model.inputs), trust.split, split, targets, tuple(map(str, history.findings)))


def held_out_coverage(predictor: Predictor, measured: Floats, confidence: float) -> float:
    """Each quarter of the held-out rows is judged by the width that the other three give, so this can fail."""
    rows = predictor.scored
    answers = predictor.held_out[rows]
    scores: Floats
    if answers.ndim == 1:
        scores = (measured[rows] - answers) / predictor.held_out_error[rows]
    else:
        right = answers[np.arange(len(rows)), measured[rows].astype(np.intp)]
        scores = doubt(answers, right)
    inside = []
    for quarter in np.array_split(np.arange(len(rows)), 4) if len(rows) >= 4 else ():
        others = np.delete(scores, quarter)
        if answers.ndim == 1:
            low, high = learn_shape(others, predictor.effective)([(1 - confidence) / 2, (1 + confidence) / 2], False)
        else:
            low, high = 0.0, np.quantile(others, confidence, method="weibull")
        inside += ((low <= scores[quarter]) & (scores[quarter] <= high)).tolist()
    return float(np.mean(inside or np.nan))


def _target(column: Column, predictor: Predictor, measured: Floats, inputs: list[str]) -> TargetSummary:
    rows = predictor.scored
    truth, answers = measured[rows], (predictor.held_out[rows], predictor.held_out_linear[rows])
    accuracy = None
    if column.levels:
        labels = truth.astype(np.intp)
        shares = np.tile(np.bincount(labels, minlength=len(column.levels)) / len(labels), (len(labels), 1))
        error, linear, constant = (-np.log(p[np.arange(len(labels)), labels] + 1e-6).mean() for p in (*answers, shares))
        accuracy = float(np.mean(answers[0].argmax(1) == labels))
    else:
        error, linear, constant = (np.sqrt(np.mean((truth - value) ** 2)) for value in (*answers, predictor.centre))
    # Swapping one of several tied inputs makes rows that cannot occur, and overrates it. Guessing it underrates it.
    importance = np.sqrt(predictor.influence.swapped * predictor.influence.missing)
    importance /= max(importance.sum(), 1e-300)
    return TargetSummary(
        name=column.name,
        unit=column.unit,
        measure="log loss" if column.levels else "RMSE",
        error=float(error),
        constant_error=float(constant),
        linear_error=float(linear),
        skill=predictor.skill,
        has_skill=predictor.credible,
        coverage=held_out_coverage(predictor, measured, CONFIDENCE),
        accuracy=accuracy,
        drift=predictor.scale * predictor.error.drift**0.5 if predictor.error else 0.0,
        importance={inputs[index]: float(importance[index]) for index in np.argsort(-importance, kind="stable")},
        kinds={team.kind: team.weight for team in predictor.ensemble.teams},
    )
