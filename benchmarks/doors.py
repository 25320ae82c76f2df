"""Time each feature through each door, and print the tables as Markdown.

python benchmarks/doors.py [--doors pandas shell] [--shapes 100x3 1000x100] [--dynamic-inputs 60]

Each door runs in a process of its own, from the smallest table up, so its peak of memory is that of the latest table.
"""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import httpx
import msgspec
import numpy as np
import polars as pl
from timing import markdown, peak_megabytes, run, serving, table, timed

import kennfeld as kf

SHAPES = ["100x3", "1000x100", "100000x10", "1000000x10"]
GOAL = {"maximize": "y", "fix": {"x0": 0.0}}
STRANGE = {"x0": 2.5, "x1": 2.5, "x2": 2.5}
PAST = 50
BODY_ROWS, BODY_CELLS = 100_000, 1_500_000  # A request may have 100,000 rows and 32 MB.
MEMORY, PREDICT_MEMORY = "Peak MB, all jobs", "Peak MB, predict"


def log(rows, columns):
    """Inputs that step every five rows, and a target that follows three of them with a dead time and a lag."""
    steps = table(rows // 5 + 1, columns)[np.arange(rows) // 5]
    drive = (pl.col("x0").tanh() + 0.3 * pl.col("x1") * pl.col("x2")).shift(2, fill_value=0.0)
    return steps.with_columns(y=drive.ewm_mean(alpha=0.2) + np.random.default_rng(1).normal(0, 0.02, rows))


class Clock(dict):
    """Milliseconds by job. A quick job is repeated for a third of a second, and its median counts."""

    def __call__(self, name, job):
        seconds, result = timed(job)
        if (repeats := int(0.3 / seconds)) > 1:
            seconds = timed(job, repeats)[0]
        self[name] = 1e3 * seconds
        return result


def python(convert, clock, frame, moving, folder):
    data, one, strange = map(convert, (frame, frame[:1], frame[:1].with_columns(**STRANGE)))
    model = clock("Fit", lambda: kf.fit(data, "y"))
    clock("Predict one row", lambda: model.predict(one))
    clock("Predict all rows", lambda: model.predict(data))
    clock("Recommend", lambda: model.recommend(**GOAL))
    clock("Explain", lambda: model.explain(strange))
    clock("Check", lambda: model.check(data))
    clock("Inspect", lambda: kf.inspect(data, "y"))
    if convert is as_polars:  # These take no table.
        clock("Save and load", lambda: (model.save(folder / "model.kf"), kf.load(folder / "model.kf")))
        clock("Report", lambda: model.report(folder / "report.html"))
        clock("Export", lambda: model.export(folder / "model.onnx"))
    if moving is not None:
        data, past, future = map(convert, (moving, moving[:PAST], moving[PAST:]))
        dynamic = clock("Fit dynamic", lambda: kf.fit_dynamic(data, "y"))
        clock("Simulate all rows", lambda: dynamic.simulate(past, future))
        clock("Plan", lambda: dynamic.plan(past, hit={"y": 0.3}, vary=["x0"]))
    clock[MEMORY] = peak_megabytes()


def as_polars(frame):
    return frame


def adapters(clock, frame, moving, folder):
    from kennfeld.sklearn import FamiliarityDetector, TrustClassifier, TrustRegressor

    x, y = frame.drop("y").to_numpy(), frame["y"].to_numpy()
    regressor = clock("Fit", lambda: TrustRegressor(n_jobs=-1).fit(x, y))
    for name, rows in (("Predict one row", x[:1]), ("Predict all rows", x)):
        clock(name, lambda rows=rows: (regressor.predict_interval(rows), regressor.familiarity(rows)))
    classifier = clock("Fit classes", lambda: TrustClassifier(n_jobs=-1).fit(x, y > 0))
    clock("Predict classes, all rows", lambda: classifier.predict_proba(x))
    detector = clock("Fit familiarity", lambda: FamiliarityDetector(n_jobs=-1).fit(x))
    clock("Score familiarity, all rows", lambda: detector.score_samples(x))
    clock[MEMORY] = peak_megabytes()


def shell(clock, frame, moving, folder):
    files = {"table": frame, "one": frame[:1], "strange": frame[:1].with_columns(**STRANGE)}
    commands = {
        "Fit": "fit table.csv --target y",
        "Predict one row": "predict table.kf one.csv",
        "Predict all rows": "predict table.kf table.csv -o out.csv",
        "Recommend": "recommend table.kf --maximize y --fix x0=0",
        "Explain": "explain table.kf strange.csv",
        "Check": "check table.kf table.csv",
        "Inspect": "inspect table.csv --target y",
        "Report": "report table.kf",
        "Export": "export table.kf",
        "Help": "--help",
    }
    if moving is not None:
        files |= {"log": moving, "past": moving[:PAST], "future": moving[PAST:]}
        commands |= {
            "Fit dynamic": "fit log.csv --target y --dynamic",
            "Simulate all rows": "simulate log.kf past.csv future.csv -o out.csv",
            "Plan": "plan log.kf past.csv --hit y=0.3 --vary x0",
        }
    for name, rows in files.items():
        rows.write_csv(folder / f"{name}.csv")
    peaks = {name: clock(name, partial(run, folder, line)) for name, line in commands.items()}
    clock[MEMORY], clock[PREDICT_MEMORY] = max(peaks.values()), peaks["Predict all rows"]


def http(clock, frame, moving, folder):
    """Bodies are encoded beforehand, and answers are not decoded: that is the client's own time."""
    size = min(BODY_ROWS, BODY_CELLS // frame.width)
    batches = [b'{"rows":%b}' % part.write_json().encode() for part in frame.iter_slices(size)]
    one, strange, csv = frame[:1].to_dicts(), frame.row(0, named=True) | STRANGE, frame.write_csv().encode()
    with serving() as (address, server), httpx.Client(base_url=address, trust_env=False, timeout=None) as client:

        def post(route, body):
            content = body if isinstance(body, bytes) else msgspec.json.encode(body)
            return client.post(route, content=content, headers={"Content-Type": "application/json"}).raise_for_status()

        def fit(content):
            """As the page does it."""
            key = post("app/tables", content).json()["table"]
            job = post(f"app/tables/{key}/fit", {"targets": ["y"]}).json()["fit"]
            while not (state := client.get(f"app/fits/{job}").json())["model"]:
                assert not state["error"], state["error"]
                time.sleep(0.05)

        fit(table(100, 3).write_csv().encode())  # This loads the kernels.
        clock("Fit", lambda: fit(csv))
        clock("Predict one row", lambda: post("api/predict", {"rows": one}))
        clock("Predict all rows", lambda: [post("api/predict", batch).status_code for batch in batches])
        clock("Recommend", lambda: post("api/recommend", GOAL))
        clock("Explain", lambda: post("api/explain", {"row": strange}))
        clock[MEMORY] = peak_megabytes(server)


DOORS = {
    "polars": partial(python, as_polars),
    "pandas": partial(python, pl.DataFrame.to_pandas),
    "scikit-learn": adapters,
    "shell": shell,
    "HTTP": http,
}


def through(door, shapes, dynamic_inputs):
    """A clock for each shape. The Python doors first take a small table untimed, which imports and compiles."""
    clocks = []
    for rows, columns in [(100, 3)] * (door not in ("shell", "HTTP")) + shapes:
        moving = log(rows, min(columns, dynamic_inputs)) if dynamic_inputs else None
        with tempfile.TemporaryDirectory() as folder:
            DOORS[door](clock := Clock(), table(rows, columns), moving, Path(folder))
        clocks.append(clock)
    return clocks[-len(shapes) :]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--doors", nargs="+", choices=DOORS, default=list(DOORS))
    parser.add_argument("--shapes", nargs="+", default=SHAPES, metavar="ROWSxCOLUMNS")
    parser.add_argument("--dynamic-inputs", type=int, default=20, help="at most so many. 0 leaves dynamics out")
    given = parser.parse_args()
    shapes = sorted((tuple(map(int, shape.split("x"))) for shape in given.shapes), key=np.prod)
    rows = {}
    for door in given.doors:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            clocks = process.submit(through, door, shapes, given.dynamic_inputs).result()
        for job in clocks[0]:
            cells = [f"{clock[job]:,.0f}" if clock[job] >= 10 else f"{clock[job]:.2g}" for clock in clocks]
            rows[job] = [*rows.get(job, []), ["" if job in rows else job, door, *cells]]
    header = ["Job", "Door", *(f"{height:,} x {width}" for height, width in shapes)]
    for is_memory in (False, True):
        lines = [row for job, each in rows.items() if (job in (MEMORY, PREDICT_MEMORY)) == is_memory for row in each]
        print(markdown(header, lines), end="\n\n")


if __name__ == "__main__":
    main()
