"""`run` and `serve`."""

from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lastgood.cli import web
from lastgood.cli.base import App, command, job_names
from lastgood.cli.parameters import parameters
from lastgood.errors import UsageError

if TYPE_CHECKING:
    from lastgood.runner.project import Project
    from lastgood.runner.queue.enqueue import Request


@command("run")
@click.argument("jobs", nargs=-1, shell_complete=job_names)
@click.option("--all", "everything", is_flag=True, help="Every job that is not paused.")
@click.option("--due", is_flag=True, help="One pass of the schedule, for cron or a timer.")
@click.option("--failed", is_flag=True, help="What failed or was missed, and is still lacking.")
@click.option("--queued", is_flag=True, help="The runs that are waiting for a daemon.")
@click.option("--date", "day", metavar="DAY", help="For this date: 2027-03-02, today or yesterday.")
@click.option("--from", "first", metavar="DAY", help="Fill the gaps from this date...")
@click.option("--to", "last", metavar="DAY", help="...to this one [the latest].")
@click.option("--force", is_flag=True, help="Also dates that succeeded, or the started slot of a `once` job.")
@click.option("--regenerate", is_flag=True, help="Have the model write an `ask` query anew.")
@click.option("--trial", is_flag=True, help="Show what it would make; publish and send nothing.")
@click.option("--param", "pairs", metavar="NAME=VALUE", multiple=True, help="A trial with this parameter.")
@click.option("--output", type=click.Path(path_type=Path), help="A trial, with what it makes copied here.")
@click.option("--no-deliver", is_flag=True, help="Publish, and send to nobody.")
def run(
    app: App, jobs: tuple[str, ...], everything: bool, due: bool, failed: bool, queued: bool,
    day: str | None, first: str | None, last: str | None, force: bool, regenerate: bool,
    trial: bool, pairs: tuple[str, ...], output: Path | None, no_deliver: bool,
) -> int:  # fmt: skip
    """Run jobs now, in the foreground."""
    trial = trial or bool(pairs or output)
    _require_one(bool(jobs), everything, due, failed, queued)
    if (due or queued) and any((day, first, last, force, regenerate, no_deliver)):
        raise UsageError("--due and --queued take no dates, --force, --regenerate or --no-deliver.")
    if trial and (not jobs or first or regenerate):
        raise UsageError("A trial takes job names and one date, and no --from or --regenerate.")
    jobs = _matching(app, jobs)
    from msgspec import structs

    from lastgood import operations
    from lastgood.cli.attend import attend
    from lastgood.runner.queue.enqueue import Request
    from lastgood.runner.recover import recover

    project = app.project
    recover(project)
    with project.lease() as owner:
        if due or queued:
            return attend(app, owner.token, operations.run_queued(project, owner.token, due))
        days = _days(app, jobs, day, first, last)
        if failed and not days:
            wanted = operations.failures(project)
        else:
            wanted = Request(
                jobs or list(app.config.jobs),
                days,
                named=bool(jobs),
                ranged=bool(first),
                gaps_only=failed or (bool(first) and not force),
                failed_only=failed,
                force=force,
                trial=_trial_parameters(app, pairs) if trial else None,
            )
        if output:
            from lastgood.cli.trial import attend_trial

            return attend_trial(app, wanted, owner.token, output)
        wanted = structs.replace(wanted, no_deliver=no_deliver)
        return attend(app, owner.token, _queue(app, wanted, owner.token, regenerate), jobs)


def _require_one(*choices: bool) -> None:
    if sum(choices) != 1:
        raise UsageError("Say what to run: job names, or one of --all, --due, --failed and --queued.")


def _matching(app: App, patterns: Sequence[str]) -> tuple[str, ...]:
    """Each is the name of a job or a member, or a pattern such as export-*."""
    from fnmatch import fnmatchcase

    found = []
    for pattern in patterns:
        if ":" in pattern or not set("*?[").intersection(pattern):
            app.config.job(pattern)
            found.append(pattern)
        elif matching := [name for name in app.config.jobs if fnmatchcase(name, pattern)]:
            found += matching
        else:
            raise UsageError(f"{app.config.file} has no job that matches {pattern!r}.")
    return tuple(dict.fromkeys(found))


