"""The multilayer perceptron that users and the rest of kennfeld share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from kennfeld._errors import InputError
from kennfeld._net.activation import Activation
from kennfeld._net.checks import as_finite, as_matrix, check_amount, check_choice, check_count
from kennfeld._net.examples import as_examples, as_held, check_differentiable, with_knee, workspace
from kennfeld._net.initial import initialise
from kennfeld._net.kernels import losses, passes
from kennfeld._net.layout import Layout, layout_of, zeros
from kennfeld._net.marquardt import marquardt
from kennfeld._net.training import Recipe, Training, descend
from kennfeld._types import Floats

MOST_LAYERS, MOST_WEIGHTS = 1000, 100_000_000


@dataclass(frozen=True, eq=False)
class NetworkState:
    """A network as plain data, the same on every processor."""

    sizes: tuple[int, ...]
    activations: tuple[Activation, ...]
    dtype: str
    parameters: Floats

    def __post_init__(self) -> None:
        layout = _checked_layout(self.sizes, self.activations, self.dtype)
        as_finite(self.parameters, "A network's parameters", (layout.n_weights,), layout.dtype)


class Layers(Sequence[Floats]):
    """Each layer's matrix `[b, W]`, with a row for each unit. Assign to it, or change it in place."""

    def __init__(self, matrices: list[Floats]) -> None:
        self._matrices = matrices

    def __len__(self) -> int:
        return len(self._matrices)

    def __getitem__(self, index: Any) -> Any:
        return self._matrices[index]

    def __setitem__(self, index: int, values: ArrayLike) -> None:
        matrix = self._matrices[index]
        matrix[:] = as_finite(values, f"Layer {index}'s [b, W]", matrix.shape, matrix.dtype)

    def __repr__(self) -> str:
        return repr(self._matrices)


