"""Free runs on public records, beside a linear model and scikit-learn's MLP on lagged rows.

    python benchmarks/dynamics.py --data DIR [--seed N] [--no-peers] [NAME ...]

Every method gets the first 50 test rows as its past, and then only the inputs.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor

import kennfeld as kf

PAST = 50
RECORDS = {  # The file, and how many of its last columns are targets.
    "tanks": ("cascaded_tanks_train", 1),
    "silverbox": ("silverbox", 1),
    "exchanger": ("daisy_heat_exchanger", 1),
    "reactor": ("daisy_cstr", 2),
    "steam": ("daisy_steam_generator", 4),
    "debutanizer": ("debutanizer", 1),
}


def split(folder: Path, name: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The tanks have a test file. Elsewhere the last quarter is the test."""
    table = kf.read_table(folder / f"{RECORDS[name][0]}.csv")
    if name == "tanks":
        return table, kf.read_table(folder / "cascaded_tanks_test.csv")
    table = table[40650:127400] if name == "silverbox" else table
    return table[: 3 * len(table) // 4], table[3 * len(table) // 4 :]


def lagged_run(learner, lags: int, train: np.ndarray, test: np.ndarray, targets: int) -> np.ndarray:
    """Fit one step ahead on lagged rows, run free, and return each target's RMSE."""
    windows = np.lib.stride_tricks.sliding_window_view(train.ravel(), (lags + 1) * train.shape[1])[:: train.shape[1]]
    learner.fit(windows[:, :-targets], windows[:, -targets:].squeeze())
    if isinstance(learner, Ridge):
        layers = [(learner.coef_.T, learner.intercept_)]
    else:
        layers = list(zip(learner.coefs_, learner.intercepts_, strict=True))
    run = test.copy()
    for row in range(PAST, len(run)):
        values = run[row - lags : row + 1].ravel()[:-targets]
        for weights, bias in layers[:-1]:
            values = np.maximum(values @ weights + bias, 0)
        run[row, -targets:] = np.clip(values @ layers[-1][0] + layers[-1][1], -1e3, 1e3)
    return np.sqrt(np.mean((run - test)[PAST:, -targets:] ** 2, axis=0))


def peer(learner, choices: tuple[int, ...], train: np.ndarray, test: np.ndarray, targets: int) -> np.ndarray:
    """With the lags that run best on the last quarter of the training rows."""
    centre, scale, cut = train.mean(0), train.std(0), 3 * len(train) // 4
    train, test = (train - centre) / scale, (test - centre) / scale
    lags = min(choices, key=lambda lags: lagged_run(learner, lags, train[:cut], train[cut:], targets).sum())
    return lagged_run(learner, lags, train, test, targets) * scale[-targets:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(RECORDS))
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn")
    print(
        "| Record | Target | kennfeld | linear | scikit-learn MLP | 90 % band covers | known | rows | fit | feedback |"
    )
    print("|---" * 10 + "|")
    for name in options.names:
        (train, test), count = split(options.data, name), RECORDS[name][1]
        targets, started = train.columns[-count:], time.perf_counter()
        model = kf.fit_dynamic(train, targets, seed=options.seed)
        seconds, run = time.perf_counter() - started, model.simulate(test[:PAST], test[PAST:].drop(targets))
        arrays = [table[model.inputs + targets].to_numpy().astype(float) for table in (train, test)]
        linear = mlp = np.full(count, np.nan)
        if not options.no_peers:
            linear = peer(Ridge(1e-3), (2, 3, 5, 10, 20), *arrays, count)
            net = MLPRegressor(hidden_layer_sizes=(64, 64), early_stopping=True, random_state=options.seed)
            mlp = peer(net, (2, 5, 10), *arrays, count)
        for j, target in enumerate(targets):
            truth, about = test[target][PAST:], model.summary.targets[target]
            error = ((run[target] - truth) ** 2).mean() ** 0.5
            covered = ((run[f"{target}_low"] <= truth) & (truth <= run[f"{target}_high"])).mean()
            print(
                f"| {name} | {target} | {error:.3g} | {linear[j]:.3g} | {mlp[j]:.3g} | {100 * covered:.0f} % "
                f"| {100 * run['known'].mean():.0f} % | {len(train):,} | {seconds:.1f} s "
                f"| {', '.join(about.controlled_by + about.mirrors) or 'none'} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
