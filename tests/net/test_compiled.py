"""The kernels in other threads, processes and installations."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import kennfeld
from kennfeld._net import Network

PREDICT = """
import sys, kennfeld
net = kennfeld.Network([1, 1], output="tanh")
net.layers[0] = [[0, 1]]
print(f"{net([100])[0, 0]:.3f}", "scipy.linalg" in sys.modules)
"""


def python(code, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR" or not environment}
    done = subprocess.run([sys.executable, "-c", code], env=inherited | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split(), done.stderr


@pytest.fixture
def installed(tmp_path):
    shutil.copytree(Path(kennfeld.__file__).parent, tmp_path / "kennfeld", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def test_threads_change_no_result(wave):
    def trained(seed):
        net = Network([2, 20, 1], seed=seed)
        net.train(*wave, "lm" if seed % 2 else "adam", epochs=30)
        return net(wave[0])

    with ThreadPoolExecutor(8) as pool:
        np.testing.assert_array_equal(list(pool.map(trained, range(8))), list(map(trained, range(8))))


def test_training_leaves_denormal_numbers_switched_on(wave):
    Network([2, 1]).train(*wave, epochs=1)
    assert (np.array([1e-300]) * 1e-20).view(np.int64)[0] > 0


def test_kernels_compile_once_and_again_when_any_routine_changes(installed):
    assert python("from kennfeld import Network; Network([1, 1])", PYTHONPATH=str(installed))[1] == ""
    assert python(PREDICT, PYTHONPATH=str(installed))[1].count("happens once") == 1
    assert python(PREDICT, PYTHONPATH=str(installed)) == (["1.000", "False"], "")
    routines = installed / "kennfeld/_net/kernels/activations.py"
    routines.write_text(routines.read_text("utf-8").replace("_FLAT = 60.0", "_FLAT = 2.0"), "utf-8")
    assert python(PREDICT, PYTHONPATH=str(installed))[0][0] == f"{np.tanh(1):.3f}"


@pytest.mark.skipif(sys.platform != "linux", reason="The user's cache is blocked through XDG_CACHE_HOME.")
def test_a_plain_processor_with_nowhere_to_write_gives_the_same_answer(installed):
    blocked = installed / "kennfeld/_net/kernels/__pycache__"
    blocked.touch()  # A file in the folder's place stops root too.
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    assert python(PREDICT, PYTHONPATH=str(installed), XDG_CACHE_HOME=str(blocked), **plain)[0][0] == "1.000"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This system cannot fork.")
def test_training_works_after_a_fork():
    code = """
import multiprocessing, kennfeld
def loss(_):
    return kennfeld.Network([1, 4, 1]).train([0, 1, 2], [0, 1, 0]).loss[-1]
here = loss(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map_async(loss, range(2)).get(60) == [here, here])
"""
    assert python(code)[0] == ["True"]
