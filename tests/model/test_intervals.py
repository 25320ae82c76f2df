"""Intervals hold what they claim, and no more than that."""

import numpy as np
import polars as pl
import pytest

import kennfeld as kf


def surface(x):
    return 2 * np.sin(x[:, 0]) + x[:, 0] * x[:, 1]


@pytest.fixture(scope="module")
def uneven(fit):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (12_000, 2))
    y = surface(x) + (0.2 + 0.25 * (x[:, 0] + 2)) * rng.normal(size=len(x))
    return fit(x[:2000], y[:2000]), x[2000:], y[2000:]


@pytest.mark.parametrize("level", [0.8, 0.9, 0.95, 0.99])
def test_coverage_is_the_stated_one_overall_and_in_each_region(uneven, level):
    fitted, x, y = uneven
    inside, chance = fitted.inside(x, y, level), np.sqrt(level * (1 - level) / 2000)
    assert abs(inside.mean() - level) < 3.5 * chance
    for region in np.array_split(np.argsort(x[:, 0]), 3):
        assert abs(inside[region].mean() - level) < 7 * chance


def test_expected_error_is_near_the_true_noise_in_each_half_of_a_small_table(fit):
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, 150)
    fitted = fit(x, np.sin(3 * x) + np.where(x < 0, 0.1, 2) * rng.normal(size=150))
    assert 0.07 < fitted.ask(np.linspace(-0.9, -0.2, 50))["y_error"].median() < 0.2
    assert 1.5 < fitted.ask(np.linspace(0.2, 0.9, 50))["y_error"].median() < 2.7


def test_skewed_noise_gets_a_skewed_interval(fit):
    rng = np.random.default_rng(2)
    x = rng.uniform(-2, 2, (5000, 2))
    y = surface(x) + rng.exponential(1, len(x))
    answer = fit(x[:800], y[:800]).ask(x[800:])
    assert (answer["y_high"] - answer["y"]).mean() > 1.6 * (answer["y"] - answer["y_low"]).mean()
    assert 0.02 < np.mean(y[800:] < answer["y_low"].to_numpy()) < 0.08
    assert 0.02 < np.mean(y[800:] > answer["y_high"].to_numpy()) < 0.08


def test_the_interval_widens_where_rows_are_thin(fit):
    rng = np.random.default_rng(3)
    x = np.r_[rng.uniform(0, 3, 300), rng.uniform(3, 8, 5)]
    fitted = fit(x, np.sin(2 * x) + 0.1 * rng.normal(size=len(x)))
    dense, thin = (fitted.ask(np.linspace(*ends, 40))["y_error"].mean() for ends in ((0.5, 2.5), (4, 8)))
    assert dense < 0.13
    assert thin > 2 * dense


def test_a_missing_input_widens_the_interval_unless_another_stands_in(boiler):
    def coverage_and_error(rows):
        answer = boiler.model.predict(rows)
        inside = (answer["steam_low"] <= boiler.fresh["steam"]) & (boiler.fresh["steam"] <= answer["steam_high"])
        return inside.mean(), answer["steam_error"].mean()

    _, whole = coverage_and_error(boiler.fresh)
    errors = {}
    for gone in (["damper"], ["fuel"], ["fuel", "air"]):
        coverage, errors[len(gone), gone[0]] = coverage_and_error(boiler.fresh.with_columns(**dict.fromkeys(gone)))
        assert coverage > 0.85
    assert errors[1, "damper"] > 1.3 * whole
    assert whole < errors[1, "fuel"] < errors[2, "fuel"] / 2


def test_a_level_that_the_rows_have_not_earned_says_how_many_are_needed(fit):
    x = np.random.default_rng(0).normal(size=15)
    fitted = fit(x, x + np.sin(9 * x))
    assert np.isfinite(fitted.ask([0.0], 0.9)["y_high"][0])
    with pytest.raises(kf.InputError, match="at least 99 held-out rows"):
        fitted.ask([0.0], 0.99)


@pytest.mark.parametrize("rows", [1, 2, 5])
def test_too_few_rows_are_refused_with_the_number_needed(fit, rows):
    with pytest.raises(kf.InputError, match="at least 10"):
        fit(np.sin(np.arange(rows)), np.cos(np.arange(rows)))


def test_a_count_is_never_predicted_below_zero(fit):
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 2, 1200)
    counts = rng.poisson(np.exp(x))
    fitted = fit(x[:200], counts[:200])
    assert fitted.ask(np.linspace(-9, 2, 200)).select("y", "y_low").to_numpy().min() == 0
    assert fitted.ask([-2.5])["y_low"][0] == 0
    assert fitted.inside(x[200:], counts[200:]).mean() > 0.87


def test_levels_with_one_row_do_not_narrow_the_intervals_of_the_others():
    coverage = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        grade, x = rng.integers(0, 40, 1200), rng.uniform(size=1200)
        y = rng.normal(size=40)[grade] + x + 0.1 * rng.normal(size=1200)
        table = pl.DataFrame({"grade": [f"G{i}" for i in grade], "x": x, "y": y})
        answer = kf.fit(table[:200], "y", n_jobs=1).predict(table[200:])
        coverage.append(table[200:]["y"].is_between(answer["y_low"], answer["y_high"]).mean())
    assert 0.86 < np.mean(coverage) < 0.97


def test_a_straight_line_is_not_trusted_far_past_the_history(fit):
    rng = np.random.default_rng(0)
    x = rng.uniform(150, 200, 60)
    near, far = fit(x, x + rng.normal(size=60)).ask([175.0, 443.0])["y_error"]
    assert near < 1.5 < 30 < far


@pytest.mark.parametrize(("shift", "walled"), [(0, True), (-0.1, False)])
def test_zero_is_a_floor_if_rows_crowd_towards_it_and_none_passes(fit, shift, walled):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 700)
    fitted = fit(x, np.abs(1.5 + x + 0.6 * rng.normal(size=700)) + shift)
    assert (fitted.ask([-1.0, -3.0], 0.99)["y_low"].min() == 0) == walled


def test_intervals_hold_between_the_levels_of_a_noise_free_design(fit):
    rng = np.random.default_rng(0)
    grid = rng.permutation(np.array(np.meshgrid(*[np.linspace(0, 1, 6)] * 3)).reshape(3, -1).T)
    between = rng.uniform(size=(1000, 3))
    on_grid, truth = (np.sin(3 * x[:, 0]) + x[:, 1] ** 2 * x[:, 2] for x in (grid, between))
    fitted = fit(grid, on_grid)
    assert fitted.inside(between, truth).mean() > 0.85
    assert fitted.ask(between)["y_error"].mean() < 0.05 * truth.std()
