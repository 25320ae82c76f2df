"""Pointers and SIMD registers as Numba types, so that kernels state their arithmetic in plain Python.

LLVM's vector types run on any processor. A number that meets a vector takes the vector's precision.
"""

import math
import operator
import platform
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_model, type_callable

from kennfeld._net.kernels.jit import intrinsic

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2]  # As in the cache's key.
VECTOR_BYTES = 64 if "+avx512f" in _FEATURES else 32 if "+avx" in _FEATURES else 16
LINE_BYTES = 64
_X86 = platform.machine().lower() in ("x86_64", "amd64")
_FUSE = ("contract",)  # Multiply and add in one step. No other liberty is taken, so NaN stays NaN.
INT32, INT64 = ir.IntType(32), ir.IntType(64)


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.lanes = VECTOR_BYTES * 8 // dtype.bitwidth
        self.llvm = ir.VectorType(ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType(), self.lanes)
        super().__init__(f"Vector({dtype})")

    def read(self, builder: Any, pointer: Any) -> Any:
        return builder.load(builder.bitcast(pointer, self.llvm.as_pointer()), align=4, typ=self.llvm)

    def write(self, builder: Any, pointer: Any, value: Any) -> None:
        builder.store(value, builder.bitcast(pointer, self.llvm.as_pointer()), align=4)

    def shuffle(self, builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
        return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INT32, self.lanes), picks))

    def spread(self, builder: Any, scalar: Any) -> Any:
        one = builder.insert_element(self.llvm(ir.Undefined), scalar, INT32(0))
        return self.shuffle(builder, one, one, [0] * self.lanes)

    def multiply_add(self, builder: Any, a: Any, b: Any, c: Any) -> Any:
        return self.call(builder, "fmuladd", a, b, c)

    def call(self, builder: Any, name: str, *values: Any) -> Any:
        kind = ir.FunctionType(self.llvm, [self.llvm] * len(values))
        name = f"llvm.{name}.v{self.lanes}f{self.dtype.bitwidth}"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _address(context: Any, builder: Any, kind: Any, memory: Any, offset: Any) -> Any:
    start = context.make_array(kind)(context, builder, memory).data if isinstance(kind, types.Array) else memory
    return builder.gep(start, [offset])


