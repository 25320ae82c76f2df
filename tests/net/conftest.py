"""A slow, obvious network in NumPy. It differentiates by complex steps, so it has no backward pass to get wrong."""

import numpy as np
import pytest


class Twin:
    def __init__(self, net):
        self.activations = net.activations
        self.shapes = [matrix.shape for matrix in net.layers]
        self.parameters = np.concatenate([matrix.ravel() for matrix in net.layers]).astype(float)
        self.is_bias = np.concatenate([(np.indices(shape)[1] == 0).ravel() for shape in self.shapes])

    def __call__(self, x, parameters=None):
        rest = self.parameters if parameters is None else parameters
        for (units, columns), f in zip(self.shapes, self.activations, strict=True):
            matrix, rest = rest[: units * columns].reshape(units, columns), rest[units * columns :]
            s = np.column_stack([np.ones(len(x)), x]) @ matrix.T
            x = {
                "linear": lambda s, f: s,
                "relu": lambda s, f: s * (s.real > 0),
                "silu": lambda s, f: s / (1 + np.exp(-s)),
                "tanh": lambda s, f: np.tanh(s),
                "sigmoid": lambda s, f: 1 / (1 + np.exp(-f.steepness * (s - f.position))),
                "softmax": lambda s, f: np.exp(s) / np.exp(s).sum(axis=1, keepdims=True),
            }[f.name](s, f)
        return x

    def loss(self, x, t, loss="squared", weights=None, parameters=None):
        y = self(x, parameters)
        if loss == "squared":
            each = (y - t) ** 2 / 2
        elif loss == "variance":
            each = (y + t / np.exp(y)) / 2
        else:
            each = -t * np.log(y) - (self.activations[-1].name == "sigmoid") * (1 - t) * np.log(1 - y)
        return np.average(each.sum(axis=1), weights=weights)

    def derivative(self, function):
        """Of `function(parameters)`, with a row for each parameter."""
        return np.array([function(self.parameters + 1e-30j * e).imag * 1e30 for e in np.eye(len(self.parameters))])

    def gradient(self, x, t, loss="squared", weights=None):
        return self.derivative(lambda parameters: self.loss(x, t, loss, weights, parameters))


@pytest.fixture(scope="session")
def twin_of():
    return Twin


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def wave(random):
    x = random.uniform(-2, 2, (200, 2))
    return x, np.sin(x[:, :1]) * x[:, 1:]
