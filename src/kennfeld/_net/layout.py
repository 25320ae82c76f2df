"""Where a network's numbers lie in memory.

The kernels work on whole vectors, so each layer is kept as the transpose of `[b, W]`, padded with zeros.
The padding depends on the processor, and never leaves this package.
"""

from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np

from kennfeld._net.activation import Activation
from kennfeld._net.kernels.activations import NAMES
from kennfeld._net.kernels.vectors import LINE_BYTES, VECTOR_BYTES
from kennfeld._types import Floats, Ints

DOUBLE = np.dtype("float64")
_LAYER = np.dtype(
    [
        ("inputs", "i8"),
        ("units", "i8"),
        ("input_pitch", "i8"),  # The distance between two rows of inputs,
        ("pitch", "i8"),  # and between two rows of outputs or weights.
        ("weights", "i8"),  # Where the biases start, followed by a row for each input.
        ("mirror", "i8"),  # Where the transposed weights start.
        ("tape", "i8"),  # Where the inputs start on a tape of one row.
        ("last", "i8"),
        ("sparse", "i8"),  # Whether the inputs come from ReLUs, so that many are zero.
        ("kind", "i8"),
        ("steepness", "f8"),
        ("position", "f8"),
    ]
)
_BLOCK = 128  # Rows that go through a net together: many for each weight loaded, few enough to stay in cache.


def round_up(count: int, unit: int) -> int:
    return -(-count // unit) * unit


def pitch_for(count: int, dtype: np.dtype) -> int:
    """The room for a row of `count` numbers. Long rows take an odd number of cache lines, to share no cache set."""
    if count * dtype.itemsize <= 4 * LINE_BYTES:
        return round_up(count, VECTOR_BYTES // dtype.itemsize)
    line = LINE_BYTES // dtype.itemsize
    return (round_up(count, line) // line | 1) * line


def zeros(shape: tuple[int, ...], dtype: np.dtype) -> Floats:
    """Zeros that start on a cache line."""
    size = int(np.prod(shape)) * dtype.itemsize
    memory = np.zeros(size + LINE_BYTES, np.uint8)
    start = -memory.ctypes.data % LINE_BYTES
    return memory[start : start + size].view(dtype).reshape(shape)


class Layout:
    def __init__(self, sizes: tuple[int, ...], activations: tuple[Activation, ...], dtype: np.dtype) -> None:
        self.sizes, self.activations, self.dtype = sizes, activations, dtype
        self.n_weights = sum((inputs + 1) * units for inputs, units in pairwise(sizes))
        self.block = _BLOCK
        lanes = VECTOR_BYTES // dtype.itemsize
        records, weights, mirror, tape = [], 0, 0, 0
        for index, ((inputs, units), f) in enumerate(zip(pairwise(sizes), activations, strict=True)):
            input_pitch, pitch, last = pitch_for(inputs, dtype), pitch_for(units, dtype), index == len(activations) - 1
            sparse = index > 0 and activations[index - 1].name == "relu"
            shape = (NAMES.index(f.name), f.steepness, f.position)
            records.append((inputs, units, input_pitch, pitch, weights, mirror, tape, last, sparse, *shape))
            weights += round_up((1 + round_up(inputs, lanes)) * pitch, LINE_BYTES // dtype.itemsize)
            mirror += round_up(units, lanes) * input_pitch
            tape += 2 * input_pitch
        self.plan = np.array(records, _LAYER)
        self.size, self.mirror_size, self.tape_size = weights, mirror, tape + 2 * pitch

    def matrices(self, weights: np.ndarray) -> list[np.ndarray]:
        """A view of each layer's `[b, W]`."""
        return [
            weights[start : start + (inputs + 1) * pitch].reshape(inputs + 1, pitch)[:, :units].T
            for start, inputs, units, pitch in self.plan[["weights", "inputs", "units", "pitch"]].tolist()
        ]

    @cached_property
    def places(self) -> Ints:
        """Where each parameter lies: layer by layer, and within `[b, W]` row by row."""
        return np.concatenate([matrix.ravel() for matrix in self.matrices(np.arange(self.size))])

    def pack(self, parameters: Floats) -> Floats:
        weights = zeros((self.size,), self.dtype)
        weights[self.places] = parameters
        return weights

    def scratch(self, rows: int) -> Floats:
        """A tape for one call, with room for the kernel to align it."""
        return np.empty(min(rows, self.block) * self.tape_size + LINE_BYTES, self.dtype)


layout_of = lru_cache(maxsize=64)(Layout)
