"""The morning's questions, answered from the ledger: how did each job do, and what happened in a run?"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from sqlalchemy import CTE, ColumnElement, Text, and_, column, func, select, text

from lastgood.config.config import Config
from lastgood.cron import Schedule
from lastgood.errors import UsageError
from lastgood.runner import decisions
from lastgood.runner.project import Project
from lastgood.runner.queue.slots import OF_A_SLOT
from lastgood.runner.recover import recover
from lastgood.storage.ledger.connection import Record
from lastgood.storage.ledger.schema import attempts, destinations, jobs, runs

LATE = timedelta(minutes=5)
_COUNTS = (runs.c.trigger != "restore") & ((runs.c.trigger != "proposal") | (runs.c.attempts > 0))
_PROPOSED = select(runs).where(runs.c.status == "held", runs.c.trigger == "proposal")
_PAGE = 200
_OTHER = destinations.alias()
_next = lru_cache(maxsize=4096)(Schedule.next)


@dataclass(frozen=True)
class JobStatus:
    job: str
    latest: Record | None  # of its newest slot, unless that is queued behind one that is under way
    standing: Record | None  # what is at its newest destination
    next_at: datetime | None
    paused: bool
    overdue: datetime | None  # the slot that should have run by now
    stalled: str | None  # why a crashed run cannot be put in order yet

    def state(self, now: datetime) -> str:
        if self.stalled or self.overdue:
            return "stalled" if self.stalled else "overdue"
        return shown_status(self.latest, now) if self.latest else "never run"

    @property
    def needs_attention(self) -> bool:
        return bool(
            self.stalled
            or self.overdue
            or (self.latest and self.latest.status in ("failed", "held", "missed"))
        )

    @property
    def cause(self) -> str | None:
        if self.stalled or self.overdue:
            return self.stalled or f"the slot of {self.overdue:%Y-%m-%d %H:%M} has not run"
        return cause(self.latest) if self.latest else None


def shown_status(run: Record, now: datetime) -> str:
    """An attempt that is waiting to retry a request is waiting, though its process lives."""
    return (
        "waiting" if run.status == "running" and run.not_before and run.not_before > now else str(run.status)
    )


def cause(run: Record) -> str | None:
    return run.error["message"] if run.error and run.status not in ("succeeded", "cancelled") else run.note  # type: ignore[no-any-return]


def status(project: Project, names: Sequence[str] = ()) -> list[JobStatus]:
    stalled, config, now = recover(project), project.config, project.now()
    decisions.expire(project)
    for name in (names := names or list(config.jobs)):
        config.job(name)
    rows = {row.name: row for row in project.ledger.rows(select(jobs))}
    latest, standing = _latest(project, names, now)
    # A proposal has parameters of its own, so it says nothing of how the schedule's night went.
    hiding = [name for name, run in latest.items() if run.trigger == "proposal" and config.schedule(name)]
    for name, night in _latest(project, hiding, now, OF_A_SLOT)[0].items():
        if latest[name].status == "succeeded" or night.status != "succeeded":
            latest[name] = night
    under_way = project.ledger.rows(select(runs).where(runs.c.status.in_(("running", "waiting")), _COUNTS))
    latest |= {run.job: run for run in under_way if run.job in latest and latest[run.job].status == "queued"}
    proposed = {run.job: run for run in project.ledger.rows(_PROPOSED)}
    daemon, found, upcoming = bool(project.daemons()), [], {}
    for name in names:
        run, schedule = latest.get(name), config.schedule(name)
        chain = [rows[one] for one in (name, *config.upstreams[name]) if one in rows]
        paused = any(row.paused for row in chain)
        if schedule and schedule not in upcoming:
            upcoming[schedule] = schedule.next(now)
        overdue = None if paused else _overdue(config, name, run, chain, daemon, now)
        if name in proposed and (run is None or run.status == "succeeded"):  # it never hides a failure
            run = proposed[name]
        next_at, zone = upcoming.get(schedule) if schedule else None, config.zone(name)
        facts = (name in rows and rows[name].paused, overdue and overdue.astimezone(zone), stalled.get(name))
        found.append(JobStatus(name, run, standing.get(name), next_at and next_at.astimezone(zone), *facts))
    return found


@lru_cache(maxsize=16)
def table_of(names: tuple[str, ...]) -> CTE:
    """Job names as a table with the one column `job`. Not values(), which is compiled anew at each use."""
    rows = ", ".join(f"(:job{n})" for n in range(len(names)))
    query = text(f"SELECT column1 AS job FROM (VALUES {rows}) AS names")
    bound = query.bindparams(**{f"job{n}": name for n, name in enumerate(names)})
    return bound.columns(column("job", Text)).cte("wanted")


def _latest(
    project: Project, names: Sequence[str], now: datetime, which: ColumnElement[bool] = _COUNTS
) -> tuple[dict[str, Record], dict[str, Record]]:
    """One index look-up for each job, however long the history."""
    found: list[Record] = []
    stands: list[Record] = []
    for start in range(0, len(names), _PAGE):
        page = table_of(tuple(names[start : start + _PAGE]))
        # Slots beyond now come from a clock that was wrong.
        newest = (
            select(runs.c.id)
            .where(runs.c.job == page.c.job, runs.c.slot <= now + LATE, which)
            .correlate(page)
        )
        ids = select(
            newest.order_by(runs.c.slot.desc(), runs.c.id.desc()).limit(1).scalar_subquery()
        ).select_from(page)
        found += project.ledger.rows(select(runs).where(runs.c.id.in_(ids)))
        top = select(func.max(_OTHER.c.slot)).where(_OTHER.c.job == page.c.job).correlate(page)
        there = and_(destinations.c.job == page.c.job, destinations.c.slot == top.scalar_subquery())
        stands += project.ledger.rows(select(destinations).join(page, there).order_by(destinations.c.since))
    return {run.job: run for run in found}, {row.job: row for row in stands}


def _overdue(
    config: Config, name: str, run: Record | None, chain: Sequence[Record], daemon: bool, now: datetime
) -> datetime | None:
    unattended = run and run.status in ("queued", "waiting") and not (daemon or run.owner)
    if run and unattended and (run.not_before or run.created_at) < now - LATE:
        return run.slot  # type: ignore[no-any-return]
    schedule = config.schedule(name)
    marks = [mark for mark in (run and run.slot, *(row.cursor for row in chain)) if mark]
    if schedule is None or not marks or (run and run.status == "running"):
        return None
    slot = _next(schedule, max(marks))
    return slot if slot and slot < now - LATE else None


def recent_runs(
    project: Project, job: str | None = None, limit: int = 20, status: str | None = None
) -> Sequence[Record]:
    """Newest first. Restores are not among them."""
    query = select(runs).where(runs.c.trigger != "restore").order_by(runs.c.id.desc()).limit(limit or None)
    query = query.where(runs.c.job == job) if job else query
    return project.ledger.rows(query.where(runs.c.status == status) if status else query)


def attempts_of(project: Project, run: int) -> Sequence[Record]:
    return project.ledger.rows(select(attempts).where(attempts.c.run == run).order_by(attempts.c.number))


def find_run(project: Project, job_or_id: str) -> Record:
    """A run by its number, or the job's latest that has something to show."""
    if job_or_id.isascii() and job_or_id.lstrip("#").isdigit():
        return project.run(int(job_or_id.lstrip("#")))
    project.config.job(job_or_id)
    started = (
        select(runs)
        .where(runs.c.job == job_or_id, runs.c.trigger != "restore")
        .order_by(runs.c.id.desc())
        .limit(1)
    )
    shown = (runs.c.attempts > 0) | runs.c.status.in_(("failed", "waiting"))
    if run := project.ledger.one(started.where(shown)) or project.ledger.one(started):
        return run
    raise UsageError(f"{job_or_id} has not run yet. Run it now: lastgood run {job_or_id}")


