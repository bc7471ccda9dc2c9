"""The outbox. A notice stays until every channel of its audience has had it."""

from datetime import datetime
from typing import Literal

from msgspec import Struct
from sqlalchemy import ColumnElement, delete, func, insert, select

from lastgood.storage.ledger import reading
from lastgood.storage.ledger.connection import Reader, Transaction
from lastgood.storage.ledger.schema import notices

# "cards" are the chat's messages with buttons, which are edited once their decision is taken.
Audience = Literal["people", "cards", "recipients", "heartbeat"]
Kind = Literal[
    "started",
    "succeeded",
    "shelved",
    "failed",
    "recovered",
    "held",
    "decided",
    "missed",
    "config",
    "preflight",
    "digest",
    "report",
    "undelivered",
    "unusual",
    "members",
]


class Notice(Struct, frozen=True):
    id: int
    audience: Audience
    kind: Kind
    job: str | None
    run: int | None
    decision: int | None
    text: str
    created_at: datetime


class Group(Struct, frozen=True):
    """The notices of one audience about one job."""

    audience: Audience
    job: str | None
    newest: int  # an id
    oldest: datetime
    size: int
    recipient: str | None


class Selection(Struct, frozen=True):
    """Which notices a channel takes."""

    audiences: tuple[Audience, ...]
    job: str | None = None  # None takes those of every job
    recipient: str | None = None


_GROUPS = select(
    notices.c.audience,
    notices.c.job,
    func.max(notices.c.id),
    func.min(notices.c.created_at),
    func.count(),
    notices.c.recipient,
).group_by(notices.c.audience, notices.c.job, notices.c.recipient)


def within(selection: Selection) -> ColumnElement[bool]:
    """For the modules of this package only."""
    condition: ColumnElement[bool] = notices.c.audience.in_(selection.audiences)
    if selection.job:
        condition &= notices.c.job == selection.job
    return condition & (notices.c.recipient == selection.recipient)


def add(
    db: Transaction,
    audience: Audience,
    kind: Kind,
    text: str,
    now: datetime,
    *,
    job: str | None,
    run: int | None,
    decision: int | None,
    recipient: str | None = None,
) -> None:
    about = {"job": job, "run": run, "decision": decision, "recipient": recipient}
    db.execute(
        insert(notices), {"audience": audience, "kind": kind, "text": text, "created_at": now, **about}
    )


def get(db: Reader, number: int) -> Notice | None:
    return reading.first(db, Notice, reading.select_rows(Notice, notices).where(notices.c.id == number))


def newest_id(db: Reader) -> int:
    """0 if the outbox is empty."""
    return reading.value(db, select(func.max(notices.c.id))) or 0


def groups(db: Reader) -> list[Group]:
    return reading.every(db, Group, _GROUPS)


def _stale_pings(selection: Selection, before: datetime) -> ColumnElement[bool]:
    """Old pings, except the newest one if it is an outcome."""
    newest = select(func.max(notices.c.id)).where(within(selection)).correlate(None).scalar_subquery()
    needless = (notices.c.id < newest) | (notices.c.kind == "started")
    return within(selection) & (notices.c.created_at < before) & needless


def has_stale_pings(db: Reader, selection: Selection, before: datetime) -> bool:
    query = select(notices.c.id).where(_stale_pings(selection, before)).limit(1)
    return reading.value(db, query) is not None


def drop_stale_pings(db: Transaction, selection: Selection, before: datetime) -> None:
    db.execute(delete(notices).where(_stale_pings(selection, before)))


def drop_older(db: Transaction, than: datetime) -> int:
    """Returns how many went."""
    return db.execute(delete(notices).where(notices.c.created_at < than)).rowcount


def drop_excess(db: Transaction, keep: int) -> int:
    """Pings go first, and what people are to be told goes last. Returns how many went."""
    worth = (notices.c.audience == "heartbeat", notices.c.audience != "people", notices.c.id.desc())
    excess = select(notices.c.id).order_by(*worth).offset(keep).correlate(None)
    return db.execute(delete(notices).where(notices.c.id.in_(excess))).rowcount
