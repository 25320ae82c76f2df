"""Logs that invite a wrong model: feedback, chance, categories and indexes."""

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

import kennfeld as kf
from kennfeld._dynamics.delays import find_delays
from kennfeld._dynamics.feedback import find_feedback
from kennfeld._dynamics.record import Record


def record(valve, level):
    return Record(valve[:, None], level[:, None], np.array([[0, len(valve)]]))


def under_pi(set_values=(0.0,), rows=600, seed=3, gain=1.0, reset=0.15):
    """The true gain is +1."""
    rng, valve, measured, level, load, total = np.random.default_rng(seed), [0.0], [0.0], 0.0, 0.0, 0.0
    for wanted in np.repeat(set_values, rows // len(set_values))[1:]:
        load = 0.97 * load + rng.normal(0, 0.2)
        level += (valve[-1] + load - level) / 5
        measured.append(rng.normal(level, 0.01))
        total += reset * (wanted - measured[-1])
        valve.append(total + gain * (wanted - measured[-1]))
    return np.round(50 + np.array(valve), 1), np.round(20 + np.array(measured), 2)


def test_a_log_under_a_controller_at_one_set_value_earns_no_move(tmp_path):
    log = pl.DataFrame(dict(zip(["valve", "level"], under_pi(), strict=True)))
    kf.fit_dynamic(log, "level", n_jobs=1).save(tmp_path / "loop.kf")
    model = kf.load(tmp_path / "loop.kf")
    plan, target = model.plan(log, hit={"level": 20.2}), model.summary.targets["level"]
    assert plan.verdict == "none" and "moved in answer to level" in plan.reason
    assert not target.has_skill and target.dead_time["valve"] > 0
    assert not model.simulate(log, {"valve": [50.0] * 5})["known"].any()


def test_steps_of_the_set_value_earn_a_move_in_the_right_direction():
    log = pl.DataFrame(dict(zip(["valve", "level"], under_pi((0.0, 6.0, -4.0, 4.0, -6.0, 0.0)), strict=True)))
    plan = kf.fit_dynamic(log, "level", n_jobs=1).plan(log, hit={"level": 22.0})
    assert plan.verdict in ("go", "trial") and plan.moves["valve"][0] > log["valve"][-1]


def test_a_purely_proportional_controller_earns_no_go():
    _, level = under_pi(reset=0)
    log = {"valve": 70 - level, "level": level}
    plan = kf.fit_dynamic(log, "level", n_jobs=1).plan(log, hit={"level": 20.2})
    assert plan.verdict == "trial" and "opposite sign" in plan.reason


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("fault", ["none", "late", "coarse", "noisy", "saturated", "sampled slowly"])
@pytest.mark.parametrize("set_values", [(0.0,), (0.0, 2.0, -1.0)])
def test_a_controller_is_found_with_its_direction(set_values, fault, sign):
    valve, level = under_pi(set_values, rows=1800)
    valve, level = {
        "none": (valve, level),
        "late": (valve[:-1], level[1:]),
        "coarse": (np.round(2 * valve), level),
        "noisy": (np.random.default_rng(0).normal(valve, 0.2), level),
        "saturated": (valve.clip(49, 51), level),
        "sampled slowly": (valve[::4], level[::4]),
    }[fault]
    assert find_feedback(record(sign * valve, level)).answers.item() == -sign


def test_an_operator_who_answers_lab_results_is_found():
    rng, valve, level = np.random.default_rng(0), np.zeros(1500), np.zeros(1500)
    load = lfilter([0.1], [1, -0.995], rng.normal(size=1500))
    for k in range(1, 1500):
        level[k] = level[k - 1] + (valve[k - 1] + load[k] - level[k - 1]) / 10
        valve[k] = valve[k - 1] - (k % 50 == 3) * level[k - 3] * rng.uniform(0.3, 1)
    level[np.arange(1500) % 10 > 0] = np.nan
    assert find_feedback(record(valve, level)).answers.item() == -1


def test_an_input_that_follows_a_measured_disturbance_is_no_feedback():
    rng = np.random.default_rng(0)
    feed = lfilter([0.2], [1, -0.98], rng.normal(size=20_000))
    valve = rng.normal(size=1000).repeat(20) - np.roll(feed, 1)
    level = rng.normal(lfilter([0, 0.1], [1, -0.9], valve + 2 * feed), 0.05)
    found = find_feedback(Record(np.column_stack([valve, feed]), level[:, None], np.array([[0, 90], [90, 20_000]])))
    assert not found.answers.any() and not found.mirrored.any()


@pytest.mark.parametrize("noise", [0, 0.02])
@pytest.mark.parametrize("plant", [([1], [1]), ([0.3], [1, -0.7]), ([1, -0.95], [1, -0.9]), ([1, -0.8], [1, -0.9])])
@pytest.mark.parametrize("signal", ["steps", "white", "smooth"])
def test_direct_feed_through_is_not_taken_for_feedback(signal, plant, noise):
    rng = np.random.default_rng(0)
    white = rng.normal(size=900)
    valve = {"steps": white[:180].repeat(5), "white": white, "smooth": lfilter([0.3], [1, -0.95], white)}[signal]
    log = record(valve, rng.normal(lfilter(*plant, valve), noise))
    found, builds_up = find_feedback(log), sum(plant[0]) / sum(plant[1]) > 1.9 * plant[0][0]
    assert not found.answers.any() and find_delays(log)[0].item() == 0
    assert found.mirrored.item() == (signal != "steps" and not builds_up)


def test_random_walks_that_happen_to_drift_alike_earn_no_move():
    rng = np.random.default_rng(5)
    log = {name: rng.normal(size=600).cumsum() for name in ("valve", "level")}
    model = kf.fit_dynamic(log, "level", n_jobs=1)
    plan = model.plan(log, hit={"level": log["level"][-1] + 1})
    assert "No skill" in str(model) and plan.verdict == "none" and "no clear effect of valve" in plan.reason


def test_a_pandas_index_is_the_group_and_time_and_a_category_shows_its_effect():
    rng = np.random.default_rng(0)
    valve, grade = rng.uniform(0, 1, 40).repeat(10), rng.choice(["A", "B"], 20).repeat(20)
    level = rng.normal(lfilter([0, 0.25], [1, -0.75], valve + (grade == "B")), 0.02)
    log = pl.DataFrame({"run": np.arange(400) // 200, "t": range(400), "valve": valve, "grade": grade, "level": level})
    log = log.to_pandas().set_index(["run", "t"])
    model = kf.fit_dynamic(log, "level", time="t", group="run", n_jobs=1)
    assert model.summary.targets["level"].dead_time == {"valve": 1, "grade": 1} and "2 runs" in model.findings[-1]
    with pytest.raises(kf.InputError, match="change of group"):
        model.simulate(log[150:202], log[202:210])
    with pytest.raises(kf.InputError, match="fit_dynamic has no argument 'grop'"):
        kf.fit_dynamic(log, "level", grop="run")


def test_many_inputs_that_step_together_are_no_feedback():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(60, 15)).repeat(5, axis=0)
    level = rng.normal(lfilter([0, 0, 0.2], [1, -0.8], np.tanh(inputs[:, 0]) + inputs[:, 1] * inputs[:, 2]), 0.02)
    assert not find_feedback(Record(inputs, level[:, None], np.array([[0, 300]]))).answers.any()
