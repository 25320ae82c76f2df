"""Running an exported graph beside the library, on ordinary rows and on awkward ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnxruntime
import polars as pl

from kennfeld._errors import InputError
from kennfeld._export.columns import spellings
from kennfeld._model.model import Model
from kennfeld._table.phrases import quoted
from kennfeld._trust.familiarity import UNKNOWN_BELOW
from kennfeld._trust.sampling import evenly
from kennfeld._types import Bools, Floats

_ROWS = 250
TOLERANCE = 1e-3
"""The nets work in float32, and two runtimes add in different orders. Rounding alone stays far below this."""


@dataclass(frozen=True, repr=False)
class Export:
    inputs: dict[str, str]  # Their ONNX types.
    outputs: dict[str, str]
    confidence: float
    rows_checked: int
    largest_difference: float  # Of a prediction, in standard deviations of its target; or of a probability.

    def __repr__(self) -> str:
        return (
            f"Inputs:  {quoted(self.inputs, 20)}\nOutputs: {quoted(self.outputs, 20)}\n"
            f"In onnxruntime it matched the library on {self.rows_checked:,} rows, with gaps, unseen levels and far "
            f"values among them.\nThe largest difference was {self.largest_difference:.0e} standard deviations."
        )


def prove(model: Model, content: bytes, confidence: float) -> Export:
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    rows = _probes(model)
    found = dict(zip((output.name for output in session.get_outputs()), session.run(None, rows), strict=True))
    table = model.schema.encode(pl.DataFrame({name: values.tolist() for name, values in rows.items()}))
    forecasts, novelty = model.trust.assess(table.points)
    largest = 0.0
    for column, predictor, forecast in zip(model.schema.targets, model.trust.predictors, forecasts, strict=True):
        if column.levels:
            differences = _classes(column, forecast, found, confidence)
        else:
            differences = _numbers(column.name, predictor, forecast, found, confidence)
        for name, difference in differences:
            _require(name, difference <= TOLERANCE)
            largest = max(largest, float(difference.max()))
    # Familiarity falls in steps where rows tie, so the tolerance applies to the novelty behind it.
    slack = TOLERANCE * (1 + np.abs(novelty))
    least, most = (model.trust.familiarity.share(novelty + sign * slack) for sign in (1, -1))
    _require("familiarity", (least - 1e-9 <= found["familiarity"]) & (found["familiarity"] <= most + 1e-9))
    _require("known", np.where(found["known"], most >= UNKNOWN_BELOW, least < UNKNOWN_BELOW))
    inputs, outputs = ({end.name: end.type for end in ends} for ends in (session.get_inputs(), session.get_outputs()))
    return Export(inputs, outputs, confidence, len(novelty), largest)


def _require(name: str, agrees: Bools) -> None:
    if not agrees.all():
        raise InputError(
            f"The ONNX graph differs from the model in {name!r}, on {np.sum(~agrees)} of {len(agrees)} test rows, "
            "so it was not written. This is a fault in kennfeld or onnxruntime, not in your table."
        )


def _numbers(
    name: str, predictor: Any, forecast: Any, found: dict[str, Any], confidence: float
) -> Iterator[tuple[str, Floats]]:
    """Far from the history the nets' sums are huge, and so is their rounding."""
    size = predictor.scale + np.abs(forecast.value - predictor.centre) + forecast.error
    wanted = forecast.value, forecast.error, *forecast.interval(confidence)
    for ending, values in zip(("", "_error", "_low", "_high"), wanted, strict=True):
        yield name + ending, (np.abs(found[name + ending] - values) - 2 * np.spacing(np.abs(values))).clip(0) / size


def _classes(column: Any, forecast: Any, found: dict[str, Any], confidence: float) -> Iterator[tuple[str, Floats]]:
    """Labels and sets may differ only where probabilities tie."""
    name, chances = column.name, forecast.probabilities
    best = chances.max(1)
    for level, wanted in zip(column.levels, chances.T, strict=True):
        yield f"{name}_p_{level}", np.abs(found[f"{name}_p_{level}"] - wanted)
    chosen = column.codes(pl.Series(found[name].tolist())).astype(int)
    yield name, best - chances[np.arange(len(chosen)), chosen]
    yield f"{name}_error", np.abs(found[f"{name}_error"] - (1 - best))
    margins = np.abs(chances - np.minimum(best, forecast.least_probability(confidence))[:, None])
    yield f"{name}_set", np.where(found[f"{name}_set"] != forecast.labels(confidence), margins, 0).max(1)


def _probes(model: Model) -> dict[str, Any]:
    """Real rows; the same shaken gently and hard; and then with one cell in six, or in twenty, spoilt."""
    rng, points = np.random.default_rng(0), model.history.points
    points = points[evenly(len(points), _ROWS)]
    rows, size = {}, len(points)
    for column, codes in zip(model.schema.inputs, points.T, strict=True):
        if column.levels:
            real = np.array([*column.levels, ""], object)[np.nan_to_num(codes, nan=-1).astype(int)]
            shaken = [real, rng.permutation(real)]
            odd = rng.choice(np.array(["", "a level never seen", *rng.choice(spellings(column), 2)], object), size)
        else:
            real, span = codes, np.nan_to_num(np.fmax.reduce(codes) - np.fmin.reduce(codes))
            shaken = [real + amount * span * rng.normal(size=size) for amount in (0.02, 0.3)]
            far = np.nan_to_num(real[0]) + (span or 1) * np.array([-3.0, 30.0])
            odd = rng.choice([np.nan, np.nan, np.inf, *far, *column.sentinels], size)
        spoilt = [np.where(rng.random(size) < share, odd, real) for share in (1 / 6, 1 / 20)]
        rows[column.name] = np.concatenate([real, *shaken, *spoilt])
    return rows
