"""Closed loops on simulated plants: kennfeld, the best PI controller, and predictive control on the true equations.

    python benchmarks/control.py [--seed N] [--late] [--speed] [WORD]

All three get the same measurements, limits and step limits. None is told of a load or of the next set value.
"""

import argparse
import time
from dataclasses import dataclass, replace

import numpy as np
from moving_plants import PLANTS, Plant

import kennfeld as kf
from kennfeld._search.projection import shortest_step

HISTORY, PAST, HORIZON, SPELL = 4000, 50, 25, 100


@dataclass
class Loop:
    error: np.ndarray  # The mean absolute miss of the true outputs. One for each loop that ran side by side.
    inputs: np.ndarray
    states: np.ndarray


def close_loop(plant: Plant, control, seed: int, loops: tuple[int, ...] = ()) -> Loop:
    """Each set value stays for SPELL rows, and the load steps in the middle of them.

    `control(inputs, measured, wanted)` gets the inputs so far and one more row of measurements.
    """
    rng, which = np.random.default_rng(seed), [list(plant.targets).index(name) for name in plant.controlled]
    state = np.broadcast_to(plant.settled(), (*loops, len(plant.start)))
    inputs = [np.broadcast_to(plant.limits.mean(0), (*loops, len(plant.inputs)))] * PAST
    measured, states, misses = [plant.measure(state, rng) for _ in range(PAST)], [], []
    loads = np.vstack([np.zeros(len(plant.loads[0])), plant.loads])
    for step in range(SPELL * len(plant.set_values)):
        wanted = np.array(plant.set_values[step // SPELL])
        measured.append(plant.measure(state, rng))
        states.append(state)
        misses.append(np.abs(state[..., which] - wanted).mean(-1))
        inputs.append(control(inputs, measured, wanted))
        state = plant.advance(state, inputs[-1 - plant.delay], loads[(step + SPELL // 2) // SPELL])
    return Loop(np.mean(misses, axis=0), np.array(inputs[PAST - 1 :]), np.array(states))


def best_pi(plant: Plant, seed: int) -> float:
    """Gains are searched on the very scenario that is scored, for each loop, in two forms that cannot wind up."""
    rng, count, (low, high) = np.random.default_rng(0), 1500, plant.limits
    which = [list(plant.targets).index(name) for name in plant.controlled]
    gain = np.log((high - low) / np.ptp(plant.set_values, axis=0))
    centre, width, lowest = np.array([gain, gain - 2.5]), 2.0, np.inf
    for _ in range(4):
        logs = centre[:, None] + width * rng.normal(size=(2, count, len(low)))
        (proportional, integral), tracking = np.exp(logs), rng.choice([1.0, 0.3, 0.1, 0.03], (count, 1))
        memory = np.tile(plant.limits.mean(0), (count, 1))

        def control(
            inputs, measured, wanted, proportional=proportional, integral=integral, tracking=tracking, memory=memory
        ):
            miss = wanted - measured[-1][:, which]
            memory += integral * miss
            asked = memory + proportional * miss
            given = asked.clip(inputs[-1] - plant.max_step, inputs[-1] + plant.max_step).clip(low, high)
            memory += tracking * (given - asked)
            return given

        errors = close_loop(plant, control, seed, (count,)).error
        centre, width, lowest = logs[:, np.nanargmin(errors)], width / 2, min(lowest, np.nanmin(errors))
    return lowest


class TrueEquations:
    """Nonlinear predictive control, with an extended Kalman filter that knows where the load enters."""

    def __init__(self, plant: Plant, wander: float) -> None:
        self.plant, self.size, loads = plant, len(plant.start), len(plant.loads[0])
        self.which = [list(plant.targets).index(name) for name in plant.controlled]
        self.belief = np.append(plant.settled(), np.zeros(loads))
        self.wander = np.diag(np.append(np.zeros(self.size), np.full(loads, wander * np.abs(plant.loads).max())) ** 2)
        self.doubt, self.steps = self.wander.copy(), np.zeros(HORIZON * len(plant.inputs))

    def __call__(self, inputs, measured, wanted):
        self._filter(inputs[-1 - self.plant.delay], measured[-1])
        plant, count, now = self.plant, len(self.steps), inputs[-1]
        summing = np.kron(np.tri(HORIZON), np.eye(len(now)))
        low, high = (np.tile(limit - now, HORIZON) for limit in plant.limits)
        price = 0.003 / np.mean(np.ptp(plant.limits, axis=0)) ** 2
        steps = np.append(self.steps[len(now) :], 0 * now)
        for _ in range(2):
            moves = now + ((steps + 1e-5 * np.eye(count + 1, count, -1)) @ summing.T).reshape(count + 1, HORIZON, -1)
            misses = self._misses(inputs[len(inputs) - plant.delay :], moves, wanted)
            slopes = (misses[1:] - misses[0]).T / 1e-5
            root = np.linalg.inv(np.linalg.cholesky(slopes.T @ slopes + price * np.eye(count))).T
            free = root @ root.T @ slopes.T @ (slopes @ steps - misses[0])
            normals = np.vstack([np.eye(count), -np.eye(count), summing, -summing])
            needs = np.concatenate([np.full(2 * count, -plant.max_step), low, -high]) - normals @ free
            wide = np.full((1, count), np.inf)
            steps = free + root @ shortest_step((normals @ root)[None], needs[None], -wide, wide)[0][0]
        self.steps = steps
        return now + steps[: len(now)]

    def _misses(self, pending, moves, wanted):
        state, misses = np.tile(self.belief[: self.size], (len(moves), 1)), []
        for applied in [*pending, *moves.transpose(1, 0, 2), *[moves[:, -1]] * 5]:
            state = self.plant.advance(state, applied, self.belief[self.size :])
            misses.append((state[:, self.which] - wanted) / np.ptp(self.plant.set_values))
        return np.hstack(misses)

    def _filter(self, applied, measured):
        seen, near = len(measured), self.belief + 1e-6 * np.eye(len(self.belief) + 1, len(self.belief), -1)
        near[:, : self.size] = self.plant.advance(near[:, : self.size], applied, near[:, self.size :])
        slopes = (near[1:] - near[0]).T / 1e-6
        doubt = slopes @ self.doubt @ slopes.T + self.wander
        gain = doubt[:, :seen] @ np.linalg.inv(doubt[:seen, :seen] + np.diag(list(self.plant.targets.values())) ** 2)
        self.belief, self.doubt = near[0] + gain @ (measured - near[0, :seen]), doubt - gain @ doubt[:seen]


class Kennfeld:
    """Calls `plan` at every step. Unless `late`, the last row has the newest measurement and blank inputs."""

    def __init__(self, plant: Plant, model, late: bool = False) -> None:
        self.plant, self.model, self.late, self.seconds, self.plans = plant, model, late, [], []

    def __call__(self, inputs, measured, wanted):
        plant = self.plant
        rows = np.hstack([[*inputs[-PAST:], np.full(len(plant.inputs), np.nan)], measured[-PAST - 1 :]])
        past = dict(zip([*plant.inputs, *plant.targets], (rows[:-1] if self.late else rows[1:]).T, strict=True))
        started = time.perf_counter()
        plan = self.model.plan(
            past,
            hit=dict(zip(plant.controlled, wanted, strict=True)),
            vary=list(plant.inputs),
            horizon=HORIZON,
            max_step=dict.fromkeys(plant.inputs, plant.max_step),
        )
        self.seconds.append(time.perf_counter() - started)
        self.plans.append(plan)
        return np.array(plan.moves.row(0))


def broken_limits(plant: Plant, inputs: np.ndarray) -> int:
    low, high = plant.limits
    return int(((inputs[1:] < low) | (inputs[1:] > high) | (np.abs(np.diff(inputs, axis=0)) > plant.max_step)).sum())


def compare(plants: list[Plant], seed: int, late: bool) -> None:
    print("| Plant | kennfeld | best PI | true equations | of PI | of true | limits broken | holds |")
    print("|---" * 8 + "|")
    for plant in plants:
        ours = Kennfeld(plant, kf.fit_dynamic(plant.history(HISTORY, seed), list(plant.targets)), late)
        loop, pi = close_loop(plant, ours, seed + 1), best_pi(plant, seed + 1)
        true = min(close_loop(plant, TrueEquations(plant, wander), seed + 1).error for wander in (0.03, 0.1, 0.3))
        cells = [f"{error:.3g}" for error in (loop.error, pi, true)]
        cells += [f"{loop.error / each:.2f}" for each in (pi, true)]
        cells += [broken_limits(plant, loop.inputs), sum(plan.verdict == "none" for plan in ours.plans)]
        print(f"| {plant.name}", *cells, sep=" | ", end=" |\n", flush=True)


def clock(plants: list[Plant], seed: int) -> None:
    """The loop has two set values and two loads. Kernels are compiled or loaded first."""
    little = plants[0].history(150, seed)
    kf.fit_dynamic(little, list(plants[0].targets)).plan(little, minimize=next(iter(plants[0].inputs)))
    print("| Plant | fit on 5,000 rows | plan, median | 95th percentile |")
    print("|---" * 4 + "|")
    for plant in plants:
        history, started = plant.history(5000, seed), time.perf_counter()
        ours = Kennfeld(plant, kf.fit_dynamic(history, list(plant.targets)))
        seconds = time.perf_counter() - started
        close_loop(replace(plant, set_values=plant.set_values[:2]), ours, seed + 1)
        median, slow = 1000 * np.quantile(ours.seconds, [0.5, 0.95])
        print(f"| {plant.name} | {seconds:.1f} s | {median:.1f} ms | {slow:.1f} ms |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word", nargs="?", default="", help="Only the plants with this in their name.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--late", action="store_true", help="Give kennfeld alone its measurements one row late.")
    parser.add_argument("--speed", action="store_true", help="Only time the fit and the plans.")
    options = parser.parse_args()
    plants = [plant for plant in PLANTS if options.word in plant.name]
    if options.speed:
        clock(plants, options.seed)
    else:
        compare(plants, options.seed, options.late)


if __name__ == "__main__":
    main()