@intrinsic
def at(_: Any, memory: Any, offset: Any) -> Any:
    """A pointer `offset` numbers into a contiguous array, or past another pointer."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _address(context, builder, memory, *args)

    return types.CPointer(memory.dtype)(memory, types.int64), build


@intrinsic
def aligned(_: Any, array: Any) -> Any:
    """A pointer to the first cache line that starts within the array."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = _address(context, builder, array, args[0], INT64(0))
        gap = builder.and_(builder.neg(builder.ptrtoint(start, INT64)), INT64(LINE_BYTES - 1))
        return builder.gep(start, [builder.udiv(gap, INT64(array.dtype.bitwidth // 8))])

    return types.CPointer(array.dtype)(array), build


@intrinsic
def lanes(_: Any, memory: Any) -> Any:
    """How many of this memory's numbers one vector holds."""
    return types.int64(memory), lambda *_: INT64(Vector(memory.dtype).lanes)


@intrinsic
def load(_: Any, memory: Any, offset: Any) -> Any:
    vector = Vector(memory.dtype)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return vector.read(builder, _address(context, builder, memory, *args))

    return vector(memory, types.int64), build


@intrinsic
def store(_: Any, memory: Any, offset: Any, value: Any) -> Any:
    """Write a vector, or one number into every lane."""
    vector = Vector(memory.dtype)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, memory, *args[:2])
        vector.write(builder, address, _as_vector(context, builder, vector, value, args[2]))

    return types.void(memory, types.int64, value), build


def _as_vector(context: Any, builder: Any, vector: Vector, kind: Any, value: Any) -> Any:
    return value if kind == vector else vector.spread(builder, context.cast(builder, value, kind, vector.dtype))


def _lanewise(emit: Callable[..., Any], *kinds: Any) -> Any:
    """The signature and code of an operation on vectors, among which there may be plain numbers."""
    vector = next(kind for kind in kinds if isinstance(kind, Vector))

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, vector, *(_as_vector(context, builder, vector, *x) for x in zip(kinds, args, strict=True)))

    return vector(*kinds), build


def _define(operation: Any, instruction: str) -> None:
    def result(left, right):  # type: ignore[no-untyped-def]  # Numba compares this signature with its own.
        return next((kind for kind in (left, right) if isinstance(kind, Vector)), None)

    def emit(builder: Any, _: Vector, left: Any, right: Any) -> Any:
        return getattr(builder, instruction)(left, right, flags=_FUSE)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _lanewise(emit, *signature.args)[1](context, builder, signature, args)

    type_callable(operation)(lambda _: result)
    for pair in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
        lower_builtin(operation, *pair)(build)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@intrinsic
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then if left < right else otherwise`, lane by lane."""

    def emit(builder: Any, _: Vector, a: Any, b: Any, yes: Any, no: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), yes, no)

    return _lanewise(emit, left, right, then, otherwise)


@intrinsic
def keep_first(_: Any, value: Any, count: Any) -> Any:
    """The vector with all lanes from `count` on set to zero."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        numbers = value.llvm([float(lane) for lane in range(value.lanes)])
        kept = builder.fcmp_ordered("<", numbers, _as_vector(context, builder, value, count, args[1]))
        return builder.select(kept, args[0], value.llvm(0.0))

    return value(value, count), build


@intrinsic
def root(_: Any, value: Any) -> Any:
    return _lanewise(lambda builder, vector, x: vector.call(builder, "sqrt", x), value)


@intrinsic
def split_exp(_: Any, value: Any) -> Any:
    """`(p, q)` with `exp(value) = p * (1 + q)`: a power of two and a short series. For |value| < 87."""
    bits = value.dtype.bitwidth
    mantissa, bias, terms = (23, 127, 6) if bits == 32 else (52, 1023, 13)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def fused(*parts: Any) -> Any:
            return value.multiply_add(builder, *(value.llvm(x) if isinstance(x, float) else x for x in parts))

        shifter = 1.5 * 2.0**mantissa + bias  # Adding it leaves the rounded, biased exponent in the low bits.
        shifted = fused(args[0], 1.4426950408889634, shifter)
        whole = builder.fsub(shifted, value.llvm(shifter))
        rest = fused(whole, 2.1219444005469058e-4, fused(whole, -0.693359375, args[0]))  # ln 2, in two parts
        series = 1 / math.factorial(terms)
        for term in range(terms - 1, 0, -1):
            series = fused(series, rest, 1 / math.factorial(term))
        integers = ir.VectorType(ir.IntType(bits), value.lanes)
        power = builder.bitcast(builder.shl(builder.bitcast(shifted, integers), integers(mantissa)), value.llvm)
        return context.make_tuple(builder, signature.return_type, [power, builder.fmul(series, rest)])

    return types.UniTuple(value, 2)(value), build


@intrinsic
def flush_denormals(_: Any, flags: Any) -> Any:
    """Set this thread's two flush-to-zero flags as they are in `flags`, and return their former state.

    The moments of a dead unit decay through the denormal range, where x86 is up to 100 times slower.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not _X86:
            return args[0]
        slot = cgutils.alloca_once(builder, INT32)
        kind = ir.FunctionType(ir.VoidType(), [slot.type])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.sse.stmxcsr"), [slot])
        former, mask = builder.load(slot), INT32(0x8040)
        builder.store(builder.or_(builder.and_(former, builder.not_(mask)), builder.and_(args[0], mask)), slot)
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.sse.ldmxcsr"), [slot])
        return former

    return types.int32(types.int32), build
