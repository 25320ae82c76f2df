"""Text files as people and programs save them."""

import datetime as dt
import io

import numpy as np
import polars as pl
import pytest

from kennfeld import InputError, inspect, read_table
from kennfeld._table import as_table, prepare
from kennfeld._table.reading import blocks

CLEAN = {"flow": [1234.5, 5.5, -20.0], "heat": [3, 40, 500]}
ROWS = "1234.5,3\n5.5,40\n-20,500\n"


def read(text, /, **options):
    return read_table(text.encode(), **options).to_dict(as_series=False)


@pytest.mark.parametrize(
    "text",
    [
        "flow;heat\n1.234,5;3\n5,5;40\n-20;500\n",
        "flow\theat\n1 234,5\t3\n5,5\t40\n−20\t500\n",
        'flow,heat\n"1,234.5",3\n5.5,40\n(20),500\n',
        'flow,heat\n"1234,5",3\n"5,5",40\n20-,500\n',
        "flow,heat\n1234.5,3,\n5.5,40,\n-20,500,\n",
        " flow , heat \n 1234.5 , 3\n 5.5, 40 \n -20 ,500\n",
        "  flow   heat\n1234.5      3\n   5.5     40\n   -20    500\n",
        "# flow heat\n1.2345e+003 3.0\n5.5 4.0D+01\n-20 500\n",
        "flow;heat\n1234.5;3\n5,5;40\n-20;500\n",
        "flow,heat\n1234.5 kg,3%\n5.5 kg,40%\n-20 kg,500%\n",
        "sep=;\nflow;heat\n1234,5;3\n5,5;40\n-20;500\n",
        "flow,heat\r\r\n1234.5,3\r\r\n5.5,40\r\r\n-20,500\r\r\n\x1a",
        ",,,\n,flow,,heat\n,1234.5,,3\n,,,\n,5.5,,40\n,-20,,500\n",
        "flow,heat\n1234.5,3\nflow,heat\n5.5,40\n# pump changed, see log, page 2\n-20,500\n",
        f"Plant,North\nRows,3\nOperator:,7\nflow,heat\n{ROWS}",
        f"Plant,North\n\nflow,heat\n{ROWS}",
        "| flow | heat |\n|---|---|\n| 1234.5 | 3 |\n| 5.5 | 40 |\n| -20 | 500 |\n",
        f"flow,heat\n-,-\n{ROWS}",
        f"Inputs,Inputs\nflow,heat\nl/h,kW\n\n{ROWS}",
        f"flow,heat\n{ROWS}Total,543\n",
        f"flow,heat\n{ROWS}\nPrinted by the lab system\n",
    ],
)
def test_a_messy_file_gives_the_numbers_of_its_clean_twin(text):
    assert read(text) == CLEAN


