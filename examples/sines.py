"""A function with more bends needs more hidden units. Writes sines.png."""

import matplotlib.pyplot as plt
import numpy as np

import kennfeld as kf


def best_of_three(units, x, y):
    """Small nets often stop in a local minimum, so try several starts."""
    nets = [kf.Network([1, units, 1], "sigmoid", seed=seed) for seed in range(3)]
    return min(nets, key=lambda net: net.train(x, y, method="lm", prior="none", epochs=200).loss[-1])


x = np.linspace(-2, 2, 81)
figure, axes = plt.subplots(4, 4, figsize=(10, 7), sharex=True, sharey=True, layout="constrained")
for row, i in zip(axes, (1, 2, 4, 8), strict=True):
    y = 1 + np.sin(i * np.pi * x / 4)
    row[0].set_ylabel(f"i = {i}")
    for axis, units in zip(row, (1, 3, 5, 10), strict=True):
        fitted = best_of_three(units, x, y)(x)[:, 0]
        axis.plot(x, y, color="0.75", linewidth=4)
        axis.plot(x, fitted)
        axis.set_title(f"1-{units}-1: RMSE {np.sqrt(np.mean((fitted - y) ** 2)):.3f}", fontsize=10)
figure.suptitle("1 + sin(i π x / 4) in grey, and the net in blue")
figure.savefig("sines.png", dpi=80)
