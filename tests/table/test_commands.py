"""The commands `inspect` and `predict`."""

import csv
import json
import sys

import numpy as np
import polars as pl
import pytest

import kennfeld
from kennfeld._cli import main
from kennfeld._table.reading import blocks

NEW = "Order;phone;Feed;line;y\n007;+4930123;2,5;a;3,1\n008;+4930124;Bad Input;B;\n009;+4930125;1,5;=1+1;<0,1\n"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    rng = np.random.default_rng(0)
    feed = rng.uniform(1, 4, 80)
    table = {
        "feed": feed,
        "line": ["A", "B"] * 40,
        "y": feed + rng.normal(0, 0.1, 80),
        "ok": feed > rng.normal(2.5, 0.5, 80),
    }
    kennfeld.fit(table, ["y", "ok"], n_jobs=1).save(path := tmp_path_factory.mktemp("model") / "m.kf")
    return path


@pytest.fixture
def run(monkeypatch, capsys):
    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["kennfeld", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return command


def test_inspect_asks_for_the_option_that_it_then_takes(run, file):
    path = file("a;b\n1.200;5\n3.400;6\n")
    status, out, error = run("inspect", path)
    assert (status, out, "--decimal" in error) == (2, "", True)
    assert json.loads(run("inspect", path, "--decimal", ",", "--json")[1])["columns"][0]["high"] == 3400
    assert "1.2 to 3.4" in run("inspect", path, "--decimal", ".", "-t", "b")[1]


def test_json_holds_what_python_returns(run, model, file):
    path = file(NEW)
    assert (
        json.loads(run("predict", model, path, "--json", "--confidence", 0.8)[1])
        == kennfeld.load(model).predict(path, 0.8).to_dicts()
    )


def test_the_printed_table_says_which_rows_are_unknown_and_why(run, model, file):
    status, out, _ = run("predict", model, file(NEW))
    header, good, gap, level = out.splitlines()[:4]
    assert (status, "90 % interval" in header, good.endswith("yes")) == (0, True, True)
    assert "NO  feed is 'Bad Input'" in gap
    assert "NO  line is '=1+1'" in level


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_the_file_has_each_row_in_order_with_the_users_columns(run, model, file, suffix):
    path = file(NEW)
    out = path.with_name(f"out{suffix}")
    assert run("predict", model, path, "-o", out)[0] == 0
    written = (
        pl.read_parquet(out) if suffix == ".parquet" else kennfeld.read_table(out, text=["phone", "Feed", "y_measured"])
    )
    assert written[:, :5].to_dict(as_series=False) == {
        "Order": ["007", "008", "009"],
        "phone": ["+4930123", "+4930124", "+4930125"],
        "Feed": ["2,5", "Bad Input" if suffix == ".parquet" else None, "1,5"],
        "line": ["a", "B", "=1+1"],
        "y_measured": ["3,1", None, "<0,1"],
    }
    assert written["y"][0] == pytest.approx(2.5, abs=0.3)
    assert written["problem"].is_null().to_list() == written["known"].to_list() == [True, False, False]


def test_a_file_in_parts_gives_what_it_gives_whole(run, model, file, monkeypatch):
    path = file("feed,line\n" + "".join(f"{1 + i / 1000},{'C' if i == 2500 else 'A'}\n" for i in range(3000)))
    run("predict", model, path, "-o", whole := path.with_name("whole.csv"))
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 5000)
    _, out, _ = run("predict", model, path, "-o", parts := path.with_name("parts.csv"), "--json")
    assert parts.read_text() == whole.read_text()
    assert len(json.loads(out)) == len(list(csv.DictReader(parts.read_text().splitlines()))) == 3000


def test_inputs_and_old_results_survive_a_mistake(run, model, file):
    path, old = file(NEW), file("old", "old.csv")
    assert run("predict", model, path, "-o", path.parent / "." / path.name)[0] == 2
    assert run("predict", model, file("feed\n1\n", "short.csv"), "-o", old)[0] == 2
    assert run("predict", model, file("feed,line\n", "none.csv"), "-o", old)[0] == 2
    assert (path.read_text(), old.read_text()) == (NEW, "old")
