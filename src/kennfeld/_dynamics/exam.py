"""Free runs from many origins. A row counts only for the two members that never learned from it."""

from collections.abc import Sequence

import numpy as np

from kennfeld._dynamics.bands import HORIZONS, independent
from kennfeld._dynamics.record import FEWEST_WATCHED, WATCHED, Record, Taps, all_windows, course_of, spaced
from kennfeld._dynamics.simulator import Team
from kennfeld._net.recurrent import Cells
from kennfeld._trust.blending import blend_numbers
from kennfeld._trust.folds import NEVER, Folds
from kennfeld._types import Bools, Floats, Ints

_ORIGINS = 600
_FEWEST_MISSES = 15


class Exam:
    """`truth` is [origins, horizons, outputs], with NaN where no row was held out. There may be no horizons."""

    def __init__(self, record: Record, taps: Taps, folds: Folds, rng: np.random.Generator, since: int = 0) -> None:
        self._course, self._folds, self._all = course_of(record, taps, 0), folds, all_windows(record, taps)
        windows = self._all[self._all[:, 0] >= since]
        full = windows[windows[:, 0] - windows[:, 1] >= WATCHED]
        count = int(_ORIGINS / max(np.isfinite(record.outputs).mean(0).min(), 0.2))
        self.windows = spaced(full if 2 * len(full) > len(windows) else windows, count, rng)
        rows, ends = self.windows[:, :1] + HORIZONS - 1, self.windows[:, 2:]
        inside, rows = rows < ends, np.minimum(rows, ends - 1)
        truth = np.where((inside & (folds.part[rows] != NEVER))[..., None], record.outputs[rows], np.nan)
        counts = np.isfinite(truth).sum(0).min(1)
        kept = np.minimum.accumulate(counts >= max(_FEWEST_MISSES, counts[0] / 2))
        self.horizons, self.rows, self.truth = HORIZONS[kept], rows[:, kept], truth[:, kept]

    def sit(self, cells: Cells) -> Floats:
        """[2, origins, horizons, outputs]"""
        return self._holders(cells, self.windows, self.horizons)

    def misses_after(self, teams: Sequence[Team], past: int) -> Floats:
        """Of the blend, if it watched only `past` rows."""
        windows = self.windows[::2].copy()
        windows[:, 1] = np.maximum(windows[:, 1], windows[:, 0] - past)
        return self.truth[::2] - self._blended(teams, windows, self.horizons)

    def showpiece(self, teams: Sequence[Team]) -> tuple[Ints, Floats]:
        """The last rows of the longest run, and one free run over them."""
        _, first, end = self._all[np.argmax(self._all[:, 2] - self._all[:, 1])]
        origin = max(first + min(WATCHED, max((end - first) // 2, FEWEST_WATCHED)), end - 1000)
        run = self._blended(teams, np.array([[origin, first, end]]), np.arange(1, end - origin + 1))[0]
        return np.arange(origin, end), np.where(self._folds.part[origin:end, None] == NEVER, np.nan, run)

    def _holders(self, cells: Cells, windows: Ints, horizons: Ints) -> Floats:
        course, parts = self._course._replace(free=int(horizons[-1])), np.array_split(windows, len(windows) // 96 + 1)
        runs = np.concatenate([cells.run(course, part)[:, :, horizons - 1] for part in parts], axis=1)
        first = self._folds.part[np.minimum(windows[:, :1] + horizons - 1, windows[:, 2:] - 1)]
        return np.take_along_axis(runs, (first + np.arange(2)[:, None, None])[..., None] % self._folds.members, 0)

    def _blended(self, teams: Sequence[Team], windows: Ints, horizons: Ints) -> Floats:
        return np.sum([team.share * self._holders(team.stack, windows, horizons).mean(0) for team in teams], axis=0)


def blend(pairs: Floats, truth: Floats, allowed: Bools) -> Floats:
    """[kinds, outputs]: the shares of the `allowed` kinds, whose answers are [kinds, 2, origins, horizons, outputs].

    The later half of the horizons decides, since it is free runs that the model is for.
    """
    late, shares = truth.shape[1] // 2, np.zeros(allowed.shape)
    for j, kinds in enumerate(allowed.T):
        answers, wanted = pairs[kinds][:, :, :, late:, j], truth[:, late:, j]
        scored = np.isfinite(wanted)
        worth = min(independent(wanted[:, 0] - kind[:, :, 0].mean(0)) for kind in answers) / scored.sum()
        shares[kinds, j] = blend_numbers(answers[:, :, scored, None], wanted[scored, None], 2, worth)
    return shares


def beats_the_last(pairs: Floats, truth: Floats) -> Bools:
    """[kinds, outputs]: whether a kind is credibly better than the last one, late in a run. The last one itself is."""
    squares = ((pairs.mean(1) - truth) ** 2)[:, :, 2 * truth.shape[1] // 3]
    better = np.ones(squares.shape[::2], bool)
    for kind, j in np.ndindex(len(pairs) - 1, truth.shape[2]):
        gains = (squares[-1] - squares[kind])[np.isfinite(squares[-1, :, j]), j]
        better[kind, j] = gains.mean() > 2 * gains.std() / np.sqrt(independent(gains))
    return better


def mixed(shares: Floats, pairs: Floats) -> Floats:
    """[2, origins, horizons, outputs]"""
    return (shares[:, None, None, None] * pairs).sum(0)