def test_units_and_line_numbers_are_those_of_the_file():
    table = as_table('Trial\n\nnote,flow,T [°C]\n,[l/h],\n"two\nlines",1.5,20\n\nplain,2.5,21\n'.encode("cp1252"))
    assert table.units == {"flow": "l/h", "T [°C]": "°C"}
    assert table.lines.tolist() == [5, 8]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("1.5,2\n3,4\n", ["column 1", "column 2"]),
        ("A,1.5,2\nB,3,4\n", ["column 1", "column 2", "column 3"]),
        ("Made by hand, in May\n\n 1.5 2 3\n 4 5 6\n", ["column 1", "column 2", "column 3"]),
        ("T,V,A\n1,2,3\n", ["T", "V", "A"]),
        ("Bench 2\nT,V,A\n1,2,3\n", ["T", "V", "A"]),
        (",x\n0,1.5\n1,2.5\n", ["column 1", "x"]),
        ("400,410,420,fat\n0.1,0.2,0.3,5\n0.2,0.3,0.4,6\n", ["400", "410", "420", "fat"]),
        ("id,400,410,420\na,0.1,0.2,0.3\nb,0.2,0.3,0.4\n", ["id", "400", "410", "420"]),
        ("x,x,y\n1,2,3\n", ["x", "x_2", "y"]),
        ("in,,out,\nT,p,T,q\n1,2,3,4\n", ["in T", "p", "out T", "q"]),
        ('"x" "y"\n"1" 0.5 2\n"2" 0.7 3\n', ["column 1", "x", "y"]),
        ("feed rate   top temp\n1.5         20\n", ["feed rate", "top temp"]),
        ("stamp flow\n2024-01-01 10:00 1.5\n2024-01-01 11:00 2.5\n", ["stamp", "flow"]),
        ("base,solvent\nKOH,water\nNaOH,ethyl acetate\n", ["base", "solvent"]),
        ("#,x,y\n1,5,\n2,6,\n", ["#", "x", "y"]),
        ("Plant,North\nRows,3\n\nkind,y\nA,1\nB,2\nC,3\n", ["kind", "y"]),
        ("x,y\nabc,2\n1,2\n", ["x", "y"]),
        ("TI101,FI102\ndeg C,Nm3/h\n1,2\n", ["TI101", "FI102"]),
        ("dose,viscosity,shade\nphr,Mooney,dE\n1.5,2,3\n2.5,3,4\n", ["dose", "viscosity", "shade"]),
    ],
)
def test_the_header_is_found(text, names):
    assert list(read(text)) == names


@pytest.mark.parametrize(
    "first", ["A,Bad Input,Bad Input", "A,broken,", "B,,", "A,broken,7", "C,sensor off,sensor off"]
)
def test_a_first_row_without_values_is_not_taken_for_the_header(first):
    table = read(f"line,x,y\n{first}\n" + "".join(f"A,{i}.5,{i}\n" for i in range(9)))
    assert list(table) == ["line", "x", "y"]
    assert table["x"][:2] == [None, 0.5]


@pytest.mark.parametrize(
    "footer", ["Total,12,7.5", ",12,7.5", "Mean,3,1.88\nMax,6,3", "* measured by hand,,", "Summe:,,7.5"]
)
def test_totals_and_footnotes_are_skipped_and_counted(footer):
    table = as_table(f"who,x,y\nAnn,1,0.5\nBo,2,1.5\nAnn,3,2.5\nBo,6,3\n{footer}\n".encode())
    assert table.frame["x"].to_list() == [1, 2, 3, 6]
    assert "line" in table.notes[-1]


@pytest.mark.parametrize("last", ["Max,5,1", "Average,9,9", ",4,4", "Cy,,"])
def test_a_last_row_that_only_resembles_a_total_stays(last):
    assert len(read(f"who,x,y\nAnn,1,0.5\nBo,2,1.5\nAnn,3,2.5\nBo,6,3\n{last}\n")["x"]) == 5


def test_status_text_is_missing_and_counted_by_column():
    cells = ["1.5", "Bad Input", "I/O Timeout", "#N/A", "Calc Failed", "2.5", "[-11059] No Good Data", "lost"]
    table = as_table(
        ("i,x,pump\n" + "".join(f"{i},{c},{'on' if i else 'Bad Input'}\n" for i, c in enumerate(cells))).encode()
    )
    assert table.frame["x"].to_list() == [1.5, None, None, None, None, 2.5, None, None]
    assert table.frame["pump"].to_list() == [None] + ["on"] * 7
    assert "'x' has text in place of a value in 6 cells" in table.notes[0]
    assert "lines 3-6, 8-9" in table.notes[0]


@pytest.mark.parametrize(
    "levels",
    [["None", "NA", "01"], ["01", "02", "10"], ["304", "316", "316L"], ["1:10", "1:20", "1:50"], ["1A", "2A", "3A"]],
)
def test_levels_survive(levels):
    assert read("x,kind\n" + "".join(f"{i},{level}\n" for i, level in enumerate(levels * 4)))["kind"] == levels * 4


