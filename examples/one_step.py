"""One step of backpropagation in a 1-2-1 net, worked by hand and then by the library."""

import numpy as np

import kennfeld as kf

x, rate = 1.0, 0.1
target = 1 + np.sin(np.pi * x / 4)
net = kf.Network([1, 2, 1], "sigmoid", dtype="float64")
net.layers[0] = [[-0.3, 0.6], [0.2, -0.5]]  # A row [b, w] for each hidden unit.
net.layers[1] = [[0.4, 0.7, -0.2]]
hidden_layer, output_layer = (matrix.copy() for matrix in net.layers)


def show(name, value):
    print(f"{name:<46}{np.round(value, 4).tolist()}")
    return value


show("input x, target t", [x, target])
show("hidden layer [b, W]", hidden_layer)
show("output layer [b, W]", output_layer)
print("\nForward")
sums = show("hidden sums s = [b, W] [1, x]", hidden_layer @ [1, x])
hidden = show("hidden outputs h = 1 / (1 + exp(-s))", 1 / (1 + np.exp(-sums)))
y = show("output y = [b, W] [1, h]", output_layer @ [1, *hidden])
print("\nBackward")
above = show("output sensitivity d = t - y", target - y)
slopes = show("hidden slopes h (1 - h)", hidden * (1 - hidden))
below = show("hidden sensitivities = slopes * W' d", slopes * (output_layer[:, 1:].T @ above))
print(f"\nStep: rate {rate} times sensitivity times input")
hidden_layer += show("change of the hidden layer", rate * np.outer(below, [1, x]))
output_layer += show("change of the output layer", rate * np.outer(above, [1, *hidden]))
show("new hidden layer", hidden_layer)
show("new output layer", output_layer)

net.train([x], [target], method="online", epochs=1, learning_rate=rate)
np.testing.assert_allclose(net.parameters, [*hidden_layer.ravel(), *output_layer.ravel()])
print("\nNetwork.train takes the same step")
show("new output", net([x])[0])
