"""How the inputs were handled in the history: by a controller, or in whole numbers."""

from dataclasses import dataclass

import numpy as np

from kennfeld._dynamics.feedback import find_feedback
from kennfeld._dynamics.record import WATCHED, Record, all_windows
from kennfeld._dynamics.simulator import Simulator
from kennfeld._errors import InputError
from kennfeld._trust.sampling import evenly
from kennfeld._types import Bools, Floats

_RESPONSE, _PLACES = 25, 12
_MOST_NOTCHES = 20
"""Whole numbers over a wider range are taken for a rounded record of a smooth setting."""


@dataclass(frozen=True, eq=False)
class Handling:
    followed: Bools  # [inputs, targets]: a controller or an operator moved the input in answer to the target,
    blind: Bools  # and the model has learned that law in place of the plant.
    mirrored: Bools  # They moved together, and either may be the cause.
    whole: Bools  # [inputs]: it was only ever set to a few whole numbers.

    def __post_init__(self) -> None:
        fits = self.followed.ndim == 2 and self.followed.shape == self.blind.shape == self.mirrored.shape
        if not fits or self.whole.shape != self.blind.shape[:1]:
            raise InputError("The account of how the inputs were handled is malformed.")


def learn_handling(record: Record, simulator: Simulator) -> Handling:
    inputs = record.inputs
    whole = (inputs == inputs.round()).all(0) & (np.ptp(inputs, axis=0) <= _MOST_NOTCHES)
    feedback = find_feedback(record)
    followed = feedback.answers != 0
    blind = np.zeros(followed.shape, bool)
    for column in np.flatnonzero(followed.any(1)).tolist():
        # Feedback works against the plant: if it raises an input when an output rises, that input lowers the output.
        against = -feedback.answers[column] * _step_response(record, simulator, column)
        blind[column] = followed[column] & (against[-1] <= 2 * np.abs(against.clip(max=0)).max(0))
    return Handling(followed, blind, feedback.mirrored, whole)


def _step_response(record: Record, simulator: Simulator, column: int) -> Floats:
    """[steps, outputs]: what the model makes of a rise of one input, on average over the history."""
    windows, steps = all_windows(record, simulator.taps), simulator.taps.longest + _RESPONSE
    settings = np.quantile(np.unique(record.inputs[:, column]), [0.1, 0.9], method="nearest")
    response = np.zeros((steps, record.outputs.shape[1]))
    for origin, first, _ in windows[evenly(len(windows), _PLACES)]:
        past = slice(max(first, origin - WATCHED) - simulator.taps.longest, origin)
        future = np.tile(record.inputs[origin - 1], (steps, 1))
        for side, setting in zip((-1, 1), settings, strict=True):
            future[:, column] = setting
            response += side * simulator.run_on(record.inputs[past], record.outputs[past], future).value
    return response / _PLACES
