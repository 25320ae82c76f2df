"""Pass/fail and fault types as targets."""

import numpy as np
import pytest


def faults(size, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(size, 3))
    odds = np.exp(np.c_[2 * x[:, 0], x[:, 1] ** 2 - 1, np.zeros(size), 3 * x[:, 2] - 6])
    chances = odds / odds.sum(1, keepdims=True)
    drawn = (rng.random((size, 1)) > chances.cumsum(1)).sum(1)
    return x, np.array(["scratch", "dent", "fine", "rare"])[drawn], chances


@pytest.fixture(scope="module")
def sorted_by_class(fit):
    x, y, _ = faults(1000, 0)
    order = np.argsort(y)[::-1]
    return fit(x[order], y[order])


def test_probabilities_are_near_the_true_ones_even_for_a_rare_class(sorted_by_class):
    x, _, chances = faults(4000, 1)
    answer = sorted_by_class.ask(x).select(f"y_p_{name}" for name in ("scratch", "dent", "fine", "rare")).to_numpy()
    assert np.allclose(answer.sum(1), 1)
    assert np.abs(answer - chances).mean() < 0.04
    assert answer[:, 3].mean() == pytest.approx(chances[:, 3].mean(), rel=0.4)


def test_the_chance_of_being_wrong_comes_true(sorted_by_class):
    x, y, _ = faults(4000, 1)
    answer = sorted_by_class.ask(x)
    assert answer["y_error"].mean() == pytest.approx(np.mean(answer["y"].to_numpy() != y), abs=0.04)


@pytest.mark.parametrize("level", [0.8, 0.9, 0.99])
def test_label_sets_hold_the_truth_as_often_as_stated(sorted_by_class, level):
    x, y, _ = faults(4000, 1)
    sets = sorted_by_class.ask(x, level)["y_set"].to_list()
    held = np.mean([truth in labels for truth, labels in zip(y, sets, strict=True)])
    assert abs(held - level) < 3.5 * np.sqrt(level * (1 - level) / 800)


def test_check_sees_swapped_labels(sorted_by_class):
    x, y, _ = faults(500, 2)
    table = {f"x{j}": x[:, j] for j in range(3)}
    assert sorted_by_class.model.check(table | {"y": y}).passed
    assert not sorted_by_class.model.check(table | {"y": np.roll(y, 1)}).passed


def test_zero_and_one_are_classes_and_a_class_may_have_one_row(fit):
    x = np.random.default_rng(0).normal(size=60)
    assert fit(x, (x > 0).astype(int)).ask([-1.0, 1.0])["y"].to_list() == [0, 1]
    lone = fit(x, np.where(np.arange(60) == 7, "odd", np.where(x > 0, "high", "low")))
    assert lone.ask([-1.0, 1.0])["y"].to_list() == ["low", "high"]


def test_check_sees_a_new_label_that_comes_in_one_block(fit):
    x = np.random.default_rng(0).normal(size=400)
    y = np.where(x > 0, "high", "low").astype(object)
    model = fit(x[:100], y[:100].tolist()).model
    y[100:160] = "odd"
    result = model.check({"x0": x[100:], "y": y[100:].tolist()})
    assert not result.passed
    assert "In 60 of the rows" in str(result)
