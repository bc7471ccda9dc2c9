"""`diff`."""

import click

from lastgood.cli.base import App, command, job_names


@command("diff")
@click.argument("job", shell_complete=job_names)
@click.argument("old", type=int, required=False)
@click.argument("new", type=int, required=False)
def diff(app: App, job: str, old: int | None, new: int | None) -> None:
    """Compare two versions [the last two]."""
    from itertools import islice

    from lastgood.review.diff import diff, pair
    from lastgood.series import Series

    app.config.job(job)
    older, newer = pair(app.project, Series(job), old, new)
    lines, same = diff(app.project, older, newer), older.sha256 == newer.sha256
    if app.json:
        return app.emit(
            {"job": job, "old": older.id, "new": newer.id, "same": same, "diff": app.mask("\n".join(lines))}
        )
    if same:
        return app.say(f"Versions {older.id} and {newer.id} are the same.")
    while batch := list(islice(lines, 1000)):
        app.say("\n".join(batch))
