"""Levenberg-Marquardt with Bayesian regularisation.

It minimises the summed loss plus `decay * weight**2 / 2`. Between steps, MacKay's evidence rule sets each
group's decay from how many of its weights the data determine, so no validation rows are needed.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from kennfeld._errors import InputError
from kennfeld._net.examples import workspace
from kennfeld._net.kernels.losses import KNEE, SQUARED, TINY, Examples, mean_loss
from kennfeld._net.layout import Layout
from kennfeld._net.linearised import linearised
from kennfeld._net.training import EPOCHS, PATIENCE, Recipe, Training
from kennfeld._types import Floats, Ints

MOST_WEIGHTS = 5000
_SETTLE = 10  # Iterations before the first evidence update: until then, all that is not yet fitted looks like noise.
_EVERY = 2  # Iterations between updates, each of which costs as much as two steps.
_LEAP = 3.0  # The most that one update multiplies or divides a decay by.
_DOUBT = 0.01  # Each group counts this much of a weight of 0.1 more, so that a pruned input can come back.


class Evidence:
    """The decay of each weight, and what `count` residuals of targets with the variance `unit` say about it."""

    def __init__(self, groups: Ints, decay: Floats, count: float, unit: float, squared: bool) -> None:
        self._groups, self.decay, self._count, self._unit, self._squared = groups, decay, count, unit, squared
        self.effective_weights: float | None = None

    def variance(self, loss: float) -> float:
        """Of the noise. A likelihood has no such free scale."""
        return 2 * loss / max(self._count - (self.effective_weights or 0), 1e-9) if self._squared else 1.0

    def update(self, determined: Floats, weights: Floats, loss: float) -> None:
        self.effective_weights = float(determined.sum())
        counts, squares = np.bincount(self._groups, determined), np.bincount(self._groups, weights**2)
        precision = (counts + _DOUBT) / (squares + _DOUBT * 0.1**2)
        wanted = max(self.variance(loss), 1e-14 * self._unit) * precision[self._groups]
        self.decay = np.clip(wanted, self.decay / _LEAP, self.decay * _LEAP)


def _first_evidence(layout: Layout, examples: Examples, prior: str) -> Evidence:
    squared, count = examples.loss == SQUARED, len(examples.order) * layout.sizes[-1]
    unit = (float(examples.y[examples.order].var(axis=0).mean()) or 1.0) if squared else 1.0
    # Few rows for each input need a strong start: a net that has memorised them finds no noise in them.
    # Many need a weak one: a net that is kept smooth takes every bend for noise.
    first = np.clip((3.5 * layout.sizes[0] / len(examples.order)) ** 3, 1e-3, 0.5) * min(unit, 1.0)
    decay = np.full(layout.n_weights, 0.0 if prior == "none" else first)
    return Evidence(_groups(layout, prior), decay, count, unit, squared)


def _groups(layout: Layout, prior: str) -> Ints:
    """Which weights share a decay, in the order of memory: in each layer the biases, then input by input."""
    if prior != "input":
        return np.zeros(layout.n_weights, np.intp)
    counts = [layout.sizes[1]] * (layout.sizes[0] + 1)
    counts += [(inputs + 1) * units for inputs, units in zip(layout.sizes[1:], layout.sizes[2:], strict=False)]
    return np.repeat(np.arange(len(counts)), counts)


class Stepper:
    """The present weights and the damped steps that move them. `model` is linearised by whoever steps."""

    def __init__(self, model: Any, summed_loss: Callable[[Floats], float], weights: Floats, count: int) -> None:
        self.model, self._summed_loss = model, summed_loss
        self._damping = self._first_damping = 0.01 * count
        self.weights, self.loss = weights, summed_loss(weights)

    def advance(self, gradient: Floats, decay: Floats) -> bool:
        """Take the boldest step that lowers the penalised loss, whose gradient is given. False if there is none."""
        pull = decay * self.weights
        before = self.loss + 0.5 * (pull @ self.weights)
        for attempt in range(1, 12):
            if (step := self.model.step(decay + self._damping, pull)) is not None:
                trial = self.weights + step
                loss = self._summed_loss(trial)
                if (gain := before - loss - 0.5 * (decay @ trial**2)) > 0:
                    # Nielsen's rule: the better the model foretold the gain, the less damping.
                    foretold = max(0.5 * (step @ (self._damping * step - gradient)), gain)
                    self._damping = max(self._damping * max(1 / 3, 1 - (2 * gain / foretold - 1) ** 3), 1e-20)
                    self.weights, self.loss = trial, loss
                    return True
            self._damping *= 2**attempt
        self._damping = self._first_damping
        return False


class _Search(Stepper):
    """Steps on rows of examples, with the weights flat and packed."""

    def __init__(self, layout: Layout, packed: Floats, examples: Examples) -> None:
        self._plan, self._packed, count = layout.plan, packed, len(examples.order)
        self._work, self._places = workspace(layout, examples), np.sort(layout.places)
        model = linearised(layout, examples, self._work)
        super().__init__(model, lambda flat: count * self.mean_loss(flat, examples), packed[self._places], count)

    def place(self, weights: Floats) -> Floats:
        self._packed[self._places] = weights
        return self._packed

    def mean_loss(self, weights: Floats, examples: Examples) -> float:
        return mean_loss(self._plan, self.place(weights), examples, self._work, False)


def marquardt(
    layout: Layout,
    weights: Floats,
    examples: Examples,
    held: Examples,
    recipe: Recipe,
    progress: Callable[[float], None] | None,
) -> Training:
    """Train the float64 `weights` in place."""
    if layout.n_weights > MOST_WEIGHTS:
        raise InputError(
            f"'lm' is for up to {MOST_WEIGHTS:,} weights, and this net has {layout.n_weights:,}. Use 'adam'."
        )
    if len(examples.noise):
        raise InputError("The method 'lm' takes no input_noise, since it compares the loss between steps.")
    search, count, prior = _Search(layout, weights, examples), len(examples.order), recipe.prior or "single"
    if not math.isfinite(search.loss):
        raise InputError("The loss overflows. Scale inputs and targets to about 1.")
    evidence, epochs = _first_evidence(layout, examples, prior), recipe.epochs or recipe.steps or EPOCHS
    tolerance = 1e-9 if recipe.tolerance is None else recipe.tolerance
    settle = min(_SETTLE, 1 + epochs // 4)
    curve: list[float] = []
    held_curve: list[float] = []
    best, best_epoch, stopped = search.weights, 0, ""
    while not stopped:
        epoch = len(curve)
        if len(examples.knee):  # A net that has used up rows on its weights misses less than the noise.
            examples.knee[0] = KNEE * evidence.variance(search.loss) / 2 + TINY
            search.loss = count * search.mean_loss(search.weights, examples)
        gradient = search.model.move_to(search.place(search.weights))
        due = prior != "none" and epoch >= settle and (epoch - settle) % _EVERY == 0
        if due and (determined := search.model.determined(evidence.decay)) is not None:
            evidence.update(determined, search.weights, search.loss)
        gradient = gradient + evidence.decay * search.weights
        moved = np.linalg.norm(gradient) >= tolerance * count and search.advance(gradient, evidence.decay)
        curve.append(search.loss / count)
        if len(held.order):
            held_curve.append(search.mean_loss(search.weights, held))
        if not held_curve or held_curve[-1] <= held_curve[best_epoch]:
            best, best_epoch = search.weights, epoch
        if not moved and (due or prior == "none"):
            stopped = "gradient"
        elif epoch - best_epoch >= (recipe.patience or PATIENCE):
            stopped = "validation"
        elif len(curve) == epochs:
            stopped = "epochs"
        if progress is not None:
            progress(1.0 if stopped else len(curve) / epochs)
    search.place(best)
    noise = math.sqrt(evidence.variance(count * curve[best_epoch])) if examples.loss == SQUARED else None
    held_losses = np.array(held_curve) if held_curve else None
    return Training(np.array(curve), held_losses, stopped, best_epoch, noise, evidence.effective_weights)
