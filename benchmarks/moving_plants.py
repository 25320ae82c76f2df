"""Simulated plants with memory, each with an unmeasured load. In a row, the outputs are measured first, and then
the inputs are applied until the next row.

`advance` works on any number of states side by side: the last axis counts the variables.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Plant:
    name: str
    inputs: dict[str, tuple[float, float]]  # The limits of each.
    targets: dict[str, float]  # The sd of each one's sensor noise. They are the first states.
    advance: Callable  # (state, inputs, load) -> the next state
    start: tuple[float, ...]
    max_step: float
    controlled: tuple[str, ...]  # Paired with the inputs, in order.
    set_values: tuple[tuple[float, ...], ...]
    loads: tuple[tuple[float, ...], ...]
    delay: int = 0  # Whole rows before an input reaches the plant.

    @property
    def limits(self) -> np.ndarray:
        return np.array(list(self.inputs.values())).T

    def measure(self, state: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return state[..., : len(self.targets)] + rng.normal(0, list(self.targets.values()))

    def history(self, rows: int, seed: int = 0, hold: tuple[int, int] = (5, 40)) -> dict[str, np.ndarray]:
        """A test with steps of random size and length, and no load."""
        rng, (low, high) = np.random.default_rng(seed), self.limits
        columns = [
            np.repeat(rng.uniform(a, b, rows), rng.integers(*hold, rows))[:rows] for a, b in zip(low, high, strict=True)
        ]
        inputs, state, measured = np.column_stack(columns), self.settled(), []
        for applied in np.vstack([np.tile((low + high) / 2, (self.delay, 1)), inputs])[:rows]:
            measured.append(self.measure(state, rng))
            state = self.advance(state, applied, np.zeros(len(self.loads[0])))
        return dict(zip([*self.inputs, *self.targets], [*inputs.T, *np.transpose(measured)], strict=True))

    def settled(self) -> np.ndarray:
        """The state at rest, with each input in the middle of its limits."""
        state = np.array(self.start)
        for _ in range(300):
            state = self.advance(state, self.limits.mean(0), np.zeros(len(self.loads[0])))
        return state


def _valve(state, inputs, load):
    """An equal-percentage valve, a pipe, and two lags. The load is a second inflow."""
    level, flow = state[..., 0], state[..., 1]
    inflow = np.exp(0.38 * inputs[..., 0]) + load[..., 0]
    return np.stack([level + (flow - level) / 10, flow + (inflow - flow) / 3], axis=-1)


def _reactor(state, inputs, load):
    """A cooled stirred tank with one exothermic reaction, every 0.1 min. The load is a warmer feed."""
    temperature, concentration, coolant = state[..., 0], state[..., 1], inputs[..., 0]
    cooling = 0.01 * coolant * (1 - np.exp(-700 / coolant))
    for _ in range(8):  # Semi-implicit Euler, since the reaction is stiff.
        speed = 7.2e10 * np.exp(-1e4 / temperature)
        concentration = (concentration + 0.0125) / (1 + 0.0125 * (1 + speed))
        heating = 350 + load[..., 0] - temperature + 200 * speed * concentration + cooling * (350 - temperature)
        temperature = temperature + 0.0125 * heating
    return np.stack([temperature, concentration], axis=-1)


def _tanks(state, inputs, load):
    """Two pumps fill two lower tanks, partly through two upper ones that cross over. The loads are leaks."""
    for _ in range(2):
        out, (one, two) = 0.9 * np.sqrt(np.maximum(state, 0)), np.moveaxis(inputs, -1, 0)
        flows = [0.7 * one + out[..., 2] - load[..., 0], 0.6 * two + out[..., 3] - load[..., 1], 0.4 * two, 0.3 * one]
        state = state + 0.3 * (np.stack(np.broadcast_arrays(*flows), axis=-1) - out)
    return state


def _mixer(state, inputs, load):
    """Cold and hot water reach a tank through long pipes. The loads are a third inflow and a hotter supply."""
    (level, temperature), (cold, hot) = np.moveaxis(state, -1, 0), np.moveaxis(inputs, -1, 0)
    filling = cold + hot + load[..., 0] - 3 * np.sqrt(np.maximum(level, 0))
    heating = (cold + load[..., 0]) * (15 - temperature) + hot * (75 + load[..., 1] - temperature)
    return np.stack([level + 0.1 * filling, temperature + 0.1 * heating / np.maximum(level, 0.4)], axis=-1)


VALVE = Plant(
    "dead time and a curved gain",
    {"valve": (0.0, 5.0)},
    {"level": 0.02},
    _valve,
    (2.5, 2.5),
    0.25,
    ("level",),
    ((4.0,), (2.0,), (5.0,), (3.0,), (1.8,)),
    ((0.4,), (0.0,), (-0.4,), (0.2,), (-0.2,)),
    delay=6,
)
REACTOR = Plant(
    "reactor",
    {"coolant": (90.0, 109.0)},
    {"temperature": 0.1, "concentration": 0.0003},
    _reactor,
    (441.0, 0.088),
    1.0,
    ("concentration",),
    ((0.10,), (0.075,), (0.11,), (0.085,), (0.072,)),
    ((1.0,), (0.0,), (-1.0,), (0.5,), (-0.5,)),
)
TANKS = Plant(
    "four tanks, two inputs and two outputs",
    {"pump_1": (1.0, 5.0), "pump_2": (1.0, 5.0)},
    {"level_1": 0.04, "level_2": 0.04},
    _tanks,
    (12.0, 9.0, 2.0, 1.0),
    0.2,
    ("level_1", "level_2"),
    ((15.0, 9.0), (12.0, 10.0), (10.5, 7.0), (14.0, 11.0), (13.0, 8.0)),
    ((0.15, 0.0), (0.15, 0.15), (0.0, 0.15), (-0.1, 0.0), (0.0, -0.1)),
)
MIXER = Plant(
    "mixer, two inputs and two outputs",
    {"cold": (1.0, 5.0), "hot": (1.0, 5.0)},
    {"level": 0.02, "temperature": 0.1},
    _mixer,
    (4.0, 45.0),
    0.2,
    ("level", "temperature"),
    ((5.0, 45.0), (5.0, 52.0), (3.0, 52.0), (3.0, 40.0), (4.5, 38.0)),
    ((0.3, 0.0), (0.3, 4.0), (0.0, 4.0), (-0.3, 0.0), (0.0, -4.0)),
    delay=3,
)
PLANTS = (VALVE, REACTOR, MIXER, TANKS)
