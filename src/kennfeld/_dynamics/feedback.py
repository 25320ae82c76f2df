"""Inputs that a controller moved. A log of them shows the controller's law, which is easily taken for the plant's.

That an input follows an output proves nothing, since a plant with direct feed-through looks the same backwards.
The mark of a controller is its integral: the input follows the running sum of the output, and no fading sum.
"""

import numpy as np

from kennfeld._dynamics.record import Record
from kennfeld._trust.sampling import evenly
from kennfeld._types import Bools, Floats

_SIZES = (30, 100, 300)
"""The lengths of the stretches that are tried, for fast and slow loops."""
_FEWEST, _MOST = 3, 40
_LEFT, _LEFT_BY_SUM = 0.2, 0.4
"""The law leaves at most these shares of the input's variance, and of what is left without the running sum."""


def find_feedback(record: Record) -> tuple[Bools, Bools]:
    """[inputs, outputs]: whether an input mostly obeyed a PID law on an output, and if so at one set value."""
    followed = np.zeros((record.inputs.shape[1], record.outputs.shape[1]), bool)
    steady = followed.copy()
    for j, output in enumerate(record.outputs.T):
        for size in _SIZES:
            starts = np.array([k for first, end in record.runs for k in range(first, end - size + 1, size)], int)
            rows = starts[:, None] + np.arange(size)
            rows = rows[np.isfinite(output[rows]).all(1)]
            if len(rows) < _FEWEST:
                continue
            some = rows[evenly(len(rows), _MOST)]
            found = _obeys(record.inputs[some], output[some]).mean(0) > 0.5
            level = output[rows].mean(1).std() < 2 * np.median(output[rows].std(1))
            steady[:, j] |= found & ~followed[:, j] & level
            followed[:, j] |= found
    return followed, steady


def _obeys(inputs: Floats, output: Floats) -> Bools:
    """[stretches, inputs]. Each stretch has its own set value, which adds a straight line to the running sum."""
    from scipy.signal import lfilter

    size, output = output.shape[1], output - output.mean(1, keepdims=True)
    inputs, ones = inputs[:, 2:] - inputs[:, 2:].mean(1, keepdims=True), np.ones(output[:, 2:].shape)
    recent = [output[:, 2:], output[:, 1:-1], output[:, :-2]]

    def left(*columns: Floats) -> Floats:
        terms = np.stack([ones, *columns], axis=2)
        return ((inputs - terms @ (np.linalg.pinv(terms, 1e-9) @ inputs)) ** 2).sum(1)

    def with_sum(kept: float) -> Floats:
        return left(*recent, lfilter([1], [1, -kept], output)[:, 2:], lfilter([1], [1, -kept], ones))

    law, line = with_sum(1.0), ones.cumsum(1)
    fading = np.min([with_sum(1 - rate / size) for rate in (1, 3, 10)], axis=0)
    moving = (np.diff(inputs, axis=1) != 0).sum(1) >= 5
    return moving & (law < _LEFT * left(line)) & (law < _LEFT_BY_SUM * left(*recent, line)) & (law < 1.05 * fading)
