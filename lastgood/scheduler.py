"""Due slots become runs. `serve` and `run --due` share this one step, and it is safe to repeat."""

import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from msgspec import Struct, structs

from lastgood.cron import Schedule, day_span
from lastgood.runner import moves, origins, outbox
from lastgood.runner.gaps import of_run as gap_of_run
from lastgood.runner.project import Project
from lastgood.runner.queue.enqueue import new_run
from lastgood.runner.renames import FormerNames
from lastgood.series import Series
from lastgood.storage.ledger import gaps, jobs, runs
from lastgood.storage.ledger.connection import Reader, Transaction
from lastgood.storage.ledger.rows import JobRow, RunRow, Status
from lastgood.storage.ledger.runs import NewRun
from lastgood.units import count

ON_TIME = timedelta(minutes=5)
MOST = 100  # slots that one job catches up on, and that it records one by one as missed


class Due(Struct, frozen=True):
    run: Sequence[datetime] = ()
    missed: Sequence[datetime] = ()
    unlisted_from: datetime | None = None  # the first of the slots before `missed`, if there were too many


@functools.lru_cache(maxsize=4096)
def due(schedule: Schedule, cursor: datetime, now: datetime, catch_up: str) -> Due:
    """What to do about the slots in (cursor, now]."""
    slots = schedule.newest(2 * MOST if catch_up == "all" else MOST + 1, now, cursor)
    if not slots:
        return Due()
    on_time = now - slots[-1] < ON_TIME
    to_run = {"all": MOST, "latest": 1, "none": int(on_time)}[catch_up]
    cut = max(0, len(slots) - to_run)
    first = _next(schedule, cursor)
    return Due(slots[cut:], slots[:cut], first if first != slots[0] else None)


def reconcile(project: Project, only: str | None = None) -> None:
    now = project.now()

    def change(db: Transaction) -> None:
        step = _Step(project, db, now)
        for job in _behind(project, db, now):
            if only in (None, job.name):
                step.advance(job)
        step.write()
        project.hand_off(db)

    if _behind(project, project.ledger, now):  # mostly none is, and the tick writes nothing
        project.ledger.transact(change)


@functools.lru_cache(maxsize=4096)
def _next(schedule: Schedule, cursor: datetime) -> datetime | None:
    return schedule.next(cursor)


def _key(schedule: Schedule) -> str:
    return f"{' '.join(schedule.expression.lower().split())} {schedule.zone}"


def _end_of_night(schedule: Schedule, slot: datetime) -> datetime:
    """A daily job's night lasts all day, since its hour may have moved."""
    if not schedule.alone(slot):
        return slot
    return day_span(slot.astimezone(schedule.zone).date(), schedule.zone)[1] - timedelta(microseconds=1)


def _own_schedule(project: Project, name: str) -> Schedule | None:
    return project.config.schedule(name) if project.config.jobs[name].schedule else None


def _behind(project: Project, db: Reader, now: datetime) -> list[JobRow]:
    """The jobs that need a change to the ledger."""
    known, found = jobs.by_name(db), []
    for name in project.config.jobs:
        job = known.get(name) or JobRow(name, None, None, paused=False)
        if _is_behind(job, _own_schedule(project, name), now):
            found.append(job)
    return found


def _is_behind(job: JobRow, schedule: Schedule | None, now: datetime) -> bool:
    if schedule is None:
        return job.schedule is not None
    if job.cursor is None or job.schedule != _key(schedule) or job.cursor > now + ON_TIME:
        return True
    slot = _next(schedule, job.cursor)
    return slot is not None and slot <= now


