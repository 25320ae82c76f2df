"""The five figures of Protzel and others, with their recipe for the density net. Writes three_networks.png."""

import matplotlib.pyplot as plt
import numpy as np

import kennfeld as kf

random = np.random.default_rng(0)


def truth(x, y):
    return np.sin(2.2 * x) * np.cos(1.8 * y) + 0.3 * x


centres = np.array([[-1.1, -0.9], [0.9, 1.0], [1.0, -1.1]])[random.choice(3, 500, p=[0.5, 0.35, 0.15])]
x, y = (centres + random.normal(0, 0.33, (500, 2))).T
model = kf.fit({"x": x, "y": y, "z": truth(x, y) + random.normal(0, 0.02, 500)}, "z", familiarity="paper")

grid_x, grid_y = np.meshgrid(*[np.linspace(-2.2, 2.2, 120)] * 2)
learned = model.predict({"x": grid_x.ravel(), "y": grid_y.ravel()})
z, familiarity, known = (learned[name].to_numpy().reshape(grid_x.shape) for name in ("z", "familiarity", "known"))
error = np.abs(z - truth(grid_x, grid_y))

figure, axes = plt.subplot_mosaic("112233;.4455.", figsize=(11, 6.4), layout="constrained")
panels = {
    "1": ("The map, sampled unevenly", truth(grid_x, grid_y), "viridis", (-1.7, 1.7)),
    "2": ("The map that the process net learned", z, "viridis", (-1.7, 1.7)),
    "3": ("The density net, as familiarity", familiarity, "Blues", (0, 1)),
    "4": ("The absolute error", error, "Reds", (0, 1)),
}
for key, (title, values, colours, (low, high)) in panels.items():
    figure.colorbar(axes[key].pcolormesh(grid_x, grid_y, values, cmap=colours, vmin=low, vmax=high))
    axes[key].set(title=f"{key}. {title}")
axes["1"].plot(x, y, "k.", markersize=2)
for key in "24":
    axes[key].contour(grid_x, grid_y, known, [0.5], colors="k", linewidths=0.8)
axes["5"].semilogy(familiarity.ravel()[::3], error.ravel()[::3], "k.", markersize=2, alpha=0.4)
axes["5"].set(title="5. Error against density", xlabel="familiarity", ylabel="absolute error", ylim=(1e-4, 3))
figure.savefig("three_networks.png", dpi=75)
