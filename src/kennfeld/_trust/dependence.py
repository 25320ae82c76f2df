"""Finding out which rows are not independent, so that no split puts them on both sides.

Rows next in time, and near-copies from one batch, share causes that were never recorded. A net that has
seen one of them looks good on the others, and its error on truly new rows comes as a surprise.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from kennfeld._net import Network
from kennfeld._trust.memory import autocorrelation, memory_of
from kennfeld._trust.sampling import evenly
from kennfeld._types import Floats, Ints

Split = Literal["random", "time", "order", "group", "copies"]
FEWEST_BATCHES = 12
"""Fewer tight clusters than this are a plant's operating points, which new rows will share."""


@dataclass(frozen=True)
class Dependence:
    split: Split
    units: Ints  # For each row, the batch or stretch of time that is held out whole. They count up from 0.
    serial: bool = False  # Whether the units follow each other in time.

    @property
    def count(self) -> int:
        return int(self.units.max()) + 1

    def effective(self, residuals: Floats) -> float:
        """How many independent rows would tell as much as these, which are one residual for each row."""
        if self.split == "random":
            return len(residuals)
        if self.serial:
            return max(len(residuals) / memory_of(residuals), min(10, len(residuals)))
        centred = residuals - residuals.mean()
        shared = (np.bincount(self.units, centred) ** 2).sum() / max((centred**2).sum(), 1e-300)
        return float(np.clip(len(residuals) / max(shared, 1), self.count, len(residuals)))

    def of(self, rows: Ints) -> "Dependence":
        return Dependence(self.split, np.unique(self.units[rows], return_inverse=True)[1], self.serial)


def find_dependence(
    inputs: Floats, outcomes: Floats, residuals: Floats, timed: bool, groups: Ints | None
) -> Dependence:
    """`outcomes` holds standard scores or class indicators, and may have no column. `residuals` are the pilot's."""
    if groups is not None and np.ptp(groups):
        return Dependence("group", _in_order(groups), timed)
    if not timed:
        copies = _near_copies(inputs)
        if copies is not None:
            return Dependence("copies", copies)
        if not _runs_in_time(inputs, outcomes, residuals):
            return Dependence("random", np.arange(len(inputs)))
    memory = max((memory_of(column) for column in residuals.T), default=1.0)
    memory = max(memory, float(np.median([memory_of(column) for column in inputs[:20_000, :40].T])))
    blocks = 10 * int(np.clip(len(inputs) / (40 * memory), 1, 4))
    position = np.arange(len(inputs)) / len(inputs)
    for column in filter(_is_in_episodes, outcomes.T):  # A stretch must not take a whole class with it.
        _, first, label, count = np.unique(column, return_index=True, return_inverse=True, return_counts=True)
        position = (np.arange(len(inputs)) - first[label]) / count[label] % 1
    units = np.unique((position * blocks).astype(int), return_inverse=True)[1]
    return Dependence("time" if timed else "order", units, True)


def _in_order(labels: Ints) -> Ints:
    """Number labels by their first appearance.

    >>> _in_order(np.array([7, 7, 2, 9, 2]))
    array([0, 0, 1, 2, 1])
    """
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def pilot_residuals(inputs: Floats, outcomes: Floats, seed: np.random.SeedSequence) -> Floats:
    """What a net too small to memorise anything leaves unexplained."""
    if not outcomes.shape[1]:
        return outcomes
    net = Network([inputs.shape[1], 16, outcomes.shape[1]], "silu", seed=seed)
    wanted = np.nan_to_num(outcomes).astype(np.float32)
    net.train(inputs, wanted, steps=500, learning_rate=0.02, weight_decay=0.3, schedule="cosine")
    return outcomes - net(inputs)


