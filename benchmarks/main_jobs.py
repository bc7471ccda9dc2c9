"""Reports, prompts and trivial runs, each beside a plain script in benchmarks/plain that does the same work.

    python -m benchmarks.main_jobs [reports|one_report|prompts|trivial|members ...] [--size N] [--repeats N]

Each figure is a whole process in a new folder, the best of the repeats, which take turns. lastgood has
its default settings. CPU is that of the process and all below it, without the servers'. Memory is the peak of
the largest process.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks import rig
from tests.support.clickhouse_server import PASSWORD, USER, ClickHouseServer
from tests.support.model_server import ModelServer

ORDERS = """CREATE TABLE orders ENGINE = MergeTree ORDER BY customer AS
SELECT number % 1000 AS customer, concat('Product ', toString(intHash32(number) % 12)) AS product,
    intHash64(number) % 10000 / 100 AS amount
FROM numbers(200000)"""
SQL = """SELECT product, round(sum(amount), 2) AS revenue, count() AS orders
FROM orders WHERE customer = {item:Int64} GROUP BY product ORDER BY revenue DESC"""
TRIVIAL = 'def write(run):\n    return f"Run {run.id} is done.\\n"\n'
# A child's peak memory starts from its parent's, so a small process stands between.
_METER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
sys.exit(status)
"""


@dataclass(frozen=True)
class Way:
    arguments: list[str]  # Python's
    outputs: int
    toml: str = ""


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    cpu: float
    mebibytes: float


def script(name, *arguments, count):
    return Way([str(rig.ROOT / "benchmarks/plain" / name), *map(str, arguments), str(count)], count)


def as_jobs(head, keys, suffix, count):
    jobs = [f'j{n} = {{ params = {{ item = {n} }}, output = "out/{n}{suffix}" }}' for n in range(count)]
    toml = "\n".join([head, "[defaults]", 'schedule = "0 0 * * *"', keys, "[jobs]", *jobs])
    return Way(["-m", "lastgood", "run", *(f"j{n}" for n in range(count))], count, toml)


def as_members(head, keys, suffix, count):
    lines = [
        head,
        "[jobs.each]",
        keys,
        f"for_each = {list(range(count))}",
        f'output = "out/{{item}}{suffix}"',
    ]
    return Way(["-m", "lastgood", "run", "each"], count, "\n".join(lines))


def prepare(way, folder):
    (folder / "lastgood.toml").write_text(f'timezone = "UTC"\n{way.toml}\n')
    (folder / "trivial.py").write_text(TRIVIAL)
    if way.toml:  # the ledger is made once in a project's life
        subprocess.run(
            [sys.executable, "-m", "lastgood", "runs"], cwd=folder, capture_output=True, check=True
        )


def measure(way):
    with tempfile.TemporaryDirectory() as folder:
        prepare(way, Path(folder))
        os.sync()
        command = [sys.executable, "-c", _METER, sys.executable, *way.arguments]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:]
        made = [path for path in Path(folder, "out").iterdir() if path.stat().st_size]
        assert len(made) == way.outputs, done.stderr[-3000:]
        assert all("<svg" in path.read_text() for path in made if path.suffix == ".html")
    return Cost(*map(float, done.stdout.split()))


def compare(title, ways, repeats):
    """Against the first, for each output."""
    tries = [{name: measure(way) for name, way in ways.items()} for _ in range(repeats)]
    best = {name: min(one[name] for one in tries) for name in ways}
    first = next(iter(ways))
    print(title)
    for name, cost in best.items():
        scale = ways[name].outputs / ways[first].outputs
        ratio, cpu_ratio = cost.seconds / best[first].seconds / scale, cost.cpu / best[first].cpu / scale
        print(
            f"  {name:14} {cost.seconds:6.2f} s {ratio:5.2f}x ({1 / ratio:4.0%} of its rate)  "
            f"CPU {cost.cpu:6.2f} s {cpu_ratio:5.2f}x  {cost.mebibytes:4.0f} MiB",
            flush=True,
        )


def report_ways(server, count):
    work = (server.toml(), f"sql = {json.dumps(SQL)}", ".html", count)
    plain = script("reports.py", server.port, USER, PASSWORD, SQL, count=count)
    return {"script": plain, "jobs": as_jobs(*work), "members": as_members(*work)}


def reports(size, repeats):
    with ClickHouseServer(ORDERS) as server:
        compare(f"{size} HTML reports from a server", report_ways(server, size), repeats)


def one_report(size, repeats):
    with ClickHouseServer(ORDERS) as server:
        ways = report_ways(server, 1)
        compare("One report", {"script": ways["script"], "job": ways["jobs"]}, repeats * 3)


def prompts(size, repeats):
    with ModelServer("Nothing of note happened today.") as server:
        work = (server.toml(), 'prompt = "Write a note on topic {{ params.item }}."', ".md", size)
        ways = {"script": script("prompts.py", server.base_url, count=size), "jobs": as_jobs(*work)}
        compare(f"{size} prompts to a model that answers at once", ways, repeats)


def trivial(size, repeats):
    count = size * 10
    jobs = as_jobs("", 'call = "trivial:write"', ".txt", count)
    compare(f"{count} trivial runs", {"bare loop": script("forks.py", count=count), "jobs": jobs}, repeats)


def members(size, repeats):
    ways = {f"{n} members": as_members("", 'call = "trivial:write"', ".txt", n) for n in (size, size * 10)}
    compare("Trivial members", ways, repeats)


PARTS = {part.__name__: part for part in (reports, one_report, prompts, trivial, members)}


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument(
        "--size", type=int, default=100, help="reports and prompts; ten times as many trivial runs"
    )
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args(arguments)
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    for name in options.parts or PARTS:
        PARTS[name](options.size, options.repeats)


if __name__ == "__main__":
    main(sys.argv[1:])
