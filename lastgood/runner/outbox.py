"""Changes of state become notices, in the transaction that makes them. A separate step sends them."""

import re
from datetime import datetime, timedelta
from typing import Any
from zlib import crc32

from sqlalchemy import Connection, delete, insert, select

from lastgood.config.config import Config
from lastgood.logs import printable
from lastgood.runner.project import Project
from lastgood.storage.ledger.connection import Record
from lastgood.storage.ledger.schema import notices, runs, troubles
from lastgood.units import count

MAX_TEXT = 20_000
# How long a repeat stays quiet. Under a day, so that a nightly failure is told every night.
_QUIET = dict.fromkeys(("failed", "missed", "shelved", "preflight"), timedelta(hours=20))
_QUIET["config"] = timedelta(minutes=10)
_VARIETY = 5  # ways in which one job can fail aloud in that time


def has_people(config: Config) -> bool:
    """A channel whose variable is not set in this process counts: another process may have it."""
    return bool(config.telegram or config.notify.urls or config.unusable.keys() & {"telegram", "notify"})


def in_use(config: Config) -> bool:
    return has_people(config) or any(job.heartbeat or job.deliver for job in config.jobs.values())


def post(
    project: Project,
    db: Connection,
    kind: str,
    text: str = "",
    job: str | None = None,
    run: int | None = None,
    decision: int | None = None,
) -> None:
    """`kind`: started, succeeded, shelved, failed, held, decided, missed, config, preflight, passed (the
    preflight), digest or undelivered."""
    config, settings = project.config, project.config.jobs.get(job or "")
    if not (has_people(config) or (settings and (settings.heartbeat or settings.deliver))):
        return
    row = db.execute(select(runs).where(runs.c.id == run)).first() if run else None

    def add(audience: str, kind: str, text: str = "") -> None:
        about = {"job": job, "run": run, "decision": decision, "created_at": project.now()}
        text = printable(project.mask(text))[:MAX_TEXT]
        db.execute(insert(notices), {"audience": audience, "kind": kind, "text": text, **about})

    if settings and row and kind in ("started", "succeeded", "shelved", "failed"):
        backfill = row.trigger == "backfill"
        # Neither an old date nor a proposal says anything about the schedule.
        if settings.heartbeat and not backfill and not _aside(config, row):
            add("heartbeat", kind)
        current = kind == "succeeded" and not backfill
        if settings.deliver and kind in ("succeeded", "shelved") and (current or settings.deliver.backfills):
            add("recipients", "report")
    if not has_people(config) or kind == "started":
        return
    if kind == "decided":
        return add("cards", kind) if config.telegram or "telegram" in config.unusable else None
    if kind == "passed":
        return add("people", "recovered", text) if _mended(db, "", "config", "preflight") else None
    if row and kind in ("succeeded", "shelved") and (news := _good_news(project, db, row)):
        add("people", *news)
    if kind != "succeeded" and (told := _fold(project, db, kind, text, job or "", row)):
        add("people", kind, told)


def _aside(config: Config, run: Record) -> bool:
    return bool(run.trigger == "proposal" and run.job in config.jobs and config.schedule(run.job))


def _good_news(project: Project, db: Connection, run: Record) -> tuple[str, str] | None:
    """A success is told after a failure that was, and to whoever asked for the run from a chat."""
    trouble = _trouble(db, run.job, "failed")
    text = f"{run.job} ({run.date}): succeeded" + (f", published {run.output}" if run.published else "")
    if trouble and run.slot >= trouble.slot and not _aside(project.config, run):
        _mended(db, run.job, "failed")
        since = _moment(project, trouble.since)
        return (
            "recovered",
            f"{text}. It has recovered, after {count(trouble.times, 'failure')} since {since}.",
        )
    return ("succeeded", f"{text}.") if run.options.get("tell") else None


def _fold(project: Project, db: Connection, kind: str, text: str, job: str, run: Record | None) -> str | None:
    """What to tell, or None for a repeat of what was told lately."""
    if kind not in _QUIET:
        return text
    now, before, likeness = project.now(), _trouble(db, job, kind), _likeness(kind, text, run)
    told = before.told if before else {}
    told = {key: at for key, at in told.items() if abs(now.timestamp() - at) < _QUIET[kind].total_seconds()}
    repeat = likeness in told or (kind == "failed" and len(told) >= _VARIETY)
    quiet = repeat and not (run and run.options.get("tell"))
    state: dict[str, Any] = {"times": 1, "folded": 0, "since": now, "slot": run.slot if run else now}
    if before:
        state = {"times": before.times + 1, "folded": before.folded + 1 if quiet else 0}
        state |= {"since": before.since, "slot": max(before.slot, run.slot if run else now)}
    state["told"] = told if repeat else told | {likeness: now.timestamp()}
    _mended(db, job, kind)
    db.execute(insert(troubles), {"job": job, "kind": kind, **state})
    if quiet:
        return None
    if before and kind == "failed":
        return f"{text}\nIt has failed {state['times']:,} times since {_moment(project, before.since)}."
    if before and before.folded:
        return f"{text}\nThis also happened {count(before.folded, 'time')} since the last notice."
    return text


def _likeness(kind: str, text: str, run: Record | None) -> str:
    """The same for two failures that differ only in times, counts and ids."""
    if kind in ("missed", "shelved"):
        return kind
    if run and run.error:
        text = f"{run.error['reason']} {run.error['message']}"
    words = (word for word in re.findall(r"\w+", text) if kind == "config" or word.replace("_", "").isalpha())
    return str(crc32(" ".join(words).encode()))


def _trouble(db: Connection, job: str, kind: str) -> Record | None:
    return db.execute(select(troubles).where(troubles.c.job == job, troubles.c.kind == kind)).first()


def _mended(db: Connection, job: str, *kinds: str) -> bool:
    return bool(
        db.execute(delete(troubles).where(troubles.c.job == job, troubles.c.kind.in_(kinds))).rowcount
    )


def _moment(project: Project, at: datetime) -> str:
    return f"{at.astimezone(project.config.zone()):%Y-%m-%d %H:%M}"
