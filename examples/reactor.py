"""Predictive control of an exothermic reactor, with and without the familiarity rule. Writes reactor.png.

More coolant leaves more reactant, in all of the history. Just beyond it, the reaction begins to swing, and can die.
"""

import matplotlib.pyplot as plt
import numpy as np

import kennfeld as kf

COLUMNS = ["coolant", "concentration", "temperature"]
NOISE = [0.0003, 0.1]


def advance(concentration, temperature, coolant, feed=350.0):
    """A cooled stirred tank with one reaction, 0.1 min later."""
    cooling = 0.01 * coolant * (1 - np.exp(-700 / coolant))
    for _ in range(8):
        speed = 7.2e10 * np.exp(-1e4 / temperature)
        concentration = (concentration + 0.0125) / (1 + 0.0125 * (1 + speed))
        temperature += 0.0125 * (feed - temperature + 200 * speed * concentration + cooling * (350 - temperature))
    return concentration, temperature


def step_test(settings):
    rng, state, rows = np.random.default_rng(0), (0.088, 441.0), []
    for coolant in settings:
        state = advance(*state, coolant)
        rows.append([coolant, *rng.normal(state, NOISE)])
    return rows


def table(rows):
    return dict(zip(COLUMNS, np.transpose(rows), strict=True))


def close_loop(model, set_values, stay_known):
    """From step 25 on, the feed is 1 K warmer. Nobody measures that."""
    rng, rows, reasons = np.random.default_rng(1), step_test([100.0] * 50), []
    state = rows[-1][1:]
    for step, wanted in enumerate(set_values):
        plan = model.plan(
            table(rows[-50:]), hit={"concentration": wanted}, max_step={"coolant": 1.0}, stay_known=stay_known
        )
        coolant = plan.moves["coolant"][0]
        state = advance(*state, coolant, 350.0 + (step >= 25))
        rows.append([coolant, *rng.normal(state, NOISE)])
        reasons.append(plan.reason)
    return table(rows[50:]), reasons


levels = np.random.default_rng(0).uniform(90, 109, 110)
history = table(step_test(np.repeat(levels, 20)))
model = kf.fit_dynamic(history, target=["concentration", "temperature"])
set_values = np.repeat([0.1, 0.075, 0.2], [50, 30, 90])
runs = {
    "without the familiarity rule": close_loop(model, set_values, False),
    "with it": close_loop(model, set_values, True),
}
print(runs["with it"][1][-1])

figure, axes = plt.subplots(3, 1, figsize=(9, 7), sharex=True, layout="constrained")
minutes = 0.1 * np.arange(len(set_values))
for axis, name, unit in zip(axes, ("concentration", "temperature", "coolant"), ("mol/l", "K", "l/min"), strict=True):
    axis.axhspan(history[name].min(), history[name].max(), color="0.9", label="the history's range")
    for (label, (run, _)), colour in zip(runs.items(), ("#c8500f", "#1b5e94"), strict=True):
        axis.plot(minutes, run[name], color=colour, label=label)
    axis.set_ylabel(f"{name} [{unit}]")
axes[0].plot(minutes, set_values, "k--", linewidth=1, label="set value")
axes[0].legend(loc="upper left", ncols=2)
axes[-1].set_xlabel("minutes")
figure.suptitle("At 2.5 min the feed gets warmer. At 8 min the set value leaves the history.")
figure.savefig("reactor.png", dpi=80)
