"""The process nets of one target: race the kinds, train the winners on every fold, and blend them."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from kennfeld._errors import InputError
from kennfeld._net import Network, Stack
from kennfeld._trust.blending import blend_classes, blend_numbers, contenders
from kennfeld._trust.crew import Crew, Pulse
from kennfeld._trust.folds import Folds
from kennfeld._trust.kinds import Kind, kinds_for
from kennfeld._trust.lens import Lens, learn_lens
from kennfeld._types import Floats

_RACERS = 2
_CURVE_POINTS = 100


@dataclass(frozen=True)
class Team:
    """The nets of one kind, one for each member."""

    kind: str
    weight: float
    lens: Lens
    nets: tuple[Network, ...]
    curve: Floats  # The first member's training loss, from start to end.

    @cached_property
    def stack(self) -> Stack:
        return Stack(self.nets)


@dataclass(frozen=True)
class Ensemble:
    teams: tuple[Team, ...]

    def __post_init__(self) -> None:
        if len({(len(team.nets), net.sizes[-1]) for team in self.teams for net in team.nets}) != 1:
            raise InputError("The process nets do not belong together.")

    def __call__(self, inputs: Floats) -> Floats:
        """[members, rows, outputs]: standard scores, or the logits of classes."""
        first, *others = (team.weight * team.stack(team.lens(inputs)) for team in self.teams)
        return sum(others, first).astype(float)

    def slope(self, inputs: Floats) -> Floats:
        """The derivative of the members' mean by each input."""
        total = np.zeros(inputs.shape)
        for team in self.teams:
            seen = team.lens(inputs)
            slopes = np.mean([net.input_gradient(seen) for net in team.nets], axis=0)
            total += team.weight * team.lens.pull_back(inputs, slopes)
        return total


@dataclass(frozen=True)
class Trained:
    ensemble: Ensemble
    pairs: Floats  # [2, scored rows, outputs]: what the two members that never saw a row say of it.
    linear: Floats  # The same for the linear kind alone.


def train_ensemble(
    inputs: Floats, wanted: Floats, folds: Folds, effective: float, seed: np.random.SeedSequence, crew: Crew
) -> Trained:
    """`wanted` is a column of standard scores, or one-of-K classes."""
    kinds = kinds_for(len(inputs), inputs.shape[1], wanted.shape[1], effective)
    lenses = [learn_lens(inputs, kind.white, kind.bells) for kind in kinds]
    views = [lens(inputs) for lens in lenses]
    seeds = [stream.spawn(folds.members) for stream in seed.spawn(len(kinds))]
    scored, truth = folds.scored, wanted[folds.scored]
    pairs = np.full((len(kinds), 2, *truth.shape), np.nan, np.float32)
    members: dict[tuple[int, int], tuple[Network, Floats, list[Floats]]] = {}

    def train(stage: str, which: list[int], among: range, crew: Crew) -> None:
        todo = [(k, m) for k in reversed(which) for m in among]  # The slow kinds go first.
        jobs = [partial(_member, kinds[k], views[k], wanted, folds, m, seeds[k][m]) for k, m in todo]
        members.update(zip(todo, crew.run(stage, jobs), strict=True))
        for k, m in todo:
            for side, rows in enumerate(folds.holding(m)):
                pairs[k, side, np.searchsorted(scored, rows)] = members[k, m][2][side]

    train("Racing kinds of net", list(range(len(kinds))), range(_RACERS), crew.during(0, 0.35))
    worth = effective / len(inputs)
    running = sorted({0, *contenders(pairs, truth, worth)})
    train("Training the process nets", running, range(_RACERS, folds.members), crew.during(0.35, 1))
    if truth.shape[1] > 1:
        weights = blend_classes(pairs[running], truth)
    else:
        weights = blend_numbers(pairs[running], truth, folds.members, worth)
    teams = tuple(
        Team(
            kinds[k].name,
            float(weight),
            lenses[k],
            tuple(members[k, m][0] for m in range(folds.members)),
            members[k, 0][1],
        )
        for k, weight in zip(running, weights, strict=True)
        if weight
    )
    return Trained(Ensemble(teams), np.tensordot(weights, pairs[running], 1), pairs[0].astype(float))


def _member(
    kind: Kind, seen: Floats, wanted: Floats, folds: Folds, member: int, seed: np.random.SeedSequence, pulse: Pulse
) -> tuple[Network, Floats, list[Floats]]:
    net, curve = kind.train(seen, wanted, folds.training(member), seed, pulse)
    shown = np.unique(np.linspace(0, len(curve) - 1, _CURVE_POINTS).astype(int))
    return net, curve[shown], [net(seen[rows]) for rows in folds.holding(member)]
