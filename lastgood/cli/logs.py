"""`logs`."""

import click

from lastgood.cli.base import App, command, job_names
from lastgood.errors import UsageError

_BATCH = 1000  # lines that are printed at once, since one at a time is slow for a long log


@command("logs")
@click.argument("target", metavar="JOB|RUN", shell_complete=job_names)
@click.option("--attempt", type=click.IntRange(1), help="Only this attempt.")
@click.option("--follow", "-f", is_flag=True, help="Keep printing until the run ends.")
def logs(app: App, target: str, attempt: int | None, follow: bool) -> None:
    """Show a run's log; for a job, its latest."""
    from itertools import chain, islice

    from lastgood.logs import readable
    from lastgood.review.logs import events as logged
    from lastgood.review.runs import find_run
    from lastgood.runner.recover import recover
    from lastgood.units import count

    recover(app.project)
    run = find_run(app.project, target)
    if attempt and attempt > run.attempts and not follow:
        raise UsageError(f"Run {run.id} has had {count(run.attempts, 'attempt')}.")
    rest = logged(app.project, run, attempt, follow)
    first = list(islice(rest, 1))
    if run.attempts and not first:
        app.say(f"The log of run {run.id} is gone: it is older than keep_logs, or could not be written.")
    events = chain(first, rest)
    if app.json:
        for event in events:
            app.emit(event)
        return
    zone = app.config.zone(run.job)
    while batch := list(islice(events, 1 if follow else _BATCH)):
        app.say("\n".join(readable(event, zone) for event in batch))
    _say_how_it_ended(app, run.id)


def _say_how_it_ended(app: App, run_id: int) -> None:
    from lastgood.cli import show
    from lastgood.storage.ledger import attempts

    for attempt in attempts.of(app.project.ledger, [run_id]):
        if attempt.rejected and (kept := app.config.state / attempt.rejected).exists():
            app.say(f"What attempt {attempt.number} wrote is kept: {show.near(kept)}")
    app.say(show.outcome(app.project, app.project.run(run_id)))
