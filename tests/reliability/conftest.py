import numpy as np
import pandas as pd
import pytest

import kennfeld as kf


@pytest.fixture(scope="session")
def runs():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"heat": rng.uniform(150, 200, 150), "oil": rng.choice(["thin", "thick"], 150)})
    hardness = np.sin(frame["heat"] / 8) + (frame["oil"] == "thin") + rng.normal(0, 0.1, 150)
    return frame.assign(hardness=hardness, grade=np.where(hardness > 0.5, "good", "poor"))


@pytest.fixture(scope="session")
def model(runs):
    return kf.fit(runs, ["hardness", "grade"], n_jobs=1)
