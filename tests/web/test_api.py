import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import onnxruntime
import polars as pl
import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

import kennfeld as kf
from kennfeld._cli import build
from kennfeld._text import plain
from kennfeld._web import fitting
from kennfeld._web.app import create_app, listen

USUAL = {"<b>x</b>": 5.5, "counter": 1e8 + 0.25, "grade": "=1+1", "moisture": 4.0}
CHANGES = [{}, {"grade": "01"}, {"moisture": None}, {"counter": 1e8 - 1}, {"grade": "new"}, {"<b>x</b>": 60.0}]
ROWS = [USUAL | change for change in (*CHANGES, {"grade": None}, {"counter": None})]
QUESTION = {"maximize": "yield", "fix": {"grade": "=1+1"}, "require": ["`<b>x</b>` <= 4"]}


def cli(*words):
    result = CliRunner().invoke(build(), list(map(str, words)))
    assert result.exit_code == 0, result.exception
    return result.stdout


def finish(client, job):
    while not ((state := client.get(f"/app/fits/{job}").json())["model"] or state["error"]):
        time.sleep(0.02)
    return state


def upload(client, content, name="table.csv"):
    return "/app/tables/" + client.post("/app/tables", params={"name": name}, content=content).json()["table"]


def test_library_command_line_http_and_onnx_agree(model, client, tmp_path):
    saved, rows, graph = tmp_path / "model.kf", tmp_path / "rows.csv", tmp_path / "model.onnx"
    model.save(saved)
    pl.DataFrame(ROWS).write_csv(rows)
    library = model.predict(ROWS, confidence=0.8)
    assert library["known"].to_list() == [True] * 4 + [False] * 4
    assert client.post("/api/predict", json={"rows": ROWS, "confidence": 0.8}).json() == {"rows": library.to_dicts()}

    shell = pl.DataFrame(json.loads(cli("predict", saved, rows, "--confidence", 0.8, "--json")))
    assert shell.select(library.columns).equals(library)

    cli("export", saved, "-o", graph, "--confidence", 0.8)
    feed = {name: np.array([row[name] for row in ROWS], float) for name in USUAL if name != "grade"}
    feed["grade"] = np.array([row["grade"] or "" for row in ROWS], object)
    names = library.drop("problem").columns
    for name, values in zip(names, onnxruntime.InferenceSession(graph).run(names, feed), strict=True):
        assert values.astype(float) == pytest.approx(library[name].cast(float).to_numpy(), rel=0, abs=1e-3), name


def test_nan_from_a_python_client_is_a_gap(model, client):
    body = json.dumps({"rows": [USUAL | {"moisture": float("nan")}] * 2})
    answer = client.post("/api/predict", content=body, headers={"Content-Type": "application/json"})
    assert answer.json() == {"rows": model.predict([USUAL | {"moisture": None}] * 2).to_dicts()}


def test_recommend_and_explain_return_the_librarys_fields(model, client):
    assert client.post("/api/recommend", json=QUESTION).json() == plain(model.recommend(**QUESTION))
    assert client.post("/api/explain", json={"row": ROWS[5]}).json() == plain(model.explain(ROWS[5]))
    refused = client.post("/api/recommend", json={"maximize": "yield", "fix": {"counter": 0}})
    assert (refused.status_code, refused.json()["verdict"]) == (200, "none")
    assert [column["name"] for column in client.get("/api/model").json()["inputs"]] == list(USUAL)


def test_the_description_has_every_argument_and_field(model, client):
    described = client.get("/openapi.json").json()
    assert set(described["paths"]) == {"/api/model", "/api/predict", "/api/recommend", "/api/explain"}
    schemas = described["components"]["schemas"]
    assert set(schemas["Question"]["properties"]) >= {
        "maximize",
        "minimize",
        "hit",
        "fix",
        "current",
        "vary",
        "require",
    }
    assert set(schemas["Advice"]["properties"]) == set(plain(model.recommend(**QUESTION)))


