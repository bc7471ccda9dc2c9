"""`worker` and `copy-ledger`."""

import re
from pathlib import Path

import click

from lastgood.cli.base import App, command


@command("worker")
@click.option(
    "--queue", "queues", metavar="NAME", multiple=True, help="Take this queue's runs; repeatable [default]."
)
def worker(app: App, queues: tuple[str, ...]) -> None:
    """Carry out a cluster's runs on this host."""
    from lastgood.config.cluster import QUEUE
    from lastgood.errors import UsageError, suggest

    if app.config.cluster is None:
        raise UsageError(
            f"{app.config.file} has no [cluster]. On one host, `lastgood serve` runs the jobs itself."
        )
    names = sorted({name.strip() for given in queues or ["default"] for name in given.split(",")})
    if wrong := [name for name in names if not re.match(QUEUE, name)]:
        raise UsageError(f"{wrong[0]!r} is not a queue's name: up to 40 letters, digits, '_', '.' or '-'.")
    project, used = app.project, {job.queue for job in app.config.jobs.values()}
    for name in sorted(set(names) - used):
        project.log(
            "queue_unused", "warning", message=f"No job is on the queue {name!r}.{suggest(name, used)}"
        )
    from lastgood.cluster.daemon import Worker
    from lastgood.cluster.project import ClusterProject

    assert isinstance(project, ClusterProject)
    Worker(project, queues=names).serve()


@command("copy-ledger")
@click.argument("source", required=False, type=click.Path(path_type=Path))
def copy_ledger(app: App, source: Path | None) -> None:
    """Copy the SQLite ledger into PostgreSQL."""
    from lastgood.cluster.copy import copy
    from lastgood.units import count

    source = source.expanduser().absolute() if source else app.config.state / "ledger.db"
    copied = copy(source, app.project)
    if app.json:
        return app.emit(copied)
    what = ", ".join(count(copied[f"{noun}s"], noun) for noun in ("run", "attempt", "version", "decision"))
    app.say(
        f"Copied {what} and all that goes with them. {source} is no longer used, and can be kept as a backup."
    )
