"""`serve`: the daemon, and the work that goes on beside it."""

import time
from typing import TYPE_CHECKING

import click

from lastgood.cli import web
from lastgood.cli.base import App, command
from lastgood.errors import UsageError

if TYPE_CHECKING:
    from lastgood.daemon.sidecars import Sidecar
    from lastgood.runner.project import Project


@command("serve")
@click.option("--web", "with_page", is_flag=True, help="Serve the morning page too.")
@web.address_options
def serve(app: App, with_page: bool, host: str | None, port: int | None, url: str | None) -> None:
    """Run the daemon."""
    if not with_page and (host or port is not None or url):
        raise UsageError("--host, --port and --url go with --web.")
    project, sidecars = app.project, _sidecars()
    if with_page:
        sidecars.append(web.sidecar(app, host, port, url))
    if app.config.cluster is None:
        from lastgood.daemon.loop import Daemon

        Daemon(project, sidecars).serve()
    else:
        from lastgood.cluster.daemon import Scheduler
        from lastgood.cluster.project import ClusterProject

        assert isinstance(project, ClusterProject)
        Scheduler(project, sidecars).serve()


def _sidecars() -> list["Sidecar"]:
    from lastgood.daemon.sidecars import Sidecar
    from lastgood.notify.sidecars import sidecars as for_notices
    from lastgood.runner import edits, mirroring

    return [
        Sidecar("preflight", _preflight, once=True),
        *for_notices(),
        Sidecar("edits", _take_in_edits, lambda project: bool(edits.touched(project, edits.local(project)))),
        Sidecar("remote_edits", _take_in_remote_edits, lambda project: bool(edits.remote(project))),
        Sidecar("offsite", mirroring.for_daemon, mirroring.is_due),
    ]


def _take_in_edits(project: "Project") -> None:
    from lastgood.runner import edits

    time.sleep(1)  # whoever is writing may not have finished
    edits.take_in(project, edits.local(project))


def _take_in_remote_edits(project: "Project") -> None:
    """Outputs on S3 are looked at once a minute. That takes requests, which the daemon must not wait for."""
    from lastgood.runner import edits

    edits.take_in(project, edits.remote(project))
    time.sleep(60)


def _preflight(project: "Project") -> None:
    from lastgood.preflight import check_and_tell  # only in the sidecar's process

    check_and_tell(project)
