import json
import re
import shlex
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import kennfeld as kf
from kennfeld._cli import build
from kennfeld._report.commands import command

TODAY = {"<b>x</b>": 60.0, "air": 720.0, "grade": "=1+1", "secret": 5500.0}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.figures, self.text, self._inside = set(), [], [], "", None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]
        self._inside = dict(attributes).get("type", tag)

    def handle_endtag(self, tag):
        self._inside = None

    def handle_data(self, data):
        if self._inside == "application/json":
            self.figures.append(json.loads(data))
        elif self._inside not in ("script", "style"):
            self.text += re.sub(r"\s+", " ", data)


def written(write, folder, *more):
    write(folder / "page.html", *more)
    return Page((folder / "page.html").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def report(model, tmp_path_factory):
    return written(model.report, tmp_path_factory.mktemp("report"))


def test_a_report_starts_with_trust_and_needs_no_other_file(report):
    assert "Can it be trusted? ✓Yes" in re.sub(" +", " ", report.text)[:150]
    assert report.links == ["data:,"]
    assert len(report.figures) == 2 * (3 + 4 + 5)


def test_a_report_holds_no_values_that_it_does_not_show(report, table):
    held = {float(found) for found in re.findall(r"\d+\.\d+", report.text + json.dumps(report.figures))}
    assert len(held & set(table["secret"].tolist())) <= 3  # The ends of its range, and its median.
    assert held >= set(table["<b>x</b>"].tolist())  # The map plots these.


def test_a_model_of_noise_says_no_and_draws_no_map(tmp_path):
    noise = dict(zip("aby", np.random.default_rng(1).normal(size=(3, 80)), strict=True))
    page = written(kf.fit(noise, "y", n_jobs=1).report, tmp_path)
    assert "No. Do not base decisions on this model." in page.text
    assert "The map of" not in page.text


def test_a_few_rows_of_one_input_call_for_care(tmp_path):
    x = np.random.default_rng(1).uniform(0, 1, 25)
    page = written(kf.fit({"x": x, "y": np.sin(3 * x)}, "y", n_jobs=1).report, tmp_path)
    assert "With care" in page.text and "independent rows" in page.text


def test_a_dynamic_model_calls_for_care_if_an_input_followed_its_target():
    valve = np.random.default_rng(0).uniform(0, 1, 30).repeat(8)
    level = np.convolve(valve, 0.7 ** np.arange(20))[:240]
    model = kf.fit_dynamic({"<b>x</b>": valve, "level": level}, "level", n_jobs=1)
    page = Page(model._repr_html_())
    assert "Yes, for moves" in page.text and "<b>x</b>" in page.text and "b" not in page.tags
    followed = replace(model, handling=replace(model.handling, followed=np.array([[True]])))
    assert "With care" in followed._repr_html_()


def test_the_advice_page_has_the_change_the_gain_and_the_evidence(model, tmp_path):
    advice = model.recommend(maximize="heat", current=TODAY, vary=["<b>x</b>", "air"])
    page = written(advice.report, tmp_path, model)
    assert f"▲ {advice.settings['<b>x</b>'] - 60:.4g}" in page.text
    assert f"heat: better by{advice.gain['heat'].value:.3g}" in page.text
    assert advice.evidence in page.text and f"line {advice.nearest[0].line}" in page.text
    star = page.figures[0]["data"][-1]
    assert star["x"] + star["y"] == [advice.settings["<b>x</b>"], advice.settings["air"]]


def test_no_advice_is_a_page_too(model, tmp_path):
    for request in ({"fix": {"air": 1e6}}, {"require": "heat >= 1000"}):
        advice = model.recommend(maximize="heat", **request)
        page = written(advice.report, tmp_path, model)
        assert "No advice can be given" in page.text and advice.reason in page.text


def test_users_text_stays_text(model, report):
    advice = model.recommend(hit={"state": "<i>hot"}, fix={"grade": "=1+1"})
    for page in (report, Page(model._repr_html_()), Page(advice._repr_html_())):
        assert "<b>x</b>" in page.text
        assert not page.tags & {"b", "i"}
    assert "=1+1" in report.text and "</script>" in report.text


def test_the_command_writes_a_report_but_never_over_its_model(model, tmp_path):
    model.save(saved := tmp_path / "model.kf")
    assert CliRunner().invoke(build(), ["report", str(saved), "-o", str(tmp_path / "r.html")]).exit_code == 0
    assert "Can it be trusted?" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "overwritten" in str(CliRunner().invoke(build(), ["report", str(saved), "-o", str(saved)]).exception)


@settings(derandomize=True, max_examples=100)
@given(st.lists(st.text(), min_size=1))
def test_any_names_stay_single_words_of_a_command(words):
    assert shlex.split(command(*words, windows=False)) == words
