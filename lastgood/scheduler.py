"""Due slots become runs. `serve` and `run --due` share this one step, and it is safe to repeat."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from lastgood.cron import Schedule
from lastgood.runner import control, outbox
from lastgood.runner.project import Project
from lastgood.runner.queue.enqueue import new_run
from lastgood.runner.queue.slots import OF_A_SLOT
from lastgood.storage.ledger.connection import Record
from lastgood.storage.ledger.schema import jobs, runs
from lastgood.units import count

ON_TIME = timedelta(minutes=5)
MOST = 100  # slots that one job catches up on, and that it records one by one as missed
_JOBS = select(jobs)
_SET_CURSOR = update(jobs).where(jobs.c.name == bindparam("job"))
_UNSTARTED = (runs.c.trigger == "schedule", runs.c.attempts == 0)
_QUEUED = select(runs.c.id, runs.c.job, runs.c.slot).where(runs.c.status == "queued", *_UNSTARTED)
_SINCE = select(runs.c.slot, runs.c.trigger, runs.c.status).where(
    runs.c.job == bindparam("job"), runs.c.slot >= bindparam("since"), OF_A_SLOT
)


@dataclass(frozen=True)
class Due:
    run: Sequence[datetime] = ()
    missed: Sequence[datetime] = ()
    unlisted_from: datetime | None = None  # the first of the slots before `missed`, if there were too many


@dataclass
class _Changes:
    rows: list[dict[str, Any]] = field(default_factory=list)
    cursors: list[dict[str, Any]] = field(default_factory=list)
    taken: set[tuple[str, datetime]] = field(default_factory=set)


@functools.lru_cache(maxsize=4096)
def due(schedule: Schedule, cursor: datetime, now: datetime, catch_up: str) -> Due:
    """What to do about the slots in (cursor, now]."""
    slots = schedule.newest(2 * MOST if catch_up == "all" else MOST + 1, now, cursor)
    late = bool(slots) and now - slots[-1] >= ON_TIME
    cut = max(0, len(slots) - {"all": MOST, "latest": 1, "none": 0 if late else 1}[catch_up])
    first = _next(schedule, cursor)
    return Due(slots[cut:], slots[:cut], first if slots and first != slots[0] else None)


@functools.lru_cache(maxsize=4096)
def _next(schedule: Schedule, cursor: datetime) -> datetime | None:
    return schedule.next(cursor)


def _key(schedule: Schedule) -> str:
    return f"{' '.join(schedule.expression.lower().split())} {schedule.zone}"


def _behind(project: Project, known: Sequence[Record], now: datetime) -> dict[str, Record | None]:
    """The jobs that need a change to the ledger. Mostly none do, and the tick writes nothing."""
    rows, found = {row.name: row for row in known}, {}
    for name, job in project.config.jobs.items():
        row, schedule = rows.get(name), project.config.schedule(name) if job.schedule else None
        if schedule is None:
            needed = bool(row and row.schedule)
        elif row is None or row.schedule != _key(schedule) or row.cursor > now + ON_TIME:
            needed = True
        else:
            needed = (slot := _next(schedule, row.cursor)) is not None and slot <= now
        if needed:
            found[name] = row
    return found


def reconcile(project: Project, only: str | None = None) -> None:
    now = project.now()

    def change(db: Connection) -> None:
        changes, queued = _Changes(), dict[str, list[Record]]()
        for run in db.execute(_QUEUED.order_by(runs.c.slot)).all():
            queued.setdefault(run.job, []).append(run)
        for name, row in _behind(project, db.execute(_JOBS).all(), now).items():
            if only in (None, name):
                _advance(project, db, name, row, now, queued.get(name, []), changes)
        if changes.rows:
            db.execute(insert(runs), changes.rows)
        if changes.cursors:
            db.execute(_SET_CURSOR, changes.cursors)
        project.hand_off(db)

    if _behind(project, project.ledger.rows(_JOBS), now):
        project.ledger.transact(change)


def _advance(
    project: Project,
    db: Connection,
    name: str,
    row: Record | None,
    now: datetime,
    queued: list[Record],
    changes: _Changes,
) -> None:
    job, schedule = project.config.jobs[name], project.config.schedule(name)
    if row is None:
        db.execute(insert(jobs), {"name": name})
    if not job.schedule or not schedule:
        return changes.cursors.append({"job": name, "schedule": None, "cursor": None})
    changes.cursors.append({"job": name, "schedule": _key(schedule), "cursor": now})
    if row and row.cursor and row.cursor > now + ON_TIME:
        # The clock was set back. Slots of the false future that never started will come again.
        chain = runs.c.job.in_([name, *project.config.dependants[name]])
        db.execute(delete(runs).where(chain, runs.c.slot > now, runs.c.status != "held", *_UNSTARTED))
        row, queued = None if not row.paused else row, [run for run in queued if run.slot <= now]
    if row and row.schedule == _key(schedule) and row.cursor <= now:
        slots = due(schedule, row.cursor, now, job.catch_up)
    else:  # a new job or a changed schedule backfills nothing, but a slot that is still on time runs
        since = max(now - ON_TIME, row.cursor if row and row.cursor and row.cursor <= now else now - ON_TIME)
        slots = Due(due(schedule, since, now, "latest").run)
    if row and row.paused:
        return _add(
            project,
            db,
            name,
            dict.fromkeys([*slots.missed, *slots.run], "skipped"),
            "the job is paused",
            changes,
        )
    why = (
        "no daemon was running, or a newer slot was due"
        if job.catch_up != "none"
        else 'too late, and catch_up is "none"'
    )
    if slots.unlisted_from:
        why += f"; slots were missed from {slots.unlisted_from.astimezone(schedule.zone):%Y-%m-%d %H:%M} on"
    before = len(changes.rows)
    _add(
        project,
        db,
        name,
        dict.fromkeys(slots.missed, "missed") | dict.fromkeys(slots.run, "queued"),
        why,
        changes,
    )
    missed = [
        one["slot"] for one in changes.rows[before:] if one["job"] == name and one["status"] == "missed"
    ]
    room = (MOST if job.catch_up == "all" else 1) - len(slots.run)
    if overtaken := queued[: max(0, len(queued) - room)]:
        closed = {
            "status": "missed",
            "note": "a newer slot was due before it could start",
            "finished_at": now,
        }
        db.execute(update(runs).where(runs.c.id.in_([run.id for run in overtaken])).values(closed))
    if missed := sorted([*missed, *(run.slot for run in overtaken)]):
        _tell(project, db, name, missed, slots.unlisted_from)


def _add(
    project: Project, db: Connection, root: str, statuses: dict[datetime, str], why: str, changes: _Changes
) -> None:
    """A row for each slot, for the job and all that come after it, unless the slot has its run already."""
    for name in (root, *project.config.dependants[root]) if statuses else ():
        existing = db.execute(_SINCE, {"job": name, "since": min(statuses)})
        changes.taken |= {
            (name, run.slot) for run in existing if run.trigger == "schedule" or run.status == "succeeded"
        }
        for slot, status in statuses.items():
            if (name, slot) not in changes.taken:
                changes.taken.add((name, slot))
                over = status != "queued"
                outcome = {
                    "status": status,
                    "note": why if over else None,
                    "finished_at": project.now() if over else None,
                }
                changes.rows.append(new_run(project, name, slot, "schedule") | outcome)


def _tell(
    project: Project, db: Connection, name: str, missed: list[datetime], unlisted_from: datetime | None
) -> None:
    config, first, last = project.config, min(missed[0], unlisted_from or missed[0]), missed[-1]
    span = " to ".join(
        f"{slot.astimezone(config.zone(name)):%Y-%m-%d %H:%M}" for slot in sorted({first, last})
    )
    fill = f"lastgood run {name} --from {config.date_of(name, first)} --to {config.date_of(name, last)}"
    number = ("over " if unlisted_from else "") + count(len(missed), "slot")
    text = f"{name}: missed {number}, {span}. To fill the gap: {fill}"
    outbox.post(project, db, "missed", text, name)
    project.log("missed", "warning", job=name, message=text)


def resume(project: Project, job: str) -> None:
    """Slots that fell due during the pause are recorded as skipped first, even if no daemon was up."""
    if project.ledger.one(_JOBS.where(jobs.c.name == job, jobs.c.paused, jobs.c.cursor.is_not(None))):
        reconcile(project, only=job)
    control.pause(project, job, paused=False)
