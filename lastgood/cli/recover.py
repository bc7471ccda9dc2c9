"""`recover`."""

from pathlib import Path

import click

from lastgood.cli.base import App, command


@command("recover")
@click.option("--identity", type=click.Path(path_type=Path), metavar="FILE", help="The key, from age-keygen.")
@click.option("--from", "folder", metavar="NAME", help="Which copy, if the store has several.")
def recover(app: App, identity: Path | None, folder: str | None) -> None:
    """Rebuild the state folder from the off-site copy."""
    from lastgood.offsite import recovery, stores
    from lastgood.runner import archives, holds, ownership
    from lastgood.storage.ledger import copies, runs
    from lastgood.units import count

    stores.of(app.config)  # without one, not even the state folder is made
    project = app.project
    if not project.ledger.file:
        project.ledger.expect_copy()
    ownership.take_database(app.config, project.ledger)
    key = identity and identity.expanduser().absolute()
    done = recovery.recover(project, key, folder, lambda file: _load(app, file))
    for series in recovery.series_in_archive(project):
        archives.adopt(project, series)
    facts = {
        "runs": runs.last_id(project.ledger),
        "versions": len(copies.all_versions(project.ledger)),
        "decisions": len(holds.waiting(project)),
    }
    if app.json:
        app.emit({"from": done.source, "copied_at": done.copied_at, **facts, "warnings": done.warnings})
        return
    for warning in done.warnings:
        app.line(warning)
    when = f"{done.copied_at.astimezone(app.config.zone()):%Y-%m-%d %H:%M}"
    app.line(
        f"Recovered {count(facts['runs'], 'run')}, {count(facts['versions'], 'version')} and "
        f"{count(facts['decisions'], 'open decision')} from {done.source}, as of {when}."
    )
    app.say(
        "Versions are fetched as they are needed. To put an output back: lastgood restore JOB [--date DAY]"
    )


def _load(app: App, file: Path) -> None:
    from lastgood.cluster.copy import copy
    from lastgood.storage.ledger.memos import Memos

    Memos(app.project.ledger, "").forget("project")  # the mark that any command leaves in an empty database
    copy(file, app.project)
