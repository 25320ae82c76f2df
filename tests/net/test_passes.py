import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from kennfeld._net import Activation, Network, Stack

STEEP = Activation("sigmoid", steepness=2.5, position=0.3)
SMOOTH = ["linear", "relu", "silu", "tanh", "sigmoid", STEEP]
DTYPES = st.sampled_from(["float32", "float64"])
TOLERANCE = {"float32": 2e-5, "float64": 1e-12}
QUICK = settings(derandomize=True, deadline=None, max_examples=60, database=None)
WIDE = [  # Wide enough for every path of the product that skips a ReLU's zeros.
    Network([140, 301, 135, 130, 129], ["relu", "relu", "tanh"], "relu", dtype="float64"),
    Network([3, 128, 270, 2], "relu"),
]


@st.composite
def networks(draw, widest):
    sizes = draw(st.lists(st.integers(1, widest), min_size=2, max_size=4))
    hidden = [draw(st.sampled_from(SMOOTH)) for _ in sizes[2:]]
    output = draw(st.sampled_from(SMOOTH + ["softmax"] * (sizes[-1] > 1)))
    return Network(sizes, hidden, output, seed=draw(st.integers(0, 99)), dtype=draw(DTYPES))


@QUICK
@given(networks(150), st.integers(1, 210))
@example(net=WIDE[0], rows=171)
@example(net=WIDE[1], rows=64)
def test_outputs_and_input_gradients_match_the_twin_for_any_shape(twin_of, net, rows):
    random, twin, tolerance = np.random.default_rng(rows), twin_of(net), TOLERANCE[net.dtype.name]
    x, direction = random.normal(size=(2, rows, net.sizes[0])).astype(net.dtype)
    seeds = random.normal(size=(rows, net.sizes[-1]))
    np.testing.assert_allclose(net(x), twin(x), atol=tolerance)
    along = (twin(x + 1e-30j * direction.astype(float)).imag * 1e30 * seeds).sum(axis=1)
    np.testing.assert_allclose((net.input_gradient(x, seeds) * direction).sum(axis=1), along, atol=10 * tolerance)


@QUICK
@given(networks(150), st.integers(1, 210))
@example(net=WIDE[0], rows=171)
@example(net=WIDE[1], rows=64)
def test_the_gradient_matches_the_twin_for_any_shape(twin_of, net, rows):
    random, twin = np.random.default_rng(rows), twin_of(net)
    x, y = random.normal(size=(rows, net.sizes[0])), random.normal(size=(rows, net.sizes[-1]))
    direction = random.normal(size=net.n_weights)
    along = twin.loss(x, y, parameters=twin.parameters + 1e-30j * direction).imag * 1e30
    assert net.gradient(x, y, loss="squared") @ direction == pytest.approx(along, abs=50 * TOLERANCE[net.dtype.name])


@pytest.mark.parametrize(
    ("output", "loss"),
    [
        (STEEP, "squared"),
        ("softmax", "squared"),
        ("softmax", "cross_entropy"),
        (STEEP, "cross_entropy"),
        ("linear", "variance"),
    ],
)
def test_each_weighted_loss_and_both_its_gradients_match_the_twin(twin_of, random, output, loss):
    net = Network([3, 5, 4, 3], ["tanh", "silu"], output, dtype="float64")
    x, y, weights = random.normal(size=(130, 3)), random.dirichlet([1, 1, 1], 130), random.integers(4, size=130)
    twin, options = twin_of(net), {"loss": loss, "weights": weights}
    assert net.loss(x, y, **options) == pytest.approx(twin.loss(x, y, loss, weights))
    np.testing.assert_allclose(net.gradient(x, y, **options), twin.gradient(x, y, loss, weights), atol=1e-13)
    np.testing.assert_allclose(net.numerical_gradient(x, y, **options), twin.gradient(x, y, loss, weights), atol=1e-8)


def test_a_huge_residual_pulls_on_the_variance_with_bounded_force():
    net = Network([1, 1], dtype="float64")
    net.layers[0] = [[0, 0]]
    for gradient in net.gradient, net.numerical_gradient:
        np.testing.assert_allclose(gradient([0], [1e12], loss="variance"), [-49.5, 0], atol=1e-5)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-6), ("float64", 2e-15)])
@pytest.mark.parametrize("name", ["relu", "silu", "tanh", "sigmoid"])
def test_activations_are_accurate_from_tiny_to_huge(twin_of, name, dtype, tolerance):
    net = Network([1, 1], output=name, dtype=dtype)
    net.layers[0] = [[0, 1]]
    size = np.r_[np.geomspace(1e-12, 1e37, 500), np.linspace(0, 100, 3000)].astype(dtype)
    x = np.r_[size, -size][:, None]
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(net(x), twin_of(net)(x), rtol=tolerance, atol=1e-24)
    assert np.abs(net.input_gradient(x)).max() < 1.1
    assert np.isnan(net([np.nan])).all()


def test_softmax_survives_huge_sums():
    net = Network([1, 3], output="softmax")
    net.layers[0] = [[0, 1], [0, -1], [0, 1]]
    np.testing.assert_allclose(net([1e30, -1e30]), [[0.5, 0, 0.5], [0, 1, 0]], atol=1e-20)


def test_the_threshold_switches_at_its_position():
    net = Network([1, 1], output=Activation("threshold", position=0.5))
    net.layers[0] = [[0, 1]]
    np.testing.assert_array_equal(net([-np.inf, 0.49, 0.5, np.inf, np.nan])[:, 0], [0, 0, 1, 1, np.nan])


@pytest.mark.parametrize("activation", ["relu", "silu"])
def test_a_row_gets_the_same_bits_in_any_company(random, activation):
    nets = [Network([5, 70, 133, 2], activation, seed=seed) for seed in range(3)]
    x = random.normal(size=(203, 5))
    x[7], x[8] = np.nan, 1e300
    alone = np.array([[net(row)[0] for row in x] for net in nets])
    np.testing.assert_array_equal(Stack(nets)(x), alone)
    assert np.isnan(alone[:, 7]).all()
    assert np.isfinite(np.delete(alone, [7, 8], axis=1)).all()
