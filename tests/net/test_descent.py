import numpy as np
import pytest

from kennfeld import InputError
from kennfeld._net import Network, training

METHODS = ["online", "batch", "adam", "lm"]


@pytest.mark.parametrize(("method", "batch"), [("online", 1), ("batch", 10)])
def test_plain_descent_takes_the_textbook_steps(twin_of, wave, method, batch):
    x, y = wave[0][:10], wave[1][:10]
    net = Network([2, 3, 1], "sigmoid", dtype="float64")
    twin = twin_of(net)
    net.train(x, y, method, epochs=3, learning_rate=0.2, shuffle=False)
    for start in list(range(0, 10, batch)) * 3:
        twin.parameters -= 0.2 * twin.gradient(x[start : start + batch], y[start : start + batch])
    np.testing.assert_allclose(net.parameters, twin.parameters, atol=1e-12)


def test_adam_takes_the_textbook_steps_with_warm_up_cosine_and_decay(twin_of, wave):
    net = Network([2, 3, 1], "silu", dtype="float64")
    twin, mean, square = twin_of(net), 0, 0
    net.train(*wave, steps=41, batch_size=120, learning_rate=0.05, schedule="cosine", weight_decay=0.3, shuffle=False)
    for t, rate in enumerate(0.05 * np.r_[0.5, 1, (1 + np.cos(np.pi * np.arange(39) / 39)) / 2], start=1):
        x, y = (each[:120] if t % 2 else each[120:] for each in wave)
        gradient = twin.gradient(x, y) * len(x) / 120  # A row counts the same in a short batch.
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        twin.parameters *= 1 - rate * 0.3 * ~twin.is_bias
        twin.parameters -= rate * mean / (1 - 0.9**t) / (np.sqrt(square / (1 - 0.999**t)) + 1e-8)
    np.testing.assert_allclose(net.parameters, twin.parameters, atol=1e-10)


def test_each_epoch_visits_each_row_once(wave):
    net = Network([2, 3, 1], dtype="float64")
    curve = net.train(*wave, epochs=4, batch_size=7, learning_rate=1e-15).loss
    np.testing.assert_allclose(curve, [net.loss(*wave)] * 4)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_learns_classes_from_rows_sorted_by_class(random, method):
    labels = np.repeat([0, 1, 2], 100)
    x = np.array([[0, 2], [2, -1], [-2, -1]])[labels] + 0.5 * random.normal(size=(300, 2))
    net = Network([2, 6, 3], output="softmax")
    net.train(x, labels, method, epochs=200)
    assert (net(x).argmax(axis=1) == labels).mean() > 0.98


@pytest.mark.parametrize("method", METHODS)
def test_rows_left_out_or_without_weight_have_no_effect(wave, method):
    x, y = wave
    spoilt = np.where(np.arange(200)[:, None] < 150, y, np.nan)
    nets = [Network([2, 4, 1]) for _ in range(3)]
    nets[0].train(x[:150], y[:150], method, epochs=5)
    nets[1].train(x, spoilt, method, epochs=5, rows=np.arange(150))
    nets[2].train(x, spoilt, method, epochs=5, weights=7.0 * (np.arange(200) < 150))
    for net in nets[1:]:
        np.testing.assert_array_equal(net.parameters, nets[0].parameters)


@pytest.mark.parametrize("method", ["adam", "lm"])
def test_the_variance_loss_finds_the_noise_on_each_side(random, method):
    x = random.choice([-1.0, 1.0], 4000)
    net = Network([1, 1])
    options = {"learning_rate": 0.05, "schedule": "cosine"} if method == "adam" else {}
    net.train(x, random.normal(0, np.where(x < 0, 0.1, 2)) ** 2, method, loss="variance", epochs=30, **options)
    np.testing.assert_allclose(np.exp(net([-1, 1])[:, 0] / 2), [0.1, 2], rtol=0.06)


@pytest.mark.parametrize("method", ["adam", "lm"])
def test_robust_training_ignores_faulty_rows_and_costs_little_without_them(random, method):
    x = random.normal(size=2000)
    clean = 1 + 2 * x + random.normal(0, 0.1, 2000)
    faulty = clean + 5 * (random.random(2000) < 0.03)
    options = {"learning_rate": 0.05, "schedule": "cosine"} if method == "adam" else {}

    def line(y, robust):
        net = Network([1, 1])
        net.train(x, y, method, robust=robust, epochs=30, **options)
        return net.layers[0][0]

    assert line(faulty, False)[0] > 1.1
    np.testing.assert_allclose([line(faulty, True), line(clean, True)], [[1, 2], [1, 2]], atol=0.02)


@pytest.mark.parametrize(("outputs", "loss"), [(2, "squared"), (1, "variance")])
def test_robust_training_is_refused_where_it_has_no_meaning(outputs, loss):
    with pytest.raises(InputError, match="single output"):
        Network([1, outputs]).train([[0.0], [1.0]], np.ones((2, outputs)), loss=loss, robust=True)


