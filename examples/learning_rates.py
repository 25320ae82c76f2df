"""Individual learning steps after each row, cumulative learning after all of them. Writes learning_rates.png."""

import matplotlib.pyplot as plt
import numpy as np

import kennfeld as kf

x = np.linspace(-2, 2, 41)
y = 1 + np.sin(np.pi * x / 2)
methods = {"online": "Individual: a step for each row", "batch": "Cumulative: a step for the mean gradient"}
rates = {"online": (0.0005, 0.05, 0.45), "batch": (0.005, 0.5, 0.9)}

figure, axes = plt.subplots(1, 2, figsize=(10, 3.6), sharey=True, layout="constrained")
for axis, (method, title) in zip(axes, methods.items(), strict=True):
    for rate, verdict in zip(rates[method], ("too small", "right", "too large"), strict=True):
        training = kf.Network([1, 4, 1]).train(x, y, method=method, learning_rate=rate, epochs=300)
        axis.semilogy(training.loss, label=f"{rate}: {verdict}", linewidth=1)
    axis.set(title=title, xlabel="epoch")
    axis.legend(title="rate")
axes[0].set_ylabel("loss")
figure.savefig("learning_rates.png", dpi=80)

try:
    kf.Network([1, 4, 1]).train(x, y, method="batch", learning_rate=5)
except kf.InputError as error:
    print(error)
