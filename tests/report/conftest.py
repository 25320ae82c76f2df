import numpy as np
import pytest

import kennfeld as kf


@pytest.fixture(scope="session")
def table():
    """Air follows fuel, so two corners of their plane were never visited. `secret` matters least."""
    rng = np.random.default_rng(0)
    fuel = rng.uniform(40, 90, 300).round(1)
    air = (12 * fuel + rng.normal(0, 40, 300)).round()
    grade = rng.choice(["=1+1", "</script>", "01"], 300)
    heat = fuel - 0.03 * air + 2 * (grade == "01") + rng.normal(0, 0.5, 300)
    inputs = {"<b>x</b>": fuel, "air": air, "grade": grade, "secret": rng.uniform(5000, 6000, 300).round(3)}
    return inputs | {"heat": heat, "state": np.where(heat + rng.normal(0, 2, 300) > 50, "<i>hot", "fine")}


@pytest.fixture(scope="session")
def model(table):
    return kf.fit(table, ["heat", "state"], n_jobs=1)
