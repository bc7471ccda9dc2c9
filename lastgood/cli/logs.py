"""`logs`."""

import click

from lastgood.cli.base import App, command, job_names
from lastgood.errors import UsageError


@command("logs")
@click.argument("target", metavar="JOB|RUN", shell_complete=job_names)
@click.option("--attempt", type=click.IntRange(1), help="Only this attempt.")
@click.option("--follow", "-f", is_flag=True, help="Keep printing until the run ends.")
def logs(app: App, target: str, attempt: int | None, follow: bool) -> None:
    """Show a run's log; for a job, its latest."""
    from itertools import islice

    from lastgood.cli import show
    from lastgood.logs import readable
    from lastgood.review.logs import events as logged
    from lastgood.review.runs import find_run
    from lastgood.runner.recover import recover
    from lastgood.storage.ledger import attempts
    from lastgood.units import count

    project = app.project
    recover(project)
    run = find_run(project, target)
    if attempt and attempt > run.attempts and not follow:
        raise UsageError(f"Run {run.id} has had {count(run.attempts, 'attempt')}.")
    events, shown = logged(project, run, attempt, follow), False
    while batch := list(islice(events, 1 if follow or app.json else 1000)):
        shown = True
        if app.json:
            app.emit(batch[0])
        else:
            app.say("\n".join(readable(event, app.config.zone(run.job)) for event in batch))
    if run.attempts and not shown:
        app.say(f"The log of run {run.id} is gone: it is older than keep_logs, or could not be written.")
    if not app.json:
        for tried in attempts.of(project.ledger, [run.id]):
            if tried.rejected and (kept := app.config.state / tried.rejected).exists():
                app.say(f"What attempt {tried.number} wrote is kept: {show.near(kept)}")
        app.say(show.outcome(project, project.run(run.id)))
