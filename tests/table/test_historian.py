"""Lists of tag, time and value."""

import datetime as dt

import pytest

from kennfeld import InputError, read_table
from kennfeld._table import as_table, prepare

START = dt.datetime(2024, 3, 1)


def export(readings, header="Tag,Timestamp,Value", start=START):
    lines = (",".join(map(str, (tag, start + dt.timedelta(minutes=at), *rest))) for tag, at, *rest in readings)
    return "\n".join([header, *lines]).encode()


def test_tags_sampled_together_need_no_period():
    readings = [(tag, i, value) for i in range(3) for tag, value in (("FI1", i + 0.5), ("pump", "on" if i else "off"))]
    assert read_table(export(readings)).rows() == [
        (START + dt.timedelta(minutes=i), i + 0.5, "on" if i else "off") for i in range(3)
    ]


def test_tags_sampled_apart_ask_for_a_period_and_are_averaged_over_it():
    content = export([("A", i, i) for i in range(10)] + [("B", i + 0.5, 2 * i) for i in range(10)])
    with pytest.raises(InputError, match="--period"):
        read_table(content)
    for period in ("5min", "300 s", dt.timedelta(minutes=5)):
        assert read_table(content, period=period).rows() == [(START, 2, 4), (START + dt.timedelta(minutes=5), 7, 14)]
    assert read_table(content, period="none").shape == (20, 3)
    with pytest.raises(InputError, match="length of time"):
        read_table(content, period="often")


def test_a_slow_tag_is_carried_between_its_readings_but_not_across_an_outage():
    slow = [("B", at, at) for at in (0, 2, 4, 6, 8, 10, 16, 18)]
    content = export([("A", i, i) for i in range(20)] + slow)
    assert read_table(content, period="1min")["B"].to_list() == [
        0,
        0,
        2,
        2,
        4,
        4,
        6,
        6,
        8,
        8,
        10,
        *[None] * 5,
        16,
        16,
        18,
        None,
    ]
    assert read_table(content, period="1min", hold="3min")["B"].to_list()[10:17] == [10, 10, 10, 10, None, None, 16]


@pytest.mark.parametrize(("good", "bad"), [("Good", "Bad"), ("Good", "Uncertain"), (192, 0), (0, 1), ("true", "false")])
def test_bad_quality_status_text_and_codes_stay_out_of_the_mean(good, bad):
    cells = [(10, good), (500, bad), ("I/O Timeout", good), (-9999, good), (20, good), (0, bad)]
    table = as_table(
        export([("A", i, *cell, "bar") for i, cell in enumerate(cells)], "tag,time,value,quality,unit"), period="5min"
    )
    assert table.frame["A"].to_list() == [15, None]
    assert table.units == {"A": "bar"}


def test_columns_with_other_names_are_taken_in_order():
    assert read_table(export([("A", 0, 1.5), ("A", 1, 2.5)], "Stelle,Wann,Zahl"), period="1h")["A"].to_list() == [2]


def test_the_repeated_autumn_hour_is_not_averaged_with_its_twin():
    readings = [("A", at - 60 * (at >= 180), at) for at in range(0, 360, 10)]
    table = as_table(export(readings, start=dt.datetime(2024, 10, 27)), period="1h")
    assert table.frame["A"].to_list() == [25, 85, 265, 325]


def test_a_model_remembers_the_period():
    content = export([(tag, i + shift, i * i % 7) for tag, shift in (("A", 0), ("B", 0.5)) for i in range(60)])
    history = prepare(as_table(content, period="2min"), "B")
    assert history.schema.encode(content).points.tolist() == history.points.tolist()


def test_a_column_that_the_wide_table_drops_is_named():
    table = as_table(export([("A", 0, 1.5, "ok"), ("B", 0, 2.5, "ok")], "Tag Name,Time,Value,Remarks"))
    assert (table.frame.columns, "'Remarks'" in table.notes[0]) == (["Time", "A", "B"], True)
