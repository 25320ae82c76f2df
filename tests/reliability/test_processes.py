"""What happens when a process is stopped, forked, starved or started several times at once."""

import os
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import kennfeld as kf

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux signals and limits")


@pytest.fixture
def python(model, runs, tmp_path):
    model.save(tmp_path / "model.kf")
    runs.to_csv(tmp_path / "runs.csv", index=False)

    def start(code, **environment):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, "-c", f"import os, sys, kennfeld as kf\n{code}"]
        return subprocess.Popen(command, cwd=tmp_path, env=os.environ | environment, **pipes)

    return start


def finished(process):
    out, err = process.communicate(timeout=300)
    assert process.returncode == 0, err
    return out


def test_a_save_that_is_killed_leaves_the_old_file(python, tmp_path):
    (tmp_path / "old.kf").write_text("old")
    process = python("os.fsync = lambda _: os.kill(os.getpid(), 9)\nkf.load('model.kf').save('old.kf')")
    process.communicate(timeout=300)
    assert process.returncode == -signal.SIGKILL
    assert (tmp_path / "old.kf").read_text() == "old"


def test_a_save_that_runs_out_of_room_leaves_the_old_file_and_no_litter(python, tmp_path):
    (tmp_path / "old.kf").write_text("old")
    before = set(tmp_path.iterdir())
    code = """
import resource
model = kf.load('model.kf')
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
try: model.save('old.kf')
except kf.InputError as error: print(error)
"""
    assert "Cannot write old.kf" in finished(python(code))
    assert (tmp_path / "old.kf").read_text() == "old"
    assert set(tmp_path.iterdir()) == before


def test_ctrl_c_during_a_fit_stops_without_a_traceback_and_keeps_the_old_model(python, tmp_path):
    before = (tmp_path / "model.kf").read_bytes()
    code = """
import signal, threading
from kennfeld._cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)
train = kf.Network.train
def endless(net, *data, **options):
    if threading.current_thread() is not threading.main_thread() and 'steps' in options:
        print('training', flush=True)
        options['steps'] = 10_000_000
    return train(net, *data, **options)
kf.Network.train = endless
sys.argv = 'kennfeld fit runs.csv -t hardness -o model.kf --n-jobs 2'.split()
main()
"""
    process = python(code)
    assert process.stdout.readline().startswith("training")
    process.send_signal(signal.SIGINT)
    _, err = process.communicate(timeout=60)
    assert process.returncode == 130
    assert "Traceback" not in err
    assert (tmp_path / "model.kf").read_bytes() == before


def test_a_forked_child_fits_and_predicts_as_its_parent_does(python):
    code = """
import multiprocessing, numpy as np
x = np.random.default_rng(0).normal(size=40)
def answer(_):
    return kf.fit({'x': x, 'y': np.sin(3 * x)}, 'y').predict({'x': np.tile(x, 50)})['y'].to_list()
parent = answer(0)
with multiprocessing.get_context('fork').Pool(2) as pool:
    print(pool.map_async(answer, range(2)).get(120) == [parent] * 2)
"""
    assert finished(python(code)).strip() == "True"


def test_several_cold_starts_at_once_in_a_read_only_install_agree(python, model, runs, tmp_path):
    site = tmp_path / "site"
    shutil.copytree(Path(kf.__file__).parent, site / "kennfeld", ignore=shutil.ignore_patterns("__pycache__"))
    for folder in [path for path in site.rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()  # Even root cannot write into a file.
    places = {"PYTHONPATH": str(site), "XDG_CACHE_HOME": str(tmp_path / "cache"), "NUMBA_CACHE_DIR": ""}
    code = "print(kf.load('model.kf').predict({'heat': 170, 'oil': 'thin'})['hardness'][0])"
    answers = [float(finished(process)) for process in [python(code, **places) for _ in range(3)]]
    assert answers == [model.predict({"heat": 170, "oil": "thin"})["hardness"][0]] * 3
    assert "Compiling" not in python(code, **places).communicate(timeout=300)[1]


def test_an_oversized_model_file_is_refused_in_little_memory(python, tmp_path):
    with (
        zipfile.ZipFile(tmp_path / "model.kf") as good,
        zipfile.ZipFile(tmp_path / "big.kf", "w", 8, compresslevel=1) as big,
    ):
        for name in ("kennfeld.json", "model.json"):
            big.writestr(name, good.read(name))
        with big.open("arrays.bin", "w") as arrays:
            for _ in range(400):
                arrays.write(bytes(1 << 20))
    code = """
import resource
kf.load('model.kf')
used = int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (100 << 20),) * 2)
try: kf.load('big.kf')
except kf.InputError as error: print(error)
"""
    assert "too large" in finished(python(code))


def test_the_core_needs_no_extra_and_a_missing_one_names_its_command(python):
    code = """
sys.modules.update(dict.fromkeys('pandas pyarrow dask distributed fastapi uvicorn onnx onnxruntime matplotlib'.split()))
from kennfeld._cli import main
for line in ('fit runs.csv -t hardness', 'predict runs.kf runs.csv -o out.xlsx', 'report runs.kf',
             'export runs.kf -o runs.onnx', 'serve runs.kf', 'fit runs.csv -t hardness --scheduler tcp://127.0.0.1:1'):
    sys.argv = ['kennfeld', *line.split()]
    try: main()
    except SystemExit as stop: print('status', stop.code)
"""
    out, err = python(code).communicate(timeout=300)
    assert [line[-1] for line in out.splitlines() if line.startswith("status")] == list("000222"), err
    assert all(f'pip install ".[{extra}]"' in err for extra in ("onnx", "web", "dask"))
