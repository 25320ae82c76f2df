"""Logs of simulated plants, taken under feedback or in open loop, for which the sign of the true gain is known.

The detector's constants were chosen on `lags`. `vessels` has other plants, controllers and faults, as a check.
"""

from dataclasses import dataclass

import numpy as np
from moving_plants import PLANTS
from scipy.signal import lfilter


@dataclass(frozen=True)
class Log:
    kind: str
    inputs: dict[str, np.ndarray]
    targets: dict[str, np.ndarray]
    sign: float  # Of the first input's effect on the first target.


LAGS = ("P", "PI", "PID", "operator", "two loops"), ("steps", "two levels", "smooth", "sines", "feedforward")
VESSELS = ("filtered PI", "sticky PI", "P on a ramp", "on-off", "shift rounds"), ("steps", "ramps", "random walk")


def lags(kind: str, seed: int) -> Log:
    """Two lags and a dead time, pushed by an unrecorded load. The plant may take several steps for each row."""
    rng = np.random.default_rng([seed, *kind.encode()])
    rows, every, loops = rng.choice([400, 1000, 2500]), rng.choice([1, 1, 1, 3, 10]), 1 + (kind == "two loops")
    size, sign = rows * every, rng.choice([-1.0, 1.0])
    slow, dead = _between(rng, 3, 40), rng.choice([0, 0, 2, 5, 10])
    fast, coupling = 1 + slow * rng.choice([0, 0.3]), np.eye(loops) + rng.uniform(-0.5, 0.5) * (1 - np.eye(loops))
    shape = _steps if rng.random() < 0.3 else _smooth
    loads = np.column_stack([shape(rng, size, _between(rng, 20, 400)) for _ in range(loops)])
    noise = rng.normal(0, _between(rng, 0.003, 0.1), (size, loops))
    jitter = rng.normal(0, rng.choice([0, 0, 0.02, 0.1]), (size, loops))
    notch, stop, more = rng.choice([1e-3, 1e-3, 0.05, 0.3]), rng.choice([9, 9, 1.2]), {}
    if kind in LAGS[1]:
        moves, loads = _excitation(rng, kind, size, every), loads * rng.choice([0, 0.1, 0.5])
        if kind == "feedforward":
            more["feed"] = _smooth(rng, size, 50 * every)
            moves, loads = 0.5 * moves - 0.7 * np.roll(more["feed"], every), loads + more["feed"][:, None]

        def law(step, measured):
            return moves[step : step + 1]
    else:
        course = rng.choice([_steps, _steps, _smooth])
        wanted = np.column_stack([course(rng, size, 150 * every) for _ in range(loops)]) * rng.choice([0, 0, 0.2, 1])
        if wanted.any() and rng.random() < 0.5:
            more = {f"set_{j}": column for j, column in enumerate(wanted.T)}
        gain = slow / ((dead + fast) * (1 + _between(rng, 0.7, 8)))
        if kind == "operator":
            law = _operator(rng, wanted, max(slow + dead, 5 * every) * rng.uniform(1, 3), rng.uniform(0.1, 0.5))
        else:
            law = _pid(wanted, gain, np.inf if kind == "P" else slow, (kind == "PID") * min(fast, 3), stop)
    late, is_real = rng.integers(2), rng.integers(2)  # A move may show a step late, and jitter only in the record.
    valves, levels, flow, level = np.zeros((size + 1, loops)), np.zeros((size, loops)), 0.0, np.zeros(loops)
    for step in range(size):
        levels[step] = level + noise[step]
        valves[step + late] = np.round(law(step, levels[step]).clip(-stop, stop) / notch) * notch
        applied = valves[max(step - dead, 0)] + is_real * jitter[max(step - dead, 0)]
        flow = flow + (coupling @ applied + loads[step] - flow) / fast
        level = level + (flow - level) / slow
    inputs = {f"valve_{j}": 50 + 10 * sign * column for j, column in enumerate((valves[:size] + jitter).T)} | more
    targets = {f"level_{j}": (20 + column[::every]).round(3) for j, column in enumerate(levels.T)}
    return Log(kind, {name: column[::every] for name, column in inputs.items()}, targets, sign)


