"""A job's gaps with its members', as a front end lists them."""

from collections.abc import Sequence
from hashlib import sha256

from lastgood.errors import Refused
from lastgood.resilience.history.wording import listed
from lastgood.review import health
from lastgood.review.health import JobStatus
from lastgood.runner.project import Project
from lastgood.storage.ledger.gaps import Gap


def of(status: JobStatus) -> list[Gap]:
    """Oldest first."""
    return sorted((gap for one in (status, *status.members) for gap in one.gaps), key=lambda gap: gap.slot)


def dates(found: Sequence[Gap]) -> str:
    return listed([str(day) for day in sorted({gap.date for gap in found}, reverse=True)])


def unsaid(status: JobStatus) -> bool:
    """Whether it has gaps that the sentence on its problem does not name."""
    if status.problem and status.problem.state == "gap" and not status.members:
        return False
    return any(not status.latest or gap.slot != status.latest.slot for gap in of(status))


def mark(found: Sequence[Gap]) -> str:
    """A button carries this, so that it acts on no night that the person has not seen."""
    days = " ".join(sorted({str(gap.date) for gap in found}))
    return sha256(days.encode()).hexdigest()[:12]


def require_seen(project: Project, job: str, seen: str) -> None:
    if mark(of(health.status(project, [job])[0])) != seen:
        raise Refused(f"The gaps of {job} have changed meanwhile, so nothing was done.")
