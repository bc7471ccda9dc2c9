"""`cancel`, `pause` and `resume`."""

import time

import click

from lastgood.cli.base import App, command, job_names
from lastgood.cli.sending import sending


@command("cancel")
@click.argument("run", metavar="RUN|JOB")
def cancel(app: App, run: str) -> None:
    """Stop a run, and its retries."""
    from lastgood.cli import show
    from lastgood.runner import control, review
    from lastgood.runner.recover import recover

    project, deadline = app.project, time.monotonic() + 10
    found = review.find_run(project, run)
    with sending(app):  # a held run's card is closed
        control.cancel(project, found.id)
    while (found := project.run(found.id)).status == "running" and time.monotonic() < deadline:
        recover(project)
        time.sleep(0.1)
    described = review.describe(project, [found])[0]
    if app.json:
        return app.emit(described)
    app.say(
        f"Run {found.id} has been told to stop." if found.status == "running" else show.outcome(described)
    )


@command("pause")
@click.argument("job", shell_complete=job_names)
def pause(app: App, job: str) -> None:
    """Skip a job's slots until it is resumed."""
    from lastgood.runner import control

    control.pause(app.project, job)
    if app.json:
        return app.emit({"job": job, "paused": True})
    app.say(f"{job} is paused: its slots are skipped until `lastgood resume {job}`.")


@command("resume")
@click.argument("job", shell_complete=job_names)
def resume(app: App, job: str) -> None:
    """Put a paused job back on its schedule."""
    from lastgood import scheduler

    scheduler.resume(app.project, job)
    if app.json:
        return app.emit({"job": job, "paused": False})
    app.say(f"{job} runs again from its next slot.")