def test_levels_that_differ_in_case_or_spaces_are_one_unless_overruled():
    text = "x,metal\n1,Co\n2, Co \n3,CO\n"
    assert read(text)["metal"] == ["Co", "Co", "Co"]
    assert read(text, text=["metal", "x"]) == {"x": ["1", "2", "3"], "metal": ["Co", "Co", "CO"]}


def test_long_ids_keep_every_digit():
    assert read("id,code,x\n9007199254740993,12345678901234567890123,1\n") == {
        "id": [9007199254740993],
        "code": ["12345678901234567890123"],
        "x": [1],
    }


def test_a_stray_quote_swallows_no_rows():
    assert read('pipe,x\n2" steel,1\nplain,2\n3" steel,3\n')["pipe"] == ['2" steel', "plain", '3" steel']


def test_doubtful_numbers_are_settled_by_other_columns_or_the_option():
    assert read("a;b\n1.200;5,5\n3.400;6\n")["a"] == [1200, 3400]
    assert read("a;b\n1.200;0.125\n3.400;6\n")["a"] == [1.2, 3.4]
    assert read("a,b\n1.200,5\n3.400,6\n")["a"] == [1.2, 3.4]
    assert read("a;b\n1.200;5\n3.400;6\n", decimal=",")["a"] == [1200, 3400]
    assert read("a;b\n1,200;5\n3,400;6\n", decimal=",")["a"] == [1.2, 3.4]
    assert read("a;b\n1,200;5\n3,400;6\n", decimal=".")["a"] == [1200, 3400]


SIDE_BY_SIDE = "time,a,,time,b\n2024-01-01,1,,2024-02-01,3\n2024-01-02,2,,,\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a;b\n1.200;5\n3.400;6\n", r"'1.200' in column 'a', line 2.*--decimal"),
        ('a,b\n7,5\n"3,400",6\n', r"'3,400' in column 'a', line 3.*--decimal"),
        ("a;b;c\n1.200;5,5;0.5\n3.400;6,5;0.7\n", r"'1.200' in column 'a'"),
        ("day,x\n01/02/2024,1\n03/02/2024,2\n", r"'01/02/2024' in column 'day', line 2.*--dayfirst"),
        ("day,x\n13/02/2024,1\n02/14/2024,2\n", r"'02/14/2024' in column 'day', line 3"),
        (SIDE_BY_SIDE, r"2 tables side by side.*column 4.*--table"),
        ("a,b\n1,2\n3,4\n\nc,d\n5,6\n", r"Line 5 looks like the header of a second table"),
        ("a,b\n1,5,2\n3,5,4\n", r"Line 2 has more cells"),
        ("a b c\n1 2 3\n4 5\n6 7 8\n", r"Line 3 does not have 3 cells"),
        ('a,b\n1,x\n2,"y\n3,z\n', r"line 3.*quote"),
        ("", "empty"),
        ("%PDF-1.7", "not a CSV"),
        ("<html><table>", "HTML"),
    ],
)
def test_doubt_is_refused_with_its_place_and_remedy(text, words):
    with pytest.raises(InputError, match=words):
        read(text)


def test_options_settle_the_layout():
    assert read(SIDE_BY_SIDE, table=2) == {"time": [dt.date(2024, 2, 1)], "b": [3]}
    assert list(read(SIDE_BY_SIDE, table=0)) == ["time", "a", "time_2", "b"]
    assert read("1,2\n3,4\n", header=1) == {"1": [3], "2": [4]}
    assert read("a,1\nb,2\n", header=0) == {"column 1": ["a", "b"], "column 2": [1, 2]}
    assert read("a~b\n1~2\n", delimiter="~") == {"a": [1], "b": [2]}
    assert read_table("x,citta\n1,Łódź\n".encode("cp1250"), encoding="cp1250")["citta"][0] == "Łódź"


@pytest.mark.parametrize(
    "options",
    [
        {"decimal": ";"},
        {"header": 9},
        {"header": -1},
        {"table": 3},
        {"sheet": "A"},
        {"encoding": "zip"},
        {"delimiter": "ab"},
        {"sheat": 1},
        {"text": "c"},
        {"period": "1h"},
    ],
)
def test_a_wrong_option_is_refused(options):
    with pytest.raises(InputError):
        read("a,b\n1,2\n", **options)


