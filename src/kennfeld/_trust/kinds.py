"""The kinds of process net, and how each is trained. Each wins on some tables."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kennfeld._net import Network
from kennfeld._trust.nets import without_output
from kennfeld._trust.sampling import evenly
from kennfeld._types import Floats, Ints, Pulse

_LINEAR = {"method": "lm", "epochs": 8, "prior": "single"}
_VISITS = (8e3, 9e4, 1e5, 6e5, 8e5, 5e6, 2e8)
_MOST_CELLS = 70_000_000
"""Bells are rationed so that what one kind sees stays near this many numbers."""


@dataclass(frozen=True)
class Kind:
    name: str
    hidden: tuple[int, ...]
    activation: str
    training: dict[str, Any] = field(default_factory=dict)
    white: bool = False
    bells: tuple[int, ...] = ()
    first_layer: float = 1.0  # Larger first weights let a net form sharp features early.
    most_rows: int | None = None
    noise: float = 0.0
    staged: bool = False  # See `_train_in_stages`.

    @property
    def robust(self) -> bool:
        return bool(self.training.get("robust"))

    @property
    def frugal(self) -> bool:
        """Whether it is made for tables with few rows."""
        return self.staged or self.training.get("method") == "lm"

    @property
    def plain(self) -> "Kind":
        """The twin of a robust kind that takes every row at its word."""
        return replace(self, name=f"plain {self.name}", training=self.training | {"robust": False})

    def train(
        self, seen: Floats, wanted: Floats, rows: Ints, seed: np.random.SeedSequence, pulse: Pulse
    ) -> tuple[Network, Floats]:
        """One member and its learning curve. `wanted` has one column, or one for each class."""
        if self.staged:
            return self._train_in_stages(seen[rows], wanted[rows], seed, pulse)
        classes = wanted.shape[1] > 1
        sizes = [seen.shape[1], *self.hidden, wanted.shape[1]]
        net = Network(sizes, self.activation, "softmax" if classes else "linear", seed=seed)
        net.layers[0] = net.layers[0] * self.first_layer
        if self.most_rows:
            rows = rows[evenly(len(rows), self.most_rows)]
            seen, wanted, rows = seen[rows], wanted[rows], np.arange(len(rows))
        noise = np.full(seen.shape[1], self.noise) if self.noise else None
        curve = net.train(seen, wanted, rows=rows, input_noise=noise, progress=pulse, **self.training).loss
        return without_output(net), curve

    def _train_in_stages(
        self, seen: Floats, wanted: Floats, seed: np.random.SeedSequence, pulse: Pulse
    ) -> tuple[Network, Floats]:
        """A linear path first. A short run on what it leaves shows which inputs matter, and the real run favours them.

        On the bells, the linear path is one free curve for each input: often most of the truth, and cheap in rows.
        """
        rows, streams = np.arange(len(seen)), seed.spawn(3)
        line, _ = Kind("", (), "linear", _LINEAR, most_rows=3000).train(seen, wanted, rows, streams[0], pulse)
        rest = wanted - line(seen)
        size = rest.std() + 1e-9
        whole = replace(self, staged=False)
        short = replace(whole, training=self.training | {"steps": self.training["steps"] // 4})
        scout, _ = short.train(seen, rest / size, rows, streams[1], pulse)
        favour = np.mean(scout.input_gradient(seen[evenly(len(seen), 1000)]) ** 2, axis=0) ** 0.35 + 1e-9
        favour /= np.sqrt(np.mean(favour**2))
        net, curve = whole.train(seen * favour, rest / size, rows, streams[2], pulse)
        net.layers[0][:, 1:] *= favour
        net.layers[-1] = net.layers[-1] * size
        return _beside(net, line), curve * size**2


def _beside(net: Network, line: Network) -> Network:
    """One ReLU net that gives `net + line`. Two more units a layer carry the line: z = relu(z) - relu(-z)."""
    joined = Network([net.sizes[0], *(size + 2 for size in net.sizes[1:-1]), 1], "relu")
    carried = line.layers[0][0]
    for old, new in zip(net.layers, joined.layers, strict=True):
        new[:] = 0
        new[: old.shape[0], : old.shape[1]] = old
        if len(new) > 1:
            new[-2:] = carried, -carried
            carried = np.r_[np.zeros(len(new) - 1), 1, -1]
        else:
            new[0] += carried
    return joined


def adam(rows: int, decay: float, effort: float = 1.0) -> dict[str, Any]:
    """About a hundred passes over a middling table: more over a small one, and a few over a huge one."""
    batch = 32 if rows < 100 else 64 if rows < 4000 else 128 if rows < 100_000 else 256
    visits = np.exp(np.interp(np.log(rows), np.log([10, 250, 1e3, 7e3, 4e4, 1e6, 1e8]), np.log(_VISITS)))
    steps = max(100, round(effort * visits / batch))
    return {"steps": steps, "batch_size": batch, "learning_rate": 0.01, "weight_decay": decay, "schedule": "cosine"}


def kinds_for(rows: int, width: int, outputs: int, effective: float) -> list[Kind]:
    """The kinds worth racing on a table of this shape. The first is linear, and is the summary's baseline."""
    bells = min(16, rows // 30, 192 // width, _MOST_CELLS // (rows * width) - 1)
    effort, more = (0.4, 5.0) if outputs > 1 else (1.0, 1.0)  # Labels tell less than numbers, and are memorised sooner.
    linear = _LINEAR if width * outputs < 400 else adam(rows, 0.3, 0.3)
    decay = float(np.clip(500 / rows, 0.03, 0.07)) if outputs == 1 else 0.03
    # Large misses are faulty rows in one table and real peaks in another. Some kinds discount them, and some do not.
    robust = {"robust": outputs == 1}
    kinds = [
        Kind("linear", (), "linear", linear, most_rows=20_000),
        Kind("smooth", (64, 64), "silu", adam(rows, 0.08 * more, effort) | robust, white=True),
        Kind("sharp", (64, 64, 64), "silu", adam(rows, decay * more, effort), first_layer=3.0),
    ]
    if bells >= 2 and outputs > 1:
        kinds.append(
            Kind("local", (96, 64), "relu", adam(rows, 0.12, 0.9), bells=(bells,), noise=min(0.35, 14 / rows**0.5))
        )
    elif bells >= 2:
        # Many rows in few columns can fill a second, finer row of bells.
        finer = min(rows // 200, 192 // width - 8, _MOST_CELLS // (rows * width) - 9)
        scales = (8, min(finer, 40)) if finer >= 24 else (bells,)
        effort, rate, noise = (1.0, 0.005, 0.04 * len(scales)) if rows > 2000 else (0.75, 0.007, 0.08)
        gentle = adam(rows, float(np.clip(160 / rows, 0.05, 0.16)), effort) | {"learning_rate": rate} | robust
        kinds.append(Kind("local", (64, 64, 64), "relu", gentle, white=True, bells=scales, noise=noise))
    if outputs == 1 and 60 <= rows <= 6000 and width <= 150:
        kinds.append(
            Kind(
                "additive",
                (62, 62),
                "relu",
                adam(rows, 0.08, 0.9),
                bells=(int(np.clip(bells, 1, 8)),),
                noise=0.1,
                staged=True,
            )
        )
    # The evidence takes rows for independent. Where they are not, a net on fewer of them is better restrained.
    sizes = {"small": rows} | ({"thinned": int(max(3 * effective, 60))} if rows > 6 * max(effective, 20) else {})
    for name, size in sizes.items():
        weights = (4e7 / (size * outputs)) ** 0.5  # Levenberg-Marquardt costs rows times weights squared.
        units = int(min(20, max(3, size / 16), weights / (width + 1 + outputs)))
        spare = weights / (max(units, 1) * (width + 1 + outputs))
        lm = {"method": "lm", "epochs": int(np.clip(40 * spare, 40, 100)), "prior": "input"} | robust
        if units >= 3:
            kinds.append(Kind(name, (units,), "tanh", lm, first_layer=1.8, most_rows=size))
        if name == "small" and 100 <= size <= 600 and units >= 6 and outputs == 1:
            kinds.append(Kind("deep", (8, 8), "silu", lm))
    return kinds