def usage(project: Project, run_ids: Sequence[int]) -> dict[int, dict[str, Any]]:
    """Each run's model requests, summed over its attempts."""
    totals: dict[int, dict[str, Any]] = {}
    for start in range(0, len(run_ids), _PAGE):
        query = select(attempts.c.run, attempts.c.usage).where(
            attempts.c.run.in_(run_ids[start : start + _PAGE])
        )
        for row in project.ledger.rows(query.where(attempts.c.usage.is_not(None))):
            total = totals.setdefault(row.run, {})
            for key, amount in row.usage.items():
                if key == "models":
                    total[key] = sorted({*total.get(key, ()), *amount})
                else:
                    total[key] = round(total.get(key, 0) + amount, 10)
    return totals


def describe(project: Project, found: Sequence[Record]) -> list[dict[str, Any]]:
    """Runs as `--json` prints them."""
    used, now = usage(project, [run.id for run in found if run.attempts]), project.now()

    def one(run: Record) -> dict[str, Any]:
        zone = project.config.zone(run.job)
        times = {key: getattr(run, key) for key in ("slot", "started_at", "finished_at")} | {
            "retry_at": run.not_before
        }
        error = run.error and {key: run.error[key] for key in ("kind", "reason", "message", "retry_after")}
        return {
            **{
                key: getattr(run, key)
                for key in ("id", "job", "date", "trigger", "attempts", "published", "version", "note")
            },
            **{key: at and at.astimezone(zone) for key, at in times.items()},
            "status": shown_status(run, now),
            "output": run.output and str(project.config.path(run.output)),
            "error": error,
            "usage": used.get(run.id),
        }

    return [one(run) for run in found]
