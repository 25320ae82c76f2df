import os
import shutil
import threading
from contextlib import ExitStack, contextmanager

import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import sync_playwright

import kennfeld as kf
from kennfeld._web.app import create_app, listen, server_for

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="session")
def history(tmp_path_factory):
    """A file with markup for a name, a formula for a level, gaps and a large offset."""
    rng = np.random.default_rng(0)
    x, counter = rng.uniform(0, 10, 240).round(2), rng.normal(0, 1, 240).round(3)
    grade = rng.choice(["=1+1", "it's $HOME", "01"], 240)
    table = {
        "<b>x</b>": x,
        "counter": 1e8 + counter,
        "grade": grade,
        "moisture": pl.Series(np.where(rng.random(240) < 0.06, np.nan, rng.uniform(2, 9, 240).round(1))).fill_nan(None),
        "yield": (1e6 + 20 - (x - 6) ** 2 / 2 + 2 * counter + 3 * (grade == "01") + rng.normal(0, 0.4, 240)).round(2),
    }
    path = tmp_path_factory.mktemp("history") / "my plant.csv"
    pl.DataFrame(table).write_csv(path)
    return path


@pytest.fixture(scope="session")
def model(history):
    return kf.fit(history, "yield", n_jobs=1)


@pytest.fixture
def client(model):
    return TestClient(create_app(model), base_url="http://127.0.0.1:8000")


@pytest.fixture
def serve():
    """Starts a real server on a free loopback port, and gives its address."""

    @contextmanager
    def running(app):
        with listen("127.0.0.1", 0) as socket:
            server = server_for(app)
            thread = threading.Thread(target=server.run, args=([socket],))
            thread.start()
            yield f"http://127.0.0.1:{socket.getsockname()[1]}"
            server.should_exit = True
            thread.join()

    with ExitStack() as stack:
        yield lambda *model, **options: stack.enter_context(running(create_app(*model, **options)))


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("KENNFELD_NEEDS_BROWSER") else pytest.skip)("There is no chromium on the PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser, serve):
    """A page that fails its test on any console error, and on any request that leaves this machine."""
    faults, page = [], browser.new_page()
    page.set_default_timeout(120_000)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    own = ("http://127.0.0.1:", "blob:http://127.0.0.1:", "data:", "file:")
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    yield page
    page.close()
    assert not faults
