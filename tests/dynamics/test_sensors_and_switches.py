"""Plans with a frozen sensor, a spike, and knobs that take whole numbers."""

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

import kennfeld as kf

STEP = {"vary": ["valve"], "max_step": {"valve": 0.25}}


def loop(tank, model, read, steps=30, load=0.0):
    """Without noise. `read` gives the reading from the step and the true level."""
    valves, level, plans = [2.5] * 50, tank.at_rest(2.5, load=load), []
    readings = [read(-1, level)] * 50
    for step in range(steps):
        plans.append(model.plan({"valve": valves, "draw": 0.5, "level": readings}, hit={"level": 4.0}, **STEP))
        valves.append(plans[-1].moves["valve"][0])
        level = tank.advance(level, valves[-1 - tank.delay], 0.5, load)
        readings.append(read(step, level))
    return valves, plans


def test_a_frozen_sensor_stops_the_advice_before_the_valve_is_wide_open(tank, model):
    valves, plans = loop(tank, model, lambda step, level: level if step < 0 else 2.76, steps=85)
    assert max(valves) <= 4.5 and all(plan.verdict == "none" and "stuck" in plan.reason for plan in plans[9:])


@pytest.mark.parametrize(("count", "load"), [(1e-9, 0.0), (1e-9, 0.6), (0.25, 0.0), (0.25, -0.4)])
def test_a_plant_at_rest_and_a_coarse_sensor_are_not_frozen(tank, model, count, load):
    _, plans = loop(tank, model, lambda _, level: round(level / count) * count, load=load)
    assert not [plan.reason for plan in plans if plan.verdict == "none"]


def test_one_spike_is_set_aside_and_a_jump_that_stays_is_answered_in_its_second_row(tank, model):
    def plan(*rows):
        past = tank.resting(2.5).with_columns(pl.col("level") + 1.2 * pl.int_range(50).is_in(rows))
        return model.plan(past, hit={"level": 2.75}, **STEP)

    assert "set aside" in plan(49).reason and plan(49).verdict != "go"
    assert all((plan(row).moves["valve"] - 2.5).abs().max() < 0.1 for row in (49, 48, 45))
    assert plan(48, 49).moves["valve"][0] == 2.25


def test_whole_number_knobs_get_whole_numbers():
    rng = np.random.default_rng(0)
    log = {"pump": rng.integers(0, 2, 60).repeat(10), "fan": rng.integers(0, 4, 50).repeat(12)}
    log["trim"] = rng.uniform(0, 1, 75).repeat(8)
    log["flow"] = rng.normal(lfilter([0, 0.25], [1, -0.75], 2 * log["pump"] + log["fan"] + log["trim"]), 0.03)
    model = kf.fit_dynamic(log, "flow", n_jobs=1)
    past = {"pump": [0] * 40, "fan": 1, "trim": 0.5, "flow": 1.5}
    rough = model.plan(past, hit={"flow": 3.8}, vary=["pump", "fan"], require="pump + fan == 2")
    assert rough.verdict == "trial" and set(rough.moves.select("pump", "fan").rows()) == {(1, 1)}
    fine = model.plan(past, hit={"flow": 3.7}, require="pump <= 0", max_step={"fan": 1})
    assert fine.verdict == "go" and fine.moves["fan"].to_list() == [2] + [3] * 24
    assert fine.moves["trim"][-1] == pytest.approx(0.7, abs=0.06)
    assert model.plan(past, hit={"flow": 1.5}, vary=["pump", "fan"]).verdict == "keep"
