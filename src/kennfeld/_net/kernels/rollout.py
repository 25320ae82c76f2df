"""Backpropagation through time, on the same two passes and the same optimiser as a single step.

A cell is a linear layer and, beside it, an MLP. Their records follow each other in one plan, and share one tape:

    state += rate * (linear(state, drives, misses / rate) + mlp(state, drives))

The state begins with the outputs. `misses` are measured minus predicted outputs of the step before, and are zero
from the moment that the cell runs free.
"""

from typing import Any, NamedTuple

import numpy as np

from kennfeld._net.kernels.descent import take_step
from kennfeld._net.kernels.jit import kernel, routine
from kennfeld._net.kernels.matmul import ADD, ZERO
from kennfeld._net.kernels.passes import backward, collect, forward, inputs_of, mirror, outputs_of
from kennfeld._net.kernels.vectors import at, flush_denormals
from kennfeld._types import Floats, Ints

REACH = 30.0
"""A state stops here, so that a run which diverges stays finite."""
WILD = 6.0
"""A weighted miss beyond this counts by its size, not by its square."""


class Course(NamedTuple):
    """What happened in each row, and how long a window on it is."""

    drives: Floats
    measured: Floats  # NaN where nothing was measured.
    worth: Floats  # What each miss is multiplied by in the loss. 0 where nothing was measured.
    watched: int  # The steps before a window's origin, in which the cell is told its misses,
    free: int  # and the steps from there on, which are scored.


class Work(NamedTuple):
    plan: Any
    rate: Floats
    weights: Floats
    mirrored: Floats
    gradient: Floats
    tapes: Floats  # [steps, tape]: one for each step, or a single one if there is no way back.
    states: Floats  # [windows, states + outputs]: each state, followed by its misses.
    predictions: Floats  # [windows, free steps, outputs]


@routine
def row_at(course: Any, window: Any, step: int) -> int:
    """A window is (origin, first row, end). Before its first row, the plant is taken to have stood as it did there."""
    return min(max(window[0] - course.watched + step, window[1]), window[2] - 1)


@routine
def begin(course: Any, window: Any, state: Any, size: int) -> None:
    outputs, row = course.measured.shape[1], row_at(course, window, ZERO)
    for j in range(size + outputs):
        state[j] = course.measured[row, j] if j < outputs and course.measured[row, j] == course.measured[row, j] else 0


@routine
def feed(plan: Any, rate: Any, tape: Any, rows: int, row: int, state: Any, drives: Any, count: int) -> None:
    """Write one row of both parts' inputs. Without an MLP, the linear part is written twice."""
    size, linear, curved = len(rate), plan[0], plan[min(1, len(plan) - 1)]
    one = at(inputs_of(linear, tape, rows)[0], row * linear.input_pitch)
    other = at(inputs_of(curved, tape, rows)[0], row * curved.input_pitch)
    for j in range(size):
        one[j] = other[j] = state[j]
    for j in range(count):
        one[size + j] = other[size + j] = drives[j]
    for j in range(linear.inputs - size - count):
        one[size + count + j] = state[size + j] / rate[j]


@routine
def advance(plan: Any, rate: Any, tape: Any, rows: int, row: int, state: Any, seen: Any, outputs: int) -> None:
    """After `forward`, move the state, and note its misses of the first `outputs` numbers `seen`."""
    size, linear, last = len(rate), plan[0], plan[len(plan) - 1]
    one = at(outputs_of(linear, tape, rows)[0], row * linear.pitch)
    other, share = at(outputs_of(last, tape, rows)[0], row * last.pitch), 1.0 if len(plan) > 1 else 0.0
    for j in range(size):
        state[j] = min(max(state[j] + rate[j] * (one[j] + share * other[j]), -REACH), REACH)
    for j in range(outputs):
        state[size + j] = seen[j] - state[j] if seen[j] == seen[j] else 0.0


@routine
def seed(plan: Any, tape: Any, rows: int, row: int, unit: int, value: float) -> None:
    linear, last = plan[0], plan[len(plan) - 1]
    outputs_of(linear, tape, rows)[1][row * linear.pitch + unit] = value
    outputs_of(last, tape, rows)[1][row * last.pitch + unit] = value


@routine
def back(plan: Any, mirrored: Any, tape: Any, rows: int, shared: int) -> None:
    """Both parts' backward passes. The linear part's first `shared` input sensitivities become those of the sum."""
    backward(plan[:1], mirrored, tape, rows, ZERO)
    if len(plan) > 1:
        backward(plan[1:], mirrored, tape, rows, ZERO)
        one, other = inputs_of(plan[0], tape, rows)[1], inputs_of(plan[1], tape, rows)[1]
        for row in range(rows):
            for j in range(shared):
                one[row * plan[0].input_pitch + j] += other[row * plan[1].input_pitch + j]


