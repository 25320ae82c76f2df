"""Training by gradient descent, and the record that every method returns."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kennfeld._errors import InputError
from kennfeld._net.checks import check_amount, check_choice, check_count
from kennfeld._net.examples import workspace
from kennfeld._net.kernels import descent
from kennfeld._net.kernels.losses import CROSS_ENTROPY, Examples, mean_loss
from kennfeld._net.layout import Layout, zeros
from kennfeld._types import Floats

EPOCHS, PATIENCE = 100, 20
MOST_EPOCHS = 10_000_000
_REPORT_SECONDS = 0.05
_WORSE = 3  # Training has diverged if it ends this many times worse than both its start and no learning at all.
_RATES = {"adam": 1e-3, "online": 0.01, "batch": 0.1}


@dataclass(frozen=True, eq=False)
class Training:
    """The learning curves, with an entry for each epoch, and why training stopped."""

    loss: Floats
    validation_loss: Floats | None
    stopped: str  # "epochs", "gradient" or "validation"
    best_epoch: int  # The index into the curves of the weights that the net now has.
    noise: float | None = None  # From lm: the estimated sd of the noise,
    effective_weights: float | None = None  # and how many weights the data determine.

    @property
    def epochs(self) -> int:
        return len(self.loss)

    def __repr__(self) -> str:
        held = "" if self.validation_loss is None else f", validation_loss={self.validation_loss[self.best_epoch]:.4g}"
        return f"Training(epochs={self.epochs}, stopped={self.stopped!r}, loss={self.loss[self.best_epoch]:.4g}{held})"


@dataclass(frozen=True)
class Recipe:
    """The arguments of `Network.train` that are not data. None stands for the method's default."""

    method: str
    epochs: int | None
    steps: int | None
    batch_size: int | None
    learning_rate: float | None
    schedule: str
    weight_decay: float
    patience: int | None
    tolerance: float | None
    shuffle: bool
    prior: str | None

    def __post_init__(self) -> None:
        check_choice(self.method, "method", (*_RATES, "lm"))
        check_choice(self.schedule, "schedule", ("constant", "cosine"))
        for name, most in ("epochs", MOST_EPOCHS), ("steps", 10**12), ("batch_size", 10**12), ("patience", MOST_EPOCHS):
            if getattr(self, name) is not None:
                check_count(getattr(self, name), name, most)
        for name in "learning_rate", "weight_decay", "tolerance":
            if getattr(self, name) is not None:
                check_amount(getattr(self, name), name, or_zero=name != "learning_rate")
        if self.epochs and self.steps:
            raise InputError("Give epochs or steps, not both.")
        if self.batch_size and self.method != "adam" and (self.method, self.batch_size) != ("online", 1):
            raise InputError(f"batch_size is for the method 'adam': {self.method!r} fixes its own.")
        if self.method == "lm" and (self.learning_rate or self.weight_decay or self.schedule != "constant"):
            raise InputError("The method 'lm' finds its own step and decay: give no rate, schedule or weight_decay.")
        if self.prior is not None:
            check_choice(self.prior, "prior", ("single", "input", "none"))
            if self.method != "lm":
                raise InputError("prior is for the method 'lm'. The other methods take weight_decay.")


def descend(
    layout: Layout,
    weights: Floats,
    examples: Examples,
    held: Examples,
    recipe: Recipe,
    random: np.random.Generator,
    progress: Callable[[float], None] | None,
) -> Training:
    """Train `weights` in place. The compiled loop returns now and then, for progress reports and Ctrl-C."""
    trivial, initial = _trivial_loss(examples), weights.copy()
    runs, epochs = start_run(len(examples.order), recipe, trivial)
    run, work, curves = runs[0], workspace(layout, examples, random), np.empty((epochs, 2))
    moments = zeros((2, layout.size), layout.dtype)
    best = zeros((layout.size if len(held.order) else 0,), layout.dtype)
    stride = max(1, int(1e8 / (layout.size * (run["batch"] + 4))))
    while not run["stop"]:
        started = time.perf_counter()
        descent.descend(layout.plan, weights, examples, held, work, moments, best, curves, runs, stride)
        stride = max(1, int(stride * min(8, _REPORT_SECONDS / (time.perf_counter() - started + 1e-6))))
        if progress is not None:
            progress(1.0 if run["stop"] else float(run["step"] / run["steps"]))
    curves, stopped = curves[: run["epoch"]], descent.STOPS[run["stop"]]
    if len(best):
        weights[:] = best
    if stopped != "diverged" and curves[-1, 0] > _WORSE * trivial:  # A bounded loss diverges without growing for ever.
        before, after = (mean_loss(layout.plan, each, examples, work, False) for each in (initial, weights))
        stopped = stopped if after <= _WORSE * max(before, trivial) else "diverged"
    if stopped == "diverged" or not np.isfinite(weights).all():
        raise InputError(
            f"Training diverged in epoch {run['epoch']}: the learning rate {run['rate']:g} is too large for these "
            "data. Try a tenth of it, and scale inputs and targets to about 1. The weights are unchanged."
        )
    if not len(best):
        return Training(curves[:, 0].copy(), None, stopped, len(curves) - 1)
    return Training(curves[:, 0].copy(), curves[:, 1].copy(), stopped, int(run["best_epoch"]))


def _trivial_loss(examples: Examples) -> float:
    """At least the loss of a net that has learnt nothing."""
    outputs = examples.y.shape[1]
    if examples.loss == CROSS_ENTROPY:
        return 1 + math.log(outputs)
    return outputs * max(1.0, float(np.square(examples.y[examples.order], dtype=float).mean()))


def start_run(count: int, recipe: Recipe, trivial: float) -> tuple[np.ndarray, int]:
    """The record of a run that is about to begin, and the most epochs that it can take."""
    method = recipe.method
    batch = min(count, {"online": 1, "batch": count}.get(method, recipe.batch_size or 64))
    per_epoch = -(-count // batch)
    steps = recipe.steps or (recipe.epochs or EPOCHS) * per_epoch
    epochs = -(-steps // per_epoch)
    check_count(epochs, "The number of epochs that these steps take", MOST_EPOCHS)
    runs = np.zeros(1, descent.RUN)
    run = runs[0]
    run["steps"], run["batch"], run["adam"] = steps, batch, method == "adam"
    run["shuffle"] = recipe.shuffle and batch < count
    run["rate"], run["weight_decay"] = recipe.learning_rate or _RATES[method], recipe.weight_decay
    run["warm_up"] = max(1, steps // 20) if recipe.schedule == "cosine" else 0
    run["patience"] = recipe.patience or PATIENCE
    run["tolerance"] = (1e-7 if method == "batch" else 0) if recipe.tolerance is None else recipe.tolerance
    run["ceiling"] = 1e6 * trivial
    return runs, epochs
