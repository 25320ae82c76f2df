from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import kennfeld as kf


def _boiler_rows(size, seed):
    """Air follows fuel, two suppliers never met the night shift, and the pressure never changed."""
    rng = np.random.default_rng(seed)
    fuel, damper = rng.uniform(40, 90, size), rng.normal(50, 8, size)
    air = fuel * rng.normal(12, 0.25, size)
    supplier = rng.choice(["North", "South", "West"], size)
    shift = np.where(supplier == "West", "day", rng.choice(["day", "night"], size))
    steam = 0.8 * fuel - 0.02 * (damper - 50) ** 2 + 3 * (supplier == "South") + rng.normal(0, 1, size)
    columns = {"fuel": fuel, "air": air, "damper": damper, "supplier": supplier, "shift": shift, "pressure": 14.62}
    return pl.DataFrame(columns | {"steam": steam})


@pytest.fixture(scope="session")
def boiler():
    history = _boiler_rows(500, 0)
    usual = {"fuel": 60.0, "air": 720.0, "damper": 50.0, "supplier": "North", "shift": "day", "pressure": 14.62}
    return SimpleNamespace(
        history=history, fresh=_boiler_rows(3000, 1), model=kf.fit(history, "steam", n_jobs=1), usual=usual
    )


@pytest.fixture(scope="session")
def fit():
    """Fit on arrays. The inputs are called x0, x1, ... and the target y. `ask` predicts for another array."""

    def table(x):
        return {f"x{j}": column for j, column in enumerate(np.asarray(x, float).reshape(len(x), -1).T)}

    def fit(x, y, extra=(), **options):
        model = kf.fit(table(x) | dict(extra) | {"y": y}, "y", **{"n_jobs": 1} | options)

        def ask(rows, confidence=0.9):
            return model.predict(table(rows), confidence)

        def inside(rows, truth, confidence=0.9):
            answer = ask(rows, confidence)
            return (answer["y_low"].to_numpy() <= truth) & (truth <= answer["y_high"].to_numpy())

        return SimpleNamespace(model=model, ask=ask, inside=inside, summary=model.summary.targets["y"])

    return fit
