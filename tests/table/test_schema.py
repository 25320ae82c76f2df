"""New rows are matched to a model's columns by name and label, whatever they arrive in."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest

from kennfeld import InputError, inspect
from kennfeld._table import Column, as_table, like, prepare
from kennfeld._table.reading import blocks, files

HISTORY = b"flow;supplier;code;y\nl/h;;;\n1,5;Acme;01;1\n2,5;None;02;2\n3,5;Acme;10;4\n"


@pytest.fixture(scope="module")
def schema():
    return prepare(HISTORY, "y").schema


@pytest.mark.parametrize("times", [1, 20])
@pytest.mark.parametrize("kind", [dict, pl.DataFrame, pd.DataFrame, lambda d: pl.DataFrame(d).to_dicts(), as_table])
def test_order_case_spaces_and_extra_columns_do_not_matter(schema, kind, times):
    columns = {"other": ["x", "y"], "CODE": [2, 10], "Supplier ": ["acme ", "None"], "flow": [7.0, 8.0]}
    encoded = schema.encode(kind({name: cells * times for name, cells in columns.items()}))
    assert encoded.points.tolist() == [[7, 0, 1], [8, 1, 2]] * times
    assert encoded.problems == {}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"flow": None}, "flow is missing"),
        ({"flow": "Bad Input"}, "flow is 'Bad Input'"),
        ({"flow": "1,200"}, "flow is '1,200'"),
        ({"flow": np.inf}, "flow is inf"),
        ({"flow": -9999}, "flow is -9999"),
        ({"supplier": "Newco"}, "supplier is 'Newco', which the history does not have"),
    ],
)
def test_a_row_that_cannot_be_used_says_why_alone_or_among_others(schema, change, words):
    good = {"flow": 2.0, "supplier": "Acme", "code": "01"}
    alone, among = schema.encode(good | change), schema.encode(pd.DataFrame([good] * 30 + [good | change]))
    assert list(among.problems) == [30]
    assert words in alone.problems[0]
    assert words in among.problems[30]
    np.testing.assert_array_equal(alone.points[0], among.points[30])


def test_a_missing_column_or_another_unit_is_refused(schema):
    with pytest.raises(InputError, match=r"no column 'flow'.*Did you mean 'flw'"):
        schema.encode({"flw": 1, "supplier": "Acme", "code": "01"})
    for header in ("flow,supplier,code\nm3/h,,", "flow [m3/h],supplier,code"):
        with pytest.raises(InputError, match="m3/h here, but in l/h"):
            schema.encode(f"{header}\n1,Acme,01\n".encode())


def test_the_history_settles_what_a_new_file_leaves_open(schema):
    assert schema.encode(b"flow;supplier;code\n1.200;Acme;01\n").points[0, 0] == 1200
    assert schema.encode(b"flow,supplier,code\n1.200,Acme,01\n").points[0, 0] == 1.2
    assert schema.encode(b"flow;supplier;code\n1.200;Acme;01\n0.5;Acme;01\n").points[0, 0] == 1.2


def test_other_columns_of_a_new_file_lose_nothing_and_stop_nothing(schema):
    table = schema.read(b"day,flow,supplier,code,lab\n01/02/2024,1.5,Acme,01,4.5\n02/02/2024,Bad Input,ACME,01,<0.1\n")
    assert table.frame.rows() == [
        ("01/02/2024", "1.5", "Acme", "01", "4.5"),
        ("02/02/2024", "Bad Input", "ACME", "01", "<0.1"),
    ]


def test_new_times_count_as_the_historys_did():
    history = prepare(b"Date,Time,x,y\n13/01/2024,06:00,1,2\n01/02/2024,07:00,2,5\n", "y")
    new = history.schema.read(b"Date,Time,x\n01/02/2024,07:00,2\n")
    assert history.schema.clock(new).tolist() == [history.time[1]]


def test_a_file_in_parts_gives_the_same_points(schema, file, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 6000)
    monkeypatch.setattr(files, "PARQUET_CELLS", 900)
    text = file(
        "flow;supplier;code\n"
        + "".join(f"{i},5;Acme;02\n" if i != 900 else "?;B;\n" for i in range(2000))
        + "Total;;\n"
    )
    whole = schema.encode(text)
    schema.read(text).frame.write_parquet(parquet := text.with_suffix(".parquet"))
    for path in (text, parquet):
        parts = list(schema.read_parts(path))
        assert len(parts) > 3
        np.testing.assert_array_equal(np.vstack([schema.encode(part).points for part in parts]), whole.points)
        assert np.diff(np.concatenate([part.lines for part in parts])).tolist() == [1] * 1999


@pytest.mark.parametrize("labels", [[0, 1], [False, True], ["no", "yes"], [0.0, 1.0], ["1", "2"], [3, 7]])
def test_class_labels_keep_their_type(labels):
    history = prepare({"x": [0.5, 1.5] * 3, "y": labels * 3}, "y", classes=True)
    decoded = history.schema.targets[0].decode(history.outcomes[:2, 0]).tolist()
    assert [(label, type(label)) for label in decoded] == [(label, type(label)) for label in labels]


def test_zero_and_one_are_classes_unless_overruled():
    table = {"x": [0.5, 1.5, 2.5], "y": [0, 1, 1]}
    assert prepare(table, "y").schema.targets[0].levels == ("0", "1")
    assert prepare(table, "y", classes=False).schema.targets[0].levels == ()


def test_pandas_types_convert_without_losing_cells():
    frame = pd.DataFrame(
        {
            "mixed": [1.5, "Bad Input", 2],
            "nullable": pd.array([1, None, 3], dtype="Int64"),
            "category": pd.Categorical([1, 2, None]),
            "zoned": pd.date_range("2024-01-01 01:00", periods=3, tz="Europe/Berlin"),
            0: np.float32([1, 2, 3]),
        },
        index=pd.date_range("2024-05-01", periods=3, name="at"),
    )
    table = as_table(frame).frame
    assert table.row(0) == (1.5, 1, "1", dt.datetime(2024, 1, 1, tzinfo=dt.UTC), 1.0, dt.datetime(2024, 5, 1))
    assert table.null_count().row(0) == (1, 1, 1, 0, 0, 0)
    assert like(frame, {"y": pl.Series(["a", None, "b"])}).index.equals(frame.index)


@pytest.mark.parametrize(
    "data",
    [
        np.zeros((3, 2)),
        None,
        {"a": [1, 2], "b": [1]},
        {"a": np.zeros((2, 2))},
        pd.DataFrame([[1, 2]], columns=["a", "a"]),
    ],
)
def test_what_is_no_table_is_refused(data):
    with pytest.raises(InputError):
        as_table(data)


@pytest.mark.parametrize(
    "fields",
    [{"levels": ("a", "a")}, {"levels": ("a",), "label_type": "int"}, {"levels": ("a",), "label_type": "eval"}],
)
def test_a_column_that_exists_is_valid(fields):
    with pytest.raises(InputError):
        Column("x", **fields)


@pytest.mark.parametrize("labels", [[10, 20, 10], [True, False, True], [0.5, 1.5, 0.5]])
def test_a_pandas_categorical_target_keeps_the_type_of_its_labels(labels):
    history = prepare(pd.DataFrame({"x": [0.5, 1.5, 2.5], "y": pd.Categorical(labels)}), "y")
    assert history.schema.targets[0].levels
    assert repr(history.schema.targets[0].decode(history.outcomes[:, 0]).tolist()) == repr(labels)


def test_columns_with_labelled_rows_are_matched_by_label():
    frame = pd.DataFrame({"a": [5.5, 6.5], "b": [7.5, 8.5]})
    for data in (frame.to_dict(), {"a": frame.a, "b": frame.b[::-1]}):
        assert as_table(data).frame.rows() == [(5.5, 7.5), (6.5, 8.5)]


def test_a_pandas_index_is_a_column_where_it_is_named():
    frame = pd.DataFrame({"lot": list("AABB"), "x": [1.5, 2, 3, 4], "y": [4, 2, 7, 1]}).set_index(["lot", "x"])
    history = prepare(frame, "y", inputs="x", group="lot")
    assert history.groups.tolist() == [0, 0, 1, 1]
    assert history.schema.encode(frame).points.tolist() == [[1.5], [2], [3], [4]]


def test_the_levels_of_a_pandas_name_are_joined():
    frame = pd.DataFrame({("feed", "mean"): [1.5, 2, 3], ("y", ""): [4, 2, 7]})
    assert prepare(frame, "y").schema.encode(frame).points.tolist() == [[1.5], [2], [3]]


def test_a_duration_is_the_same_alone_and_in_a_long_table():
    frame = pl.DataFrame({"hold": [dt.timedelta(minutes=i) for i in range(1, 21)], "y": np.sin(range(20))})
    schema = prepare(frame, "y").schema
    assert schema.encode(frame[:1]).points[0] == schema.encode(frame).points[0] == 60


@pytest.mark.parametrize("rows", [1, 20])
@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame])
def test_another_unit_is_refused_in_a_frame_too(schema, kind, rows):
    rest = {"supplier": ["Acme"] * rows, "code": ["01"] * rows}
    assert schema.encode(kind({"flow [l/h]": [2.0] * rows, **rest})).points[0, 0] == 2
    with pytest.raises(InputError, match="is in m3/h here"):
        schema.encode(kind({"flow [m3/h]": [2.0] * rows, **rest}))


def test_a_prediction_is_not_taken_for_a_measurement(schema):
    written = {"y": [2.5], "y_error": [0.1], "familiarity": [0.5], "known": [True]}
    assert schema.outcomes(schema.read({"y_measured": [3.0], **written})).tolist() == [[3.0]]
    with pytest.raises(InputError, match="y_measured"):
        schema.outcomes(schema.read(written))


def test_durations_written_like_times_are_inputs():
    history = prepare(b"curing time,y\n1:30,1\n24:00:00,2\n48:00:00,4\n", "y")
    assert history.points[:, 0].tolist() == [5400, 86_400, 172_800]
    for new in (b"curing time,x\n02:00,1\n", {"curing time": "2:00"}, {"curing time": 7200}):
        assert history.schema.encode(new).points.tolist() == [[7200]]


def test_one_of_two_targets_is_enough_to_check():
    schema = prepare({"x": [0.5, 1.5, 2.5], "y": [4, 2, 7], "z": [3, 9, 5]}, ["y", "z"]).schema
    np.testing.assert_equal(schema.outcomes(schema.read({"x": [1], "Z": [6]})), [[np.nan, 6]])
    with pytest.raises(InputError, match="no column 'y'"):
        schema.outcomes(schema.read({"x": [1]}))


@pytest.mark.parametrize("reading", [{}, {"text": "machine"}])
def test_inspect_and_fit_see_a_pandas_frame_alike(reading):
    columns = {"x": [3.0, 1, 4, 1, 5, 9], "machine": list("121212"), "grade": pd.Categorical([3, 5, 3, 5, 7, 7])}
    frame = pd.DataFrame(columns, index=pd.Index(list("aabbcc"), name="lot"))
    schema = prepare(frame, "grade", group="lot", **reading).schema
    assert (schema.group, schema.targets[0].label_type) == ("lot", "int")
    assert bool(schema.find("machine").levels) == bool(schema.reading.text) == bool(reading)
    seen = {column.name: column for column in inspect(frame, "grade", group="lot", **reading).columns}
    assert (seen["lot"].role, seen["grade"].levels) == ("group", ("3", "5", "7"))


def test_a_lab_limit_in_a_new_row_counts_as_in_the_history_but_is_no_setting():
    schema = prepare(b"lead,y\n<0.1,1.5\n0.35,2.5\n0.62,3.1\n", "y").schema
    assert schema.encode({"lead": "<0.1"}).points.item() == schema.encode(b"lead\n<0.1\n0.3\n").points[0] == 0.05
    assert schema.read(b"lead\n<0.1\n0.3\n").frame["lead"][0] == "<0.1"
    with pytest.raises(InputError, match="needs one number"):
        schema.find("lead").encode("<0.1")
