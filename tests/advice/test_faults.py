"""Ways in which an optimiser on top of a model has hurt its users."""

import numpy as np
import pytest

import kennfeld as kf
from kennfeld._model.advice.problem import Problem
from kennfeld._search.rules import Rules


def test_rounding_does_not_break_a_sum_of_whole_numbers(make_plant):
    columns = dict(zip("abc", np.random.default_rng(0).integers(0, 8, (3, 400)), strict=True))
    plant = make_plant(columns, {"y": lambda a, b, c: -((a - 3.6) ** 2) - (b - 3.6) ** 2 - (c - 2.8) ** 2}, 0.1)
    chosen = plant.model.recommend(maximize="y", require="a + b + c <= 10").settings
    assert sorted(chosen.values()) == [3, 3, 4]


def test_limits_that_sum_to_110_are_named_with_the_nearest_that_can_be_had(recipe):
    advice = recipe.model.recommend(
        maximize="gloss", require=["passes >= 2", "resin >= 50", "filler >= 20", "solvent >= 40"]
    )
    assert advice.verdict == "none" and advice.settings is None
    assert advice.conflict == ("resin >= 50", "filler >= 20", "solvent >= 40")
    assert "resin + filler + solvent == 100" in advice.reason
    assert advice.closest.settings["solvent"] == pytest.approx(30, abs=0.2)


@pytest.mark.parametrize("question", [{"hit": {"output": 120}}, {"minimize": "heat", "require": "output >= 120"}])
def test_an_unreachable_value_is_refused_with_the_nearest(reactor, question):
    advice = reactor.model.recommend(fix={"load": 0.5}, **question)
    assert advice.verdict == "none" and "120" in advice.reason and "nearest" in advice.reason
    assert 92 < advice.closest.outcomes["output"].value < 96


def test_a_step_too_short_to_meet_a_rule_is_named(reactor):
    today = {"load": 0.5, "heat": 62.0, "feed rate": 2.5, "stir": 131.0}
    advice = reactor.model.recommend(maximize="output", current=today, require="heat >= 70", max_step={"heat": 3})
    assert set(advice.conflict) == {"heat >= 70", "max_step"} and advice.closest.settings["heat"] == 65


@pytest.mark.parametrize("load", [2, -1e6, 1e300, np.inf, np.nan, None])
def test_a_given_input_far_away_gets_no_advice(reactor, load):
    advice = reactor.model.recommend(maximize="output", fix={"load": load})
    assert advice.verdict == "none" and advice.settings is None and "load" in advice.reason


@pytest.mark.parametrize(("name", "value"), [("supplier", "D"), ("pressure", 20)])
def test_a_new_level_or_a_moved_constant_is_named(recipe, name, value):
    advice = recipe.model.recommend(maximize="gloss", fix={name: value})
    assert advice.verdict == "none" and f"{name} = {value}" in advice.reason


def test_uncertainty_is_a_cost_in_every_mode_and_any_unit():
    rng = np.random.default_rng(0)
    x, noisy = rng.uniform(-1, 1, (2, 600))
    y = 1e-6 * (x - 5 + rng.normal(0, 1, 600) * np.where(noisy > 0, 0.4, 0.03))
    model = kf.fit({"x": 1e8 + x, "noisy": 1e-9 * noisy, "y": y}, target="y", n_jobs=1)
    for question, best in [({"minimize": "y"}, -0.9), ({"maximize": "y"}, 0.9), ({"hit": {"y": -4.7e-6}}, 0.3)]:
        chosen = model.recommend(**question).settings
        assert chosen["x"] - 1e8 == pytest.approx(best, abs=0.11) and chosen["noisy"] < 0


def test_switching_the_plant_off_is_not_the_advice():
    rng = np.random.default_rng(0)
    running = np.arange(300) % 50 >= 10
    feed, heat = running * rng.uniform(40, 60, 300), rng.uniform(70, 90, 300)
    energy = running * (2 * feed + heat + rng.normal(0, 1, 300))
    model = kf.fit({"feed": feed, "heat": heat, "energy": energy}, target="energy", n_jobs=1)
    assert model.recommend(minimize="energy").settings["feed"] >= 40


@pytest.mark.parametrize("scatter", [0, 0.03])
def test_a_knob_that_only_followed_another_column_is_never_a_go(make_plant, scatter):
    rng = np.random.default_rng(0)
    load, other = rng.normal(size=(2, 300))
    columns = {"load": load, "valve": 2 * load + scatter * rng.normal(size=300), "other": other}
    model = make_plant(columns, {"y": lambda load, valve, other: 3 * valve - 4 * load + other}, 0.1).model
    today = {"load": 0.5, "valve": 1.0, "other": 0.0}
    for advice in (
        model.recommend(maximize="y", current=today, vary="valve"),
        model.recommend(maximize="y", fix={"load": 0.5}),
    ):
        assert advice.verdict in ("trial", "keep") and "valve only ever moved with load" in advice.reason
        assert advice.trials and all(trial.settings["load"] == 0.5 for trial in advice.trials)


def test_advice_avoids_the_gap_between_two_recipes(make_plant):
    rng = np.random.default_rng(0)
    a, b = rng.choice([-2, 2], 300) + rng.normal(0, 0.3, (2, 300))
    model = make_plant({"a": a, "b": b}, {"y": lambda a, b: a + b}, 0.1).model
    assert model.recommend(hit={"y": 0}).verdict == "none"


