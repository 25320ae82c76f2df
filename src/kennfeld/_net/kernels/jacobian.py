"""The loss as a linear least-squares problem near the present weights, from the same two passes."""

import math
from typing import Any

from kennfeld._net.kernels.activations import SOFTMAX
from kennfeld._net.kernels.cholesky import add_gram
from kennfeld._net.kernels.jit import kernel, routine
from kennfeld._net.kernels.losses import SQUARED, SURPRISE, TINY, VARIANCE, gather, say
from kennfeld._net.kernels.matmul import ONE
from kennfeld._net.kernels.passes import backward, forward, inputs_of, mirror, outputs_of
from kennfeld._net.kernels.vectors import at, lanes, load, store


@routine
def _seed(last: Any, loss: int, y: Any, slopes: Any, k: int, target: float, scale: float) -> float:
    """Set a row's output sensitivities for its k-th residual, and return that residual.

    For likelihoods, both are scaled so that J'J is the Fisher information and J'r the gradient.
    """
    slope, residual = slopes[k], y[k] - target
    if last.kind == SOFTMAX:
        slope = y[k] if loss == SQUARED else math.sqrt(y[k] + TINY)
        residual /= 1.0 if loss == SQUARED else slope
    elif loss == VARIANCE:
        slope = math.sqrt(0.5)
        residual = slope * (1 - min(target * math.exp(-max(y[k], -80.0)), SURPRISE))
    elif loss != SQUARED:
        slope = math.sqrt(last.steepness * slope + TINY)
        residual *= last.steepness / slope
    for j in range(last.units):
        slopes[j] = scale * slope * ((j == k) - (y[j] if last.kind == SOFTMAX else 0.0))
    return scale * residual


@routine
def write_row(plan: Any, tape: Any, rows: int, row: int, out: Any) -> None:
    """Sensitivity times input for each weight, in the order of memory. Each stretch overruns into the next."""
    for layer in plan:
        x = at(inputs_of(layer, tape, rows)[0], row * layer.input_pitch)
        above, units = at(outputs_of(layer, tape, rows)[1], row * layer.pitch), layer.units
        for i in range(-1, layer.inputs):
            value = x[i] if i >= 0 else 1.0
            for j in range(0, units, lanes(out)):
                store(out, j, value * load(above, j))
            out = at(out, units)


@kernel
def linearise(plan: Any, weights: Any, examples: Any, work: Any, n_weights: int, jacobian: Any, gram: Any) -> None:
    """The matrix [J r], with a row for each output of each example.

    If `gram` is empty, `jacobian` receives it all. Otherwise `jacobian` holds a block at a time, and
    `gram` gains [J r]' [J r].
    """
    w, tape, last, filled = at(weights, 0), at(work.tape, 0), plan[len(plan) - 1], 0
    mirror(plan, w, at(work.mirrored, 0), ONE)
    for begin in range(0, len(examples.order), work.block):
        picks, rows = at(examples.order, begin), min(work.block, len(examples.order) - begin)
        gather(plan[0], examples, picks, rows, work)
        outputs, slopes = outputs_of(last, tape, rows)
        residuals = inputs_of(plan[0], tape, rows)[1]  # The inputs' sensitivities are not needed.
        for k in range(last.units):
            forward(plan, w, tape, rows)
            for row in range(rows):
                scale = math.sqrt(examples.row_weights[picks[row]]) if len(examples.row_weights) else 1.0
                y, seeds = at(outputs, row * last.pitch), at(slopes, row * last.pitch)
                scale *= math.sqrt(say(examples, y[k] - examples.y[picks[row], k]))
                residuals[row] = _seed(last, examples.loss, y, seeds, k, examples.y[picks[row], k], scale)
            backward(plan, at(work.mirrored, 0), tape, rows, ONE)
            for row in range(rows):
                write_row(plan, tape, rows, row, at(jacobian, (filled + row) * jacobian.shape[1]))
                jacobian[filled + row, n_weights] = residuals[row]
            if len(gram):
                add_gram(gram, jacobian, rows, n_weights + 1)
            else:
                filled += rows
