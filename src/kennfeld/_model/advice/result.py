"""The answer to a request, in the user's names and units."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from kennfeld._model.advice.printing import describe
from kennfeld._model.neighbours import Neighbour

if TYPE_CHECKING:
    from kennfeld._model.model import Model

Verdict = Literal["go", "trial", "keep", "none"]


@dataclass(frozen=True)
class Outcome:
    """What one run at the settings should give. `low` and `high` bound it with the confidence asked for."""

    value: float
    error: float
    low: float
    high: float


@dataclass(frozen=True)
class ClassOutcome:
    value: Any
    """The likeliest class."""
    probabilities: dict[str, float]


@dataclass(frozen=True)
class Gain:
    """A goal's mean improvement on `current`, so that more is better. For `hit`, the fall in the expected miss."""

    value: float
    low: float
    """The gain is at least this, with the confidence asked for."""
    high: float


@dataclass(frozen=True)
class Run:
    """A row of the history, as it was measured."""

    line: int
    inputs: dict[str, Any]
    outcomes: dict[str, Any]
    goals: dict[str, float]


@dataclass(frozen=True)
class Trial:
    """An experiment just past what the history covers. It is not advice, and nothing is promised for it."""

    settings: dict[str, Any]
    purpose: str


@dataclass(frozen=True)
class Closest:
    """The nearest that can be had to a request that cannot be met. It is not advice."""

    settings: dict[str, Any]
    outcomes: dict[str, Outcome | ClassOutcome]


@dataclass(frozen=True)
class Advice:
    """Settings, what to expect of them, and how far to trust that. Print it for a summary."""

    verdict: Verdict
    reason: str
    confidence: float
    settings: dict[str, Any] | None = None
    """Every input, the fixed ones too. None if the verdict is "none"."""
    outcomes: dict[str, Outcome | ClassOutcome] = field(default_factory=dict)
    familiarity: float | None = None
    nearest: tuple[Neighbour, ...] = ()
    """The closest real rows: their lines, distances in standard deviations, inputs and measured outcomes."""
    goals: dict[str, float] = field(default_factory=dict)
    """The expected value of each goal."""
    chances: dict[str, float] = field(default_factory=dict)
    """For each requirement, the chance that it holds."""
    chance: float | None = None
    """The chance that all hold together."""
    current: dict[str, Any] | None = None
    gain: dict[str, Gain] = field(default_factory=dict)
    """For each goal. Empty without `current`, or if that lies in unknown territory."""
    best_past: Run | None = None
    """The best real run in a like situation that met the requirements."""
    evidence: str = ""
    limited_by: tuple[str, ...] = ()
    windows: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    """For each knob, moved alone: the lowest and highest value, or all the levels, at which the promise holds."""
    trials: tuple[Trial, ...] = ()
    conflict: tuple[str, ...] = ()
    """If the verdict is "none": the parts of the request that cannot be had together."""
    closest: Closest | None = None
    next_step: str = ""
    units: dict[str, str] = field(default_factory=dict)
    _scales: dict[str, float] = field(default_factory=dict, compare=False)

    def __str__(self) -> str:
        return describe(self)

    __repr__ = __str__

    def report(self, path: str | os.PathLike[str], model: "Model | None" = None) -> None:
        """Write one page of HTML for a manager. With the `model`, it shows the advice on a map."""
        from kennfeld._report import write_advice

        write_advice(self, path, model)

    def _repr_html_(self) -> str:
        from kennfeld._report import advice_html

        return advice_html(self)
