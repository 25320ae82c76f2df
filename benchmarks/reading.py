"""Time the reader against polars alone, and the audit and the encoder by size.

python benchmarks/reading.py [read] [audit] [encode] [memory]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from kennfeld import read_table
from kennfeld._table import prepare


def numbers(rows: int, columns: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    return pl.DataFrame({f"x{j}": rng.normal(500, 100, rows).round(3) for j in range(columns)})


def best(job: Callable[[], object], repeats: int, calls: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        for _ in range(calls):
            job()
        times.append((time.perf_counter() - start) / calls)
    return min(times)


def read(folder: Path, rows: int = 1_000_000) -> None:
    """Polars alone is told the dialect."""
    plain = numbers(rows, 10)
    log = plain.select(
        pl.Series("at", np.datetime64("2024-01-01", "ms") + np.arange(rows) * 60_000),
        pl.Series("grade", np.random.default_rng(1).choice(["A", "B", "C"], rows)),
        *plain.columns[2:],
    )
    outage = plain.select(pl.when(pl.int_range(rows) % 5000 != 4999).then(pl.all()))
    commas = (pl.all() * 10).round(2).cast(pl.String).str.replace(".", ",", literal=True)
    thousands = plain.select(commas.str.replace(r"^(\d)(\d{3}),", "${1}.${2},"))
    german = {"separator": ";", "decimal_comma": True}
    cases = {
        "clean, numbers": (plain, {}, {}),
        "clean, with time and text": (log, {"datetime_format": "%Y-%m-%d %H:%M:%S"}, {"try_parse_dates": True}),
        "the same, if polars leaves the times as text": (log, {"datetime_format": "%Y-%m-%d %H:%M:%S"}, {}),
        "German, numbers": (plain, german, german),
        "German, with time and text": (
            log,
            german | {"datetime_format": "%d.%m.%Y %H:%M:%S", "line_terminator": "\r\n"},
            german | {"try_parse_dates": True},
        ),
        "thousands marks in 2 columns, text to polars": (plain.with_columns(thousands[:, :2]), german, german),
        "thousands marks in 9 columns, text to polars": (plain.with_columns(thousands[:, :9]), german, german),
        "status text in each column": (outage, {"null_value": "Bad Input"}, {"null_values": "Bad Input"}),
    }
    for name, (frame, writing, told) in cases.items():
        path = folder / "table.csv"
        frame.write_csv(path, **writing)
        assert read_table(path)["x9"].equals(frame["x9"])
        theirs, ours = best(lambda: pl.read_csv(path, **told), 5), best(lambda: read_table(path), 5)  # noqa: B023
        print(f"{name:46} polars {theirs:5.2f} s   kennfeld {ours:5.2f} s   {ours / theirs:4.1f} times")


def audit(folder: Path) -> None:
    for rows in (1000, 10_000, 100_000, 1_000_000):
        frame = numbers(rows, 10)
        print(f"prepare, {rows:9,} rows by 10: {1e3 * best(lambda: prepare(frame, 'x0'), 3):7.1f} ms")  # noqa: B023


def encode(folder: Path) -> None:
    frame = numbers(100_000, 10)
    schema = prepare(frame, "x0").schema
    rows = {"dict": frame.row(0, named=True), "polars": frame.head(1), "pandas": frame.head(1).to_pandas()}
    for name, row in rows.items():
        print(f"encode, one row from {name}: {1e6 * best(lambda: schema.encode(row), 5, 200):.0f} µs")  # noqa: B023
    print(f"encode, 100,000 rows: {1e3 * best(lambda: schema.encode(frame), 5):.1f} ms")


def memory(folder: Path) -> None:
    """In a process of its own, so that the peak is that of reading and auditing. Linux only."""
    numbers(1_000_000, 50).write_csv(path := folder / "large.csv")
    script = (
        "import sys, time; from kennfeld._table import prepare; start = time.perf_counter();"
        "prepare(sys.argv[1], 'x0'); peak = int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]);"
        "print(f'read and prepare, 1,000,000 rows by 50: {time.perf_counter() - start:.1f} s, {peak / 1024:.0f} MiB')"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (read, audit, encode, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), metavar="PART")
    with tempfile.TemporaryDirectory() as scratch:
        for chosen in parser.parse_args().parts:
            parts[chosen](Path(scratch))
