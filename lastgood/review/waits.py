"""Who waits for whom: what keeps a queued run from starting, and what a run keeps from starting."""

from dataclasses import dataclass
from typing import Literal

from lastgood.runner import gates, lead
from lastgood.runner.project import Project
from lastgood.series import Series
from lastgood.storage.ledger import listings, runs
from lastgood.storage.ledger.rows import OPEN, RunRow
from lastgood.units import count


@dataclass(frozen=True)
class Wait:
    cause: Literal[
        "upstream", "upstream slots", "members", "same job", "lock", "earlier slot", "runner", "worker"
    ]
    on: RunRow | None = None
    lacking: str = ""  # which upstream's slots, or how many members


def of(project: Project, run: RunRow) -> Wait | None:
    """None if nothing is in its way, or it only waits to try again."""
    job = project.config.settings(run.series)
    if run.status not in ("queued", "waiting") or job is None:
        return None
    if run.awaits_members:
        return _for_members(project, run)
    upstream = None if run.attempts or run.series.member else _for_upstreams(project, run)
    if upstream or run.status == "waiting":
        return upstream
    running = listings.with_status(project.ledger, "running")
    for other in running:
        if other.series == run.series:
            return Wait("same job", other)
        if job.lock and other.lock == job.lock:
            return Wait("lock", other)
    if ahead := _ahead(project, run):
        return Wait("earlier slot", ahead)
    if not (run.owner or project.config.cluster or project.daemons()):
        return Wait("runner")
    return Wait("worker") if len(running) >= project.config.top.workers else None


def _for_members(project: Project, run: RunRow) -> Wait | None:
    going = [one for one in lead.standing_of(project.ledger, run).values() if one and one.status in OPEN]
    if not going:
        return None
    first = min(going, key=lambda one: (one.status != "running", one.status == "held"))
    return Wait("members", first, f"{len(going):,} of its {count(len(run.options.members), 'member')}")


def _for_upstreams(project: Project, run: RunRow) -> Wait | None:
    job = project.config.jobs[run.job]
    if job.schedule and job.after:
        lacking = gates.awaited(project.config, project.ledger, run.job, run.slot)
        return Wait("upstream slots", lacking=lacking) if lacking else None
    for upstream in job.follows:
        for other in runs.at(project.ledger, Series(upstream), run.slot):
            if other.status in OPEN:
                return Wait("upstream", other)
    return None


def _ahead(project: Project, run: RunRow) -> RunRow | None:
    """The run of an earlier slot that must end first: a job and its dependants take one slot at a time."""
    if run.trigger not in ("schedule", "backfill") or run.attempts:
        return None
    for series in (run.series, *map(Series, project.config.dependants[run.job])):
        for other in under_way(project, series):
            same_asker = run.trigger == "schedule" or other.owner == run.owner
            if other.trigger == run.trigger and same_asker and other.slot < run.slot:
                return other
    return None


def under_way(project: Project, series: Series | None = None, queued: int = 5) -> list[RunRow]:
    """Whatever their date: the runs that have started, and then the first few that are queued."""
    found = listings.with_status(project.ledger, "running", series)
    found += listings.with_status(project.ledger, "waiting", series, limit=50)
    if queued:
        found += listings.with_status(project.ledger, "queued", series, queued)
    return found


def blocked_by(project: Project, run: RunRow) -> list[str]:
    """The dependants that lack this run's slot because it has not succeeded."""
    dependants = project.config.dependants.get(run.job)
    is_lacking = run.status in ("failed", "held", "missed", "rejected")
    if not (dependants and run.stands_for_slot and is_lacking):
        return []
    chain = [run.series, *map(Series, dependants)]
    found = runs.between(project.ledger, chain, run.slot, run.slot)
    done = {one.series.job for one in found if one.status == "succeeded"}
    return [] if run.job in done else [job for job in dependants if job not in done]
