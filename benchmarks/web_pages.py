"""Time each page over HTTP: python -m benchmarks.web_pages [FOLDER]

First with 200 jobs and a million runs. Then the pages that grow with one job's rows, nights or members:
at a tenth of the usual size, and at ten times. The projects are built in FOLDER [a temporary one], and used
again if they are there. Exits with 1 if the median of a page is over 100 ms, or over 1 s at ten times.
"""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil
from msgspec import structs

from benchmarks.history import SHAPES, fill
from lastgood.config.load import load
from lastgood.review.runs import find_run
from lastgood.runner import holds
from lastgood.runner.claim import log_path
from lastgood.runner.project import Project
from lastgood.runner.queue import enqueue
from lastgood.series import Series
from lastgood.storage.archive import Stored
from lastgood.storage.ledger import listings, runs, standing, versions
from lastgood.storage.ledger.history import accept

TARGET, REPEATS = 0.1, 15
EXTRA = """
[jobs.chatty]
command = "echo the needle; seq -f 'line %g of a job that prints far too much' 300000"

[jobs.table]
command = '(echo id,amount; seq -f "%g,5" 20000; echo "0,$LASTGOOD_RUN_ID") > $LASTGOOD_OUTPUT'
output = "table.csv"
approval = "publish"
"""
USUAL_ROWS, USUAL_NIGHTS, USUAL_MEMBERS = 20_000, 30, 100
SCALES = {"a tenth": (0.1, TARGET), "ten times": (10, 10 * TARGET)}  # the factor, and the target
# Each night, one order in a hundred has another amount, and the oldest gives way to a new one.
GROWING = """
timezone = "UTC"

[jobs.orders]
command = '''awk -v run=$LASTGOOD_RUN_ID 'BEGIN {{
  print "id,shop,day,items,amount"
  for (id = run; id < run + {rows}; id++)
    print id ",shop " id % 40 ",2027-03-01," id % 7 "," (id % 100 ? id % 500 : run) ".50"
}}' > "$LASTGOOD_OUTPUT"'''
output = "orders.csv"
approval = "publish"

[jobs.nightly]
schedule = "0 0 * * *"
command = '(echo id,amount; seq -f "%g,5" 200) > "$LASTGOOD_OUTPUT"'
output = "nightly/{{date}}.csv"
validate.unusual = "allow"

[jobs.customers]
for_each = {members}
command = 'date > "$LASTGOOD_OUTPUT"'
output = "customers/{{item}}.txt"
"""


def lastgood(project: Project, *arguments: str) -> list[str]:
    return [sys.executable, "-m", "lastgood", *arguments, "--config", str(project.config.file)]


def add_versions(project: Project) -> None:
    """Thirty for each job, in the ledger only, and the newest at its destination."""
    project.config.path("out").mkdir()
    newest = {job: listings.recent(project.ledger, Series(job), 30)[::-1] for job in project.config.jobs}
    with project.ledger.write() as db:
        for job, found in newest.items():
            for run in found:
                stored = Stored(str(run.id), "0" * 64, 1000 + run.id % 99)
                new = versions.NewVersion(Series(job), "run", True, run.slot, run.slot, run.output, run.id)
                version = versions.add(db, stored, new)
                accept(db, version, "published", run.output, run.slot)
            standing.place(db, version, run.output, run.slot, None, run.slot)
            project.config.path(run.output).touch()


def prepare(root: Path, shape: str) -> Project:
    """The long history, and real runs for a log at the size cap, a version and a held output."""
    if not (root / "table.csv").exists():
        project = fill(root, SHAPES[shape])
        add_versions(project)
        with project.config.file.open("a") as file:
            file.write(EXTRA)
        for line in ("run chatty table", "approve 1", "run table"):
            subprocess.run(lastgood(project, *line.split()), capture_output=True, check=False)
    return Project(load(root / "lastgood.toml"))


def prepare_growing(root: Path, factor: float) -> Project:
    """Real runs: a held table, a job with many nights, and a job with many members."""
    file = root / "lastgood.toml"
    if file.exists():
        return Project(load(file))
    root.mkdir(parents=True)
    members = list(range(round(USUAL_MEMBERS * factor)))
    file.write_text(GROWING.format(rows=round(USUAL_ROWS * factor), members=members))
    project = Project(load(file))
    first = project.now().date() - timedelta(round(USUAL_NIGHTS * factor) - 1)
    for line in ("run orders", "approve 1", "run orders", f"run nightly --from {first}", "run customers"):
        subprocess.run(lastgood(project, *line.split()), capture_output=True, check=False)
    return project