def _runs_in_time(inputs: Floats, outcomes: Floats, residuals: Floats) -> bool:
    """Whether the rows are a log. Neighbours in a sorted table or a designed grid are alike too, but harmlessly."""
    head = inputs[:20_000]
    numbers = [column for column in head.T if len(np.unique(column)) > 2]
    swept = [_is_swept(column) for column in numbers]
    chance = 3.5 / np.sqrt(len(head))
    sorted_by_outcome = any(_is_sorted(column) or _is_in_episodes(column) for column in outcomes.T)
    # Sorting by the outcome makes neighbours somewhat alike in every input that matters.
    echo_needed, share_needed = (0.9, 0.5) if sorted_by_outcome else (0.5, 0.25)
    running = [
        not sweep and np.mean(np.diff(column) != 0) > 0.7 and autocorrelation(column)[0] > max(echo_needed, chance)
        for column, sweep in zip(numbers, swept, strict=True)
    ]
    if sum(running) >= max(1 + sorted_by_outcome, share_needed * len(numbers)):
        return True
    if any(swept) or sorted_by_outcome:
        return False
    # In a list of recipes, a row repeats much of the one before. Only a strong echo marks held set values.
    listed = bool(numbers) and np.mean([np.mean(np.diff(column) == 0) for column in numbers]) > 0.3
    for column in residuals.T:
        echo = autocorrelation(column)[:10]
        faint = echo[0] > max(0.3, chance) or echo.mean() > max(0.08, chance / 2)
        if (echo[0] > 0.7) if listed else faint:
            return True
    return False


def _is_sorted(column: Floats) -> bool:
    steps = np.diff(column[np.isfinite(column)])
    return bool((steps >= 0).all() or (steps <= 0).all())


def _is_in_episodes(column: Floats) -> bool:
    """Whether a column has few values, and each comes in a single run, as in a table sorted by class."""
    runs = 1 + np.count_nonzero(np.diff(column))
    return bool(runs <= min(30, len(column) / 3) and runs == len(np.unique(column)))


def _is_swept(column: Floats) -> bool:
    """Whether a column is sorted, or mostly steps from each of its values to the next."""
    steps = np.diff(np.unique(column, return_inverse=True)[1])
    moves = steps[steps != 0]
    return bool(max(np.mean(moves == 1), np.mean(moves == -1)) > 0.7)


def _near_copies(inputs: Floats) -> Ints | None:
    """Batches of rows far closer to each other than to any other row, if most rows belong to one.

    Where rows are spread out, a ball twice as wide holds at least twice as many. Around a batch it holds no more.
    """
    size, width = inputs.shape
    pool = inputs[evenly(size, 20_000)].astype(float)
    probes = pool[evenly(len(pool), 200)]
    squared = (probes**2).sum(1)[:, None] + (pool**2).sum(1) - 2 * probes @ pool.T
    radii = np.sqrt(width) * 0.56 / np.sqrt(2) ** np.arange(14)
    company = np.array([(squared < radius**2).sum(1) - 1 for radius in radii])
    for radius, wide, near in zip(radii[2:], company, company[2:], strict=False):
        if np.mean(near > 0) > 0.5 and np.median(wide / np.maximum(near, 1)) < 1.55:
            batches = _gather(inputs, radius)
            sizes = np.bincount(batches)
            # A design that has tried most combinations of its levels will meet the same ones again.
            combinations = sum(np.log(len(np.unique(column))) for column in pool.T if len(np.unique(column)) > 2)
            if size**2 / (sizes**2).sum() >= FEWEST_BATCHES and combinations > np.log(3 * len(sizes)):
                return batches
    return None


def _gather(inputs: Floats, radius: float) -> Ints:
    from scipy.spatial import KDTree

    tree, batches, count = KDTree(inputs), np.full(len(inputs), -1), 0
    for row in range(len(inputs)):
        if batches[row] < 0:
            near = np.array(tree.query_ball_point(inputs[row], radius))
            taken = batches[near].max()
            batches[near[batches[near] < 0]] = taken if taken >= 0 else count
            count += taken < 0
    return batches
