"""Goals, requirements and today's settings, judged by each plant's truth."""

import itertools
import json
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from kennfeld._model.advice.problem import Problem
from kennfeld._model.advice.request import read_request
from kennfeld._text import plain

LOAD = {"load": 0.5}
TODAY = {"load": 0.5, "heat": 62.0, "feed rate": 2.5, "stir": 131.0}
KNOBS = ["heat", "feed rate", "stir"]


def test_the_promise_comes_true_and_beats_nearly_all_past_runs(reactor):
    advice = reactor.model.recommend(maximize="output", fix=LOAD)
    truth, outcome = reactor.output(**advice.settings), advice.outcomes["output"]
    assert advice.settings["load"] == 0.5 and outcome.low < truth < outcome.high
    assert truth > np.quantile(reactor.measured["output"], 0.95)
    assert reactor.model.predict(advice.settings)["known"][0]


@pytest.mark.parametrize("require", [[], ["impurity <= 14"], ["heat * feed rate <= 250"]])
def test_the_search_matches_a_dense_grid(reactor, require):
    question = {"maximize": "output", "fix": {"load": 0.5, "stir": 150}, "require": require}
    problem = Problem.of(reactor.model, read_request(reactor.model.schema, **question))
    grid = problem.scored(np.array(list(itertools.product(*np.linspace(problem.space.low, problem.space.high, 90).T))))
    chosen = reactor.model.recommend(**question).settings
    assert problem.scored(np.array([[chosen["heat"], chosen["feed rate"]]])).cost[0] <= grid.ranked().cost[0] + 0.01


def test_advice_is_repeatable_across_threads(reactor):
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: reactor.model.recommend(maximize="output", fix=LOAD), range(4)))
    assert all(answer == answers[0] for answer in answers)


def test_limits_on_two_targets_hold_together_with_the_confidence(reactor):
    advice = reactor.model.recommend(minimize="heat", fix=LOAD, require=["output >= 87", "impurity <= 14.5"])
    output, impurity = reactor.output(**advice.settings), reactor.impurity(**advice.settings)
    assert 0.9 <= advice.chance < 0.92 and advice.chance < min(advice.chances.values())
    assert 0.85 < norm.sf(87, output, 0.5) * norm.cdf(14.5, impurity, 0.5) < 0.999
    assert {"output >= 87", "impurity <= 14.5"} <= set(advice.limited_by)


def test_a_curved_limit_on_a_target_is_no_easier_than_its_plain_form(reactor):
    for text in ("(output - 85) ** 2 <= 0.04", "abs(output - 85) <= 0.2", "84.8 <= output <= 85.2"):
        assert reactor.model.recommend(fix=LOAD, require=text).verdict == "none"
    advice = reactor.model.recommend(fix=LOAD, require="(output - 85) ** 2 <= 4")
    assert reactor.output(**advice.settings) == pytest.approx(85, abs=1)


def test_a_cost_formula_of_targets_and_inputs_is_optimised(reactor):
    advice = reactor.model.recommend(maximize="output - 2 * impurity - 0.1 * heat", fix=LOAD)
    assert advice.settings["heat"] == pytest.approx(69, abs=3) and advice.settings["feed rate"] < 1.6


def test_weights_shift_a_compromise(reactor):
    def feed(weight):
        goals = {"maximize": "output", "minimize": "impurity", "weights": {"output": weight}}
        return reactor.model.recommend(fix=LOAD, **goals).settings["feed rate"]

    assert feed(0.3) < 2 and feed(5) > 4


def test_a_tie_break_keeps_the_hit(reactor):
    advice = reactor.model.recommend(hit={"output": 86}, minimize="feed rate", fix=LOAD)
    assert advice.outcomes["output"].value == pytest.approx(86, abs=0.2)
    assert advice.settings["feed rate"] == pytest.approx(2, abs=0.25)
    assert advice == reactor.model.recommend(hit={"output": 86}, then_minimize="feed rate", fix=LOAD)


def test_the_trade_off_gives_up_one_goal_for_the_other(reactor):
    front = reactor.model.tradeoff(maximize="output", minimize="impurity", fix=LOAD, points=5)
    assert len(front) >= 4 and (np.diff(front["output"]) < 0).all() and (np.diff(front["impurity"]) < 0).all()
    assert front["output"][0] > 93 and front["impurity"][-1] < 9


def test_from_today_the_gain_is_real_and_the_idle_knob_stays(reactor):
    advice = reactor.model.recommend(maximize="output", current=TODAY | {"output": 83, "shift": "B"}, vary=KNOBS)
    gain = advice.gain["output"]
    assert advice.settings["stir"] == 131 and advice.settings["load"] == 0.5
    assert gain.low < reactor.output(**advice.settings) - reactor.output(**TODAY) < gain.high + 0.5 and gain.low > 8


def test_steps_and_changes_are_limited(reactor):
    question = {"maximize": "output", "current": TODAY, "vary": KNOBS, "max_step": {"heat": 3, "feed rate": 0.2}}
    advice = reactor.model.recommend(**question, max_changes=1)
    assert advice.settings == TODAY | {"heat": 65} and "the largest step of heat" in advice.limited_by


def test_settings_that_cannot_be_bettered_are_kept_as_they_are(reactor):
    today = TODAY | {"heat": 74.123}
    advice = reactor.model.recommend(maximize="output", current=today, vary=["heat", "stir"])
    assert advice.verdict == "keep" and advice.settings == today
    assert advice.outcomes["output"].value == pytest.approx(reactor.model.predict(today)["output"][0])


