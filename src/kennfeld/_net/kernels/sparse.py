"""The matrix product that skips the zeros of A, of which ReLUs make about half.

A row of A is taken 64 entries at a time, with a bit for each that is not zero. The matching piece of B
stays in the first-level cache for all rows. The remaining terms are summed in the usual order.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from kennfeld._net.kernels.jit import intrinsic, routine
from kennfeld._net.kernels.matmul import ADD, SET, make_tile, matmul
from kennfeld._net.kernels.vectors import INT64, Vector, at, lanes

_BITS, _VECTORS, _ROWS = 64, 8, 256


@contextmanager
def _for_each_bit(builder: Any, mask: Any) -> Iterator[Any]:
    rest = cgutils.alloca_once_value(builder, mask)
    test, body, done = (builder.append_basic_block(name) for name in ("test", "body", "done"))
    builder.branch(test)
    builder.position_at_end(test)
    bits = builder.load(rest)
    builder.cbranch(builder.icmp_unsigned("!=", bits, INT64(0)), body, done)
    builder.position_at_end(body)
    builder.store(builder.and_(bits, builder.sub(bits, INT64(1))), rest)
    yield cgutils.Loop(builder.cttz(bits, cgutils.true_bit), None)
    builder.branch(test)
    builder.position_at_end(done)


_tile = make_tile(1, _VECTORS, _for_each_bit)


@intrinsic
def _room_for_masks(_: Any) -> Any:
    return types.CPointer(types.int64)(), lambda _, builder, *__: cgutils.alloca_once(builder, INT64, _ROWS)


def _not_zero(builder: Any, vector: Vector, pointer: Any) -> Any:
    return builder.fcmp_unordered("!=", vector.read(builder, pointer), vector.llvm(0.0))


@intrinsic
def _bits_along(_: Any, a: Any) -> Any:
    """A bit for each entry of one vector."""
    vector = Vector(a.dtype)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(_not_zero(builder, vector, args[0]), ir.IntType(vector.lanes)), INT64)

    return types.int64(a), build


@intrinsic
def _masks_across(_: Any, masks: Any, a: Any, step: Any, depth: Any) -> Any:
    """A mask for each lane of `depth` vectors that lie `step` apart."""
    vector = Vector(a.dtype)
    integers = ir.VectorType(INT64, vector.lanes)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        total = cgutils.alloca_once_value(builder, integers(0))
        with cgutils.for_range(builder, args[3]) as loop:
            backwards = builder.sub(builder.sub(args[3], INT64(1)), loop.index)
            bit = _not_zero(builder, vector, builder.gep(args[1], [builder.mul(backwards, args[2])]))
            builder.store(
                builder.add(builder.shl(builder.load(total), integers(1)), builder.zext(bit, integers)), total
            )
        builder.store(builder.load(total), builder.bitcast(args[0], integers.as_pointer()), align=8)

    return types.void(masks, a, types.int64, types.int64), build


@routine
def _fill_masks(masks: Any, a: Any, a_pitch: int, a_step: int, rows: int, depth: int) -> None:
    if a_step != 1:
        for row in range(0, rows, lanes(a)):
            _masks_across(at(masks, row), at(a, row), a_step, depth)
        return
    wanted = -1 if depth == _BITS else (1 << depth) - 1
    for row in range(rows):
        mask = 0
        for k in range(0, depth, lanes(a)):
            mask |= _bits_along(at(a, row * a_pitch + k)) << k
        masks[row] = mask & wanted


@routine
def product(
    sparse: int,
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
    """`matmul`, but faster if A is `sparse`. Then A or its transpose has padded rows, and the mode is not SCALE."""
    width = _VECTORS * lanes(c)
    skipping = (columns + lanes(c) - 1) // width * width if sparse and depth >= _BITS // 2 else 0
    masks = _room_for_masks()
    for first in range(0, depth if skipping else 0, _BITS):
        begin, end = ADD if first else mode, SET if first + _BITS < depth else mode
        piece, right = at(a, first * a_step), at(b, first * b_pitch)
        job = (begin, end, c, c_pitch, piece, a_pitch, a_step, right, b_pitch, -rows * c_pitch)
        for top in range(0, rows, _ROWS):
            count = min(_ROWS, rows - top)
            _fill_masks(masks, at(piece, top * a_pitch), a_pitch, a_step, count, min(_BITS, depth - first))
            for column in range(0, skipping, width):
                for row in range(count):
                    _tile(job, top + row, column, masks[row])
    if skipping < columns:
        matmul(
            mode,
            at(c, skipping),
            c_pitch,
            a,
            a_pitch,
            a_step,
            at(b, skipping),
            b_pitch,
            rows,
            depth,
            columns - skipping,
        )
