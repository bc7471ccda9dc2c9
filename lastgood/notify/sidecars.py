"""The daemon's part: a sender while there is something to send, and the Telegram poller."""

import time
from collections.abc import Callable
from datetime import timedelta

from sqlalchemy import select

from lastgood.daemon.sidecars import Sidecar
from lastgood.runner import outbox
from lastgood.runner.project import Project
from lastgood.storage.ledger.schema import runs

_LINGER = 5.0  # seconds for which the sender stays with nothing to do


def sidecars(resume: Callable[[Project, str], None]) -> list[Sidecar]:
    """`resume` is the scheduler's."""

    def poll(project: Project) -> None:
        from lastgood.notify.telegram.poller import poll_for_ever

        poll_for_ever(project, resume)

    return [Sidecar("notices", _send, _wanted), Sidecar("telegram", poll, _can_poll)]


def _can_poll(project: Project) -> bool:
    from importlib.util import find_spec

    settings = project.config.telegram  # The preflight names a mistyped token or a missing extra, once.
    return bool(settings and settings.well_formed and find_spec("telegram"))


def _wanted(project: Project) -> bool:
    if not outbox.in_use(project.config):
        return False
    from lastgood.notify import backlog, digest

    return bool(
        backlog.due(project) or digest.due(project) or backlog.overgrown(project) or _starting(project)
    )


def _starting(project: Project) -> bool:
    """A job with a heartbeat is about to start, and its ping should not wait for the next tick."""
    fresh = runs.c.created_at.between(project.now() - timedelta(seconds=_LINGER), project.now())
    rows = project.ledger.rows(select(runs.c.job).where(runs.c.status.in_(("queued", "running")), fresh))
    return any(job.heartbeat for row in rows if (job := project.config.jobs.get(row.job)))


def _send(project: Project) -> None:
    from lastgood.notify import digest
    from lastgood.notify.sender import Sender

    project.ledger.patience = 60  # a notice that was sent and not recorded would be sent again
    sender, active = Sender(project), time.monotonic()
    while time.monotonic() - active < _LINGER:
        digest.post_if_due(project)
        if sender.turn():
            active = time.monotonic()
        else:
            time.sleep(0.2)
