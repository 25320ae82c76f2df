"""How the inputs were handled in the history: by a controller, or in whole numbers."""

from dataclasses import dataclass

import numpy as np

from kennfeld._dynamics.feedback import find_feedback
from kennfeld._dynamics.record import Record
from kennfeld._errors import InputError
from kennfeld._types import Bools

_MOST_NOTCHES = 20
"""Whole numbers over a wider range are taken for a rounded record of a smooth setting."""


@dataclass(frozen=True, eq=False)
class Handling:
    followed: Bools  # [inputs, targets]: a controller moved the input in answer to the target,
    blind: Bools  # and at one set value, so the log cannot tell what the input does.
    whole: Bools  # [inputs]: it was only ever set to a few whole numbers.

    def __post_init__(self) -> None:
        fits = self.followed.ndim == 2 and self.followed.shape == self.blind.shape
        if not fits or self.whole.shape != self.blind.shape[:1]:
            raise InputError("The account of how the inputs were handled is malformed.")


def learn_handling(record: Record) -> Handling:
    inputs = record.inputs
    whole = (inputs == inputs.round()).all(0) & (np.ptp(inputs, axis=0) <= _MOST_NOTCHES)
    return Handling(*find_feedback(record), whole)