def test_a_ratio_is_not_driven_to_a_divisor_of_zero(reactor):
    advice = reactor.model.recommend(maximize="output / (impurity - 12)", fix={"load": 0.5})
    truth = reactor.output(**advice.settings) / (reactor.impurity(**advice.settings) - 12)
    assert next(iter(advice.goals.values())) == pytest.approx(truth, rel=0.25)


def test_a_goal_of_inputs_alone_is_not_doubted_for_the_models_sake(reactor):
    assert "uncertainty" not in reactor.model.recommend(minimize="sqrt(heat - 60)", fix={"load": 0.5}).reason


def test_a_situation_is_never_left_free_for_the_way_that_its_column_is_named():
    load, heat = np.random.default_rng(0).uniform(1, 2, (2, 60))
    model = kf.fit({"load [t/h]": load, "fan": load[::-1], "heat": heat, "y": load + heat}, "y", n_jobs=1)
    assert model.recommend_each({"load": [1.25], "fan": [1.5]}, maximize="y")["load [t/h]"][0] == 1.25
    with pytest.raises(kf.InputError, match="Convert it first"):
        model.recommend_each({"load [kg/h]": [1250], "fan": [1.5]}, maximize="y")


def test_a_column_named_like_a_keyword_can_be_part_of_a_sum(make_plant):
    share, other = np.random.default_rng(0).uniform(20, 80, (2, 60)).round()
    columns = {"in": share, "out": 100 - share, "other": other}
    chosen = make_plant(columns, {"y": lambda **c: c["in"] + c["other"]}, 0.5).model.recommend(maximize="y").settings
    assert chosen["in"] + chosen["out"] == 100


def test_pure_noise_promises_no_gain(make_plant):
    columns = dict(zip("abcd", np.random.default_rng(0).normal(size=(4, 150)), strict=True))
    model = make_plant(columns, {"y": lambda a, **_: 0 * a}, 1.0).model
    assert model.recommend(maximize="y", current=dict.fromkeys("abcd", 0.3)).verdict == "keep"
    assert model.recommend(maximize="y").verdict == "none"


def test_knobs_without_effect_are_kept_though_the_target_is_predictable(make_plant):
    columns = dict(zip("abcd", np.random.default_rng(0).normal(size=(4, 200)), strict=True))
    model = make_plant(columns, {"y": lambda a, **_: 2 * a}, 1.0).model
    assert model.recommend(maximize="y", current=dict.fromkeys("abcd", 0.3), vary=list("bcd")).verdict == "keep"
    assert model.recommend(maximize="y", fix={"a": 0.3}).verdict == "trial"


def test_a_short_history_promises_no_more_than_it_has_earned(make_plant):
    model = make_plant({"x": np.random.default_rng(0).uniform(0, 1, 15)}, {"y": lambda x: 5 * x}, 0.1).model
    assert "too short" in model.recommend(minimize="x", require="y >= 2", confidence=0.99).reason
    assert model.recommend(maximize="y", confidence=0.99).outcomes["y"].high == np.inf


def test_the_final_check_stops_a_search_that_ignores_the_rules_or_the_territory(reactor, monkeypatch):
    monkeypatch.setattr("kennfeld._model.advice.domain.compile_rules", lambda _, names, *rest: Rules.none(len(names)))
    assert reactor.model.recommend(maximize="output", fix={"load": 0.5}, require="feed rate <= 2").settings is None
    monkeypatch.setattr(Problem, "assess", lambda self, settings: np.ones((len(settings), 3)))
    assert reactor.model.recommend(maximize="output", fix={"load": 3}).settings is None


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({}, "Say what you want"),
        ({"maximize": "glos"}, "Did you mean 'gloss'"),
        ({"maximize": "finish"}, "Name the level"),
        ({"maximize": "gloss", "minimize": "gloss"}, "twice"),
        ({"maximize": 3}, "takes a text"),
        ({"hit": {"gloss": "high"}}, "finite number"),
        ({"hit": 20}, "names with values"),
        ({"require": "gloss == 20"}, "Use hit"),
        ({"require": "resin + 1"}, "not a condition"),
        ({"require": "supplier == 'Z'"}, "no level 'Z'"),
        ({"require": "gloss > 20 or finish == 'sound'"}, "on its own"),
        ({"require": ["resin > 1"] * 201}, "200 requirements"),
        ({"maximize": "gloss", "fix": {"gloss": 3}}, "is a target"),
        ({"maximize": "gloss", "fix": {"resin": "much"}}, "much"),
        ({"maximize": "gloss", "fix": {"resin": [30, 40]}}, "one value"),
        ({"maximize": "gloss", "vary": ["resin"]}, "may not vary"),
        ({"maximize": "gloss", "current": {"resin": 40}}, "no value for filler"),
        ({"maximize": "gloss", "max_changes": 1}, "give `current`"),
        ({"maximize": "gloss", "steps": {"resin": -1}}, "negative"),
        ({"maximize": "gloss", "tolerance": {"resin": 20}}, "wider than"),
        ({"maximize": "gloss", "fix": {"resin": 40}, "tolerance": {"resin": 1}}, "resin is given"),
        ({"maximize": "gloss", "weights": {"resin": 1}}, "not a goal"),
        ({"maximize": "gloss", "confidence": 90}, "between 0 and 1"),
    ],
)
def test_a_wrong_request_names_its_fault(recipe, question, message):
    with pytest.raises(kf.InputError, match=message):
        recipe.model.recommend(**question)
