import numpy as np
import pytest
from sklearn.linear_model import BayesianRidge

from kennfeld._net import Activation, Network
from kennfeld._net.examples import as_examples, workspace
from kennfeld._net.linearised import AmongResiduals, AmongWeights


def model_of(kind, net, x, y, loss, weights):
    """The linearised loss, and the order in which it holds the parameters."""
    layout = net._layout
    examples = as_examples(layout, x, y, loss, weights=weights)
    model = kind(layout, examples, workspace(layout, examples))
    return model, model.move_to(net._weights), np.argsort(layout.places)


@pytest.mark.parametrize("kind", [AmongWeights, AmongResiduals])
@pytest.mark.parametrize(("sizes", "rows"), [([1, 1], 1), ([3, 5, 2], 7), ([4, 9, 6, 3], 101), ([2, 12, 1], 48)])
def test_steps_and_evidence_match_dense_linear_algebra(twin_of, random, kind, sizes, rows):
    net = Network(sizes, dtype="float64")
    twin, weights = twin_of(net), random.uniform(0.5, 2, rows)
    x, y = random.normal(size=(rows, sizes[0])), random.normal(size=(rows, sizes[-1]))
    model, _, order = model_of(kind, net, x, y, "squared", weights)

    def residuals(parameters):
        return (np.sqrt(weights / weights.mean())[:, None] * (twin(x, parameters) - y)).ravel()

    j, decay, pull = twin.derivative(residuals)[order], *random.uniform(0.1, 1, (2, net.n_weights))
    inverse = np.linalg.inv(j @ j.T + np.diag(decay))
    np.testing.assert_allclose(model.step(decay, pull), -inverse @ (j @ residuals(twin.parameters) + pull), atol=1e-9)
    np.testing.assert_allclose(model.determined(decay), 1 - decay * np.diag(inverse), atol=1e-9)


@pytest.mark.parametrize(
    ("output", "loss"),
    [
        ("softmax", "squared"),
        ("softmax", "cross_entropy"),
        (Activation("sigmoid", 2, 0.3), "cross_entropy"),
        ("linear", "variance"),
    ],
)
def test_the_residuals_of_each_loss_give_its_gradient(twin_of, random, output, loss):
    net, x, y = (
        Network([2, 4, 3], output=output, dtype="float64"),
        random.normal(size=(20, 2)),
        random.dirichlet([1] * 3, 20),
    )
    _, gradient, order = model_of(AmongWeights, net, x, y, loss, None)
    np.testing.assert_allclose(gradient, 20 * twin_of(net).gradient(x, y, loss)[order], atol=1e-10)


def test_a_linear_net_agrees_with_bayesian_ridge_regression(random):
    x = random.normal(size=(40, 15))
    y = x @ random.normal(0, 0.3, 15) + random.normal(size=40)
    net = Network([15, 1], dtype="float64")
    run = net.train(x, y, "lm")
    peer = BayesianRidge(fit_intercept=False, tol=1e-9).fit(np.c_[np.ones(40), x], y)
    np.testing.assert_allclose(net.parameters, peer.coef_, atol=2e-3)
    assert run.noise == pytest.approx(peer.alpha_**-0.5, rel=0.01)


def test_the_evidence_keeps_a_large_net_from_learning_noise(random):
    x, grid = random.uniform(-1, 1, 60), np.linspace(-0.9, 0.9, 200)
    y, misses = np.sin(3 * x) + 0.2 * random.normal(size=60), {}
    for prior in "none", "single":
        net = Network([1, 25, 1])
        run = net.train(x, y, "lm", prior=prior, epochs=300)
        misses[prior] = np.sqrt(np.mean((net(grid)[:, 0] - np.sin(3 * grid)) ** 2))
    assert misses["single"] < min(0.1, misses["none"] / 2)
    assert run.effective_weights < 12
    assert run.noise == pytest.approx(0.2, rel=0.25)


def test_a_prior_per_input_switches_off_inputs_that_do_not_matter(random):
    x = random.normal(size=(150, 6))
    net = Network([6, 8, 1])
    net.train(x, np.sin(2 * x[:, 0]) + 0.1 * random.normal(size=150), "lm", prior="input")
    slopes = np.abs(net.input_gradient(x)).mean(axis=0)
    assert slopes[1:].max() < 0.03 * slopes[0]


@pytest.mark.parametrize("y", [[2.0] * 9, [0.0] * 9])
def test_a_constant_target_is_fitted(y):
    net, x = Network([1, 4, 1]), np.linspace(0, 1, len(y))
    net.train(x, y, "lm")
    np.testing.assert_allclose(net(x)[:, 0], y, atol=1e-3)


@pytest.mark.parametrize("prior", ["single", "input"])
def test_the_evidence_does_not_take_clean_bends_for_noise(prior):
    x = np.linspace(-2, 2, 41)
    assert Network([1, 20, 1], "sigmoid").train(x, 1 + np.sin(2 * np.pi * x), "lm", prior=prior).loss[-1] < 1e-4


def test_even_a_short_run_is_regularised(random):
    assert (
        Network([15, 1]).train(random.normal(size=(40, 15)), random.normal(size=40), "lm", epochs=8).effective_weights
        < 14
    )
