"""A net with more weights than rows learns the noise, unless it is stopped or regularised. Writes overfitting.png."""

import matplotlib.pyplot as plt
import numpy as np

import kennfeld as kf

random = np.random.default_rng(0)
x, held_x, grid = np.linspace(-2, 2, 25), random.uniform(-2, 2, 100), np.linspace(-2, 2, 400)


def truth(x):
    return 1 + np.sin(np.pi * x / 2)


y, held_y = (truth(each) + random.normal(0, 0.25, len(each)) for each in (x, held_x))
too_long, stopped, bayesian = (kf.Network([1, 20, 1]) for _ in range(3))
options = {"method": "adam", "learning_rate": 0.01, "epochs": 60_000, "schedule": "cosine"}
too_long.train(x, y, **options)
# Endless patience shows the whole curve. The best weights are restored either way.
run = stopped.train(x, y, validation=(held_x, held_y), patience=60_000, **options)
bayesian.train(x, y, method="lm")

figure, (curves, fits) = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
curves.loglog(np.arange(run.epochs) + 1, run.loss, label="training rows")
curves.loglog(np.arange(run.epochs) + 1, run.validation_loss, label="validation rows")
curves.axvline(run.best_epoch + 1, color="0.4", linestyle=":", label="weights restored from here")
curves.set(xlabel="epoch", ylabel="loss", xlim=(100, None), ylim=(2e-3, 0.5))
curves.legend()
fits.plot(grid, truth(grid), color="0.8", linewidth=5, label="truth")
for label, net in {"trained to the end": too_long, "stopped": stopped, "Bayesian regularisation": bayesian}.items():
    fits.plot(grid, net(grid), label=label)
fits.plot(x, y, "k.")
fits.set(xlabel="x", ylim=(-1, 3))
fits.legend(fontsize=9)
figure.savefig("overfitting.png", dpi=80)
