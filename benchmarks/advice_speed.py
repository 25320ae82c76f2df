"""Median seconds for a recommendation, beside the quickest Gaussian-process peer. Usage: python advice_speed.py

The peer's kernel is tuned on few rows here. That shortens its fit, and leaves the cost of its predictions as it is.
"""

import time
import warnings
from functools import partial

import numpy as np
from judge import question
from peers import Peer, box, gaussian_process
from plants import PLANTS

import kennfeld

SITUATIONS = 7

if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="sklearn")
    medians = []
    for plant in PLANTS.values():
        x, y = plant.history(0)
        data = {**dict(zip(plant.columns, x.T, strict=True)), "outcome": y}
        seconds = np.zeros((2, SITUATIONS))
        models = (
            kennfeld.fit(data, target="outcome"),
            Peer(data, "outcome", partial(gaussian_process, tuning_rows=60), box),
        )
        for i, row in enumerate(plant.operate(np.random.default_rng(1), SITUATIONS)):
            for m, model in enumerate(models):
                start = time.perf_counter()
                model.recommend(**question(plant, row))
                seconds[m, i] = time.perf_counter() - start
        medians.append(np.median(seconds, axis=1))
        print("{:14} kennfeld {:.3f} s  Gaussian process {:.3f} s".format(plant.name, *medians[-1]))
    print("{:14} kennfeld {:.3f} s  Gaussian process {:.3f} s".format("mean", *np.mean(medians, axis=0)))
