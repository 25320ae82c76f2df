"""Without a hidden layer, borders are straight. Hidden units bend them. Writes class_regions.png."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap

import kennfeld as kf

random = np.random.default_rng(0)
labels, radius = np.repeat([0, 1, 2], 120), random.uniform(0.2, 2, 360)
angle = 2 * np.pi * labels / 3 + 2.2 * radius + random.normal(0, 0.2, 360)
points = radius[:, None] * np.c_[np.cos(angle), np.sin(angle)]
one_of_k = np.eye(3)[labels]

x1, x2 = np.meshgrid(*[np.linspace(-2.2, 2.2, 300)] * 2)
style = {"cmap": ListedColormap(["#0072b2", "#e69f00", "#009e73"]), "vmin": 0, "vmax": 2}
figure, axes = plt.subplots(1, 3, figsize=(10, 3.6), sharey=True, layout="constrained")
for axis, sizes in zip(axes, ([2, 3], [2, 3, 3], [2, 16, 16, 3]), strict=True):
    net = kf.Network(sizes, output="softmax")
    net.train(points, one_of_k, epochs=400, learning_rate=0.02, schedule="cosine")
    regions = net(np.c_[x1.ravel(), x2.ravel()]).argmax(axis=1).reshape(x1.shape)
    axis.imshow(regions, extent=(-2.2, 2.2, -2.2, 2.2), origin="lower", alpha=0.25, **style)
    axis.scatter(*points.T, c=labels, s=8, **style)
    axis.set_title(f"{'-'.join(map(str, sizes))}: {np.mean(net(points).argmax(axis=1) == labels):.0%} right")
figure.savefig("class_regions.png", dpi=80)
