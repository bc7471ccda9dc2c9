"""`run`."""

from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lastgood.cli.base import App, command, job_names
from lastgood.cli.parameters import parameters
from lastgood.errors import UsageError

if TYPE_CHECKING:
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
    if sum([bool(jobs), everything, due, failed, queued]) != 1:
        raise UsageError("Say what to run: job names, or one of --all, --due, --failed and --queued.")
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
    from lastgood.runner.queue.enqueue import MAX_RUNS

    if (day and (first or last)) or (last and not first):
        raise UsageError("Give --date, or --from with an optional --to.")
    zone_of = jobs[0] if jobs else None
    if not first:
        return [app.day(day, zone_of)] if day else []
    start = app.day(first, zone_of)
    if last:
        end = app.day(last, zone_of)
    else:  # the latest date that every one of the jobs has reached
        latest = [app.config.date_of(job, app.project.now()) for job in jobs or app.config.jobs]
        end = min(latest, default=app.day("today", zone_of))
    if start > end:
        raise UsageError(f"--from {start} is after {end}.")
    length = min((end - start).days, MAX_RUNS) + 1  # one over the limit is enough for the queue to refuse
    return [start + timedelta(step) for step in range(length)]
