"""A large CSV report against the engine writing the same rows directly.

    python benchmarks/csv_report.py [ROWS] [--repeats N]

Each figure is a whole process, the best of the repeats. "direct" ends with an fsync, as a publish does.
"report" is the job kind alone: the staged file, with its guard against formulas. "run" is `lastgood run`,
which goes on to validate, archive and publish it. A tenth of the rows shows whether memory is flat.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SQL = """SELECT number AS id, toDateTime(1700000000 + number) AS at,
    ['frontend', 'backend', 'cart'][1 + number % 3] AS service,
    concat('GET /item/', toString(intHash32(number))) AS operation, intHash32(number) / 1000 AS ms
FROM numbers({rows})"""

DIRECT = """
import os, sys, chdb
chdb.query(sys.argv[1] + " INTO OUTFILE 'out.csv' FORMAT CSVWithNames")
os.fsync(os.open("out.csv", os.O_RDONLY))
"""
REPORT = """
import os
from datetime import UTC, datetime
from pathlib import Path
from lastgood import Run
from lastgood.config.load import load
from lastgood.jobs.report.produce import produce
now = datetime.now(UTC)
produce(Run(1, 1, "big", now, now.date(), Path("out.csv"), load(Path("lastgood.toml"))))
os.fsync(os.open("out.csv", os.O_RDONLY))
"""


def cpu_of_children() -> float:
    return os.times().children_user + os.times().children_system


def measure(arguments: list[str], sql: str, rows: int) -> tuple[float, float, float]:
    """Seconds, CPU seconds, and the peak memory of the largest process in MiB."""
    import psutil

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "lastgood.toml").write_text(
            f'[clickhouse.default]\n[jobs.big]\noutput = "out.csv"\nsql = """{sql}"""\n'
        )
        os.sync()
        started, spent, peak = time.perf_counter(), cpu_of_children(), 0
        quiet = subprocess.DEVNULL
        process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=quiet, stderr=quiet)
        while process.poll() is None:
            try:
                root = psutil.Process(process.pid)
                peak = max(peak, *(one.memory_info().rss for one in [root, *root.children(recursive=True)]))
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.05)
        seconds = time.perf_counter() - started
        if process.returncode:
            sys.exit(f"{arguments} failed with status {process.returncode}")
        with Path(folder, "out.csv").open("rb") as file:
            lines = sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b""))
        if lines != rows + 1:
            sys.exit(f"{arguments} wrote {lines:,} lines for {rows:,} rows")
    return seconds, cpu_of_children() - spent, peak / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="?", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    for rows in (options.rows // 10, options.rows):
        sql = SQL.format(rows=rows)
        ways = {
            "direct": ["-c", DIRECT, sql],
            "report": ["-c", REPORT],
            "run": ["-m", "lastgood", "run", "big"],
        }
        found: dict[str, list[tuple[float, float, float]]] = {way: [] for way in ways}
        for _ in range(options.repeats):  # in turns, so that other load falls on all alike
            for way, arguments in ways.items():
                found[way].append(measure(arguments, sql, rows))
        for way, tries in found.items():
            (seconds, cpu, memory), direct = min(tries), min(found["direct"])
            print(
                f"{rows:>12,} rows  {way:7} {seconds:6.2f} s {seconds / direct[0]:5.2f}x  "
                f"CPU {cpu:6.2f} s {cpu / direct[1]:5.2f}x  {memory:5.0f} MiB",
                flush=True,
            )


if __name__ == "__main__":
    main()
