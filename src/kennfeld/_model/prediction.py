"""Predictions as a table in the user's names."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from kennfeld._errors import InputError, check_confidence
from kennfeld._model.cluster import is_dask, predict_lazily
from kennfeld._table import Column, Schema, like
from kennfeld._trust import ClassForecast, Forecast
from kennfeld._trust.blas import one_blas_thread
from kennfeld._trust.shape import rows_needed
from kennfeld._types import Floats

if TYPE_CHECKING:
    from kennfeld._model.model import Model

_LEAST_BLOCK, _BLOCK = 400, 2048


def predict(model: "Model", rows: Any, confidence: float = 0.9) -> Any:
    """A row for each row: the prediction, its expected error and interval, familiarity and `known`.

    For classes: the likeliest label, the chance that it is wrong, a set of labels that holds the truth with
    this `confidence`, and each label's probability. If some row has a gap or a new level, `problem` says which.
    A pandas or Dask frame gives one of its own kind back, and everything else a polars frame.
    """
    if is_dask(rows):
        return predict_lazily(model, rows, confidence)
    encoded = model.schema.encode(rows)
    columns = predict_points(model, encoded.points, confidence)
    if encoded.problems:
        columns["problem"] = pl.Series(
            [encoded.problems.get(row) for row in range(len(encoded.points))], dtype=pl.String
        )
    return like(rows, columns)


def predict_points(model: "Model", points: Floats, confidence: float) -> dict[str, Any]:
    check_earned(model, confidence)
    values = in_blocks(lambda block: _columns(model, block, confidence), points)
    return dict(zip(output_names(model.schema), values, strict=True))


def in_blocks(answer: Callable[[Floats], Sequence[Any]], points: Floats, n_jobs: int = -1) -> Sequence[Any]:
    """`answer(points)`, which gives columns, in blocks that stay in the cache and are shared among `n_jobs` threads."""
    if len(points) < 2 * _LEAST_BLOCK:
        return answer(points)
    from joblib import effective_n_jobs

    threads = min(effective_n_jobs(n_jobs), len(points) // _LEAST_BLOCK)
    blocks = np.array_split(points, max(threads, -(-len(points) // _BLOCK)))
    # Not joblib's pool, which polls for its results: that takes as long as a thousand rows.
    with one_blas_thread():
        parts = list(_pool(threads, os.getpid()).map(answer, blocks))
    return [
        pl.concat(part) if isinstance(part[0], pl.Series) else np.concatenate(part) for part in zip(*parts, strict=True)
    ]


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One for each `process`, since a fork inherits a pool without its threads."""
    return ThreadPoolExecutor(threads)


def check_earned(model: "Model", confidence: float) -> None:
    for column, predictor in zip(model.schema.targets, model.trust.predictors, strict=True):
        check_enough(column.name, predictor.shape.rows, confidence)


def check_enough(name: str, rows: int, confidence: float) -> None:
    """Never give a bound that the held-out rows have not earned."""
    check_confidence(confidence)
    if rows < rows_needed(confidence):
        raise InputError(
            f"A confidence of {100 * confidence:g} % needs at least {rows_needed(confidence):,} held-out rows, and "
            f"{name!r} has {rows:,}. They support up to {np.floor(1000 * rows / (rows + 1)) / 10:g} %."
        )


def output_names(schema: Schema) -> list[str]:
    names = []
    for column in schema.targets:
        endings = ["_set", *(f"_p_{level}" for level in column.levels)] if column.levels else ["_low", "_high"]
        names += [column.name + ending for ending in ("", "_error", *endings)]
    names += ["familiarity", "known"]
    if len({*names, "problem"}) <= len(names):
        ((twice, _),) = Counter([*names, "problem"]).most_common(1)
        raise InputError(f"Predictions would have two columns called {twice!r}. Rename that target.")
    return names


def _columns(model: "Model", points: Floats, confidence: float) -> list[Any]:
    forecasts, novelty = model.trust.assess(points)
    values: list[Any] = []
    for column, forecast in zip(model.schema.targets, forecasts, strict=True):
        if isinstance(forecast, Forecast):
            values += [forecast.value, forecast.error, *forecast.interval(confidence)]
        else:
            values += _classes(column, forecast, confidence)
    return [*values, model.trust.familiarity.share(novelty), model.trust.familiarity.known(novelty)]


def _classes(column: Column, forecast: ClassForecast, confidence: float) -> list[Any]:
    chances = forecast.probabilities
    labels = pl.Series(column.decode(np.arange(len(column.levels))).tolist())
    ranking = np.argsort(-chances, axis=1, kind="stable")
    ranked = labels.gather(ranking.ravel()).reshape(ranking.shape).arr.to_list()
    sets = pl.select(pl.lit(ranked).list.head(pl.lit(pl.Series(forecast.labels(confidence).sum(1))))).to_series()
    return [labels.gather(ranking[:, 0]), 1 - chances.max(1), sets, *np.ascontiguousarray(chances.T)]
