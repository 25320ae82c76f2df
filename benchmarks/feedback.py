"""How often a log taken under feedback is recognised, an open-loop one is taken for it, and a plan goes the wrong way.

    python benchmarks/feedback.py [--logs N] [--fits N] [--first SEED] [lags | vessels]

Every log whose feedback was missed is also fitted and planned with, since only those can get a `go`. `--fits` adds the
first few of each kind.
"""

import argparse
from collections import Counter

import loops
import numpy as np

import kennfeld as kf
from kennfeld._dynamics.feedback import find_feedback
from kennfeld._dynamics.record import Record

FAMILIES = {"lags": (loops.lags, loops.LAGS), "vessels": (loops.vessels, loops.VESSELS)}
OUTCOMES = ("go", "go, wrong", "trial", "trial, wrong", "hold")


def finding(log: loops.Log) -> str:
    inputs, outputs = (np.column_stack(list(columns.values())) for columns in (log.inputs, log.targets))
    found = find_feedback(Record(inputs, outputs, np.array([[0, len(inputs)]])))
    return "feedback" if found.answers.any() else "undecided" if found.mirrored[0].any() else "nothing"


def outcome(log: loops.Log) -> str:
    """Of two plans from the middle of the history, for a lower and for a higher target."""
    table, valve, target = log.inputs | log.targets, next(iter(log.inputs)), next(iter(log.targets))
    if not np.ptp(table[valve]):
        return "hold"
    model, values = kf.fit_dynamic(table, list(log.targets), inputs=list(log.inputs), n_jobs=1), table[target]
    end = 200 + np.argmin(sum(((each[200:] - each.mean()) / (each.std() or 1)) ** 2 for each in table.values()))
    past = {name: column[: end + 1] for name, column in table.items()}
    plans = [model.plan(past, hit={target: values.mean() + side * values.std() / 3}, vary=valve) for side in (-1, 1)]
    verdict = next((each for each in ("go", "trial") if each in {plan.verdict for plan in plans}), "hold")
    lower, higher = (plan.moves[valve].mean() for plan in plans)
    return verdict + ", wrong" * bool((higher - lower) * log.sign < 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(FAMILIES))
    parser.add_argument("--logs", type=int, default=50, help="Of each kind.")
    parser.add_argument("--fits", type=int, default=0, help="How many are fitted, whatever was found.")
    parser.add_argument("--first", type=int, default=200, help="The first seed. Those below 150 were used in tuning.")
    options = parser.parse_args()
    columns = ("feedback", "undecided", "nothing", *OUTCOMES)
    print("| Family", "Log", *columns, sep=" | ", end=" |\n" + "|---" * (len(columns) + 2) + "|\n")
    for family in options.families:
        make, (closed, opened) = FAMILIES[family]
        for kind in closed + opened:
            logs = [make(kind, options.first + number) for number in range(options.logs)]
            found = list(map(finding, logs))
            fitted = [
                log for k, log in enumerate(logs) if k < options.fits or (kind in closed and found[k] == "nothing")
            ]
            counts = Counter([*found, *map(outcome, fitted)])
            name = kind if kind in closed else f"open loop: {kind}"
            print(f"| {family}", name, *(counts[each] for each in columns), sep=" | ", end=" |\n", flush=True)


if __name__ == "__main__":
    main()
