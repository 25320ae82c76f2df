"""The whole loop of gradient descent: shuffling, steps, curves and stopping."""

import math
from typing import Any

import numpy as np

from kennfeld._net.kernels.jit import kernel, routine
from kennfeld._net.kernels.losses import KNEE, TINY, draw, sweep
from kennfeld._net.kernels.matmul import ZERO
from kennfeld._net.kernels.vectors import at, flush_denormals, lanes, load, root, store

STOPS = ("", "epochs", "gradient", "validation", "diverged")
RUNNING, FINISHED, GRADIENT, VALIDATION, DIVERGED = range(len(STOPS))
_MOMENTUM, _MEMORY, _EPSILON = 0.9, 0.999, 1e-8
_KNEE_MEMORY = 300

RUN = np.dtype(
    [
        # What was asked for.
        ("steps", "i8"),
        ("batch", "i8"),
        ("adam", "i8"),
        ("shuffle", "i8"),
        ("rate", "f8"),
        ("warm_up", "i8"),  # Steps before the cosine decay, or 0 for a constant rate.
        ("weight_decay", "f8"),
        ("patience", "i8"),
        ("tolerance", "f8"),
        ("ceiling", "f8"),  # A loss above this, and far above the first step's, has diverged.
        # Where the run stands. With this, the loop can return to Python after any step.
        ("step", "i8"),
        ("position", "i8"),
        ("epoch", "i8"),
        ("loss", "f8"),
        ("momentum_faded", "f8"),
        ("memory_faded", "f8"),
        ("best_epoch", "i8"),
        ("stop", "i8"),
    ]
)


@routine
def shuffle(order: Any, random: Any) -> None:
    for i in range(len(order) - 1, 0, -1):
        j = np.int64(((draw(random) >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32))
        order[i], order[j] = order[j], order[i]


@routine
def _scheduled_rate(run: Any) -> float:
    if run.warm_up == 0:
        return run.rate
    if run.step < run.warm_up:
        return run.rate * (run.step + 1) / run.warm_up
    return run.rate * 0.5 * (1 + math.cos(math.pi * (run.step - run.warm_up) / (run.steps - run.warm_up)))


@routine
def take_step(plan: Any, weights: Any, gradient: Any, moments: Any, run: Any) -> None:
    """Move the weights against the gradient, plainly or by Adam, and count the step."""
    rate = _scheduled_rate(run)
    run.step += 1
    run.momentum_faded += (1 - _MOMENTUM) * (1 - run.momentum_faded)
    run.memory_faded += (1 - _MEMORY) * (1 - run.memory_faded)
    size, floor = rate * math.sqrt(run.memory_faded) / run.momentum_faded, _EPSILON * math.sqrt(run.memory_faded)
    means, squares = at(moments, 0), at(moments, moments.shape[1])
    for layer in plan:
        start, stop, kept = layer.weights, layer.weights + layer.pitch, 1.0
        for _ in range(2):  # The biases, then the weights, which alone decay.
            if run.adam:
                for i in range(start, stop, lanes(weights)):
                    g = load(gradient, i)
                    mean = _MOMENTUM * load(means, i) + (1 - _MOMENTUM) * g
                    square = _MEMORY * load(squares, i) + (1 - _MEMORY) * g * g
                    store(means, i, mean)
                    store(squares, i, square)
                    store(weights, i, kept * load(weights, i) - size * mean / (root(square) + floor))
            else:
                for i in range(start, stop, lanes(weights)):
                    store(weights, i, kept * load(weights, i) - rate * load(gradient, i))
            start, stop, kept = stop, stop + layer.inputs * layer.pitch, 1 - rate * run.weight_decay


@routine
def _length(vector: Any) -> float:
    total = 0.0
    for i in range(len(vector)):
        total += np.float64(vector[i]) * vector[i]
    return math.sqrt(total)


@routine
def close_epoch(run: Any, curves: Any, loss: float, held_loss: float, slope: float, weights: Any, best: Any) -> None:
    """Extend the curves, keep the weights if they are the best on validation rows, and decide whether to stop."""
    curves[run.epoch, 0], curves[run.epoch, 1] = loss, held_loss
    if len(best) and (run.epoch == 0 or held_loss < curves[run.best_epoch, 1]):
        run.best_epoch = run.epoch
        for i in range(len(best)):
            best[i] = weights[i]
    if not loss <= run.ceiling:
        run.stop = DIVERGED
    elif slope < run.tolerance:
        run.stop = GRADIENT
    elif len(best) and run.epoch - run.best_epoch >= run.patience:
        run.stop = VALIDATION
    elif run.step == run.steps:
        run.stop = FINISHED
    run.epoch += 1
    run.position, run.loss = 0, 0.0


@kernel
def descend(
    plan: Any,
    weights: Any,
    examples: Any,
    held: Any,
    work: Any,
    moments: Any,
    best: Any,
    curves: Any,
    runs: Any,
    n: int,
) -> None:
    """Take up to `n` more steps of the run `runs[0]`."""
    flags = flush_denormals(-1)
    run, w, count, held_count = runs[0], at(weights, 0), len(examples.order), len(held.order)
    for _ in range(n):
        if run.position == 0 and run.shuffle:
            shuffle(examples.order, at(work.random, 0))
        stop = min(run.position + run.batch, count)
        loss = sweep(plan, w, examples, run.position, stop, work, 1 / run.batch)
        run.loss += loss
        if len(examples.knee):  # It follows the loss of the last few hundred rows.
            rows = stop - run.position
            examples.knee[0] = (_KNEE_MEMORY * examples.knee[0] + KNEE * loss) / (_KNEE_MEMORY + rows) + TINY
        if run.step == 0:
            run.ceiling = max(run.ceiling, 1e3 * run.loss / stop)
        run.position = stop
        take_step(plan, w, at(work.gradient, 0), moments, run)
        if stop == count or run.step == run.steps:
            if run.tolerance and run.batch < count:
                sweep(plan, w, examples, ZERO, count, work, 1 / count)
            slope = _length(work.gradient) if run.tolerance else np.inf
            held_loss = sweep(plan, w, held, ZERO, held_count, work, 0.0) / held_count
            close_epoch(run, curves, run.loss / stop, held_loss, slope, weights, best)
            if run.stop:
                break
    flush_denormals(flags)
