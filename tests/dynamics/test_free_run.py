"""Fitting and simulating: dead time, gaps, periods, bands and divergence."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import kennfeld as kf
from kennfeld._dynamics.record import Taps, all_windows, course_of
from kennfeld._model.dynamic.log import read_log
from kennfeld._table import Column, Schema, as_table


def rmse(run, table):
    return ((run["level"] - table["level"]) ** 2).mean() ** 0.5


def test_a_long_free_run_is_as_good_as_the_noise_allows_and_its_band_is_honest(tank, model):
    new = tank.history(1500, 1)
    run, truth = model.simulate(new[:50], new[50:].drop("level")), new["level"][50:]
    assert run.columns == ["level", "level_error", "level_low", "level_high", "familiarity", "known", "diverged"]
    assert rmse(run, new[50:]) < 1.2 * tank.noise
    assert 0.85 < ((run["level_low"] < truth) & (truth < run["level_high"])).mean() < 0.97
    assert run["known"].mean() > 0.95 and not run["diverged"].any()


def test_the_summary_gives_dead_times_and_free_run_errors_beside_both_rivals(tank, model):
    target = model.summary.targets["level"]
    assert target.dead_time == {"valve": tank.delay, "draw": 0} and model.summary.period == 10
    first, last = target.by_horizon[0], target.by_horizon[-1]
    assert first.horizon == 1 and last.horizon >= 250 and last.unchanged_error > 5 * first.unchanged_error
    assert 0.8 * tank.noise < last.error < 1.4 * tank.noise < last.linear_error / 4
    assert "nothing changes" in str(model) and "one every 10 s" in str(model)


def test_future_targets_are_never_read(tank, model):
    new = tank.history(200, 2)
    assert model.simulate(new[:50], new[50:].with_columns(level=99.0)).equals(model.simulate(new[:50], new[50:, :3]))


def test_the_shortest_past_works_and_has_no_narrower_a_band(tank, model):
    new, least = tank.history(200, 2), model.summary.least_past
    short, full = model.simulate(new[60 - least : 60], new[60:]), model.simulate(new[:60], new[60:])
    assert least < 12 and rmse(short, new[60:]) < 2 * tank.noise and short["level_error"][0] >= full["level_error"][0]
    with pytest.raises(kf.InputError, match=f"has {least - 1} rows, and this model needs at least {least}"):
        model.simulate(new[61 - least : 60], new[60:])


def test_pandas_comes_back_with_the_index_of_the_future(tank, model):
    new = tank.history(80, 2).to_pandas().set_index("at")
    assert model.simulate(new[:50], new[50:]).index.equals(new.index[50:])
    assert list(model.plan(new, hit={"level": 4}, vary="valve", horizon=3).moves.index) == [0, 1, 2]


def test_inputs_beyond_the_history_are_unknown_with_a_wider_band(tank, model):
    usual, wild = (model.simulate(tank.resting(2.5), {"valve": [valve] * 40, "draw": 0.5}) for valve in (3.0, 9.0))
    assert usual["known"].all() and not wild["known"][tank.delay :].any()
    assert wild["level_error"][-1] > 3 * usual["level_error"][-1]


def test_a_run_that_leaves_the_range_far_behind_is_flagged_from_there_on(tank, model):
    run = model.simulate(tank.resting(2.5), {"valve": [1e9] * 40 + [2.5] * 200, "draw": 0.5})
    first = run["diverged"].arg_max()
    assert tank.delay <= first < 40 and run["diverged"][first:].all() and not run["known"][first:].any()
    assert np.isfinite(run.drop("known", "diverged").to_numpy()).all()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda new: (new[:100:2], new[100:]),
            "The past has a row every 20 s, but the model learned from one every 10 s",
        ),
        (lambda new: (new[:100], new[100::3]), "The future has a row every 30 s"),
        (lambda new: (pl.concat([new[:90], new[96:100]]), new[100:]), "4 rows since the gap"),
        (lambda new: (new[:100], pl.concat([new[100:120], new[125:]])), "Line 21 of the future does not follow"),
        (lambda new: (new[:100], new[110:]), "must start one row after the end of the past"),
        (lambda new: (new[:100], new[100:].with_columns(draw=None)), "In line 1 of the future, draw is missing"),
        (lambda new: (new[:100].with_columns(level=None), new[100:]), "no value for 'level'"),
        (lambda new: (new[:100].with_columns(valve=None), new[100:]), "last row of the past .* valve is missing"),
        (lambda new: (new[:100].drop("level"), new[100:]), "no column 'level'"),
        (lambda new: (new[:0], new[100:]), "no rows"),
        (lambda new: (new[:100], new[:0]), "must have 1 to"),
    ],
)
def test_a_wrong_past_or_future_is_named(tank, model, spoil, message):
    with pytest.raises(kf.InputError, match=message):
        model.simulate(*spoil(tank.history(150, 2)))


def test_check_passes_on_the_same_plant_and_fails_after_a_leak(tank, model):
    assert model.check(tank.history(800, 3)).passed
    leaking = model.check(tank.history(800, 3, load=-0.3))
    assert not leaking.passed and "lower than predicted" in leaking.reasons[0]


def test_a_slow_linear_plant_sampled_fast_in_two_joined_runs_comes_out_at_the_noise():
    """One step ahead, "nothing changes" is nearly perfect here. The second run restarts the clock, at another level."""
    rng = np.random.default_rng(0)

    def run(rows, start):
        valve = np.repeat(rng.uniform(-1, 1, rows), rng.integers(30, 200, rows))[:rows]
        level = lfilter([0.0125], [1, -0.9875], np.append(np.zeros(25), valve[:-25]), zi=[start])[0]
        return pl.DataFrame({"t": 0.5 * np.arange(rows), "valve": valve, "level": rng.normal(level, 0.02)})

    model, new = kf.fit_dynamic(pl.concat([run(1300, 0), run(1200, 1)]), "level", time="t", n_jobs=1), run(1000, 0)
    target = model.summary.targets["level"]
    assert abs(target.dead_time["valve"] - 25) <= 3 and "2 runs" in model.findings[-1]
    assert target.by_horizon[0].unchanged_error < 0.035 and target.unchanged_error > 0.3
    assert rmse(model.simulate(new[:50], new[50:]), new[50:]) < 0.022 and target.error < 1.05 * target.linear_error


def test_short_batches_a_category_and_sparse_measurements_are_learned(tank):
    rng, parts = np.random.default_rng(0), []
    for batch in range(16):
        grade = "AB"[batch % 2]
        part = tank.run(np.repeat(rng.uniform(0, 5, 7), 10), 1.0 * (grade == "B"), batch).drop("at", "draw")
        parts.append(part.with_columns(batch=batch, grade=pl.lit(grade), design=7.0))
    table = pl.concat(parts[:14]).with_columns(level=pl.when(pl.int_range(pl.len()) % 2 == 0).then("level"))
    model = kf.fit_dynamic(table, "level", group="batch", n_jobs=1)
    assert all(rmse(model.simulate(part[:20], part[20:]), part[20:]) < 0.1 for part in parts[14:])
    assert model.plan(parts[-1], hit={"level": 3}).moves.select("grade", "design").row(0) == ("B", 7.0)
    for name, message in ("grade", "is a category"), ("design", "never changed"):
        with pytest.raises(kf.InputError, match=message):
            model.plan(parts[-1], hit={"level": 3}, vary=name)
    with pytest.raises(kf.InputError, match="change of group"):
        model.simulate(pl.concat([parts[14], parts[15][:3]]), parts[15][3:])
    with pytest.raises(kf.InputError, match="past ends in batch 14, but the future is in batch 15"):
        model.simulate(parts[14], parts[15])
    with pytest.raises(kf.InputError, match="never had grade at 'C'"):
        model.plan(parts[-1], hit={"level": 3}, fix={"grade": "C"})


def test_unrelated_random_walks_show_no_skill_and_earn_no_go():
    walks = np.random.default_rng(0).normal(size=(2, 700)).cumsum(1)
    model = kf.fit_dynamic({"valve": walks[0], "level": walks[1]}, "level", n_jobs=1)
    assert not model.summary.targets["level"].has_skill
    assert (
        model.plan({"valve": walks[0, :300], "level": walks[1, :300]}, hit={"level": walks[1, 299] + 2}).verdict != "go"
    )


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table[:60], "needs 100"),
        (lambda table: table.filter(pl.int_range(pl.len()) % 5 > 0), "unbroken runs"),
        (lambda table: table.with_columns(level=pl.lit("high")), "holds text"),
        (lambda table: table.with_columns(at=pl.col("at").first()), "never advances"),
        (lambda table: table.with_columns(valve=1.0, draw=2.0), "No input varies"),
    ],
)
def test_a_table_that_cannot_teach_dynamics_is_refused(tank, spoil, message):
    with pytest.raises(kf.InputError, match=message):
        kf.fit_dynamic(spoil(tank.history(400, 0)), "level", time="at")


def test_rows_at_another_period_are_not_joined_to_the_rest(tank):
    table = tank.history(300, 0)
    slower = table[200::2].with_columns(pl.col("at") + timedelta(days=1))
    log = read_log(
        Schema((Column("valve"),), (Column("level"),), "at", dated=True), as_table(pl.concat([slower, table[:200]]))
    )
    assert log.period == 10 and np.diff(log.record.runs).ravel().tolist() == [200] + [1] * 50


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.sets(st.integers(1, 119), max_size=6), st.sets(st.integers(1, 119), max_size=3), st.integers(0, 9), st.booleans()
)
def test_no_lag_and_no_window_spans_a_gap_or_a_change_of_group(gaps, changes, lag, shuffled):
    """The input is the number of the true run, so any mixing shows."""
    gap, change = (np.isin(np.arange(120), list(rows)).cumsum() for rows in (gaps, changes))
    table = pl.DataFrame({"t": np.arange(120) + 2 * gap, "g": change, "run": gap + change, "y": np.arange(120.0)})
    table = table.sample(fraction=1, shuffle=True, seed=0) if shuffled else table
    record = read_log(Schema((Column("run"),), (Column("y"),), "t", "g"), as_table(table)).record
    taps = Taps(np.array([0]), np.array([lag]))
    assert len(record.runs) == len(gaps | changes) + 1
    assert (course_of(record, taps, 5).drives == record.inputs).all()
    for origin, first, end in all_windows(record, taps):
        assert first < origin < end and np.ptp(record.inputs[first - lag : end]) == 0
