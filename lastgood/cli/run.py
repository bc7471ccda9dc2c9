"""`run` and `serve`."""

import re
from datetime import date, timedelta
from typing import TYPE_CHECKING

import click

from lastgood.cli import web
from lastgood.cli.base import App, command, job_names
from lastgood.errors import UsageError

if TYPE_CHECKING:
    from lastgood.runner.project import Project
    from lastgood.runner.queue.enqueue import Request


@command("run")
@click.argument("jobs", nargs=-1, shell_complete=job_names)
@click.option("--all", "everything", is_flag=True, help="Every job that is not paused.")
@click.option("--due", is_flag=True, help="One pass of the schedule, for cron or a timer.")
@click.option("--failed", is_flag=True, help="Every job whose latest run failed.")
@click.option("--queued", is_flag=True, help="The runs that are waiting for a daemon.")
@click.option("--date", "day", metavar="DAY", help="For this date: 2027-03-02, today or yesterday.")
@click.option("--from", "first", metavar="DAY", help="Fill the gaps from this date...")
@click.option("--to", "last", metavar="DAY", help="...to this one [the latest].")
@click.option("--force", is_flag=True, help="Also dates that succeeded, or the started slot of a `once` job.")
@click.option("--regenerate", is_flag=True, help="Have the model write an `ask` query anew.")
def run(
    app: App, jobs: tuple[str, ...], everything: bool, due: bool, failed: bool, queued: bool,
    day: str | None, first: str | None, last: str | None, force: bool, regenerate: bool,
) -> int:  # fmt: skip
    """Run jobs now, in the foreground."""
    if sum((bool(jobs), everything, due, failed, queued)) != 1:
        raise UsageError("Say what to run: job names, or one of --all, --due, --failed and --queued.")
    if (due or queued) and (day or first or last or force or regenerate):
        raise UsageError("--due and --queued take no dates, --force or --regenerate.")
    if (day and (first or last)) or (last and not first):
        raise UsageError("Give --date, or --from with an optional --to.")
    for job in jobs:
        app.config.job(job)
    from lastgood.cli.attend import attend
    from lastgood.runner import decisions
    from lastgood.runner.queue import enqueue, foreground
    from lastgood.runner.recover import recover

    project = app.project
    recover(project)
    with project.lease() as owner:
        if due or queued:
            from lastgood.scheduler import reconcile

            decisions.expire(project)
            if due:
                reconcile(project)
            return attend(app, owner.token, foreground.reserve_all(project, owner.token))
        wanted = _request(app, jobs, failed, day, first, last, force)
        if regenerate:
            from lastgood.sql.pins import forget_pins
            from lastgood.storage.ledger.memos import Memos

            for job in wanted.jobs:
                forget_pins(Memos(project.ledger, job))
        made = enqueue.request(project, wanted, owner.token)
        for remark in made.remarks:
            app.say(f"Skipped: {remark}")
        if not made.runs and not made.remarks:
            app.say(
                "Nothing to run."
                + " No scheduled date in that range lacks a success; --force repeats them." * bool(first)
            )
        return attend(app, owner.token, made.runs, jobs)


def _request(
    app: App,
    jobs: tuple[str, ...],
    failed: bool,
    day: str | None,
    first: str | None,
    last: str | None,
    force: bool,
) -> "Request":
    from lastgood.runner import review
    from lastgood.runner.queue.enqueue import MAX_RUNS, Request

    config, now, names = app.config, app.project.now(), list(jobs or app.config.jobs)
    if failed and not (day or first):
        latest = [
            one.latest for one in review.status(app.project) if one.latest and one.latest.status == "failed"
        ]
        again = [one for one in latest if one.trigger != "proposal"]
        return Request([one.job for one in again], slots=[one.slot for one in again], named=False)
    today = now.astimezone(config.zone(names[0] if jobs else None)).date()
    days = [_day(day, today)] if day else []
    if first:
        start = _day(first, today)
        end = _day(last, today) if last else min((config.date_of(name, now) for name in names), default=today)
        if start > end:
            raise UsageError(f"--from {start} is after {end}.")
        days = [start + timedelta(step) for step in range(min((end - start).days, MAX_RUNS) + 1)]
    gaps_only = failed or (bool(first) and not force)
    return Request(
        names,
        days,
        named=bool(jobs),
        ranged=bool(first),
        gaps_only=gaps_only,
        failed_only=failed,
        force=force,
    )


def _day(text: str, today: date) -> date:
    if (word := text.strip().lower()) in ("today", "yesterday"):
        return today - timedelta(word == "yesterday")
    parts = re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", word)
    try:
        return date(*map(int, parts.groups())) if parts else date.fromisoformat(word)
    except ValueError:
        raise UsageError(f"{text!r} is not a date. Write the year first, as in {today}.") from None


@command("serve")
@click.option("--web", "with_page", is_flag=True, help="Serve the morning page too.")
@web.address_options
def serve(app: App, with_page: bool, port: int | None, url: str | None) -> None:
    """Run the daemon."""
    if not with_page and (port is not None or url):
        raise UsageError("--port and --url go with --web.")
    from lastgood.daemon.loop import Daemon
    from lastgood.daemon.sidecars import Sidecar
    from lastgood.notify.sidecars import sidecars as channels
    from lastgood.scheduler import resume

    kind: type[Daemon] = Daemon
    if app.config.cluster is not None:
        from lastgood.cluster.daemon import Scheduler

        kind = Scheduler
    sidecars = [Sidecar("preflight", _preflight, once=True), *channels(resume)]
    sidecars += [web.sidecar(app, port, url)] if with_page else []
    kind(app.project, sidecars).serve()


def _preflight(project: "Project") -> None:
    from lastgood.preflight import check_and_tell  # only in the sidecar's process

    check_and_tell(project)
