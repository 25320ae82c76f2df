"""Ordinary rows are known, strange ones are not, and `explain` says why."""

import numpy as np
import polars as pl
import pytest

from kennfeld._trust import Crew, train_trust


def shape(name, rng, size=1600):
    """Ordinary rows, and strange ones that lie within the range of nearly every column."""
    if name == "clusters":
        centres = rng.normal(0, 2, (3, 6))
        return centres[rng.integers(3, size=size)] + rng.normal(0, 0.3, (size, 6)), [centres[:2].mean(0)]
    if name == "hole":
        square = rng.uniform(-1, 1, (3 * size, 2))
        return square[np.hypot(*square.T) > 0.4][:size], [[0, 0], [0.1, -0.1]]
    if name == "sheet":
        a, b = rng.uniform(-2, 2, (2, size))
        rows = np.c_[a, b, np.sin(a) * b, np.cos(a + b), a * a] + rng.normal(0, 0.02, (size, 5))
        return rows, rows[:20] + np.array([0, 0, 0.4, -0.4, 0])
    if name == "sum rule":
        shares = 100 * rng.dirichlet([6, 3, 2, 0.7], size)
        return shares, 1.01 * shares[:20]
    if name == "two units":
        celsius, other = rng.normal(80, 10, (2, size))
        return np.c_[celsius, 1.8 * celsius + 32, other], [[80, 178, 80]]
    if name == "skewed":
        return rng.lognormal(0, 1, (size, 3)), [[-0.3, 1, 1]]
    wide = rng.normal(size=(size, 5)) @ rng.normal(size=(5, 60)) + rng.normal(0, 0.1, (size, 60))
    return wide[: 1040 if name == "more columns than rows" else size], wide[:20] + 2.0 * (np.arange(60) < 3)


@pytest.mark.parametrize(
    "name", ["clusters", "hole", "sheet", "sum rule", "two units", "skewed", "wide", "more columns than rows"]
)
def test_ordinary_rows_are_known_and_strange_ones_are_not(name):
    rows, strange = shape(name, np.random.default_rng(0))
    trust = train_trust(rows[:-1000], [0] * rows.shape[1], crew=Crew(1))
    least = 0.93 if len(rows) < 1100 else 0.97  # The strangest of 40 rows is a rough mark for 1 %.
    assert trust.familiarity.known(trust.novelty(rows[-1000:])).mean() > least
    assert not trust.familiarity.known(trust.novelty(np.array(strange, float))).any()


def test_familiarity_is_a_share_of_ordinary_rows(boiler):
    familiarity = boiler.model.predict(boiler.fresh)["familiarity"].to_numpy()
    assert np.abs(np.quantile(familiarity, [0.1, 0.5, 0.9]) - [0.1, 0.5, 0.9]).max() < 0.1


def test_novelty_keeps_rising_along_rays_and_is_never_known(boiler):
    trust, start = boiler.model.trust, boiler.model.schema.encode(boiler.usual).points[0]
    for direction in np.random.default_rng(0).normal(size=(20, 3)):
        points = np.tile(start, (6, 1))
        points[:, :3] += np.geomspace(10, 1e6, 6)[:, None] * direction / np.linalg.norm(direction) * [50, 600, 50]
        novelty = trust.novelty(points)
        assert (np.diff(novelty) > 0).all()
        assert not trust.familiarity.known(novelty).any()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"air": 590.0}, "air is 18 % lower than usual for this fuel|fuel is 2. % higher than usual for this air"),
        ({"fuel": 60_000.0}, "fuel is 60000, above"),
        ({"pressure": 20.0}, "pressure is 20, but was always 14.62"),
        ({"supplier": "East"}, "supplier is 'East'"),
        ({"supplier": "West", "shift": "night"}, "'West' never occurred together with shift 'night'"),
        ({"damper": float("nan")}, "damper is missing"),
        ({"damper": float("inf")}, "damper"),
        ({"damper": 1e308}, "damper"),
    ],
)
def test_a_strange_row_is_unknown_and_its_cause_is_named(boiler, change, cause):
    row = boiler.usual | change
    answer, explanation = boiler.model.predict(row), boiler.model.explain(row)
    assert not answer["known"][0]
    assert np.isfinite(answer.select("steam", "steam_low", "steam_high", "familiarity").to_numpy()).all()
    assert pl.Series(explanation.causes).str.contains(cause).any(), explanation.causes


def test_an_ordinary_row_has_no_cause_and_shows_real_neighbours(boiler):
    explanation = boiler.model.explain(boiler.usual)
    assert explanation.known
    assert not explanation.causes
    for near in explanation.nearest:
        assert near.inputs | near.outcomes == boiler.history.row(near.line - 1, named=True)


def test_wild_rows_in_the_history_do_not_make_everything_familiar():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(600, 1)) + 0.1 * rng.normal(size=(600, 3))
    rows[::40] += rng.normal(0, 30, (15, 3))
    trust = train_trust(rows, [0] * 3, crew=Crew(1))
    assert trust.familiarity.known(trust.novelty(np.array([[0, 0, 0], [2, -2, 0.0]]))).tolist() == [True, False]


def test_a_broken_sum_is_named_as_one(fit):
    rng = np.random.default_rng(0)
    x = np.c_[(100 * rng.dirichlet([5, 3, 2], 60)), rng.normal(size=60)]
    model = fit(x, x[:, 0] + rng.normal(size=60)).model
    assert model.explain({"x0": 53, "x1": 33, "x2": 22, "x3": 0}).causes == ("x0 + x1 + x2 is 108, but was always 100",)


def test_spectra_with_few_rows_are_known():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(540, 3)) @ rng.normal(size=(3, 100)) + rng.normal(0, 0.05, (540, 100))
    trust = train_trust(rows[:40], [0] * 100, crew=Crew(1))
    assert trust.familiarity.known(trust.novelty(rows[40:])).mean() > 0.9
