"""The matrix product that all layers, gradients and factorisations use.

It packs nothing and starts no threads, which suits small matrices. Each entry is summed in the same
order whichever tile it falls into, so a row's result does not depend on the other rows.
"""

from functools import reduce
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from kennfeld._net.kernels.jit import intrinsic, routine
from kennfeld._net.kernels.vectors import INT64, Vector, at, lanes

# What becomes of C. These are NumPy integers because Numba compiles anew for each Python literal.
SET = np.int64(0)  # C = A B
ADD = np.int64(1)  # C += A B
SCALE = np.int64(2)  # C *= A B, entry by entry
BIASED = np.int64(3)  # C = A B + the row that precedes B
RECTIFIED = np.int64(4)  # The same, with negative entries set to 0
GATED = np.int64(5)  # C = A B where the matrix that precedes C is positive, and 0 elsewhere
ZERO, ONE = np.int64(0), np.int64(1)


def make_tile(height: int, vectors: int, steps: Any = cgutils.for_range) -> Any:
    """The product for a piece of C that stays in registers. `steps` makes the loop over A's columns from `depth`."""
    cells = [(i, j) for i in range(height) for j in range(vectors)]

    @intrinsic
    def tile(_: Any, job: Any, row: Any, column: Any, depth: Any) -> Any:
        vector = Vector(job[2].dtype)

        def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
            begin, end, c, c_pitch, a, a_pitch, a_step, b, b_pitch, back = cgutils.unpack_tuple(builder, args[0])

            def move(pointer: Any, pitch: Any, down: Any, right: int = 0) -> Any:
                down = INT64(down) if isinstance(down, int) else down
                return builder.gep(builder.gep(pointer, [builder.mul(down, pitch)]), [INT64(right * vector.lanes)])

            def when(mode: Any, *wanted: np.int64) -> Any:
                matches = (builder.icmp_signed("==", mode, INT64(int(each))) for each in wanted)
                return builder.if_then(reduce(builder.or_, matches))

            a, b = move(a, a_pitch, args[1]), builder.gep(b, [args[2]])
            c = builder.gep(move(c, c_pitch, args[1]), [args[2]])
            zero = vector.llvm(0.0)
            sums = {cell: cgutils.alloca_once_value(builder, zero) for cell in cells}
            with when(begin, ADD):
                for cell in cells:
                    builder.store(vector.read(builder, move(c, c_pitch, *cell)), sums[cell])
            with when(begin, BIASED, RECTIFIED):
                for i, j in cells:
                    builder.store(vector.read(builder, move(b, b_pitch, -1, j)), sums[i, j])
            with steps(builder, args[3]) as loop:
                right = [vector.read(builder, move(b, b_pitch, loop.index, j)) for j in range(vectors)]
                for i in range(height):
                    left = vector.spread(builder, builder.load(move(move(a, a_step, loop.index), a_pitch, i)))
                    for j in range(vectors):
                        total = vector.multiply_add(builder, left, right[j], builder.load(sums[i, j]))
                        builder.store(total, sums[i, j])
            with when(end, SCALE):
                for cell in cells:
                    former = vector.read(builder, move(c, c_pitch, *cell))
                    builder.store(builder.fmul(former, builder.load(sums[cell])), sums[cell])
            with when(end, RECTIFIED):
                for cell in cells:
                    total = builder.load(sums[cell])
                    builder.store(builder.select(builder.fcmp_ordered("<", total, zero), zero, total), sums[cell])
            with when(end, GATED):
                for cell in cells:
                    gate = vector.read(builder, move(builder.gep(c, [back]), c_pitch, *cell))
                    opened = builder.fcmp_unordered(">", gate, zero)
                    builder.store(builder.select(opened, builder.load(sums[cell]), zero), sums[cell])
            for cell in cells:
                vector.write(builder, move(c, c_pitch, *cell), builder.load(sums[cell]))

        return types.void(job, types.int64, types.int64, types.int64), build

    return tile


_6x2, _4x2, _8x1, _4x1 = make_tile(6, 2), make_tile(4, 2), make_tile(8, 1), make_tile(4, 1)
_1x8, _1x2, _1x1 = make_tile(1, 8), make_tile(1, 2), make_tile(1, 1)


@routine
def matmul(
    mode: int,
    c: Any,
    c_pitch: int,
    a: Any,
    a_pitch: int,
    a_step: int,
    b: Any,
    b_pitch: int,
    rows: int,
    depth: int,
    columns: int,
) -> None:
    """C [rows, columns] from A [rows, depth] and B [depth, columns]. `columns` is rounded up to whole vectors.

    A pitch is the distance between rows. A also has a step between columns, so it may be a transpose.
    """
    job = (mode, mode, c, c_pitch, a, a_pitch, a_step, b, b_pitch, -rows * c_pitch)
    n = lanes(c)
    tiled = rows - rows % 2 if rows >= 4 else 0  # Any even number from 4 is a sum of sixes and fours.
    column = 0
    while column + n < columns:
        row = 0
        while row + 6 <= tiled and row + 8 != tiled:
            _6x2(job, row, column, depth)
            row += 6
        while row < tiled:
            _4x2(job, row, column, depth)
            row += 4
        column += 2 * n
    if column < columns:
        row = 0
        while row + 8 <= tiled:
            _8x1(job, row, column, depth)
            row += 8
        if row + 4 <= tiled:
            _4x1(job, row, column, depth)
            row += 4
        while row < tiled:
            _1x1(job, row, column, depth)
            row += 1
    for row in range(tiled, rows):
        column = 0
        while column + 7 * n < columns:
            _1x8(job, row, column, depth)
            column += 8 * n
        while column + n < columns:
            _1x2(job, row, column, depth)
            column += 2 * n
        if column < columns:
            _1x1(job, row, column, depth)


@intrinsic
def _transpose_square(_: Any, target: Any, target_pitch: Any, source: Any, source_pitch: Any) -> Any:
    vector = Vector(source.dtype)
    n = vector.lanes

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        rows = [vector.read(builder, builder.gep(args[2], [builder.mul(args[3], INT64(i))])) for i in range(n)]
        for size in (1 << level for level in range(n.bit_length() - 1)):  # Swap ever larger off-diagonal blocks.
            for i in (i for i in range(n) if not i & size):
                pair = rows[i], rows[i + size]
                rows[i] = vector.shuffle(builder, *pair, [n + j - size if j & size else j for j in range(n)])
                rows[i + size] = vector.shuffle(builder, *pair, [n + j if j & size else j + size for j in range(n)])
        for i in range(n):
            vector.write(builder, builder.gep(args[0], [builder.mul(args[1], INT64(i))]), rows[i])

    return types.void(target, types.int64, source, types.int64), build


@routine
def transpose(target: Any, target_pitch: int, source: Any, source_pitch: int, rows: int, columns: int) -> None:
    """Both counts are the source's, and are rounded up to whole vectors."""
    for i in range(0, rows, lanes(source)):
        for j in range(0, columns, lanes(source)):
            _transpose_square(
                at(target, j * target_pitch + i), target_pitch, at(source, i * source_pitch + j), source_pitch
            )
