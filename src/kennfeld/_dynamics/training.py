"""From a log to a simulator, and how well that does on rows that its nets never learned from."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from kennfeld._dynamics.bands import HORIZONS, independent, learn_band, rms
from kennfeld._dynamics.linear import find_outlines
from kennfeld._dynamics.members import KINDS, make_folds, train_members
from kennfeld._dynamics.record import FEWEST_WATCHED, WATCHED, Record, all_windows, carried, course_of, spaced
from kennfeld._dynamics.simulator import Scaling, Scores, Simulator, Team, first_taps, sights
from kennfeld._errors import InputError
from kennfeld._net.kernels.rollout import Course
from kennfeld._net.recurrent import Cells
from kennfeld._trust import Crew, train_trust
from kennfeld._trust.blending import blend_numbers
from kennfeld._trust.features import centre_and_scale, learn_features
from kennfeld._trust.folds import NEVER, Folds
from kennfeld._types import Floats, Ints

_ORIGINS = 600
_FEWEST_MISSES = 15
_SHORT_PASTS = (FEWEST_WATCHED, 10)


@dataclass(frozen=True)
class Trained:
    simulator: Simulator
    scores: Scores
    shown: Ints  # The rows of one unbroken stretch,
    held_out: Floats  # and one free run over it. Each row comes from members that never learned from it, or is NaN.


def train_simulator(log: Record, levels: list[int], seed: int, crew: Crew) -> Trained:
    """`levels` counts the levels of each input, with 0 for a number."""
    import scipy.signal  # noqa: F401  Its BLAS must be loaded to be limited.

    outlining, training, drawing, *streams = np.random.SeedSequence(seed).spawn(3 + log.outputs.shape[1])
    with threadpool_limits(1, "blas"):
        moments = [centre_and_scale(column[np.isfinite(column)]) for column in log.outputs.T]
        scaling = Scaling(learn_features(log.inputs, np.array(levels, np.int64)), *np.array(moments).T.copy())
        record = scaling(log)
        long, short = find_outlines(record, outlining, crew.during(0, 0.15))
        folds, windows = make_folds(record, long.free), all_windows(record, long.taps)
        members = train_members(record, long, short, folds, training, crew.during(0.15, 0.7))
        situations = np.hstack([first_taps(long.taps, scaling.features)(log.inputs, log.firsts), log.outputs])
        whole = np.isfinite(situations).all(1) & (np.arange(len(situations)) - log.firsts >= long.taps.longest)
        trust = train_trust(
            situations[whole], levels + [0] * len(streams), timed=True, seed=seed, crew=crew.during(0.7, 0.9)
        )
        exam = _Exam(course_of(record, long.taps, 0), folds, _origins(record, windows, np.random.default_rng(drawing)))
        pairs = np.array([exam.sit(Cells(cells)) for cells in members])
        shares = _blend(pairs, exam.truth)
        teams = tuple(Team(*each) for each in zip(KINDS, members, shares, strict=True) if each[2].any())
        pair = (shares[:, None, None, None] * pairs).sum(0)
        value, spread = pair.mean(0), pair.var(0, ddof=1)
        misses = {past: exam.short_of(teams, past) for past in _SHORT_PASTS} | {WATCHED: exam.truth - value}
        met = np.concatenate([situations[exam.rows, : len(levels)], scaling.outcomes(value)], axis=2)
        bands = tuple(
            learn_band(
                exam.horizons,
                exam.rows,
                {past: each[..., j] for past, each in misses.items()},
                seen.reshape(*exam.rows.shape, -1),
                spread[..., j],
                folds.members,
                streams[j],
                crew.during(0.9 + 0.1 * j / len(streams), 0.9 + 0.1 * (j + 1) / len(streams)),
            )
            for j, seen in enumerate(sights(trust, scaling, met.reshape(exam.rows.size, -1)))
        )
    both = np.hstack([log.inputs, log.outputs])
    ranges = np.array([np.nanmin(both, axis=0), np.nanmax(both, axis=0)])
    rivals = (
        value,
        pairs[KINDS.index("linear")].mean(0),
        np.nan_to_num(carried(record.outputs))[exam.windows[:, :1] - 1],
        0.0,
    )
    scores = Scores(exam.horizons, *(scaling.scale * rms(exam.truth - rival) for rival in rivals))
    shown, held_out = _showpiece(exam, teams, windows)
    return Trained(
        Simulator(scaling, long.delays, teams, bands, trust, ranges), scores, shown, scaling.outcomes(held_out)
    )


class _Exam:
    """Free runs from many origins. A row counts only for the two members that never learned from it."""

    def __init__(self, course: Course, folds: Folds, windows: Ints) -> None:
        self.course, self.folds, self.windows = course, folds, windows
        rows = windows[:, :1] + HORIZONS - 1
        inside, rows = rows < windows[:, 2:], np.minimum(rows, windows[:, 2:] - 1)
        truth = np.where((inside & (folds.part[rows] != NEVER))[..., None], course.measured[rows], np.nan)
        counts = np.isfinite(truth).sum(0).min(1)
        kept = np.minimum.accumulate(counts >= max(_FEWEST_MISSES, counts[0] / 2))
        if not kept.any():
            raise InputError(
                "Too few rows have both a measured target and enough unbroken past to measure the model's error. "
                "Longer runs are needed."
            )
        self.horizons, self.rows, self.truth = HORIZONS[kept], rows[:, kept], truth[:, kept]

    def sit(self, cells: Cells) -> Floats:
        """[2, origins, horizons, outputs]"""
        return self.holders(cells, self.windows, self.horizons)

    def holders(self, cells: Cells, windows: Ints, horizons: Ints) -> Floats:
        course, parts = self.course._replace(free=int(horizons[-1])), np.array_split(windows, len(windows) // 96 + 1)
        runs = np.concatenate([cells.run(course, part)[:, :, horizons - 1] for part in parts], axis=1)
        first = self.folds.part[np.minimum(windows[:, :1] + horizons - 1, windows[:, 2:] - 1)]
        return np.take_along_axis(runs, (first + np.arange(2)[:, None, None])[..., None] % self.folds.members, 0)

    def blended(self, teams: tuple[Team, ...], windows: Ints, horizons: Ints) -> Floats:
        return np.sum([team.share * self.holders(team.stack, windows, horizons).mean(0) for team in teams], axis=0)

    def short_of(self, teams: tuple[Team, ...], past: int) -> Floats:
        """The misses after watching only `past` rows."""
        windows = self.windows[::2].copy()
        windows[:, 1] = np.maximum(windows[:, 1], windows[:, 0] - past)
        return self.truth[::2] - self.blended(teams, windows, self.horizons)


def _origins(record: Record, windows: Ints, rng: np.random.Generator) -> Ints:
    """With a full past, if the runs are long enough; and more of them where outputs are seldom measured."""
    full = windows[windows[:, 0] - windows[:, 1] >= WATCHED]
    count = int(_ORIGINS / max(np.isfinite(record.outputs).mean(0).min(), 0.2))
    return spaced(full if 2 * len(full) > len(windows) else windows, count, rng)


def _blend(pairs: Floats, truth: Floats) -> Floats:
    """[kinds, outputs]. The later half of the horizons decides, since it is free runs that the model is for."""
    late, shares = truth.shape[1] // 2, []
    for j in range(truth.shape[2]):
        answers, wanted = pairs[:, :, :, late:, j], truth[:, late:, j]
        scored = np.isfinite(wanted)
        effective = min(independent(wanted[:, 0] - kind[:, :, 0].mean(0)) for kind in answers)
        shares.append(blend_numbers(answers[:, :, scored, None], wanted[scored, None], 2, effective / scored.sum()))
    return np.array(shares).T.copy()


def _showpiece(exam: _Exam, teams: tuple[Team, ...], windows: Ints) -> tuple[Ints, Floats]:
    """The end of the longest run."""
    _, first, end = windows[np.argmax(windows[:, 2] - windows[:, 1])]
    origin = max(first + min(WATCHED, max((end - first) // 2, FEWEST_WATCHED)), end - 1000)
    run = exam.blended(teams, np.array([[origin, first, end]]), np.arange(1, end - origin + 1))[0]
    return np.arange(origin, end), np.where(exam.folds.part[origin:end, None] == NEVER, np.nan, run)
