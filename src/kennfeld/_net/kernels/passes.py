"""The forward pass and the backward pass.

`plan` has a record for each layer (see `layout.py`). A *tape* holds what one pass over a block of rows
leaves behind: for the inputs and for each layer, a matrix of values and then one of slopes. The backward
pass turns the slopes into sensitivities in place. A rollout through time keeps one tape for each step.
"""

from typing import Any

import numpy as np

from kennfeld._net.kernels.activations import RELU, SOFTMAX, activate
from kennfeld._net.kernels.jit import kernel, routine
from kennfeld._net.kernels.matmul import BIASED, GATED, ONE, RECTIFIED, SCALE, SET, ZERO, matmul, transpose
from kennfeld._net.kernels.sparse import product
from kennfeld._net.kernels.vectors import aligned, at, keep_first, lanes, load, store


@routine
def inputs_of(layer: Any, tape: Any, rows: int) -> Any:
    """The values that a layer reads and their slopes, each with `layer.input_pitch`."""
    return at(tape, rows * layer.tape), at(tape, rows * (layer.tape + layer.input_pitch))


@routine
def outputs_of(layer: Any, tape: Any, rows: int) -> Any:
    """The values that a layer writes and their slopes, each with `layer.pitch`."""
    start = rows * (layer.tape + 2 * layer.input_pitch)
    return at(tape, start), at(tape, start + rows * layer.pitch)


@routine
def copy_row(target: Any, source: Any, count: int) -> None:
    n = lanes(source)
    if count >= n:
        for j in range(0, count, n):
            start = min(j, count - n)  # The last vector overlaps the one before it.
            store(target, start, load(source, start))
    else:
        for j in range(count):
            target[j] = source[j]


@routine
def forward(plan: Any, weights: Any, tape: Any, rows: int) -> None:
    """Fill the tape from the input values at its start."""
    for layer in plan:
        x, _ = inputs_of(layer, tape, rows)
        y, slopes = outputs_of(layer, tape, rows)
        w, pitch = at(weights, layer.weights + layer.pitch), layer.pitch
        mode = RECTIFIED if layer.kind == RELU and not layer.last else BIASED  # A hidden ReLU's value tells its slope.
        product(layer.sparse, mode, y, pitch, x, layer.input_pitch, ONE, w, pitch, rows, layer.inputs, layer.units)
        if mode == BIASED:
            activate(layer, y, slopes, rows)


@routine
def mirror(plan: Any, weights: Any, mirrored: Any, first: int) -> None:
    """Transpose the weights from layer `first` on, as `backward` needs them after each change."""
    for index in range(first, len(plan)):
        layer = plan[index]
        w = at(weights, layer.weights + layer.pitch)
        transpose(at(mirrored, layer.mirror), layer.input_pitch, w, layer.pitch, layer.inputs, layer.units)


@routine
def pull_back(layer: Any, y: Any, slopes: Any, seeds: Any) -> None:
    """Turn one row of output slopes into sensitivities, given the derivative by each output."""
    if layer.kind == SOFTMAX:
        mean = 0.0
        for j in range(layer.units):
            mean += y[j] * seeds[j]
        for j in range(layer.units):
            slopes[j] = y[j] * (seeds[j] - mean)
    else:
        for j in range(layer.units):
            slopes[j] *= seeds[j]


@routine
def backward(plan: Any, mirrored: Any, tape: Any, rows: int, first: int) -> None:
    """Carry the last layer's sensitivities back through layer `first`: 1 for training, 0 to reach the inputs."""
    for index in range(len(plan) - 1, first - 1, -1):
        layer = plan[index]
        _, below = inputs_of(layer, tape, rows)
        _, above = outputs_of(layer, tape, rows)
        w, pitch = at(mirrored, layer.mirror), layer.input_pitch
        mode = SET if index == 0 else GATED if plan[index - 1].kind == RELU else SCALE
        sparse = np.int64(layer.kind == RELU and mode != SCALE)
        product(sparse, mode, below, pitch, above, layer.pitch, ONE, w, pitch, rows, layer.units, layer.inputs)


@routine
def collect(plan: Any, tape: Any, rows: int, gradient: Any, mode: int) -> None:
    """After `backward`, SET or ADD to the gradient: sensitivity times input, summed over the rows."""
    # A bias's input. It borrows the place of the inputs' first sensitivity.
    one = inputs_of(plan[0], tape, rows)[1]
    borrowed, one[0] = one[0], 1.0
    for layer in plan:
        x, _ = inputs_of(layer, tape, rows)
        _, above = outputs_of(layer, tape, rows)
        g, pitch, units = at(gradient, layer.weights), layer.pitch, layer.units
        w, step = at(g, pitch), layer.input_pitch
        product(layer.sparse, mode, w, pitch, x, ONE, step, above, pitch, layer.inputs, rows, units)
        matmul(mode, g, pitch, one, ZERO, ZERO, above, pitch, ONE, rows, units)
        if units % lanes(g) and layer.last:  # Padded outputs have slopes but no targets, and must not learn.
            for i in range(layer.inputs + 1):
                j = units - units % lanes(g)
                store(g, i * pitch + j, keep_first(load(g, i * pitch + j), units - j))
    one[0] = borrowed


@routine
def _copy_rows(target: Any, target_pitch: int, source: Any, source_pitch: int, rows: int, count: int) -> None:
    for row in range(rows):
        copy_row(at(target, row * target_pitch), at(source, row * source_pitch), count)


@kernel
def predict(plan: Any, stack: Any, x: Any, out: Any, scratch: Any, block: int) -> None:
    """`out` [nets, rows, outputs] for the nets whose weights are the rows of `stack`."""
    tape, first, last = aligned(scratch), plan[0], plan[len(plan) - 1]
    for start in range(0, len(x), block):
        rows = min(block, len(x) - start)
        _copy_rows(tape, first.input_pitch, at(x, start * first.inputs), first.inputs, rows, first.inputs)
        for net in range(len(stack)):
            forward(plan, at(stack, net * stack.shape[1]), tape, rows)
            y, _ = outputs_of(last, tape, rows)
            _copy_rows(at(out, (net * len(x) + start) * last.units), last.units, y, last.pitch, rows, last.units)


@kernel
def input_gradient(plan: Any, weights: Any, x: Any, seeds: Any, out: Any, spare: Any, scratch: Any, block: int) -> None:
    tape, mirrored, first, last = aligned(scratch), aligned(spare), plan[0], plan[len(plan) - 1]
    mirror(plan, at(weights, 0), mirrored, ZERO)
    for start in range(0, len(x), block):
        rows = min(block, len(x) - start)
        _copy_rows(tape, first.input_pitch, at(x, start * first.inputs), first.inputs, rows, first.inputs)
        forward(plan, at(weights, 0), tape, rows)
        y, slopes = outputs_of(last, tape, rows)
        for row in range(rows):
            here = row * last.pitch
            pull_back(last, at(y, here), at(slopes, here), at(seeds, (start + row) * last.units))
        backward(plan, mirrored, tape, rows, ZERO)
        _, reached = inputs_of(first, tape, rows)
        _copy_rows(at(out, start * first.inputs), first.inputs, reached, first.input_pitch, rows, first.inputs)
