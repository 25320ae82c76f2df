import datetime as dt

import numpy as np
import pytest

from kennfeld import InputError, read_table
from kennfeld._table import as_table, prepare

MOMENT = dt.datetime(2024, 3, 14, 18, 5)


def column(cells, name="when", **options):
    return read_table((f"{name};x\n" + "".join(f"{cell};1\n" for cell in cells)).encode(), **options)[name].to_list()


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-03-14T18:05:00.000", "2024/03/14 18:05", "14.03.2024 18:05:00", "14.3.24 18:05", "14/03/2024 18.05.00"),
        *(
            "3/14/2024 6:05 PM",
            "3/14/24, 6:05:00\u202fpm",
            "14-Mar-24 18:05:00",
            "14MAR2024:18:05:00",
            "14 March 2024 18:05",
        ),
        *(
            "Thu, Mar 14, 2024 6:05PM",
            "14. März 2024 18:05 Uhr",
            "20240314T180500",
            "2024-03-14 18:05:00,000",
            " 2024-03-14  18:05",
        ),
    ],
)
def test_usual_spellings(cell):
    assert column([cell]) == [MOMENT]


@pytest.mark.parametrize(
    "cell", ["2024-03-14T18:05:00Z", "2024-03-14 19:05+01:00", "2024-03-14 13:05:00 -0500", "14.03.2024 19:05 CET"]
)
def test_offsets_become_utc(cell):
    assert column([cell]) == [MOMENT.replace(tzinfo=dt.UTC)]


@pytest.mark.parametrize("cell", ["45365.75347", "1710439500", "1710439500000"])
def test_counted_dates_need_a_telling_name(cell):
    assert column([cell], "timestamp") == [MOMENT]
    assert column([cell], "pressure") == [float(cell)]


@pytest.mark.parametrize("clock", ["18:05", "18.05.00", "6:05:00 PM"])
def test_a_date_and_a_time_are_joined(clock):
    table = as_table(f"Date;Time;x;y\n14/03/2024;{clock};1;5\n15/03/2024;{clock};2;6\n".encode())
    assert table.frame.row(0) == (MOMENT, 1, 5)
    assert prepare(table, "y", time="time").schema.time == "Date"


def test_the_end_of_a_day_is_the_start_of_the_next():
    assert read_table(b"Datum;Zeit;x\n31.12.2024;23:00;1\n31.12.2024;24:00;2\n")["Datum"][1] == dt.datetime(2025, 1, 1)


def test_one_order_holds_for_the_whole_column():
    assert column(["01/02/2024"] * 400 + ["01/13/2024"])[0] == dt.date(2024, 1, 2)
    assert column(["01/02/2024"] * 400 + ["13/01/2024"])[0] == dt.date(2024, 2, 1)
    assert column(["01/02/2024"], dayfirst=False) == [dt.date(2024, 1, 2)]
    assert column(["01.02.2024"]) == [dt.date(2024, 2, 1)]
    with pytest.raises(InputError, match="line 3"):
        column(["01/02/2024", "01/13/2024"], dayfirst=True)


@pytest.mark.parametrize("spelling", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"])
def test_a_log_of_days_1_to_12_is_read_so_that_it_runs_on(spelling):
    moments = [dt.datetime(2024, 3, 1) + dt.timedelta(hours=6 * i) for i in range(40)]
    assert column([moment.strftime(spelling) for moment in moments]) == moments


@pytest.mark.parametrize("minutes", [15, 60])
@pytest.mark.parametrize("newest_first", [False, True])
def test_the_repeated_autumn_hour_is_not_shuffled(minutes, newest_first, rng):
    start, change = dt.datetime(2024, 10, 26, 12), dt.datetime(2024, 10, 27, 3)
    true = [start + dt.timedelta(minutes=minutes * i) for i in range(100)]
    local = [moment - dt.timedelta(hours=moment >= change) for moment in true]
    way = slice(None, None, -1 if newest_first else 1)
    y = rng.normal(size=100)
    history = prepare({"when": local[way], "x": rng.normal(size=100), "y": y[way]}, "y")
    assert history.outcomes[:, 0].tolist() == y.tolist()
    assert (np.diff(history.time) == 60 * minutes).all()
    assert "clock" in [finding.kind for finding in history.findings]
