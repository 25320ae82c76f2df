"""The views of familiarity. Each gives a score for each member and row, higher for stranger rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from kennfeld._trust.crew import Crew
from kennfeld._trust.density import PAPER_MARGIN, train_denoiser, train_density, train_paper_density, with_white
from kennfeld._trust.features import Features, Sight
from kennfeld._trust.mixture import Mixtures, fit_mixtures, whitener
from kennfeld._trust.nets import Nets
from kennfeld._trust.sampling import evenly
from kennfeld._types import Bools, Floats, Ints, Pulse


@dataclass(frozen=True)
class Density(Nets):
    white: Floats | None  # None in the paper's recipe.

    def __call__(self, inputs: Floats) -> Floats:
        """Minus the log odds that a row is real."""
        return -self.stack(inputs if self.white is None else with_white(inputs, self.white))[:, :, 0].astype(float)


@dataclass(frozen=True)
class Denoisers(Nets):
    def __call__(self, inputs: Floats) -> Floats:
        noise = self.stack(inputs)
        return np.sqrt(np.einsum("mnd,mnd->mn", noise, noise), dtype=float)


@dataclass(frozen=True)
class Tails:
    """Each column against its own two tails, so that the short side of a skewed input ends where it really does."""

    starts: Floats  # [2, members, 1, features]: where the low and the high tail begin,
    lengths: Floats  # and how far their rows lie beyond that, on average.

    def __call__(self, scores: Floats) -> Floats:
        beyond = np.maximum((self.starts[0] - scores) / self.lengths[0], (scores - self.starts[1]) / self.lengths[1])
        return beyond.max(2)


@dataclass(frozen=True)
class Views:
    density: Density
    denoisers: Denoisers | None = None
    mixtures: Mixtures | None = None
    tails: Tails | None = None
    # [members, features, features]: to each column's distance from what the others say of it, by a straight line.
    # One column that is off is lost in a sum over fifty, and a bent column would blur a sum rule.
    loners: Floats | None = None

    def __call__(self, sight: Sight) -> list[Floats]:
        inputs = sight.inputs[:, : sight.scores.shape[1]]
        scores = [self.density(inputs), *(view(inputs) for view in (self.denoisers, self.mixtures) if view)]
        if self.tails:
            scores.append(self.tails(sight.scores))
        if self.loners is not None:
            scores.append(np.abs(sight.scores @ self.loners).max(2))
        return scores

    def scales(self, usual: Floats, high: Floats, wander: float) -> tuple[Floats, Floats]:
        """Each view's zero and unit, from its median and 95th percentile on held-out rows.

        On a regular design all rows score alike, and without a least unit any deviation would be infinitely strange.
        The last two views only say that something is wrong, so ordinary rows lie well below their zero.
        """
        present = [view is not None for view in (self.density, self.denoisers, self.mixtures, self.tails, self.loners)]
        least_unit, least_high = np.array([[1.0, 0.25, 0.7, 1.5, 1.0], [-np.inf, 0, 0, 2.5, 2.5]])[:, present]
        unit = np.maximum(high - np.maximum(usual, least_high - 10), least_unit)
        usual = np.maximum(usual, least_high - unit)
        return usual, unit * np.array([1, 1, 1, 1 + 4 * wander, 1])[present]


def train_views(
    features: Features,
    sight: Sight,
    parts: list[tuple[Ints, Ints]],
    paper: bool,
    seed: np.random.SeedSequence,
    crew: Crew,
) -> Views:
    stage, numeric = "Training the familiarity nets", features.numeric
    inputs = np.ascontiguousarray(sight.inputs[:, : len(numeric)])
    samples, streams = [inputs[rows] for rows, _ in parts], iter(seed.spawn(2 * len(parts) + 1))
    if paper:
        nets = crew.run(stage, [partial(train_paper_density, rows, next(streams)) for rows in samples])
        # Beyond its box of zeros the net was never told anything.
        low, high = sight.scores.min(0), sight.scores.max(0)
        box = np.array([low - PAPER_MARGIN * (high - low), high + PAPER_MARGIN * (high - low)])[:, None, None]
        return Views(Density(tuple(nets), None), tails=Tails(box, np.full(box.shape, 0.01)))
    first, unseen = parts[0]
    # All members share this map. With few rows for the columns, an exact one would give their held-out rows away.
    least = np.clip((2 * len(numeric) / len(first)) ** 4, 1e-6, 1)
    white = whitener(inputs[first].astype(float), inputs[unseen].astype(float), least)
    jobs: list[Callable[[Pulse], Any]] = [partial(fit_mixtures, inputs, parts, next(streams))]
    jobs += [partial(train_density, rows, features.source, numeric, white, next(streams)) for rows in samples]
    if numeric.sum() > 1:
        jobs += [partial(train_denoiser, rows, numeric, next(streams)) for rows in samples]
    mixtures, *nets = crew.run(stage, jobs)
    density, denoising = Density(tuple(nets[: len(parts)]), white), tuple(nets[len(parts) :])
    tails = Tails(*np.stack([_learn_tails(sight.scores[rows], numeric) for rows, _ in parts], axis=2)[:, :, :, None])
    loners = np.array([_learn_loners(sight.scores[rows], sight.scores[held], numeric) for rows, held in parts])
    return Views(density, Denoisers(denoising) if denoising else None, mixtures, tails, loners)


def _learn_loners(rows: Floats, held_out: Floats, numeric: Bools) -> Floats:
    white = whitener(rows, held_out)
    precision = white @ white.T
    distances = precision / np.sqrt(precision.diagonal())
    # A column with long tails is often far off, and must not drown the others.
    reach = np.quantile(np.abs(rows[evenly(len(rows), 5000)] @ distances), 0.995, axis=0)
    return numeric * distances / np.maximum(reach / 2.8, 1)


def _learn_tails(scores: Floats, numeric: Bools) -> Floats:
    ordered = np.sort(scores, axis=0)
    count = int(np.clip(len(scores) // 20, min(8, len(scores) // 3), 400))
    starts = ordered[[count, -1 - count]]
    lengths = np.array([starts[0] - ordered[:count].mean(0), ordered[-count:].mean(0) - starts[1]])
    return np.array([starts, np.where(numeric, np.maximum(lengths, 0.02), 1e3)])
