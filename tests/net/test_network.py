import copy
import dataclasses
import pickle

import numpy as np
import pytest

from kennfeld import InputError
from kennfeld._net import Activation, Network, Stack


def test_layers_are_the_augmented_matrices():
    net = Network([2, 3, 1], "linear")
    assert net.n_weights == 13
    net.layers[0] = [[1, 2, 3], [4, 5, 6], [7, 8, 9]]
    net.layers[-1][:] = [[10, 1, 0, 0]]
    assert net([1, 10]).tolist() == [[43]]
    assert net.parameters.tolist() == [*range(1, 11), 1, 0, 0]
    net.parameters = np.zeros(13)
    assert not net.layers[0].any()
    with pytest.raises(ValueError, match="read-only"):  # A write to the copy would be lost without a word.
        net.parameters[0] = 1


def test_activations_can_be_listed_with_or_without_the_output():
    def names(*args):
        return [activation.name for activation in Network([1, 2, 2, 1], *args).activations]

    assert names(["relu", "tanh"]) == ["relu", "tanh", "linear"]
    assert names(["relu", "tanh", "sigmoid"]) == names(["relu", "tanh"], "sigmoid") == ["relu", "tanh", "sigmoid"]


def test_copies_give_the_same_answers_and_share_nothing(wave):
    net = Network([2, 9, 1], Activation("sigmoid", 3, 0.1), seed=np.random.SeedSequence(4))
    copies = [Network.from_state(net.state()), pickle.loads(pickle.dumps(net)), copy.deepcopy(net)]
    stack, expected = pickle.loads(pickle.dumps(Stack([net]))), net(wave[0])
    net.train(*wave, epochs=1)
    for answer in *(each(wave[0]) for each in copies), stack(wave[0])[0]:
        np.testing.assert_array_equal(answer, expected)
    copies[1].train(*wave, epochs=1)
    np.testing.assert_array_equal(copies[1].parameters, net.parameters)


def test_any_memory_layout_gives_the_same_answer(wave):
    net, x = Network([2, 4, 1]), wave[0].astype("float32")
    frozen = x.copy()
    frozen.flags.writeable = False
    for same in np.asfortranarray(x), np.repeat(x, 2, axis=0)[::2], frozen, x.tolist(), x.astype(">f4"):
        np.testing.assert_array_equal(net(same), net(x))
    assert net(x[:0]).shape == (0, 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"parameters": np.full(13, np.nan)}, "finite"),
        ({"parameters": np.full(13, 1e300)}, "finite"),
        ({"parameters": np.zeros(12)}, "shape"),
        ({"sizes": (2, 10**6, 10**6)}, "number of weights"),
        ({"sizes": (2, 1)}, "activations"),
        ({"dtype": "object"}, "dtype"),
    ],
)
def test_an_altered_state_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        dataclasses.replace(Network([2, 3, 1]).state(), **change)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Network([3]), "sizes"),
        (lambda: Network([3, 0, 1]), "whole number"),
        (lambda: Network([3, [4, 4], 1]), "whole number"),
        (lambda: Network(3), "sizes"),
        (lambda: Network([3, 4, 1], seed=-1), "seed"),
        (lambda: Network([3, 4, 1], "rellu"), "Did you mean 'relu'"),
        (lambda: Network([3, 4, 2], "softmax"), "output layer only"),
        (lambda: Network([3, 1], output="softmax"), "use the sigmoid"),
        (lambda: Activation("tanh", steepness=2), "Only the sigmoid"),
        (lambda: Network([3, 1])(np.ones((5, 2))), r"\(rows, 3\)"),
        (lambda: Network([1, 1])(["a"]), "real numbers"),
        (lambda: Network([1, 1])([1j]), "real numbers"),
        (lambda: Network([1, 1]).input_gradient([1, 2], [1]), "seeds has 1"),
        (lambda: Network([2, 1]).layers.__setitem__(0, [[1, 2]]), r"\(1, 3\)"),
        (lambda: Stack([Network([2, 1]), Network([3, 1])]), "same sizes"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
