"""The lecture's examples run, and show what their captions say."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run(tmp_path, monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    yield lambda name: runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    plt.close("all")


def test_the_neuron_on_top_fires_only_where_both_below_do(run):
    *_, top = run("neurons")["nets"].values()
    assert top([[0, 0], [2, 2], [-2, -2]]).round().ravel().tolist() == [1, 0, 0]
    assert Path("neurons.png").exists()


def test_the_manual_shows_the_step_as_it_is_printed(run, capsys):
    run("one_step")
    assert capsys.readouterr().out in (ROOT / "docs/network.md").read_text("utf-8")


def test_more_bends_need_more_units(run):
    errors = np.array([[float(axis.get_title().split()[-1]) for axis in row] for row in run("sines")["axes"]])
    assert errors[0, 0] < 0.05 < errors[3, 1]
    assert errors[:, -1].max() < 0.05


def test_the_right_rate_beats_the_other_two(run, capsys):
    for axis in run("learning_rates")["axes"]:
        small, right, large = (line.get_ydata()[-50:].mean() for line in axis.lines)
        assert right < min(small, large) / 2
    assert "diverged" in capsys.readouterr().out


def test_stopping_and_regularising_both_beat_training_to_the_end(run):
    example = run("overfitting")
    grid, truth = example["grid"], example["truth"]
    too_long, *others = (example[name].loss(grid, truth(grid)) for name in ("too_long", "stopped", "bayesian"))
    assert max(others) < 0.8 * too_long


def test_only_hidden_layers_separate_the_spirals(run):
    first, *_, last = (int(axis.get_title().split()[1].rstrip("%")) for axis in run("class_regions")["axes"])
    assert first < 70 < 97 < last
