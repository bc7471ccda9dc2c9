"""The right to work on a run. The ledger gives it to one process at a time, for each series and each lock."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import datetime
from functools import cached_property
from typing import Self, TypeVar, Unpack

from msgspec import structs

from lastgood.config.settings import Job
from lastgood.logs import Event
from lastgood.runner import moves, outbox
from lastgood.runner.process.capture import AttemptLog
from lastgood.runner.project import Project
from lastgood.runner.queue import once
from lastgood.storage.lease import Lease
from lastgood.storage.ledger import attempts, runs, versions
from lastgood.storage.ledger.attempts import Ending
from lastgood.storage.ledger.connection import LedgerDown, Transaction
from lastgood.storage.ledger.rows import Fault, RunRow, Status, Usage
from lastgood.storage.ledger.runs import Changes

T = TypeVar("T")


class Lost(BaseException):
    """Another process has taken the run over. No handler of ordinary errors may carry on after this."""


class Claim:
    def __init__(self, project: Project, lease: Lease, run: RunRow, lifeline: int | None = None) -> None:
        self.project, self.lease = project, lease
        self.lifeline = lifeline  # readable once the process that started this one wants it to stop
        self.job = _settings(project, run)
        self._run = run
        # These two reach the ledger with the next change, which saves a commit for each.
        self._seen = run.seen
        self._usage: Usage | None = None

    @property
    def run(self) -> RunRow:
        """As of the last change."""
        return self._run

    @property
    def seen(self) -> int | None:
        """A file that is found at the destination after this version is an edit during the run."""
        return self._seen

    def watch_for_edits(self) -> None:
        self._seen = versions.last_id(self.project.ledger)
        self.lease.note(seen=self._seen)

    def spend(self, usage: Usage) -> None:
        self._usage = (self._usage or Usage()) + usage

    def transact(self, change: Callable[[Transaction], T]) -> T:
        """One transaction, made only if the run is still this process's."""

        def guarded(db: Transaction) -> T:
            run = runs.get(db, self._run.id)
            if run is None or run.claim != self.lease.token or not self.project.may_claim(db):
                raise Lost
            self._run = run
            return change(db)

        return self.project.ledger.transact(guarded)

    def confirm(self) -> RunRow:
        """Read the run anew. Raises Lost unless it is still this process's."""
        return self.transact(lambda db: self._run)

    def change(self, db: Transaction, **changes: Unpack[Changes]) -> None:
        changes["seen"] = self._seen
        self._run = runs.change(db, self._run.id, **changes)

    def set(self, **changes: Unpack[Changes]) -> None:
        self.transact(lambda db: self.change(db, **changes))

    def release(
        self,
        db: Transaction,
        to: Status,
        wait: float | None = None,
        rejected: str | None = None,
        **changes: Unpack[Changes],
    ) -> None:
        """End the claim, and its attempt."""
        changes["seen"] = self._seen
        ending = Ending(wait, rejected, self._usage)
        self._run = moves.move(self.project, db, self._run, to, ending, **changes)

    def rest(self, until: datetime, error: Fault) -> None:
        """Show the run as waiting. An outage is not waited out, since the attempt's limits need watching."""
        with suppress(LedgerDown), self.project.ledger.write() as db:
            if runs.claim_on(db, self._run.series) == self.lease.token:
                runs.change(db, self._run.id, not_before=until, error=error)

    def begin_attempt(self, db: Transaction) -> None:
        self.change(db, **_next_attempt(self.project, db, self._run))

    @cached_property
    def log(self) -> AttemptLog:
        return self.log_for(max(1, self._run.attempts))

    def log_for(self, attempt: int) -> AttemptLog:
        project, run = self.project, self._run

        def sink(event: Event) -> None:
            if run.owner or "stream" not in event:  # what a job prints is echoed only in the foreground
                project.sink(event)

        path = project.config.state / log_path(run, attempt)
        return AttemptLog(
            path, self.job.max_log, project.mask, sink, job=str(run.series), run=run.id, attempt=attempt
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "log" in vars(self):
            self.log.close()


def _next_attempt(project: Project, db: Transaction, run: RunRow) -> Changes:
    """Record its start. Returns what that changes in the run."""
    number, now = run.attempts + 1, project.now()
    attempts.begin(db, run.id, number, log_path(run, number), now)
    if number == 1:
        outbox.post(project, db, "started", job=run.job, run=run.id)
    return {"attempts": number, "started_at": run.started_at or now}


def log_path(run: RunRow, attempt: int) -> str:
    return f"logs/{run.created_at:%Y-%m-%d}/{run.job}.{run.id}.{attempt}.jsonl"


def _settings(project: Project, run: RunRow) -> Job:
    # A job may have left the configuration while its run was under way.
    job = project.config.settings(run.series) or Job(retries=0, output=run.output)
    if run.trigger == "trial":  # it is for now, whatever the day
        return structs.replace(job, wait_for=None, skip_if=None, schedule=None)
    return job


def needs_approval(job: Job, run: RunRow) -> bool:
    return job.approval == "run" and run.runs_the_job and not run.options.may_run


@contextmanager
def claimed(
    project: Project, run_id: int, lifeline: int | None = None, takes_lock: bool = True
) -> Iterator[Claim | None]:
    """Yields None if the run is not ready, or if its series or the job's `lock` is in use."""

    def take(db: Transaction) -> Claim | None:
        run = runs.get(db, run_id)
        if run is None or run.job not in project.config.jobs:
            return None
        if run.claim == lease.token:  # the commit went through, though the connection broke
            return Claim(project, lease, run, lifeline)
        job = _settings(project, run)
        lock = job.lock if takes_lock else None
        if not _is_free(project, db, run, lock):
            return None
        if job.once and (spent := once.bars(project, db, run)):
            moves.move(project, db, run, "skipped", note=spent)
            return None
        output = run.output
        # The configuration may have changed since the run was queued.
        if not run.version and not run.series.member:
            output = project.config.destination(run.job, run.date)
        changes: Changes = {"claim": lease.token, "lock": lock, "output": output}
        # The usual run begins its attempt at once, which saves a commit.
        if run.runs_the_job and not (job.wait_for or job.gated) and not needs_approval(job, run):
            changes |= _next_attempt(project, db, run)
        return Claim(project, lease, moves.move(project, db, run, "running", **changes), lifeline)

    with project.lease() as lease:
        claim = project.ledger.transact(take)
        try:
            with claim or nullcontext():
                yield claim
        except Lost:
            project.log("claim_lost", "warning", run_id=run_id)


def _is_free(project: Project, db: Transaction, run: RunRow, lock: str | None) -> bool:
    if run.status not in ("queued", "waiting"):
        return False
    if run.not_before and run.not_before > project.now():
        return False
    return not runs.in_use(db, run.series, lock) and project.may_claim(db)
