"""How a cell's run changes with its weights or its drives: one backward pass a step, chained forward in time.

The tape holds the same step once for each state, so that one pass gives the step's whole Jacobian. `tangents` is
[2, states + outputs, pitch]: the derivatives of each state and each miss, now and at the next step.
"""

from typing import Any

from kennfeld._net.kernels.cholesky import add_gram
from kennfeld._net.kernels.jacobian import write_row
from kennfeld._net.kernels.jit import kernel, routine
from kennfeld._net.kernels.matmul import ADD, ONE, SET, ZERO, matmul
from kennfeld._net.kernels.passes import forward, inputs_of, mirror
from kennfeld._net.kernels.rollout import advance, back, begin, feed, row_at, seed
from kennfeld._net.kernels.vectors import at, flush_denormals, lanes, load, store


@routine
def _step(work: Any, weights: Any, state: Any, drives: Any, count: int, seen: Any, outputs: int) -> Any:
    """Move the state. Returns its Jacobian by the former state, the drives and the former misses."""
    plan, rate, tape, size = work.plan, work.rate, at(work.tapes, 0), len(work.rate)
    for i in range(size):
        feed(plan, rate, tape, size, i, state, drives, count)
    forward(plan, weights, tape, size)
    advance(plan, rate, tape, size, ZERO, state, seen, outputs)
    for i in range(size):
        for j in range(size):
            seed(plan, tape, size, i, j, rate[i] if i == j else 0.0)
    back(plan, at(work.mirrored, 0), tape, size, size + count)
    jacobian = inputs_of(plan[0], tape, size)[1]
    for i in range(size):
        jacobian[i * plan[0].input_pitch + i] += 1.0
        for j in range(outputs):
            jacobian[i * plan[0].input_pitch + size + count + j] /= rate[j]
    return jacobian


@routine
def _chain(linear: Any, jacobian: Any, former: Any, new: Any, pitch: int, outputs: int, columns: int) -> None:
    """Add what the former state and misses pass on to what the step itself did."""
    size, misses = linear.units, at(jacobian, linear.inputs - outputs)
    matmul(ADD, new, pitch, jacobian, linear.input_pitch, ONE, former, pitch, size, size, columns)
    matmul(ADD, new, pitch, misses, linear.input_pitch, ONE, at(former, size * pitch), pitch, size, outputs, columns)


@routine
def _scaled(target: Any, source: Any, factor: float, columns: int) -> None:
    for j in range(0, columns, lanes(source)):
        store(target, j, factor * load(source, j))


@kernel
def gauss_newton(
    work: Any, course: Any, windows: Any, stride: int, n: int, tangents: Any, block: Any, gram: Any
) -> None:
    """Add J'J to `gram`, for the weighted misses at every `stride`-th free step, by the `n` weights."""
    flags, plan, weights, state = flush_denormals(-1), work.plan, at(work.weights, 0), at(work.states, 0)
    size, count, outputs, pitch = len(work.rate), course.drives.shape[1], course.measured.shape[1], tangents.shape[2]
    former, new, filled = at(tangents, 0), at(tangents, (size + outputs) * pitch), ZERO
    mirror(plan, weights, at(work.mirrored, 0), ZERO)
    for i in range(len(windows)):
        window = at(windows, 3 * i)
        begin(course, window, state, size)
        for j in range(0, (size + outputs) * pitch, lanes(former)):
            store(former, j, 0.0)
        for step in range(course.watched + min(course.free, window[2] - window[0])):
            row, free = row_at(course, window, step), step >= course.watched
            seen = at(course.measured, row * outputs)
            jacobian = _step(work, weights, state, at(course.drives, row * count), count, seen, outputs)
            for j in range(size):
                write_row(plan, at(work.tapes, 0), size, j, at(new, j * pitch))
            _chain(plan[0], jacobian, former, new, pitch, outputs, n)
            for j in range(outputs):
                told = not free and seen[j] == seen[j]
                _scaled(at(new, (size + j) * pitch), at(new, j * pitch), -1.0 if told else 0.0, n)
                state[size + j] *= told
                if free and (i + step) % stride == 0 and course.worth[row, j] > 0:
                    _scaled(at(block, filled * block.shape[1]), at(new, j * pitch), course.worth[row, j], n)
                    filled += 1
                    if filled == len(block):
                        add_gram(gram, block, filled, n)
                        filled = ZERO
            former, new = new, former
    add_gram(gram, block, filled, n)
    flush_denormals(flags)


@kernel
def follow(
    work: Any, stack: Any, states: Any, drives: Any, measured: Any, nudges: Any, starts: Any, tangents: Any, out: Any
) -> None:
    """Run each cell of `stack` on from its state, with its own drives and measurements [cells, steps, ...].

    Each column of `nudges` [steps, drives + outputs, pitch] is a direction in which those may change, and `starts`
    holds the same for the states. `out` [cells, steps, outputs, pitch] gets the outputs' derivatives, and in its
    last column the outputs.
    """
    flags, linear = flush_denormals(-1), work.plan[0]
    size, count, outputs, pitch = len(work.rate), drives.shape[2], measured.shape[2], tangents.shape[2]
    former, new, steps = at(tangents, 0), at(tangents, (size + outputs) * pitch), drives.shape[1]
    for cell in range(len(stack)):
        weights, state = at(stack, cell * stack.shape[1]), at(states, cell * (size + outputs))
        mirror(work.plan, weights, at(work.mirrored, 0), ZERO)
        _scaled(former, at(starts, 0), 1.0, (size + outputs) * pitch)
        for step in range(steps):
            here, nudge = cell * steps + step, at(nudges, step * (count + outputs) * pitch)
            seen = at(measured, here * outputs)
            jacobian = _step(work, weights, state, at(drives, here * count), count, seen, outputs)
            matmul(SET, new, pitch, at(jacobian, size), linear.input_pitch, ONE, nudge, pitch, size, count, pitch)
            _chain(linear, jacobian, former, new, pitch, outputs, pitch)
            for j in range(outputs):
                told = 1.0 if seen[j] == seen[j] else 0.0
                for k in range(0, pitch, lanes(new)):
                    moved = load(new, j * pitch + k)
                    store(out, (here * outputs + j) * pitch + k, moved)
                    store(new, (size + j) * pitch + k, told * (load(nudge, (count + j) * pitch + k) - moved))
                out[cell, step, j, pitch - 1] = state[j]
            former, new = new, former
    flush_denormals(flags)
