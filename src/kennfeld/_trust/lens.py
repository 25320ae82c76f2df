"""Ways to show the inputs to a net, which make different shapes easy to learn."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kennfeld._errors import InputError
from kennfeld._trust.grid import designed_levels
from kennfeld._trust.sampling import evenly
from kennfeld._types import Floats, Ints

_BLOCK = 20_000
BELL_REACH = 30.0
"""A bell's exponent stops here, short of the numbers so small that processors slow down on them."""


@dataclass(frozen=True)
class Lens:
    """The inputs, decorrelated if there is a `mix`, and then a bell curve for each entry of `columns`."""

    mix: Floats | None
    columns: Ints
    centres: Floats
    sharpness: Floats

    def __post_init__(self) -> None:
        if not self.columns.shape == self.centres.shape == self.sharpness.shape or self.columns.ndim != 1:
            raise InputError("A net's view of the inputs has parts of different sizes.")

    def __call__(self, inputs: Floats) -> Floats:
        if self.mix is None and not len(self.columns):
            return inputs
        split = inputs.shape[1] if self.mix is None else self.mix.shape[1]
        seen = np.empty((len(inputs), split + len(self.columns)), np.float32)
        for start in range(0, len(inputs), _BLOCK):
            block, out = inputs[start : start + _BLOCK], seen[start : start + _BLOCK]
            out[:, :split] = block if self.mix is None else block @ self.mix  # float64, as near-twins cancel.
            if len(self.columns):
                out[:, split:] = self._bells(self._offsets(block))
        return seen

    def _offsets(self, inputs: Floats) -> Floats:
        offsets = inputs.take(self.columns, axis=1)
        offsets -= self.centres
        offsets *= self.sharpness
        return offsets

    @staticmethod
    def _bells(offsets: Floats) -> Floats:
        offsets *= -offsets
        return np.exp(np.maximum(offsets, -BELL_REACH, out=offsets), out=offsets)


def learn_lens(inputs: Floats, white: bool, bells: tuple[int, ...]) -> Lens:
    """Each count in `bells` gives every column a row of that many bells."""
    size, width = inputs.shape
    sample = inputs[evenly(size, 20_000)].astype(float)
    mix = None
    if white:
        spread, axes = np.linalg.eigh(np.atleast_2d(np.cov(sample.T)))
        moved = spread > 1e-9 * spread.max()
        # With few rows for the columns, a direction of little variance is noise, and is not blown up.
        mix = np.ascontiguousarray(axes[:, moved] / np.sqrt(spread[moved] + min(1e-8 + 10 * (width / size) ** 3, 1)))
    found = [(column, *bell) for column, values in enumerate(sample.T) for bell in _place_bells(values, bells)]
    columns, centres, sharpness = np.array(found, np.float32).reshape(-1, 3).T.copy()
    return Lens(mix, columns.astype(np.int64), centres, sharpness)


def _place_bells(values: Floats, counts: tuple[int, ...]) -> list[tuple[float, float]]:
    """Centres and sharpness. Bells sit on the quantiles, so that detail goes where the rows are.

    A column that was set to a few levels, as in a designed experiment, gets a bell on each level instead.
    """
    if not counts:
        return []
    if 0 < len(levels := designed_levels(values)) <= 2 * sum(counts):
        steps = np.diff(levels, prepend=-np.inf, append=np.inf)
        return list(zip(levels, 1.5 / np.minimum(steps[:-1], steps[1:]).clip(min=0.01), strict=True))
    scales = [np.unique(np.quantile(values, np.linspace(0, 1, count + 1), method="nearest")) for count in counts]
    return [
        ((low + high) / 2, 1.3 / max(high - low, 0.01))
        for cuts in scales
        if len(cuts) > 2
        for low, high in pairwise(cuts)
    ]
