"""The kernels that run through time, against a slow and obvious twin."""

import numpy as np
import pytest

from kennfeld._net import Network
from kennfeld._net.kernels.rollout import WILD, Course
from kennfeld._net.recurrent import Cell, Cells
from kennfeld._net.unrolled import Unrolled, descend_through_time, marquardt_through_time

WINDOWS = np.array([[3, 1, 40], [20, 1, 40], [36, 30, 40], *([k, 0, 40] for k in range(5, 17))])


def make(hidden, size=3, drives=3, outputs=2):
    linear = Network([size + drives + outputs, size], seed=1, dtype="float64")
    linear.parameters = 0.5 * linear.parameters
    curved = Network([size + drives, *hidden, size], seed=2, dtype="float64") if hidden else None
    return Cell(linear, curved, np.linspace(0.2, 0.5, size), outputs)


@pytest.fixture
def course():
    rng = np.random.default_rng(0)
    measured = rng.normal(size=(40, 2))
    measured[rng.random((40, 2)) < 0.2] = np.nan
    return Course(rng.normal(size=(40, 3)), measured, np.isfinite(measured) * rng.uniform(0, 3, (40, 2)), 5, 7)


def twin(cell, state, drives, measured):
    misses, outputs = np.zeros(2), []
    for drive, seen in zip(drives, measured, strict=True):
        change = cell.linear([[*state, *drive, *(misses / cell.rate[:2])]])[0]
        state = state + cell.rate * (change + (cell.curved([[*state, *drive]])[0] if cell.curved else 0))
        misses = np.nan_to_num(seen - state[:2])
        outputs.append(state[:2])
    return np.array(outputs)


def twin_window(cell, course, origin, first, end):
    rows = np.clip(np.arange(origin - 5, origin + 7), first, end - 1)
    told = np.where(np.arange(12)[:, None] < 5, course.measured[rows], np.nan)
    return twin(cell, np.append(np.nan_to_num(told[0]), 0), course.drives[rows], told)[5:]


@pytest.mark.parametrize("hidden", [(), (5,), (9, 4)])
def test_a_free_run_and_its_loss_match_the_twin(hidden, course):
    cell = make(hidden)
    wanted = np.array([twin_window(cell, course, *window) for window in WINDOWS])
    np.testing.assert_allclose(Cells([cell]).run(course, WINDOWS)[0], wanted, atol=1e-12)
    loss = 0.0
    for (origin, _, end), run in zip(WINDOWS, wanted, strict=True):
        rows = np.arange(origin, min(origin + 7, end))
        sizes = np.abs(np.nan_to_num(run[: len(rows)] - course.measured[rows])) * course.worth[rows]
        loss += np.where(sizes < WILD, sizes**2 / 2, WILD * (sizes - WILD / 2)).sum()
    model = Unrolled(cell, course, WINDOWS)
    assert model.loss(model.weights) == pytest.approx(loss)


@pytest.mark.parametrize("hidden", [(), (5,), (9, 4)])
def test_backpropagation_through_time_matches_finite_differences(hidden, course):
    model = Unrolled(make(hidden), course, WINDOWS)
    steps = 1e-6 * np.eye(len(model.weights))
    wanted = [(model.loss(model.weights + step) - model.loss(model.weights - step)) / 2e-6 for step in steps]
    np.testing.assert_allclose(model.gradient(model.weights), wanted, rtol=1e-5, atol=1e-4)


def test_the_step_is_that_of_gauss_and_newton(course):
    cell = make((4,))
    model, rows = Unrolled(cell, course, WINDOWS), WINDOWS[:, :1] + np.arange(7)
    worth = course.worth[rows.clip(max=39)] * (rows < 40)[:, :, None]

    def weighted(weights):
        model.keep(weights)
        return (Cells([cell]).run(course, WINDOWS)[0] * worth).ravel()

    unit = np.eye(len(model.weights))
    jacobian = np.array([weighted(model.weights + 1e-6 * e) - weighted(model.weights - 1e-6 * e) for e in unit]) / 2e-6
    gradient = model.move_to(model.weights, np.random.default_rng(0))
    wanted = -np.linalg.solve(jacobian @ jacobian.T + 10 * unit, gradient)
    np.testing.assert_allclose(model.step(np.full(len(unit), 10.0), 0 * gradient), wanted, atol=1e-6)


def test_derivatives_by_drives_measurements_and_start_match_the_twin(course):
    cell, rng = make((5,)), np.random.default_rng(1)
    state, nudges, starts = rng.normal(size=3), rng.normal(size=(12, 5, 9)), rng.normal(size=(3, 9))
    drives, measured = course.drives[:12], course.measured[:12]
    outputs, slopes, _ = Cells([cell, cell]).follow(np.append(state, [0, 0]), drives, measured, nudges, starts)
    np.testing.assert_allclose(outputs[1], twin(cell, state, drives, measured), atol=1e-12)
    for k in range(9):
        moved = twin(
            cell, state + 1e-7 * starts[:, k], drives + 1e-7 * nudges[:, :3, k], measured + 1e-7 * nudges[:, 3:, k]
        )
        np.testing.assert_allclose(slopes[1, :, :, k], (moved - outputs[1]) / 1e-7, atol=1e-4)


@pytest.mark.parametrize("method", ["adam", "lm"])
def test_training_through_time_finds_a_lag_that_noise_hides_from_one_step(method):
    rng = np.random.default_rng(0)
    drive, level = np.repeat(rng.normal(size=50), 20), np.zeros(1000)
    for k in range(1, 1000):
        level[k] = 0.9 * level[k - 1] + 0.1 * drive[k]
    course = Course(drive[:, None].copy(), (level + rng.normal(0, 0.3, 1000))[:, None], np.ones((1000, 1)), 5, 50)
    cell = Cell(Network([3, 1], dtype="float64"), None, np.array([0.2]), 1)
    cell.linear.layers[0] = [[0, -2, 0, 0]]
    windows = np.array([[origin, 0, 1000] for origin in rng.integers(5, 950, 3000)])
    if method == "adam":
        descend_through_time(cell, course, windows, 0.05, 0.0, lambda _: None)
    else:
        marquardt_through_time(cell, course, windows[:40], 30, 1000, rng, lambda _: None)
    np.testing.assert_allclose(0.2 * cell.linear.layers[0][0, 1:3], [-0.1, 0.1], atol=0.01)
