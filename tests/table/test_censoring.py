"""A target that is only known to lie past a limit is never learned as that limit."""

import numpy as np
import pytest

import kennfeld as kf
from kennfeld._table import prepare

HEAT = np.random.default_rng(0).uniform(20, 80, 300).round(1)
NOISE = np.random.default_rng(1).normal(0, 1, 300)
PURITY = np.minimum(97 + 0.05 * HEAT + 0.03 * NOISE, 100)


def lab(name, values, limit):
    return {"heat": HEAT, name: [f">{limit}" if value > limit else f"{value:.2f}" for value in values]}


def as_file(table, repeats=1):
    rows = [f"{heat},{cell}" for heat, cell in zip(*table.values(), strict=True)]
    return "\n".join([",".join(table), *rows * repeats]).encode()


@pytest.mark.parametrize("fit", [kf.fit, kf.fit_dynamic])
@pytest.mark.parametrize("limit", [99.9, 100, 130])
@pytest.mark.parametrize("repeats", [0, 1, 10])
def test_a_target_past_its_limit_is_refused(fit, limit, repeats):
    values = 2 * HEAT + NOISE
    table, count = lab("impurity", values, limit), (values > limit).sum() * max(repeats, 1)
    with pytest.raises(kf.InputError, match=f"'impurity' is only known .* {limit}, in {count:,} rows .* where="):
        fit(as_file(table, repeats) if repeats else table, "impurity")


@pytest.mark.parametrize("cell", [">9999", "≥ 5000", "<-5"])
def test_one_such_cell_is_not_dropped_as_a_slip_or_a_sentinel(cell):
    with pytest.raises(kf.InputError, match=r"in 1 row \(line 300\)"):
        prepare({"heat": HEAT, "y": [*(HEAT + NOISE)[1:], cell]}, "y")


def test_it_can_be_inspected_used_as_an_input_or_avoided():
    table = lab("impurity", 2 * HEAT + NOISE, 100)
    assert "censored" in [finding.kind for finding in kf.inspect(table, "impurity").findings]
    assert prepare(table, "heat").points.max() == 100
    assert prepare(table, "impurity", where="heat < 45").outcomes.max() < 100


def test_a_mean_of_readings_does_not_hide_one():
    rows = [
        f"{tag},2024-03-14 06:{i:02}:00,{'>100' if (tag, i) == ('y', 33) else HEAT[i] + NOISE[i] * (tag == 'y')}"
        for i in range(60)
        for tag in "xy"
    ]
    with pytest.raises(kf.InputError, match=r"in 1 row \(line 62\)"):
        prepare("\n".join(["Tag,Timestamp,Value", *rows]).encode(), "y", period="5min")


@pytest.mark.parametrize(("name", "usable"), [("Purity", True), ("y [%]", True), ("y", False), ("assay [ppm]", False)])
def test_only_a_percentage_ends_at_100(name, usable):
    findings = kf.inspect(lab(name, 2 * HEAT + NOISE, 99.9), name).findings
    assert ["and 100 %" in finding.text for finding in findings if finding.kind == "censored"] == [usable]


def test_a_purity_is_promised_to_pass_its_limit_and_no_more():
    model = kf.fit(as_file(lab("y", PURITY, 99.9)), "y", n_jobs=1)
    assert "between a limit and 100 %" in str(model.summary)
    row = model.predict({"heat": 72}).row(0, named=True)
    assert 99.85 < row["y_low"] < 99.92 and 99.98 < row["y_high"] <= 100


def test_a_dynamic_model_learns_the_same_span():
    lagged = np.convolve(np.r_[50, 50, HEAT[:-1]], [0.6, 0.4], "valid")
    model = kf.fit_dynamic(lab("y", 97.5 + 0.05 * lagged + 0.03 * NOISE, 99.9), "y", n_jobs=1)
    learned = model.stretch.outcomes[model.stretch.outcomes > 99.9]
    assert "between a limit and 100 %" in str(model.summary)
    assert learned.min() < 99.92 and 99.98 < learned.max() <= 100


def test_a_limit_is_still_one_after_read_table():
    cells = [">100,5" if row == 7 else f"{row},25" for row in range(40)]
    frame = kf.read_table("\n".join(["heat;y", *(f"{row * 7 % 40};{y}" for row, y in enumerate(cells))]).encode())
    assert frame["y"][6:8].to_list() == ["6.25", ">100,5"]
    with pytest.raises(kf.InputError, match=r"past a limit, such as 100\.5"):
        kf.fit(frame, "y")
