"""The weights that a network starts from."""

import math
from collections.abc import Sequence

import numpy as np

from kennfeld._net.activation import Activation
from kennfeld._types import Floats


def initialise(layers: Sequence[Floats], activations: Sequence[Activation], random: np.random.Generator) -> None:
    """Fill each `[b, W]` with uniform draws that suit inputs and targets of about 1."""
    for index, matrix in enumerate(layers):
        units, inputs = matrix.shape[0], matrix.shape[1] - 1
        matrix[:] = random.uniform(-1, 1, matrix.shape)
        if index < len(layers) - 1:
            bias, weight = _hidden_limits(activations[index].name, inputs, units, first=index == 0)
        elif activations[index - 1].name == "relu":
            bias, weight = 0, math.sqrt(10 / (inputs + units))
        else:
            bias, weight = 0, 1 / math.sqrt(inputs)
        matrix[:, 0] *= bias
        matrix[:, 1:] *= weight


def _hidden_limits(activation: str, inputs: int, units: int, first: bool) -> tuple[float, float]:
    """The largest bias and weight.

    A ReLU bends at any scale, and small weights turn faster toward the inputs that matter. SiLU is nearly
    linear at small scales, so its sums get the variance of one input. A tanh with few inputs needs steep
    units spread over their range.
    """
    glorot = math.sqrt(6 / (inputs + units))
    if activation == "relu":
        return glorot, 0.55 * glorot if first else glorot
    if activation in ("tanh", "sigmoid"):
        width = 2 if activation == "sigmoid" else 1
        if first:
            return width * 2 / math.sqrt(inputs), width * max(0.7 * glorot, 2.4 / inputs)
        return width / math.sqrt(inputs), width * glorot
    return 1 / math.sqrt(inputs), math.sqrt(3 / inputs)
