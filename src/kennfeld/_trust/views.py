"""The views of familiarity. Each gives a score for each member and row, higher for stranger rows."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from kennfeld._net import Network, Stack
from kennfeld._trust.crew import Crew
from kennfeld._trust.density import train_denoiser, train_density, train_paper_density, with_white
from kennfeld._trust.features import STRAIGHT, Features, Sight
from kennfeld._trust.mixture import Mixtures, fit_mixtures, whitener
from kennfeld._types import Bools, Floats, Ints

_THIN = 0.02
"""A direction with less variance than this is a rule, such as shares that sum to 100."""


@dataclass(frozen=True)
class Density:
    nets: tuple[Network, ...]
    white: Floats | None  # None in the paper's recipe.

    @cached_property
    def stack(self) -> Stack:
        return Stack(self.nets)

    def __call__(self, inputs: Floats) -> Floats:
        """Minus the log odds that a row is real."""
        return -self.stack(inputs if self.white is None else with_white(inputs, self.white))[:, :, 0].astype(float)


@dataclass(frozen=True)
class Denoisers:
    nets: tuple[Network, ...]
    columns: Ints
    white: Floats  # [members, columns, columns]: for the corrections that ordinary rows get.

    @cached_property
    def stack(self) -> Stack:
        return Stack(self.nets)

    def __call__(self, inputs: Floats) -> Floats:
        corrections = (self.stack(inputs) - inputs[:, self.columns]) @ self.white
        return np.sqrt(np.einsum("mnd,mnd->mn", corrections, corrections))


@dataclass(frozen=True)
class Tails:
    """Each column against its own two tails, so that the short side of a skewed input ends where it really does."""

    starts: Floats  # [2, features]: where the low and the high tail begin,
    lengths: Floats  # and how far their rows lie beyond that, on average.

    def __call__(self, scores: Floats) -> Floats:
        beyond = np.maximum((self.starts[0] - scores) / self.lengths[0], (scores - self.starts[1]) / self.lengths[1])
        return beyond.max(1).clip(min=-1)[None]


@dataclass(frozen=True)
class Views:
    density: Density
    denoisers: Denoisers | None = None
    mixtures: Mixtures | None = None
    tails: Tails | None = None
    rules: Floats | None = None  # Thin directions of the standard scores, which bending a column would blur.

    def __call__(self, sight: Sight) -> list[Floats]:
        inputs = sight.inputs[:, : sight.scores.shape[1]]
        scores = [self.density(inputs), *(view(inputs) for view in (self.denoisers, self.mixtures) if view)]
        if self.tails:
            scores.append(self.tails(sight.scores))
        if self.rules is not None:
            scores.append(np.linalg.norm(sight.scores @ self.rules, axis=1)[None])
        return scores

    @property
    def least_units(self) -> Floats:
        """On a regular design every row scores the same, and the least deviation would else be infinitely strange."""
        present = self.density, self.denoisers, self.mixtures, self.tails, self.rules
        return np.array(
            [unit for view, unit in zip(present, (1.0, 0.8, 0.7, 2.0, 1.5), strict=True) if view is not None]
        )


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
        return Views(Density(tuple(nets), None))
    first, unseen = parts[0]
    white = whitener(inputs[first].astype(float), inputs[unseen].astype(float))
    mixing = next(streams)
    jobs = [partial(train_density, rows, features.source, numeric, white, next(streams)) for rows in samples]
    if numeric.sum() > 1:
        jobs += [partial(train_denoiser, rows, numeric, next(streams)) for rows in samples]
    mixtures, *nets = crew.run(stage, [partial(_mix, inputs, parts, white, mixing), *jobs])
    denoisers = None
    if denoising := nets[len(parts) :]:
        whites = [_correction_white(net, inputs, numeric, part) for net, part in zip(denoising, parts, strict=True)]
        denoisers = Denoisers(tuple(denoising), np.flatnonzero(numeric), np.array(whites))
    rules = None
    if (features.bend[1] < STRAIGHT).any():
        straight = whitener(sight.scores[first], sight.scores[unseen])
        thin = (straight**2).sum(0) > 1 / _THIN
        rules = np.ascontiguousarray(straight[:, thin]) if thin.any() else None
    return Views(
        Density(tuple(nets[: len(parts)]), white), denoisers, mixtures, _learn_tails(sight.scores, numeric), rules
    )


def _mix(
    inputs: Floats, parts: list[tuple[Ints, Ints]], white: Floats, seed: np.random.SeedSequence, _: object
) -> Mixtures:
    return fit_mixtures(inputs, parts, white, seed)


def _correction_white(net: Network, inputs: Floats, numeric: Bools, part: tuple[Ints, Ints]) -> Floats:
    trained, unseen = ((net(inputs[rows]) - inputs[rows][:, numeric]).astype(float) for rows in part)
    return whitener(trained, unseen, least=0.02)


def _learn_tails(scores: Floats, numeric: Bools) -> Tails:
    ordered = np.sort(scores, axis=0)
    count = int(np.clip(len(scores) // 20, min(8, len(scores) // 3), 400))
    starts = ordered[[count, -1 - count]]
    lengths = np.array([starts[0] - ordered[:count].mean(0), ordered[-count:].mean(0) - starts[1]])
    return Tails(starts, np.where(numeric, np.maximum(lengths, 0.02), 1e3))
