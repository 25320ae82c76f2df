"""Small plants with a known truth. Each is fitted once."""

from types import SimpleNamespace

import numpy as np
import pytest

import kennfeld as kf


def plant(columns, truths, noise, **options):
    rng, rows = np.random.default_rng(1), len(next(iter(columns.values())))
    measured = {name: truth(**columns) + rng.normal(0, noise, rows) for name, truth in truths.items()}
    labels = options.pop("labels", {})
    model = kf.fit(columns | measured | labels, target=[*truths, *labels], n_jobs=1, **options)
    return SimpleNamespace(model=model, columns=columns, measured=measured, noise=noise, **truths)


@pytest.fixture(scope="session")
def make_plant():
    return plant


@pytest.fixture(scope="session")
def reactor():
    """Two knobs that matter, one that does not, a given load, and two targets that pull apart."""
    rng = np.random.default_rng(0)
    columns = {
        "load": rng.uniform(0, 1, 400),
        "heat": rng.uniform(50, 90, 400),
        "feed rate": rng.uniform(1, 5, 400),
        "stir": rng.uniform(100, 200, 400),
    }

    def output(load, heat, **others):
        return 80 - 0.03 * (heat - 70 - 8 * load) ** 2 + 3 * others["feed rate"]

    def impurity(heat, **others):
        return 0.1 * heat + 2 * others["feed rate"]

    return plant(columns, {"output": output, "impurity": impurity}, 0.5)


@pytest.fixture(scope="session")
def recipe():
    """Shares that sum to 100, one of them absent or well dosed, a supplier, whole passes, and a class."""
    rng = np.random.default_rng(0)
    filler = np.round((rng.random(400) < 0.6) * rng.uniform(10, 30, 400), 1)
    resin = np.round(rng.uniform(30, 60, 400), 1)
    columns = {
        "resin": resin,
        "filler": filler,
        "solvent": np.round(100 - resin - filler, 1),
        "supplier": rng.choice(["A", "B", "C"], 400),
        "passes": rng.integers(1, 10, 400),
        "pressure": np.full(400, 14.62),
    }

    def gloss(resin, filler, supplier, passes, **_):
        return 0.5 * resin - 0.02 * (filler - 4) ** 2 + 3 * (supplier == "B") - 0.3 * (passes - 6.2) ** 2

    finish = np.where(rng.random(400) < 1 / (1 + np.exp((50 - resin) / 2)), "cracked", "sound")
    return plant(columns, {"gloss": gloss}, 0.4, labels={"finish": finish})