@routine
def _run(work: Any, course: Any, windows: Any) -> float:
    """Run some windows side by side, and return their summed loss."""
    plan, rate, rows, total = work.plan, work.rate, len(windows), 0.0
    size, count, outputs = len(rate), course.drives.shape[1], course.measured.shape[1]
    for i in range(rows):
        begin(course, at(windows, 3 * i), at(work.states, i * (size + outputs)), size)
    for step in range(course.watched + course.free):
        tape = at(work.tapes, min(step, len(work.tapes) - 1) * work.tapes.shape[1])
        for i in range(rows):
            drives = at(course.drives, row_at(course, at(windows, 3 * i), step) * count)
            feed(plan, rate, tape, rows, i, at(work.states, i * (size + outputs)), drives, count)
        forward(plan, at(work.weights, 0), tape, rows)
        for i in range(rows):
            row, state = row_at(course, at(windows, 3 * i), step), at(work.states, i * (size + outputs))
            advance(plan, rate, tape, rows, i, state, at(course.measured, row * outputs), outputs)
            if step >= course.watched:
                inside = windows[i, 0] - course.watched + step == row
                for j in range(outputs):
                    miss = abs(state[size + j]) * course.worth[row, j] if inside else 0.0
                    total += min(miss, WILD) * (miss - 0.5 * min(miss, WILD))
                    work.predictions[i, step - course.watched, j], state[size + j] = state[j], 0.0
    return total


@routine
def _run_back(work: Any, course: Any, windows: Any) -> None:
    """Add the gradient of that loss. `states` now carries the loss's slope by each state and each miss."""
    plan, rate, rows, slopes = work.plan, work.rate, len(windows), work.states
    size, count, outputs = len(rate), course.drives.shape[1], course.measured.shape[1]
    for i in range(rows):
        for j in range(size + outputs):
            slopes[i, j] = 0.0
    for step in range(course.watched + course.free - 1, -1, -1):
        tape = at(work.tapes, step * work.tapes.shape[1])
        for i in range(rows):
            row = row_at(course, at(windows, 3 * i), step)
            for j in range(outputs):
                if step < course.watched:
                    slopes[i, j] -= slopes[i, size + j] if course.measured[row, j] == course.measured[row, j] else 0.0
                elif windows[i, 0] - course.watched + step == row and course.worth[row, j] > 0:
                    predicted = work.predictions[i, step - course.watched, j]
                    miss = (predicted - course.measured[row, j]) * course.worth[row, j]
                    slopes[i, j] += min(max(miss, -WILD), WILD) * course.worth[row, j]
            for j in range(size):
                slopes[i, j] = min(max(slopes[i, j], -1e30), 1e30)
                seed(plan, tape, rows, i, j, rate[j] * slopes[i, j])
        back(plan, at(work.mirrored, 0), tape, rows, size)
        collect(plan, tape, rows, at(work.gradient, 0), ADD)
        for i in range(rows):
            reached = at(inputs_of(plan[0], tape, rows)[1], i * plan[0].input_pitch)
            for j in range(size):
                slopes[i, j] += reached[j]
            for j in range(outputs):
                slopes[i, size + j] = reached[size + count + j] / rate[j]


@kernel
def unroll(work: Any, course: Any, windows: Ints, out: Floats, moments: Floats, runs: Any, usual: Floats) -> float:
    """The summed loss of the windows, taken a batch at a time. Each empty argument leaves out one more thing.

    `out` [windows, free steps, outputs] gets the predictions. With a tape for each step, the gradient is added up.
    With `runs`, each batch is a step of that run, whose gradient is cut to thrice the `usual` length and then
    divided by it. `usual[0]` is the running mean of the cut lengths, and is updated here.
    """
    flags, total, batch, gradient = flush_denormals(-1), 0.0, len(work.states), work.gradient
    for first in range(0, len(windows), batch):
        some = windows[first : first + batch]
        total += _run(work, course, some)
        if len(out):
            target, source = at(out, first * out.shape[1] * out.shape[2]), at(work.predictions, 0)
            for j in range(len(some) * out.shape[1] * out.shape[2]):
                target[j] = source[j]
        if len(work.tapes) > 1:
            mirror(work.plan, at(work.weights, 0), at(work.mirrored, 0), ZERO)
            _run_back(work, course, some)
        if len(runs):
            length = 1e-30
            for j in range(len(gradient)):
                length += gradient[j] * gradient[j]
            length = np.sqrt(length)
            kept = min(length, 3 * usual[0]) if usual[0] > 1e-12 else length
            usual[0] = 0.9 * usual[0] + 0.1 * kept if usual[0] > 1e-12 else kept
            for j in range(len(gradient)):
                gradient[j] *= kept / (length * usual[0])
            take_step(work.plan, at(work.weights, 0), at(gradient, 0), moments, runs[0])
            for j in range(len(gradient)):
                gradient[j] = 0.0
    flush_denormals(flags)
    return total
