"""Plans against the true tank, open loop and closed."""

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import kennfeld as kf

STEP = {"vary": ["valve"], "max_step": {"valve": 0.25}}


def truth(tank, start, moves):
    run = tank.run([start] * 10 + moves["valve"].to_list(), np.array([0.5] * 10 + moves["draw"].to_list()))
    return run["level"].to_numpy()[10:]


def test_a_plan_reaches_its_set_value_and_its_forecast_comes_true_row_by_row(tank, model):
    plan = model.plan(tank.resting(2.5), hit={"level": 4.5}, horizon=25, **STEP)
    level = truth(tank, 2.5, plan.moves)
    assert plan.verdict == "go" and plan.moves.columns == ["valve", "draw"] and plan.moves["valve"][0] == 2.75
    assert np.abs(level - plan.forecast["level"].to_numpy()).max() < 0.12 and abs(level[-1] - 4.5) < 0.12
    assert plan.forecast["known"].all() and plan.limited_by == ("the step limit of valve",)
    assert str(plan).startswith("GO  Set valve to 2.75.")


def test_a_trajectory_is_followed_and_met_ahead_of_time(tank, model):
    course = np.interp(np.arange(40), [12, 30], [2.75, 4.5])
    plan = model.plan(tank.resting(2.5), hit={"level": course}, horizon=40, **STEP)
    assert np.abs(truth(tank, 2.5, plan.moves) - course).max() < 0.15


def test_a_forecast_disturbance_is_met_before_it_comes(tank, model):
    request = {"hit": {"level": 2.75}, **STEP}
    warned = model.plan(tank.resting(2.5), future={"draw": [0.5] * 10 + [0.95]}, **request).moves
    blind = model.plan(tank.resting(2.5), **request).moves.with_columns(warned["draw"])
    assert warned["draw"][-1] == 0.95 and warned["valve"][8] > 2.65
    assert np.abs(truth(tank, 2.5, warned) - 2.75).max() < 0.12 < 0.3 < np.abs(truth(tank, 2.5, blind) - 2.75).max()


def test_a_cost_is_lowered_until_a_target_limit_holds_with_its_confidence(tank, model):
    def plan(confidence):
        return model.plan(tank.resting(2.5), minimize="valve", require="level >= 2", confidence=confidence, **STEP)

    even, sure = plan(0.5), plan(0.99)
    assert even.forecast["level"][-1] == pytest.approx(2, abs=0.02) and "level >= 2" in sure.limited_by
    assert (sure.forecast["level"] - 2 * sure.forecast["level_error"]).min() > 2
    assert truth(tank, 2.5, sure.moves).min() > 2 and sure.forecast["level"][-1] < 2.2


def test_an_unreachable_set_value_gets_the_nearest_known_one_and_says_so(tank, model):
    plan = model.plan(tank.resting(4.0), hit={"level": 12}, vary="valve", horizon=40)
    assert plan.verdict == "trial" and "cannot reach 12" in plan.reason and "nearest known" in plan.reason
    assert plan.forecast["known"].all() and 6.5 < truth(tank, 4.0, plan.moves)[-1] < 8
    assert not model.plan(tank.resting(4.0), hit={"level": 12}, vary="valve", stay_known=False).forecast["known"].all()


def test_a_plan_keeps_to_combinations_that_the_history_has():
    """The two pumps always ran nearly alike. Within their ranges alone, the best plan would set them far apart."""
    rng = np.random.default_rng(0)
    one = np.repeat(rng.uniform(0, 4, 105), 20)
    two, level = one + np.repeat(rng.normal(0, 0.15, 210), 10), np.zeros(2100)
    for k in range(1, 2100):
        level[k] = 0.8 * level[k - 1] + 0.1 * (one[k] + two[k])
    model = kf.fit_dynamic({"one": one, "two": two, "level": rng.normal(level, 0.02)}, "level", n_jobs=1)
    past = {"one": [2.0] * 30, "two": [2.0] * 30, "level": [2.0] * 30}
    request = {"maximize": "level - 1.2 * two", "require": "level >= 1.5"}
    plan, free = model.plan(past, **request), model.plan(past, **request, stay_known=False)
    apart = plan.moves["one"] - plan.moves["two"]
    assert plan.verdict == "go" and model.simulate(past, plan.moves)["known"].all()
    assert apart.mean() > 0.15 and apart.max() < 0.9 < (free.moves["one"] - free.moves["two"]).max()


@pytest.mark.parametrize("upset", [{"load": 0.6}, {"load": -0.6}, {"bias": 0.4}])
def test_a_constant_offset_is_removed(close_loop, upset):
    loop = close_loop(110, hit={"level": 4.0}, **upset)
    assert abs(loop.levels[-40:].mean() - 4) < 0.02 and loop.levels[-40:].std() < 0.03
    assert np.abs(np.diff(loop.valves)).max() <= 0.25 and "none" not in {plan.verdict for plan in loop.plans}


def test_a_loop_rides_a_target_limit_without_stalling(close_loop):
    loop = close_loop(90, maximize="level", require="level <= 4")
    assert 3.88 < loop.levels[-40:].mean() < 4 and (loop.levels > 4).mean() < 0.1


