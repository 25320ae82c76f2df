"""A real Dask cluster of two worker processes gives what one machine gives."""

import os
import signal
import sys

import dask.dataframe as dd
import joblib
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream

import kennfeld as kf
from kennfeld._cli import main


@pytest.fixture(scope="module")
def client(model):
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


def test_the_command_line_trains_on_both_workers(client, runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs.to_csv("runs.csv", index=False)
    line = f"kennfeld fit runs.csv -t hardness --input heat --input oil --scheduler {client.scheduler.address}"
    monkeypatch.setattr(sys, "argv", line.split())
    with get_task_stream(client) as stream, pytest.raises(SystemExit, match="0"):
        main()
    assert len({task["worker"] for task in stream.data}) == 2
    local = kf.fit("runs.csv", "hardness", inputs=["heat", "oil"])
    assert kf.load("runs.kf").predict(runs).equals(local.predict(runs))


def test_predict_stays_lazy_and_agrees_with_pandas(client, model, runs):
    def fail(part):
        raise AssertionError("The rows were read.")

    rows = runs.assign(oil=runs["oil"].mask(runs.index == 140, "new"))
    frame = dd.from_pandas(rows, npartitions=3)
    assert isinstance(model.predict(frame.map_partitions(fail, meta=frame._meta)), dd.DataFrame)
    with pytest.raises(kf.InputError, match="'heat'"):
        model.predict(frame.drop(columns="heat"))
    local = model.predict(rows).astype({"problem": "string"})
    pd.testing.assert_frame_equal(model.predict(frame).compute(), local, check_dtype=False)


def test_losing_a_worker_part_way_changes_nothing(client, model, runs):
    victims = list(client.run(os.getpid).values())[:1]

    def kill_one(stage, done):
        if done > 0.03 and victims:
            os.kill(victims.pop(), getattr(signal, "SIGKILL", signal.SIGTERM))

    with joblib.parallel_config(backend="dask"):
        spread = kf.fit(runs, ["hardness", "grade"], progress=kill_one)
    assert not victims
    assert spread.predict(runs).equals(model.predict(runs))
