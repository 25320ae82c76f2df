"""Levenberg-Marquardt with Bayesian regularisation.

It minimises the summed loss plus `decay * weight**2 / 2`. Between steps, MacKay's evidence rule sets each
group's decay from how many of its weights the data determine, so no validation rows are needed.
"""

import math
from collections.abc import Callable

import numpy as np

from kennfeld._errors import InputError
from kennfeld._net.examples import workspace
from kennfeld._net.kernels.losses import SQUARED, Examples, mean_loss
from kennfeld._net.layout import Layout
from kennfeld._net.linearised import linearised
from kennfeld._net.training import Recipe, Training
from kennfeld._types import Floats, Ints

MOST_WEIGHTS = 5000
_FIRST_DECAY = 0.1  # With as many rows as weights. A net that starts out memorising its rows finds no noise in them.
_SETTLE = 8  # Iterations before the first evidence update: until then, all that is not yet fitted looks like noise.
_EVERY = 2
_LEAP = 3.0  # The most that one update multiplies or divides a decay by.
_DOUBT = 0.01


class _Evidence:
    """The decay of each weight, and what the data say about it."""

    def __init__(self, layout: Layout, examples: Examples, prior: str) -> None:
        self._groups = _groups(layout, prior)
        self._squared = examples.loss == SQUARED
        self._count = len(examples.order) * layout.sizes[-1]
        self._unit = (float(examples.y[examples.order].var(axis=0).mean()) or 1.0) if self._squared else 1.0
        first = np.clip(_FIRST_DECAY * (layout.n_weights / self._count) ** 2, 0.01, 0.5) * min(self._unit, 1.0)
        self.decay = np.full(layout.n_weights, 0.0 if prior == "none" else first)
        self.effective_weights: float | None = None

    def variance(self, loss: float) -> float:
        """Of the noise. A likelihood has no such free scale."""
        return 2 * loss / max(self._count - (self.effective_weights or 0), 1e-9) if self._squared else 1.0

    def update(self, determined: Floats, weights: Floats, loss: float) -> None:
        self.effective_weights = float(determined.sum())
        precision = (np.bincount(self._groups, determined) + _DOUBT) / (
            np.bincount(self._groups, weights**2) + _DOUBT * 0.01
        )
        wanted = max(self.variance(loss), 1e-14 * self._unit) * precision[self._groups]
        self.decay = np.clip(wanted, self.decay / _LEAP, self.decay * _LEAP)


def _groups(layout: Layout, prior: str) -> Ints:
    """Which weights share a decay, in the order of memory: in each layer the biases, then input by input."""
    if prior != "input":
        return np.zeros(layout.n_weights, np.intp)
    counts = [layout.sizes[1]] * (layout.sizes[0] + 1)
    counts += [(inputs + 1) * units for inputs, units in zip(layout.sizes[1:], layout.sizes[2:], strict=False)]
    return np.repeat(np.arange(len(counts)), counts)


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
            f"The method 'lm' is for up to {MOST_WEIGHTS:,} weights, not {layout.n_weights:,}. Use 'adam'."
        )
    if len(examples.noise):
        raise InputError("The method 'lm' takes no input_noise, since it compares the loss between steps.")
    work, places, count = workspace(layout, examples), np.sort(layout.places), len(examples.order)
    model, evidence = linearised(layout, examples, work), _Evidence(layout, examples, recipe.prior or "single")
    epochs, tolerance = recipe.epochs or recipe.steps or 100, 1e-9 if recipe.tolerance is None else recipe.tolerance

    def summed_loss(flat: Floats) -> float:
        weights[places] = flat
        return count * mean_loss(layout.plan, weights, examples, work, False)

    flat = best = weights[places]
    loss, damping = summed_loss(flat), 0.01 * count
    if not math.isfinite(loss):
        raise InputError("The loss overflows. Scale inputs and targets to about 1.")
    curve, held_curve, best_epoch, stopped = [], [], 0, "epochs"
    for epoch in range(epochs):
        gradient = model.move_to(weights)
        due = recipe.prior != "none" and epoch >= _SETTLE and (epoch - _SETTLE) % _EVERY == 0
        if due and (determined := model.determined(evidence.decay)) is not None:
            evidence.update(determined, flat, loss)
        pull = evidence.decay * flat
        gradient, before, growth = gradient + pull, loss + 0.5 * (pull @ flat), 2.0
        moved = False
        while not moved and growth < 2**12 and np.linalg.norm(gradient) >= tolerance * count:
            step = model.step(evidence.decay + damping, pull)
            if step is not None:
                trial = flat + step
                trial_loss = summed_loss(trial)
                gain = before - trial_loss - 0.5 * (evidence.decay @ trial**2)
                moved = gain > 0
            if moved:  # Nielsen's rule: the better the model foretold the gain, the less damping.
                foretold = max(0.5 * (step @ (damping * step - gradient)), gain)
                flat, loss = trial, trial_loss
                damping = max(damping * max(1 / 3, 1 - (2 * gain / foretold - 1) ** 3), 1e-20)
            else:
                damping, growth = damping * growth, 2 * growth
        weights[places] = flat
        curve.append(loss / count)
        if len(held.order):
            held_curve.append(mean_loss(layout.plan, weights, held, work, False))
        if not held_curve or held_curve[-1] <= held_curve[best_epoch]:
            best, best_epoch = flat, epoch
        if not moved and (due or recipe.prior == "none"):
            stopped = "gradient"
        elif not moved:
            damping = 0.01 * count
        if epoch - best_epoch >= (recipe.patience or 20):
            stopped = "validation"
        if progress is not None:
            progress((epoch + 1) / epochs if stopped == "epochs" else 1.0)
        if stopped != "epochs":
            break
    weights[places] = best
    noise = math.sqrt(evidence.variance(count * curve[best_epoch])) if examples.loss == SQUARED else None
    held_losses = np.array(held_curve) if held_curve else None
    return Training(np.array(curve), held_losses, stopped, best_epoch, noise, evidence.effective_weights)
