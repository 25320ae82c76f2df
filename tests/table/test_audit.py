"""The audit acts on what is wrong, counts all that it leaves out, and leaves sound tables alone."""

import datetime as dt
import itertools
import json

import numpy as np
import polars as pl
import pytest

from kennfeld import InputError
from kennfeld._table import as_table, inspect, prepare
from kennfeld._text import plain

N = 1000


@pytest.fixture
def plant(rng):
    feed, heat, damper = rng.uniform(40, 90, N), rng.normal(300, 10, N), rng.normal(0, 1, N)
    return {"feed": feed, "heat": heat, "damper": damper, "energy": 2 * feed + 2 * heat + rng.normal(0, 3, N)}


def minutes(count):
    return np.datetime64("2024-03-01T00:00") + np.arange(count)


def found(result, kind):
    return [finding for finding in result.findings if finding.kind == kind]


def inputs(history):
    return [column.name for column in history.schema.inputs]


def test_a_sound_table_has_no_findings(plant):
    history = prepare(plant, "energy")
    assert history.findings == ()
    assert history.points.tolist() == np.c_[plant["feed"], plant["heat"], plant["damper"]].tolist()


def sound_tables(rng):
    a, b, c = rng.uniform(1, 2, (3, 300))
    grid = np.array(list(itertools.product(range(8), (-200, 0, 200), (0, 10, 99), range(3))), dtype=float).T
    dosed = rng.random(300) < 0.7
    sweep = np.kron(np.eye(3), np.ones(100)) * rng.normal(size=(3, 300)) + 5
    yield {"x": a, "noise": b, "y": a}
    yield {"x": np.arange(300), "y": np.arange(300) ** 2}
    yield {"x": a, "follower": a + 0.01 * b, "y": 3 * a}
    yield {"x": a, "z": a + b, "y": a + 0.002 * c}
    yield {"a": grid[0], "b": grid[1], "c": grid[2], "y": np.sin(grid[0])}
    yield {"a": grid[0], "b": grid[1], "c": grid[2], "y": grid[0] * grid[2]}
    yield {"a": a, "b": b, "y": np.repeat(np.linspace(0.95, 1, 30), 10)}
    yield {"a": a, "b": b, "y": np.tile(np.repeat(np.linspace(0.95, 1, 10), 10), 3)}
    yield {"a": a, "b": b, "y": rng.choice([3, 4, 5, 6, 7], 300, p=[0.02, 0.08, 0.45, 0.4, 0.05])}
    yield {"a": a, "b": b, "y": np.repeat(["low", "mid", "high"], 100)}
    yield {"cement": a, "ash": b * dosed, "plasticiser": c * dosed, "y": a + b * dosed}
    yield {"a": np.repeat(a[:100], 3), "y": np.repeat(b[:100], 3)}
    yield {"a": sweep[0], "b": sweep[1], "c": sweep[2], "y": sweep.sum(0) + a}
    yield {"valve": np.clip(np.cumsum(rng.normal(0, 9, 300)), -20, 20), "b": b, "y": a}
    yield {"melt index": rng.permutation(900)[:300], "curing time": np.linspace(1, 9, 300), "tiny": a * 1e-9, "y": b}
    yield {"purity": np.minimum(rng.normal(98, 1, 300), 99), "offset": np.maximum(rng.normal(0, 90, 300), -200), "y": a}


def test_designs_replicates_and_zero_doses_lose_nothing(rng):
    for number, table in enumerate(sound_tables(rng)):
        history = prepare(table, "y")
        assert history.points.tolist() == pl.DataFrame(table).drop("y").to_numpy().tolist(), (number, history.findings)


@pytest.mark.parametrize("code", [-200, -9999, -999.25, 9999, 1e30])
def test_sentinels_are_missing_now_and_in_new_tables(plant, code):
    plant["heat"][[4, 5, 70]] = plant["energy"][9] = code
    history = prepare(plant, "energy")
    assert history.lines[np.isnan(history.points[:, 1])].tolist() == [5, 6, 71]
    assert [finding.lines for finding in found(history, "sentinels")] == [(5, 6, 71), (10,)]
    assert 10 not in history.lines
    assert history.schema.encode({"feed": code, "heat": 300, "damper": 0}).problems[0].startswith("feed is")
    assert prepare(plant, "energy", keep="heat").points[4, 1] == code


