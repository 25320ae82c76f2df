"""Training speed against scikit-learn, PyTorch and JAX, and how the time of a gradient grows with the weights.

    python benchmarks/engine.py [--seeds 3] [--only race|growth|costs]

Each library trains the same net on the same float32 rows, with the same batches, epochs and rate, from its
own default start, on one thread. Times are the best and errors the mean over the seeds. Nothing that is
compiled is timed while it compiles.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import kennfeld as kf
from kennfeld._text import grid


class Case(NamedTuple):
    sizes: tuple[int, ...]
    batch: int
    method: str = "adam"
    activation: str = "relu"
    rate: float = 1e-3
    rows: int = 6400
    epochs: int = 15


CASES = [
    Case((8, 16, 1), 32, epochs=6),
    Case((7, 21, 1), 20, activation="tanh", epochs=12),
    Case((8, 64, 64, 1), 64, epochs=10),
    Case((11, 60, 70, 1), 50, epochs=10),
    Case((8, 256, 256, 1), 256, epochs=10),
    Case((13, 250, 270, 1), 200, epochs=10),
    Case((8, 16, 1), 1, "online", "tanh", 0.01, rows=1000, epochs=2),
]


def table(case: Case, rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Friedman's first function, standardised, with noise of sd 0.1."""
    random = np.random.default_rng(seed)
    x = random.uniform(size=(rows, case.sizes[0]))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]
    y = (y - 14.4) / 4.9 + 0.1 * random.normal(size=rows)
    return ((x - 0.5) * np.sqrt(12)).astype("float32"), y.astype("float32")


# Each contender prepares a net, and returns a function that trains it and returns its predictor.


def kennfeld(case: Case, x: np.ndarray, y: np.ndarray, seed: int) -> Callable:
    options = {"method": case.method, "batch_size": case.batch, "learning_rate": case.rate}
    kf.Network(case.sizes, case.activation).train(x, y, steps=1, **options)
    net = kf.Network(case.sizes, case.activation, seed=seed)

    def train():
        net.train(x, y, epochs=case.epochs, **options)
        return net

    return train


def scikit_learn(case: Case, x: np.ndarray, y: np.ndarray, seed: int) -> Callable:
    from sklearn.neural_network import MLPRegressor

    net = MLPRegressor(
        hidden_layer_sizes=case.sizes[1:-1],
        activation=case.activation,
        solver="adam" if case.method == "adam" else "sgd",
        momentum=0,
        alpha=0,
        batch_size=case.batch,
        learning_rate_init=case.rate,
        max_iter=case.epochs,
        n_iter_no_change=case.epochs,
        random_state=seed,
    )
    return lambda: net.fit(x, y).predict


def pytorch(case: Case, x: np.ndarray, y: np.ndarray, seed: int) -> Callable:
    import torch

    torch.set_num_threads(1)
    torch.manual_seed(seed)
    activation = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}[case.activation]
    layers = [part for shape in pairwise(case.sizes) for part in (torch.nn.Linear(*shape), activation())]
    net = torch.nn.Sequential(*layers[:-1])
    optimiser = (torch.optim.Adam if case.method == "adam" else torch.optim.SGD)(net.parameters(), lr=case.rate)
    inputs, targets = torch.from_numpy(x), torch.from_numpy(y)[:, None]

    def train():
        for _ in range(case.epochs):
            for rows in torch.randperm(len(x)).split(case.batch):
                optimiser.zero_grad()
                (0.5 * torch.nn.functional.mse_loss(net(inputs[rows]), targets[rows])).backward()
                optimiser.step()
        return lambda new: net(torch.from_numpy(new)).detach().numpy()

    return train


@cache
def jax_program(case: Case) -> tuple[Callable, Callable]:
    import jax
    import jax.numpy as jnp

    def forward(layers, x):
        for w, b in layers[:-1]:
            x = getattr(jax.nn, case.activation)(x @ w + b)
        return (x @ layers[-1][0] + layers[-1][1])[:, 0]

    def run(layers, x, y, batches):
        def step(state, rows):
            layers, means, squares, t = state
            gradient = jax.grad(lambda layers: 0.5 * jnp.mean((forward(layers, x[rows]) - y[rows]) ** 2))(layers)
            if case.method == "adam":
                means = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, means, gradient)
                squares = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, squares, gradient)
                size = jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
                gradient = jax.tree.map(lambda m, v: size * m / (jnp.sqrt(v) + 1e-8), means, squares)
            return (jax.tree.map(lambda w, g: w - case.rate * g, layers, gradient), means, squares, t + 1), None

        zeros = jax.tree.map(jnp.zeros_like, layers)
        return jax.lax.scan(step, (layers, zeros, zeros, 1.0), batches)[0][0]

    return forward, jax.jit(run)