class Network:
    """A multilayer perceptron. `sizes` counts the inputs, the units of each hidden layer, and the outputs.

    `activation` is one for all hidden layers, or a list with one for each; a list one longer also sets
    the output's. The output is otherwise `output`, or linear. `seed` fixes the first weights and the shuffling.

    >>> net = Network([2, 1], output="threshold")
    >>> net.layers[0] = [[-1.5, 1, 1]]
    >>> net([[0, 1], [1, 1]]).tolist()
    [[0.0], [1.0]]
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activation: str | Activation | Sequence[str | Activation] = "tanh",
        output: str | Activation | None = None,
        *,
        seed: int | np.random.SeedSequence | None = 0,
        dtype: DTypeLike = "float32",
    ) -> None:
        if not isinstance(sizes, Sequence | np.ndarray):
            raise InputError(f"sizes must be a list such as [8, 64, 1], but is {sizes!r}.")
        self._layout = _checked_layout(tuple(sizes), _per_layer(len(sizes) - 1, activation, output), dtype)
        self._weights = zeros((self._layout.size,), self.dtype)
        try:
            self._random = np.random.default_rng(seed)
        except (TypeError, ValueError):
            raise InputError(f"seed must be a whole number from 0 up, but is {seed!r}.") from None
        initialise(self.layers, self.activations, self._random)

    @property
    def sizes(self) -> tuple[int, ...]:
        return self._layout.sizes

    @property
    def activations(self) -> tuple[Activation, ...]:
        return self._layout.activations

    @property
    def dtype(self) -> np.dtype:
        return self._layout.dtype

    @property
    def n_weights(self) -> int:
        """The number of weights, biases included."""
        return self._layout.n_weights

    @property
    def layers(self) -> Layers:
        return Layers(self._layout.matrices(self._weights))

    @property
    def parameters(self) -> Floats:
        """A read-only copy of all layers, flattened and joined. Assign to it as a whole."""
        flat = self._weights[self._layout.places]
        flat.flags.writeable = False
        return flat

    @parameters.setter
    def parameters(self, values: ArrayLike) -> None:
        self._weights[self._layout.places] = as_finite(values, "parameters", (self.n_weights,), self.dtype)

    def state(self) -> NetworkState:
        return NetworkState(self.sizes, self.activations, self.dtype.name, self.parameters)

    @classmethod
    def from_state(cls, state: NetworkState) -> Self:
        net = cls.__new__(cls)
        net.__setstate__((state, np.random.default_rng(0)))
        return net

    def __getstate__(self) -> tuple[NetworkState, np.random.Generator]:
        return self.state(), self._random

    def __setstate__(self, saved: tuple[NetworkState, np.random.Generator]) -> None:
        state, self._random = saved
        self._layout = _checked_layout(state.sizes, state.activations, state.dtype)
        self._weights = self._layout.pack(state.parameters)

    def __repr__(self) -> str:
        names = ", ".join(activation.name for activation in self.activations)
        return f"Network({'-'.join(map(str, self.sizes))}; {names}; {self.n_weights} weights in {self.dtype})"

    def __call__(self, X: ArrayLike) -> Floats:
        """The outputs, rows by outputs. A row that holds NaN gives NaN."""
        return _predict(self._layout, self._weights[None], X)[0]

    def input_gradient(self, X: ArrayLike, seeds: ArrayLike | None = None) -> Floats:
        """The derivative of `sum(seeds * outputs)` by each input, rows by inputs. Seeds default to 1."""
        layout = self._layout
        x = as_matrix(X, "X", self.sizes[0], self.dtype)
        s = as_matrix(np.ones((len(x), self.sizes[-1])) if seeds is None else seeds, "seeds", self.sizes[-1], x.dtype)
        if len(s) != len(x):
            raise InputError(f"X has {len(x)} rows, but seeds has {len(s)}.")
        out, spare = np.empty_like(x), np.empty(layout.mirror_size + 16, x.dtype)
        passes.input_gradient(layout.plan, self._weights, x, s, out, spare, layout.scratch(len(x)), layout.block)
        return out

    def loss(self, X: ArrayLike, Y: ArrayLike, *, loss: str | None = None, weights: ArrayLike | None = None) -> float:
        """The mean loss of a row. The squared loss is half the squared miss, summed over the outputs."""
        examples = as_examples(self._layout, X, Y, loss, weights=weights)
        return losses.mean_loss(self._layout.plan, self._weights, examples, workspace(self._layout, examples), False)

    def gradient(
        self, X: ArrayLike, Y: ArrayLike, *, loss: str | None = None, weights: ArrayLike | None = None
    ) -> Floats:
        """The derivative of `loss` by each of `parameters`, by backpropagation."""
        check_differentiable(self._layout)
        examples = as_examples(self._layout, X, Y, loss, weights=weights)
        work = workspace(self._layout, examples)
        losses.mean_loss(self._layout.plan, self._weights, examples, work, True)
        return work.gradient[self._layout.places]

    def numerical_gradient(
        self,
        X: ArrayLike,
        Y: ArrayLike,
        *,
        loss: str | None = None,
        weights: ArrayLike | None = None,
        step: float = 1e-6,
    ) -> Floats:
        """The same by central differences, always in float64. It takes two forward passes for each weight."""
        check_amount(step, "step")
        layout = layout_of(self.sizes, self.activations, np.dtype("float64"))
        examples = as_examples(layout, X, Y, loss, weights=weights)
        moved, work = layout.pack(self.parameters), workspace(layout, examples)

        def loss_with(place: int, change: float) -> float:
            former = moved[place]
            moved[place] += change
            value = losses.mean_loss(layout.plan, moved, examples, work, False)
            moved[place] = former
            return value

        return np.array([loss_with(place, step) - loss_with(place, -step) for place in layout.places]) / (2 * step)

    def train(
        self,
        X: ArrayLike,
        Y: ArrayLike,
        method: str = "adam",
        *,
        loss: str | None = None,
        robust: bool = False,
        rows: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        epochs: int | None = None,
        steps: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        schedule: str = "constant",
        weight_decay: float = 0.0,
        input_noise: ArrayLike | None = None,
        shuffle: bool = True,
        prior: str | None = None,
        validation: tuple[ArrayLike, ArrayLike] | None = None,
        patience: int | None = None,
        tolerance: float | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> Training:
        """Go on from the present weights, and return the learning curves. After an error the weights are unchanged.

        method: "online" (a step per row), "batch" (the mean gradient), "adam" (mini-batches of `batch_size`, 64),
            or "lm" (Levenberg-Marquardt with Bayesian regularisation).
        loss: "squared", "cross_entropy" (the default for softmax), or "variance" (Y holds squared residuals
            and the output learns their log mean).
        robust: rows that miss by far more than the others lose their say. For the squared loss on one output.
        rows, weights: the rows to train on, and a weight for each row of X.
        epochs, steps: how long to train; 100 epochs by default. An epoch of "lm" is one iteration.
        schedule: "constant", or "cosine" for a short warm-up and a decay to zero.
        weight_decay: each step shrinks the weights, but not the biases, by this times the rate.
        input_noise: the sd of fresh noise on each input at each visit.
        prior: for "lm", one decay for all weights ("single"), one for each "input", or "none".
        validation, patience: stop when the loss on these (X, Y) has not improved for `patience` epochs (20),
            and restore the best weights.
        tolerance: stop when the gradient is shorter than this.
        progress: told the share that is done, about every 50 ms. It may raise to stop.
        """
        check_differentiable(self._layout)
        recipe = Recipe(
            method,
            epochs,
            steps,
            batch_size,
            learning_rate,
            schedule,
            weight_decay,
            patience,
            tolerance,
            shuffle,
            prior,
        )
        layout = layout_of(self.sizes, self.activations, np.dtype("float64")) if method == "lm" else self._layout
        examples = as_examples(layout, X, Y, loss, rows, weights, input_noise)
        held, trained = as_held(layout, validation, examples), layout.pack(self.parameters)
        examples = with_knee(examples, layout) if robust else examples
        if method == "lm":
            training = marquardt(layout, trained, examples, held, recipe, progress)
        else:
            training = descend(layout, trained, examples, held, recipe, self._random, progress)
        self.parameters = trained[layout.places]
        return training


class Stack:
    """Networks of one shape, run in one compiled call. It copies their weights as they are now."""

    def __init__(self, nets: Sequence[Network]) -> None:
        if len({(net.sizes, net.activations, net.dtype) for net in nets}) != 1:
            raise InputError("A stack needs one or more networks with the same sizes, activations and dtype.")
        self._states = [net.state() for net in nets]
        self._layout = nets[0]._layout
        self._weights = zeros((len(nets), self._layout.size), self._layout.dtype)
        self._weights[:] = [net._weights for net in nets]

    def __call__(self, X: ArrayLike) -> Floats:
        """The outputs, nets by rows by outputs."""
        return _predict(self._layout, self._weights, X)

    def __reduce__(self) -> tuple[Any, ...]:
        return Stack, ([Network.from_state(state) for state in self._states],)


def _predict(layout: Layout, stack: Floats, X: ArrayLike) -> Floats:
    x = as_matrix(X, "X", layout.sizes[0], layout.dtype)
    out = np.empty((len(stack), len(x), layout.sizes[-1]), layout.dtype)
    passes.predict(layout.plan, stack, x, out, layout.scratch(len(x)), layout.block)
    return out


def _per_layer(layers: int, activation: Any, output: str | Activation | None) -> tuple[Activation, ...]:
    chosen = list(activation) if isinstance(activation, list | tuple) else [activation] * (layers - 1)
    if len(chosen) != layers or output is not None:
        chosen.append(output or "linear")
    return tuple(each if isinstance(each, Activation) else Activation(each) for each in chosen)


def _checked_layout(sizes: tuple[int, ...], activations: tuple[Activation, ...], dtype: Any) -> Layout:
    if not 2 <= len(sizes) <= MOST_LAYERS + 1:
        raise InputError(f"sizes must count the inputs and then 1 to {MOST_LAYERS} layers, such as [8, 64, 1].")
    for size in sizes:
        check_count(size, "Each of sizes", MOST_WEIGHTS)
    sizes = tuple(map(int, sizes))
    check_count(sum((inputs + 1) * units for inputs, units in pairwise(sizes)), "The number of weights", MOST_WEIGHTS)
    if len(activations) != len(sizes) - 1:
        raise InputError(
            f"This network has {len(sizes) - 1} layers, but {len(activations)} activations with the output's."
        )
    if any(activation.name == "softmax" for activation in activations[:-1]):
        raise InputError("Softmax is for the output layer only.")
    if activations[-1].name == "softmax" and sizes[-1] == 1:
        raise InputError("Softmax needs an output for each class. For a single output, use the sigmoid.")
    name = getattr(dtype, "__name__", str(dtype))
    check_choice("float64" if name == "float" else name, "dtype", ("float32", "float64"))
    return layout_of(sizes, tuple(activations), np.dtype(dtype))
