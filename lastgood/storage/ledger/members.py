"""The members of a cluster. On PostgreSQL only, and all times are seconds on the database's clock."""

from typing import Any, Literal

from msgspec import Struct, convert, to_builtins
from sqlalchemy import Executable, Float, case, cast, delete, func, insert, select, update

from lastgood.storage.ledger.connection import Reader, Transaction
from lastgood.storage.ledger.reading import raw, value
from lastgood.storage.ledger.schema import members

Role = Literal["serve", "worker", "command"]
_NOW = cast(func.extract("epoch", func.now()), Float)
_SILENCE = _NOW - members.c.steady_until
_COLUMNS: tuple[Any, ...] = (
    members.c.key,
    members.c.facts,
    _SILENCE.label("silence"),
    (members.c.steady_until - members.c.steady_since).label("steady_for"),
)


class Facts(Struct, frozen=True):
    """What a member says of itself."""

    role: Role
    queues: list[str]
    host: str
    pid: int
    machine: str | None  # equal for members that see each other's process ids and file locks
    version: str
    digest: str  # of the configuration that it has loaded
    started_at: str


class Member(Struct, frozen=True):
    key: str
    facts: Facts
    silence: float  # since its last report
    steady_for: float  # how long it had been reporting by then, with no break


def everyone(db: Reader) -> list[Member]:
    """The oldest first."""
    found = _members(db, select(*_COLUMNS))
    return sorted(found, key=lambda member: member.facts.started_at)


def includes(db: Reader, key: str) -> bool:
    return value(db, select(members.c.key).filter_by(key=key)) is not None


def add(db: Transaction, key: str, facts: Facts) -> None:
    """Safe to repeat."""
    remove(db, key)
    row = {"key": key, "facts": to_builtins(facts), "steady_since": _NOW, "steady_until": _NOW}
    db.execute(insert(members).values(row))


def set_facts(db: Transaction, key: str, facts: Facts) -> None:
    db.execute(update(members).filter_by(key=key).values(facts=to_builtins(facts)))


def report(db: Transaction, key: str, gap: float) -> bool:
    """Note that the member is alive; a silence longer than `gap` was a break. False if it is no member."""
    # One statement, so that an outage cannot fall between looking for a break and noting the report.
    since = case((gap < _SILENCE, _NOW), else_=members.c.steady_since)
    change = update(members).filter_by(key=key).values(steady_since=since, steady_until=_NOW)
    return db.execute(change).rowcount == 1


def remove(db: Transaction, key: str) -> None:
    db.execute(delete(members).filter_by(key=key))


def remove_silent(db: Transaction, seconds: float) -> list[Member]:
    return _members(db, delete(members).where(seconds < _SILENCE).returning(*_COLUMNS))


def _members(db: Reader, query: Executable) -> list[Member]:
    return [convert(row, Member, from_attributes=True) for row in raw(db, query)]
