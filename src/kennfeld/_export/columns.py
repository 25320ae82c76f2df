"""The graph's two ends: an input for each of the user's columns, and an output for each of `predict`'s."""

import json
from collections.abc import Iterator

import numpy as np
from onnx import ModelProto

from kennfeld._errors import InputError
from kennfeld._export import familiarity, forecast
from kennfeld._export.graph import Graph, Tensor, look_up, side_by_side
from kennfeld._export.nets import Sight, look
from kennfeld._model.model import Model
from kennfeld._model.prediction import check_earned, output_names
from kennfeld._table import Column
from kennfeld._trust.familiarity import UNKNOWN_BELOW

_LABEL_TYPES = {"text": str, "bool": bool, "int": np.int64, "float": np.float64}
_ABOUT = (
    "One input for each column, of shape [N]: float64 with NaN for a gap, or a string with '' for a gap. "
    "Do not rely on a row whose output `known` is false."
)


def build(model: Model, confidence: float) -> ModelProto:
    check_earned(model, confidence)
    schema, trust, names = model.schema, model.trust, output_names(model.schema)
    if both := sorted(set(names) & set(model.inputs)):
        raise InputError(f"ONNX cannot have an input and an output both called {both[0]!r}. Rename that column.")
    graph = Graph([*model.inputs, *names])
    sight = look(trust.features, side_by_side(*(_encoded(graph, column).column() for column in schema.inputs)))
    outputs = [each for index in range(len(schema.targets)) for each in _target(model, index, sight, confidence)]
    share = familiarity.share(trust.familiarity, sight, len(trust.features.source))
    for name, output in zip(names, [*outputs, (share,), (share >= UNKNOWN_BELOW,)], strict=True):
        graph.output(name, *output)
    columns = schema.inputs + schema.targets
    facts = {
        "confidence": confidence,
        "units": {column.name: column.unit for column in columns if column.unit},
        "levels": {column.name: column.levels for column in columns if column.levels},
    }
    return graph.finish(_ABOUT, {name: json.dumps(fact) for name, fact in facts.items()})


def _encoded(graph: Graph, column: Column) -> Tensor:
    if not column.levels:
        values = graph.input(column.name, np.float64)
        usable = abs(values) < np.inf
        for sentinel in column.sentinels:
            usable = usable & ~values.equals(sentinel)
        return usable.choose(values, np.nan)
    codes = {text: code for text in spellings(column) if (code := column.code(text)) != -1}
    table = {"keys_strings": list(codes), "values_floats": list(codes.values()), "default_float": -1.0}
    levels = graph.node("LabelEncoder", [graph.input(column.name, str)], np.float32, domain="ai.onnx.ml", **table)
    return levels.astype(np.float64)


def spellings(column: Column) -> list[str]:
    """A graph cannot fold text, so it lists the usual ways to write each level. Any other is an unseen level."""
    cased = [form(level) for level in column.levels for form in (str, str.lower, str.upper, str.title, str.capitalize)]
    if column.label_type in ("int", "float"):
        cased += [str(float(level)) for level in column.levels]
    gaps = ["", " ", *(f"{sentinel:g}" for sentinel in column.sentinels)]
    return list(dict.fromkeys([*gaps, *(padded for text in cased for padded in (text, f"{text} ", f" {text}"))]))


def _target(model: Model, index: int, sight: Sight, confidence: float) -> Iterator[tuple]:
    """Each output, with the lengths of its axes after the first."""
    column, predictor = model.schema.targets[index], model.trust.predictors[index]
    if not column.levels:
        value, error = forecast.value_and_error(predictor, sight)
        ends = predictor.shape([(1 - confidence) / 2, (1 + confidence) / 2])
        value = value.clip(*predictor.bounds)
        low, high = ((value + end * error).clip(*predictor.bounds) for end in ends)
        yield from ((output,) for output in (value, error, low, high))
        return
    chances, count = forecast.probabilities(predictor, sight), len(column.levels)
    first, best = chances.graph.node("ArgMax", [chances], np.int64, axis=1, keepdims=0), chances.max(1)
    least = model.trust.forecast(model.history.points[:1], index).least_probability(confidence)
    yield (look_up(column.decode(np.arange(count)), first, _LABEL_TYPES[column.label_type]),)
    yield (1 - best,)
    yield chances >= best.at_most(least).column(), count
    yield from ((chances.take(level),) for level in range(count))
