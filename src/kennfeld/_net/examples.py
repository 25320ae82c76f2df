"""Training data, checked and put into the form that the kernels read."""

import numpy as np
from numpy.typing import ArrayLike

from kennfeld._errors import InputError
from kennfeld._net.checks import as_finite, as_matrix, as_numbers, check_choice
from kennfeld._net.kernels import losses
from kennfeld._net.kernels.losses import NOISE_TABLE, Examples, Workspace
from kennfeld._net.layout import Layout, zeros
from kennfeld._types import Floats, Ints

_OUTPUTS = {"cross_entropy": ("softmax", "sigmoid"), "variance": ("linear",)}


def as_examples(
    layout: Layout,
    x: ArrayLike,
    y: ArrayLike,
    loss: str | None,
    rows: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    noise: ArrayLike | None = None,
    names: tuple[str, str] = ("X", "Y"),
) -> Examples:
    """Only the rows in use are checked: the others may hold anything."""
    output, dtype = layout.activations[-1].name, layout.dtype
    loss = loss or ("cross_entropy" if output == "softmax" else "squared")
    check_choice(loss, "loss", losses.NAMES)
    if output not in _OUTPUTS.get(loss, (output,)):
        raise InputError(f"The loss {loss!r} needs a {' or '.join(_OUTPUTS[loss])} output, but this one is {output}.")
    x = as_matrix(x, names[0], layout.sizes[0], dtype)
    y = as_numbers(y, names[1], dtype)
    if output == "softmax" and y.shape == (len(x),):
        y = _one_of_k(y, layout.sizes[-1])
    y = as_matrix(y, names[1], layout.sizes[-1], dtype)
    if len(x) != len(y):
        raise InputError(f"{names[0]} has {len(x)} rows, but {names[1]} has {len(y)}.")
    order = _order(rows, len(x))
    row_weights = np.empty(0, dtype)
    if weights is not None:
        row_weights, order = _row_weights(weights, len(x), order, dtype)
    for name, values in zip(names, (x, y), strict=True):
        if not np.isfinite(values).all() and not (finite := np.isfinite(values[order]).all(axis=1)).all():
            raise InputError(f"Row {order[finite.argmin()]} of {name} holds NaN or infinity (in {dtype}).")
    _check_targets(y if loss == "squared" else y[order], loss, output)
    return Examples(x, y, row_weights, order, _noise(noise, layout), losses.NAMES.index(loss), np.empty(0))


def with_knee(examples: Examples, layout: Layout) -> Examples:
    """The same rows under the robust loss. Its knee starts where it would lie for a net that has learnt nothing."""
    if examples.loss != losses.SQUARED or layout.sizes[-1] > 1:
        raise InputError("robust is for the squared loss on a single output.")
    variance = examples.y[examples.order].var(dtype=float) or 1.0
    return examples._replace(knee=np.array([losses.KNEE * variance / 2]))


def as_held(layout: Layout, validation: tuple[ArrayLike, ArrayLike] | None, like: Examples) -> Examples:
    """The validation rows, judged by the loss of `like`. There may be none."""
    if validation is None:
        return like._replace(order=like.order[:0])
    if not isinstance(validation, tuple | list) or len(validation) != 2:
        raise InputError("validation must be a pair (X, Y).")
    return as_examples(layout, *validation, losses.NAMES[like.loss], names=("validation X", "validation Y"))


def workspace(layout: Layout, examples: Examples, random: np.random.Generator | None = None) -> Workspace:
    """Memory for sweeps. Shuffling and noise need `random`."""
    dtype, state, normals = layout.dtype, np.zeros(1, np.uint64), np.empty(0)
    if random is not None:
        state[0] = random.integers(2**63)
        if len(examples.noise):
            normals = random.standard_normal(NOISE_TABLE)
            normals = np.resize((normals - normals.mean()) / normals.std(), NOISE_TABLE + len(examples.noise))
    gradient, mirrored = zeros((layout.size,), dtype), zeros((layout.mirror_size,), dtype)
    tape = zeros((layout.block * layout.tape_size,), dtype)
    return Workspace(gradient, mirrored, tape, layout.block, normals.astype(dtype), state)


def check_differentiable(layout: Layout) -> None:
    if any(activation.name == "threshold" for activation in layout.activations):
        raise InputError(
            "A threshold cannot be trained: its slope is zero wherever it has one, so no gradient passes through it. "
            "Use a sigmoid, which approaches the threshold as its steepness grows."
        )


def _one_of_k(labels: Floats, classes: int) -> Floats:
    coded = labels[:, None] == np.arange(classes)
    if not coded.any(axis=1).all():
        raise InputError(f"Class labels must be whole numbers from 0 to {classes - 1}, or Y must be one-of-K.")
    return coded.astype(labels.dtype)


def _order(rows: ArrayLike | None, count: int) -> Ints:
    order = np.arange(count) if rows is None else np.asarray(rows)
    if order.size == 0:
        raise InputError("There are no rows to learn from or to judge by.")
    if order.ndim != 1 or order.dtype.kind not in "iu" or order.min() < 0 or order.max() >= count:
        raise InputError(f"rows must be a flat array of row numbers from 0 to {count - 1}.")
    return order.astype(np.int64)  # A copy, since it is shuffled in place.


def _row_weights(weights: ArrayLike, count: int, order: Ints, dtype: np.dtype) -> tuple[Floats, Ints]:
    """Weights with a mean of 1, and the rows that have any."""
    given = as_numbers(weights, "weights", np.dtype(float))
    if given.shape != (count,):
        raise InputError(f"weights must have one number for each of the {count} rows, but has the shape {given.shape}.")
    used = given[order]
    if not (np.isfinite(used).all() and used.min() >= 0 and used.max() > 0):
        raise InputError("weights must be finite and not negative, and at least one must be positive.")
    order, used = order[used > 0], used[used > 0] / used.max()
    scaled = np.zeros(count, dtype)
    scaled[order] = used / used.mean()
    return scaled, order


def _check_targets(y: Floats, loss: str, output: str) -> None:
    if loss == "variance" and y.min() < 0:
        raise InputError("The loss 'variance' takes squared residuals as Y, but some are negative.")
    if loss == "cross_entropy" and (y.min() < 0 or y.max() > 1):
        raise InputError("Cross-entropy needs targets from 0 to 1.")
    if loss == "cross_entropy" and output == "softmax" and np.abs(y.sum(axis=1) - 1).max() > 1e-3:
        raise InputError("A softmax output needs one-of-K targets: each row of Y must sum to 1.")


def _noise(noise: ArrayLike | None, layout: Layout) -> Floats:
    if noise is None:
        return np.empty(0, layout.dtype)
    inputs = layout.sizes[0]
    each = np.full(inputs, noise) if np.ndim(noise) == 0 else noise
    padded = np.zeros(layout.plan["input_pitch"][0], layout.dtype)
    padded[:inputs] = as_finite(each, "input_noise", (inputs,), layout.dtype)
    return padded
