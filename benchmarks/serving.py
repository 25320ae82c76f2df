"""How quickly the server and its page answer: python benchmarks/serving.py [MODEL ...]

Without a model it fits two: the demo's spray dryer, and a simulated plant with 30 inputs and 5,000 rows.
"""

import argparse
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import onnxruntime
from playwright.sync_api import sync_playwright
from timing import serving

import kennfeld as kf
from kennfeld._demo import dryer
from kennfeld._export import export
from kennfeld._text import grid

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# From the event to the changed page, laid out. A setting is swept across its slider, through unknown territory too.
IN_PAGE = """async (repeats) => {
  const rest = (ms) => new Promise((resume) => setTimeout(resume, ms));
  const timed = async (part, act) => {
    const changed = new Promise((done) => new MutationObserver(done).observe(part, { childList: true }));
    const start = performance.now();
    act();
    await changed;
    part.getBoundingClientRect();
    return performance.now() - start;
  };
  const { x, show } = document.querySelector("#view").elements;
  const slider = document.querySelector(`.knob[data-name="${CSS.escape(x.value)}"] [type=range]`);
  const caption = document.querySelector("#map + figcaption");
  const [settings, maps] = [[], []];
  for (let i = 0; i < repeats; i++) {
    slider.value = +slider.min + (slider.max - slider.min) * (i + 0.5) / repeats;
    const drawn = timed(caption, () => {});
    const forecast = document.querySelector("#forecast");
    settings.push(await timed(forecast, () => slider.dispatchEvent(new Event("input", { bubbles: true }))));
    await drawn;
    await rest(100);
    show.selectedIndex = i % 3;
    maps.push(await timed(caption, () => show.dispatchEvent(new Event("change", { bubbles: true }))));
    await rest(100);
  }
  return [settings, maps];
}"""


def wide_plant() -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(5000, 10))
    inputs = np.tanh(hidden @ rng.normal(0, 0.4, (10, 30))) + rng.normal(0, 0.15, (5000, 30))
    outcome = np.sin(inputs @ rng.normal(0, 0.4, (30, 4))).sum(1) + rng.normal(0, 0.1, 5000)
    return {f"x{j}": column for j, column in enumerate(inputs.T)} | {"y": outcome}


def milliseconds(call, repeats: int) -> list[float]:
    call()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - start))
    return times


def over_http(address: str, rows: list[dict]) -> dict[str, list[float]]:
    def session(body: list[dict], repeats: int) -> list[float]:
        with httpx.Client(base_url=address, trust_env=False) as client:
            return milliseconds(lambda: client.post("api/predict", json={"rows": body}).raise_for_status(), repeats)

    with ThreadPoolExecutor(8) as clients:
        crowded = [each for times in clients.map(session, [rows[:1]] * 8, [40] * 8) for each in times]
    return {
        "/api/predict, 1 row": session(rows[:1], 100),
        "the same, 8 clients at once": crowded,
        f"/api/predict, {len(rows):,} rows": session(rows, 10),
    }


@contextmanager
def chromium(*switches: str):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[*QUIET, *switches])


def in_browser(address: str) -> dict[str, list[float]]:
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(address)
        page.wait_for_selector("#map + figcaption:not(:empty)")
        settings, maps = page.evaluate(IN_PAGE, 15)
    return {"page: a changed setting": settings, "page: a new map": maps}


def measure(path: Path, folder: Path) -> dict[str, list[float]]:
    model = kf.load(path)
    points = model.history.points[np.isfinite(model.history.points).all(1)][:1000]
    columns = {column.name: column.decode(codes) for column, codes in zip(model.schema.inputs, points.T, strict=True)}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*(v.tolist() for v in columns.values()), strict=True)]
    with serving(path) as (address, _):
        times = in_browser(address) | over_http(address, rows)
    times["write the report"] = milliseconds(lambda: model.report(folder / "report.html"), 3)
    times["export and check ONNX"] = milliseconds(lambda: export(model, folder / "model.onnx"), 3)
    graph, one = onnxruntime.InferenceSession(folder / "model.onnx"), {name: v[:1] for name, v in columns.items()}
    return times | {"onnxruntime, 1 row": milliseconds(lambda: graph.run(None, one), 100)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path)
    paths = parser.parse_args().models
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not paths:
            paths = [folder / "dryer.kf", folder / "wide.kf"]
            kf.fit(dryer.shift_log(), dryer.TARGETS).save(paths[0])
            kf.fit(wide_plant(), "y").save(paths[1])
        results = [measure(path, folder) for path in paths]
    table = [["ms: median (slowest)", *(path.stem for path in paths)]]
    for lines in zip(*(result.items() for result in results), strict=True):
        table.append([lines[0][0], *(f"{np.median(times):.1f} ({max(times):.1f})" for _, times in lines)])
    print(grid(table))


if __name__ == "__main__":
    main()