def test_paths_bytes_and_open_files_read_alike(file, tmp_path):
    path = file(f"flow,heat\n{ROWS}", "a [1].CSV")
    for source in (path, str(path), io.BytesIO(path.read_bytes()), io.StringIO(path.read_text())):
        assert read_table(source).to_dict(as_series=False) == CLEAN
    pl.DataFrame(CLEAN).write_parquet(path)
    assert read_table(path).to_dict(as_series=False) == CLEAN
    for source, words in (
        (tmp_path / "none.csv", "no file"),
        (tmp_path, "folder"),
        (path.read_bytes()[:-9], "damaged"),
    ):
        with pytest.raises(InputError, match=words):
            read_table(source)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("size", [20_000, 1 << 20])
def test_what_comes_late_in_a_long_file_is_read_as_at_its_start(monkeypatch, encoding, size):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", size)
    rows = [[f"{i},25", f"{i}", '"a\nb"' if i % 97 == 0 else "c", f"{i % 3}"] for i in range(6000)]
    rows[3000][0], rows[4000][1], rows[5000][2], rows[5500][3] = "Bad Input", "4.000", "ü", "3B"
    table = as_table(("x;n;t;grade\r\n" + "".join(";".join(row) + "\r\n" for row in rows)).encode(encoding))
    assert table.frame["x"].to_list() == [None if i == 3000 else i + 0.25 for i in range(6000)]
    assert table.frame["n"].to_list() == list(range(6000))
    assert table.frame["t"][5000] == "ü"
    assert table.frame["grade"].to_list() == [row[3] for row in rows]
    assert table.lines[-1] == 6001 + len(range(0, 6000, 97))
    assert "line 3033" in table.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        ",".join(["a"] * 5001) + "\n" + ",".join(["1"] * 5001),
        f"a,b\n1,{'x' * 40_000}\n",
        f"a,b\n1,{'x' * 200_000}\n",
        "1" * (40 << 20),
    ],
    ids=["columns", "cell", "very long cell", "line"],
)
def test_sizes_past_the_limits_are_refused(text):
    with pytest.raises(InputError, match="limit"):
        read(text)


def test_subtotals_are_told_from_a_level_of_that_name_by_their_sums():
    assert read("lot,x\nA,1\nA,3\nA Total,4\nB,1\nB,2\nB Total,3\nGrand Total,7\n")["x"] == [1, 3, 1, 2]
    assert read("oil,x\nShell,1\nBP,3\nTotal,5\nBP,1\nTotal,2\n")["x"] == [1, 3, 5, 1, 2]


def test_a_long_outage_at_the_start_does_not_hide_the_units():
    table = as_table(("at,x\n,kg\n" + "2024-01-01,Bad Input\n" * 400 + "2024-01-02,1.5\n").encode())
    assert (table.units, table.frame["x"].drop_nulls().to_list()) == ({"x": "kg"}, [1.5])


@pytest.mark.parametrize("late", ["7.5,plain", "Bad Input,plain", "7.5,ü", ""])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_a_file_that_starts_clean_reads_the_same_mapped_as_in_blocks(file, monkeypatch, late, encoding):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 80_000)
    content = ("\nTitle\n\nx,kind\n" + "0.5,plain\n" * 2000 + f"{late}\n8.5,last\n\n").encode(encoding)
    mapped, split = as_table(file(content)), as_table(content)
    assert mapped.frame.equals(split.frame)
    assert (mapped.lines[-1], mapped.notes) == (2006, split.notes)


