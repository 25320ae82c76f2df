"""What a layer does to its weighted sums."""

import math
from dataclasses import dataclass

from kennfeld._errors import InputError, suggestion
from kennfeld._net.kernels.activations import NAMES


@dataclass(frozen=True)
class Activation:
    """One of linear, relu, silu, tanh, sigmoid, softmax and threshold.

    The sigmoid is `1 / (1 + exp(-steepness * (s - position)))`. The threshold is 1 from `position` on, else 0.
    """

    name: str
    steepness: float = 1.0
    position: float = 0.0

    def __post_init__(self) -> None:
        if self.name not in NAMES:
            raise InputError(f"There is no activation {self.name!r}. {suggestion(str(self.name), NAMES)}")
        if not (0 < self.steepness < math.inf and math.isfinite(self.position)):
            raise InputError(f"An activation needs a positive steepness and a finite position, but got {self}.")
        if self.steepness != 1 and self.name != "sigmoid":
            raise InputError(f"Only the sigmoid has a steepness, not {self.name!r}.")
        if self.position != 0 and self.name not in ("sigmoid", "threshold"):
            raise InputError(f"Only the sigmoid and the threshold have a position, not {self.name!r}.")
