"""A log cut into unbroken runs, and the windows on it that the nets learn from."""

from dataclasses import dataclass

import numpy as np

from kennfeld._errors import InputError
from kennfeld._net.kernels.rollout import Course
from kennfeld._types import Floats, Ints

WATCHED = 30
"""For this many rows before it runs free, a net is told its misses, and finds its state."""
FEWEST_WATCHED = 3
LONGEST_LAG = 400


@dataclass(frozen=True)
class Record:
    """Rows in order of time, one period apart within each run."""

    inputs: Floats  # No gaps.
    outputs: Floats  # NaN where nothing was measured.
    runs: Ints  # Rows of (first, end), which together cover all rows.
    sources: Ints | None = None  # In standard scores, the column behind each input: a category has several.

    @property
    def firsts(self) -> Ints:
        """For each row, the first row of its run."""
        return np.repeat(self.runs[:, 0], self.runs[:, 1] - self.runs[:, 0])

    @property
    def typical_run(self) -> int:
        """Half of the rows lie in runs at least this long."""
        lengths = self.runs[:, 1] - self.runs[:, 0]
        return int(np.median(np.repeat(lengths, lengths)))


@dataclass(frozen=True)
class Taps:
    """What drives a step: each tap is one input, so many rows ago."""

    inputs: Ints
    lags: Ints

    def __post_init__(self) -> None:
        if self.inputs.ndim != 1 or self.inputs.shape != self.lags.shape or not len(self.lags):
            raise InputError("The list of lags is malformed.")
        if self.inputs.min() < 0 or self.lags.min() < 0 or self.longest > LONGEST_LAG:
            raise InputError(f"Lags must lie between 0 and {LONGEST_LAG} rows.")

    @property
    def longest(self) -> int:
        return int(self.lags.max())

    def __call__(self, inputs: Floats, firsts: Ints | int = 0) -> Floats:
        """[rows, taps, ...]. No lag reaches back past the first row of a run.

        >>> Taps(np.array([0, 0]), np.array([0, 1]))(np.array([[1], [2], [7], [8]]), np.array([0, 0, 2, 2])).tolist()
        [[1, 1], [2, 1], [7, 7], [8, 7]]
        """
        rows = np.maximum(np.arange(len(inputs))[:, None] - self.lags, np.reshape(firsts, (-1, 1)))
        return inputs[rows, self.inputs]


def carried(values: Floats, most: int | None = None) -> Floats:
    """Each gap takes the last value above it, if that is at most so many rows away.

    >>> carried(np.array([[1.0], [np.nan], [np.nan], [4.0]]), 1).ravel()
    array([ 1.,  1., nan,  4.])
    """
    rows = np.arange(len(values))[:, None]
    last = np.maximum.accumulate(np.isfinite(values) * rows)
    return np.where(rows - last <= (most or len(values)), np.take_along_axis(values, last, 0), np.nan)


def course_of(record: Record, taps: Taps, free: int) -> Course:
    """Every measured output is worth 1."""
    drives, measured = (
        np.array(each, float, order="C") for each in (taps(record.inputs, record.firsts), record.outputs)
    )
    return Course(drives, measured, np.isfinite(measured).astype(float), WATCHED, free)


def all_windows(record: Record, taps: Taps) -> Ints:
    """Rows of (origin, first, end), for every origin that has enough rows with whole lags before it in its run."""
    first, end = np.repeat(record.runs, record.runs[:, 1] - record.runs[:, 0], axis=0).T
    windows = np.column_stack([np.arange(len(first)), first + taps.longest, end]).astype(np.int64)
    return windows[windows[:, 0] >= windows[:, 1] + FEWEST_WATCHED]


def spaced(windows: Ints, count: int, rng: np.random.Generator) -> Ints:
    """At most `count` windows, evenly apart. A little jitter keeps them out of step with any period in the data."""
    if count >= len(windows):
        return windows
    return windows[((np.arange(count) + rng.uniform(0, 0.3, count)) * len(windows) / count).astype(int)]
