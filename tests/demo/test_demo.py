import json
import shlex
import subprocess
import sys

import numpy as np
import pytest

import kennfeld as kf
from kennfeld._demo import dryer
from kennfeld._demo.run import run_demo


def kennfeld(folder, *words):
    return subprocess.run([sys.executable, "-m", "kennfeld", *words], cwd=folder, capture_output=True, encoding="utf-8")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    done = kennfeld(folder, "demo", "--json")
    assert done.returncode == 0, done.stderr
    return folder, json.loads(done.stdout), done.stderr


def test_the_plain_optimiser_falls_off_the_cliff_and_kennfeld_gains(demo):
    _, contest, _ = demo
    today, plain, ours = contest["entries"].values()
    for entry in (today, plain, ours):
        assert entry["true"] == dryer.truth(entry["settings"])["powder"]
    assert plain["promised"] > ours["promised"]
    assert plain["true"] < 0.7 * today["true"] and not plain["known"]
    assert ours["true"] > 1.1 * today["true"] and ours["known"]
    assert ours["true"] == pytest.approx(ours["promised"], rel=0.04)


def test_the_plain_optimiser_plays_fair(demo):
    folder, contest, _ = demo
    model, plain = kf.load(folder / "kennfeld-demo/dryer.kf"), contest["entries"]["plain optimiser"]
    rivals, rng = dict(dryer.TODAY), np.random.default_rng(0)
    for knob in dryer.KNOBS:
        logged = model.history.points[:, model.inputs.index(knob)]
        assert logged.min() <= plain["settings"][knob] <= logged.max()
        rivals[knob] = rng.uniform(logged.min(), logged.max(), 2000)
    assert model.predict(rivals)["powder"].max() < plain["promised"] + 1


def test_it_ends_with_a_report_and_commands_that_run(demo):
    folder, contest, printed = demo
    report = (folder / printed.split()[-1]).read_text(encoding="utf-8")
    assert f"gets {contest['entries']['kennfeld']['true']:.0f}." in report
    commands = [shlex.split(line)[1:] for line in printed.splitlines() if line.startswith("  kennfeld")]
    assert [words[0] for words in commands] == ["inspect", "predict", "recommend", "serve"]
    for words in commands[:-1]:
        done = kennfeld(folder, *words)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", ["report.html", "dryer.csv"])
def test_it_overwrites_nothing_that_is_not_its_own(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(kf.InputError, match="would overwrite"):
        run_demo(tmp_path, lambda stage, done: None)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "mine")]