def test_settings_that_break_a_rule_are_not_kept(reactor):
    today = TODAY | {"heat": 74.0}
    advice = reactor.model.recommend(maximize="output", current=today, vary=["heat"], require="heat <= 65")
    assert advice.verdict != "keep" and advice.settings["heat"] == 65 and advice.gain["output"].value < 0
    assert re.search(r"output: [\d.]+ worse than today \(from [\d.]+ to [\d.]+\)", str(advice))


def test_from_unknown_settings_the_advice_leads_back_and_claims_no_gain(reactor):
    advice = reactor.model.recommend(maximize="output", current=TODAY | {"heat": 140}, vary=KNOBS)
    assert 65 < advice.settings["heat"] < 82 and not advice.gain and "unknown territory" in advice.reason


def test_a_dosing_tolerance_keeps_rules_and_limits_at_both_ends(reactor):
    question = {"maximize": "output", "fix": LOAD, "require": ["impurity <= 14", "heat <= 68"]}
    exact = reactor.model.recommend(**question).settings
    robust = reactor.model.recommend(**question, tolerance={"feed rate": 0.3, "heat": 2}).settings
    assert robust["heat"] <= 66 and exact["feed rate"] - robust["feed rate"] == pytest.approx(0.3, abs=0.12)


def test_within_each_window_the_limit_still_holds(reactor):
    advice = reactor.model.recommend(maximize="output", fix=LOAD, require="impurity <= 14")
    for name, ends in advice.windows.items():
        assert ends[0] <= advice.settings[name] <= ends[1]
        for end in ends:
            moved = advice.settings | {name: end}
            assert reactor.impurity(**moved) < 13.6 and reactor.output(**moved) > advice.outcomes["output"].low
    assert np.ptp(advice.windows["stir"]) > 10 and np.ptp(advice.windows["feed rate"]) < 0.5


def test_the_rows_shown_are_the_real_ones(recipe):
    advice = recipe.model.recommend(minimize="resin", fix={"supplier": "B"}, require="gloss >= 24")
    passing = (recipe.measured["gloss"] >= 24) & (recipe.columns["supplier"] == "B")
    assert advice.best_past.inputs["resin"] == recipe.columns["resin"][passing].min()
    for run in (*advice.nearest, advice.best_past):
        assert run.outcomes["gloss"] == recipe.measured["gloss"][run.line - 1]


def test_trials_lie_a_small_step_past_the_edge_and_obey_the_rules(reactor):
    advice = reactor.model.recommend(maximize="output", fix=LOAD, require="heat <= 72")
    assert "the edge of the data" in advice.limited_by and advice.trials and "not advice" in str(advice)
    for trial in advice.trials:
        assert trial.settings["heat"] <= 72 and trial.settings["load"] == 0.5
        assert 0 < trial.settings["feed rate"] - advice.settings["feed rate"] < 0.6


def test_a_recipe_keeps_its_sum_its_doses_its_whole_numbers_and_its_constant(recipe):
    chosen = recipe.model.recommend(maximize="gloss").settings
    assert chosen["resin"] + chosen["filler"] + chosen["solvent"] == pytest.approx(100, abs=1e-9)
    assert chosen["filler"] == 0 or chosen["filler"] >= 10
    assert chosen["supplier"] == "B" and chosen["passes"] in (6, 7) and chosen["pressure"] == 14.62


def test_classes_can_be_required_and_sought(recipe):
    advice = recipe.model.recommend(maximize="gloss", require=["finish == 'Sound'", "supplier != 'B'"])
    assert 41 < advice.settings["resin"] < 47.5 and advice.settings["supplier"] != "B" and advice.chance >= 0.9
    assert recipe.model.recommend(hit={"finish": "cracked"}).settings["resin"] > 54


@settings(derandomize=True, max_examples=15, deadline=None, database=None)
@given(
    st.floats(35, 58), st.floats(0.3, 2), st.sampled_from([0.5, 1, 2.5]), st.sampled_from(["<", "<="]), st.booleans()
)
def test_whatever_is_advised_obeys_the_rules_as_shown(recipe, most, ratio, step, sign, exact):
    rules = [
        f"resin {sign} {most}",
        f"solvent / resin <= {ratio}",
        f"passes + resin / 10 {'== 10' if exact else '<= 9'}",
    ]
    advice = recipe.model.recommend(maximize="gloss", require=rules, steps={"resin": step})
    if (chosen := advice.settings) is None:
        assert advice.conflict and (exact or 70 / (1 + ratio) > most - 8)
    else:
        assert all(eval(rule, dict(chosen)) for rule in rules) and chosen["resin"] % step == 0
        assert chosen["resin"] + chosen["filler"] + chosen["solvent"] == pytest.approx(100, abs=1e-9)


def test_a_table_of_situations_gives_the_same_advice_row_by_row(reactor):
    table = reactor.model.recommend_each(pd.DataFrame({"Load": [0.2, 7, None]}, index=[5, 6, 9]), maximize="output")
    assert table.index.tolist() == [5, 6, 9] and table["verdict"].tolist()[1:] == ["none", "none"]
    assert table["heat"][5] == reactor.model.recommend(maximize="output", fix={"load": 0.2}).settings["heat"]
    from_today = reactor.model.recommend_each([TODAY, TODAY | {"heat": None}], maximize="output", vary=KNOBS)
    assert from_today["output_gain"][0] > 8 and "heat" in from_today["reason"][1]


def test_advice_is_plain_data(recipe):
    fields = json.loads(json.dumps(plain(recipe.model.recommend(maximize="gloss")), allow_nan=False))
    assert fields["settings"]["supplier"] == "B"
    assert set(fields["outcomes"]["gloss"]) == {"value", "error", "low", "high"}
