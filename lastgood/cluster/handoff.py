"""The queue mirrors the plan: one entry for each run that could start now.

An entry is only an invitation. The claim decides who runs, so a stale or repeated one does no harm, and
waits, retries and order stay in the ledger.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import cast

from procrastinate.jobs import Job as Entry
from procrastinate.jobs import Status
from sqlalchemy import Connection

from lastgood.cluster.engine import procrastinate, result
from lastgood.config.config import Config
from lastgood.runner.queue.plan import Plan
from lastgood.storage.ledger.connection import Record


@dataclass(frozen=True)
class Difference:
    add: Sequence[Entry]
    withdraw: Sequence[Entry]  # not taken yet, and not ready any more
    stalled: Sequence[Entry]  # taken by a worker that is gone

    def __bool__(self) -> bool:
        return bool(self.add or self.withdraw or self.stalled)


def run_of(entry: Entry) -> int:
    return cast(int, entry.task_kwargs["run"])


def difference(config: Config, plan: Plan, entries: Sequence[Entry]) -> Difference:
    wanted = {(run.id, config.jobs[run.job].queue): run for run in plan.ready}
    withdraw, stalled, handed = [], [], set()
    for entry in entries:
        # A job that this host does not know may be new on another.
        unwanted = (run_of(entry), entry.queue) not in wanted and entry.task_kwargs["job"] in config.jobs
        if entry.status == "todo" and unwanted:
            withdraw.append(entry)
        elif entry.status == "doing" and entry.worker_id is None:
            stalled.append(entry)
        else:
            handed.add((run_of(entry), entry.task_kwargs["attempts"]))
    # A retry need not wait for a dead worker to give up the entry of the attempt before.
    add = [_entry(run, queue) for (_, queue), run in wanted.items() if (run.id, run.attempts) not in handed]
    return Difference(add, withdraw, stalled)


def _entry(run: Record, queue: str) -> Entry:
    facts = {"run": run.id, "job": run.job, "attempts": run.attempts}
    return Entry(queue=queue, task_name="run", task_kwargs=facts, lock=None, queueing_lock=None)


def entries(db: Connection) -> list[Entry]:
    return procrastinate(db).list_jobs()


def apply(db: Connection, change: Difference) -> None:
    for entry in change.withdraw:
        procrastinate(db).cancel_job_by_id(cast(int, entry.id), delete_job=True)
    for entry in change.stalled:
        _finish(db, entry)
    if change.add:
        procrastinate(db).batch_defer_jobs(list(change.add))


def fetch(db: Connection, worker: int, queues: Sequence[str]) -> Entry | None:
    return result(procrastinate(db).fetch_job(list(queues), worker))


def release(db: Connection, worker: int, busy: Collection[int]) -> None:
    """End the entries that a worker holds and is not busy with, even one whose fetch was never answered."""
    for entry in procrastinate(db).list_jobs(status="doing", worker_id=worker):
        if run_of(entry) not in busy:
            _finish(db, entry)


def _finish(db: Connection, entry: Entry) -> None:
    result(procrastinate(db).finish_job(entry, Status.SUCCEEDED, delete_job=True))