def test_a_code_does_not_hide_that_a_target_has_two_classes(plant):
    plant["energy"] = np.r_[-9999, np.arange(N - 1) % 2]
    assert prepare(plant, "energy").schema.targets[0].levels == ("0", "1")


@pytest.mark.parametrize("name", ["heat", "energy"])
def test_a_frozen_sensor_is_left_out(plant, name):
    plant[name][200:300] = plant[name][200]
    history = prepare(plant, "energy")
    assert set(range(1, N + 1)) - set(history.lines) == set(range(202, 301))
    assert f"lines 202-300), {name!r} is frozen" in str(found(history, "frozen")[0])
    assert len(prepare(plant, "energy", keep="frozen").lines) == N


@pytest.mark.parametrize("scattered", [False, True])
@pytest.mark.parametrize("noise", [0, 0.3])
def test_shutdown_rows_are_left_out_of_fit_and_check(plant, rng, scattered, noise):
    off = rng.random(N) < 0.2 if scattered else np.arange(N) % 500 < 100
    plant["feed"][off], plant["energy"][off] = rng.normal(0, noise, (2, off.sum()))
    history = prepare(plant, "energy")
    assert history.lines.tolist() == (np.flatnonzero(~off) + 1).tolist()
    assert np.isnan(history.schema.outcomes(as_table(plant))[:, 0]).tolist() == off.tolist()
    assert len(prepare(plant, "energy", keep=["shutdown"]).lines) == N


@pytest.mark.parametrize("timed", [False, True])
def test_thirty_held_lab_results_count_as_thirty(rng, timed):
    results = rng.normal(50, 2, 30).round(1)
    table = {"x": rng.normal(size=14_400), "lab": np.repeat(results, 480)} | ({"at": minutes(14_400)} if timed else {})
    history = prepare(table, "lab")
    assert history.outcomes[:, 0].tolist() == [result for result, _ in itertools.groupby(results)]
    assert np.isfinite(history.schema.outcomes(as_table(table))).sum() == len(history.lines)
    assert len(prepare(table, "lab", keep="held").lines) == 14_400
    assert found(inspect(table), "held")[0].columns == ("lab",)


def test_a_held_target_costs_another_no_rows(plant, rng):
    history = prepare(plant | {"lab": np.repeat(rng.normal(size=20), 50)}, ["energy", "lab"])
    assert np.isfinite(history.outcomes).sum(axis=0).tolist() == [N, 20]


def test_a_slow_sensor_with_coarse_steps_is_not_held(rng):
    level = np.cumsum(rng.normal(0, 0.001, 5000) + 0.004 * np.sin(np.arange(5000) / 400)).round(1)
    assert len(prepare({"at": minutes(5000), "x": rng.normal(size=5000), "level": level}, "level").lines) == 5000


def test_rows_exported_twice_go_and_replicates_stay(plant):
    def doubled(table):
        frame = as_table(table).frame
        return pl.concat([frame, frame.head(50)])

    for label in ({"at": minutes(N)}, {"sample": np.arange(N)}):
        assert found(prepare(doubled(plant | label), "energy"), "duplicates")[0].rows_left_out == 50
    history = prepare(doubled(plant), "energy")
    assert (len(history.lines), found(history, "duplicates")[0].lines[0]) == (N + 50, N + 1)


def test_contradictions_are_named_by_line(plant):
    for name in ("feed", "heat", "damper"):
        plant[name][600] = plant[name][7]
    plant["energy"][600] = plant["energy"][7] + 80
    assert found(prepare(plant, "energy"), "contradictions")[0].lines == (8, 601)


