"""The losses, and one sweep of rows through both passes."""

import math
from typing import Any, NamedTuple

import numpy as np

from kennfeld._net.kernels.activations import SOFTMAX
from kennfeld._net.kernels.jit import kernel, routine
from kennfeld._net.kernels.matmul import ADD, ONE, SET, ZERO
from kennfeld._net.kernels.passes import backward, collect, copy_row, forward, mirror, outputs_of
from kennfeld._net.kernels.vectors import at, lanes, load, store
from kennfeld._types import Floats, Ints

NAMES = ("squared", "cross_entropy", "variance")
SQUARED, CROSS_ENTROPY, VARIANCE = range(len(NAMES))
NOISE_TABLE = 4096
SURPRISE = 100.0  # A squared residual pulls on the log variance as if it were at most this many variances.
TINY = 1e-30
KNEE = 16.0  # The squared knee, in mean losses. For normal noise it settles at 2.6 sd.


class Examples(NamedTuple):
    """Rows to learn from or to judge by, and the loss that compares outputs with `y`."""

    x: Floats
    y: Floats
    row_weights: Floats  # One for each row of x, with a mean of 1 over `order`. Empty if all are 1.
    order: Ints  # The rows in use.
    noise: Floats  # The sd for each input, padded like a row of the tape. Empty for none.
    loss: int
    knee: Floats  # For the robust loss, the square of the miss that counts half. Training moves it. Else empty.


class Workspace(NamedTuple):
    """The memory that a sweep writes to, and its source of noise."""

    gradient: Floats
    mirrored: Floats
    tape: Floats
    block: int  # The rows that the tape holds.
    normals: Floats  # NOISE_TABLE normal draws and a row more, if there is noise.
    random: Ints  # The state of `draw`.


@routine
def draw(state: Any) -> Any:
    """64 random bits, by SplitMix64."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = (state[0] ^ (state[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@routine
def gather(first: Any, examples: Any, picks: Any, rows: int, work: Any) -> None:
    """Put the picked rows on the tape. Noise is the sum of two random stretches of a table of normal draws."""
    for row in range(rows):
        copy_row(at(work.tape, row * first.input_pitch), at(examples.x, picks[row] * first.inputs), first.inputs)
    if len(examples.noise):
        for row in range(rows):
            x, bits = at(work.tape, row * first.input_pitch), np.int64(draw(at(work.random, 0)))
            one, other = bits & (NOISE_TABLE - 1), (bits >> 32) & (NOISE_TABLE - 1)
            for j in range(0, first.inputs, lanes(x)):
                noise = (load(work.normals, one + j) + load(work.normals, other + j)) * math.sqrt(0.5)
                store(x, j, load(x, j) + noise * load(examples.noise, j))


@routine
def say(examples: Any, miss: float) -> float:
    """How much a miss counts, from 0 to 1. With a knee, this makes the squared loss Cauchy's."""
    return examples.knee[0] / (examples.knee[0] + miss * miss) if len(examples.knee) else 1.0


@routine
def _compare(last: Any, examples: Any, picks: Any, rows: int, tape: Any, share: float) -> float:
    """The rows' summed loss. The output slopes become `share` times its derivative by the output sums."""
    outputs, all_slopes = outputs_of(last, tape, rows)
    units, pitch, softmax, total = last.units, last.pitch, last.kind == SOFTMAX, 0.0
    steepness, weighted = last.steepness, len(examples.row_weights) > 0
    knee = examples.knee[0] if len(examples.knee) else 0.0
    for row in range(rows):
        y, slopes, target = at(outputs, row * pitch), at(all_slopes, row * pitch), at(examples.y, picks[row] * units)
        weight = examples.row_weights[picks[row]] if weighted else 1.0
        pull, loss = weight * share, 0.0
        if examples.loss == SQUARED and not softmax:
            for j in range(units):
                miss = np.float64(y[j] - target[j])
                loss += 0.5 * (knee * math.log1p(miss * miss / knee) if knee else miss * miss)
                slopes[j] *= pull * miss * say(examples, miss)
        elif examples.loss == SQUARED:
            mean = 0.0
            for j in range(units):
                loss += 0.5 * (y[j] - target[j]) * (y[j] - target[j])
                mean += y[j] * (y[j] - target[j])
            for j in range(units):
                slopes[j] = pull * y[j] * (y[j] - target[j] - mean)
        elif examples.loss == CROSS_ENTROPY:
            for j in range(units):
                if target[j] > 0:
                    loss -= target[j] * math.log(y[j] + TINY)
                if target[j] < 1 and not softmax:  # The slope still holds 1 - y where y has rounded to 1.
                    loss -= (1 - target[j]) * math.log(slopes[j] / (steepness * y[j]) + TINY)
                slopes[j] = pull * steepness * (y[j] - target[j])
        else:
            for j in range(units):
                surprise = target[j] * math.exp(-max(y[j], -80.0))
                if surprise > SURPRISE:  # The loss whose slope is the clipped one.
                    loss += 0.5 * SURPRISE * math.log(surprise / SURPRISE)
                    surprise = SURPRISE
                loss += 0.5 * (y[j] + surprise)
                slopes[j] = pull * 0.5 * (1.0 - surprise)
        total += weight * loss
    return total


@routine
def sweep(plan: Any, weights: Any, examples: Any, start: int, stop: int, work: Any, share: float) -> float:
    """The summed loss of `order[start:stop]`. Unless `share` is 0, its gradient times `share` is left in `work`."""
    tape, mirrored, total = at(work.tape, 0), at(work.mirrored, 0), 0.0
    if share:
        mirror(plan, weights, mirrored, ONE)
    for begin in range(start, stop, work.block):
        picks, rows = at(examples.order, begin), min(work.block, stop - begin)
        gather(plan[0], examples, picks, rows, work)
        forward(plan, weights, tape, rows)
        total += _compare(plan[len(plan) - 1], examples, picks, rows, tape, share)
        if share:
            backward(plan, mirrored, tape, rows, ONE)
            collect(plan, tape, rows, at(work.gradient, 0), SET if begin == start else ADD)
    return total


@kernel
def mean_loss(plan: Any, weights: Any, examples: Any, work: Any, with_gradient: bool) -> float:
    count = len(examples.order)
    return sweep(plan, at(weights, 0), examples, ZERO, count, work, with_gradient / count) / count