@pytest.mark.parametrize(
    ("route", "body", "message"),
    [
        ("predict", '{"rows": [{"counter": 1}]}', "no column '<b>x</b>'"),
        ("predict", '{"rows": "/some/table.csv"}', "rows: Input should be a valid list"),
        ("predict", '{"rows": [{"counter": [1]}]}', "rows.0.counter"),
        ("predict", json.dumps({"rows": ROWS, "confidence": 90}), "between 0 and 1"),
        ("predict", json.dumps({"rows": [USUAL | {"counter": "\ud800"}]}), "not valid Unicode"),
        ("predict", "{", "must be a JSON object"),
        ("explain", '{"row": "/some/table.csv"}', "valid dictionary"),
        ("recommend", '{"maximise": "yield"}', "maximise"),
        ("recommend", '{"maximize": "yeild"}', "Did you mean 'yield'"),
        ("recommend", '{"maximize": "yield", "current": "/some/table.csv"}', "current"),
        ("recommend", '{"maximize": "yield", "confidence": NaN}', "finite"),
    ],
)
def test_wrong_input_gets_one_sentence(client, route, body, message):
    response = client.post(f"/api/{route}", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == 422
    assert message in response.json()["detail"]


def test_eight_clients_get_the_same_answers_as_one(model, serve):
    address = serve(model)
    view = {"settings": ["5", "100000000", "01", "4"], "x": "<b>x</b>", "y": "counter", "target": "yield"}
    calls = [("/api/predict", {"rows": ROWS * 20}), ("/api/recommend", QUESTION), ("/app/models/served/map", view)]

    def session(first):
        with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
            return {
                path: client.post(path, json=body).raise_for_status().content
                for path, body in calls[first:] + calls[:first]
            }

    with ThreadPoolExecutor(8) as clients:
        together = list(clients.map(session, [i % 3 for i in range(8)]))
    assert together == [session(0)] * 8


def test_it_answers_during_a_fit_takes_no_second_one_and_can_stop(client, history, monkeypatch):
    begun, go_on = threading.Event(), threading.Event()

    def slow(*arguments, progress, **options):
        def pause(stage, done):
            begun.set()
            go_on.wait(60)
            progress(stage, done)

        return kf.fit(*arguments, progress=pause, **options)

    monkeypatch.setattr(fitting, "fit", slow)
    start = upload(client, history.read_bytes()) + "/fit"
    job = client.post(start, json={"targets": ["yield"]}).json()["fit"]
    assert begun.wait(60)
    assert client.post("/api/predict", json={"rows": ROWS}).status_code == 200
    assert client.post(start, json={"targets": ["yield"]}).status_code == 429
    client.delete(f"/app/fits/{job}")
    go_on.set()
    assert finish(client, job)["error"] == {"detail": "The fit was stopped."}
    job = client.post(start, json={"targets": ["yield"], "where": "countr > 1"}).json()["fit"]
    assert finish(client, job)["error"]["field"] == "where"


def test_a_fit_in_the_page_keeps_the_audit_and_does_not_replace_the_served_model(client, tmp_path):
    a, b, noise = np.random.default_rng(0).normal(size=(3, 60))
    table = pl.DataFrame({"id": range(60), "a": a, "b": b, "y": a + noise, "copy": 2 * (a + noise)})
    start = upload(client, table.write_csv().encode(), str(tmp_path / "-mine.csv")) + "/fit"
    key = finish(client, client.post(start, json={"targets": ["y"], "overruled": {"b": False}}).json()["fit"])["model"]
    assert client.get("/api/model", params={"model": key}).json()["summary"]["inputs"] == ["a"]
    assert client.get("/api/model").json()["summary"]["inputs"] == list(USUAL)
    assert "kennfeld fit ./-mine.csv --target y --input a" in client.get(f"/app/models/{key}/files/commands").text
    assert not list(tmp_path.iterdir())


def test_with_no_model_the_api_says_so():
    response = TestClient(create_app(), base_url="http://localhost").post("/api/predict", json={"rows": ROWS})
    assert response.status_code == 409 and "no model yet" in response.text


def test_a_busy_port_is_refused_in_a_sentence():
    with listen("127.0.0.1", 0) as taken, pytest.raises(kf.InputError, match="Choose another --port"):
        listen(*taken.getsockname())


def test_serve_and_export_refuse_a_dynamic_model(tmp_path):
    valve = np.random.default_rng(0).uniform(0, 1, 30).repeat(4)
    level = np.convolve(valve, 0.7 ** np.arange(20))[:120]
    kf.fit_dynamic({"valve": valve, "level": level}, "level", inputs=["valve"], n_jobs=1).save(tmp_path / "tank.kf")
    for words in (["serve", "--port", "0"], ["export", "-o", str(tmp_path / "tank.onnx")]):
        assert "is a dynamic model" in str(CliRunner().invoke(build(), [*words, str(tmp_path / "tank.kf")]).exception)
