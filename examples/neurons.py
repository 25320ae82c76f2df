"""What one neuron, two neurons and a neuron on top of them make of two inputs. Writes neurons.png."""

import matplotlib.pyplot as plt
import numpy as np

import kennfeld as kf

sigmoid = kf.Activation("sigmoid", steepness=4)
first, second = [1, 1, 1], [1, -1, -1]  # [b, w1, w2]: each is on where b + w1 x1 + w2 x2 >= 0.


def network(output, *layers):
    net = kf.Network([2, *map(len, layers)], sigmoid, output)
    for index, matrix in enumerate(layers):
        net.layers[index] = matrix
    return net


nets = {
    "A neuron with a threshold": network("threshold", [first]),
    "The same with a sigmoid": network(sigmoid, [first]),
    "Two overlaid": network("linear", [first, second], [[0, 1, 1]]),
    "A neuron on top: both are on": network(sigmoid, [first, second], [[-4.5, 3, 3]]),
}

x1, x2 = np.meshgrid(*[np.linspace(-2, 2, 80)] * 2)
figure, axes = plt.subplots(1, 4, figsize=(12, 3.2), subplot_kw={"projection": "3d"})
for axis, (title, net) in zip(axes, nets.items(), strict=True):
    y = net(np.c_[x1.ravel(), x2.ravel()]).reshape(x1.shape)
    axis.plot_surface(x1, x2, y, cmap="viridis", rcount=80, ccount=80, antialiased=False)
    axis.set(title=title, xlabel="x₁", ylabel="x₂", xticks=[-2, 0, 2], yticks=[-2, 0, 2], zticks=[0, 1, 2], zlim=(0, 2))
figure.subplots_adjust(0, 0.1, 0.97, 0.92)
figure.savefig("neurons.png", dpi=80)
