"""A tank whose truth is known: a curved valve, a pipe, one lag, and a measured draw."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import kennfeld as kf


class Tank:
    delay, noise = 4, 0.03

    def advance(self, level, valve, draw, load=0.0):
        return level + (0.2 * valve**2 + 0.4 * valve + 1 - draw + load - level) / 8

    def at_rest(self, valve, draw=0.5, load=0.0):
        return 0.2 * valve**2 + 0.4 * valve + 1 - draw + load

    def run(self, valve, draw, seed=0, load=0.0):
        valve, draw = np.broadcast_arrays(np.asarray(valve, float), draw)
        level, levels = self.at_rest(valve[0], draw[0], load), []
        for k in range(len(valve)):
            level = self.advance(level, valve[max(k - self.delay, 0)], draw[k], load)
            levels.append(level)
        at = [datetime(2025, 3, 1) + timedelta(seconds=10 * k) for k in range(len(valve))]
        measured = np.random.default_rng(seed).normal(levels, self.noise)
        return pl.DataFrame({"at": at, "valve": valve, "draw": draw, "level": measured})

    def history(self, rows, seed, load=0.0):
        rng = np.random.default_rng(seed)
        steps = (np.repeat(rng.uniform(0, top, rows), rng.integers(5, 30, rows))[:rows] for top in (5, 1))
        return self.run(*steps, seed, load)

    def resting(self, valve, load=0.0):
        return self.run([valve] * 50, 0.5, 5, load)


@dataclass
class Loop:
    valves: np.ndarray
    levels: np.ndarray
    plans: list


@pytest.fixture(scope="session")
def tank():
    return Tank()


@pytest.fixture(scope="session")
def model(tank):
    """One level has a slipped decimal, and one valve setting is missing."""
    history = tank.history(2100, 0)
    history[700, "level"], history[900, "valve"] = 1000 * history[700, "level"], None
    return kf.fit_dynamic(history, target="level", inputs=["valve", "draw"], n_jobs=1)


@pytest.fixture(scope="session")
def close_loop(tank, model):
    def run(steps, load=0.0, bias=0.0, operator=lambda step, advised, former: advised, **request):
        rng, valves, levels, plans = np.random.default_rng(0), [2.5] * 50, [tank.at_rest(2.5)] * 50, []
        measured = list(rng.normal(levels, tank.noise))
        for step in range(steps):
            past = {"valve": valves[-50:], "draw": [0.5] * 50, "level": measured[-50:]}
            plans.append(model.plan(past, vary=["valve"], max_step={"valve": 0.25}, **request))
            valves.append(operator(step, plans[-1].moves["valve"][0], valves[-1]))
            levels.append(tank.advance(levels[-1], valves[-1 - tank.delay], 0.5, load))
            measured.append(rng.normal(levels[-1] + bias, tank.noise))
        return Loop(np.array(valves[49:]), np.array(levels[50:]) + bias, plans)

    return run
