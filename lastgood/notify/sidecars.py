"""The daemon's part: a sender while there is something to send, and the Telegram poller."""

import time
from datetime import timedelta

from lastgood.daemon.sidecars import Sidecar
from lastgood.runner import outbox
from lastgood.runner.project import Project
from lastgood.storage.ledger import runs

_LINGER = 5.0  # seconds for which the sender stays with nothing to do


def sidecars() -> list[Sidecar]:
    return [Sidecar("notices", _send, _wanted), Sidecar("telegram", _poll, _can_poll)]


def _poll(project: Project) -> None:
    from lastgood.notify.telegram.poller import poll_for_ever

    poll_for_ever(project)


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
    now = project.now()
    fresh = runs.just_queued(project.ledger, now - timedelta(seconds=_LINGER), now)
    return any(job.heartbeat for run in fresh if (job := project.config.jobs.get(run.job)))


def _send(project: Project) -> None:
    from lastgood.notify import digest
    from lastgood.notify.sender import Sender

    project.ledger.be_patient(60)  # a notice that was sent and not recorded would be sent again
    sender, active = Sender(project), time.monotonic()
    while time.monotonic() - active < _LINGER:
        digest.post_if_due(project)
        if sender.turn():
            active = time.monotonic()
        else:
            time.sleep(0.2)
