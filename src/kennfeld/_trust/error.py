"""The error net: how far the process nets miss, learned only from rows that they never saw."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kennfeld._errors import InputError
from kennfeld._net import Network
from kennfeld._trust.crew import Crew
from kennfeld._trust.kinds import Kind
from kennfeld._trust.lens import Lens, learn_lens
from kennfeld._trust.nets import Nets
from kennfeld._types import Bools, Floats, Ints, Pulse

_FOLDS = 4
_WILD = 10.0  # Standard deviations.
TINY = 1e-14
"""The least squared error, in standard scores: float32 cannot do better."""
EXCESS = 3.0
"""Disagreement beyond this multiple of the usual is ignorance, and adds to the squared miss."""


@dataclass(frozen=True)
class ErrorNets(Nets):
    """Nets that give a log variance from [inputs, prediction]."""

    lens: Lens
    weight: float
    low: float  # They are believed only within the range that they gave on the history.
    high: float

    def __call__(self, seen: Floats) -> Floats:
        logs = self.stack(self.lens(seen))[:, :, 0].mean(0, dtype=float)
        return self.weight * logs.clip(self.low, self.high)


@dataclass(frozen=True)
class ErrorModel:
    """The expected squared miss, in standard scores."""

    teams: tuple[ErrorNets, ...]
    offset: float
    hints: Floats  # The weight of each known cause of larger misses, in the log variance.
    usual_spread: float  # The members' variance on a new row, as a share of the squared miss.
    drift: float  # What slow drift will add after the history ends.

    def __post_init__(self) -> None:
        if self.usual_spread <= 0 or self.drift < 0:
            raise InputError("The error model has a negative variance.")

    @property
    def following(self) -> float:
        """The share of the squared miss that rises and falls with the members' disagreement."""
        return min(2 * self.usual_spread, 0.15)

    def __call__(self, seen: Floats, hints: Floats, spread: Floats) -> Floats:
        """`seen` is [inputs, prediction], and `spread` the variance among the members."""
        usual = np.exp(sum((team(seen) for team in self.teams), self.offset + hints @ self.hints))
        mixed = (1 - self.following) * usual + self.following / self.usual_spread * spread
        return mixed + np.maximum(spread - EXCESS * self.usual_spread * usual, 0) + self.drift


@dataclass(frozen=True)
class Misses:
    """What is known of the held-out rows, in the history's order."""

    seen: Floats
    hints: Floats
    residuals: Floats  # Of the two holders' mean.
    spread: Floats  # The variance between the two.
    units: Ints  # Rows of one unit stay together when the error net is itself held to account.
    members: int
    effective: float
    serial: bool


