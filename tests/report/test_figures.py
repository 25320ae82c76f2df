import re

import numpy as np
import pytest

import kennfeld as kf
from kennfeld._report.plotting import KINDS

AT = {"grade": "01", "secret": 5500.0}


def on_grid(model, surface, **others):
    x, y = (grid.ravel() for grid in np.meshgrid(surface.x, surface.y))
    return model.predict({"<b>x</b>": x, "air": y, **others})


@pytest.mark.parametrize(
    ("show", "column", "factor"),
    [("prediction", "heat", 1), ("error", "heat_error", 1), ("familiarity", "familiarity", 100)],
)
def test_a_map_shows_what_predict_says(model, show, column, factor):
    surface = model.plot("map", "<b>x</b>", "air", at=AT, show=show).data[0]
    wanted = factor * on_grid(model, surface, **AT)[column].to_numpy()
    assert np.ravel(surface.z) == pytest.approx(wanted, abs=0.01 * np.ptp(wanted))


def test_the_grey_covers_what_is_unknown_and_the_rows_are_real(model, table):
    figure = model.plot("map", "<b>x</b>", "air", at=AT)
    surface, veil = figure.data[:2]
    known = on_grid(model, surface, **AT)["known"].to_numpy()
    assert 0.1 < known.mean() < 0.7
    assert np.mean((np.ravel(veil.z) <= 0) == known) > 0.998
    shown = {
        pair
        for trace in figure.data
        if "real rows" in (trace.name or "")
        for pair in zip(trace.x, trace.y, strict=True)
    }
    assert shown == set(zip(table["<b>x</b>"], table["air"], strict=True))


def test_a_map_with_nothing_known_has_no_colour(model):
    figure = model.plot("map", "<b>x</b>", "air", at={"grade": "never seen"})
    assert {colour for trace in figure.data[:2] for _, colour in trace.colorscale} == {"rgb(237,239,242)"}
    assert "unknown territory" in figure.layout.annotations[-1].text


def test_inputs_that_follow_keep_more_of_a_map_known(model):
    held, following = (model.plot("map", "<b>x</b>", "secret", follow=follow) for follow in (False, True))
    warnings = [str(figure.data[0].customdata).count("unknown") for figure in (held, following)]
    assert warnings[0] > 2 * warnings[1]
    assert "follow" in model.plot("map", "<b>x</b>", "secret").layout.meta["about"]


def test_a_category_can_span_a_map_of_a_chance(model):
    at = {"<b>x</b>": 75, "secret": 5500}
    surface = model.plot("map", "grade", "air", target="state", label="fine", at=at).data[0]
    rows = at | {"grade": "01", "air": list(surface.y)}
    assert np.array(surface.z)[:, 0] == pytest.approx(100 * model.predict(rows)["state_p_fine"], abs=0.1)


def test_an_effect_is_solid_only_where_it_is_known(model):
    at = AT | {"air": 780}
    *bands, whole, solid = model.plot("effect", "<b>x</b>", at=at).data
    wanted = model.predict(at | {"<b>x</b>": list(whole.x)})
    assert whole.y == pytest.approx(wanted["heat"], abs=0.01)
    assert [value is not None for value in solid.y] == wanted["known"].to_list()
    assert min(min(band.y) for band in bands) == pytest.approx(wanted.filter("known")["heat_low"].min(), abs=0.01)


def test_accuracy_and_coverage_agree_with_the_summary(model):
    summary, dots = model.summary.targets["heat"], model.plot("accuracy").data[0]
    assert np.sqrt(np.mean(np.subtract(dots.x, dots.y) ** 2)) == pytest.approx(summary.error, rel=1e-3)
    found = model.plot("coverage").data[-1]
    assert dict(zip(found.x, found.y, strict=True))[90] == pytest.approx(100 * summary.coverage, abs=0.01)
    counts = np.array(model.plot("accuracy", target="state").data[0].text)
    assert np.trace(counts) / counts.sum() == model.summary.targets["state"].accuracy


def test_the_tradeoff_draws_the_table(model):
    request = {"maximize": "heat", "minimize": "`<b>x</b>`", "fix": AT, "points": 4}
    curve = model.plot("tradeoff", **request).data[1]
    assert curve.y == pytest.approx(model.tradeoff(**request)["heat"], abs=0.01)
    assert (np.diff(curve.x) < 0).all()


@pytest.mark.parametrize("target", ["heat", "state"])
@pytest.mark.parametrize("kind", KINDS[:-1])
def test_every_figure_is_valid_plotly_and_keeps_names_as_text(model, kind, target):
    figure = model.plot(kind, target=target).to_dict()
    assert figure["layout"].pop("meta")["about"]
    assert not re.search(r"<b>x|<i>hot|</script", str(figure))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kind": "mpa"}, "Did you mean 'map'"),
        ({"x": "air", "y": "air"}, "two different inputs"),
        ({"x": "heat"}, "is a target"),
        ({"target": "air"}, "is an input"),
        ({"target": "state", "label": "cold"}, "no label 'cold'"),
        ({"show": "colour"}, "cannot show"),
        ({"at": {"air": "much"}}, "air is 'much'"),
        ({"maximize": "heat"}, "not an argument"),
    ],
)
def test_wrong_arguments_are_named(model, arguments, message):
    with pytest.raises(kf.InputError, match=message):
        model.plot(**arguments)
