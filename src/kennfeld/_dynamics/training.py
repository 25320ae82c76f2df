"""From a log to a simulator, and how well that does on rows that its nets never learned from."""

from dataclasses import dataclass

import numpy as np

from kennfeld._dynamics.bands import Band, learn_band, rms
from kennfeld._dynamics.exam import Exam, beats_the_last, blend, mixed
from kennfeld._dynamics.linear import find_outlines, runs_away
from kennfeld._dynamics.members import KINDS, make_folds, train_members
from kennfeld._dynamics.record import FEWEST_WATCHED, WATCHED, Record, Taps, carried
from kennfeld._dynamics.simulator import Scaling, Scores, Simulator, Team, first_taps, sights
from kennfeld._errors import InputError
from kennfeld._net.recurrent import Cell, Cells
from kennfeld._trust import Crew, Trust, train_trust
from kennfeld._trust.blas import one_blas_thread
from kennfeld._trust.features import centre_and_scale, learn_features
from kennfeld._trust.folds import Folds
from kennfeld._types import Bools, Floats, Ints

_SHORT_PASTS = (FEWEST_WATCHED, 10)
_UNEXPLAINED = 0.25
"""If free runs miss by this many standard deviations, something unrecorded may drift."""
_EARLY, _FEWEST_EARLY = 0.7, 400


@dataclass(frozen=True)
class Trained:
    simulator: Simulator
    scores: Scores
    shown: Ints  # The rows of one unbroken stretch,
    held_out: Floats  # and one free run over it. Each row comes from members that never learned from it, or is NaN.


def train_simulator(log: Record, levels: list[int], seed: int, crew: Crew) -> Trained:
    """`levels` counts the levels of each input, with 0 for a number."""
    import scipy.signal  # noqa: F401  Its BLAS must be loaded to be limited.

    outlining, training, drawing, trying, banding = np.random.SeedSequence(seed).spawn(5)
    with one_blas_thread():
        moments = [centre_and_scale(column[np.isfinite(column)]) for column in log.outputs.T]
        scaling = Scaling(learn_features(log.inputs, np.array(levels, np.int64)), *np.array(moments).T.copy())
        record = scaling(log)
        long, short = find_outlines(record, outlining, crew.during(0, 0.15))
        folds = make_folds(record, long.free)
        exam = Exam(record, long.taps, folds, np.random.default_rng(drawing))
        if not len(exam.horizons):
            raise InputError(
                "Too few rows have both a measured target and enough unbroken past to measure the model's error. "
                "Longer runs are needed."
            )
        members = train_members(record, long, short, folds, range(folds.members), training, crew.during(0.15, 0.6))
        pairs = np.array([exam.sit(Cells(cells)) for cells in members])
        allowed, later = np.tile(_steady(members)[:, None], len(moments)), None
        shares = blend(pairs, exam.truth, allowed)
        doubtful = rms(exam.truth - mixed(shares, pairs).mean(0))[-1] > _UNEXPLAINED
        if doubtful.any() and (trial := _forward_trial(record, trying, crew.during(0.6, 0.7))):
            shares = blend(pairs, exam.truth, allowed & (beats_the_last(*trial) | ~doubtful | ~allowed[-1]))
            later = rms(trial[1] - mixed(shares, trial[0]).mean(0))
        teams = tuple(Team(*each) for each in zip(KINDS, members, shares, strict=True) if each[2].any())
        acting = first_taps(long.taps, scaling.features)(log.inputs, log.firsts)
        trust = _learn_territory(log, acting, long.taps, levels, seed, crew.during(0.7, 0.9))
        pair = mixed(shares, pairs)
        situations = np.concatenate([acting[exam.rows], scaling.outcomes(pair.mean(0))], axis=2)
        views = sights(trust, scaling, situations.reshape(exam.rows.size, -1))
        bands = _learn_bands(exam, teams, pair, views, later, banding, crew.during(0.9, 1))
    both = np.hstack([log.inputs, log.outputs])
    ranges = np.array([np.nanmin(both, axis=0), np.nanmax(both, axis=0)])
    unchanged = np.nan_to_num(carried(record.outputs))[exam.windows[:, :1] - 1]
    linear = np.minimum(*(rms(exam.truth - answers.mean(0)) for answers in pairs[1:]))
    errors = rms(exam.truth - pair.mean(0)), linear, rms(exam.truth - unchanged), rms(exam.truth)
    scores, (shown, run) = Scores(exam.horizons, *(scaling.scale * each for each in errors)), exam.showpiece(teams)
    return Trained(Simulator(scaling, long.delays, teams, bands, trust, ranges), scores, shown, scaling.outcomes(run))


def _steady(members: list[tuple[Cell, ...]]) -> Bools:
    """For each kind. A linear team that runs away after the exam's longest run is barred, unless all of them do."""
    steady = np.array([cells[0].curved is not None or not any(map(runs_away, cells)) for cells in members])
    return steady | ~steady[1:].any()


def _forward_trial(record: Record, seed: np.random.SeedSequence, crew: Crew) -> tuple[Floats, Floats] | None:
    """Learn everything anew from the early rows, and run on the later ones. Returns the answers and the truth.

    Held-out stretches lie between trained ones, so a net can pass them by using a drifting input as a clock.
    """
    outlining, training, drawing = seed.spawn(3)
    cut = int(_EARLY * len(record.inputs))
    runs = record.runs[record.runs[:, 0] < cut].clip(max=cut)
    early = Record(record.inputs[:cut], record.outputs[:cut], runs, record.sources)
    if np.isfinite(early.outputs).sum(0).min() < _FEWEST_EARLY:
        return None
    long, short = find_outlines(early, outlining, crew.during(0, 0.3))
    exam = Exam(record, long.taps, Folds(2, np.zeros(len(record.inputs), int)), np.random.default_rng(drawing), cut)
    if not len(exam.horizons):
        return None
    members = train_members(early, long, short, make_folds(early, long.free), (0, 3), training, crew.during(0.3, 1))
    return np.array([exam.sit(Cells(cells)) for cells in members]), exam.truth


def _learn_territory(log: Record, acting: Floats, taps: Taps, levels: list[int], seed: int, crew: Crew) -> Trust:
    """Where a target is seldom measured, it is taken to run straight between its measurements."""
    rows = np.arange(len(acting))
    outputs = np.column_stack([np.interp(rows, rows[np.isfinite(y)], y[np.isfinite(y)]) for y in log.outputs.T])
    usable = np.isfinite(log.outputs).any(1) & (rows - log.firsts >= taps.longest)
    return train_trust(
        np.hstack([acting, outputs])[usable], levels + [0] * outputs.shape[1], timed=True, seed=seed, crew=crew
    )


def _learn_bands(
    exam: Exam,
    teams: tuple[Team, ...],
    pair: Floats,
    views: list[Floats],
    later: Floats | None,
    seed: np.random.SeedSequence,
    crew: Crew,
) -> tuple[Band, ...]:
    misses = {past: exam.misses_after(teams, past) for past in _SHORT_PASTS} | {WATCHED: exam.truth - pair.mean(0)}
    spread, count, bands = pair.var(0, ddof=1), len(views), []
    for j, (seen, stream) in enumerate(zip(views, seed.spawn(count), strict=True)):
        own, seen = {past: each[..., j] for past, each in misses.items()}, seen.reshape(*exam.rows.shape, -1)
        part = crew.during(j / count, (j + 1) / count)
        band = learn_band(exam.horizons, exam.rows, own, seen, spread[..., j], len(teams[0].cells), stream, part)
        bands.append(band if later is None else band.allowing_for(later[:, j]))
    return tuple(bands)
