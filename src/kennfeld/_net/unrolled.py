"""Training a cell on the error of its free run. Both optimisers get their gradient by backpropagation through time."""

import numpy as np

from kennfeld._net.kernels import rollout, tangents
from kennfeld._net.kernels.rollout import Course
from kennfeld._net.layout import DOUBLE, zeros
from kennfeld._net.linearised import NormalEquations, matrix
from kennfeld._net.marquardt import Evidence, Stepper
from kennfeld._net.recurrent import BATCH, Cell, Wiring, unroll
from kennfeld._net.training import Recipe, start_run
from kennfeld._types import Floats, Ints, Pulse

_ROWS_PER_WEIGHT = 4  # Of the Jacobian. J'J only shapes the step, so a sample will do. The gradient is exact.
_FEWEST_WINDOWS = 16
_PATIENCE = 12


def descend_through_time(
    cell: Cell, course: Course, windows: Ints, learning_rate: float, weight_decay: float, pulse: Pulse
) -> None:
    """Adam with a cosine schedule, one step for each `BATCH` of the windows in their order."""
    wiring, steps = Wiring(cell), -(-len(windows) // BATCH)
    work = wiring.work(wiring.pack([cell])[0], course.free, course.watched + course.free)
    recipe = Recipe(
        method="adam",
        epochs=None,
        steps=steps,
        batch_size=BATCH,
        learning_rate=learning_rate,
        schedule="cosine",
        weight_decay=weight_decay,
        patience=None,
        tolerance=None,
        shuffle=False,
        prior=None,
    )
    runs, _ = start_run(len(windows), recipe, 1.0)
    moments, usual = zeros((2, wiring.packed_size), DOUBLE), np.zeros(1)
    for first in range(0, len(windows), 100 * BATCH):
        rollout.unroll(work, course, windows[first : first + 100 * BATCH], np.empty((0, 0, 0)), moments, runs, usual)
        pulse(first / len(windows))
    if np.isfinite(work.weights).all():
        wiring.unpack(work.weights, cell)


class Unrolled(NormalEquations):
    """The loss of some windows as a function of the weights, flat in the order of memory."""

    def __init__(self, cell: Cell, course: Course, windows: Ints) -> None:
        super().__init__(cell.n_weights, 96)
        self._cell, self._course, self._windows, self._wiring = cell, course, windows, Wiring(cell)
        self._packed, self._places = self._wiring.pack([cell])[0], np.sort(self._wiring.places)
        self._forth = self._wiring.work(self._packed, course.free)
        self._back = self._wiring.work(self._packed, course.free, course.watched + course.free)
        self._tangents = matrix(2 * (cell.size + cell.outputs), self._n).reshape(2, cell.size + cell.outputs, -1)
        self.weights = self._packed[self._places]
        scored = np.concatenate([[0], np.count_nonzero(course.worth, axis=1).cumsum()])
        self.count = int((scored[np.minimum(windows[:, 0] + course.free, windows[:, 2])] - scored[windows[:, 0]]).sum())

    def loss(self, weights: Floats, course: Course | None = None) -> float:
        self._packed[self._places] = weights
        return unroll(self._forth, course or self._course, self._windows)

    def gradient(self, weights: Floats) -> Floats:
        self._packed[self._places], self._back.gradient[:] = weights, 0
        unroll(self._back, self._course, self._windows)
        return self._back.gradient[self._places]

    def move_to(self, weights: Floats, rng: np.random.Generator) -> Floats:
        self._gradient, self._gram[:] = self.gradient(weights), 0
        total = len(self._windows)
        share = min(1.0, (_ROWS_PER_WEIGHT * self._n + 1000) / max(self.count, 1))
        count = int(np.clip(total * share * 2 * self._cell.outputs, min(_FEWEST_WINDOWS, total), total))
        some, stride = self._windows[rng.permutation(total)[:count]], max(1, int(count / total / share))
        tangents.gauss_newton(self._forth, self._course, some, stride, self._n, self._tangents, self._block, self._gram)
        self._gram *= stride * total / count
        return self._gradient

    def keep(self, weights: Floats) -> None:
        self._packed[self._places] = weights
        self._wiring.unpack(self._packed, self._cell)


def marquardt_through_time(
    cell: Cell,
    course: Course,
    windows: Ints,
    iterations: int,
    independent: float,
    rng: np.random.Generator,
    pulse: Pulse,
    held: Course | None = None,
) -> None:
    """Levenberg-Marquardt with evidence updates.

    Misses of a free run go together, so they count as only `independent` ones. `held` weighs other rows, on which
    the best weights are chosen. Without it, the last ones are kept.
    """
    model = Unrolled(cell, course, windows)
    stepper = Stepper(model, model.loss, model.weights, model.count)
    repeats, groups = max(model.count / independent, 1.0), _groups(cell)
    evidence = Evidence(groups, np.full(len(groups), 2 * stepper.loss / independent + 1e-12), model.count, 1e-4, True)
    best, best_at, losses = stepper.weights, 0, [stepper.loss]
    lowest = model.loss(best, held) if held else np.inf
    for iteration in range(iterations):
        gradient = model.move_to(stepper.weights, rng)
        if iteration % 4 == 3 and (determined := model.determined(evidence.decay)) is not None:
            evidence.update(determined, stepper.weights, stepper.loss * repeats)
        moved = stepper.advance(gradient + evidence.decay * stepper.weights, evidence.decay)
        losses.append(stepper.loss)
        if held is None:
            best, best_at = stepper.weights, iteration
        elif (loss := model.loss(stepper.weights, held)) <= lowest:
            best, best_at, lowest = stepper.weights, iteration, loss
        settled = len(losses) > 6 and abs(losses[-6] - stepper.loss) < 0.003 * stepper.loss
        if not moved or settled or iteration - best_at >= _PATIENCE:
            break
        pulse(iteration / iterations)
    model.keep(best)


def iteration_cost(cell: Cell, steps: int) -> float:
    """About how many multiplications one iteration takes on windows with so many steps in all."""
    n = cell.n_weights
    return (_ROWS_PER_WEIGHT * n + 1000) * n * (n / 2 + 4 * cell.size**2) + 40 * n * steps


def _groups(cell: Cell) -> Ints:
    """Which weights share a decay: those of one layer."""
    counts = [layer.size for net in cell.nets for layer in net.layers]
    return np.repeat(np.arange(len(counts)), counts)
