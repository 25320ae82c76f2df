"""Draw the manual's pictures of the demo, map.png and app.png: python benchmarks/pictures.py [FOLDER]

It needs the test extra, and chromium on the PATH. It prints the figures that the README quotes.
"""

import argparse
import tempfile
from io import BytesIO
from pathlib import Path

from PIL import Image, ImageOps
from serving import chromium
from timing import serving

from kennfeld._demo.run import MODEL, REPORT, run_demo


def save(screenshot: bytes, path: Path, margin: int = 0) -> None:
    ImageOps.expand(Image.open(BytesIO(screenshot)).convert("RGB"), margin, "white").save(path, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parents[1] / "docs" / "img")
    out = parser.parse_args().folder
    with tempfile.TemporaryDirectory() as name, chromium("--disable-lcd-text") as browser:
        demo = Path(name)
        print(run_demo(demo, lambda stage, done: None))
        page = browser.new_page(viewport={"width": 1280, "height": 900}, device_scale_factor=2)
        page.goto((demo / REPORT).as_uri())
        page.wait_for_selector(".map .annotation")
        save(page.locator(".map .plot").first.screenshot(), out / "map.png", margin=24)
        with serving(demo / MODEL) as (address, _):
            page = browser.new_page(viewport={"width": 1280, "height": 790}, device_scale_factor=1.25)
            page.goto(address)
            page.wait_for_selector("#map + figcaption:not(:empty)")
            for knob, value in {"inlet_temperature": "180", "feed_rate": "2850"}.items():  # In unknown territory.
                page.locator(f".knob[data-name={knob}] input").first.fill(value)
            page.locator(":focus").blur()
            page.wait_for_timeout(2000)
            save(page.screenshot(), out / "app.png")


if __name__ == "__main__":
    main()