@contextmanager
def served(project: Project) -> Iterator[tuple[httpx.Client, psutil.Process]]:
    with subprocess.Popen(
        lastgood(project, "web", "--port", "0", "--json"), stdout=subprocess.PIPE
    ) as server:
        try:
            link, token = json.loads(server.stdout.readline())["url"].split("?token=")
            headers = {"Authorization": f"Bearer {token}"}
            with httpx.Client(
                base_url=link, headers=headers, follow_redirects=True, trust_env=False, timeout=60
            ) as client:
                client.get("/healthz").raise_for_status()
                yield client, psutil.Process(server.pid)
        finally:
            server.terminate()


def pages(project: Project) -> dict[str, str]:
    chatty, held = find_run(project, "chatty"), holds.waiting(project)[0]
    assert (project.config.state / log_path(chatty, 1)).stat().st_size > 0.9 * project.config.jobs[
        "chatty"
    ].max_log
    night = (project.now() - timedelta(days=3)).date()
    old = listings.recent(project.ledger, Series("job-198"), 4000)[-1]
    return {
        "overview": "/",
        "job, the first": "/jobs/job-000",
        "job, the most frequent": "/jobs/job-198",
        "job, always failing": "/jobs/job-199",
        "a night's runs": f"/jobs/job-198/nights/{night}",
        "history, far back": f"/jobs/job-198/runs?before={old.id}",
        "run": f"/runs/{find_run(project, 'job-199').id}",
        "run, log at the cap": f"/runs/{chatty.id}",
        "  searched to its start": f"/runs/{chatty.id}?q=needle",
        "  errors only": f"/runs/{chatty.id}?level=error",
        "decisions, with a diff": "/decisions",
        "version, 20,000 rows": f"/versions/{versions.listing(project.ledger, Series('table'))[-1].id}",
        "diff": f"/versions/{held.version}/diff",
        "metrics": "/metrics",
    }


def growing_pages(project: Project) -> dict[str, str]:
    [held], lead = holds.waiting(project), find_run(project, "customers")
    assert lead.status == find_run(project, "nightly").status == "succeeded"
    return {
        "diff": f"/versions/{held.version}/diff",
        "decisions, with that diff": "/decisions",
        "job, with history charts": "/jobs/nightly",
        "job, with members": "/jobs/customers",
        "members": "/jobs/customers/members",
        "one member": "/jobs/customers:1",
        "run, with members": f"/runs/{lead.id}",
        "overview": "/",
        "metrics": "/metrics",
    }


def measure(
    client: httpx.Client,
    server: psutil.Process,
    label: str,
    url: str,
    between: Callable[[], None] | None = None,
) -> float:
    times, spent = [], sum(server.cpu_times()[:4])
    for _ in range(REPEATS):
        if between:
            between()
        start = time.perf_counter()
        size = len(client.get(url).raise_for_status().content)
        times.append(time.perf_counter() - start)
    cpu, median = (sum(server.cpu_times()[:4]) - spent) / REPEATS, statistics.median(times)
    print(
        f"  {label:28}" + "".join(f"{1000 * x:8.0f}" for x in (median, times[0], cpu)) + f"{size / 1000:8.0f}"
    )
    return median


def new_night(project: Project) -> None:
    """A new run of every job, so that the grid has something to catch up on."""
    with project.ledger.write() as db:
        for name in (name for name in project.config.jobs if name.startswith("job-")):
            new = enqueue.new_run(project, Series(name), project.now(), "manual")
            runs.change(db, runs.add(db, structs.replace(new, status="succeeded")).id, attempts=1)


def heading(title: str) -> None:
    heads = "".join(f"{head:>8}" for head in ("median", "first", "CPU", "kB"))
    print(f"{title:30}{heads}   (ms; load {psutil.getloadavg()[0]:.1f})")


def time_long_history(root: Path, shape: str) -> float:
    """The slowest median."""
    project = prepare(root, shape)
    heading(shape)
    with served(project) as (client, server):
        medians = [measure(client, server, *page) for page in pages(project).items()]
        medians.append(measure(client, server, "overview, after new runs", "/", lambda: new_night(project)))
        print(f"  the server's memory: {server.memory_info().rss / 2**20:.0f} MiB")
    return max(medians)


def time_growing(root: Path, scale: str, factor: float) -> float:
    """The slowest median."""
    project = prepare_growing(root, factor)
    heading(scale)
    with served(project) as (client, server):
        return max(measure(client, server, *page) for page in growing_pages(project).items())


def main(folder: Path) -> int:
    met = [time_long_history(folder / shape, shape) <= TARGET for shape in SHAPES]
    for scale, (factor, target) in SCALES.items():
        met.append(time_growing(folder / scale, scale, factor) <= target)
    return int(not all(met))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        sys.exit(main(Path(sys.argv[1] if sys.argv[1:] else scratch).absolute()))
