"""The public tables, as `sources.json` in the data folder describes them."""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl


@dataclass(frozen=True)
class Split:
    train: pl.DataFrame
    test: pl.DataFrame
    target: str

    def arrays(self):
        """Inputs and targets for a peer: categories one-hot, gaps at the mean, all scaled on the training rows."""
        both = pl.concat([self.train, self.test]).drop(self.target)
        x = both.to_dummies(pl.selectors.string()).cast(pl.Float64).to_numpy()
        size = self.train.height
        x = np.nan_to_num((x - np.nanmean(x[:size], 0)) / (np.nanstd(x[:size], 0) + 1e-12))
        return x[:size], self.train[self.target].to_numpy(), x[size:], self.test[self.target].to_numpy()


def parser(description):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--data", type=Path, required=True, help="the folder of public tables")
    return arguments


def read(folder, name):
    """The table with just its inputs and first target, and that target's name."""
    about = json.loads((folder / "sources.json").read_text(encoding="utf-8"))["files"][f"{name}.csv"]
    target = about["targets"][0]
    frame = pl.read_csv(folder / f"{name}.csv", infer_schema_length=None)
    return frame.select(*about["features"], target).drop_nulls(target), target


def splits(folder, name, count, share=0.2):
    """The first `count` standard splits, or seeded random ones where a table has none."""
    frame, target = read(folder, name)
    standard = folder / f"{name}.splits.json"
    if standard.exists():
        tests = json.loads(standard.read_text())[:count]
    else:
        tests = [np.random.default_rng(k).permutation(frame.height)[: int(share * frame.height)] for k in range(count)]
    for rows in tests:
        held = np.isin(np.arange(frame.height), rows)
        yield Split(frame.filter(~held), frame.filter(held), target)


def rmse(truth, prediction):
    return float(np.sqrt(np.mean((np.asarray(truth) - np.asarray(prediction)) ** 2)))


def covered(truth, predicted, target):
    return ((predicted[f"{target}_low"] <= truth) & (truth <= predicted[f"{target}_high"])).mean()
