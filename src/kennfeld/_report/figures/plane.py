"""The numbers behind a map: a grid over two inputs, and what the nets say on it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kennfeld._errors import InputError
from kennfeld._report.figures.subject import Curve, Subject, extent, sample
from kennfeld._report.figures.theme import MOST_DOTS
from kennfeld._table import Column
from kennfeld._trust.sampling import evenly
from kennfeld._types import Bools, Floats

_CELLS = (64, 52)
_MARGIN = 0.08
_FEW_VALUES = 12


@dataclass(frozen=True, eq=False)
class Plane:
    """It passes through `point`. The other inputs stay there, or `follow` the two as they did in the history."""

    subject: Subject
    axes: tuple[int, int]
    point: Floats
    follow: bool = False
    marks: tuple[Floats, ...] = ()  # Points that must lie within the frame.

    def __post_init__(self) -> None:
        if self.axes[0] == self.axes[1]:
            raise InputError("A map needs two different inputs.")

    @property
    def columns(self) -> list[Column]:
        return [self.subject.model.schema.inputs[j] for j in self.axes]

    @cached_property
    def ticks(self) -> list[Floats]:
        return [self._ticks(j, cells) for j, cells in zip(self.axes, _CELLS, strict=True)]

    @cached_property
    def stepped(self) -> bool:
        """Whether an axis has separate values, between which there is nothing to draw."""
        return any(len(ticks) != cells for ticks, cells in zip(self.ticks, _CELLS, strict=True))

    @cached_property
    def curve(self) -> Curve:
        return self.subject(self._grid)

    @cached_property
    def novelty(self) -> Floats:
        return self.subject.model.trust.novelty(self._grid)

    @cached_property
    def known(self) -> Bools:
        return self.subject.model.trust.familiarity.known(self.novelty)

    def shaped(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(len(self.ticks[1]), len(self.ticks[0]))

    def through(self, pairs: Floats) -> Floats:
        """The whole points that lie at these pairs of coordinates."""
        axes, points = list(self.axes), np.tile(self.point, (len(pairs), 1))
        if self.follow:
            rows = sample(self.subject.model)
            shifts = np.nan_to_num(self._design(pairs) - self._design(self.point[None, axes])) @ self._slopes
            low, high = np.fmin(np.fmin.reduce(rows), self.point), np.fmax(np.fmax.reduce(rows), self.point)
            points = np.clip(points + shifts, low, high)
        points[:, axes] = pairs
        return points

    def rows(self) -> tuple[Floats, Bools]:
        """The coordinates of the real rows to show, and which of them lie close to the plane in the other inputs."""
        model, axes = self.subject.model, list(self.axes)
        rows = model.history.points[evenly(len(model.history.points), MOST_DOTS // 2)]
        for j, ticks in zip(axes, self.ticks, strict=True):
            rows = rows[(rows[:, j] >= ticks[0]) & (rows[:, j] <= ticks[-1])]
        look = model.trust.features.look
        distances = np.linalg.norm(look(rows).scores - look(self.through(rows[:, axes])).scores, axis=1)
        return rows[:, axes], distances <= np.quantile(distances, 0.25) + 1e-9 if len(rows) else distances > 0

    def share_of_rows_known(self) -> float:
        """How much of the ground that the real rows cover is known on this plane."""
        trust, pairs = self.subject.model.trust, self.rows()[0]
        return float(trust.familiarity.known(trust.novelty(self.through(pairs))).mean()) if len(pairs) else 0.0

    @cached_property
    def _grid(self) -> Floats:
        return self.through(np.column_stack([grid.ravel() for grid in np.meshgrid(*self.ticks)]))

    def _ticks(self, index: int, cells: int) -> Floats:
        model = self.subject.model
        if levels := model.schema.inputs[index].levels:
            return np.arange(float(len(levels)))
        low, high = extent(model, index)
        if low == high:
            raise InputError(f"{model.inputs[index]} never changed in the history, so it cannot span a map.")
        floor, span = 0.0 if low >= 0 else -np.inf, high - low
        for mark in self.marks:
            if low - span <= mark[index] <= high + span:
                low, high, floor = min(low, mark[index]), max(high, mark[index]), min(floor, mark[index])
        even = np.linspace(max(low - _MARGIN * span, floor), high + _MARGIN * span, cells)
        # Only the values that were tried may be familiar, and an even grid would step over them.
        tried = np.unique(sample(model)[:, index])
        for value in tried[(tried >= low) & (tried <= high)] if len(tried) <= _FEW_VALUES else ():
            even[np.abs(even - value).argmin()] = value
        return even

    def _design(self, pairs: Floats) -> Floats:
        parts = [
            values[:, None] == ticks if column.levels else (values[:, None] - ticks[0]) / (ticks[-1] - ticks[0])
            for values, ticks, column in zip(pairs.T, self.ticks, self.columns, strict=True)
        ]
        return np.hstack(parts, dtype=float)

    @cached_property
    def _slopes(self) -> Floats:
        """How each numeric input moved with the two. Straight lines keep the sums that the history kept."""
        model = self.subject.model
        rows = sample(model)
        rows = rows[np.isfinite(rows[:, list(self.axes)]).all(1)]
        design, seen = self._design(rows[:, list(self.axes)]), np.isfinite(rows)
        offsets = np.where(seen, rows - np.nansum(rows, 0) / seen.sum(0).clip(1), 0.0)
        slopes = np.linalg.lstsq(design - design.sum(0) / max(len(rows), 1), offsets, rcond=1e-3)[0]
        return slopes * [not column.levels for column in model.schema.inputs]


def choose_plane(
    subject: Subject,
    point: Floats,
    x: int | None = None,
    y: int | None = None,
    follow: bool | None = None,
    marks: tuple[Floats, ...] = (),
) -> Plane:
    """By default the inputs that matter most, with the others held unless that leaves only a sliver known."""
    inputs = subject.model.schema.inputs
    ranked = sorted(subject.ranked_inputs(), key=lambda j: bool(inputs[j].levels))
    if len(ranked) < 2:
        raise InputError("A map needs two inputs that vary, and this model has one. Plot its effect.")
    spare = [j for j in ranked if j not in (x, y)]
    spare = sorted(spare[: (x, y).count(None)])
    axes = (spare[0] if x is None else x, spare[-1] if y is None else y)
    held, following = (Plane(subject, axes, point, each, marks) for each in (False, True))
    if follow is None:
        share = held.share_of_rows_known()
        follow = share < 0.6 and following.share_of_rows_known() > share + 0.1
    return following if follow else held
