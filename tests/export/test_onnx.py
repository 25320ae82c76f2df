import json
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest

import kennfeld as kf
from kennfeld._export import columns, export, forecast


def recipes():
    """Forty recipes at five ages, with a skewed input, a constant, and two levels that never met."""
    rng = np.random.default_rng(0)
    cement, water = (rng.uniform(low, 2 * low, 40).round(3).repeat(5) for low in (200, 120))
    age, kiln = np.tile([1.0, 3, 7, 28, 365], 40), np.repeat(["north", "south"], 100)
    mill = np.where(kiln == "north", "a", rng.choice(["a", "b"], 40).repeat(5))
    strength = cement / water * np.log(1 + age) + rng.normal(0, 1, 40).repeat(5) + rng.normal(0, 0.1, 200)
    table = {"cement": cement, "water": water, "age": age, "kiln": kiln, "mill": mill, "_c0": np.full(200, 14.62)}
    return table | {"strength": strength}, "strength"


def faults():
    """Three kinds of class label, and gaps that are common."""
    rng = np.random.default_rng(1)
    a, b, c = rng.normal(size=(3, 150))
    labels = {"kind": np.select([a > 0.5, b > 0], ["crack", "=1+1"], "none"), "bad": (a > b).astype(int), "ok": c > 0}
    return {"a": a, "b": b, "c": np.where(rng.random(150) < 0.1, np.nan, c), **labels}, list(labels)


def one_tiny_input():
    x = np.random.default_rng(2).normal(size=30)
    return {"x": 1e-9 * x, "y": 1e9 + x**2}, "y"


@pytest.fixture(scope="module", params=[recipes, faults, one_tiny_input])
def case(request, tmp_path_factory):
    table, target = request.param()
    model, path = kf.fit(table, target, n_jobs=1), tmp_path_factory.mktemp("onnx") / "model.onnx"
    export(model, path, confidence=0.8)
    return model, {name: table[name] for name in model.inputs}, path


def run(path, rows):
    session = onnxruntime.InferenceSession(path)
    feed = {name: values.astype(object) if values.dtype.kind == "U" else values for name, values in rows.items()}
    return dict(zip((output.name for output in session.get_outputs()), session.run(None, feed), strict=True))


def test_the_graph_gives_the_columns_of_predict(case):
    model, rows, path = case
    onnx.checker.check_model(path, full_check=True)
    rng = np.random.default_rng(3)
    rows = {name: np.append(values, rng.permutation(values)) for name, values in rows.items()}
    wanted, found = model.predict(rows, confidence=0.8).drop("problem", strict=False), run(path, rows)
    assert list(found) == wanted.columns
    levels = json.loads(next(fact.value for fact in onnx.load(path).metadata_props if fact.key == "levels"))
    for column in wanted:
        values = found[column.name]
        if column.dtype == pl.List:
            labels = np.array(levels[column.name.removesuffix("_set")])
            sets = [{str(label).lower() for label in row} for row in column]
            assert [set(labels[row]) for row in values] == sets
        elif column.dtype.is_float():
            assert values == pytest.approx(column.to_numpy(), rel=1e-15, abs=1e-3 * column.std() + 1e-5)
        else:
            assert values.tolist() == column.to_list()


def test_the_error_between_two_levels_is_exported(tmp_path):
    rng = np.random.default_rng(0)
    level, x = rng.integers(0, 4, 100), rng.uniform(size=100)
    model = kf.fit({"level": level, "x": x, "y": level**2 + x + rng.normal(0, 0.01, 100)}, "y", n_jobs=1)
    export(model, tmp_path / "model.onnx")
    rows = {"level": np.array([1.0, 1.2, 1.5]), "x": np.full(3, 0.5)}
    errors = model.predict(rows)["y_error"]
    assert errors[2] > 3 * errors[0]
    np.testing.assert_allclose(run(tmp_path / "model.onnx", rows)["y_error"], errors, rtol=1e-3)


def test_the_papers_recipe_is_exported_too(tmp_path):
    model = kf.fit(*recipes(), familiarity="paper", n_jobs=1)
    assert export(model, tmp_path / "model.onnx").largest_difference < 1e-4


def test_a_row_gets_the_same_answer_alone(case):
    _, rows, path = case
    together, alone = run(path, rows), run(path, {name: values[:1] for name, values in rows.items()})
    assert alone["familiarity"] == pytest.approx(together["familiarity"][:1], abs=1e-3)


def test_the_warning_travels_with_the_prediction(case):
    _, rows, path = case
    for name, values in rows.items():
        for odd in ["never seen"] if values.dtype.kind == "U" else [1e12, -1e300]:
            assert not run(path, rows | {name: np.full(len(values), odd)})["known"].any()


def test_the_graph_does_not_depend_on_the_rows_that_the_model_keeps(case):
    model, rows, path = case
    blank = replace(model.history, points=np.zeros_like(model.history.points), outcomes=0 * model.history.outcomes)
    assert columns.build(replace(model, history=blank), 0.8).SerializeToString() == path.read_bytes()
    stored = np.concatenate([onnx.numpy_helper.to_array(each).ravel() for each in onnx.load(path).graph.initializer])
    assert not set(next(iter(rows.values())).tolist()) & set(stored.tolist())


def test_a_graph_that_differs_is_not_written(case, tmp_path, monkeypatch):
    right = forecast.stack
    monkeypatch.setattr(forecast, "stack", lambda nets, inputs: 1.02 * right(nets, inputs))
    (tmp_path / "old.onnx").write_text("old")
    with pytest.raises(kf.InputError, match="differs from the model"):
        export(case[0], tmp_path / "old.onnx")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_wrong_warning_is_caught_too(case, tmp_path, monkeypatch):
    monkeypatch.setattr(columns, "UNKNOWN_BELOW", 0.2)
    with pytest.raises(kf.InputError, match="differs from the model in 'known'"):
        export(case[0], tmp_path / "model.onnx")


def test_an_interval_that_is_not_earned_is_refused(case, tmp_path):
    with pytest.raises(kf.InputError, match="held-out rows"):
        export(case[0], tmp_path / "model.onnx", confidence=0.9999)
