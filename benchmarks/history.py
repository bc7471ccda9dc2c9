"""A project with a long past, for benchmarks: its ledger is filled directly, and no job is run."""

import random
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import islice
from json import dumps
from pathlib import Path

from sqlalchemy import select

from lastgood.config.load import load
from lastgood.runner.project import Project
from lastgood.storage.ledger import schema

NIGHTLY, HOURLY, EVERY_MINUTE = "0 2 * * *", "0 * * * *", "* * * * *"
_STEPS = {NIGHTLY: timedelta(days=1), HOURLY: timedelta(hours=1), EVERY_MINUTE: timedelta(minutes=1)}
# Schedule -> how many jobs have it, and how many runs each has had: 200 jobs and a million runs.
SHAPES = {
    "mixed": {NIGHTLY: (150, 400), HOURLY: (40, 9600), EVERY_MINUTE: (10, 55_600)},
    "hourly": {HOURLY: (200, 5000)},
}
_ERRORS = [
    dumps({"kind": "transient", "reason": reason, "message": message, "retry_after": None, "rule": reason})
    for reason, message in (
        ("overloaded", "the service is overloaded (HTTP 529)"),
        ("network", "the connection failed: reset by peer"),
        ("timeout", "timed out after 60 min"),
    )
]
_RUN = (
    "INSERT INTO runs (id, job, slot, date, trigger, status, attempts, failures, created_at, started_at,"
    " finished_at, error, output, published, options, dirty, cancel)"
    " VALUES (?1, ?2, ?3, substr(?3, 1, 10), 'schedule', ?4, ?5, ?6, ?3, ?7, ?8, ?9,"
    " 'out/' || ?2 || '.txt', ?4 = 'succeeded', '{}', 0, 0)"
)
_ATTEMPT = (
    "INSERT INTO attempts (run, number, host, started_at, finished_at, error, usage, log)"
    " VALUES (?, ?, 'host', ?, ?, ?, ?, '')"
)


def fill(root: Path, shape: dict[str, tuple[int, int]] = SHAPES["mixed"], seed: int = 1) -> Project:
    """Write root/lastgood.toml and its SQLite ledger, with runs up to now.

    Jobs are named job-000 and so on, in the order of `shape`. Of the runs, 3% succeed on a retry, 1% fail and
    0.5% were missed; the last job has failed every time.
    """
    kinds = [(schedule, count) for schedule, (jobs, count) in shape.items() for _ in range(jobs)]
    jobs = {f"job-{number:03}": kind for number, kind in enumerate(kinds)}
    tables = [
        f'[jobs.{name}]\nschedule = "{schedule}"\ncommand = "date > $LASTGOOD_OUTPUT"\n'
        f'output = "out/{name}.txt"\n'
        for name, (schedule, _) in jobs.items()
    ]
    root.mkdir(parents=True, exist_ok=True)
    (root / "lastgood.toml").write_text("\n".join(['timezone = "UTC"\n', *tables]))
    project = Project(load(root / "lastgood.toml"))
    project.ledger.rows(select(schema.jobs))  # creates it
    rows = _rows(jobs, random.Random(seed))
    with closing(sqlite3.connect(project.config.state / "ledger.db")) as db, db:
        db.execute("PRAGMA synchronous = OFF")
        db.execute("PRAGMA cache_size = -200000")
        while batch := list(islice(rows, 20_000)):
            db.executemany(_RUN, [run for run, _ in batch])
            db.executemany(_ATTEMPT, [attempt for _, attempts in batch for attempt in attempts])
    return project


def _slots(jobs: dict[str, tuple[str, int]]) -> Iterator[tuple[datetime, list[str]]]:
    """In the order of time, so that a job's rows lie scattered as they do in a real ledger."""
    now, origin = datetime.now(UTC), datetime(2000, 1, 1, 2, tzinfo=UTC)
    due: dict[datetime, list[str]] = {}
    for schedule, count in dict.fromkeys(jobs.values()):
        step, names = _STEPS[schedule], [name for name in jobs if jobs[name] == (schedule, count)]
        last = now - (now - origin) % step
        for back in range(count):
            due.setdefault(last - back * step, []).extend(names)
    return iter(sorted(due.items()))


def _rows(jobs: dict[str, tuple[str, int]], chance: random.Random) -> Iterator[tuple[tuple, list[tuple]]]:
    run, broken = 0, max(jobs)
    for slot, names in _slots(jobs):
        start = f"{slot:%Y-%m-%d %H:%M}:00.000000"
        for name in names:
            run, luck = run + 1, 0 if name == broken else chance.random()
            end, error = f"{start[:17]}{chance.randrange(5, 20):02}.000000", chance.choice(_ERRORS)
            if luck < 0.01:
                status, errors = "failed", [error] * 3
            elif luck < 0.015:
                status, errors = "missed", []
            else:
                status, errors = "succeeded", [error, None] if luck < 0.045 else [None]
            usage = f'{{"requests": 1, "tokens_in": {run % 900}, "tokens_out": 80}}'
            outcome = status, len(errors), sum(map(bool, errors))
            yield (
                (run, name, start, *outcome, start if errors else None, end, errors[-1] if errors else None),
                [(run, number, start, end, one, usage) for number, one in enumerate(errors, 1)],
            )
