"""Dead times: for how many rows an input does nothing to an output."""

import numpy as np

from kennfeld._dynamics.feedback import find_feedback
from kennfeld._dynamics.record import LONGEST_LAG, Record, Taps, carried
from kennfeld._dynamics.regression import basis_of, traces_of, without
from kennfeld._types import Bools, Floats, Ints

NO_EFFECT = -1
_MOST_ROWS = 5000
_USUAL = 44
"""A longer dead time needs strong evidence, since every later call must bring that much past."""
_CHANCE = 12.0
"""What twice the log likelihood may gain by chance."""


def find_delays(record: Record) -> tuple[Ints, Bools]:
    """[inputs, outputs]: the first lag that helps to predict the next row, or NO_EFFECT; and whether it is blurred.

    Each output is regressed on its own past and on fading averages of the inputs. Then one input at a time is
    shifted back, row by row: the fit stays as good until the shift passes the dead time. The levels of a category
    tell the same story, so they are not set against each other.
    """
    width, outputs = record.inputs.shape[1], record.outputs.shape[1]
    longest = int(min(record.typical_run // 5, LONGEST_LAG - 2, max(_USUAL, 400 // (width * outputs))))
    firsts, filled = record.firsts, np.nan_to_num(carried(record.outputs))
    rows = np.flatnonzero(np.arange(len(firsts)) - firsts >= max(longest + 2, 3))
    past = traces_of(filled, record)
    traces = traces_of(record.inputs, record)
    delays = np.zeros((width, outputs), np.int64)
    blurred = np.zeros(delays.shape, bool)
    sources = np.arange(width) if record.sources is None else record.sources
    for output in range(outputs):
        measured = rows[np.isfinite(record.outputs[rows, output])][-_MOST_ROWS:]
        if len(measured) < 30:
            continue
        own = [np.ones((len(measured), 1)), past[measured - 1].reshape(len(measured), -1)]
        found = delays[:, output]
        for column in [*range(width)] * min(width, 2):
            others = [traces[measured - max(found[j], 0), j] for j in np.flatnonzero(sources != sources[column])]
            base, wanted = np.hstack([*own, *others]), record.outputs[measured, output]
            gains = _scan(base, traces[:, column].copy(), measured, wanted, longest)
            delay = found[column] = _choose(gains)
            blurred[column, output] = delay > 1 and gains[min(delay + 2, longest)] > 0.5 * gains[delay]
    followed = find_feedback(record).answers != 0  # Such a move in this row is the output's effect, not its cause.
    controlled = followed.any(1, keepdims=True)
    delays[(controlled & (delays == 0)) | (followed & (delays == NO_EFFECT))] = 1
    return delays, blurred & ~controlled


def taps_for(delays: Ints) -> Taps:
    """Each dead time and the row after it, since a dead time need not be a whole number of rows."""
    pairs = set()
    for column, found in enumerate(delays):
        real = set(found[found != NO_EFFECT].tolist())
        pairs |= {(column, delay + extra) for delay in real or {0} for extra in range(2 if real else 1)}
    return Taps(*np.array(sorted(pairs), np.int64).T.copy())


def _scan(base: Floats, traces: Floats, rows: Ints, wanted: Floats, longest: int) -> Floats:
    """For each shift, twice the log likelihood that the input adds."""
    basis = basis_of(base)
    left = without(basis, wanted)
    both, total, gains = np.column_stack([basis, left]), left @ left + 1e-12 * len(rows), np.zeros(longest + 1)
    spare = len(rows) - basis.shape[1]  # Each column of the base has used up one row.
    for shift in range(longest + 1):
        shifted = traces.take(rows - shift, axis=0)
        shared, whole = both.T @ shifted, shifted.T @ shifted
        gram = whole - shared[:-1].T @ shared[:-1] + 1e-9 * len(rows) * np.eye(len(whole))
        explained = shared[-1] @ np.linalg.lstsq(gram, shared[-1])[0]
        gains[shift] = -spare * np.log(np.clip(1 - explained / total, 1e-9, 1))
    return gains


def _choose(gains: Floats) -> int:
    """The end of the plateau. Weak evidence leans toward a short dead time, which does less harm than a long one."""
    shifts = np.arange(len(gains))
    scores = gains - 0.6 * shifts - (shifts > _USUAL) * (_CHANCE + 0.2 * gains.max())
    best = int(scores.argmax())
    if scores[best] < 2 * _CHANCE:
        return NO_EFFECT
    enough = 0.99 * gains[best] - min(_CHANCE, 0.02 * gains[best])
    while best + 1 < len(gains) and best != _USUAL and gains[best + 1] > enough:
        best += 1
    return best
