"""The other commands and job kinds, at a usual size and at ten times that. Models are loopback stand-ins.

    python -m benchmarks.ten_times [CASE...]

Each case sets up a project and yields its steps in order. A step is a whole process, timed once.
"""

import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks import rig
from tests.support.judge_server import faithful
from tests.support.model_server import ModelServer
from tests.support.postgres import Postgres, missing

LASTGOOD = str(Path(sys.executable).with_name("lastgood"))
REVIEW = [("versions", "versions a"), ("diff", "diff a"), ("verify", "verify"), ("restore", "restore a")]
# Both SQLite and PostgreSQL take this.
ORDERS = """CREATE TABLE orders AS
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {size})
SELECT n AS id, 'Customer ' || (n % 997) AS customer, n % 10000 / 100.0 AS amount FROM numbers"""


def configure(folder, text):
    (folder / "lastgood.toml").write_text(f'timezone = "UTC"\n{text}')


def backfill(nights):
    return f"run a --from {datetime.now(UTC).date() - timedelta(nights - 1)}"


def files(folder, size=300):
    (folder / "job.py").write_text(
        f"def a(run):\n  for n in range({size}):\n"
        "    (run.output / f'{n}.csv').write_text('k,v\\n' + f'{n},{run.id * (n % 10 == 0)}\\n' * 100)\n"
    )
    configure(folder, '[jobs.a]\ncall = "job:a"\noutput = "out/"')
    yield from [("run", "run a"), ("run again", "run a"), *REVIEW]


def rows(folder, size=100_000):
    script = f'(echo k,v; seq {size} | sed "s/$/,1/; 0~1000s/$/$LASTGOOD_RUN_ID/") > out.csv'
    configure(folder, f"[jobs.a]\ncommand = '{script}'\noutput = 'out.csv'\nin_place = true")
    yield from [("run", "run a"), ("run again", "run a"), *REVIEW]


def nights(folder, size=30):
    job = "command = 'seq 100 > $LASTGOOD_OUTPUT'\noutput = 'out.txt'\nappend = true\nschedule = '@daily'"
    configure(folder, f"[jobs.a]\n{job}\n[jobs.b]\nafter = ['a']\ncommand = 'true'")
    yield "run --from", backfill(size)
    yield from [("runs", "runs --limit 0"), ("verify", "verify")]


def lines(folder, size=5_000):
    configure(folder, f"[jobs.a]\ncommand = 'seq {size}'")
    yield from [("run", "run a"), ("logs", "logs a")]


def jobs(folder, size=25):
    (folder / "crontab").write_text("".join(f"{n % 60} {n % 24} * * * echo {n}\n" for n in range(size)))
    yield "init --crontab", "init --crontab crontab"
    yield from [("check", "check"), ("run --all", "run --all"), ("status", "status")]


def table(folder, size=1_000):
    (folder / "t.csv").write_text("k,v\n" + "".join(f"key {n % size},{n}\n" for n in range(100 * size)))
    with ModelServer("The total is {v.total_of_rows}.") as server:
        job = "sql = 'SELECT k, sum(v) AS v FROM t GROUP BY k ORDER BY v DESC'\nsummary = 'Well?'"
        configure(
            folder,
            f"clickhouse.default.tables.t = 't.csv'\n{server.toml()}\n[jobs.a]\n{job}\noutput = 'a.html'",
        )
        yield from [("run", "run a"), ("run again", "run a"), ("check", "check")]