def test_ids_row_numbers_and_dates_are_not_inputs(plant, rng):
    labels = {
        "n": rng.permutation(N),
        "Order No": 4_700_000 + rng.permutation(9 * N)[:N],
        "tag": [f"P{i}" for i in range(N)],
        "batch": np.arange(N) // 25,
        "at": minutes(N)[::-1],
        "printed": [dt.date(2024, 5, 1)] * N,
    }
    history = prepare(labels | plant, "energy")
    assert inputs(history) == ["feed", "heat", "damper"]
    assert (history.schema.time, history.schema.group, history.lines[0], history.groups[0]) == ("at", "batch", N, 39)
    assert set(labels) <= {name for finding in history.findings for name in finding.columns}
    assert inputs(prepare(labels | plant, "energy", keep="n"))[0] == "n"
    assert inputs(prepare(labels | plant, "energy", inputs=["N", "feed"])) == ["n", "feed"]
    assert prepare(labels | plant, "energy", keep=["order", "batches"]).time is None


@pytest.mark.parametrize("leak", [lambda y: (0.31 * y + 5).round(2), np.log])
def test_an_input_computed_from_the_target_is_named_and_left_out(plant, leak):
    history = prepare(plant | {"bill": leak(plant["energy"])}, "energy")
    assert found(history, "leaks")[0].columns == ("bill",)
    assert inputs(history) == ["feed", "heat", "damper"]


def test_leaks_through_a_formula_or_a_class_are_named(plant):
    assert found(prepare(plant | {"per ton": plant["energy"] / plant["feed"]}, "energy"), "leaks")[0].columns == (
        "feed",
        "per ton",
    )
    assert found(prepare(plant | {"high": plant["energy"] > 730}, "high"), "leaks")[0].columns == ("energy",)


def test_knobs_that_never_moved_on_their_own_are_named_and_kept(plant, rng):
    history = prepare(plant | {"air": 12 * plant["feed"] + rng.normal(0, 2, N), "gap": 14.62}, "energy")
    assert found(history, "tied")[0].columns == ("feed", "air")
    assert found(history, "constant")[0].columns == ("gap",)
    assert len(inputs(history)) == 5


def test_every_row_and_column_that_goes_is_counted(plant):
    plant["feed"][:100] = plant["energy"][:100] = 0
    plant["heat"][300:400] = plant["heat"][300]
    plant["energy"][500:520] = np.nan
    table = plant | {"at": minutes(N), "blank": np.full(N, np.nan), "rare": np.where(np.arange(N) % 9, np.nan, 1)}
    history = prepare(table, "energy", where="damper < 1")
    assert {finding.kind for finding in history.findings if finding.rows_left_out} == {
        "where",
        "shutdown",
        "frozen",
        "unmeasured",
    }
    assert len(history.lines) + sum(finding.rows_left_out for finding in history.findings) == N
    assert [finding.columns for finding in found(history, "gaps")] == [("blank",), ("rare",)]
    assert inspect(table, "energy", where="damper < 1").usable_rows == len(history.lines)


def test_where_reads_levels_and_dates_and_a_check_keeps_to_the_levels(plant):
    table = plant | {"line": ["A", "B", "C", "A"] * 250, "at": minutes(N)}
    history = prepare(table, "energy", where="line != 'B' and at < '2024-03-01 00:40'")
    assert len(history.lines) == 30
    for new, scored in ((table, 750), (plant, N), (plant | {"LINE": "B"}, N)):
        assert np.isfinite(history.schema.outcomes(as_table(new))).sum() == scored
    assert history.schema.find("line").levels == ("A", "C")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"target": "enrgy"}, "Did you mean 'energy'"),
        ({"target": "flat"}, "never changes"),
        ({"target": "tag", "inputs": "feed"}, "read as numbers"),
        ({"target": []}, "at least one"),
        ({"inputs": ["energy"]}, "is a target"),
        ({"inputs": ["tag"]}, "limit is 1,000"),
        ({"time": "tag"}, "cannot order"),
        ({"where": "feed > 1000"}, "No row"),
        ({"keep": "frozn"}, "Did you mean 'frozen'"),
    ],
)
def test_wrong_arguments_name_their_cause(rng, arguments, words):
    table = {"feed": rng.random(1200), "energy": rng.random(1200), "flat": 1.0, "tag": [f"P{i}" for i in range(1200)]}
    with pytest.raises(InputError, match=words):
        prepare(table, **{"target": "energy"} | arguments)


