"""The main job from the command line."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import kennfeld as kf
from kennfeld._cli import main


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("plant"), np.random.default_rng(0)
    heat, time = rng.uniform(150, 200, 120), rng.uniform(10, 30, 120)
    hardness = 60 - 0.02 * (heat - 180) ** 2 + 0.3 * time + rng.normal(0, 0.3, 120)
    table = pl.DataFrame({"heat": heat, "minutes": time, "[b]line": 1, "hardness": hardness})
    table.write_csv(folder / "runs.csv")
    table.head(4).write_csv(folder / "few.csv")
    table.with_columns(pl.col("hardness") + 5).write_csv(folder / "drifted.csv")
    kf.fit(folder / "runs.csv", "hardness").save(folder / "runs.kf")
    (folder / "cut.kf").write_bytes((folder / "runs.kf").read_bytes()[:5000])
    return folder


@pytest.fixture
def run(folder, monkeypatch, capsys):
    def run(line):
        monkeypatch.chdir(folder)
        monkeypatch.setattr(sys, "argv", ["kennfeld", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_fit_writes_the_same_model_as_the_library_and_prints_only_json(run, folder):
    status, out, err = run("fit runs.csv --target hardness -o again.kf --json")
    assert status == 0
    assert json.loads(out)["targets"]["hardness"]["has_skill"]
    assert "contains rows of the history" in err
    assert (folder / "again.kf").read_bytes() == (folder / "runs.kf").read_bytes()


def test_recommend_finds_the_peak_and_declines_unknown_ground(run):
    status, out, _ = run("recommend runs.kf --maximize hardness --fix minutes=20 --json")
    assert status == 0
    assert json.loads(out)["settings"]["heat"] == pytest.approx(180, abs=3)
    status, out, _ = run("recommend runs.kf --maximize hardness --fix minutes=500 --json")
    assert (status, json.loads(out)["verdict"]) == (3, "none")


def test_explain_takes_the_strangest_row_or_the_one_asked_for(run, folder):
    (folder / "new.csv").write_text("heat,minutes,[b]line\n175,20,1\n175,90,1\n180,21,1\n")
    status, out, err = run("explain runs.kf new.csv")
    assert status == 0 and "Line 3" in err and "minutes is 90, above" in out
    fields = json.loads(run("explain runs.kf new.csv --line 4 --json")[1])
    assert fields["known"] and fields["row"]["heat"] == 180


def test_explain_says_why_a_line_between_rows_has_none(run, folder):
    (folder / "holed.csv").write_text("heat,minutes,[b]line\n175,20,1\n175,90,1\n,,\n180,21,1\n")
    status, _, err = run("explain runs.kf holed.csv --line 4")
    assert status == 2 and "Line 4 was skipped: it is empty" in err


def test_help_lists_each_command_in_a_whole_sentence(run):
    commands = run("--help")[1].partition("Commands:")[2]
    assert "explain" in commands and "..." not in commands


def test_check_exits_with_3_on_drift(run):
    assert run("check runs.kf runs.csv")[0] == 0
    status, out, _ = run("check runs.kf drifted.csv")
    assert status == 3
    assert "hardness has drifted" in out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit nowhere.csv --target hardness -o runs.kf", "nowhere.csv"),
        ("fit runs.csv --target hardnes -o runs.kf", "Did you mean 'hardness'"),
        ("fit few.csv --target hardness -o runs.kf", "at least 10"),
        ("fit runs.csv --target [b]line -o runs.kf", "'[b]line' never changes"),
        ("fit runs.csv --target hardness -o runs.csv", "would be overwritten"),
        ("fit runs.csv --target hardness -o no/such.kf", "folder does not exist"),
        ("predict cut.kf runs.csv", "damaged"),
        ("predict runs.csv runs.kf", "is a table, not a kennfeld model"),
        ("explain runs.kf few.csv --line 1", "lines 2 to 5"),
        ("check runs.kf runs.csv --confidence 90", "between 0 and 1"),
    ],
)
def test_bad_input_gets_one_line_and_status_2_and_changes_no_file(run, folder, line, cause):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert before == {path: path.read_bytes() for path in folder.iterdir()}


def test_help_imports_nothing_heavy():
    code = "import sys, kennfeld._cli as c; c.build(); print({'numpy', 'polars', 'numba'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "set()"