@pytest.mark.parametrize(
    "rows", ['A,1,2\n",2,3\n",3,4\nB,4,5\n', '1,2,A\n2,3,"\n3,4,"\n4,5,B\n', 'A,1,2\nB,2","', '1,A,2\n2, ",3\n3, ",4']
)
def test_a_lone_quote_swallows_no_rows(rows, file, capfd):
    with pytest.raises(InputError, match="line 3"):
        read_table(file(f"a,b,c\n{rows}"))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("cell", ["42.5 R", "12.5 ± 0.2", "Thu Mar 14 06:00:00 2024"])
def test_spaces_in_cells_do_not_outvote_a_header_with_commas(cell):
    assert read(f"kind,y\n{cell},1\n{cell},2\n") == {"kind": [cell, cell], "y": [1, 2]}


@pytest.mark.parametrize("text", ["a;b\n1,500;2\n950;5\n12,250;5\n", "a,b\n1.500,2\n950,5\n12.250,5\n"])
def test_what_looks_like_thousands_is_not_taken_for_decimals(text):
    with pytest.raises(InputError, match="ambiguous"):
        read(text)


@pytest.mark.parametrize(
    "footer", ["Average,4.67,5.67\nStd Dev,2.52,2.52\nCV %,54,44", "Total / Average,14,5.67", "Ø,4.67,5.67"]
)
def test_a_closing_block_of_statistics_is_skipped(footer):
    assert read(f"sample,b,y\nS1,2,3\nS2,5,6\nS3,7,8\n{footer}\n")["sample"] == ["S1", "S2", "S3"]


def test_a_date_written_once_a_day_holds_for_its_times():
    text = "Date;Time;y\nDo, 14.03.24;06:00;1\n;07:00;2\nFr, 15.03.24;06:00;3\n;07:00;4\n"
    assert read(text)["Date"] == [dt.datetime(2024, 3, day, hour) for day in (14, 15) for hour in (6, 7)]


def test_tags_with_their_own_times_are_not_one_table():
    rows = "14.03.2024 06:00;1;14.03.2024 06:00;2\n14.03.2024 06:01;1;14.03.2024 07:00;2\n"
    with pytest.raises(InputError, match="side by side"):
        read("T1 Time;T1 ValueY;P1 Time;P1 ValueY\n" + rows)
    assert len(read("Start time;T;End time;y\n" + rows)) == 4


@pytest.mark.parametrize("name", ["S", ""])
def test_a_specification_above_the_data_is_skipped(name):
    rows = "".join(f"{name}{i},{i + 1},{2 * i}\n" for i in range(1, 6))
    assert read(f"sample,b,y\nLSL,1,2\nTarget,5,5\nUSL,9,9\n{rows}")["b"] == [2, 3, 4, 5, 6]
    assert read("case,b,y\nTarget,5,5\nMax,9,9\n")["b"] == [5, 9]


@pytest.mark.parametrize(("delimiter", "mark", "unit"), [(",", ".", ""), (";", ",", ""), (";", ",", " mg/l")])
@pytest.mark.parametrize("repeats", [1, 500])
def test_lab_results_beyond_a_limit_stay_low_or_high(delimiter, mark, unit, repeats):
    cells = {"<0.1": 0.05, "0.25": 0.25, "< 0.2": 0.1, "7.5": 7.5, ">100": 100, "≤0.5": 0.25, "<LOD": 0, "n.d.": None}
    typed = [cell.replace(".", mark) + unit if cell[-1].isdigit() else cell for cell in cells] * repeats
    text = f"lead{delimiter}zinc\n" + "".join(f"{cell}{delimiter}{cell}\n" for cell in typed)
    for source in (text.encode(), read_table(text.encode())):
        assert as_table(source).frame.rows() == [(value, value) for value in cells.values()] * repeats
    assert f"'lead' is beyond a limit of measurement in {5 * repeats:,} cells" in " ".join(inspect(text.encode()).notes)


def test_a_column_that_is_mostly_below_its_limit_is_still_numbers():
    rows = [f"{row % 7},{row / 100 if row % 10 == 9 else '<0.04'}" for row in range(60)]
    assert read_table("\n".join(["dose,lead", *rows]).encode())["lead"][8:11].to_list() == [0.02, 0.09, 0.02]


