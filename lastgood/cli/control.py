"""`cancel`, `dismiss`, `pause` and `resume`."""

import time

import click

from lastgood.cli.base import App, command, job_names
from lastgood.cli.sending import sending


@command("cancel")
@click.argument("run", metavar="RUN|JOB")
def cancel(app: App, run: str) -> None:
    """Stop a run, and its retries."""
    from lastgood import operations
    from lastgood.cli import show
    from lastgood.review.runs import describe
    from lastgood.runner.recover import recover

    project, deadline = app.project, time.monotonic() + 10
    with sending(app):  # a held run's card is closed
        found = operations.cancel(project, run)
    while found.status == "running" and time.monotonic() < deadline:
        time.sleep(0.1)
        recover(project)
        found = project.run(found.id)
        operations.skip_dependants(project)
    if app.json:
        app.emit(describe(project, [found])[0])
    elif found.status == "running":
        app.say(f"Run {found.id} has been told to stop.")
    else:
        app.say(show.outcome(project, found))


@command("dismiss")
@click.argument("job", shell_complete=job_names)
@click.option("--date", "day", metavar="DAY", help="Only the gap of this date [all].")
def dismiss(app: App, job: str, day: str | None) -> None:
    """Accept a gap, so that the job is green without it."""
    from lastgood import operations
    from lastgood.errors import Refused
    from lastgood.units import count

    app.config.job(job)
    wanted = app.day(day, job) if day else None
    dismissed = operations.dismiss(app.project, job, wanted)
    if not dismissed:
        when = f" on {wanted}" if wanted else ""
        raise Refused(f"{job} has no gap{when}. `lastgood status {job}` shows how it stands.")
    if app.json:
        return app.emit({"job": job, "dismissed": dismissed})
    app.say(f"{job}: {count(dismissed, 'gap')} dismissed.")


@command("pause")
@click.argument("job", shell_complete=job_names)
def pause(app: App, job: str) -> None:
    """Skip a job's slots until it is resumed."""
    from lastgood import operations

    operations.pause(app.project, job)
    if app.json:
        return app.emit({"job": job, "paused": True})
    app.say(f"{job} is paused: its slots are skipped until `lastgood resume {job}`.")


@command("resume")
@click.argument("job", shell_complete=job_names)
def resume(app: App, job: str) -> None:
    """Put a paused job back on its schedule."""
    from lastgood import operations

    operations.resume(app.project, job)
    if app.json:
        return app.emit({"job": job, "paused": False})
    app.say(f"{job} runs again from its next slot.")
