"""Just enough to write an ONNX graph as if it were NumPy."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from kennfeld._types import Floats

_OPSETS = {"": 17, "ai.onnx.ml": 2}
_IR_VERSION = 8
_LOGICAL = ("Equal", "Less", "Greater", "GreaterOrEqual")


def element_type(dtype: Any) -> int:
    return TensorProto.STRING if dtype is str else helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Graph:
    def __init__(self, taken: Iterable[str]) -> None:
        """`taken` are the user's names, which no inner value may have."""
        self._prefix = "_" * (1 + max(len(name) - len(name.lstrip("_")) for name in taken))
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: list[ValueInfoProto] = []
        self._outputs: list[ValueInfoProto] = []

    def input(self, name: str, dtype: Any) -> "Tensor":
        self._inputs.append(helper.make_tensor_value_info(name, element_type(dtype), ["N"]))
        return Tensor(self, name, dtype)

    def output(self, name: str, tensor: "Tensor", *more_axes: int) -> None:
        self._nodes.append(helper.make_node("Identity", [tensor.name], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, element_type(tensor.dtype), ["N", *more_axes]))

    def constant(self, value: Any, dtype: Any) -> "Tensor":
        if isinstance(value, Tensor):
            return value
        name = f"{self._prefix}c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.array(value, object if dtype is str else dtype), name))
        return Tensor(self, name, dtype)

    def node(self, op: str, operands: Iterable["Tensor"], dtype: Any, **attributes: Any) -> "Tensor":
        name = f"{self._prefix}{op}{len(self._nodes)}"
        self._nodes.append(helper.make_node(op, [operand.name for operand in operands], [name], **attributes))
        return Tensor(self, name, dtype)

    def finish(self, about: str, facts: dict[str, str]) -> ModelProto:
        used = {name for node in self._nodes for name in node.input}
        constants = [constant for constant in self._constants if constant.name in used]
        graph = helper.make_graph(self._nodes, "kennfeld", self._inputs, self._outputs, constants)
        opsets = [helper.make_opsetid(domain, version) for domain, version in _OPSETS.items()]
        model = helper.make_model(
            graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="kennfeld", doc_string=about
        )
        helper.set_model_props(model, facts)
        return model


def _operator(op: str, reflected: bool = False) -> Callable[["Tensor", Any], "Tensor"]:
    def apply(self: "Tensor", other: Any) -> "Tensor":
        operands = [self, self.graph.constant(other, self.dtype)]
        return self.graph.node(op, operands[::-1] if reflected else operands, bool if op in _LOGICAL else self.dtype)

    return apply


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph. Numbers and arrays that meet one become constants of its type."""

    graph: Graph
    name: str
    dtype: Any

    __array_ufunc__ = None  # An array on the left hands over to the reflected operators.
    __add__ = __radd__ = _operator("Add")
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", reflected=True)
    __mul__ = __rmul__ = _operator("Mul")
    __truediv__, __matmul__ = _operator("Div"), _operator("MatMul")
    __and__, __or__ = _operator("And"), _operator("Or")
    __lt__, __gt__, __ge__ = _operator("Less"), _operator("Greater"), _operator("GreaterOrEqual")
    equals, at_least, at_most = _operator("Equal"), _operator("Max"), _operator("Min")

    def __call__(self, op: str, **attributes: Any) -> "Tensor":
        return self.graph.node(op, [self], self.dtype, **attributes)

    def __invert__(self) -> "Tensor":
        return self("Not")

    def __abs__(self) -> "Tensor":
        return self("Abs")

    def astype(self, dtype: Any) -> "Tensor":
        return self if dtype is self.dtype else self.graph.node("Cast", [self], dtype, to=element_type(dtype))

    def clip(self, low: float, high: float) -> "Tensor":
        return self.at_least(low).at_most(high)

    def take(self, indices: Any, axis: int = -1) -> "Tensor":
        return self.graph.node("Gather", [self, self.graph.constant(indices, np.int64)], self.dtype, axis=axis)

    def reshape(self, *shape: int) -> "Tensor":
        """A 0 keeps that axis as it is."""
        return self.graph.node("Reshape", [self, self.graph.constant(shape, np.int64)], self.dtype)

    def column(self) -> "Tensor":
        return self.reshape(0, 1)

    def sum(self, axis: int) -> "Tensor":
        return self.graph.node("ReduceSum", [self, self.graph.constant([axis], np.int64)], self.dtype, keepdims=0)

    def mean(self, axis: int) -> "Tensor":
        return self("ReduceMean", axes=[axis], keepdims=0)

    def max(self, axis: int) -> "Tensor":
        return self("ReduceMax", axes=[axis], keepdims=0)

    def min(self, axis: int) -> "Tensor":
        return self("ReduceMin", axes=[axis], keepdims=0)

    def count(self) -> "Tensor":
        """How many are true in each row."""
        return self.astype(np.float64).sum(1)

    def choose(self, then: Any, otherwise: Any) -> "Tensor":
        """`np.where` for float64, with this as the condition."""
        options = [self.graph.constant(option, np.float64) for option in (then, otherwise)]
        return self.graph.node("Where", [self, *options], np.float64)


def side_by_side(*parts: Tensor) -> Tensor:
    return parts[0].graph.node("Concat", parts, parts[0].dtype, axis=1)


def look_up(table: Any, indices: Tensor, dtype: Any = np.float64) -> Tensor:
    return indices.graph.constant(table, dtype).take(indices)


def last_below(table: Floats, values: Tensor) -> Tensor:
    """The index of the last entry of a sorted table that is not above each value, or 0. A binary search, unrolled."""
    depth = len(table).bit_length()
    padded = values.graph.constant(np.pad(table, (0, 2**depth - len(table)), constant_values=np.nan), np.float64)
    index = values.graph.constant(0, np.int64)
    for step in 2 ** np.arange(depth)[::-1]:
        index = index + (values >= padded.take(index + step)).astype(np.int64) * step
    return index


def interpolate(values: Tensor, knots: Floats, heights: Floats) -> Tensor:
    values = values.clip(knots[0], knots[-1])
    index, slopes = last_below(knots, values), np.append(np.diff(heights) / np.diff(knots).clip(1e-300), 0)
    return look_up(heights, index) + look_up(slopes, index) * (values - look_up(knots, index))
