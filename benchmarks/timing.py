"""What the timing benchmarks share: a clock, a generated table, commands and a server, and the peak of memory."""

import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

KENNFELD = [sys.executable, "-m", "kennfeld"]


def timed(job, repeats=1):
    """The median seconds, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), result


def table(rows, columns):
    """Inputs x0, x1 and so on, of which the first three shape y."""
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({f"x{j}": rng.normal(size=rows).round(4) for j in range(columns)})
    x0, x1, x2 = (pl.col(f"x{j}") for j in range(3))
    return frame.with_columns(y=(2 * x0).sin() + x1 * x2 - 0.3 * x1**2 + 0.2 * rng.normal(size=rows))


def peak_megabytes(process="self"):
    """The most memory that a process has held, or 0 once it has ended. Linux only.

    `getrusage` will not do, since a child starts with the peak of its parent.
    """
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0.0


def run(folder, line):
    """Run a command to its end, and return its peak of memory. Exit status 3 is a verdict, and no failure."""
    peak, quiet = 0.0, subprocess.DEVNULL
    with subprocess.Popen([*KENNFELD, *line.split()], cwd=folder, stdout=quiet, stderr=subprocess.PIPE) as process:
        while process.poll() is None:
            peak = max(peak, peak_megabytes(process.pid))
            time.sleep(0.005)
        assert process.returncode in (0, 3), process.stderr.read()
    return peak


@contextmanager
def serving(*arguments):
    """Start `kennfeld serve` on a free port. Yield its address and its process id."""
    command = [*KENNFELD, "serve", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[0] for line in server.stderr if (found := re.search(r"http://\S+", line))), server.pid
        finally:
            server.terminate()


def markdown(header, rows):
    return "\n".join("| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *rows])
