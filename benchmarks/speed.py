"""Time each feature through each door, and against what a user would assemble from scikit-learn and MAPIE."""

import json
import resource
import socket
import subprocess
import sys
import tempfile
import time
import warnings
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import polars as pl
from tables import parser, rmse, splits

import kennfeld as kf


def timed(job, repeats=1):
    """The median seconds, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), result


class Peer:
    """Five 64-64 MLPRegressors under MAPIE's CV+, and an isolation forest, on two cores."""

    def __init__(self, x, y):
        from mapie.regression import CrossConformalRegressor
        from sklearn.ensemble import IsolationForest
        from sklearn.neural_network import MLPRegressor

        self.centre, self.scale = y.mean(), y.std()
        net = MLPRegressor(hidden_layer_sizes=(64, 64), max_iter=500, random_state=0)
        self.nets = CrossConformalRegressor(net, confidence_level=0.9, cv=5, n_jobs=2, random_state=0)
        self.nets.fit_conformalize(x, (y - self.centre) / self.scale)
        self.forest = IsolationForest(random_state=0).fit(x)

    def predict(self, x):
        value, interval = self.nets.predict_interval(x)
        return self.centre + self.scale * value, interval, self.forest.score_samples(x)


def against_peer(folder, name):
    (split,) = splits(folder, name, 1)
    x, y, new_x, truth = split.arrays()
    rounds = 3 if len(y) < 2000 else 1
    ours, model = timed(lambda: kf.fit(split.train, split.target), rounds)
    theirs, peer = timed(lambda: Peer(x, y), rounds)
    errors = rmse(truth, model.predict(split.test)[split.target]), rmse(truth, peer.predict(new_x)[0])
    print(
        f"{name:9} fit {ours:6.2f} s, peer {theirs:6.2f} s: {theirs / ours:4.1f}x",
        f"RMSE {errors[0]:.4g}, peer {errors[1]:.4g}",
    )
    for size, repeats in ((1, 100), (1000, 3)):
        some = np.arange(size) % len(truth)
        rows = split.test[some]
        ours = timed(lambda: model.predict(rows), 5 * repeats)[0]  # noqa: B023
        theirs = timed(lambda: peer.predict(new_x[some]), repeats)[0]  # noqa: B023
        print(f"{'':9} predict {size:4} rows {1e3 * ours:6.2f} ms, peer {1e3 * theirs:7.1f} ms: {theirs / ours:5.1f}x")


def table(rows, columns):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({f"x{j}": rng.normal(size=rows).round(4) for j in range(columns)})
    x0, x1, x2 = (pl.col(f"x{j}") for j in range(3))
    return frame.with_columns(y=(2 * x0).sin() + x1 * x2 - 0.3 * x1**2 + 0.2 * rng.normal(size=rows))


def shell(*words):
    subprocess.run([sys.executable, "-m", "kennfeld", *map(str, words)], check=True, capture_output=True)


def over_http(path, requests):
    """Seconds for each request to a server that this function starts and stops."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def post(route, body):
        connection = HTTPConnection("127.0.0.1", port)
        connection.request("POST", route, json.dumps(body), {"Content-Type": "application/json"})
        answer = connection.getresponse()
        assert answer.status == 200, answer.read()
        return json.load(answer)

    command = [sys.executable, "-m", "kennfeld", "serve", str(path), "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(200):
                with socket.socket() as knock:
                    if knock.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            return {name: timed(lambda r=request: post(*r), 5)[0] for name, request in requests.items()}
        finally:
            server.terminate()


def doors(rows, columns, scratch):
    from kennfeld.sklearn import TrustRegressor

    frame, goal = table(rows, columns), {"maximize": "y", "fix": {"x0": 0.0}}
    pandas, x, few = frame.to_pandas(), frame.drop("y").to_numpy(), frame.head(1000)
    file, saved = scratch / "table.csv", scratch / "model.kf"
    frame.write_csv(file)
    few.head(1).write_csv(scratch / "one.csv")
    seconds = {}
    seconds["fit: polars"], model = timed(lambda: kf.fit(frame, "y"))
    seconds["fit: pandas"] = timed(lambda: kf.fit(pandas, "y"))[0]
    seconds["fit: scikit-learn"], adapter = timed(lambda: TrustRegressor(n_jobs=-1).fit(x, frame["y"].to_numpy()))
    seconds["fit: shell"] = timed(lambda: shell("fit", file, "-t", "y", "-o", saved))[0]
    one, one_pandas = frame.head(1), pandas.head(1)
    jobs = {
        "predict 1: polars": (lambda: model.predict(one), 100),
        "predict 1: pandas": (lambda: model.predict(one_pandas), 100),
        "predict 1: scikit-learn": (lambda: adapter.predict(x[:1], return_std=True), 100),
        "predict 1: shell": (lambda: shell("predict", saved, scratch / "one.csv"), 1),
        "predict all: polars": (lambda: model.predict(frame), 1),
        "predict all: pandas": (lambda: model.predict(pandas), 1),
        "predict all: scikit-learn": (lambda: adapter.predict(x, return_std=True), 1),
        "predict all: shell": (lambda: shell("predict", saved, file, "-o", scratch / "out.csv"), 1),
        "recommend: Python": (lambda: model.recommend(**goal), 3),
        "recommend: shell": (lambda: shell("recommend", saved, "--maximize", "y", "--fix", "x0=0"), 1),
        "explain": (lambda: model.explain(one.with_columns(x0=2.5, x1=2.5, x2=2.5)), 3),
        "check": (lambda: model.check(frame), 1),
        "load": (lambda: kf.load(saved), 3),
        "report": (lambda: model.report(scratch / "report.html"), 1),
    }
    seconds |= {name: timed(*job)[0] for name, job in jobs.items()}
    requests = {
        "predict 1: HTTP": ("/api/predict", {"rows": one.to_dicts()}),
        "predict up to 1,000: HTTP": ("/api/predict", {"rows": few.to_dicts()}),
        "recommend: HTTP": ("/api/recommend", goal),
    }
    return seconds | over_http(saved, requests)


def large(rows, columns):
    frame = table(rows, columns)
    seconds, model = timed(lambda: kf.fit(frame, "y"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    error, scoring = model.summary.targets["y"].error, timed(lambda: model.predict(frame))[0]
    print(
        f"{rows:9,} x {columns}: fit {seconds:5.1f} s, peak {peak:.2f} GB with the table,",
        f"RMSE {error:.3f}, predict {scoring:.1f} s",
    )


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("parts", nargs="*", default=["concrete", "kin8nm", "protein", "doors", "large"])
    given = arguments.parse_args()
    warnings.filterwarnings("ignore", module="sklearn")
    kf.fit(table(200, 3), "y")  # Compiling and importing are not timed, for either side.
    for part in given.parts:
        if part == "large":
            for size in (100_000, 1_000_000):  # The peak only rises, so run this part alone to see the smaller one.
                large(size, 50)
        elif part == "doors":
            shapes = (100, 3), (1000, 100), (20_000, 10)
            with tempfile.TemporaryDirectory() as folder:
                results = [doors(*shape, Path(folder)) for shape in shapes]
            print(f"{'milliseconds':26}", *(f"{f'{rows:,} x {columns}':>12}" for rows, columns in shapes))
            for name in sorted(results[0]):
                print(f"{name:26}", *(f"{1e3 * result[name]:12.2f}" for result in results))
            print(f"--help {1e3 * timed(lambda: shell('--help'), 5)[0]:.0f} ms")
        else:
            Peer(*next(splits(given.data, "yacht", 1)).arrays()[:2])
            against_peer(given.data, part)
