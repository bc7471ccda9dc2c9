"""`status`, `runs` and `next`."""

from datetime import UTC, datetime
from itertools import islice

import click

from lastgood.cli.base import App, command, job_names
from lastgood.errors import UsageError

_STATUSES = (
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
    from lastgood.cli import show
    from lastgood.runner import decisions, review

    project = app.project
    found, now, daemons = review.status(project, jobs), project.now(), project.daemons()
    troubled = [one for one in found if one.needs_attention]
    if app.json:
        runs = {
            run["job"]: run for run in review.describe(project, [one.latest for one in found if one.latest])
        }
        for one in found:
            facts = {
                "job": one.job,
                "status": one.state(now),
                "ok": not one.needs_attention,
                "cause": one.cause,
            }
            facts |= {
                "overdue": bool(one.overdue),
                "paused": one.paused,
                "next": one.next_at,
                "daemon": bool(daemons),
            }
            app.emit({**facts, "published_at": one.standing and one.standing.since, "run": runs.get(one.job)})
        return int(bool(troubled))
    rows = []
    for one in [*troubled, *(one for one in found if not one.needs_attention)]:
        run, age = one.latest, one.standing and show.ago(one.standing.since, now)
        if one.standing and not project.config.path(one.standing.output).exists():
            age = "missing"
        healed = (
            f"after {run.attempts} attempts"
            if run and run.status == "succeeded" and run.attempts > 1
            else None
        )
        upcoming = "paused" if one.paused else show.moment(one.next_at)
        rows.append(
            [
                one.job,
                one.state(now),
                run and run.date,
                age,
                upcoming,
                None if one in troubled[:10] else one.cause or healed,
            ]
        )
    show.table(app, ["JOB", "RESULT", "DATE", "OUTPUT", "NEXT", "NOTE"], rows)
    app.say()
    for one in troubled[:10]:
        advice = one.latest.note if one.latest and one.latest.status == "failed" and not one.overdue else None
        app.say(
            f"{one.job}: {one.state(now)}: {(one.cause or '')[:500]}" + (f"\n  {advice}" if advice else "")
        )
    if waiting := len(decisions.waiting(project)):
        app.say(f"Decisions that wait for you: {waiting}. See them: lastgood decisions")
    for daemon in daemons:
        stale = "" if daemon.get("digest") == app.config.digest else ", but with another configuration"
        app.say(f"The daemon is running (pid {daemon.get('pid')} on {daemon.get('host')}){stale}.")
    if not daemons:
        app.say(
            "No daemon is running. Schedules need `lastgood serve`, or `lastgood run --due` from a timer."
        )
    if app.config.cluster is not None:
        from lastgood.cluster.preflight import summary

        app.say("\n".join(summary(project)))
    return int(bool(troubled))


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
def runs(app: App, job: str | None, limit: int | None, wanted: str | None) -> None:
    """List runs, newest first."""
    from lastgood.cli import show
    from lastgood.runner import decisions, review
    from lastgood.runner.recover import recover
    from lastgood.units import show_duration

    project = app.project
    stalled = recover(project)
    decisions.expire(project)
    found = review.recent_runs(project, job, (1000 if app.json else 20) if limit is None else limit, wanted)
    if job and not found:
        app.config.job(job)
    rows = []
    for record, run in zip(found, review.describe(project, found), strict=True):
        if run["status"] == "running" and run["job"] in stalled:
            run |= {"status": "waiting", "note": stalled[run["job"]]}
        if app.json:
            app.emit(run)
            continue
        took = (
            run["finished_at"]
            and run["started_at"]
            and show_duration((record.finished_at - record.started_at).total_seconds())
        )
        facts = [run[key] for key in ("id", "job", "date", "trigger", "status", "attempts")]
        rows.append([*facts, show.moment(run["started_at"]), took, review.cause(record)])
    if not app.json:
        show.table(app, ["RUN", "JOB", "DATE", "TRIGGER", "STATUS", "TRIES", "STARTED", "TOOK", "NOTE"], rows)


@command("next")
@click.argument("job", shell_complete=job_names)
@click.option("--from", "start", metavar="INSTANT", help="After this instant, in ISO 8601 [now].")
@click.option("--count", "-n", type=click.IntRange(1, 100_000), default=5, show_default=True)
def upcoming(app: App, job: str, start: str | None, count: int) -> None:
    """Show when a job will run."""
    app.config.job(job)
    schedule = app.config.schedule(job)
    if schedule is None:
        return app.say(f"{job} has no schedule: it runs only by hand.")
    try:
        since = datetime.fromisoformat(start.strip()) if start else datetime.now(UTC)
        if not 1900 <= since.year <= 9000:
            raise ValueError
    except ValueError:
        raise UsageError(f"{start!r} is not an instant such as 2027-03-02T02:30:00+01:00.") from None
    zone = app.config.zone(job)
    for slot in islice(schedule.after(since if since.tzinfo else since.replace(tzinfo=zone)), count):
        at, day = slot.astimezone(zone), app.config.date_of(job, slot)
        if app.json:
            app.emit({"at": at, "date": day})
        else:
            app.say(f"{at:%a} {at.isoformat(' ')}" + (f"  for {day}" if day != at.date() else ""))
