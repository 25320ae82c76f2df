import re
import runpy
import shlex
import shutil

import polars as pl
import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

import kennfeld as kf
from kennfeld._cli import build
from kennfeld._web.guard import Access

expect.set_options(timeout=60_000)
DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  document.querySelector("#drop").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def press(page, name, key="Enter"):
    """Reach a control with the Tab key alone, and use it."""
    control = page.get_by_role("link", name=name).or_(page.get_by_role("button", name=name, exact=True))
    control = control.or_(page.get_by_role("checkbox", name=name, exact=True))
    expect(control).to_be_visible()
    for _ in range(80):
        if control.evaluate("control => control === document.activeElement"):
            return page.keyboard.press(key)
        page.keyboard.press("Tab")
    raise AssertionError(f"The keyboard does not reach {name!r}.")


def fetch(page, name, folder):
    with page.expect_download() as started:
        press(page, name)
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def fits_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    fits = page.evaluate("document.documentElement.scrollWidth") <= 375
    page.set_viewport_size({"width": 1280, "height": 720})
    return fits


def test_from_a_dropped_file_to_the_downloads_by_keyboard(page, serve, history, model, tmp_path, monkeypatch, capsys):
    page.goto(serve())
    page.evaluate(DROP, [history.name, history.read_text()])
    expect(page.locator("#audit")).to_contain_text("3 levels: ")
    expect(page.locator("#audit")).to_contain_text("Values are missing in 'moisture'")
    assert fits_a_phone(page)

    press(page, "Next: choose what to predict")
    press(page, "Fit the model")
    expect(page.locator("[data-field=targets] [role=alert]")).to_contain_text("at least one target")
    press(page, "yield is a target", "Space")
    press(page, "Fit the model")
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.locator("#fitted")).to_contain_text("Yes, for settings like those in the history")
    assert fits_a_phone(page)

    press(page, "Next: explore the map")
    expect(page.locator("#map .xtitle")).to_have_text("<b>x</b>")
    row = {"<b>x</b>": "3", "counter": "100000000.5", "moisture": "5"}
    for name, value in row.items():
        page.locator("#settings").get_by_label(name, exact=True).fill(value)
    page.locator("#settings").get_by_label("grade").select_option("=1+1")
    wanted = model.predict(row | {"grade": "=1+1"})["yield"][0]
    expect(page.locator("#forecast")).to_contain_text(f"{wanted:.2f}".rstrip("0").rstrip("."))
    expect(page.locator("#map + figcaption")).to_contain_text("grade =1+1")
    page.fill("#try-0", "many")
    expect(page.locator("#settings [data-field=setting-0] [role=alert]")).to_contain_text("'many'")
    page.fill("#try-0", "25")
    expect(page.locator("#forecast")).to_contain_text(re.compile("Unknown territory.*<b>x</b> is 25, above", re.DOTALL))
    page.get_by_label("Across").select_option("grade")
    expect(page.locator("#map .xtick", has_text=re.compile("."))).to_have_text(["01", "=1+1", "it's $HOME"])
    assert fits_a_phone(page)

    press(page, "Next: get advice")
    press(page, "Add a limit")
    limit = page.locator("#limits .clause").first
    limit.get_by_label("Column").select_option("<b>x</b>")
    limit.get_by_label("Kind of limit").select_option("<=")
    limit.get_by_label("Value").fill("four")
    press(page, "Add a limit")
    page.locator("#limits .clause").last.get_by_label("Column").select_option("grade")
    page.locator("#limits .clause").last.get_by_label("Level").select_option("it's $HOME")
    press(page, "counter may move", "Space")
    press(page, "Get advice")
    expect(limit.get_by_role("alert")).to_contain_text("'four'")
    expect(limit.get_by_label("Value")).to_have_value("four")
    limit.get_by_label("Value").fill("4,5")
    press(page, "Get advice")
    require = ["`<b>x</b>` <= 4.5", "grade == 'it''s $HOME'"]
    advice = model.recommend(maximize="yield", fix={"counter": 1e8 + 0.5}, require=require)
    expect(page.locator("#answer")).to_contain_text(advice.reason)
    expect(page.locator("#answer")).to_contain_text(advice.evidence)
    assert fits_a_phone(page)

    press(page, "Next: download")
    expect(page.locator("#files pre")).to_contain_text("kennfeld recommend")
    saved, report, commands = (
        fetch(page, f"Download the {what}", tmp_path) for what in ("model", "report", "commands")
    )
    script = fetch(page, "Download as Python", tmp_path)
    assert page.locator("main b, main i").count() == 0
    assert fits_a_phone(page)
    (again := tmp_path / "again").mkdir()
    shutil.copy(history, again)
    monkeypatch.chdir(again)
    results = [CliRunner().invoke(build(), shlex.split(line)[1:]) for line in commands.read_text().splitlines()]
    assert [result.exit_code for result in results] == [0, 0, 0]
    assert kf.load(again / "my plant.kf").predict(history).equals(kf.load(saved).predict(history))
    assert str(advice) in results[-1].stdout

    runpy.run_path(str(script))
    assert str(advice) in capsys.readouterr().out

    page.goto(report.as_uri())
    expect(page.locator(".plot .xtitle").first).to_have_text("<b>x</b>")
    expect(page.locator(".plot:not(:has(.main-svg))")).to_have_count(0)
    assert fits_a_phone(page)
    page.goto((again / "advice.html").as_uri())
    expect(page.locator(".plot .xtitle")).to_be_visible()
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) == 1


def test_the_demo_a_workbook_and_a_file_that_is_no_table(page, serve, history, tmp_path):
    page.goto(serve())
    press(page, "Use the demo: a spray dryer")
    expect(page.locator("#audit")).to_contain_text("shut down")
    (tmp_path / "scan.csv").write_bytes(b"%PDF-1.7")
    page.set_input_files("#file", tmp_path / "scan.csv")
    expect(page.locator("#source [role=alert]")).to_contain_text("not a CSV, Excel or Parquet file")
    pl.read_csv(history).write_excel(tmp_path / "plant.xlsx")
    page.set_input_files("#file", tmp_path / "plant.xlsx")
    expect(page.locator("#audit")).to_contain_text("240 rows and 5 columns")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_served_model_opens_on_its_map_where_a_click_sets_the_inputs(page, serve, model):
    page.goto(serve(model, access=Access(token="a-long-enough-token")) + "/?token=a-long-enough-token")
    expect(page.locator("#map + figcaption")).to_contain_text("Predicted: yield")
    frame = page.locator("#map .nsewdrag").bounding_box()
    before = page.input_value("#try-0")
    page.mouse.click(frame["x"] + 0.9 * frame["width"], frame["y"] + 0.5 * frame["height"], delay=80)
    expect(page.locator("#try-0")).not_to_have_value(before)
    assert float(page.input_value("#try-0")) == pytest.approx(9.7, abs=0.4)

    press(page, "Next: get advice")
    press(page, "Add a goal")
    goal = page.locator("#goals .clause").last
    goal.get_by_label("Kind of goal").select_option("minimize")
    goal.get_by_label("Column").select_option("")
    goal.get_by_label("Formula").fill("2 * `<b>x</b>`")
    press(page, "Get advice")
    expect(page.locator("#tradeoff .xtitle")).to_have_text("2 * `<b>x</b>`")
    press(page, "Try these settings on the map")
    expect(page.locator("#map")).to_be_visible()
    assert page.input_value("#try-0") == page.locator("#answer td.chosen").first.text_content()
