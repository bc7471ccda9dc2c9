"""The morning digest: how every job stands, on the schedule of `notify.digest`."""

from datetime import datetime

from lastgood.cron import Schedule
from lastgood.notify.message import clip
from lastgood.review import gaps, health
from lastgood.review.health import JobStatus
from lastgood.runner import holds, outbox
from lastgood.runner.project import Project
from lastgood.storage.ledger import memos
from lastgood.storage.ledger.connection import Reader, Transaction
from lastgood.units import count

LISTED = 30  # jobs of each group


def due(project: Project) -> bool:
    """Also when it has no cursor yet, or one that a wrong clock has left in the future."""
    if not project.config.notify.digest:
        return False
    since = _cursor(project.ledger)
    return since is None or since > project.now() + health.LATE or _slot_since(project, since)


def _cursor(db: Reader) -> datetime | None:
    """Every slot up to this instant has had its digest."""
    stored = memos.get(db, "", "digest", "cursor")
    return datetime.fromisoformat(stored) if stored else None


def _slot_since(project: Project, since: datetime) -> bool:
    slot = Schedule(project.config.notify.digest or "", project.config.zone()).next(since)
    return slot is not None and slot <= project.now()


def post_if_due(project: Project) -> None:
    """One digest, however many of its slots have passed."""
    if not due(project):
        return
    text = summary(project)

    def change(db: Transaction) -> None:
        now = project.now()
        if _slot_since(project, _cursor(db) or now - health.LATE):
            outbox.post(project, db, "digest", text)
        memos.put(db, "", "digest", {"cursor": now.isoformat()})

    project.ledger.transact(change)


def summary(project: Project) -> str:
    found, now = health.status(project), project.now()
    troubled = [job for job in found if job.needs_attention]
    fine = [job for job in found if not job.needs_attention]
    parts = [headline(found), _listing(troubled, now), _listing(fine, now)]
    if waiting := holds.waiting(project):
        parts.append(f"Waiting for a person: {count(len(waiting), 'decision')}. See: lastgood decisions")
    return "\n\n".join(filter(None, parts))


def _listing(jobs: list[JobStatus], now: datetime) -> str:
    lines = [line(job, now) for job in jobs[:LISTED]]
    if len(jobs) > LISTED:
        lines.append(f"and {len(jobs) - LISTED:,} more")
    return "\n".join(lines)


def headline(found: list[JobStatus]) -> str:
    troubled = sum(job.needs_attention for job in found)
    verb = "need" if troubled > 1 else "needs"
    return f"{count(len(found), 'job')}; {troubled or 'none'} {verb} attention."


def line(status: JobStatus, now: datetime) -> str:
    day = f" ({status.latest.date})" if status.latest else ""
    state = status.state(now)
    text = f"{status.job}{day}: {state}"
    if status.paused:
        text += ", paused"
    if status.cause and (status.needs_attention or status.members or state in ("failed", "missed")):
        text += f": {clip(' '.join(status.cause.split()), 200)}"
    if gaps.unsaid(status):
        text += f" (gaps: {gaps.dates(gaps.of(status))})"
    return text