def memory(folder, size=100_000):
    (folder / "out.md").write_text("a lesson.\n" * (size // 10))
    with ModelServer("One more.") as server:
        job = "prompt = 'So far: {{ previous }}'\noutput = 'out.md'\nappend = true"
        configure(folder, f"{server.toml()}\n[jobs.a]\n{job}")
        yield "run", "run a"


def items(folder, size=500):
    (folder / "in.csv").write_text(
        "text,predicted\n" + "".join(f"Order {n} came,good\n" for n in range(size))
    )
    with ModelServer(faithful) as server:
        judge = "judge = { input = 'in.csv', criteria = 'Is it right?' }\noutput = 'out.jsonl'"
        configure(folder, f"{server.toml()}\n[jobs.a]\n{judge}")
        yield from [("run", "run a"), ("run again", "run a")]


def orders_in_sqlite(folder, size):
    with closing(sqlite3.connect(folder / "shop.db")) as db:
        db.execute(ORDERS.format(size=size))
    return "sqlite:///shop.db"


def report_on_orders(folder, url, output):
    job = f"db = 'shop'\nsql = 'SELECT * FROM orders'\noutput = '{output}'"
    configure(folder, f"db.shop.url = '{url}'\n[jobs.a]\n{job}")
    yield from [("run", "run a"), ("run again", "run a")]


def workbook(folder, size=5_000):
    yield from report_on_orders(folder, orders_in_sqlite(folder, size), "a.xlsx")
    yield "diff", "diff a"


def sqlite(folder, size=50_000):
    yield from report_on_orders(folder, orders_in_sqlite(folder, size), "a.csv")


def postgres(folder, size=50_000):
    with Postgres() as server:
        server.execute(ORDERS.format(size=size))
        yield from report_on_orders(folder, server.url(), "a.csv")


def members(folder, size=20):
    job = "command = 'seq 100 > $LASTGOOD_OUTPUT'\noutput = 'out/{item}.txt'"
    configure(folder, f"[jobs.a]\n{job}\nfor_each = {list(range(size))}")
    yield from [("run", "run a"), ("status", "status"), ("verify", "verify")]


def offsite(folder, size=20):
    job = "command = 'seq $LASTGOOD_RUN_ID 20000 > $LASTGOOD_OUTPUT'\noutput = 'out/{date}.txt'"
    configure(folder, f"offsite.url = 'disk'\n[jobs.a]\n{job}\nschedule = '@daily'\nkeep = {size}")
    yield "run --from", backfill(size)
    yield "verify", "verify"
    shutil.rmtree(folder / ".lastgood")
    shutil.rmtree(folder / "out")
    yield from [("recover", "recover"), ("restore", "restore a --date today")]


def profiles(folder, size=20):
    (folder / "job.py").write_text(
        "def a(run):\n"
        "  return [{'id': n, 'shop': f's{n % 7}', 'sum': n * run.id % 101} for n in range(1000 + run.id % 9)]"
    )
    job = f"call = 'job:a'\noutput = 'out.jsonl'\nschedule = '@daily'\nkeep = {size}"
    configure(folder, f"[jobs.a]\n{job}\nvalidate.unusual = 'tell'")
    yield "run --from", backfill(size)
    yield from [("run again", "run a"), ("status", "status"), ("versions", "versions a")]


CASES = {
    files: "A folder of files",
    rows: "Rows of a CSV file, in place",
    nights: "Nights of an append job and its dependant",
    lines: "Lines printed",
    jobs: "Lines of a crontab",
    table: "Rows of an HTML report with a summary, from 100 times as many",
    memory: "Bytes that a prompt job reads and appends to",
    items: "Items judged",
    workbook: "Rows of an Excel report",
    sqlite: "Rows of a CSV report from SQLite",
    members: "Members of a job",
    offsite: "Versions, with an off-site copy in a folder",
    profiles: "Nights of a table, each compared with the profiles of those before",
    # Last, since its driver makes this process larger, and a child's peak memory starts from its parent's.
    postgres: "Rows of a CSV report from PostgreSQL",
}


def measure(folder, command):
    """The time, the CPU time, and the peak memory of the largest process."""
    arguments = command.split()
    with (folder / "processes.log").open("w") as log:
        started = time.perf_counter()
        process = subprocess.Popen([LASTGOOD, *arguments], cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, (folder / "processes.log").read_text()[-2000:]
    seconds, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    return f"{seconds:.2f} s, CPU {cpu:.2f} s, {usage.ru_maxrss / 1024:.0f} MiB"


def main(only=()):
    for case, title in CASES.items():
        if only and case.__name__ not in only:
            continue
        if case is postgres and missing():
            print(f"{title}: left out, as {missing()}")
            continue
        usual, found = case.__defaults__[0], {}
        for size in (usual, 10 * usual):
            folder = rig.fresh("ten-times")
            for step, command in case(folder, size):
                found.setdefault(step, []).append(measure(folder, command))
        print(f"{title}: {usual:,} and {10 * usual:,}")
        for step, figures in found.items():
            print(f"  {step:15} {figures[0]:32} {figures[1]}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