def test_step_limits_count_from_the_measured_setting_when_the_operator_ignores_the_advice(close_loop):
    loop = close_loop(60, hit={"level": 4.0}, operator=lambda step, advised, _: 1.5 if step < 20 else advised)
    assert [plan.moves["valve"][0] for plan in loop.plans[1:21]] == [1.75] * 20
    assert abs(loop.levels[-5:].mean() - 4) < 0.05


def test_blank_inputs_in_the_last_row_make_the_first_move_belong_to_it(tank, model):
    past = tank.resting(2.5)
    blank = past.with_columns(valve=pl.when(pl.int_range(50) < 49).then("valve"))
    same, earlier = (model.plan(each, hit={"level": 4.5}, **STEP) for each in (blank, past[:49]))
    assert same.moves["valve"][0] == 2.75
    np.testing.assert_allclose(same.forecast["level"], earlier.forecast["level"], atol=0.04)


@pytest.mark.parametrize(
    ("start", "shift", "require", "message"),
    [
        (4.0, 0, "valve <= 3", "no move meets valve <= 3 at step 1"),
        (4.0, 0, "level <= 4", "no known plan keeps level <= 4"),
        (2.5, 0, ["valve <= 2.4", "valve >= 2.6"], "no move meets"),
        (2.5, 0, "level >= 50", "no known plan keeps level >= 50"),
        (2.5, 9, None, "unfamiliar state, with level at 11"),
        (8.0, -12, None, "unfamiliar state, with valve at 8"),
        (0.3, 5.5, None, "unfamiliar state"),
    ],
)
def test_without_a_plan_the_current_setting_is_held_and_never_zero(tank, model, start, shift, require, message):
    past = tank.resting(start).with_columns(pl.col("level") + shift)
    plan = model.plan(past, hit={"level": 3}, require=require, **STEP)
    assert plan.verdict == "none" and message in plan.reason
    assert plan.moves["valve"].to_list() == [start] * 25 and len(plan.forecast) == 25


def test_a_miss_is_put_down_to_its_true_cause(tank, model):
    brief = model.plan(tank.resting(2.0), hit={"level": 4}, vary="valve", horizon=1)
    assert "longer horizon" in brief.reason and "cannot reach" not in brief.reason
    split = model.plan(tank.resting(2.0), hit={"level": 4}, vary="valve", require="valve <= 1 or valve >= 4")
    assert "best plan found" in split.reason and "nearest" not in split.reason


def test_a_limit_that_one_step_can_reach_is_met_at_once(tank, model):
    assert model.plan(tank.resting(3.2), hit={"level": 5}, require="valve <= 3", **STEP).moves["valve"].max() == 3


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    start=st.floats(1, 4),
    wanted=st.floats(-2, 12),
    step=st.floats(0.001, 2),
    room=st.floats(0, 1),
    horizon=st.integers(1, 60),
    form=st.integers(0, 3),
)
def test_limits_on_inputs_hold_exactly(request, start, wanted, step, room, horizon, form):
    tank, model = map(request.getfixturevalue, ("tank", "model"))  # As arguments, Hypothesis would print them.
    rule, holds = [
        (f"{start - room!r} <= valve <= {start + room!r}", lambda v, d: (start - room <= v) & (v <= start + room)),
        (f"valve - draw <= {start + room - 0.49!r}", lambda v, d: v - d <= start + room - 0.49),
        (f"valve ** 2 / (draw + 1) < {start**2 / 1.49 + room!r}", lambda v, d: v**2 / (d + 1) < start**2 / 1.49 + room),
        (f"valve + draw == {start + 0.5!r}", lambda v, d: np.abs(v + d - start - 0.5) < 1e-9),
    ][form]
    steps = {"valve": step, "draw": step / 3}
    plan = model.plan(tank.resting(start), hit={"level": wanted}, require=rule, max_step=steps, horizon=horizon)
    moves = plan.moves.to_numpy()
    assert plan.verdict != "none" and len(moves) == horizon and plan.forecast["known"].all()
    assert holds(*moves.T).all() and (np.abs(np.diff(moves, axis=0, prepend=[[start, 0.5]])) <= [step, step / 3]).all()


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"hit": {"levle": 4}}, "Did you mean 'level'"),
        ({"hit": 4}, "hit takes a dict"),
        ({"hit": {"level": [4, np.nan]}}, "finite number"),
        ({"hit": None}, "Say what you want"),
        ({"vary": "level"}, "level is a target"),
        ({"horizon": 0}, "horizon must be"),
        ({"horizon": 10**9}, "horizon must be"),
        ({"max_step": {"valve": -1}}, "cannot be negative"),
        ({"move_price": -1}, "move_price"),
        ({"confidence": 1 - 1e-7}, "needs at least"),
        ({"future": {"weather": [1, 2]}}, "none of the model's inputs"),
        ({"vary": "valve", "future": {"valve": [1.0] * 25}}, "both in vary and in future"),
        ({"vary": "valve", "fix": {"draw": np.inf}}, "finite value for draw"),
    ],
)
def test_a_wrong_request_is_named(tank, model, wrong, message):
    with pytest.raises(kf.InputError, match=message):
        model.plan(tank.resting(2.5), **{"hit": {"level": 4}} | wrong)
