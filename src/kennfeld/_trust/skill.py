"""Whether the nets have learned anything, or only look as if they had."""

import numpy as np

from kennfeld._trust.dependence import Dependence
from kennfeld._trust.memory import memory_of
from kennfeld._types import Floats

_SURE = 2.3


def beyond_luck(constant: Floats, nets: Floats, dependence: Dependence) -> bool:
    """Whether the nets' held-out losses are below a constant's by more than chance would make them."""
    gains = constant - nets
    if nets.mean() < 0.5 * constant.mean():  # A few rows with huge gains must not pass for noise.
        gains = np.sqrt(constant) - np.sqrt(np.maximum(nets, 0))
    luck = _SURE * gains.std() / np.sqrt(dependence.effective(gains))
    return bool(nets.mean() < 0.98 * constant.mean() and gains.mean() > luck)


def moves_along(measured: Floats, predicted: Floats) -> bool:
    """Whether changes over a short time are foreseen too. Any two series that wander look related in level."""
    lag = max(1, len(measured) // 100)
    first, second = (series[lag:] - series[:-lag] for series in (measured, predicted))
    agreement = np.sign(first - first.mean()) * np.sign(second - second.mean()) * np.sqrt(np.abs(first * second))
    return bool(agreement.mean() > _SURE * agreement.std() * np.sqrt(memory_of(agreement) / len(agreement)))
