"""Time and weigh `lastgood diff` on large outputs: python -m benchmarks.diff [ROWS]

Each case publishes two nights, and runs the command with its output going to a file. Exits with 1 if a
summary is wrong, or if a case takes over 250 MiB, or over 60 s of CPU for a million rows.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.rig import machine
from lastgood.config.load import load
from lastgood.review.diff.notice import summary
from lastgood.runner.project import Project
from lastgood.storage.ledger import versions

SECONDS, MEBIBYTES, FILES = 60, 250, 10_000
COLUMNS = ("id", "day", "customer", "region", "quantity", "amount")
JOB = """
[jobs.a]
command = 'if test -d next; then cp -r next/. $LASTGOOD_OUTPUT; else mv next $LASTGOOD_OUTPUT; fi'
output = "{}"
validate.unusual = "allow"
"""


def orders(rows, every=0, shuffled=False):
    """With `every`, each such row has another amount."""
    for place in range(rows):
        n = place * 999_983 % rows if shuffled else place  # a prime, so each row comes once
        cents = "99" if every and n % every == 0 else "50"
        yield (
            n,
            f"2027-01-{n % 28 + 1:02}",
            f"customer {n * 7919 % 50_000}",
            "NESW"[n % 4],
            n % 9,
            f"{n % 997}.{cents}",
        )


def write_csv(path, rows):
    with path.open("w") as file:
        file.write(",".join(COLUMNS) + "\n")
        file.writelines(",".join(map(str, row)) + "\n" for row in rows)


def write_lines(path, rows):
    with path.open("w") as file:
        file.writelines(json.dumps(dict(zip(COLUMNS, row, strict=True))) + "\n" for row in rows)


def write_folder(path, every):
    for n in range(FILES):
        (path / str(n % 100)).mkdir(parents=True, exist_ok=True)
        (path / str(n % 100) / f"{n}.txt").write_text(
            f"file {n}\n" + "more\n" * bool(every and n % every == 0)
        )


def cases(rows):
    """The label, the output, how it is written, the two nights, and the right summary."""
    few = f"{len(range(0, rows, 1000)):,} changed"
    yield "CSV, 0.1% changed", "out.csv", write_csv, orders(rows), orders(rows, 1000), few
    yield "CSV, 0.1% changed, shuffled", "out.csv", write_csv, orders(rows), orders(rows, 1000, True), few
    yield "CSV, every row changed", "out.csv", write_csv, orders(rows), orders(rows, 1), f"{rows:,} changed"
    yield "JSON Lines, 0.1%, shuffled", "out.jsonl", write_lines, orders(rows), orders(rows, 1000, True), few
    yield "10,000 files, 1% changed", "out/", write_folder, 0, 100, "100 files changed"


def lastgood(root, *arguments):
    """CPU seconds and peak MiB. What it printed is in the file `said`."""
    with (root / "said").open("w") as said:
        command = [sys.executable, "-m", "lastgood", *arguments]
        process = subprocess.Popen(command, cwd=root, stdout=said, stderr=said)
        _, process.returncode, used = os.wait4(process.pid, 0)
    assert process.returncode == 0, (root / "said").read_text()[-2000:]
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def main(rows):
    print(f"{machine()}; {rows:,} rows\n{'':30}{'CPU s':>8}{'MiB':>8}{'notice s':>10}")
    fine = True
    for label, output, write, old, new, expected in cases(rows):
        with TemporaryDirectory() as scratch:
            root = Path(scratch)
            (root / "lastgood.toml").write_text(JOB.format(output))
            for content in (old, new):
                write(root / "next", content)
                lastgood(root, "run", "a")
            seconds, peak = lastgood(root, "diff", "a")
            with (root / "said").open() as said:
                right = [next(said), next(said)][1].strip() == expected
            project, started = Project(load(root / "lastgood.toml")), time.perf_counter()
            summary(project, versions.get(project.ledger, 2))
            notice = time.perf_counter() - started
        print(
            f"{label:30}{seconds:8.1f}{peak:8.0f}{notice:10.1f}{'' if right else '  wrong summary'}",
            flush=True,
        )
        fine &= right and seconds <= SECONDS * max(1, rows / 1e6) and peak <= MEBIBYTES
    return int(not fine)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000))