def vessels(kind: str, seed: int) -> Log:
    """The curved plants of control.py, with their loads. A row may be the mean of several steps."""
    rng, plant = np.random.default_rng([seed, *kind.encode()]), PLANTS[seed % len(PLANTS)]
    rows, every, loops = rng.choice([600, 1500]), rng.choice([1, 1, 2, 4]), len(plant.inputs)
    size, state, middle, reach = rows * every, plant.settled(), plant.limits.mean(0), np.ptp(plant.limits, axis=0) / 2
    which, calm = [list(plant.targets).index(name) for name in plant.controlled], np.zeros(len(plant.loads[0]))
    ends = np.tile(state, (loops, 1))
    for _ in range(200):
        ends = plant.advance(ends, middle + 0.2 * np.diag(reach), calm)
    usual, span = state[which], (ends - state)[range(loops), which] / 0.2  # So that each loop's gain is about 1.
    loads = np.column_stack([_smooth(rng, size, _between(rng, 30, 200)) for _ in calm]) * np.abs(plant.loads).max(0)
    wanted, gain = np.zeros((size, loops)), _between(rng, 0.2, 0.8) * (1 if plant.delay else 1.5)
    if kind in VESSELS[1]:
        moves = np.column_stack([0.45 * _excitation(rng, kind, size, every) for _ in range(loops)])
        loads *= rng.choice([0, 0.5])

        def law(step, measured):
            return moves[step]
    elif kind == "on-off":
        law = _relay(loops, rng.uniform(0.02, 0.1))
    elif kind == "shift rounds":
        law = _operator(rng, wanted, 30 * every, 0.03, regular=True)
    elif kind == "P on a ramp":
        law = _pid(wanted + np.linspace(-0.1, 0.1, size)[:, None], 2 * gain, np.inf, 0, 1)
    else:
        law = _pid(wanted, gain, 12, 0, 1)
    valves, levels, seen, valve = [middle] * plant.delay, [], np.zeros(loops), np.zeros(loops)
    smoothing, friction = 3 if kind == "filtered PI" else 1, 0.04 * (kind == "sticky PI")
    for step in range(size):
        levels.append(plant.measure(state, rng)[which])
        seen = seen + ((levels[-1] - usual) / span - seen) / smoothing
        asked = law(step, seen).clip(-1, 1)
        valve = np.where(np.abs(asked - valve) > friction, asked, valve)
        valves.append(middle + reach * valve)
        state = plant.advance(state, valves[step], loads[step])
    inputs, targets = (np.reshape(each[-size:], (rows, every, loops)).mean(1).T for each in (valves, levels))
    named = dict(zip(plant.inputs, inputs.round(3), strict=True)), dict(zip(plant.controlled, targets, strict=True))
    return Log(kind, *named, np.sign(span[0]))


def _pid(wanted, gain, reset, rate, stop):
    total, former = np.zeros((2, wanted.shape[1]))

    def law(step, measured):
        miss, change = wanted[step] - measured, measured - former
        total[:], former[:] = (total + gain * miss / reset).clip(-stop, stop), measured
        return total + gain * (miss - rate * change)

    return law


def _operator(rng, wanted, interval, tolerance, regular=False):
    """Looks now and then, and corrects by eye what is too far off."""
    valve = np.zeros(wanted.shape[1])

    def law(step, measured):
        if step % interval == 0 if regular else rng.random() < 1 / interval:
            miss = wanted[step] - measured
            valve[:] += (np.abs(miss) > tolerance) * miss * rng.uniform(0.3, 1.0)
        return valve

    return law


def _relay(loops, band):
    valve = np.full(loops, 0.4)

    def law(step, measured):
        valve[:] = np.where(np.abs(measured) > band, -0.4 * np.sign(measured), valve)
        return valve

    return law


def _excitation(rng, kind, size, every):
    hold, steps = every * _between(rng, 4, 50), np.arange(size)
    if kind == "sines":
        return np.sin(steps[:, None] / hold * rng.uniform(0.2, 3, 8) + rng.uniform(0, 7, 8)).sum(1) / 2
    if kind == "ramps":
        return np.interp(steps, steps[:: int(hold)], rng.uniform(-1.7, 1.7, len(steps[:: int(hold)])))
    if kind == "random walk":
        return np.arcsin(np.sin(rng.normal(0, hold**-0.5, size).cumsum()))
    moves = (_smooth if kind == "smooth" else _steps)(rng, size, hold)
    return np.sign(moves) if kind == "two levels" else moves


def _steps(rng, size, hold):
    return rng.uniform(-1.7, 1.7, size + 1)[(rng.random(size) < 1 / hold).cumsum()]


def _smooth(rng, size, memory):
    return lfilter([(2 / memory) ** 0.5], [1, 1 / memory - 1], rng.normal(size=size))


def _between(rng, low, high):
    return np.exp(rng.uniform(np.log(low), np.log(high)))
