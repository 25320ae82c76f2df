"""The process nets of one target: race the kinds, train the winners on every fold, and blend them."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from kennfeld._errors import InputError
from kennfeld._net import Network
from kennfeld._trust.blending import blend_classes, blend_numbers, contenders, straighten
from kennfeld._trust.crew import Crew
from kennfeld._trust.folds import Folds
from kennfeld._trust.kinds import Kind, kinds_for
from kennfeld._trust.lens import Lens, learn_lens
from kennfeld._trust.nets import Nets
from kennfeld._trust.sampling import evenly
from kennfeld._trust.wild import judge_wildness
from kennfeld._types import Floats, Pulse

_RACERS = 2
_PRECISE = 0.07  # Standard deviations of the target.
_CURVE_POINTS = 100


@dataclass(frozen=True)
class Team(Nets):
    """The nets of one kind, one for each member."""

    kind: str
    weight: float
    lens: Lens
    curve: Floats  # The first member's training loss, from start to end.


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

    def mean(self, inputs: Floats) -> Floats:
        return self(inputs).mean(0)


class Trainer:
    """Trains members of several kinds on one set of folds, and keeps their answers on the rows that they never saw."""

    def __init__(
        self, views: dict[str, tuple[Kind, Floats]], wanted: Floats, folds: Folds, seed: np.random.SeedSequence
    ) -> None:
        self.views, self.wanted, self.folds, self.scored = views, wanted, folds, folds.scored
        self.seeds = {
            name: stream.spawn(folds.members) for name, stream in zip(views, seed.spawn(len(views)), strict=True)
        }
        self.pairs = {name: np.full((2, len(self.scored), wanted.shape[1]), np.nan, np.float32) for name in views}
        self.nets: dict[str, list[Network]] = {name: [] for name in views}
        self.curves: dict[str, Floats] = {}

    def train(self, stage: str, names: list[str], members: int, crew: Crew) -> Floats:
        """Bring each kind up to so many members. Returns [kinds, 2, scored rows, outputs], with NaN for the others."""
        pending = [(name, member) for name in names for member in range(len(self.nets[name]), members)]
        jobs = [partial(_member, *self.views[n], self.wanted, self.folds, m, self.seeds[n][m]) for n, m in pending]
        for (name, member), (net, curve, answers) in zip(pending, crew.run(stage, jobs), strict=True):
            self.nets[name].append(net)
            self.curves.setdefault(name, curve)
            for side, rows in enumerate(self.folds.holding(member)):
                self.pairs[name][side, np.searchsorted(self.scored, rows)] = answers[side]
        return np.array([self.pairs[name] for name in names])

    def misses(self, name: str) -> Floats:
        """Those of a kind's first member, on the rows that it saw and on those that it did not."""
        rows = evenly(len(self.wanted), 50_000)
        return (self.wanted[rows] - self.nets[name][0](self.views[name][1][rows]))[:, 0]


@dataclass(frozen=True)
class Trained:
    ensemble: Ensemble
    pairs: Floats  # [2, scored rows, outputs]: what the two members that never saw a row say of it.
    linear: Floats  # The same for the linear kind alone.
    trainer: Trainer

    def again(self, folds: Folds, seed: np.random.SeedSequence, crew: Crew) -> tuple[Floats, Floats]:
        """The held-out answers of the kind that counts most: as they were, and when it is trained on other folds."""
        name = max(self.ensemble.teams, key=lambda team: team.weight).kind
        trainer = Trainer({name: self.trainer.views[name]}, self.trainer.wanted, folds, seed)
        (pairs,) = trainer.train("Trying the nets on new recipes", [name], folds.members, crew)
        return self.trainer.pairs[name][:, :, 0].mean(0), pairs[:, :, 0].mean(0)


