"""Networks that are fed their own state: a linear layer and an MLP side by side, run through time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kennfeld._errors import InputError
from kennfeld._net.kernels import descent, rollout, tangents
from kennfeld._net.kernels.rollout import Course, Work
from kennfeld._net.layout import DOUBLE, layout_of, round_up, zeros
from kennfeld._net.network import Network
from kennfeld._types import Floats, Ints

BATCH = 12
_PITCH = 8  # Whole vectors on any processor.


@dataclass(frozen=True, eq=False)
class Cell:
    """One step: `state += rate * (linear(state, drives, misses / rate) + curved(state, drives))`.

    The state begins with the outputs, and the rest is hidden. While the outputs are measured, the cell is told by
    how much it missed them, and so learns to find its own state.
    """

    linear: Network
    curved: Network | None
    rate: Floats  # For each state. It keeps the weights near 1 for a plant that moves little in a step.
    outputs: int

    def __post_init__(self) -> None:
        inputs, size = self.linear.sizes[0], self.linear.sizes[-1]
        fits = len(self.linear.sizes) == 2 and self.rate.shape == (size,) and 0 < self.outputs <= size
        if self.curved is not None:
            fits &= (self.curved.sizes[0], self.curved.sizes[-1]) == (inputs - self.outputs, size)
        if not fits or self.drives < 0 or not (self.rate > 0).all():
            raise InputError("The parts of a recurrent net do not fit each other.")
        if any(net.activations[-1].name != "linear" for net in self.nets):
            raise InputError("The parts of a recurrent net need linear outputs.")

    @property
    def nets(self) -> tuple[Network, ...]:
        return (self.linear,) if self.curved is None else (self.linear, self.curved)

    @property
    def size(self) -> int:
        return len(self.rate)

    @property
    def drives(self) -> int:
        return self.linear.sizes[0] - self.size - self.outputs

    @property
    def n_weights(self) -> int:
        return sum(net.n_weights for net in self.nets)


class Wiring:
    """The layouts of a cell's two nets, joined into one plan."""

    def __init__(self, cell: Cell) -> None:
        self.rate, self.outputs = np.array(cell.rate, DOUBLE), cell.outputs
        plans, places, self.packed_size, self._mirror, self._tape = [], [], 0, 0, 0
        for layout in (layout_of(net.sizes, net.activations, DOUBLE) for net in cell.nets):
            plans.append(layout.plan.copy())
            places.append(layout.places + self.packed_size)
            for name, offset in ("weights", self.packed_size), ("mirror", self._mirror), ("tape", self._tape):
                plans[-1][name] += offset
            self.packed_size += layout.size
            self._mirror += layout.mirror_size
            self._tape += layout.tape_size
        self.plan, self.places = np.concatenate(plans), np.concatenate(places)

    def pack(self, cells: Sequence[Cell]) -> Floats:
        stack = zeros((len(cells), self.packed_size), DOUBLE)
        stack[:, self.places] = [np.concatenate([net.parameters for net in cell.nets]) for cell in cells]
        return stack

    def unpack(self, weights: Floats, cell: Cell) -> None:
        for net, part in zip(cell.nets, np.split(weights[self.places], [cell.linear.n_weights]), strict=False):
            net.parameters = part

    def work(self, weights: Floats, free: int = 0, tapes: int = 1) -> Work:
        size = len(self.rate)
        return Work(
            self.plan,
            self.rate,
            weights,
            zeros((self._mirror,), DOUBLE),
            zeros((self.packed_size,), DOUBLE),
            zeros((tapes, max(BATCH, size) * self._tape), DOUBLE),
            np.zeros((BATCH, size + self.outputs)),
            np.empty((BATCH, free, self.outputs)),
        )


def unroll(work: Work, course: Course, windows: Ints, out: Floats | None = None) -> float:
    """The windows' summed loss, with no step of descent."""
    out = np.empty((0, 0, 0)) if out is None else out
    return rollout.unroll(work, course, windows, out, np.empty((0, 0)), np.empty(0, descent.RUN), np.empty(0))


class Cells:
    """Cells of one shape, run in one compiled call. It copies their weights as they are now."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        shapes = {(cell.outputs, cell.rate.tobytes(), *((n.sizes, n.activations) for n in cell.nets)) for cell in cells}
        if len(shapes) != 1:
            raise InputError("A team needs one or more recurrent nets of the same shape.")
        self._first, self._wiring = cells[0], Wiring(cells[0])
        self._stack = self._wiring.pack(cells)

    def run(self, course: Course, windows: Ints) -> Floats:
        """[cells, windows, free steps, outputs]"""
        self._check(course.drives, course.measured)
        out = np.empty((len(self._stack), len(windows), course.free, self._first.outputs))
        work = self._wiring.work(self._stack[0], course.free)
        for weights, part in zip(self._stack, out, strict=True):
            unroll(work._replace(weights=weights), course, windows, part)
        return out

    def follow(
        self,
        states: Floats,
        drives: Floats,
        measured: Floats,
        nudges: Floats | None = None,
        starts: Floats | None = None,
    ) -> tuple[Floats, Floats, Floats]:
        """Run on from `states` [cells, states + outputs], told the misses wherever `measured` is not NaN.

        `drives` and `measured` are [steps, ...] or [cells, steps, ...]. `nudges` [steps, drives + outputs, directions]
        and `starts` [states, directions] are ways in which they and the first state may change. Returns the outputs
        [cells, steps, outputs], their derivatives in each direction, and the last states.
        """
        self._check(drives, measured)
        cells, size, outputs, steps = len(self._stack), self._first.size, self._first.outputs, drives.shape[-2]
        count = 0 if nudges is None else nudges.shape[2]
        pitch = round_up(count + 1, _PITCH)
        wide, first = np.zeros((steps, drives.shape[-1] + outputs, pitch)), np.zeros((size + outputs, pitch))
        if nudges is not None:
            wide[:, :, :count] = nudges
        if starts is not None:
            first[:size, :count] = starts
        given = [np.empty((cells, steps, each.shape[-1])) for each in (drives, measured)]
        last, out = np.empty((cells, size + outputs)), np.empty((cells, steps, outputs, pitch))
        given[0][:], given[1][:], last[:] = drives, measured, states
        spare = np.zeros((2, size + outputs, pitch))
        tangents.follow(self._wiring.work(self._stack[0]), self._stack, last, *given, wide, first, spare, out)
        return out[..., -1], out[..., :count], last

    def _check(self, drives: Floats, measured: Floats) -> None:
        if (drives.shape[-1], measured.shape[-1]) != (self._first.drives, self._first.outputs):
            raise InputError("A recurrent net does not fit the columns that drive it.")
