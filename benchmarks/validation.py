"""What validating a large output costs, against one pass of its format's usual reader.

    python benchmarks/validation.py [--megabytes 1000] [SUFFIX ...]

Each figure is a process of its own: its CPU time, imports included, and its peak memory.
"""

import argparse
import gzip
import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

VALIDATE = "from lastgood.resilience.checks.validate import Path, validate\nvalidate(Path(name))"
READERS = {
    "bin": "file = open(name, 'rb')\nwhile file.read(1 << 20): pass",
    "gz": "import gzip\nfile = gzip.open(name)\nwhile file.read(1 << 20): pass",
    "archive": "import gzip\nfile = gzip.open(name)\nwhile file.read(1 << 20): pass",
    "sqlite": "import sqlite3\nfor row in sqlite3.connect(name).execute('SELECT * FROM t'): pass",
    "csv": "import csv\nfor row in csv.reader(open(name, newline='')): pass",
    "jsonl": "import json\nfor line in open(name): json.loads(line)",
    "json": "import ijson\nfor row in ijson.items(open(name, 'rb'), 'item'): pass",
}


def write(path, megabytes):
    """That much content, before any compression."""
    draw = random.Random(0)
    rows = [
        [n, "2027-03-02 02:30:00", f"GET /item/{draw.getrandbits(40)}, page 1", draw.random()]
        for n in range(10_000)
    ]
    if path.suffix == ".sqlite":
        return write_database(path, rows, megabytes)
    keyed = [json.dumps(dict(zip(("id", "at", "operation", "ms"), row, strict=True))) for row in rows]
    table = "".join('{},{},"{}",{}\n'.format(*row) for row in rows)
    start, block, end = {
        ".jsonl": ("", "\n".join(keyed) + "\n", ""),
        ".json": ("[", ",".join(keyed) + ",", "{}]"),
    }.get(path.suffix, ("id,at,operation,ms\n", table, ""))
    pack = gzip.compress if path.suffix in (".gz", ".archive") else bytes
    packed = pack(block.encode())
    with path.open("wb") as file:
        file.writelines(
            [pack(start.encode()), *[packed] * (megabytes * 10**6 // len(block)), pack(end.encode())]
        )


def write_database(path, rows, megabytes):
    db = sqlite3.connect(path)
    db.executescript("CREATE TABLE t (id, at, operation, ms); CREATE INDEX i ON t (at)")
    while path.stat().st_size < megabytes * 10**6:
        db.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", rows)
        db.commit()
    db.close()


def cost(code, path):
    # The peak is read from inside: the kernel's own figure would include this parent's, from before the exec.
    peak = "import re\nprint(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
    before = os.times()
    said = subprocess.check_output([sys.executable, "-c", f"name = {str(path)!r}\n{code}\n{peak}"])
    return f"{sum(os.times()[2:4]) - sum(before[2:4]):.2f} s, {int(said) / 1024:.0f} MiB"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suffixes", nargs="*", default=list(READERS))
    parser.add_argument("--megabytes", type=int, default=1000)
    options = parser.parse_args()
    for suffix in options.suffixes:
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, f"output.{suffix}"), options.megabytes)
            print(
                f"{suffix}: validate {cost(VALIDATE, path)}; reader {cost(READERS[suffix], path)}", flush=True
            )


if __name__ == "__main__":
    main()
