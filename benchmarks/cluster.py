"""A cluster on one machine, on a PostgreSQL that flushes to disk: python -m benchmarks.cluster"""

import os
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import event, select

from lastgood.runner.path import advance
from lastgood.runner.queue import enqueue
from lastgood.storage.ledger.rows import OPEN
from lastgood.storage.ledger.schema import runs
from tests.support.cluster import Cluster
from tests.support.postgres import Postgres

PLACES = 4  # the default of `workers`: attempts at a time on each worker
JOB = """[jobs.j{n}]\ncommand = 'sleep {wait}; echo $RANDOM > "$LASTGOOD_OUTPUT"'\noutput = "out/{n}.txt"\n"""


@contextmanager
def cluster(server: Postgres, jobs: int, wait: float) -> Iterator[Cluster]:
    with tempfile.TemporaryDirectory() as folder:
        site = Cluster(Path(folder) / "site", server.create())
        try:
            yield site.configure("".join(JOB.format(n=n, wait=wait) for n in range(jobs)))
        finally:
            site.close()


def finish(site: Cluster) -> None:
    while site.project.ledger.rows(select(runs.c.id).where(runs.c.status.in_(OPEN)).limit(1)):
        time.sleep(0.25)
    assert {run.status for run in site.runs()} == {"succeeded"}


def throughput(server: Postgres, workers: int, jobs: int, wait: float) -> float:
    """Runs a second, from the making of the first to the end of the last."""
    with cluster(server, jobs, wait) as site:
        for _ in range(workers):
            site.worker()
        enqueue.request(site.project, enqueue.Request(list(site.project.config.jobs)))
        finish(site)
        done = site.runs()
    return jobs / (max(run.finished_at for run in done) - min(run.created_at for run in done)).total_seconds()


def latency(server: Postgres) -> list[float]:
    """Milliseconds from making a run to its claim on an idle worker. The first also forks and connects."""
    with cluster(server, 1, 0) as site:
        site.worker()
        for _ in range(101):
            site.request("j0")
            finish(site)
        return [(run.started_at - run.created_at).total_seconds() * 1000 for run in site.runs()]


def turns(server: Postgres, jobs: int = 200) -> str:
    """A run's share of the writers' turn, its hand-off included."""
    with cluster(server, jobs, 0) as site, site.project.joined("worker"):
        begun, spans, trips = [], [], 0

        def sent(db: object, cursor: object, statement: str, *_: object) -> None:
            nonlocal trips
            if statement.startswith("BEGIN"):
                begun.append(time.perf_counter())
            trips += bool(begun)

        def returned(*_: object) -> None:  # to the pool, just after the commit
            if begun:
                spans.append(time.perf_counter() - begun.pop())

        event.listen(site.project.ledger.engine, "before_cursor_execute", sent)
        event.listen(site.project.ledger.engine, "checkin", returned)
        held = []
        for job in site.project.config.jobs:
            before = len(spans)
            advance(site.project, site.request(job))
            held.append(sum(spans[before:]) * 1000)
        needs = f"{len(spans) / jobs:.1f} transactions, {(trips + len(spans)) / jobs:.0f} round trips"
        return f"{needs}, median {statistics.median(held):.0f} ms, least {min(held):.0f} ms"


def takeover(server: Postgres) -> float:
    """Seconds from a host's death to the next attempt, with the default `dead_after`."""
    with cluster(server, 1, 600) as site:
        doomed = site.move_away(site.worker())
        site.wait(run := site.request("j0"), "running")
        site.worker()
        site.kill(doomed)
        died = site.project.now()
        while len(tried := site.attempts(run)) < 2:
            time.sleep(0.25)
        return float((tried[1].started_at - died).total_seconds())


def main() -> None:
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    with Postgres(durable=True) as server:
        for workers in (1, 2, 4):
            rate, most = throughput(server, workers, 40 * workers, wait=2), workers * PLACES / 2
            print(
                f"workers: {workers}, jobs that wait 2 s: {rate:.2f} runs/s ({rate / most:.0%} of {most:g})"
            )
        for jobs in (100, 1000):
            print(
                f"workers: 4, {jobs} jobs that end at once: {throughput(server, 4, jobs, wait=0):.1f} runs/s"
            )
        first, *rest = latency(server)
        median, p95 = statistics.median(rest), statistics.quantiles(rest, n=20)[-1]
        print(f"hand-off: median {median:.0f} ms, p95 {p95:.0f} ms, a worker's first {first:.0f} ms")
        print(f"writers' turn, for each run: {turns(server)}")
        print(f"takeover: {takeover(server):.0f} s")
    print(f"load {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
