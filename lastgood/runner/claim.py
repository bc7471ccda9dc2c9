"""The right to work on a run. The ledger gives it to one process at a time, for each job and each lock."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

from sqlalchemy import Connection, bindparam, insert, or_, select, update

from lastgood.config.settings import Job
from lastgood.logs import Event
from lastgood.runner import outbox
from lastgood.runner.process.capture import AttemptLog
from lastgood.runner.project import Project
from lastgood.runner.queue import once
from lastgood.storage.lease import Lease
from lastgood.storage.ledger.connection import LedgerDown, Record
from lastgood.storage.ledger.schema import attempts, runs
from lastgood.storage.publish import Replacement

T = TypeVar("T")
_RUN = select(runs).where(runs.c.id == bindparam("run"))
_UPDATE = update(runs).where(runs.c.id == bindparam("run")).returning(runs)
_RIVAL = select(runs.c.id).where(
    runs.c.status == "running", or_(runs.c.job == bindparam("job"), runs.c.lock == bindparam("name"))
)


class Lost(BaseException):
    """Another process has taken the run over. No handler of ordinary errors may carry on after this."""


class Claim:
    def __init__(self, project: Project, lease: Lease, run: Record, lifeline: int | None = None) -> None:
        self.project, self.lease, self.run = project, lease, run
        self.lifeline = lifeline  # readable once the process that started this one wants it to stop
        # A job may have left the configuration while its run was under way.
        self.job = project.config.jobs.get(run.job) or Job(retries=0, output=run.output)
        # What the steps of the path learn, for the transaction that ends the claim.
        self.usage: dict[str, Any] = {}
        self.seen: int | None = run.seen
        self.unaccepted: Path | None = None  # an output that is not in the archive yet
        self.rejected: str | None = None  # where it is kept for inspection
        self.fresh = False  # the run's version was archived just now, so it need not be read again

    def folder(self, *names: str) -> Path:
        """A scratch folder on the archive's file system. It goes when the claim does."""
        (folder := self.lease.scratch.joinpath(*names)).mkdir(parents=True, exist_ok=True)
        return folder

    def replacement(self, destination: Path) -> Replacement:
        """Its temporary folder goes when the claim does, or as soon after that as the disk allows."""
        made = Replacement(destination, self.lease.token)
        self.lease.own(made.temporary)
        return made

    def change(self, change: Callable[[Connection], T]) -> T:
        """One transaction, made only if the run is still this process's."""

        def guarded(db: Connection) -> T:
            run = db.execute(_RUN, {"run": self.run.id}).first()
            if run is None or run.claim != self.lease.token or not self.project.may_claim(db):
                raise Lost
            self.run = run
            return change(db)

        return self.project.ledger.transact(guarded)

    def update(self, db: Connection, **values: Any) -> None:
        self.run = db.execute(_UPDATE, {"run": self.run.id, **values}).one()

    def set(self, **values: Any) -> None:
        self.change(lambda db: self.update(db, **values))

    def rest(self, until: datetime, error: dict[str, Any]) -> None:
        """Show the run as waiting. An outage is not waited out, since the attempt's limits need watching."""
        own = update(runs).where(runs.c.id == self.run.id, runs.c.claim == self.lease.token)
        with suppress(LedgerDown), self.project.ledger.write() as db:
            db.execute(own.values(not_before=until, error=error))

    def begin_attempt(self, db: Connection) -> None:
        now, number = self.project.now(), self.run.attempts + 1
        self.update(db, attempts=number, started_at=self.run.started_at or now)
        values = {"run": self.run.id, "number": number, "host": os.uname().nodename, "started_at": now}
        db.execute(insert(attempts), {**values, "log": log_path(self.run, number)})
        if number == 1:
            outbox.post(self.project, db, "started", job=self.run.job, run=self.run.id)

    @cached_property
    def log(self) -> AttemptLog:
        return self.log_for(max(1, self.run.attempts))

    def log_for(self, attempt: int) -> AttemptLog:
        project, run = self.project, self.run

        def sink(event: Event) -> None:
            if run.owner or "stream" not in event:  # what a job prints is echoed only in the foreground
                project.sink(event)

        path = project.config.state / log_path(run, attempt)
        return AttemptLog(
            path, self.job.max_log, project.mask, sink, job=run.job, run=run.id, attempt=attempt
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "log" in vars(self):
            self.log.close()


def log_path(run: Record, attempt: int) -> str:
    return f"logs/{run.created_at:%Y-%m-%d}/{run.job}.{run.id}.{attempt}.jsonl"


def needs_approval(job: Job, run: Record) -> bool:
    return (
        job.approval == "run"
        and not run.options.get("may_run")
        and not run.version
        and run.trigger != "restore"
    )


@contextmanager
def claim(project: Project, run_id: int, lifeline: int | None = None) -> Iterator[Claim | None]:
    """Yields None if the run is not ready, or if its job or its lock is in use."""

    def take(db: Connection) -> Claim | None:
        run = db.execute(_RUN, {"run": run_id}).first()
        if run is None or run.job not in project.config.jobs:
            return None
        taken = Claim(project, lease, run, lifeline)
        if run.claim == lease.token:  # the commit went through, though the connection broke
            return taken
        lock = None if run.trigger == "restore" else taken.job.lock
        if run.status not in ("queued", "waiting") or (run.not_before and run.not_before > project.now()):
            return None
        if db.execute(_RIVAL, {"job": run.job, "name": lock}).first() or not project.may_claim(db):
            return None
        if taken.job.once and (spent := once.bars(db, project.config, run)):
            taken.update(db, status="skipped", note=spent, finished_at=project.now())
            return None
        output = run.output if run.version else project.config.destination(run.job, run.date)
        taken.update(db, status="running", claim=lease.token, lock=lock, not_before=None, output=output)
        # The usual run begins its attempt in the same commit.
        if not (
            run.version or run.trigger == "restore" or taken.job.wait_for or needs_approval(taken.job, run)
        ):
            taken.begin_attempt(db)
        return taken

    with project.lease() as lease:
        taken = project.ledger.transact(take)
        try:
            with taken or nullcontext():
                yield taken
        except Lost:
            project.log("claim_lost", "warning", run_id=run_id)
