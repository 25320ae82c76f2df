import csv
import datetime as dt

import openpyxl
import pandas as pd
import polars as pl
import pytest

from kennfeld import InputError, read_table
from kennfeld._table import write_table, writer

RISKY = ["=1+1", "+SUM(A1)", "-2+3", "@x", "{=A1}", "<r><t>a</t></r>", "http://example.org"]
FRAME = pl.DataFrame(
    {
        "at": [dt.datetime(2024, 1, 2, 3, 4, 5), None],
        "x": [-1.25, None],
        "n": [2**60 + 1, 3],
        "kind": ["=a, b", "ü"],
        "known": [True, False],
    }
)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".XLSX", ".parquet"])
def test_what_is_written_reads_back(tmp_path, suffix):
    write_table(FRAME, path := tmp_path / f"out{suffix}")
    assert read_table(path).rows() == FRAME.rows()
    assert list(tmp_path.iterdir()) == [path]


def test_text_never_becomes_a_formula(tmp_path):
    frame = pl.DataFrame({"=name": RISKY}).with_columns(level=pl.col("=name").cast(pl.Categorical), x=-1.5)
    write_table(frame, tmp_path / "out.xlsx")
    cells = [row[0] for row in openpyxl.load_workbook(tmp_path / "out.xlsx").active]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in ["=name", *RISKY]]
    write_table(frame, tmp_path / "out.csv")
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row[:2])
    assert rows[1][2] == "-1.5"


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_parts_may_differ_in_type(tmp_path, suffix):
    parts = [{"x": [1], "t": [5], "z": pl.Series([None], dtype=pl.String)}, {"x": [2.5], "t": ["5B"], "z": [7.5]}]
    write_table(map(pl.DataFrame, parts), path := tmp_path / f"out{suffix}")
    assert read_table(path).rows() == [(1, "5", None), (2.5, "5B", 7.5)]


def test_a_refused_table_leaves_the_old_file(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "_EXCEL_ROWS", 3)
    (path := tmp_path / "out.xlsx").write_text("old")
    with pytest.raises(InputError, match="Write CSV or Parquet"):
        write_table(iter([FRAME, FRAME]), path)
    with pytest.raises(InputError, match="must end in"):
        write_table(FRAME, tmp_path / "out.xls")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
@pytest.mark.parametrize(("name", "last"), [("T", "b"), ("T [°C]", "b"), ("T", "Müller")])
def test_text_beyond_ascii_gets_the_mark_that_excel_needs(tmp_path, suffix, name, last):
    path, parts = tmp_path / f"out{suffix}", [pl.DataFrame({name: [1], "by": [who]}) for who in ("a", last)]
    write_table(iter(parts), path)
    separator, whole = "," if suffix == ".csv" else "\t", pl.concat(parts)
    assert path.read_bytes().startswith(b"\xef\xbb\xbf") != (name + last).isascii()
    assert pl.read_csv(path, separator=separator).equals(whole) and read_table(path).equals(whole)
    assert pd.read_csv(path, sep=separator).to_dict("list") == whole.to_dict(as_series=False)
    assert list(tmp_path.iterdir()) == [path]
