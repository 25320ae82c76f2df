"""Inputs that moved in answer to an output. A log of them shows the controller's law, which is easily taken for the
plant's, and has the opposite sign.

A cause comes first. So an input answers an output if the output's past foretells its moves better than the inputs'
own past does. A controller that acts within the row leaves no such trace. It shows as a plant that is too quick to
be one: the output follows at once, and the effect does not build up, or even dies away, as the inverse of an integral.
"""

from dataclasses import dataclass

import numpy as np

from kennfeld._dynamics.record import Record, carried
from kennfeld._dynamics.regression import FADES, TRACES, basis_of, evidence, traces_of, without
from kennfeld._trust.sampling import evenly
from kennfeld._types import Bools, Floats

_STRETCH, _MOST_STRETCHES = 1000, 8
_FAR_LAGS = np.arange(4, 25)
"""With these of its own, a test signal foretells itself, and the output holds no more of its past than they do."""
_CHANCE = 1e-3
"""Of a false alarm from each test, over all inputs and outputs."""
_SLIGHT, _MUCH = 0.02, 0.3
"""The share that must be explained of the input's changes in all rows, and in the rows in which it was moved."""
_SELDOM = 0.3
_RECENT = 4
"""The trace that averages about ten rows."""
_BUILDS, _DIES = 1.7, 0.3
"""The lasting effect as a multiple of the first."""


@dataclass(frozen=True)
class Feedback:
    """Both are [inputs, outputs]."""

    answers: Floats  # +1 if the input was raised when the output rose, -1 if it was lowered, and 0 for no feedback.
    mirrored: Bools  # They move together with no clear lag, so the log cannot tell which one moves the other.


def find_feedback(record: Record) -> Feedback:
    record = _excerpt(record)
    shape = record.inputs.shape[1], record.outputs.shape[1]
    found = Feedback(np.zeros(shape), np.zeros(shape, bool))
    if np.count_nonzero(np.arange(len(record.inputs)) >= record.firsts + 3) < 30:
        return found
    log = _Log(record)
    for i, j in np.ndindex(shape):
        if (foretold := log.foretells(i, j)) and not log.drives(i, j, foretold):
            found.answers[i, j] = log.direction(i, j)
        elif log.moves_with(i, j):
            first, growth = log.effect(i, j)
            if -_BUILDS < growth < _DIES:
                found.answers[i, j] = np.sign(first)
            else:
                found.mirrored[i, j] = growth < _BUILDS or log.leads(i, j)
        elif log.hints(i, j):
            found.mirrored[i, j] = -_BUILDS < log.effect(i, j)[1] < _DIES
    return found


