"""Files, commands, the report and the example."""

import json
import pickle
import runpy
from dataclasses import replace
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import kennfeld as kf
from kennfeld._cli import build
from kennfeld._text import plain


@pytest.fixture
def run(tank, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("tank.kf")
    tank.history(300, 2)[:50].write_csv("past.csv")
    tank.history(300, 2)[50:].write_csv("future.csv")
    return lambda line: CliRunner().invoke(build(), line.split(), catch_exceptions=False)


def test_a_loaded_or_pickled_model_gives_the_same_answers(run, model):
    for copy in kf.load("tank.kf"), pickle.loads(pickle.dumps(model)):
        assert copy.simulate("past.csv", "future.csv").equals(model.simulate("past.csv", "future.csv"))
        assert plain(copy.plan("past.csv", hit={"level": 4})) == plain(model.plan("past.csv", hit={"level": 4}))
        assert str(copy) == str(model)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(part=st.sampled_from(["delays", "ranges"]), change=st.sampled_from(["short", "flat", "huge", "empty"]))
def test_a_file_whose_parts_do_not_fit_is_refused(model, tmp_path_factory, part, change):
    array, simulator = getattr(model.simulator, part), replace(model.simulator)
    huge = array + (10**6 if part == "delays" else np.inf)
    spoilt = {"short": array[:1], "flat": array.ravel(), "huge": huge, "empty": array[:0]}[change]
    damaged, path = replace(model, simulator=simulator), tmp_path_factory.getbasetemp() / "damaged.kf"
    object.__setattr__(simulator, part, spoilt)
    damaged.save(path)
    with pytest.raises(kf.InputError, match="damaged"):
        kf.load(path)


def test_the_commands_print_what_python_returns(run, model):
    assert json.loads(run("simulate tank.kf past.csv future.csv --json").stdout) == plain(
        model.simulate("past.csv", "future.csv")
    )
    kf.read_table("future.csv").drop("valve").write_csv("draws.csv")
    result = run("plan tank.kf past.csv --hit level=3;4 --vary valve --future draws.csv --horizon 9 --json")
    expected = model.plan("past.csv", hit={"level": [3, 4]}, vary="valve", future="draws.csv", horizon=9)
    assert result.exit_code == 0 and json.loads(result.stdout) == plain(expected)
    assert "Simulated 250 steps" in run("simulate tank.kf past.csv future.csv").stdout
    assert "PASSED" in run("check tank.kf future.csv").stdout


def test_the_commands_write_tables_and_a_hold_has_exit_status_3(run):
    run("simulate tank.kf past.csv future.csv -o run.csv")
    assert kf.read_table("run.csv").columns[:5] == ["at", "valve", "draw", "level_measured", "level"]
    result = run("plan tank.kf past.csv --hit level=4 --vary valve --require level>=50 -o plan.csv")
    assert result.exit_code == 3 and result.stdout.startswith("HOLD") and len(kf.read_table("plan.csv")) == 25
    with pytest.raises(kf.InputError):
        run("simulate tank.kf past.csv future.csv -o past.csv")


def test_the_command_fits_one_model_for_one_seed_on_any_number_of_cores(run):
    for jobs in 1, 2:
        assert "Dead time" in run(f"fit future.csv --target level --dynamic --n-jobs {jobs} -o {jobs}.kf").stdout
    assert Path("1.kf").read_bytes() == Path("2.kf").read_bytes()


def test_the_report_shows_a_run_step_responses_and_a_plan_and_names_stay_text(model, tmp_path):
    name = "</script><b>level"
    replace(model, schema=replace(model.schema, targets=(replace(model.schema.targets[0], name=name),))).report(
        tmp_path / "report.html"
    )
    page = (tmp_path / "report.html").read_text("utf-8").split("</main>")[0]
    assert all(heading in page for heading in ("A free run of", "Step responses of", "A plan", "90 % band"))
    assert name not in page and page.count('class="plot"') == 6


def test_in_the_example_only_the_familiarity_rule_keeps_the_reactor_steady(tmp_path, monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    (without, _), (within, reasons) = runpy.run_path(str(Path(__file__).parents[2] / "examples/reactor.py"))[
        "runs"
    ].values()
    plt.close("all")
    assert np.ptp(within["temperature"][-30:]) < 5 and np.ptp(without["temperature"][80:]) > 30
    assert abs(within["concentration"][72:80].mean() - 0.075) < 5e-4 and "cannot reach 0.2" in reasons[-1]
