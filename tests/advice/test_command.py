import json

import polars as pl
import pytest
from typer.testing import CliRunner

from kennfeld import InputError
from kennfeld._cli import build
from kennfeld._text import plain


@pytest.fixture
def run(reactor, recipe, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reactor.model.save("reactor.kf")
    recipe.model.save("recipe.kf")
    return lambda *words: CliRunner().invoke(build(), ["recommend", *words], catch_exceptions=False)


def test_json_holds_the_fields_of_the_python_result(run, recipe):
    result = run("recipe.kf", "--hit", "gloss=22", "--fix", "supplier=B", "--require", "passes <= 5", "--json")
    expected = recipe.model.recommend(hit={"gloss": 22}, fix={"supplier": "B"}, require=["passes <= 5"])
    assert result.exit_code == 0 and json.loads(result.stdout) == plain(expected)


def test_no_advice_is_exit_status_3(run):
    result = run("reactor.kf", "--maximize", "output", "--fix", "load=9")
    assert result.exit_code == 3 and result.stdout.startswith("NO ADVICE")


def test_todays_settings_come_from_a_file_and_the_report_is_written(run, tmp_path):
    (tmp_path / "now.csv").write_text("load,heat,feed rate,stir\n0.5,62,2.5,131\n")
    words = "--current", "now.csv", "--current", "heat=60", "--vary", "heat,feed rate", "--max-step", "heat=2"
    result = run("reactor.kf", "--maximize", "output", *words, "--json", "--report", "page.html")
    assert json.loads(result.stdout)["settings"]["heat"] == 62
    assert "feed rate" in (tmp_path / "page.html").read_text("utf-8")


def test_tables_are_printed_or_written_but_never_over_their_source(run, tmp_path):
    (tmp_path / "loads.csv").write_text("load\n0.2\n0.8\n9\n")
    question = "reactor.kf", "--maximize", "output", "--situations", "loads.csv"
    printed = run(*question).stdout.splitlines()
    assert printed[2].split() == ["load", "0.2", "0.8"] and "Row 3: The given inputs are unfamiliar" in printed[-1]
    run(*question, "-o", "advice.csv")
    heat = pl.read_csv("advice.csv")["heat"]
    assert heat[0] < heat[1] and heat[2] is None
    with pytest.raises(InputError, match="overwritten"):
        run(*question, "-o", "loads.csv")


@pytest.mark.parametrize(("words", "message"), [(["--fix", "load"], "NAME=VALUE"), (["--tradeoff"], "two goals")])
def test_wrong_options_are_named(run, words, message):
    with pytest.raises(InputError, match=message):
        run("reactor.kf", "--maximize", "output", *words)
