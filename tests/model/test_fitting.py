"""Fitting and predicting as a user meets them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import kennfeld as kf


def test_the_error_is_near_the_noise_and_far_below_a_linear_models(boiler):
    miss = boiler.model.predict(boiler.fresh)["steam"] - boiler.fresh["steam"]
    summary = boiler.model.summary.targets["steam"]
    assert miss.std() < 1.12
    assert 0.9 < summary.error < 1.2 < 1.8 < summary.linear_error < summary.constant_error
    assert 0.85 < summary.coverage < 0.95
    assert summary.importance["shift"] < 0.001 < summary.importance["supplier"] < summary.importance["fuel"]


def test_a_few_faulty_rows_do_not_bend_the_prediction(fit):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (1300, 3))
    truth = 2 * np.sin(x[:, 0]) + x[:, 1] * x[:, 2]
    faults = (rng.random(300) < 0.04) * rng.choice([-4, 4], 300)
    fitted = fit(x[:300], truth[:300] + 0.2 * rng.normal(size=300) + faults)
    assert np.sqrt(np.mean((fitted.ask(x[300:])["y"].to_numpy() - truth[300:]) ** 2)) < 0.12


def test_a_cliff_that_few_rows_show_is_not_taken_for_faulty_rows(fit):
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(2000, 3))
    fitted = fit(x, np.sin(3 * x[:, 0]) + x[:, 1] - 3 * (x[:, 2] > 0.97) + 0.05 * rng.normal(size=2000))
    above, below = fitted.ask([[0.5, 0.5, 0.9], [0.5, 0.5, 0.99]])["y"]
    assert above - below == pytest.approx(3, abs=0.5)


def test_a_target_that_is_mostly_zero_keeps_its_mean(fit):
    rng = np.random.default_rng(1)
    x = rng.uniform(size=(1500, 3))
    y = (rng.random(1500) < 0.2 * x[:, 0]) * rng.exponential(10, 1500)
    assert fit(x, y).ask(x)["y"].mean() == pytest.approx(y.mean(), rel=0.15)


def test_under_skewed_noise_the_prediction_is_the_mean_and_not_the_median(fit):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (3000, 2))
    mean = np.exp(0.6 * np.sin(2 * x[:, 0]) + 0.3 * x[:, 1])
    fitted = fit(x, mean * rng.lognormal(-0.32, 0.8, len(x)))  # Its median is 0.73 of its mean.
    assert fitted.ask(x)["y"].sum() / mean.sum() == pytest.approx(1, abs=0.05)


def test_the_levels_of_a_designed_experiment_may_act_in_any_order(fit):
    rng = np.random.default_rng(0)
    x = np.c_[rng.integers(0, 12, 900), rng.integers(0, 4, 900), rng.uniform(size=900)]
    y = rng.normal(size=(12, 4))[x[:, 0].astype(int), x[:, 1].astype(int)] + x[:, 2]
    fitted = fit(x[:600], y[:600] + 0.05 * rng.normal(size=600))
    assert np.sqrt(np.mean((fitted.ask(x[600:])["y"].to_numpy() - y[600:]) ** 2)) < 0.05


def test_columns_and_levels_match_by_name_and_pandas_keeps_its_index(boiler):
    rows = boiler.fresh.head(20)
    frame = pd.DataFrame(rows.to_dict(as_series=False), index=range(100, 120)).iloc[:, ::-1]
    answer = boiler.model.predict(frame.assign(note="x", supplier=frame["supplier"].str.upper() + " "))
    assert list(answer.columns) == ["steam", "steam_error", "steam_low", "steam_high", "familiarity", "known"]
    assert answer.index.equals(frame.index)
    assert np.array_equal(answer["steam"], boiler.model.predict(rows)["steam"])
    with pytest.raises(kf.InputError, match="'damper'"):
        boiler.model.predict(rows.drop("damper"))


def test_an_answer_does_not_depend_on_its_company(boiler):
    many = pl.concat([boiler.fresh] * 4)
    many[9000, "fuel"] = 500.0
    together = boiler.model.predict(many)
    for row in (0, 9000, 11_999):
        assert np.allclose(boiler.model.predict(many[row]).to_numpy(), together[row].to_numpy(), rtol=1e-5)


def test_eight_threads_get_the_same_answers_as_one(boiler):
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(boiler.model.predict, [boiler.fresh.head(500)] * 16))
    assert all(answer.equals(answers[0]) for answer in answers)


def test_overlapping_predictions_give_the_blas_its_threads_back(boiler):
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(4) as pool:
        list(pool.map(boiler.model.predict, [boiler.fresh[:size] for size in (900, 3000, 1500) * 4]))
        assert {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"} == {2}


def test_one_seed_gives_one_file_with_any_number_of_workers(boiler, tmp_path):
    files = []
    for seed, n_jobs in ((0, 1), (0, 2), (0, 8), (1, 1)):
        kf.fit(boiler.history.head(60), "steam", seed=seed, n_jobs=n_jobs).save(tmp_path / "model.kf")
        files.append((tmp_path / "model.kf").read_bytes())
    assert files[0] == files[1] == files[2] != files[3]


@pytest.mark.parametrize(
    ("x_scale", "x_offset", "y_scale", "y_offset"), [(1, 1e8, 1e-6, 0), (1e-9, 0, 1, 1e6), (1e30, 0, 1e-30, 0)]
)
def test_units_do_not_change_the_quality(fit, x_scale, x_offset, y_scale, y_offset):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (400, 2))
    truth = np.sin(2 * x[:, 0]) + x[:, 1]
    fitted = fit(x[:100] * x_scale + x_offset, (truth[:100] + rng.normal(0, 0.02, 100)) * y_scale + y_offset)
    answer = fitted.ask(x[100:] * x_scale + x_offset)
    assert np.std((answer["y"].to_numpy() - y_offset) / y_scale - truth[100:]) < 0.02
    assert answer["known"].mean() > 0.95


def test_several_targets_with_gaps_in_targets_and_inputs():
    rng = np.random.default_rng(0)
    a, b = rng.uniform(-1, 1, (2, 300))

    def gaps(values, share):
        return np.where(rng.random(300) < share, np.nan, values + 0.02 * rng.normal(size=300))

    table = {"a": a, "b": gaps(b, 0.2), "sum": gaps(a + b, 0.3), "square": gaps(a * a, 0.5), "ok": a > 0}
    model = kf.fit(table, ["sum", "square", "ok"], n_jobs=1)
    answer = model.predict({"a": [0.5, 0.5], "b": [-0.2, None]})
    assert answer.select("sum", "square").row(0) == pytest.approx((0.3, 0.25), abs=0.05)
    assert answer["ok"].to_list() == answer["known"].to_list() == [True, True]
    assert answer["sum_error"][0] < 0.1 < 0.35 < answer["sum_error"][1]
    assert answer["problem"].to_list() == [None, "b is missing"]


def test_progress_only_rises_and_can_stop_the_fit(boiler):
    shares = []
    kf.fit(boiler.history.head(40), "steam", progress=lambda stage, done: shares.append(done))
    assert (np.diff(shares) > -1e-9).all()
    assert shares[-1] == pytest.approx(1)

    def interrupt(stage, done):
        if done > 0.05:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        kf.fit(boiler.history, "steam", progress=interrupt)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "staem"}, "Did you mean 'steam'"),
        ({"target": "pressure"}, "never changes"),
        ({"target": "steam", "inputs": ["pressure"]}, "No input varies"),
        ({"target": "steam", "seed": -1}, "seed"),
        ({"target": "steam", "groups": "shift"}, "Did you mean 'group'"),
        ({"target": "steam", "n_jobs": 0}, "n_jobs"),
        ({"target": "steam", "familiarity": "papers"}, "Did you mean 'paper'"),
    ],
)
def test_wrong_arguments_are_named(boiler, options, message):
    with pytest.raises(kf.InputError, match=message):
        kf.fit(boiler.history, **options)


def test_a_target_may_not_take_the_name_of_an_output(boiler):
    with pytest.raises(kf.InputError, match="two columns called 'known'"):
        kf.fit(boiler.history.rename({"steam": "known"}), "known")


def test_check_passes_on_fresh_rows(boiler):
    result = boiler.model.check(boiler.fresh)
    assert result.passed
    assert 0.86 < result.targets["steam"].coverage < 0.94
    assert result.unknown < 0.025


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (pl.col("steam") - 1.5, "steam has drifted: it is 1.[45].* lower"),
        (pl.col("steam") + 3 * (pl.col("air") * 99).sin(), "steam is missed by"),
        (pl.col("pressure") + 1, "100 % of the rows lie in unknown territory"),
    ],
)
def test_check_fails_on_drift_and_says_what_changed(boiler, change, reason):
    result = boiler.model.check(boiler.fresh.with_columns(change))
    assert not result.passed
    assert pl.Series(result.reasons).str.contains(reason).any(), result.reasons


def test_the_history_in_a_table_that_has_grown_does_not_hide_drift(boiler):
    newer = boiler.fresh.head(40).with_columns(pl.col("steam") + 2)
    result = boiler.model.check(pl.concat([boiler.history, newer]))
    assert (result.passed, result.rows) == (False, 40)
    assert "Passed over 500" in str(result)


@pytest.mark.parametrize(("noise", "members"), [(0.01, 20), (0.5, 10)])
def test_a_small_precise_table_gets_more_members_and_its_intervals_hold(fit, noise, members):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (2200, 2))
    y = np.sin(2 * x[:, 0]) + x[:, 0] * x[:, 1] + noise * rng.normal(size=len(x))
    fitted = fit(x[:200], y[:200])
    assert len(fitted.model.trust.forecast(x[:1]).members) == members
    assert 0.85 < fitted.inside(x[200:], y[200:]).mean() < 0.96
