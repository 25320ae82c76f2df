"""One table, written in many dialects by code that shares nothing with the reader, reads back the same."""

import csv
import datetime as dt
import io
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kennfeld import InputError, read_table
from kennfeld._table import as_table

NAMES = ["stamp", "feed rate", "Temperatur_°", "supplier", "cycles", "yield"]
UNITS = ["", "kg/h", "°C", "", "-", "%"]
SUPPLIERS = ["Müller", "North, East", "None", "NA", "a;b", 'the "best"', "O'Hara"]
STAMPS = [
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M",
    "%d.%m.%Y %H:%M",
    "%d/%m/%y %H:%M",
    "%m/%d/%Y %I:%M %p",
    "%d-%b-%y %H:%M",
]
TITLES = [
    [],
    ["Line 4 export", ""],
    ["Plant: North; unit 2, east", "Exported 2024-03-01", ""],
    ["# made by logger v1.2"],
]


def table(seed, height):
    draw = random.Random(seed)
    return [
        [
            dt.datetime(2024, 1, 13, 5, 30) + dt.timedelta(hours=7 * i),
            round(draw.uniform(900, 20_000), 2),
            round(draw.uniform(-40, 80), 1) + 0.05,
            draw.choice(SUPPLIERS),
            draw.randint(0, 3_000_000),
            round(draw.random(), 3),
        ]
        for i in range(height)
    ]


def spell(value, decimal, thousands, stamp):
    if isinstance(value, dt.datetime):
        return value.strftime(stamp)
    if isinstance(value, str):
        return value
    return format(round(value, 6), ",").translate({ord(","): thousands, ord("."): decimal})


dialects = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t| "),
        "marks": st.sampled_from([(".", ""), (",", ""), (".", ","), (",", "."), (",", "\xa0"), (".", "'")]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le"]),
        "newline": st.sampled_from(["\n", "\r\n", "\r"]),
        "stamp": st.sampled_from(STAMPS),
        "title": st.sampled_from(TITLES),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "extras": st.sets(st.sampled_from(["units", "trailing", "blank", "totals", "status", "no final newline"])),
        "columns": st.sets(st.integers(0, 5), min_size=1).map(lambda chosen: sorted(chosen | {1})),
    }
)


@settings(max_examples=250, derandomize=True, deadline=None, database=None)
@given(dialects, st.integers(0, 1000), st.sampled_from([1, 3, 12, 40]))
def test_every_dialect_gives_the_same_values(tmp_path_factory, dialect, seed, height):
    rows, columns, extras = table(seed, height), dialect["columns"], dialect["extras"]
    spaced = dialect["delimiter"] == " "
    lines = [NAMES, *([[unit or "-" * spaced for unit in UNITS]] if "units" in extras else [])]
    lines += [[spell(value, *dialect["marks"], dialect["stamp"]) for value in row] for row in rows]
    if "status" in extras and height > 3:
        rows[2][1], lines[2 - height][1] = None, "I/O Timeout"
    if "totals" in extras and not spaced and columns[0] == 0:
        lines.append(["Total", spell(sum(row[1] or 0 for row in rows), *dialect["marks"], ""), "", "", "", ""])
    lines = [[line[i] for i in columns] + [""] * ("trailing" in extras) for line in lines]
    if "blank" in extras:
        lines.insert(-1, [])
    text = io.StringIO()
    text.writelines(line + dialect["newline"] for line in dialect["title"])
    quoting = csv.QUOTE_MINIMAL if spaced else dialect["quoting"]
    csv.writer(text, delimiter=dialect["delimiter"], lineterminator=dialect["newline"], quoting=quoting).writerows(
        lines
    )
    content = text.getvalue().rstrip("\r\n") if "no final newline" in extras else text.getvalue()

    path = tmp_path_factory.getbasetemp() / "dialect.csv"
    path.write_bytes(content.encode(dialect["encoding"]))
    frame = read_table(path)

    assert frame.columns == [NAMES[i] for i in columns], content
    expected = [[pytest.approx(row[i]) if isinstance(row[i], float) else row[i] for i in columns] for row in rows]
    assert list(map(list, frame.rows())) == expected, content


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([*',,;;\t"" \n\n\n\r.-:#%\0é', "1", "20", "300", "a", "b", "kg", "Total", "1/2/24", "NA"]))
)
def test_any_text_is_read_with_a_line_for_each_row_or_refused(pieces):
    try:
        read = as_table("".join(pieces).encode())
    except InputError as error:
        assert str(error).endswith((".", "?"))
    else:
        assert len(read.lines) == read.frame.height
        assert list(read.lines) == sorted(set(read.lines))