def jax_scan(case: Case, x: np.ndarray, y: np.ndarray, seed: int) -> Callable:
    import jax

    forward, run = jax_program(case)
    random = np.random.default_rng(seed)
    layers = [  # LeCun's normal start, the default of Flax.
        ((random.normal(size=(m, n)) / np.sqrt(m)).astype("float32"), np.zeros(n, "float32"))
        for m, n in pairwise(case.sizes)
    ]

    def batches():
        orders = [random.permutation(len(x)) for _ in range(case.epochs)]
        return np.concatenate(orders).reshape(-1, case.batch).astype("int32")

    def train():
        trained = jax.block_until_ready(run(layers, x, y, batches()))
        return lambda new: np.asarray(forward(trained, new))

    if seed == 0:
        train()
    return train


def timed(job: Callable) -> tuple[float, object]:
    started = time.perf_counter()
    result = job()
    return time.perf_counter() - started, result


def race(seeds: int) -> None:
    peers = [scikit_learn, pytorch, jax_scan]
    lines = [["net", "method", "batch", "M rows/s", "RMSE", *(f"{peer.__name__} (RMSE)" for peer in peers)]]
    for case in CASES:
        (x, y), (new, truth) = table(case, case.rows, 0), table(case, 2000, 1)
        results = []
        for contender in kennfeld, *peers:
            trainers = [contender(case, x, y, seed) for seed in range(seeds)]
            with threadpool_limits(1):
                seconds, predictors = zip(*map(timed, trainers), strict=True)
                while sum(seconds) < 0.3:  # One disturbance can spoil all of a few short runs.
                    seconds += (timed(contender(case, x, y, 1))[0],)
            errors = [np.sqrt(np.mean((predict(new).ravel() - truth) ** 2)) for predict in predictors]
            results.append((min(seconds), np.mean(errors)))
        (own, error), name = results[0], f"{'-'.join(map(str, case.sizes))} {case.activation}"
        line = [name, case.method, str(case.batch), f"{case.rows * case.epochs / own / 1e6:.2f}", f"{error:.3f}"]
        lines.append(line + [f"{seconds / own:.2f}x ({error:.3f})" for seconds, error in results[1:]])
    print(grid(lines, left=2))


def growth() -> None:
    """Each net has twice the weights of the one before. O(T) then doubles the time, and O(T²) quadruples it."""
    random, lines, before = np.random.default_rng(0), [["weights", "backpropagation", "finite differences"]], None
    x, y = random.normal(size=(1000, 16)), random.normal(size=1000)
    for depth in 4, 8, 16, 32:
        net = kf.Network([16, *[16] * depth, 1], "relu", dtype="float64")
        back = min(timed(lambda net=net: net.gradient(x, y))[0] for _ in range(200))
        times = np.array([back, timed(lambda net=net: net.numerical_gradient(x, y))[0]])
        factors = ["", ""] if before is None else [f" (x{factor:.1f})" for factor in times / before]
        lines.append([str(net.n_weights), f"{back * 1e3:.2f} ms{factors[0]}", f"{times[1]:.2f} s{factors[1]}"])
        before = times
    print(grid(lines))


def costs() -> None:
    """What the other jobs take: a compile, a load from the cache, predictions, and an iteration of lm."""
    every_kernel = (
        "import kennfeld; net, x = kennfeld.Network([1, 3, 1]), range(30); "
        "net.train(x, x), net.train(x, x, 'lm'), net(x), net.input_gradient(x)"
    )
    lines, random = [], np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        command, environment = [sys.executable, "-c", every_kernel], os.environ | {"NUMBA_CACHE_DIR": folder}
        for label in "a new process that compiles", "a new process that loads the cache":
            lines.append([label, f"{timed(lambda: subprocess.run(command, env=environment, check=True))[0]:.2f} s"])
    net = kf.Network([8, 64, 64, 1], "silu")
    for rows in 1, 10_000:
        x = random.normal(size=(rows, 8)).astype("float32")
        seconds = min(timed(lambda x=x: net(x))[0] for _ in range(100))
        lines.append([f"8-64-64-1 SiLU on {rows} rows", f"{seconds * 1e6:.1f} µs"])
    for rows, units in (30, 20), (500, 10), (500, 30), (10_000, 30):
        x, nets = random.normal(size=(rows, 10)), [kf.Network([10, units, 1]) for _ in range(2)]
        runs = [timed(lambda net=net, x=x: net.train(x, np.sin(x[:, 0] * x[:, 1]), "lm", epochs=30)) for net in nets]
        seconds = min(seconds / training.epochs for seconds, training in runs)
        lines.append([f"lm iteration, {rows} rows, {nets[0].n_weights} weights", f"{seconds * 1e3:.2f} ms"])
    print(grid(lines))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", choices=["race", "growth", "costs"])
    arguments = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):  # JAX starts a thread for each core that it may use.
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    warnings.filterwarnings("ignore", message="Stochastic Optimizer: Maximum iterations")
    for name, part in {"race": lambda: race(arguments.seeds), "growth": growth, "costs": costs}.items():
        if arguments.only in (None, name):
            part()