def test_inspect_gives_each_columns_role_unit_range_and_gaps():
    result = inspect(b"at;flow;kind;y\n;l/h;;%\n2024-01-01;1,5;a;7\n2024-01-02;-9999;b;8\n2024-01-03;2,5;;9\n", "y")
    assert [(c.role, c.unit, c.range, c.missing) for c in result.columns] == [
        ("time", "", "2024-01-01 to 2024-01-03", 0),
        ("input", "l/h", "1.5 to 2.5", 1),
        ("input", "", "2 levels: a, b", 1),
        ("target", "%", "7 to 9", 0),
    ]
    assert "the code -9999 in 1 row (line 4)" in str(result)
    assert json.loads(json.dumps(plain(result)))["columns"][1]["high"] == 2.5


@pytest.mark.parametrize("rows", [30, N])
def test_a_slipped_outcome_is_left_out_and_named(plant, rows):
    table = {name: values[:rows] for name, values in plant.items()}
    table["energy"][[4, 9]] *= 10
    history = prepare(table, "energy")
    assert found(history, "outliers")[0].lines == (5, 10)
    assert history.outcomes.max() < 1000
    assert len(prepare(table, "energy", keep="outliers").lines) == rows


def test_a_few_far_outcomes_at_one_end_of_an_input_are_a_cliff_and_stay(plant):
    plant["energy"][np.argsort(plant["feed"])[-3:]] *= 10
    assert not found(prepare(plant, "energy"), "outliers")


def test_extremes_that_the_tail_or_an_input_explains_stay(plant, rng):
    for outcome in (rng.lognormal(0, 2, N), 1 / (plant["feed"] - 39.9), np.r_[9, rng.poisson(0.1, N - 1)]):
        assert not found(prepare(plant | {"energy": outcome}, "energy"), "outliers")
    plant["feed"][0], plant["energy"][0] = 7000, 14_600
    assert not found(prepare(plant, "energy"), "outliers")


@pytest.mark.parametrize("time", [None, "year"])
def test_a_model_of_some_years_is_checked_on_the_later_ones_too(plant, time):
    table = plant | {"year": np.repeat([2011, 2012, 2013, 2014], N // 4)}
    history = prepare(table, "energy", where="year <= 2013 and feed > 50", time=time)
    assert "year" not in inputs(history)
    assert np.isfinite(history.schema.outcomes(as_table(table))[:, 0]).tolist() == (plant["feed"] > 50).tolist()


def test_a_year_of_construction_is_an_input(plant, rng):
    assert "year" in inputs(prepare(plant | {"year": rng.integers(1990, 2020, N)}, "energy"))


def test_two_dates_in_the_same_order_give_a_time(plant):
    assert prepare(plant | {"start": minutes(N), "end": minutes(N) + 30}, "energy").schema.time == "start"


def test_a_batch_written_once_holds_for_its_rows(plant):
    history = prepare(plant | {"batch": [None if i % 10 else f"B{i:03}" for i in range(N)]}, "energy")
    assert history.groups.tolist() == (np.arange(N) // 10).tolist()


def test_a_single_group_is_named_and_not_held_out(plant):
    history = prepare(plant | {"line": "A"}, "energy", group="line")
    assert history.groups is None
    assert "same 'line'" in found(history, "batches")[0].text


def test_a_grade_cut_from_the_target_is_a_leak_and_a_cause_is_not(plant, rng):
    passed = plant["energy"] > 740
    for grade in (passed, passed * 1, np.where(passed, "ok", "scrap")):
        assert "grade" not in inputs(prepare(plant | {"grade": grade}, "energy"))
    line = rng.integers(0, 2, N)
    for step in (20, np.ptp(plant["energy"]), 1000):
        assert "line" in inputs(prepare(plant | {"line": line, "energy": plant["energy"] + step * line}, "energy"))
