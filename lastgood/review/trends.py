"""A job over time: its runs a page at a time, what they took and made, and why they failed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import func, literal, select, text, tuple_

from lastgood.runner.project import Project
from lastgood.runner.review import table_of
from lastgood.storage.ledger.connection import Record
from lastgood.storage.ledger.schema import EVENTFUL, Instant, attempts, runs, versions

EXAMINED = 200  # a job's newest runs with trouble, when causes are counted


@dataclass(frozen=True)
class Measures:
    """None where there is nothing to measure, or the version has been pruned."""

    seconds: float | None  # in its attempts, without the waits between them
    size: int | None
    tokens: int | None


@dataclass
class Cause:
    reason: str
    newest: Record  # an attempt
    attempts: int = 0


def history(
    project: Project,
    job: str,
    limit: int,
    before: Record | None = None,
    span: tuple[datetime, datetime] | None = None,
    eventful: bool = False,
) -> Sequence[Record]:
    """Newest slot first. `before` ended the page before; `eventful` leaves out plain successes."""
    query = select(runs).where(runs.c.job == job, runs.c.trigger != "restore")
    if before:
        place = tuple_(literal(before.slot, Instant), literal(before.id))
        query = query.where(runs.c.slot <= before.slot, tuple_(runs.c.slot, runs.c.id) < place)
    if span:
        query = query.where(runs.c.slot >= span[0], runs.c.slot < span[1])
    if eventful:
        query = query.where(text(EVENTFUL))
    return project.ledger.rows(query.order_by(runs.c.slot.desc(), runs.c.id.desc()).limit(limit))


def same_slot(project: Project, run: Record) -> Sequence[Record]:
    """The other runs of a run's slot, newest first."""
    query = select(runs).where(runs.c.job == run.job, runs.c.slot == run.slot, runs.c.id != run.id)
    return project.ledger.rows(query.where(runs.c.trigger != "restore").order_by(runs.c.id.desc()).limit(10))


def measures(project: Project, found: Sequence[Record]) -> dict[int, Measures]:
    seconds: dict[int, float] = {}
    tokens: Counter[int] = Counter()
    ended = select(attempts.c.run, attempts.c.started_at, attempts.c.finished_at, attempts.c.usage).where(
        attempts.c.run.in_([run.id for run in found]), attempts.c.finished_at.is_not(None)
    )
    for run, started, finished, usage in project.ledger.rows(ended):
        seconds[run] = seconds.get(run, 0) + max(0, (finished - started).total_seconds())
        if usage:
            tokens[run] += usage.get("tokens_in", 0) + usage.get("tokens_out", 0)
    made = select(versions.c.id, versions.c.size).where(versions.c.id.in_([run.version for run in found]))
    sizes = {version.id: version.size for version in project.ledger.rows(made)}
    return {
        run.id: Measures(seconds.get(run.id), sizes.get(run.version), tokens.get(run.id)) for run in found
    }


def causes(project: Project, job: str, since: datetime) -> list[Cause]:
    """Why attempts failed, commonest first. Those that a retry made good count too."""
    troubled = select(runs.c.id).where(runs.c.job == job, runs.c.slot >= since, text(EVENTFUL))
    troubled = troubled.where(runs.c.attempts > 0).order_by(runs.c.slot.desc()).limit(EXAMINED)
    query = select(attempts).where(attempts.c.run.in_(troubled))
    found: dict[str, Cause] = {}
    for attempt in project.ledger.rows(query.order_by(attempts.c.run.desc(), attempts.c.number.desc())):
        if attempt.error and (reason := attempt.error["reason"]) != "cancelled":
            found.setdefault(reason, Cause(reason, attempt)).attempts += 1
    return sorted(found.values(), key=lambda cause: -cause.attempts)


def failures(project: Project, since: datetime) -> Sequence[Record]:
    """Rows of job, reason and the number of attempts that have failed for it since then."""
    failed = select(
        select(runs.c.job).where(runs.c.id == attempts.c.run).scalar_subquery().label("job"),
        attempts.c.error["reason"].as_string().label("reason"),
    )
    rows = failed.where(attempts.c.error.is_not(None), attempts.c.finished_at >= since).subquery()
    return project.ledger.rows(select(rows.c.job, rows.c.reason, func.count()).group_by(*rows.c))


def newest(project: Project, statuses: Sequence[str]) -> list[Record]:
    """For each job and each of these statuses, the run of the newest slot. Oldest first."""
    if not project.config.jobs:
        return []
    job, found = table_of(tuple(project.config.jobs)), list[Record]()
    for status in statuses:
        last = select(runs.c.id).where(runs.c.job == job.c.job, runs.c.status == status)
        last = last.where(runs.c.trigger != "restore").order_by(runs.c.slot.desc()).limit(1).correlate(job)
        ids = select(last.scalar_subquery()).select_from(job)
        found += project.ledger.rows(select(runs).where(runs.c.id.in_(ids)))
    return sorted(found, key=lambda run: (run.slot, run.id))
