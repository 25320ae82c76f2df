"""Time fits and predictions against what a user would assemble from scikit-learn and MAPIE, and on large tables."""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from tables import parser, rmse, splits
from timing import markdown, peak_megabytes, run, table, timed

import kennfeld as kf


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


def large(rows, columns):
    frame = table(rows, columns)
    seconds, model = timed(lambda: kf.fit(frame, "y"))
    peak = peak_megabytes() / 1e3
    error, scoring = model.summary.targets["y"].error, timed(lambda: model.predict(frame))[0]
    print(
        f"{rows:9,} x {columns}: fit {seconds:5.1f} s, peak {peak:.2f} GB with the table,",
        f"RMSE {error:.3f}, predict {scoring:.1f} s",
    )


def streaming(folder):
    """The shell's `predict` from file to file. Its peak of memory must not follow the size of the file."""
    kf.fit(table(20_000, 10), "y").save(folder / "model.kf")
    million, rows = table(1_000_000, 10).lazy(), []
    for kind in ("csv", "parquet"):
        for copies in (1, 10):
            getattr(pl.concat([million] * copies), f"sink_{kind}")(file := folder / f"in.{kind}")
            seconds, peak = timed(partial(run, folder, f"predict model.kf in.{kind} -o out.{kind}"))
            size = f"{file.stat().st_size / 1e6:,.0f} MB"
            rows.append([f"{copies:,},000,000 x 10", kind, size, f"{seconds:.1f} s", f"{peak:,.0f} MB"])
    print(markdown(["Table", "Format", "File", "Time", "Peak memory"], rows))


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("parts", nargs="*", default=["concrete", "kin8nm", "protein", "large", "streaming"])
    given = arguments.parse_args()
    warnings.filterwarnings("ignore", module="sklearn")
    kf.fit(table(200, 3), "y")  # Compiling and importing are not timed, for either side.
    for part in given.parts:
        if part == "large":
            for size in (100_000, 1_000_000):  # The peak only rises, so run this part alone to see the smaller one.
                large(size, 50)
        elif part == "streaming":
            with tempfile.TemporaryDirectory() as scratch:
                streaming(Path(scratch))
        else:
            Peer(*next(splits(given.data, "yacht", 1)).arrays()[:2])
            against_peer(given.data, part)