def test_input_noise_shrinks_a_linear_denoiser_as_theory_says(random):
    x, noise = random.normal(size=(4000, 11)), np.linspace(0, 2, 11)
    net = Network([11, 11])
    net.train(x, x, epochs=40, learning_rate=0.02, schedule="cosine", input_noise=noise)
    np.testing.assert_allclose(net.layers[0][:, 1:], np.diag(1 / (1 + noise**2)), atol=0.04)


@pytest.mark.parametrize(("method", "options"), [("adam", {"learning_rate": 0.03}), ("lm", {"prior": "none"})])
def test_rising_validation_error_stops_training_at_the_best_weights(wave, random, method, options):
    x, y = wave[0], wave[1] + 0.5 * random.normal(size=(200, 1))
    net = Network([2, 30, 1])
    run = net.train(x[:30], y[:30], method, epochs=5000, validation=(x[30:], y[30:]), patience=8, **options)
    assert (run.stopped, run.epochs) == ("validation", run.validation_loss.argmin() + 9)
    assert net.loss(x[30:], y[30:]) == pytest.approx(run.validation_loss.min(), rel=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_a_vanishing_gradient_stops_training(wave, method):
    x, net = wave[0], Network([2, 1], dtype="float64")
    run = net.train(x, x @ [2, -1] + 3, method, epochs=20_000, tolerance=1e-5)
    assert run.stopped == "gradient"
    np.testing.assert_allclose(net.layers[0], [[3, 2, -1]], atol=1e-4)


@pytest.mark.parametrize("method", ["online", "batch", "adam"])
@pytest.mark.parametrize("output", ["linear", "softmax"])
def test_a_diverging_rate_is_named_and_costs_no_weights(wave, method, output):
    net = Network([2, 5, 2], output=output)
    before = net.parameters
    with pytest.raises(InputError, match=r"diverged.*learning rate 10000 is too large"):
        net.train(wave[0], np.c_[wave[1] > 0, wave[1] <= 0], method, epochs=5, learning_rate=1e4)
    np.testing.assert_array_equal(net.parameters, before)


def test_large_targets_are_not_mistaken_for_divergence(wave):
    assert Network([2, 5, 1]).train(1e3 * wave[0], 1e8 * wave[1], epochs=3).stopped == "epochs"


def test_the_result_does_not_depend_on_when_python_is_called_back(wave, monkeypatch):
    results, shares = [], []
    for seconds in 1e-9, 10:
        monkeypatch.setattr(training, "_REPORT_SECONDS", seconds)
        net, shares = Network([2, 64, 64, 1]), [*shares, []]
        run = net.train(*wave, steps=999, input_noise=0.1, validation=wave, patience=999, progress=shares[-1].append)
        results.append(np.r_[net.parameters, run.loss, run.validation_loss])
    np.testing.assert_array_equal(*results)
    assert len(shares[0]) > 100 > len(shares[1])
    assert shares[0] == sorted(shares[0])
    assert shares[0][-1] == 1


@pytest.mark.parametrize("method", ["adam", "lm"])
def test_progress_can_stop_training(wave, method):
    def stop(share):
        raise KeyboardInterrupt

    net = Network([2, 5, 1])
    with pytest.raises(KeyboardInterrupt):
        net.train(*wave, method, epochs=10**6, progress=stop)
    np.testing.assert_array_equal(net.parameters, Network([2, 5, 1]).parameters)


def test_a_threshold_explains_why_it_cannot_learn(wave):
    with pytest.raises(InputError, match=r"slope is zero.*sigmoid"):
        Network([2, 3, 1], "threshold").train(*wave)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "sgd"}, "no method 'sgd'"),
        ({"epochs": 0}, "epochs"),
        ({"epochs": 1, "steps": 1}, "not both"),
        ({"steps": 10**11}, "number of epochs"),
        ({"learning_rate": float("nan")}, "learning_rate"),
        ({"method": "batch", "batch_size": 8}, "batch_size"),
        ({"method": "lm", "weight_decay": 0.1}, "its own"),
        ({"method": "lm", "input_noise": 0.1}, "input_noise"),
        ({"prior": "input"}, "prior"),
        ({"loss": "cross_entropy"}, "softmax or sigmoid"),
        ({"loss": "variance"}, "negative"),
        ({"rows": [200]}, "0 to 199"),
        ({"rows": [-1]}, "0 to 199"),
        ({"rows": []}, "no rows"),
        ({"weights": -np.ones(200)}, "not negative"),
        ({"weights": [1]}, "200 rows"),
        ({"input_noise": [1, 2, 3]}, "shape"),
        ({"Y": np.ones(5)}, "200 rows, but Y has 5"),
        ({"Y": np.where(np.arange(200) == 17, np.nan, 0)}, "Row 17 of Y"),
        ({"validation": ([[0, np.inf]], [0])}, "Row 0 of validation X"),
    ],
)
def test_mistakes_are_named(wave, options, message):
    with pytest.raises(InputError, match=message):
        Network([2, 3, 1]).train(**{"X": wave[0], "Y": wave[1], **options})