class _Step:
    """One transaction's changes. They are gathered, so that many due jobs need only a few inserts."""

    def __init__(self, project: Project, db: Transaction, now: datetime) -> None:
        self._project, self._db, self._now = project, db, now
        self._runs: list[NewRun] = []
        self._jobs: list[JobRow] = []
        self._taken: set[tuple[Series, datetime]] = set()
        self._next_up: defaultdict[str, list[RunRow]] = defaultdict(list)
        for run in runs.next_up(db):
            self._next_up[run.job].append(run)

    def write(self) -> None:
        runs.add_all(self._db, self._runs)
        missed = [run for run in self._runs if run.status == "missed"]
        gaps.open_all(
            self._db, [gap_of_run(self._project.config, run, "missed", run.note or "") for run in missed]
        )
        jobs.put(self._db, self._jobs)

    def advance(self, job: JobRow) -> None:
        schedule = _own_schedule(self._project, job.name)
        if schedule is None:
            self._jobs.append(structs.replace(job, schedule=None, cursor=None))
            return
        reached = None
        if job.cursor is None and not runs.latest_slot(self._db, Series(job.name), self._now):
            job, reached = self._resume(job, schedule)
        self._jobs.append(structs.replace(job, schedule=_key(schedule), cursor=self._now))
        if job.cursor and job.cursor > self._now + ON_TIME:
            self._undo_false_future(job.name)
        slots = self._due(job, schedule, reached)
        if job.paused:
            self._add(job.name, dict.fromkeys([*slots.missed, *slots.run], "skipped"), "the job is paused")
            return
        statuses: dict[datetime, Status] = dict.fromkeys(slots.missed, "missed")
        statuses |= dict.fromkeys(slots.run, "queued")
        added = self._add(job.name, statuses, self._why_missed(job, slots))
        missed = [run.slot for run in added if run.series.job == job.name and run.status == "missed"]
        missed += self._miss_overtaken(job.name, len(slots.run))
        if missed:
            self._tell(job.name, sorted(missed), slots.unlisted_from)

    def _resume(self, job: JobRow, schedule: Schedule) -> tuple[JobRow, datetime | None]:
        """A job may only seem new, after a lost ledger or a rename. Returns it, and how far it had got."""
        if slots := origins.accepted_slots(self._project, self._db, job.name):
            return job, _end_of_night(schedule, max(slots))
        name = self._former_names.of(job.name)
        if name is None:
            return job, None
        was = jobs.get(self._db, name)
        jobs.put(self._db, [JobRow(name, None, None, paused=False)])
        reached = was.cursor if was.schedule == _key(schedule) else None
        return structs.replace(job, paused=job.paused or was.paused), reached

    @functools.cached_property
    def _former_names(self) -> FormerNames:
        config = self._project.config
        vanished = [job for job in jobs.by_name(self._db).values() if job.name not in config.jobs]
        return FormerNames(config, self._db, [job.name for job in vanished if job.cursor])

    def _chain(self, root: str) -> list[Series]:
        return [Series(name) for name in (root, *self._project.config.dependants[root])]

    def _undo_false_future(self, name: str) -> None:
        """The clock was set back. Slots beyond now that never started will come again."""
        runs.drop_unstarted(self._db, self._chain(name), after=self._now)
        self._next_up[name] = [run for run in self._next_up[name] if run.slot <= self._now]

    def _due(self, job: JobRow, schedule: Schedule, reached: datetime | None) -> Due:
        since = self._now - ON_TIME
        if job.cursor and job.cursor <= self._now:
            if job.schedule == _key(schedule):
                return due(schedule, job.cursor, self._now, self._project.config.jobs[job.name].catch_up)
            since = max(since, job.cursor)
        elif reached:  # whether the slots since then ran is not known, so none runs unasked
            return due(schedule, min(reached, self._now), self._now, "none")
        # A new job or a changed schedule backfills nothing, but a slot that is still on time runs.
        return Due(due(schedule, since, self._now, "latest").run)

    def _why_missed(self, job: JobRow, slots: Due) -> str:
        config, name = self._project.config, job.name
        why = "no daemon was running, or a newer slot was due"
        if job.cursor is None:
            why = "it is not known to have run, as the ledger or the job's name is new"
        elif config.jobs[name].catch_up == "none":
            why = 'too late, and catch_up is "none"'
        if slots.unlisted_from:
            first = slots.unlisted_from.astimezone(config.zone(name))
            why += f"; slots were missed from {first:%Y-%m-%d %H:%M} on"
        return why

    def _add(self, root: str, statuses: Mapping[datetime, Status], why: str) -> list[NewRun]:
        """A run for each slot, for the job and all that come after it, unless the slot has one already."""
        if not statuses:
            return []
        chain, added = self._chain(root), []
        for run in runs.between(self._db, chain, min(statuses), max(statuses)):
            if run.trigger == "schedule" or run.status == "succeeded":
                self._taken.add((run.series, run.slot))
        for series in chain:
            for slot, status in statuses.items():
                if (series, slot) not in self._taken:
                    self._taken.add((series, slot))
                    new = new_run(self._project, series, slot, "schedule")
                    added.append(new if status == "queued" else structs.replace(new, status=status, note=why))
        self._runs += added
        return added

    def _miss_overtaken(self, name: str, newer: int) -> list[datetime]:
        """Runs that are still queued give way to newer slots, beyond what `catch_up` allows."""
        room = (MOST if self._project.config.jobs[name].catch_up == "all" else 1) - newer
        queued = self._next_up[name]
        overtaken = queued[: max(0, len(queued) - room)]
        for run in overtaken:
            moves.move(
                self._project, self._db, run, "missed", note="a newer slot was due before it could start"
            )
        return [run.slot for run in overtaken]

    def _tell(self, name: str, missed: list[datetime], unlisted_from: datetime | None) -> None:
        config = self._project.config
        first, last = min(missed[0], unlisted_from or missed[0]), missed[-1]
        ends = [f"{slot.astimezone(config.zone(name)):%Y-%m-%d %H:%M}" for slot in sorted({first, last})]
        fill = f"lastgood run {name} --from {config.date_of(name, first)} --to {config.date_of(name, last)}"
        number = ("over " if unlisted_from else "") + count(len(missed), "slot")
        text = f"{name}: missed {number}, {' to '.join(ends)}. To fill the gap: {fill}"
        outbox.post(self._project, self._db, "missed", text, name)
        self._project.log("missed", "warning", job=name, message=text)
