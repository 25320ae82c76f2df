"""What all nets see, and the nets themselves, as a graph. Each function mirrors its namesake in `_trust`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from kennfeld._export.graph import Tensor, side_by_side
from kennfeld._net import Network
from kennfeld._trust.features import FARTHEST, FILL_ROUNDS, NET_REACH, STRAIGHT, Features

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "linear": lambda sums: sums,
    "relu": lambda sums: sums("Relu"),
    "tanh": lambda sums: sums("Tanh"),
    "silu": lambda sums: sums * sums("Sigmoid"),
}


@dataclass(frozen=True)
class Sight:
    points: Tensor
    gaps: Tensor
    scores: Tensor
    inputs: Tensor


def look(features: Features, points: Tensor) -> Sight:
    gaps = ~(abs(points) < np.inf) | ((points < 0) & (features.levels > 0))
    values, holes = gaps.choose(0, points).take(features.source), gaps.take(features.source)
    if not features.numeric.all():
        numeric = points.graph.constant(features.numeric, bool)
        values = numeric.choose(values, values.equals(features.level).astype(np.float64))
    scores = holes.choose(0, ((values - features.centre) / features.scale).clip(-FARTHEST, FARTHEST))
    filler = points.graph.constant(features.filler, np.float64)
    for _ in range(FILL_ROUNDS):
        scores = holes.choose(scores @ filler, scores)
    pivot, width, gain, offset = features.bend
    inputs = scores.clip(-NET_REACH, NET_REACH)
    if (width < STRAIGHT).any():
        bent = gain * _arcsinh((scores - pivot) / width) + offset
        inputs = points.graph.constant(width < STRAIGHT, bool).choose(bent, inputs)
    if len(features.flagged):
        inputs = side_by_side(inputs, gaps.take(features.flagged).astype(np.float64))
    return Sight(points, gaps, scores, inputs.astype(np.float32))


def _arcsinh(values: Tensor) -> Tensor:
    """onnxruntime has no Asinh for float64."""
    return values("Sign") * (abs(values) + (values * values + 1)("Sqrt"))("Log")


def stack(nets: Sequence[Network], inputs: Tensor) -> Tensor:
    """[nets, rows, outputs]. As in the library, the nets work in float32 and what follows in float64."""
    values = inputs.astype(np.float32)
    for depth, activation in enumerate(nets[0].activations):
        layers = np.array([net.layers[depth] for net in nets]).transpose(0, 2, 1)
        values = _ACTIVATIONS[activation.name](values @ layers[:, 1:] + layers[:, :1])
    return values.astype(np.float64)
