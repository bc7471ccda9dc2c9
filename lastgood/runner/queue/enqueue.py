"""Requests by hand become runs, and carry on down the chain."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select, update

from lastgood.errors import Refused, UsageError
from lastgood.runner.project import Project
from lastgood.runner.queue import once
from lastgood.runner.queue.slots import OF_A_SLOT, default_slot, slot_on
from lastgood.storage.ledger.connection import Record
from lastgood.storage.ledger.schema import OPEN, runs

MAX_RUNS = 50_000  # in one request
_AT = select(runs).where(runs.c.job == bindparam("job"), runs.c.slot == bindparam("slot"), OF_A_SLOT)
_ADD = insert(runs).returning(runs)


@dataclass(frozen=True)
class Request:
    jobs: Sequence[str]
    days: Sequence[date] = ()  # none: the latest due slot
    slots: Sequence[datetime] = ()  # to repeat particular runs, one for each job
    named: bool = True  # not by --all, --failed or a button
    ranged: bool = False  # the days are a range, which passes over those that the schedule leaves out
    gaps_only: bool = False
    failed_only: bool = False
    force: bool = False


@dataclass
class Queued:
    runs: list[int] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # what was left out, and why


def add(project: Project, db: Connection, job: str, slot: datetime, trigger: str, **values: Any) -> Record:
    return db.execute(_ADD, new_run(project, job, slot, trigger) | values).one()


def new_run(project: Project, job: str, slot: datetime, trigger: str) -> dict[str, Any]:
    day = project.config.date_of(job, slot)
    known = {"job": job, "slot": slot, "date": day, "output": project.config.destination(job, day)}
    return known | {"trigger": trigger, "status": "queued", "created_at": project.now()}


Check = Callable[[Connection, Queued], None]  # in the same transaction: if it raises, nothing is queued


def request(
    project: Project, wanted: Request, owner: str | None = None, check: Check | None = None
) -> Queued:
    """Queue new runs, each with a fresh budget: for the daemon, or reserved for `owner`."""
    config = project.config
    for job in wanted.jobs:
        config.job(job)
    if len(wanted.days) * sum(1 + len(config.dependants[job]) for job in wanted.jobs) > MAX_RUNS:
        raise UsageError(f"That is over the limit of {MAX_RUNS:,} runs at once. Use a shorter range.")

    def change(db: Connection) -> Queued:
        queue = _Queue(project, db, wanted, owner)
        for job, slot, trigger in queue.slots():
            if wanted.failed_only and not any(
                run.status == "failed" for run in db.execute(_AT, {"job": job, "slot": slot}).all()
            ):
                continue
            queue.put(job, slot, trigger, asked=True)
            for dependant in config.dependants[job]:
                queue.put(
                    dependant,
                    slot,
                    trigger,
                    asked=dependant in wanted.jobs and not (wanted.slots or wanted.failed_only),
                )
        if check:
            check(db, queue.queued)
        project.hand_off(db)
        return queue.queued

    queued = project.ledger.transact(change)
    project.wake()
    return queued


class _Queue:
    def __init__(self, project: Project, db: Connection, wanted: Request, owner: str | None) -> None:
        self.project, self.db, self.wanted, self.owner = project, db, wanted, owner
        self.queued, self._done = Queued(), set[tuple[str, datetime]]()

    def slots(self) -> Iterator[tuple[str, datetime, str]]:
        project, wanted, now = self.project, self.wanted, self.project.now()
        if wanted.slots:
            pairs = sorted(
                zip(wanted.jobs, wanted.slots, strict=True), key=lambda pair: project.config.order[pair[0]]
            )
            for job, slot in pairs:
                old = project.config.schedule(job) and slot < default_slot(project, self.db, job, now)
                yield job, slot, "backfill" if old else "manual"
            return
        for job in sorted(set(wanted.jobs), key=project.config.order.__getitem__):
            latest = default_slot(project, self.db, job, now)
            if not wanted.days:
                yield job, latest, "manual"
            for day in wanted.days:
                slot, scheduled = slot_on(project, self.db, job, day, now)
                if scheduled or not wanted.ranged:
                    current = not wanted.ranged and day >= project.config.date_of(job, latest)
                    yield job, slot, "manual" if current else "backfill"

    def put(self, job: str, slot: datetime, trigger: str, asked: bool) -> None:
        project, db, wanted = self.project, self.db, self.wanted
        if (job, slot) in self._done:
            return
        earlier = db.execute(_AT, {"job": job, "slot": slot}).all()
        if (not asked or wanted.gaps_only) and any(run.status == "succeeded" for run in earlier):
            return
        self._done.add((job, slot))
        if not asked and (under_way := [run for run in earlier if run.status in OPEN and not run.attempts]):
            if under_way[0].status == "queued" and not under_way[0].owner:
                db.execute(update(runs).where(runs.c.id == under_way[0].id).values(owner=self.owner))
                self.queued.runs.append(under_way[0].id)
            return
        by_name = asked and wanted.named and not wanted.ranged
        # With no schedule each request has a new slot, which must not let a bulk rerun past `once`.
        whole_day = not (wanted.named or project.config.schedule(job))
        if (
            project.config.jobs[job].once
            and not (by_name and wanted.force)
            and (refusal := once.refusal(db, project.config, job, slot, whole_day))
        ):
            if by_name and len(wanted.jobs) == 1:
                raise Refused(refusal)
            return self.queued.remarks.append(refusal)
        options = {"force": by_name and wanted.force, "pausable": not (asked and wanted.named)}
        self.queued.runs.append(add(project, db, job, slot, trigger, owner=self.owner, options=options).id)


def rerun(project: Project, run_id: int, check: Check | None = None) -> Queued:
    """A button's rerun: the same job and slot, for the daemon."""
    run = project.run(run_id)
    if run.trigger in ("proposal", "restore"):
        raise Refused(f"Run {run.id} was a {run.trigger}, which is not repeated by a button.")
    return request(project, Request([run.job], slots=[run.slot]), check=check)
