"""The teams of recurrent nets. Each member goes without some stretches of the history, on which it is judged."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np

from kennfeld._dynamics.linear import Outline, measure, widened
from kennfeld._dynamics.record import Record, all_windows, course_of, spaced
from kennfeld._net import Network
from kennfeld._net.kernels.rollout import Course
from kennfeld._net.recurrent import BATCH, Cell
from kennfeld._net.unrolled import descend_through_time, iteration_cost, marquardt_through_time
from kennfeld._trust.crew import Crew
from kennfeld._trust.folds import NEVER, Folds
from kennfeld._types import Bools, Floats, Ints, Pulse

KINDS = ("net", "linear", "linear for short runs")
_MOST_ROWS = 20_000
_FEWEST_ITERATIONS, _MOST_ITERATIONS = 15, 60
_EFFORT = 1.3e10
"""The multiplications that Levenberg-Marquardt may spend on one member."""


def make_folds(record: Record, free: int) -> Folds:
    """Whole stretches of time are held out, and whole runs if there are many."""
    size = len(record.inputs)
    members, stretches = 10 if size <= 2000 else 6, 10 * int(np.clip(size // (10 * free), 1, 4))
    place = record.firsts if record.typical_run < size / stretches else np.arange(size)
    part = place * stretches // size * 7 % 10
    return Folds(members, np.where(part < members, part, NEVER))


def train_members(
    record: Record,
    long: Outline,
    short: Outline,
    folds: Folds,
    members: Sequence[int],
    seed: np.random.SeedSequence,
    crew: Crew,
) -> list[tuple[Cell, ...]]:
    """For each of KINDS, these members."""
    windows, streams = all_windows(record, long.taps), iter(seed.spawn(len(KINDS) * len(members)))
    course, jobs = course_of(record, long.taps, long.free), []
    for train, outline in (_train_net, long), (_train_linear, long), (_train_linear, short):
        for member in members:
            trained = np.isin(np.arange(len(folds.part)), folds.training(member))[:, None]
            jobs.append(partial(train, outline, course._replace(free=outline.free), windows, trained, next(streams)))
    cells = crew.run("Training the process nets", jobs)
    return [tuple(cells[start : start + len(members)]) for start in range(0, len(cells), len(members))]


def _train_linear(
    outline: Outline, course: Course, windows: Ints, trained: Bools, seed: np.random.SeedSequence, pulse: Pulse
) -> Cell:
    cell = deepcopy(outline.cell)
    _polish(cell, course, windows, trained, 10, np.random.default_rng(seed), pulse)
    return cell


def _train_net(
    outline: Outline, course: Course, windows: Ints, trained: Bools, seed: np.random.SeedSequence, pulse: Pulse
) -> Cell:
    """Adam on random windows finds a good valley, and Levenberg-Marquardt its bottom.

    With many columns that is too dear, and the time is better spent on a deeper net and more of Adam.
    """
    drawing, starting = seed.spawn(2)
    rng, outputs = np.random.default_rng(drawing), outline.cell.outputs
    linear = widened(outline.cell, max(outputs + 2 - outline.cell.size, 1), rng)

    def beside(hidden: list[int], activation: str) -> Cell:
        curved = Network(
            [linear.size + linear.drives, *hidden, linear.size], activation, seed=starting, dtype="float64"
        )
        curved.layers[-1] = 0.03 * curved.layers[-1]
        return replace(linear, curved=curved)

    def descend(steps: int, free: int, rate: float, misses: Floats) -> None:
        brief = course._replace(worth=course.worth * trained / misses, free=min(free, course.free))
        descend_through_time(cell, brief, windows[rng.integers(len(windows), size=steps * BATCH)], rate, 0.01, pulse)

    cell = beside([8 + 4 * outputs], "tanh")
    iterations = int(min(_MOST_ITERATIONS, _EFFORT / iteration_cost(cell, min(len(windows), _MOST_ROWS))))
    if iterations >= _FEWEST_ITERATIONS:
        descend(400, 120, 0.02, outline.misses)
        _polish(cell, course, windows, trained, iterations, rng, pulse)
    else:
        cell, steps = beside([32, 32], "silu"), int(np.clip(len(windows) / 3, 200, 2000))
        descend(steps, 40, 0.015, outline.misses)
        own = course._replace(worth=course.worth * trained)
        descend(steps // 4, 120, 0.004, measure(cell, own, spaced(windows, 40, rng))[0])
    return cell


def _polish(
    cell: Cell, course: Course, windows: Ints, trained: Bools, iterations: int, rng: np.random.Generator, pulse: Pulse
) -> None:
    """Each output counts by the inverse of its present miss. A net stops when its held-out rows say so."""
    rows = min(len(windows), _MOST_ROWS)
    some = spaced(windows, int(np.clip(1.2 * rows / course.free, 24, 500)), rng)
    misses, memory = measure(cell, course._replace(worth=course.worth * trained), some)
    own, held = (course._replace(worth=course.worth * chosen / misses) for chosen in (trained, ~trained))
    independent = max(np.count_nonzero(own.worth) * rows / len(trained) / memory, 5)
    marquardt_through_time(cell, own, some, iterations, independent, rng, pulse, held if cell.curved else None)
