"""Runs as people look through them. Restores are among them only where that is asked for."""

from datetime import datetime

from sqlalchemy import literal, text, tuple_

from lastgood.series import Series
from lastgood.storage.ledger.connection import Reader
from lastgood.storage.ledger.reading import every, first
from lastgood.storage.ledger.rows import RunRow, Status
from lastgood.storage.ledger.runs import ALL, NOT_A_RESTORE, OF_RECORD
from lastgood.storage.ledger.schema import EVENTFUL, Instant, runs

_LISTED = ALL.where(OF_RECORD)
_WITH_RESTORES = ALL.where(OF_RECORD | runs.c.published)
_NEWEST_FIRST = _LISTED.order_by(runs.c.id.desc())


def recent(
    db: Reader, series: Series | None = None, limit: int = 20, status: Status | None = None
) -> list[RunRow]:
    """Newest first. A limit of 0 is none."""
    query = _NEWEST_FIRST.limit(limit or None)
    if series:
        query = query.where(runs.c.job == series)
    if status:
        query = query.where(runs.c.status == status)
    return every(db, RunRow, query)


def with_status(db: Reader, status: Status, series: Series | None = None, limit: int = 0) -> list[RunRow]:
    """Oldest slot first, for a status that few runs have. Trials are among them. A limit of 0 is none."""
    query = ALL.where(NOT_A_RESTORE, runs.c.status == status).order_by(runs.c.slot).limit(limit or None)
    if series:
        query = query.where(runs.c.job == series)
    return every(db, RunRow, query)


def has_run(db: Reader, series: Series) -> bool:
    """A trial counts."""
    return first(db, RunRow, ALL.where(runs.c.job == series).limit(1)) is not None


def latest_to_show(db: Reader, series: Series) -> RunRow | None:
    """The latest that has a log or an error, or else the latest."""
    latest = _NEWEST_FIRST.where(runs.c.job == series).limit(1)
    telling = (runs.c.attempts > 0) | runs.c.status.in_(("failed", "waiting"))
    return first(db, RunRow, latest.where(telling)) or first(db, RunRow, latest)


def by_slot(
    db: Reader,
    series: Series,
    limit: int,
    before: RunRow | None = None,
    span: tuple[datetime, datetime] | None = None,
    eventful: bool = False,
    restores: bool = False,
) -> list[RunRow]:
    """Newest slot first. `before` ended the page before; `eventful` leaves out plain successes."""
    query = (_WITH_RESTORES if restores else _LISTED).where(runs.c.job == series)
    if before:
        place = tuple_(literal(before.slot, Instant), literal(before.id))
        query = query.where(runs.c.slot <= before.slot, tuple_(runs.c.slot, runs.c.id) < place)
    if span:
        query = query.where(runs.c.slot >= span[0], runs.c.slot < span[1])
    if eventful:
        query = query.where(text(EVENTFUL))
    return every(db, RunRow, query.order_by(runs.c.slot.desc(), runs.c.id.desc()).limit(limit))


def same_slot(db: Reader, run: RunRow) -> list[RunRow]:
    """The other runs of a run's slot, newest first."""
    others = _NEWEST_FIRST.where(runs.c.job == run.series, runs.c.slot == run.slot, runs.c.id != run.id)
    return every(db, RunRow, others.limit(10))


def queued_by(db: Reader, lead: RunRow, member: str) -> RunRow | None:
    """The run that a `for_each` job's run queued for one of its members."""
    own = ALL.where(runs.c.job == Series(lead.job, member), runs.c.slot == lead.slot, runs.c.id > lead.id)
    return first(db, RunRow, own.where(runs.c.trigger == lead.trigger).order_by(runs.c.id).limit(1))
