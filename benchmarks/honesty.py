"""Do 90 % intervals hold on new rows when the history's rows are not independent? No `time` or `group` is given."""

import numpy as np
import polars as pl
from scipy.signal import lfilter
from tables import Split, covered, parser, read

import kennfeld as kf


def slow(rng, rows, columns, memory):
    keep = 1 - 1 / memory
    return lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.normal(size=(rows + 3000, columns)), axis=0)[3000:]


def simulated(x, hidden, history):
    y = 2 * np.sin(x[:, 0]) + x[:, 1] + 0.5 * x[:, 0] * x[:, 2] + hidden
    frame = pl.DataFrame(x).with_columns(y=y)
    return Split(frame[history], frame[len(history) :], "y")


def wandering(rng, folder):
    """Slow inputs, and a hidden random walk."""
    hidden = 0.03 * rng.normal(size=1500).cumsum() + 0.2 * rng.normal(size=1500)
    return simulated(slow(rng, 1500, 5, 30), hidden, np.arange(1200))


def swaying(rng, folder):
    """Slow inputs, and a hidden cause that returns to its mean over about 150 rows."""
    hidden = 0.8 * slow(rng, 1500, 1, 150)[:, 0] + 0.2 * rng.normal(size=1500)
    return simulated(slow(rng, 1500, 5, 30), hidden, np.arange(1200))


def fouling(rng, folder):
    """Independent inputs, and a steady hidden trend."""
    hidden = np.linspace(0, 2, 1500) + 0.2 * rng.normal(size=1500)
    return simulated(rng.normal(size=(1500, 5)), hidden, np.arange(1200))


def batches(rng, folder):
    """60 batches of 20 near-copies, shuffled. The test rows come from 300 new batches."""
    batch = np.r_[np.repeat(np.arange(60), 20), np.arange(60, 360)]
    x = rng.normal(size=(360, 5))[batch] + 0.03 * rng.normal(size=(1500, 5))
    return simulated(x, 0.7 * rng.normal(size=360)[batch] + 0.1 * rng.normal(size=1500), rng.permutation(1200))


def concrete_mixes(rng, folder):
    """A fifth of the mixes is held out whole."""
    frame, target = read(folder, "concrete")
    mix = np.unique(frame.drop("age_days", target).to_numpy(), axis=0, return_inverse=True)[1]
    held = rng.permutation(mix.max() + 1)[mix] % 5 == 0
    return Split(frame.filter(~held), frame.filter(held), target)


CASES = {case.__name__: case for case in (wandering, swaying, fouling, batches, concrete_mixes)}

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("cases", nargs="*", default=list(CASES))
    arguments.add_argument("--seeds", type=int, default=10)
    arguments.add_argument("--n-jobs", type=int, default=-1)
    given = arguments.parse_args()
    for name in given.cases:
        figures, found = [], set()
        for seed in range(given.seeds):
            split = CASES[name](np.random.default_rng(seed), given.data)
            model = kf.fit(split.train, split.target, n_jobs=given.n_jobs)
            predicted = model.predict(split.test)
            figures.append([covered(split.test[split.target], predicted, split.target), predicted["known"].mean()])
            found.add(model.summary.split)
        (cover, known), worst = np.mean(figures, axis=0), np.min(figures, axis=0)[0]
        print(f"{name:15} cover {cover:.3f}  worst seed {worst:.2f}  known {known:.3f}  split {', '.join(found)}")