@pytest.mark.parametrize("levels", [["<10", "10-20", ">20"], ["<5", ">5"], ["1", "2", ">2"]])
def test_classes_of_size_stay_levels(levels):
    text = "<45,>90,size\n" + "".join(f"{row}.5,{row % 4},{size}\n" for row, size in enumerate(levels * 4))
    frame = read_table(text.encode())
    assert frame.columns == ["<45", ">90", "size"] and frame["size"].to_list() == levels * 4


@pytest.mark.parametrize("digits", [1, 12])
@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize("below", [(), (np.std,), (np.min, np.max)])
def test_an_unlabelled_mean_is_no_observation(digits, labelled, below):
    values = np.random.default_rng(0).uniform(10, 90, (20, 3)).round(1)
    rows = [*values, *(statistic(values, axis=0).round(digits) for statistic in (np.mean, *below))]
    lines = [";".join(["AB"[i % 2] * (i < 20)] * labelled + list(map(str, row))) for i, row in enumerate(rows)]
    frame = read_table("\n".join(["line;" * labelled + "a;b;c", *lines]).replace(".", ",").encode())
    assert np.array_equal(frame.select("a", "b", "c"), values)


def test_a_centre_point_that_happens_to_give_the_mean_is_an_observation():
    text = b"heat,time,dose,yield\n150,10,100,60\n250,10,300,70\n150,90,300,50\n250,90,100,80\n200,50,200,65\n"
    assert read_table(text).height == 5


@pytest.mark.parametrize(("delimiter", "cell"), [(";", "<LOQ (0,1)"), (",", "< lod(0.1)"), (";", "<BG (<0,1)")])
def test_a_named_limit_with_its_value_is_read_as_half_of_it(delimiter, cell):
    assert (
        read(f"a{delimiter}b\n" + "".join(f"{i}{delimiter}{i}\n" for i in range(20)) + f"7{delimiter}{cell}\n")["b"][-1]
        == 0.05
    )


MIXTURE = [(100, 0, 0), (0, 100, 0), (0, 0, 100), (50, 50, 0), (50, 0, 50), (0, 50, 50)]
MIXTURE += [(66.7, 16.7, 16.7), (16.7, 66.7, 16.7), (16.7, 16.7, 66.7), (33.3, 33.3, 33.3)]
GRID = [(a / 100, b + 0.5) for a in range(125, 185, 10) for b in range(10, 70, 10)] + [(1.5, 35.5)]


def as_file(rows, names="abcd"):
    return "\n".join(",".join(map(str, row)) for row in [names[: len(rows[0])], *rows]).encode()


@pytest.mark.parametrize("design", [MIXTURE, GRID])
def test_a_design_keeps_its_centre_point_even_where_the_response_is_straight(design):
    rows = [(*row, round(7.13 * row[0] + 1.37 * row[1], 2)) for row in design[:-1]]
    mean = np.mean(rows, axis=0)[-1]
    assert read_table(as_file(design)).height == len(design)
    assert read_table(as_file([*rows, (*design[-1], mean.round(2))])).height == len(design)


def test_a_mean_to_all_digits_under_a_design_is_no_centre_point(rng):
    rows = [(*row, round(rng.normal(50, 5), 1)) for row in GRID[:-1]]
    assert read_table(as_file([*rows, (*GRID[-1], np.mean(rows, axis=0)[-1])])).height == len(rows)


@pytest.mark.parametrize(("label", "statistic"), [("", np.mean), ("", np.sum), ("Average", np.mean), ("Max", np.max)])
def test_rows_that_await_an_answer_are_never_guessed_away(rng, label, statistic):
    values = rng.uniform(10, 90, (20, 3)).round(1)
    content = as_file([*(("AB"[i % 2], *row) for i, row in enumerate(values)), (label, *statistic(values, axis=0))])
    schema = prepare(content, "d", inputs=["b", "c"]).schema
    assert (read_table(content).height, len(schema.encode(content).points)) == (20, 21)
