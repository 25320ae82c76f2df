"""The best linear model: its order and its dead times, judged by the free run. Every net starts from it."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kennfeld._dynamics.delays import find_delays, taps_for
from kennfeld._dynamics.record import Record, Taps, all_windows, course_of, spaced
from kennfeld._net import Network
from kennfeld._net.kernels.rollout import Course
from kennfeld._net.recurrent import Cell, Cells
from kennfeld._net.unrolled import marquardt_through_time
from kennfeld._trust.crew import Crew
from kennfeld._trust.memory import memory_of
from kennfeld._types import Bools, Floats, Ints, Pulse

_HIDDEN = (0, 1, 2, 4)
_MOST_TRIALS = 16
_CREDIBLE = 9.0
"""A longer dead time must lower the cost by this, three standard deviations. A net can mimic one, but not undo it."""
_ROWS = 5000
_SHORT = 6
_FEWEST = 250
"""However long the misses go together, they count as this many: a state too many does less harm than one too few."""
LEAST_MISS = 1e-5


@dataclass(frozen=True)
class Outline:
    """What the linear model found out about a plant."""

    delays: Ints
    cell: Cell
    free: int  # The steps of a free run in training.
    misses: Floats  # For each output, the RMS of such runs,
    memory: float  # and for how many rows their misses go together.

    @property
    def taps(self) -> Taps:
        return taps_for(self.delays)

    def cost(self, rows: int, least: float = 0.0) -> float:
        """Akaike's criterion with a stiffer price on weights, for the independent misses, or `least` if more."""
        return float(max(rows / self.memory, least) * 2 * np.log(self.misses).sum() + 3 * self.cell.n_weights)


