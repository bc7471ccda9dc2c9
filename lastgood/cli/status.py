"""`status`, `runs` and `next`."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from lastgood.cli.base import App, command, job_names
from lastgood.errors import UsageError

if TYPE_CHECKING:
    from lastgood.review.health import JobStatus
    from lastgood.storage.ledger.rows import RunRow, Status

_EXPLAINED = 10  # jobs whose cause is given in full, below the table
_STATUSES: tuple["Status", ...] = (
    "queued",
    "running",
    "waiting",
    "succeeded",
    "failed",
    "held",
    "rejected",
    "missed",
    "skipped",
    "cancelled",
)


@command("status")
@click.argument("jobs", nargs=-1, shell_complete=job_names)
def status(app: App, jobs: tuple[str, ...]) -> int:
    """Did last night go well?"""
    from lastgood.review import health

    found = health.status(app.project, jobs)
    if jobs:  # a job that is named opens to its members
        found = [one for job in found for one in (job, *job.members)]
    if app.json:
        _emit(app, found)
    else:
        for name in jobs:
            if description := app.config.job(name).description:
                app.line(f"{name}: {description}")
        _table(app, found)
        _footer(app)
    return int(any(job.needs_attention for job in found))


def _emit(app: App, found: Sequence["JobStatus"]) -> None:
    from lastgood.review.runs import describe

    project = app.project
    now, daemon = project.now(), bool(project.daemons())
    described = {run["id"]: run for run in describe(project, [job.latest for job in found if job.latest])}
    for job in found:
        app.emit(
            {
                "job": job.job,
                "description": app.config.job(job.job).description,
                "status": job.state(now),
                "ok": not job.needs_attention,
                "cause": job.cause,
                "gaps": sorted({gap.date for gap in job.gaps}),
                "members": len(job.members) or None,
                "overdue": bool(job.overdue),
                "paused": job.paused,
                "next": job.next_at,
                "daemon": daemon,
                "published_at": job.standing and job.standing.since,
                "run": job.latest and described[job.latest.id],
            }
        )


def _table(app: App, found: Sequence["JobStatus"]) -> None:
    from lastgood.cli import show

    now, ordered = app.project.now(), sorted(found, key=lambda job: not job.needs_attention)
    explained = [job for job in ordered[:_EXPLAINED] if job.needs_attention]
    rows = [_row(app, job, now, with_note=number >= len(explained)) for number, job in enumerate(ordered)]
    show.table(app, ["JOB", "RESULT", "DATE", "OUTPUT", "NEXT", "NOTE"], rows)
    app.say()
    for job in explained:
        app.line(f"{job.job}: {job.state(now)}: {(job.cause or '')[:500]}")
        if job.problem and job.problem.advice:
            app.line(f"  {job.problem.advice}")


def _row(app: App, job: "JobStatus", now: datetime, with_note: bool) -> list[object]:
    from lastgood.cli import show

    run, age, note = job.latest, None, job.cause
    if job.standing:
        age = "missing" if job.gone else show.ago(job.standing.since, now)
    if not note and run and run.status == "succeeded" and run.attempts > 1:
        note = f"after {run.attempts} attempts"
    upcoming = "paused" if job.paused else show.moment(job.next_at)
    return [job.job, job.state(now), run and run.date, age, upcoming, note if with_note else job.tally]


def _footer(app: App) -> None:
    from lastgood.runner import holds

    if waiting := len(holds.waiting(app.project)):
        app.say(f"Decisions that wait for you: {waiting}. See them: lastgood decisions")
    daemons = app.project.daemons()
    for daemon in daemons:
        stale = "" if daemon.get("digest") == app.config.digest else ", but with another configuration"
        app.say(f"The daemon is running (pid {daemon.get('pid')} on {daemon.get('host')}){stale}.")
    if not daemons:
        app.say(
            "No daemon is running. Schedules need `lastgood serve`, or `lastgood run --due` from a timer."
        )
    if app.config.cluster is not None:
        from lastgood.cluster.preflight import summary

        app.say("\n".join(summary(app.project)))


@command("runs")
@click.argument("job", required=False, shell_complete=job_names)
@click.option(
    "--limit", "-n", type=click.IntRange(0, 10**9), help="How many; 0 for all [20, or 1000 with --json]."
)
@click.option(
    "--status",
    "wanted",
    type=click.Choice(_STATUSES, case_sensitive=False),
    metavar="STATUS",
    help="Only these.",
)
def runs(app: App, job: str | None, limit: int | None, wanted: "Status | None") -> None:
    """List runs, newest first."""
    from lastgood.cli import show
    from lastgood.review.runs import describe
    from lastgood.runner import holds
    from lastgood.runner.recover import recover
    from lastgood.series import named
    from lastgood.storage.ledger import listings

    project = app.project
    stalled = recover(project)
    holds.expire(project)
    if limit is None:
        limit = 1000 if app.json else 20
    found = listings.recent(project.ledger, named(job) if job else None, limit, wanted)
    if job and not found:
        app.config.job(job)
    records = describe(project, found)
    for run, record in zip(found, records, strict=True):
        if record["status"] == "running" and run.series in stalled:
            record |= {"status": "waiting", "note": stalled[run.series]}
    if app.json:
        for record in records:
            app.emit(record)
    else:
        heads = ["RUN", "JOB", "DATE", "TRIGGER", "STATUS", "TRIES", "STARTED", "TOOK", "NOTE"]
        show.table(app, heads, list(map(_run_row, found, records)))


def _run_row(run: "RunRow", record: dict[str, Any]) -> list[object]:
    from lastgood.cli import show
    from lastgood.review.runs import cause
    from lastgood.units import show_duration

    took = None
    if run.started_at and run.finished_at:
        took = show_duration((run.finished_at - run.started_at).total_seconds())
    facts = [record[key] for key in ("id", "job", "date", "trigger", "status", "attempts")]
    return [*facts, show.moment(record["started_at"]), took, cause(run)]


@command("next")
@click.argument("job", shell_complete=job_names)
@click.option("--from", "start", metavar="INSTANT", help="After this instant, in ISO 8601 [now].")
@click.option("--count", "-n", type=click.IntRange(1, 100_000), default=5, help="How many slots [5].")
def upcoming(app: App, job: str, start: str | None, count: int) -> None:
    """Show when a job will run."""
    description = app.config.job(job).description
    if description and not app.json:
        app.line(f"{job}: {description}")
    schedule = app.config.schedule(job)
    if schedule is None:
        return app.say(f"{job} has no schedule: it runs only by hand.")
    zone = app.config.zone(job)
    since = _instant(start, zone) if start else datetime.now(UTC)
    for slot in islice(schedule.after(since), count):
        at, day = slot.astimezone(zone), app.config.date_of(job, slot)
        if app.json:
            app.emit({"at": at, "date": day})
        elif day == at.date():
            app.say(f"{at:%a} {at.isoformat(' ')}")
        else:
            app.say(f"{at:%a} {at.isoformat(' ')}  for {day}")


def _instant(text: str, zone: tzinfo) -> datetime:
    """With no offset of its own, it is in `zone`."""
    with suppress(ValueError):
        at = datetime.fromisoformat(text.strip())
        if 1900 <= at.year <= 9000:
            return at.replace(tzinfo=at.tzinfo or zone)
    raise UsageError(f"{text!r} is not an instant such as 2027-03-02T02:30:00+01:00.")
