"""The morning's first question: how did each job do?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

from lastgood.cron import Schedule
from lastgood.review import runs
from lastgood.runner import holds
from lastgood.runner.project import Project
from lastgood.runner.recover import recover
from lastgood.series import Series
from lastgood.storage.ledger import jobs, latest
from lastgood.storage.ledger.rows import JobRow, RunRow, StandingRow

LATE = timedelta(minutes=5)
_next = lru_cache(maxsize=4096)(Schedule.next)


@dataclass(frozen=True)
class JobStatus:
    job: str
    latest: RunRow | None  # of its newest slot, unless that is queued behind one that is under way
    standing: StandingRow | None  # what is at its newest destination
    next_at: datetime | None
    paused: bool
    overdue: datetime | None  # the slot that should have run by now
    stalled: str | None  # why a crashed run cannot be put in order yet

    def state(self, now: datetime) -> str:
        if self.stalled:
            return "stalled"
        if self.overdue:
            return "overdue"
        return runs.shown_status(self.latest, now) if self.latest else "never run"

    @property
    def needs_attention(self) -> bool:
        if self.stalled or self.overdue:
            return True
        return self.latest is not None and self.latest.status in ("failed", "held", "missed")

    @property
    def cause(self) -> str | None:
        if self.stalled:
            return self.stalled
        if self.overdue:
            return f"the slot of {self.overdue:%Y-%m-%d %H:%M} has not run"
        return runs.cause(self.latest) if self.latest else None


def status(project: Project, names: Sequence[str] = ()) -> list[JobStatus]:
    stalled, config, now = recover(project), project.config, project.now()
    holds.expire(project)
    for name in names:
        config.job(name)
    among = [Series(name) for name in names or config.jobs]
    known, daemon = jobs.by_name(project.ledger), bool(project.daemons())
    newest, stands = _latest_runs(project, among, now), latest.standing_of(project.ledger, among)
    proposed = latest.proposed(project.ledger)
    found = []
    for series in among:
        name, run = series.job, newest.get(series)
        schedule, zone = config.schedule(name), config.zone(name)
        overdue = _overdue(project, name, run, known, daemon, now)
        if run is None or run.status == "succeeded":  # a proposal never hides a failure
            run = proposed.get(series, run)
        next_at = _next(schedule, now) if schedule else None
        found.append(
            JobStatus(
                name,
                latest=run,
                standing=stands.get(series),
                next_at=next_at and next_at.astimezone(zone),
                paused=name in known and known[name].paused,
                overdue=overdue and overdue.astimezone(zone),
                stalled=stalled.get(series),
            )
        )
    return found


def _latest_runs(project: Project, among: Sequence[Series], now: datetime) -> dict[Series, RunRow]:
    until = now + LATE  # slots beyond now come from a clock that was wrong
    found = latest.run_of(project.ledger, among, until)
    # A proposal has parameters of its own, so it says nothing of how the schedule's night went.
    hiding = [
        run.series for run in found.values() if run.trigger == "proposal" and project.config.schedule(run.job)
    ]
    for series, night in latest.night_of(project.ledger, hiding, until).items():
        if found[series].status == "succeeded" or night.status != "succeeded":
            found[series] = night
    for series, run in latest.under_way(project.ledger).items():
        if series in found and found[series].status == "queued":
            found[series] = run
    return found


def _overdue(
    project: Project, name: str, run: RunRow | None, known: Mapping[str, JobRow], daemon: bool, now: datetime
) -> datetime | None:
    chain = [known[job] for job in (name, *project.config.upstreams[name]) if job in known]
    if any(job.paused for job in chain) or (run and run.status == "running"):
        return None
    if run and not daemon and _is_abandoned(run, now):
        return run.slot
    marks = [job.cursor for job in chain if job.cursor] + ([run.slot] if run else [])
    schedule = project.config.schedule(name)
    slot = _next(schedule, max(marks)) if schedule and marks else None
    return slot if slot and slot < now - LATE else None


def _is_abandoned(run: RunRow, now: datetime) -> bool:
    waits = run.status in ("queued", "waiting") and not run.owner
    return waits and (run.not_before or run.created_at) < now - LATE
