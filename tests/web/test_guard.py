"""These talk to the app within the process. No socket is opened, whatever a header says."""

import pytest
from fastapi.testclient import TestClient

import kennfeld as kf
from kennfeld._web.app import create_app
from kennfeld._web.guard import Access

TOKEN = "a-long-enough-token"


def visitor(**access):
    return TestClient(create_app(access=Access(**access)), base_url="http://127.0.0.1:8000")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example:8000"}, 403),
        ({"Host": "other.example@localhost"}, 403),
        ({"Host": "192.0.2.1:8000"}, 403),
        ({"Host": ""}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:8001"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_foreign_hosts_and_origins_are_refused(headers, status):
    assert visitor().get("/openapi.json", headers=headers).status_code == status


@pytest.mark.parametrize("access", [{"host": "0.0.0.0"}, {"host": ""}, {"host": "::"}, {"names": ("plant.example",)}])
def test_a_server_that_others_can_reach_needs_a_token(access):
    with pytest.raises(kf.InputError, match="needs a token"):
        Access(**access)
    with pytest.raises(kf.InputError, match="12 characters"):
        Access(**access, token="short")


def test_the_token_guards_every_route():
    client = visitor(host="0.0.0.0", token=TOKEN, names=("plant.example",))
    for path in (
        "/",
        "/?token=wröng",
        "/api/model",
        "/openapi.json",
        "/static/app.js",
        "/app/models/served/files/model",
    ):
        assert client.get(path).status_code == 401
        assert client.get(path, headers={"Authorization": f"Bearer {TOKEN}x"}).status_code == 401
    for host, status in {"192.0.2.1:8000": 200, "plant.example": 200, "other.example": 403}.items():
        assert client.get("/", headers={"Authorization": f"Bearer {TOKEN}", "Host": host}).status_code == status
    assert str(client.get("/", params={"token": TOKEN}).url) == "http://127.0.0.1:8000/"
    assert client.get("/openapi.json").status_code == 200  # By the cookie.


def test_uploads_are_capped_even_if_they_state_no_length():
    client = visitor(most_upload_bytes=1000)
    assert client.post("/app/tables", content=b"x" * 1000).status_code == 200
    assert client.post("/app/tables", content=b"x" * 1001).status_code == 413
    assert client.post("/app/tables", content=iter([b"x" * 600] * 2)).status_code == 413


def test_old_uploads_make_room_for_new_ones():
    client = visitor()
    keys = [client.post("/app/tables", content=b"a,b\n1,2\n").json()["table"] for _ in range(5)]
    assert [client.post(f"/app/tables/{key}/audit", json={}).status_code for key in keys] == [404, 200, 200, 200, 200]


def test_no_request_names_a_file(history):
    client = visitor()
    key = client.post("/app/tables", params={"name": str(history)}, content=str(history)).json()["table"]
    assert "counter" not in client.post(f"/app/tables/{key}/audit", json={}).text
    assert client.get("/api/model", params={"model": str(history)}).status_code == 404
    assert client.get("/static/..%2Fapp.py").status_code == 404
    assert client.get("/static/app.py").status_code == 422
