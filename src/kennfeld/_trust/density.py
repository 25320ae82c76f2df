"""The nets that know where the history lies: one tells real rows from made-up ones, one pulls a row back to them."""

from typing import Any

import numpy as np

from kennfeld._net import Network
from kennfeld._trust.nets import without_output
from kennfeld._trust.sampling import evenly
from kennfeld._types import Bools, Floats, Ints, Pulse

WHITE_REACH = 8.0
PAPER_MARGIN = 0.25


def with_white(inputs: Floats, white: Floats) -> Floats:
    """The inputs beside a decorrelated copy, in which a broken correlation is as plain as a wide range."""
    return np.concatenate([inputs, (inputs @ white).clip(-WHITE_REACH, WHITE_REACH)], axis=1, dtype=np.float32)


def _schedule(rows: int, most: int) -> dict[str, Any]:
    steps = int(np.interp(rows, [10, 200, 1000, 5000, 50_000], [0.05, 0.2, 0.5, 1, 1.5]) * most)
    return {"steps": steps, "batch_size": 128, "learning_rate": 0.01, "weight_decay": 0.02, "schedule": "cosine"}


def _box(rows: Floats, count: int, margin: float, rng: np.random.Generator) -> Floats:
    low, span = rows.min(0), np.ptp(rows, axis=0)
    return low + span * ((1 + 2 * margin) * rng.random((count, rows.shape[1]), np.float32) - margin)


def train_paper_density(rows: Floats, seed: np.random.SeedSequence, pulse: Pulse) -> Network:
    """Protzel's recipe: 1 on real rows, 0 on ten times as many from a box well past them, by squared error."""
    drawing, training = seed.spawn(2)
    seen = np.vstack([rows, _box(rows, 10 * len(rows), PAPER_MARGIN, np.random.default_rng(drawing))])
    net = Network([rows.shape[1], 64, 64, 1], "tanh", "sigmoid", seed=training)
    wanted = (np.arange(len(seen)) < len(rows)).astype(np.float32)[:, None]
    net.train(seen, wanted, loss="squared", progress=pulse, **_schedule(10 * len(rows), 3000))
    return without_output(net)


def train_density(
    rows: Floats, source: Ints, numeric: Bools, white: Floats, seed: np.random.SeedSequence, pulse: Pulse
) -> Network:
    """The same with zeros that are hard to tell from real rows. In many columns, nearly all of a box is easy."""
    drawing, training = seed.spawn(2)
    rng, (size, width) = np.random.default_rng(drawing), rows.shape
    share = int(np.clip(2 * size, 400, min(4000, 200_000 // width + 400)))
    colour = np.linalg.inv(white).astype(np.float32)

    def real(count: int = share) -> Floats:
        return rows[rng.integers(size, size=count)]

    def noise(count: int = share) -> Floats:
        return rng.standard_normal((count, width), np.float32)

    def scales(low: float, high: float) -> Floats:
        return np.exp(rng.uniform(np.log(low), np.log(high), (share, 1))).astype(np.float32)

    swapped = (rng.random((share, source.max() + 1)) < rng.uniform(0.1, 0.6, (share, 1)))[:, source]
    zeros = [
        np.where(numeric, _box(rows, share, 0.15, rng), real()),
        np.where(swapped, real(), real()),
        real() + numeric * scales(0.2, 1.5) * noise(),
        real() + numeric * scales(0.4, 2.0) * (noise() @ colour),
        real() + numeric * scales(0.2, 1.0) * (real() - real()),
    ]
    # Blurred ones keep the net from learning single rows. The fewer rows for the columns, the more blur.
    blur = 0.35 * size ** (-1 / (width + 2))
    ones = rows[np.arange(4 * share) % size] if size <= 4 * share else real(4 * share)
    ones = ones + numeric * blur * 0.5 * (noise(len(ones)) @ colour)
    seen = with_white(np.vstack([ones, *zeros]), white)
    net = Network([2 * width, 64, 64, 1], "silu", "sigmoid", seed=training)
    net.layers[0] = net.layers[0] * np.clip(8 / width, 1, 2)  # In few columns, edges can be learned sharply.
    wanted = (np.arange(len(seen)) < len(ones)).astype(np.float32)[:, None]
    net.train(seen, wanted, loss="cross_entropy", progress=pulse, **_schedule(size, 2000))
    return without_output(net)


def train_denoiser(rows: Floats, numeric: Bools, seed: np.random.SeedSequence, pulse: Pulse) -> Network:
    """To tell which noise was added to a row, a net must learn the sheet on which rows lie, however thin and curved.

    Asked about a row as it is, it says how far off that sheet the row seems to be.
    """
    drawing, training = seed.spawn(2)
    size, width = rows.shape
    count = max(size, min(50 * size, 250_000, 5_000_000 // width))
    noise = np.random.default_rng(drawing).standard_normal((count, width), np.float32) * numeric
    blur = np.float32(np.clip(0.12 * (3000 / size) ** 0.35, 0.11, 0.35))
    units = int(np.clip(16 * (width // 10 + 1), 64, 192))
    net = Network([width, units, units, int(numeric.sum())], "tanh", seed=training)
    schedule: dict[str, Any] = _schedule(size, 5000) | {"learning_rate": 0.006, "weight_decay": 0.15}
    net.train(rows[np.arange(count) % size] + blur * noise, noise[:, numeric], progress=pulse, **schedule)
    # Ordinary rows get small corrections in some directions and large ones in others. Even them out.
    spread, axes = np.linalg.eigh(np.cov(net(rows[evenly(size, 5000)]).T))
    net.layers[-1] = (axes / np.sqrt(spread / spread.mean() + 0.02 + 2 * width / size)).T @ net.layers[-1]
    return net