def learn_error(
    misses: Misses, least_hints: Floats, seed: np.random.SeedSequence, crew: Crew
) -> tuple[ErrorModel, Floats]:
    """The model; and the expected size of each held-out residual, from nets that never saw it."""
    squares = misses.residuals**2 + TINY
    order = np.arange(misses.units.max() + 1)
    if not misses.serial:
        order = np.random.default_rng(seed).permutation(order)
    fold = (order % _FOLDS)[misses.units]
    recipes = _recipes(misses.seen) if len(np.unique(fold)) == _FOLDS and misses.effective >= 25 else []
    wanted = (squares / squares.mean()).astype(np.float32)[:, None]
    jobs = [
        partial(_train, kind, seen, wanted, fold == k, stream)
        for kind, seen in [(kind, lens(misses.seen)) for kind, lens in recipes]
        for k, stream in enumerate(seed.spawn(_FOLDS))
    ]
    trained = crew.run("Training the error net", jobs)
    logs = np.zeros((len(squares), len(recipes)))
    for index, (_, answers) in enumerate(trained):
        logs[fold == index % _FOLDS, index // _FOLDS] = answers
    lows, highs = np.quantile(logs, [0.002, 0.998], axis=0)
    causes = np.hstack([logs.clip(lows, highs), misses.hints])
    least = np.concatenate([np.zeros(len(recipes)), least_hints])
    weights = _weigh(causes, squares, least, misses.effective)
    variance = np.exp(causes @ weights)
    # Where the two members fall apart, that accounts for the miss. Such rows must not set the scale for the others.
    excess = 2 * np.maximum(misses.spread - 7 * _typical(misses.spread / variance) * variance, 0)
    scale = _typical(squares / variance)
    for _ in range(8):
        scale *= float(np.mean(squares / (scale * variance + excess)))
    variance *= scale
    spread = _typical(misses.spread / variance)
    variance += excess
    # Two members miss by more than all of them will: by their own variance times 1/2 - 1/members.
    share = min(spread / _typical(squares / variance), float(np.mean(misses.spread / variance)))
    shed = max(1 - (1 / 2 - 1 / misses.members) * share, 0.4) if not misses.serial else 1.0
    nets = [net for net, _ in trained]
    teams = tuple(
        ErrorNets(tuple(nets[i * _FOLDS :][:_FOLDS]), lens, float(weights[i]), float(lows[i]), float(highs[i]))
        for i, (_, lens) in enumerate(recipes)
        if weights[i] > 0
    )
    drift = _drift(misses.residuals) if misses.serial else 0.0
    model = ErrorModel(teams, float(np.log(scale * shed)), weights[len(recipes) :], spread / shed, drift)
    return model, np.sqrt(variance)


def _typical(squares: Floats) -> float:
    """The mean of squared normal numbers, estimated so that a few wild ones hardly count."""
    return float(np.mean(squares**0.25) / 0.8222) ** 4 + 1e-9


def _recipes(seen: Floats) -> list[tuple[Kind, Lens]]:
    """One net sees the prediction alone, since noise often grows with it. One sees all, and one finds noisy spots."""
    size, width = seen.shape
    adam = {"loss": "variance", "learning_rate": 0.01, "weight_decay": 0.3, "schedule": "cosine"}
    value = Kind("value", (8,), "tanh", adam | {"learning_rate": 0.03, "weight_decay": 0.05, "steps": 300})
    steps = int(np.clip(size / 2, 150, 4000))
    whole = Kind("whole", (32, 32), "silu", adam | {"steps": steps}, noise=min(0.5, 4 / size**0.5))
    if size <= 2500 and width <= 40:
        lm = {"loss": "variance", "method": "lm", "epochs": 20, "prior": "input"}
        whole = Kind("whole", (3,), "tanh", lm, most_rows=1500)
    plain = learn_lens(seen, False, ())
    recipes = [(value, replace(plain, mix=np.eye(width)[:, -1:].copy())), (whole, plain)]
    if (bells := min(4, size // 30, 192 // width)) >= 2:
        local = Kind("local", (48,), "silu", adam | {"steps": max(steps, 500)}, noise=0.25)
        recipes.append((local, learn_lens(seen, False, (bells,))))
    return recipes


def _train(
    kind: Kind, seen: Floats, wanted: Floats, held: Bools, seed: np.random.SeedSequence, pulse: Pulse
) -> tuple[Network, Floats]:
    net, _ = kind.train(seen, wanted, np.flatnonzero(~held), seed, pulse)
    return net, net(seen[held])[:, 0]


def _weigh(causes: Floats, squares: Floats, least: Floats, effective: float) -> Floats:
    """How far to believe each cause. The likelihood is normal, but a wild miss counts by its size, not its square."""
    centred, weights, pull = causes - causes.mean(0), least.astype(float), 1.5 / effective
    for _ in range(15):
        for index, cause in enumerate(centred.T):
            shares = squares * np.exp(-centred @ weights)
            shares /= shares.mean()
            shares /= np.sqrt(1 + shares / (_WILD**2 * _typical(shares)))
            shares /= shares.sum()
            slope = -shares @ cause / 2 + 2 * pull * weights[index]
            curve = max(shares @ cause**2, np.mean(cause**2)) / 2 + 2 * pull
            weights[index] = np.clip(weights[index] - slope / curve, least[index], 3.0)
    return np.where(weights * centred.std(0) < 0.03, least, weights)


def _drift(residuals: Floats) -> float:
    """What has wandered within the history will wander on, starting from where it stands at the end."""
    means = np.array([block.mean() for block in np.array_split(residuals, min(10, len(residuals)))])
    chance = residuals.var() * len(means) / len(residuals)
    return float(max(np.mean(means**2) + 0.8 * means[-1] ** 2 - 1.8 * chance, 0.0))
