"""A spray dryer for milk powder, and the shift log that its operators left.

More feed gives more powder for the same gas, but cools the outlet air. Below the sticky point the powder cakes on
the chamber wall. The operators know this and stay clear, so the log shows the gain and never the cliff.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from kennfeld._types import Floats

UNITS = {
    "milk": "",
    "humidity": "g/kg",
    "solids": "%",
    "inlet_temperature": "°C",
    "feed_rate": "kg/h",
    "nozzle_pressure": "bar",
    "powder": "kg/h",
    "gas": "kWh/t",
}
TARGETS = ["powder", "gas"]
KNOBS = ["inlet_temperature", "feed_rate", "nozzle_pressure"]
TODAY = {
    "milk": "skim",
    "humidity": 8,
    "solids": 48,
    "inlet_temperature": 178,
    "feed_rate": 2250,
    "nozzle_pressure": 190,
}
FILE = "dryer.csv"

_AIR = 30_000 * 1.03 / 3600  # kW/K: the drying air's flow times its heat capacity.
_EVAPORATION = 2600 / 3600  # kWh for each kg of water, with the walls' losses.
_DRY = 96.5  # % solids in the powder.
_DECIMALS = (1, 1, 1, 0, 0, 0, 0)


def truth(settings: Mapping[str, Any]) -> dict[str, Floats]:
    """The powder within specification, and the gas burnt for each tonne of it, without measurement noise."""
    whole = np.asarray(settings["milk"]) == "whole"
    humidity, solids, inlet, feed, pressure = (np.asarray(settings[name], float) for name in list(UNITS)[1:6])
    outlet = inlet - feed * (1 - solids / _DRY) * _EVAPORATION / _AIR
    sticky = 67 + 0.4 * (humidity - 8) + 1.5 * whole
    caked = 0.85 / (1 + np.exp((outlet - sticky) / 1.2))
    scorched = (0.42 + 0.06 * whole) * (np.maximum(inlet - 172, 0) / 48) ** 2.4
    overdried = 0.10 * (np.maximum(outlet - 80, 0) / 25) ** 2
    off_size = 0.06 * ((pressure - 215 - 5 * (solids - 48)) / 50) ** 2
    powder = feed * solids / _DRY * (1 - caked) * (1 - scorched) * (1 - overdried) * (1 - off_size)
    return {"powder": powder, "gas": _AIR * (inlet - 15) / 0.9 / (powder / 1000)}


def shift_log(shifts: int = 1500, seed: int = 0) -> bytes:
    """The history as a historian would export it: with a row of units, a few stops, and a failing sensor."""
    rng = np.random.default_rng(seed)
    milk = rng.choice(["skim", "whole"], shifts, p=[0.65, 0.35])
    humidity = 8 + 2.5 * np.sin(2 * np.pi * np.arange(shifts) / 1095) + rng.normal(0, 1.5, shifts).clip(-3.5, 3.5)
    solids = rng.normal(48, 0.9, shifts)
    inlet = 160 + 60 * rng.beta(2.6, 2.6, shifts)
    # Operators aim at an outlet temperature, and leave more margin when the dryer runs hot.
    outlet = 73 + 0.4 * (humidity - 8) + 12 * ((inlet - 178) / 40) ** 2 + 34 * rng.beta(2.2, 2.8, shifts)
    feed = (inlet - outlet) * _AIR / _EVAPORATION / (1 - solids / _DRY)
    columns = [humidity, solids, inlet, feed, rng.normal(205, 18, shifts)]
    settings = dict(zip(UNITS, [milk, *map(np.round, columns, _DECIMALS)], strict=False))
    columns += [value * rng.normal(1, 0.012, shifts) for value in truth(settings).values()]
    lines = [["shift", *UNITS], ["", *UNITS.values()]]
    for i, values in enumerate(zip(*columns, strict=True)):
        cells = [f"{value:.{decimals}f}" for value, decimals in zip(values, _DECIMALS, strict=True)]
        if i % 250 in (120, 121, 122, 123):
            cells[2:] = ["0"] * 5
        elif 700 <= i < 706:
            cells[0] = "Bad Input"
        lines.append([f"{datetime(2024, 1, 1, 6) + timedelta(hours=8 * i):%Y-%m-%d %H:%M}", milk[i], *cells])
    return "".join(",".join(line) + "\n" for line in lines).encode()