def train_ensemble(
    inputs: Floats,
    wanted: Floats,
    folds: Folds,
    finer: Folds | None,
    effective: float,
    seed: np.random.SeedSequence,
    crew: Crew,
) -> Trained:
    """`wanted` is a column of standard scores, or one-of-K classes. `effective` counts the independent rows.

    The `finer` folds take over if the race finds hardly any noise. Then each row that a member lacks costs accuracy.
    """
    kinds = kinds_for(len(inputs), inputs.shape[1], wanted.shape[1], effective)
    lenses = {kind.name: learn_lens(inputs, kind.white, kind.bells) for kind in kinds}
    views = {kind.name: (kind, lenses[kind.name](inputs)) for kind in kinds}
    for kind in filter(lambda kind: kind.robust, kinds):
        lenses[kind.plain.name], views[kind.plain.name] = lenses[kind.name], (kind.plain, views[kind.name][1])
    trainer, worth = Trainer(views, wanted, folds, seed), effective / len(inputs)
    names, least_miss = _race(trainer, kinds, worth, crew.during(0, 0.35))
    if finer and least_miss < _PRECISE:
        trainer = Trainer(views, wanted, finer, seed)
    members, truth = trainer.folds.members, wanted[trainer.scored]
    pairs = trainer.train("Training the process nets", names, members, crew.during(0.35, 1))
    robust = any(views[name][0].robust for name in names)
    weights = blend_classes(pairs, truth) if truth.shape[1] > 1 else blend_numbers(pairs, truth, members, worth, robust)
    teams = tuple(
        Team(tuple(trainer.nets[name]), name, float(weight), lenses[name], trainer.curves[name])
        for name, weight in zip(names, weights, strict=True)
        if weight
    )
    blended = np.tensordot(weights, pairs, 1)
    if robust:
        offset, gain = straighten(blended.mean(0)[:, 0], truth[:, 0], worth)
        blended = offset + gain * blended
        for net in (net for team in teams for net in team.nets):
            net.layers[-1] = net.layers[-1] * gain
            net.layers[-1][:, 0] += offset
    return Trained(Ensemble(teams), blended, pairs[0].astype(float), trainer)


def _race(trainer: Trainer, kinds: list[Kind], worth: float, crew: Crew) -> tuple[list[str], float]:
    """The kinds to train in full, the linear one first; and the least RMS miss, unless a straight line is precise."""
    stage, truth = "Racing kinds of net", trainer.wanted[trainer.scored]
    pairs = trainer.train(stage, [kind.name for kind in kinds], _RACERS, crew.during(0, 0.7))
    misses = (truth - pairs)[:, np.isfinite(pairs[0])]
    wildness = "rare"
    if robust := [index for index, kind in enumerate(kinds) if kind.robust]:
        best = min(robust, key=lambda index: np.abs(misses[index]).mean())
        wildness = judge_wildness(trainer.misses(kinds[best].name), misses[best])
    if wildness == "real":
        kinds = [kind.plain if kind.robust else kind for kind in kinds]
        pairs = trainer.train(stage, [kind.name for kind in kinds], _RACERS, crew.during(0.7, 1))
    # On a small table the race says little, so the kinds that are made for such tables stay.
    frugal = [index for index, kind in enumerate(kinds) if len(trainer.wanted) <= 600 and kind.frugal]
    kinds = [kinds[index] for index in sorted({0, *frugal, *contenders(pairs, truth, worth, wildness != "real")})]
    kinds += [kind.plain for kind in kinds if kind.robust and wildness == "unclear"]
    sizes = np.sqrt(np.mean(misses**2, axis=1))
    return [kind.name for kind in kinds], float(sizes.min() if sizes[0] > _PRECISE else np.inf)


def _member(
    kind: Kind, seen: Floats, wanted: Floats, folds: Folds, member: int, seed: np.random.SeedSequence, pulse: Pulse
) -> tuple[Network, Floats, list[Floats]]:
    net, curve = kind.train(seen, wanted, folds.training(member), seed, pulse)
    shown = np.unique(np.linspace(0, len(curve) - 1, _CURVE_POINTS).astype(int))
    return net, curve[shown], [net(seen[rows]) for rows in folds.holding(member)]
