import datetime as dt
import io
import struct
import zipfile

import openpyxl
import pytest

from kennfeld import InputError, read_table
from kennfeld._table import as_table, limits

TRIALS = [["x", "y"], [1.5, 2], [2.5, 3]]


def workbook(change=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if change:
        change(book)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def test_titles_units_dates_and_late_text_in_a_sheet():
    rows = [[], [None, "Kiln 2"], [None, "Date", "Time", "feed", "grade"], [None, None, None, "t/h"]]
    rows += [[None, dt.date(2024, 3, 1), dt.time(i % 24), 1.234 + i, "A"] for i in range(400)]
    rows += [[None, dt.date(2024, 3, 2), dt.time(6), "Bad Input", 7], [None, "Total", None, 5]]
    table = as_table(workbook(log=rows))
    assert table.frame.columns == ["Date", "feed", "grade"]
    assert table.frame.row(0) == (dt.datetime(2024, 3, 1), 1.234, "A")
    assert table.frame.row(-1) == (dt.datetime(2024, 3, 2, 6), None, "7")
    assert (table.units, table.lines[0]) == ({"feed": "t/h"}, 5)


def test_the_first_sheet_with_a_table_is_read_and_named():
    content = workbook(empty=[], notes=[["Read me"], ["Version", 2]], trials=TRIALS, other=[["z", "w"], [7, 8]])
    table = as_table(content)
    assert table.frame.columns == ["x", "y"]
    assert "'trials'" in table.notes[0]
    assert read_table(content, sheet="Other ").columns == read_table(content, sheet=4).columns == ["z", "w"]
    with pytest.raises(InputError, match="Did you mean 'trials'"):
        read_table(content, sheet="trails")


def test_a_label_merged_down_holds_for_each_row():
    content = workbook(lambda book: book["s"].merge_cells("A2:A3"), s=[["lot", "y"], ["A", 1], [None, 2], ["B", 3]])
    assert read_table(content)["lot"].to_list() == ["A", "A", "B"]


def test_a_sheet_from_excel_4():
    def record(code, body):
        return struct.pack("<HH", code, len(body)) + body

    content = (
        record(0x409, struct.pack("<HHH", 0, 0x10, 0))
        + record(0x42, struct.pack("<H", 1252))
        + record(0x443, bytes(12))
    )
    for column, name in enumerate(b"xy"):
        content += record(0x204, struct.pack("<HHHHB", 0, column, 0, 1, name))
        content += record(0x203, struct.pack("<HHHd", 1, column, 0, column + 0.5))
    assert read_table(content + record(0xA, b"")).to_dicts() == [{"x": 0.5, "y": 1.5}]


def test_a_stray_cell_in_the_far_corner_is_refused_before_it_fills_the_memory():
    with pytest.raises(InputError, match="stray cells"):
        read_table(workbook(lambda book: book["s"].cell(1_000_000, 16_000, "x"), s=TRIALS))


def test_an_empty_formatted_cell_far_away_does_no_harm():
    content = workbook(lambda book: setattr(book["s"].cell(1_000_000, 16_000), "number_format", "0.0"), s=TRIALS)
    assert read_table(content).shape == (2, 2)


def test_a_workbook_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 5000)
    with pytest.raises(InputError, match="unpacked size"):
        read_table(workbook(s=TRIALS))


def test_damaged_workbooks_and_other_archives_are_refused():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as opened:
        opened.writestr("a.csv", "x,y\n1,2\n")
    for content in (workbook(s=TRIALS)[:900], archive.getvalue(), b"\xd0\xcf\x11\xe0" + bytes(600)):
        with pytest.raises(InputError, match="not a workbook"):
            read_table(content)
