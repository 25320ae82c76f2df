"""Rows that are not independent never land on both sides of a split."""

import numpy as np
import pytest
from scipy.signal import lfilter

import kennfeld as kf


def slow(rng, shape, memory):
    keep = 1 - 1 / memory
    return lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.normal(size=(shape[0] + 1000, *shape[1:])), axis=0)[1000:]


@pytest.mark.parametrize("seed", range(3))
def test_unrelated_random_walks_have_no_skill(fit, seed):
    walks = np.random.default_rng(seed).normal(size=(400, 4)).cumsum(0)
    fitted = fit(walks[:, :3], walks[:, 3])
    assert fitted.model.summary.split == "order"
    assert "No skill" in str(fitted.model.summary)


def test_pure_noise_has_no_skill_and_is_not_chased(fit):
    rng = np.random.default_rng(0)
    fitted = fit(rng.normal(size=(200, 5)), rng.normal(size=200))
    assert not fitted.summary.has_skill
    assert fitted.ask(rng.normal(size=(500, 5)))["y"].std() < 0.3


def test_shuffled_near_copies_are_found_and_held_out_whole(fit):
    rng = np.random.default_rng(0)
    batch = rng.permutation(np.repeat(np.arange(40), 25))
    x = rng.normal(size=(40, 4))[batch] + 0.01 * rng.normal(size=(1000, 4))
    fitted = fit(x, rng.normal(size=40)[batch] + 0.02 * rng.normal(size=1000))
    assert "40 batches" in fitted.model.summary.held_out
    assert not fitted.summary.has_skill
    assert fitted.inside(rng.normal(size=(2000, 4)), rng.normal(size=2000)).mean() > 0.8


def test_a_named_group_is_held_out_whole(fit):
    rng = np.random.default_rng(0)
    batch = np.repeat(np.arange(30), 10)
    x = rng.normal(size=(30, 3))[batch] + 0.3 * rng.normal(size=(300, 3))
    fitted = fit(x, rng.normal(size=30)[batch], extra={"heat": batch}, group="heat")
    assert fitted.model.summary.split == "group"
    assert not fitted.summary.has_skill


def test_intervals_hold_on_later_rows_under_hidden_drift(fit):
    coverage = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        x = slow(rng, (750, 3), 15)
        y = 2 * x[:, 0] + np.sin(x[:, 1]) + 0.05 * rng.normal(size=750).cumsum() + 0.1 * rng.normal(size=750)
        fitted = fit(x[:600], y[:600])
        assert fitted.summary.has_skill
        coverage.append(fitted.inside(x[600:], y[600:]).mean())
    assert np.mean(coverage) > 0.83


@pytest.mark.parametrize("order", ["by input", "by target", "grid"])
def test_a_sorted_table_is_not_taken_for_a_log(fit, order):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (225, 2))
    if order == "grid":
        x = np.stack(np.meshgrid(*[np.linspace(-2, 2, 15)] * 2), axis=-1).reshape(-1, 2)
    y = np.sin(4 * x[:, 0]) + x[:, 1] + 0.05 * rng.normal(size=225)
    rows = {"by input": np.argsort(x[:, 0]), "by target": np.argsort(y), "grid": np.arange(225)}[order]
    assert fit(x[rows], y[rows]).model.summary.split == "random"


def test_a_new_recipe_gets_a_wider_interval_than_a_new_age_of_a_known_one(fit):
    rng = np.random.default_rng(0)
    recipes, quirks = rng.uniform(-1, 1, (400, 4)).round(2), 0.5 * rng.normal(size=400)
    recipe, age = np.repeat(np.arange(400), 6), np.tile([1, 2, 3, 4, 5, 6], 400)
    x = np.c_[recipes[recipe], age]
    y = x[:, 0] + np.log(age) + quirks[recipe] + 0.05 * rng.normal(size=len(x))
    old = recipe < 100
    train = rng.permutation(np.flatnonzero(old & (rng.random(len(x)) < 0.8)))
    other_ages = np.setdiff1d(np.flatnonzero(old), train)
    fitted = fit(x[train], y[train])
    assert fitted.inside(x[~old], y[~old]).mean() > 0.84
    assert fitted.ask(x[~old])["y_error"].median() > 2 * fitted.ask(x[other_ages])["y_error"].median()


def test_one_group_is_no_group_and_a_target_may_lie_in_one(fit):
    rng = np.random.default_rng(0)
    x = rng.normal(size=60)
    y = x + 0.1 * rng.normal(size=60)
    assert fit(x, y, extra={"lot": ["A"] * 60}, group="lot").summary.has_skill
    table = {"x": x, "lot": np.arange(60) // 20, "y": y, "z": np.where(np.arange(60) < 20, -y, np.nan)}
    assert kf.fit(table, ["y", "z"], group="lot").predict({"x": 1.0})["z"][0] == pytest.approx(-1, abs=0.2)