def find_outlines(record: Record, seed: np.random.SeedSequence, crew: Crew) -> tuple[Outline, Outline]:
    """The best model for long runs, and one for short ones: those tell more where unrecorded loads push the plant."""
    (delays, blurred), rows = find_delays(record), min(len(record.inputs), _ROWS)
    memory = max(memory_of(column) for column in record.outputs.T)
    free = int(min(np.clip(4 * memory, 80, 240), max(record.typical_run // 3, min(record.typical_run, 40))))
    *streams, shortening, last = seed.spawn(len(_HIDDEN) + 2)
    jobs = [partial(_from_scratch, record, delays, free, *each) for each in zip(_HIDDEN, streams, strict=True)]
    outlines = crew.run("Finding memory and dead time", jobs)
    shared = min(each.memory for each in outlines)
    outlines = [replace(each, memory=shared) for each in outlines]
    best = min(outlines, key=lambda each: each.cost(rows, _FEWEST) + _FEWEST * runs_away(each.cell))
    best = _shortened(record, best, blurred, rows, np.random.default_rng(shortening))
    hidden = max(best.cell.size - best.cell.outputs, 1)
    return best, _from_scratch(record, best.delays, min(_SHORT, free), hidden, last, lambda _: None)


def runs_away(cell: Cell) -> bool:
    """Whether a linear cell, left alone, more than triples within a thousand rows."""
    step = np.eye(cell.size) + cell.rate[:, None] * cell.linear.layers[0][:, 1 : 1 + cell.size]
    return bool(np.abs(np.linalg.eigvals(step)).max() > 1.0011)


def measure(cell: Cell, course: Course, windows: Ints) -> tuple[Floats, float]:
    """Each output's RMS miss on the rows that are worth anything, and for how many rows the misses go together."""
    rows = windows[:, :1] + np.arange(course.free)
    inside, rows = rows < windows[:, 2:], np.minimum(rows, windows[:, 2:] - 1)
    misses = Cells([cell]).run(course, windows)[0] - course.measured[rows]
    columns = [misses[..., j][inside & (course.worth[rows, j] > 0)] for j in range(cell.outputs)]
    sizes = [np.sqrt(np.mean(column**2)) if len(column) else 1.0 for column in columns]
    memory = np.exp(np.mean([np.log(memory_of(column)) for column in columns]))
    return np.maximum(sizes, LEAST_MISS), min(float(memory), course.free)


def widened(cell: Cell, hidden: int, rng: np.random.Generator) -> Cell:
    """The same linear cell with more states. They fade at different speeds, and as yet act on nothing."""
    old, size, former = cell.size, cell.size + hidden, cell.linear.layers[0]
    rate = np.append(cell.rate, np.full(hidden, np.exp(np.log(cell.rate[: cell.outputs]).mean())))
    matrix = np.zeros((size, former.shape[1] + hidden))
    matrix[:old] = np.insert(former, [1 + old] * hidden, 0.0, axis=1)
    for state in range(old, size):
        speed = np.exp(rng.uniform(np.log(0.15 * rate[state]), np.log(min(3 * rate[state], 0.8)))) / rate[state]
        matrix[state, 1 + size : -cell.outputs] = speed * rng.normal(0, 0.7 / cell.drives**0.5, cell.drives)
        matrix[state, 1 : 1 + cell.outputs] = speed * rng.normal(0, 0.5 / cell.outputs**0.5, cell.outputs)
        matrix[state, 1 + state] = -speed
    return Cell(_layer(matrix), None, rate, cell.outputs)


def _layer(matrix: Floats) -> Network:
    net = Network([matrix.shape[1] - 1, len(matrix)], dtype="float64")
    net.layers[0] = matrix
    return net


def _from_scratch(
    record: Record, delays: Ints, free: int, hidden: int, seed: np.random.SeedSequence, pulse: Pulse
) -> Outline:
    """Short runs come first: their loss has few false minima."""
    rng, outputs, taps = np.random.default_rng(seed), record.outputs.shape[1], taps_for(delays)
    moves = [np.diff(column[np.isfinite(column)]) for column in record.outputs.T]
    rate = np.clip([2 * np.sqrt(np.mean(move**2)) for move in moves], 0.05, 1.0)
    matrix = np.hstack([np.zeros((outputs, 1)), -0.2 * np.eye(outputs), np.zeros((outputs, len(taps.lags)))])
    cell = widened(Cell(_layer(np.hstack([matrix, 0.5 * np.eye(outputs)])), None, rate, outputs), hidden, rng)
    outline = Outline(delays, cell, free, rate, 1.0)
    for steps, rows, iterations in (_SHORT, 900, 15), (25, 2000, 12), (free, _ROWS, 20):
        outline = _refit(record, replace(outline, free=min(steps, free)), rows, iterations, rng, pulse)
    return outline


def _refit(
    record: Record, outline: Outline, rows: int, iterations: int, rng: np.random.Generator, pulse: Pulse
) -> Outline:
    """Train the cell in place."""
    course, cell = course_of(record, outline.taps, outline.free), outline.cell
    windows = spaced(
        all_windows(record, outline.taps), int(np.clip(rows // outline.free, 20, 400)), np.random.default_rng(0)
    )
    course = course._replace(worth=course.worth / measure(cell, course, windows)[0])
    marquardt_through_time(cell, course, windows, iterations, min(rows, len(record.inputs)) * cell.outputs, rng, pulse)
    misses, memory = measure(cell, course, windows)
    return replace(outline, misses=misses, memory=memory)


def _shortened(record: Record, outline: Outline, blurred: Bools, rows: int, rng: np.random.Generator) -> Outline:
    """A slow start hides in the noise and looks like more dead time. So try shorter ones, and prefer them in a tie."""
    long = sorted({(-int(outline.delays[j, i]), int(j)) for j, i in np.argwhere(blurred)})
    trials = 0
    for negative, column in long:
        delay, chosen, lowest = -negative, blurred[column] & (outline.delays[column] == -negative), outline.cost(rows)
        for shorter in np.unique(np.round(delay - np.geomspace(2, delay, 5)).astype(int))[::-1]:
            if (trials := trials + 1) > _MOST_TRIALS:
                return outline
            delays = outline.delays.copy()
            delays[column, chosen] = shorter
            cell = _retapped(outline.cell, outline.taps, taps_for(delays))
            trial = _refit(record, replace(outline, delays=delays, cell=cell), _ROWS, 8, rng, lambda _: None)
            trial = replace(trial, memory=outline.memory)
            if trial.cost(rows) > lowest + _CREDIBLE:
                break
            outline, lowest = trial, min(lowest, trial.cost(rows))
    return outline


def _retapped(cell: Cell, old: Taps, new: Taps) -> Cell:
    """Each old tap hands its weights to the nearest new one of its input."""
    apart = np.abs(old.lags[:, None] - new.lags) + 1e6 * (old.inputs[:, None] != new.inputs)
    before, taps, after = np.split(cell.linear.layers[0], [1 + cell.size, 1 + cell.size + cell.drives], axis=1)
    return replace(cell, linear=_layer(np.hstack([before, taps @ np.eye(len(new.lags))[apart.argmin(1)], after])))