class _Log:
    """Regressions between an input i and an output j, which allow for the past of all inputs."""

    def __init__(self, record: Record) -> None:
        firsts = record.firsts
        rows = np.flatnonzero(np.arange(len(firsts)) >= firsts + 3)
        inputs, outputs = (traces_of(_standard(each), record) for each in (record.inputs, record.outputs))
        self._inputs, self._before = inputs[rows], inputs[rows - 1]
        backwards = Record(record.inputs[::-1], record.outputs[::-1], len(firsts) - record.runs[::-1, ::-1])
        self._after = traces_of(inputs[::-1, :, 0], backwards)[::-1][rows]
        self._outputs, self._seen = outputs[rows, :, 0], outputs[rows - 1]
        self._far = inputs[np.maximum(rows[:, None] - _FAR_LAGS, firsts[rows, None]), :, 0]
        self._measured, self._ones = np.isfinite(record.outputs[rows]), np.ones((len(rows), 1))
        past = basis_of(np.hstack([self._ones, self._before.reshape(len(rows), -1)]))
        self._new_inputs, self._new_outputs, self._new_seen, self._new_far = (
            without(past, each) for each in (self._inputs[:, :, 0], self._outputs, self._seen, self._far)
        )
        self._spent, self._chance = past.shape[1], _CHANCE / inputs.shape[1] / outputs.shape[1]

    def foretells(self, i: int, j: int) -> float:
        """The share of the input's moves that the output's past foretells, or 0 if it may be chance."""
        base, seen, now = self._new_far[:, :, i], self._new_seen[:, j], self._new_inputs[:, i]
        shares = []
        for traces in list(range(TRACES)), [0, _RECENT]:
            test = evidence(base, seen[:, traces], now, self._spent)
            if test.share > _SLIGHT and test.chance < self._chance / 2:
                # Many inputs that all step in the same rows leave little to judge by. So it must show with few, too.
                again = evidence(self._closest(i), self._seen[:, j, traces], self._inputs[:, i, 0])
                shares += [test.share] * (again.chance < _CHANCE)
        moved = self._inputs[:, i, 0] != self._before[:, i, 0]
        if 0 < moved.mean() < _SELDOM:  # By hand, or a valve that sticks. Only the size of those moves is asked.
            own = self._before[moved, i][:, [0, _RECENT, -1] if moved.sum() >= 15 else [0]]
            base = np.hstack([self._ones[moved], own, np.delete(self._before[moved, :, 0], i, 1)])
            test = evidence(base, self._seen[moved, j, :1], self._inputs[moved, i, 0])
            shares += [test.share] * (test.share > _MUCH and test.chance < self._chance)
        return max(shares, default=0.0)

    def hints(self, i: int, j: int) -> bool:
        """Whether the output's past seems to foretell the moves, though too weakly to tell by itself."""
        test = evidence(self._new_far[:, :, i], self._new_seen[:, j], self._new_inputs[:, i], self._spent)
        return test.share > _SLIGHT and test.chance < 20 * self._chance

    def drives(self, i: int, j: int, foretold: float) -> bool:
        """Whether the output plainly lags the input. It then foretells a noisy record of that input a little, too."""
        some = self._measured[:, j]
        base, output = self._beside(i)[some], self._outputs[some, j]
        lagging = evidence(np.hstack([base, self._inputs[some, i, :1]]), self._before[some, i], output)
        leading = evidence(np.hstack([base, self._seen[some, j]]), self._before[some, i], output)
        return lagging.share > 0.85 and leading.share > 2 * foretold

    def leads(self, i: int, j: int) -> bool:
        """Whether the input's future tells more about the output than its past does."""
        some = self._measured[:, j]
        base, output = np.hstack([self._beside(i), self._inputs[:, i, :1]])[some], self._outputs[some, j]
        future, past = (evidence(base, each[some, i, 1:], output).share for each in (self._after, self._inputs))
        return future > past

    def direction(self, i: int, j: int) -> float:
        """Which way the input goes in the next rows, after the output was higher than the past foretold."""
        surprise = without(basis_of(self._new_seen[:, j]), self._new_outputs[:, j])
        return 1.0 if surprise @ self._after[:, i, _RECENT] > 0 else -1.0

    def moves_with(self, i: int, j: int) -> bool:
        """Whether both change in the same row. Between steps too, if there are any: a controller passes on noise."""
        some, moves = self._measured[:, j], self._inputs[:, i, 0] - self._before[:, i, 0]
        quiet = some & (np.abs(moves) <= np.quantile(np.abs(moves), 0.8))
        if moves[quiet] @ moves[quiet] < 0.1 * (moves @ moves):
            base = np.hstack([self._ones, *(np.delete(each[:, :, 0], i, 1) for each in (self._inputs, self._before))])
            both = np.column_stack([self._outputs[:, j], self._seen[:, j, 0]])
            if evidence(base[quiet], both[quiet], moves[quiet]).chance > _CHANCE:
                return False
        base = np.hstack([np.delete(self._new_inputs, i, 1), self._new_seen[:, j]])[some]
        test = evidence(base, self._new_inputs[some, i, None], self._new_outputs[some, j], self._spent)
        return test.share > _SLIGHT and test.chance < self._chance

    def effect(self, i: int, j: int) -> tuple[float, float]:
        """If the input is the cause: what its step does in the same row, and in the end as a multiple of that."""
        some = self._measured[:, j]
        basis = basis_of(self._beside(i)[some])
        weights = np.linalg.lstsq(without(basis, self._inputs[some, i]), self._outputs[some, j], 1e-6)[0]
        first = float(weights[0] + weights[-len(FADES) :] @ (1 / FADES))
        return first, float(weights.sum()) / first if first else np.inf

    def _closest(self, i: int) -> Floats:
        """The past of an input, and of the two whose moves are most like its own, such as its set value."""
        moves = self._inputs[:, :, 0] - self._before[:, :, 0]
        closest = np.argsort(np.abs(moves[:, i] @ moves) / (np.linalg.norm(moves, axis=0) + 1e-12))[-3:]
        return np.hstack([self._ones, self._far[:, :, i], self._before[:, closest].reshape(len(moves), -1)])

    def _beside(self, i: int) -> Floats:
        return np.hstack([self._ones, np.delete(self._inputs, i, 1).reshape(len(self._ones), -1)])


def _standard(values: Floats) -> Floats:
    """A gap has the last value, which is what an operator would see."""
    values = np.ma.masked_invalid(carried(values))
    return ((values - values.mean(0)) / values.std(0)).filled(0.0)


def _excerpt(record: Record) -> Record:
    """A long log is judged by stretches from all over it."""
    stretch = np.arange(len(record.inputs)) // _STRETCH
    rows = np.flatnonzero(np.isin(stretch, evenly(stretch[-1] + 1, _MOST_STRETCHES)))
    firsts = np.flatnonzero((np.diff(rows, prepend=-2) > 1) | (rows == record.firsts[rows]))
    return Record(record.inputs[rows], record.outputs[rows], np.column_stack([firsts, [*firsts[1:], len(rows)]]))