def _trial_parameters(app: App, pairs: Sequence[str]) -> dict[str, Any]:
    given = parameters(pairs)
    if app.mask(" ".join(pairs)) != " ".join(pairs):
        raise UsageError("The parameters hold a secret, which may not be stored or shown.")
    return given


def _queue(app: App, wanted: "Request", owner: str, regenerate: bool) -> Sequence[int]:
    from lastgood import operations

    if regenerate:
        from lastgood.sql.pins import forget_pins
        from lastgood.storage.ledger.memos import Memos

        for job in wanted.jobs:
            forget_pins(Memos(app.project.ledger, job.partition(":")[0]))
    made = operations.run(app.project, wanted, owner)
    for why in made.left_out:
        app.line(f"Skipped: {why}")
    if not made.runs and not made.left_out:
        hint = " No scheduled date in that range lacks a success; --force repeats them."
        app.say("Nothing to run." + (hint if wanted.ranged else ""))
    return made.runs


def _days(app: App, jobs: Sequence[str], day: str | None, first: str | None, last: str | None) -> list[date]:
    from lastgood.days import parse_day
    from lastgood.runner.queue.enqueue import MAX_RUNS

    if (day and (first or last)) or (last and not first):
        raise UsageError("Give --date, or --from with an optional --to.")
    config, now = app.config, app.project.now()
    today = now.astimezone(config.zone(jobs[0] if jobs else None)).date()
    if not first:
        return [parse_day(day, today)] if day else []
    start = parse_day(first, today)
    if last:
        end = parse_day(last, today)
    else:
        end = min((config.date_of(name, now) for name in jobs or config.jobs), default=today)
    if start > end:
        raise UsageError(f"--from {start} is after {end}.")
    return [start + timedelta(step) for step in range(min((end - start).days, MAX_RUNS) + 1)]


@command("serve")
@click.option("--web", "with_page", is_flag=True, help="Serve the morning page too.")
@web.address_options
def serve(app: App, with_page: bool, host: str | None, port: int | None, url: str | None) -> None:
    """Run the daemon."""
    if not with_page and (host or port is not None or url):
        raise UsageError("--host, --port and --url go with --web.")
    from lastgood.daemon.loop import Daemon
    from lastgood.daemon.sidecars import Sidecar
    from lastgood.notify.sidecars import sidecars as channels
    from lastgood.runner import edits, mirroring

    kind: type[Daemon] = Daemon
    if app.config.cluster is not None:
        from lastgood.cluster.daemon import Scheduler

        kind = Scheduler
    sidecars = [Sidecar("preflight", _preflight, once=True), *channels()]
    sidecars += [
        Sidecar("edits", _take_in_edits, lambda project: bool(edits.touched(project, edits.local(project)))),
        Sidecar("remote_edits", _take_in_remote_edits, lambda project: bool(edits.remote(project))),
        Sidecar("offsite", mirroring.for_daemon, mirroring.is_due),
    ]
    sidecars += [web.sidecar(app, host, port, url)] if with_page else []
    kind(app.project, sidecars).serve()


def _take_in_edits(project: "Project") -> None:
    import time

    from lastgood.runner import edits

    time.sleep(1)  # whoever is writing may not have finished
    edits.take_in(project, edits.local(project))


def _take_in_remote_edits(project: "Project") -> None:
    """Each look is a request, which the daemon's own loop must not wait for."""
    import time

    from lastgood.runner import edits

    edits.take_in(project, edits.remote(project))
    time.sleep(60)


def _preflight(project: "Project") -> None:
    from lastgood.preflight import check_and_tell  # only in the sidecar's process

    check_and_tell(project)
