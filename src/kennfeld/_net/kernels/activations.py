"""Each activation and its slope, a vector at a time."""

import math
from typing import Any

from kennfeld._net.kernels.jit import routine
from kennfeld._net.kernels.vectors import at, if_less, lanes, load, split_exp, store

NAMES = ("linear", "relu", "silu", "tanh", "sigmoid", "softmax", "threshold")
LINEAR, RELU, SILU, TANH, SIGMOID, SOFTMAX, THRESHOLD = range(len(NAMES))
_FLAT = 60.0  # exp(-60) is nothing beside 1 even in float64, and exp(60) is far from overflow in float32.


@routine
def _clamp(x: Any) -> Any:
    x = if_less(x, -_FLAT, -_FLAT, x)
    return if_less(_FLAT, x, _FLAT, x)


@routine
def _logistic(x: Any) -> Any:
    """The logistic function and one minus it, each to full precision."""
    power, rest = split_exp(_clamp(x))
    odds = power * rest + power
    complement = 1.0 / (1.0 + odds)
    return odds * complement, complement


@routine
def _softmax(values: Any, rows: int, units: int, pitch: int) -> None:
    for row in range(rows):
        sums = at(values, row * pitch)
        largest = sums[0]
        for j in range(1, units):
            largest = max(largest, sums[j])
        for j in range(0, units, lanes(sums)):
            power, rest = split_exp(_clamp(load(sums, j) - largest))
            store(sums, j, power * rest + power)
        total = 0.0
        for j in range(units):
            total += sums[j]
        for j in range(0, units, lanes(sums)):
            store(sums, j, load(sums, j) / total)


@routine
def activate(layer: Any, values: Any, slopes: Any, rows: int) -> None:
    """Turn a layer's sums into its outputs in place, and note the slope at each. Softmax has no such slope."""
    every = range(0, rows * layer.pitch, lanes(values))
    steepness, position = layer.steepness, layer.position
    if layer.kind == LINEAR:
        for i in every:
            store(slopes, i, 1.0)
    elif layer.kind == RELU:
        for i in every:
            x = load(values, i)
            store(values, i, if_less(x, 0.0, 0.0, x))
            store(slopes, i, if_less(0.0, x, 1.0, 0.0))
    elif layer.kind == SILU:
        for i in every:
            x = load(values, i)
            gate, complement = _logistic(x)
            y = if_less(x, -_FLAT, -_FLAT, x) * gate
            store(values, i, y)
            store(slopes, i, gate + if_less(_FLAT, y, _FLAT, y) * complement)
    elif layer.kind == TANH:
        for i in every:
            power, rest = split_exp(_clamp(2.0 * load(values, i)))
            growth = power * rest + (power - 1.0)  # exp(2x) - 1, without cancellation near 0
            y = growth / (growth + 2.0)
            store(values, i, y)
            store(slopes, i, 1.0 - y * y)
    elif layer.kind == SIGMOID:
        for i in every:
            y, complement = _logistic(steepness * (load(values, i) - position))
            store(values, i, y)
            store(slopes, i, steepness * y * complement)
    elif layer.kind == SOFTMAX:
        _softmax(values, rows, layer.units, layer.pitch)
    else:
        for i in every:
            x = load(values, i)
            store(values, i, if_less(x, position, 0.0, if_less(-math.inf, x, 1.0, x)))  # NaN stays.
            store(slopes, i, 0.0)
