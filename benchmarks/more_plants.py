"""Plants of other shapes than the six in `plants`. No setting of kennfeld was chosen by looking at `HELD_OUT`."""

import numpy as np
from plants import Array, Plant, constant, names, step


def compressor() -> Plant:
    """Curved limits: the history fills a bent band between surge and choke, and efficiency peaks near surge."""

    def surge(speed: Array) -> Array:
        return 20 + 45 * speed**2

    def operate(rng: np.random.Generator, n: int) -> Array:
        speed = rng.uniform(0.3, 1.2, n)
        flow = surge(speed) + rng.uniform(2, 14, n)
        return np.c_[rng.normal(20, 6, n), speed, flow, 30 * np.sin(2.5 * speed) + rng.normal(0, 3, n)]

    def truth(x: Array) -> Array:
        ambient, speed, flow, vanes = x.T
        room = flow - surge(speed)
        efficiency = 80 - 0.5 * room - 25 * (speed - 0.55 - 0.015 * ambient) ** 2
        efficiency -= 0.08 * (vanes - 30 * np.sin(2.5 * speed) - 2) ** 2
        return efficiency - 30 * step((0.3 - room) * 4) - 20 * step(room - 19)

    return Plant("compressor", ("ambient",), ("speed", "flow", "vanes"), 1200, operate, truth, constant(0.7))


def fermenter() -> Plant:
    """Skewed inputs: doses spread over decades. Too little of one starves the culture, just below the short tail."""

    def operate(rng: np.random.Generator, n: int) -> Array:
        size = rng.lognormal(0, 0.5, n)
        feed = size * rng.lognormal(1, 0.5, n)
        return np.c_[size, feed, rng.lognormal(-2, 1.0, n), 0.5 + rng.gamma(1.5, 1.0, n), rng.exponential(3, n)]

    def truth(x: Array) -> Array:
        size, feed, inducer, antifoam, delay = x.T
        titre = 40 - 4 * np.log(feed / size / 4) ** 2 - 1.5 * np.log(inducer / 0.3) ** 2
        titre += -2.5 * np.log(antifoam) - 3 * np.tanh(delay / 5)
        return titre - 25 * step(8 * (np.log(0.45) - np.log(feed / size)))

    return Plant("fermenter", ("inoculum",), ("feed", "inducer", "antifoam", "delay"), 800, operate, truth, constant(1))


def bench_top() -> Plant:
    """Seventy runs in four knobs."""

    def operate(rng: np.random.Generator, n: int) -> Array:
        return np.c_[rng.uniform(0.9, 1, n), rng.uniform([50, 1, 0.5, 10], [110, 9, 3, 60], (n, 4))]

    def truth(x: Array) -> Array:
        purity, celsius, hours, catalyst, _ = x.T
        rate = 0.16 * catalyst**0.7 * np.exp((celsius - 80) / 22)
        decay = 0.025 * np.exp((celsius - 80) / 12)
        return 100 * purity * (1 - np.exp(-rate * hours)) * np.exp(-decay * hours) - 3 * catalyst

    knobs = ("temperature", "hours", "catalyst", "stirring")
    return Plant("bench_top", ("purity",), knobs, 70, operate, truth, constant(2))


def paper_machine() -> Plant:
    """Thirty columns driven by eight hidden factors. Five of the eighteen knobs matter."""
    loadings = np.random.default_rng(21).normal(0, 0.3, (8, 30))

    def operate(rng: np.random.Generator, n: int) -> Array:
        return rng.normal(size=(n, 8)) @ loadings + rng.normal(0, 0.6, (n, 30))

    def truth(x: Array) -> Array:
        a, b, c, d, e = x[:, [12, 15, 19, 23, 28]].T
        strength = 50 + 2 * x[:, 0] - x[:, 3] + 3 * np.tanh(a) - (b - 0.5 * x[:, 1] - 0.7) ** 2
        return strength - 0.8 * (c + 0.8) ** 2 + 2 * np.sin(d + 0.3 * x[:, 2]) - 0.7 * (e - 0.5 * a) ** 2

    return Plant("paper_machine", names("stock", 12), names("setting", 18), 2500, operate, truth, constant(1))


def flotation() -> Plant:
    """The noise is as large as the signal, and two of the five knobs do nothing."""

    def operate(rng: np.random.Generator, n: int) -> Array:
        return np.sqrt(0.8) * rng.normal(size=(n, 6)) + np.sqrt(0.2) * rng.normal(size=(n, 1))

    def truth(x: Array) -> Array:
        grade, collector, air, depth = x.T[:4]
        return 80 + grade + 2 * np.tanh(collector) - 0.6 * (air - 0.8) ** 2 - 0.5 * (depth + 0.6 + 0.3 * grade) ** 2

    knobs = ("collector", "air", "froth_depth", "frother", "lime")
    return Plant("flotation", ("grade",), knobs, 600, operate, truth, constant(2.4))


def extruder() -> Plant:
    """Held out. A curved limit on shear, a skewed additive, and noise that grows with the output."""

    def operate(rng: np.random.Generator, n: int) -> Array:
        viscosity, melt = rng.lognormal(0, 0.3, n), rng.normal(200, 10, n)
        screw = 100 * np.exp((melt - 200) / 40) / np.sqrt(viscosity) * rng.uniform(0.6, 1, n)
        return np.c_[viscosity, melt, screw, rng.gamma(2, 0.5, n), screw * rng.normal(0.5, 0.04, n)]

    def truth(x: Array) -> Array:
        viscosity, melt, screw, lubricant, haul = x.T
        shear = screw * np.sqrt(viscosity) / (100 * np.exp((melt - 200) / 40))
        output = 30 + 20 * shear - 0.02 * (melt - 206) ** 2 + 5 * lubricant * np.exp(1 - lubricant / 1.4) / 1.4
        return output - 300 * (haul / screw - 0.52) ** 2 - 30 * step((shear - 1.1) * 50)

    def noise(x: Array) -> Array:
        return 0.4 + 0.008 * x[:, 2]

    return Plant("extruder", ("viscosity",), ("melt", "screw", "lubricant", "haul_off"), 1000, operate, truth, noise)


def dye_bath() -> Plant:
    """Held out. Ninety noisy runs with correlated knobs, and a shade to hit."""

    def operate(rng: np.random.Generator, n: int) -> Array:
        weight, dye = rng.uniform(100, 300, n), rng.lognormal(0.5, 0.35, n)
        return np.c_[weight, dye, 20 * dye + rng.normal(20, 6, n), rng.normal(70, 6, n), rng.uniform(30, 70, n)]

    def truth(x: Array) -> Array:
        weight, dye, salt, celsius, minutes = x.T
        uptake = salt / (salt + 25) * (1 - np.exp(-minutes / 30 * np.exp((celsius - 70) / 25)))
        return 30 * np.sqrt(dye * uptake * (200 / weight) ** 0.5)

    knobs = ("dye", "salt", "temperature", "minutes")
    return Plant("dye_bath", ("fabric_weight",), knobs, 90, operate, truth, constant(1.2), target=31)


MORE = {plant.name: plant for plant in (compressor(), fermenter(), bench_top(), paper_machine(), flotation())}
HELD_OUT = {plant.name: plant for plant in (extruder(), dye_bath())}
