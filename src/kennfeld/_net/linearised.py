"""The Gauss-Newton model of the loss, solved among the weights or among the residuals, whichever are fewer."""

import numpy as np

from kennfeld._net.kernels import cholesky
from kennfeld._net.kernels.jacobian import linearise
from kennfeld._net.kernels.losses import Examples, Workspace
from kennfeld._net.layout import DOUBLE, Layout, pitch_for, zeros
from kennfeld._types import Floats

_SLACK = 8  # Room for the last vector of a row.


def matrix(rows: int, columns: int) -> Floats:
    return zeros((rows, pitch_for(columns + _SLACK, DOUBLE)), DOUBLE)


class NormalEquations:
    """Works on J'J, a square as large as the weights are many. A subclass fills `_gram` and sets `_gradient`."""

    def __init__(self, n: int, rows: int) -> None:
        self._n = n
        self._gradient: Floats = np.zeros(n)
        self._block, self._gram = matrix(rows, n), matrix(n + 1, n)
        self._u, self._identity = matrix(n, n), matrix(n, n)

    def step(self, diagonal: Floats, pull: Floats) -> Floats | None:
        """The solution of `(J'J + diag(diagonal)) step = -(J'r + pull)`, or None if rounding spoils it."""
        step = -(self._gradient + pull)
        return step if cholesky.factor(self._gram, diagonal, step, self._u) else None

    def determined(self, decay: Floats) -> Floats | None:
        """For each weight, from 0 to 1, how far the data determine it rather than its prior."""
        if not cholesky.factor(self._gram, decay, np.zeros(self._n), self._u):
            return None
        self._identity[:] = 0
        np.fill_diagonal(self._identity, 1)
        variances = np.zeros(self._n + _SLACK)[: self._n]
        cholesky.whitened_squares(self._u, self._identity, True, variances)
        return np.maximum(1 - decay * variances, 0)


class AmongWeights(NormalEquations):
    def __init__(self, layout: Layout, examples: Examples, work: Workspace) -> None:
        super().__init__(layout.n_weights, layout.block)
        self._layout, self._examples, self._work = layout, examples, work

    def move_to(self, weights: Floats) -> Floats:
        """Linearise at these packed weights, and return the gradient of the summed loss."""
        self._gram[:] = 0
        linearise(self._layout.plan, weights, self._examples, self._work, self._n, self._block, self._gram)
        self._gradient = self._gram[: self._n, self._n].copy()
        return self._gradient


class AmongResiduals:
    """The same answers from I + J inv(D) J', a square as large as the residuals are many."""

    def __init__(self, layout: Layout, examples: Examples, work: Workspace) -> None:
        self._layout, self._examples, self._work = layout, examples, work
        n, m = layout.n_weights, len(examples.order) * layout.sizes[-1]
        self._rows, self._scaled, self._gram, self._u = matrix(m, n), matrix(n, m), matrix(m, m), matrix(m, m)
        self._jacobian, self._residuals, self._ones = self._rows[:, :n], self._rows[:, n], np.ones(m)

    def move_to(self, weights: Floats) -> Floats:
        layout = self._layout
        linearise(layout.plan, weights, self._examples, self._work, layout.n_weights, self._rows, np.empty((0, 0)))
        return np.einsum("m,mn->n", self._residuals, self._jacobian)

    def _solve(self, diagonal: Floats, right_side: Floats) -> bool:
        m, n = self._jacobian.shape
        np.multiply(self._jacobian.T, diagonal[:, None] ** -0.5, out=self._scaled[:, :m])
        self._gram[:] = 0
        cholesky.add_gram(self._gram, self._scaled, n, m)
        return cholesky.factor(self._gram, self._ones, right_side, self._u)

    def step(self, diagonal: Floats, pull: Floats) -> Floats | None:
        misses = self._residuals - np.einsum("mn,n->m", self._jacobian, pull / diagonal)
        if not self._solve(diagonal, misses):
            return None
        return -(np.einsum("m,mn->n", misses, self._jacobian) + pull) / diagonal

    def determined(self, decay: Floats) -> Floats | None:
        if not self._solve(decay, np.zeros(len(self._ones))):
            return None
        squares, spent = np.zeros(len(decay) + _SLACK)[: len(decay)], self._rows.copy()
        cholesky.whitened_squares(self._u, spent, False, squares)
        return squares / decay


def linearised(layout: Layout, examples: Examples, work: Workspace) -> AmongWeights | AmongResiduals:
    few = len(examples.order) * layout.sizes[-1] < 0.6 * layout.n_weights  # Where both take as many operations.
    return (AmongResiduals if few else AmongWeights)(layout, examples, work)
