"""How good a dynamic model is, from free runs over rows that its nets never learned from."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kennfeld._dynamics.delays import NO_EFFECT
from kennfeld._dynamics.loads import WINDOW
from kennfeld._model.dynamic.log import duration
from kennfeld._text import grid, number

if TYPE_CHECKING:
    from kennfeld._model.dynamic.model import DynamicModel

_SHOWN = (1, 5, 10, 25, 50, 100, 250)
_CREDIBLE = 0.85
"""To have skill, long runs miss by less than this share of what the better of two idle guesses does."""


@dataclass(frozen=True)
class HorizonError:
    """The held-out RMSE so many rows into a free run."""

    horizon: int
    error: float
    linear_error: float
    unchanged_error: float  # Of saying that nothing changes.


@dataclass(frozen=True)
class DynamicTargetSummary:
    name: str
    unit: str
    error: float  # Over the longest horizons, as are the next three.
    linear_error: float
    unchanged_error: float
    constant_error: float
    has_skill: bool
    by_horizon: tuple[HorizonError, ...]
    dead_time: dict[str, int | None]  # The rows until each input first shows. None if no effect was found.
    kinds: dict[str, float]  # The blend of nets.
    controlled_by: tuple[str, ...]  # The inputs that a controller or an operator moved in answer to this target.
    blind: bool  # Whether the model has learned that law in place of the plant.
    mirrors: tuple[str, ...]  # The inputs that move with it without a clear lag, so that either may be the cause.

    @property
    def verdict(self) -> str:
        if self.blind:
            return (
                f"No skill: {' and '.join(self.controlled_by)} moved in answer to {self.name}, as under a controller, "
                "and the log shows that law, not what a move does. Log some steps in manual. Or log steps of the set "
                "value, and make that the input instead."
            )
        if not self.has_skill:
            return f"No skill: in a long free run, these inputs do not predict {self.name} better than an idle guess."
        error = f"{number(self.error, 3)} {self.unit}".rstrip()
        claim = f"{self.name} is simulated to about ±{error} in free runs of up to {self.by_horizon[-1].horizon} rows."
        if self.controlled_by:
            claim += f" But {' and '.join(self.controlled_by)} moved in answer to it, so other moves may act otherwise."
        if self.mirrors:
            claim += (
                f" It follows {' and '.join(self.mirrors)} with no clear lag. If that was a controller's doing, "
                "the true effect has the opposite sign: one step in manual will tell."
            )
        return claim

    @property
    def shown(self) -> list[HorizonError]:
        return [each for each in self.by_horizon if each.horizon in _SHOWN or each is self.by_horizon[-1]]

    @property
    def dead_times(self) -> str:
        return ", ".join(
            f"{name} {'no clear effect' if rows is None else rows}" for name, rows in self.dead_time.items()
        )

    def __str__(self) -> str:
        rivals = {"kennfeld": "error", "a linear model": "linear_error", "nothing changes": "unchanged_error"}
        rows = [["  Held-out RMSE at step", *(str(each.horizon) for each in self.shown)]]
        rows += [[f"  {who}", *(number(getattr(e, field), 3) for e in self.shown)] for who, field in rivals.items()]
        return f"{self.verdict}\n{grid(rows)}\n  Dead time in rows: {self.dead_times}"


@dataclass(frozen=True, repr=False)
class DynamicSummary:
    rows: int
    inputs: tuple[str, ...]
    period: float | None
    sampling: str  # The same in words.
    states: int  # The numbers that the model carries from row to row.
    least_past: int
    useful_past: int
    targets: dict[str, DynamicTargetSummary]
    findings: tuple[str, ...]

    def __repr__(self) -> str:
        head = (
            f"Fitted on {self.rows:,} rows{self.sampling}. The model carries {self.states} states, needs a past of "
            f"{self.least_past} rows, and uses up to {self.useful_past}."
        )
        return "\n\n".join(
            ["\n".join([head, *(f"- {text}" for text in self.findings)]), *map(str, self.targets.values())]
        )


def summarise(model: "DynamicModel") -> DynamicSummary:
    simulator = model.simulator
    return DynamicSummary(
        rows=model.rows,
        inputs=tuple(model.inputs),
        period=model.period,
        sampling="" if model.period is None else f", one every {duration(model.period, model.schema)}",
        states=max(team.cells[0].size for team in simulator.teams),
        least_past=simulator.least_past,
        useful_past=simulator.taps.longest + WINDOW,
        targets={name: _target(model, j) for j, name in enumerate(model.targets)},
        findings=model.findings,
    )


def _target(model: "DynamicModel", j: int) -> DynamicTargetSummary:
    scores, simulator, column = model.scores, model.simulator, model.schema.targets[j]
    table = np.array([each[:, j] for each in (scores.model, scores.linear, scores.unchanged, scores.constant)])
    error, linear, unchanged, constant = np.sqrt(np.mean(table[:, -4:] ** 2, axis=1)).tolist()
    delays, source = simulator.delays[:, j], simulator.scaling.features.source
    found = [delays[(source == index) & (delays != NO_EFFECT)] for index in range(len(model.inputs))]
    blind = bool(model.handling.blind[:, j].any())
    by_chance = (delays == NO_EFFECT).all() and np.mean(table[0] > table[2]) > 0.5  # Two drifts can look alike.
    return DynamicTargetSummary(
        name=column.name,
        unit=column.unit,
        error=error,
        linear_error=linear,
        unchanged_error=unchanged,
        constant_error=constant,
        has_skill=error < _CREDIBLE * min(unchanged, constant) and not blind and not by_chance,
        by_horizon=tuple(
            HorizonError(int(h), *row) for h, row in zip(scores.horizons, table[:3].T.tolist(), strict=True)
        ),
        dead_time={
            name: int(each.min()) if len(each) else None for name, each in zip(model.inputs, found, strict=True)
        },
        kinds={team.kind: float(team.share[j]) for team in simulator.teams if team.share[j]},
        controlled_by=tuple(model.inputs[i] for i in np.flatnonzero(model.handling.followed[:, j])),
        blind=blind,
        mirrors=tuple(model.inputs[i] for i in np.flatnonzero(model.handling.mirrored[:, j])),
    )
