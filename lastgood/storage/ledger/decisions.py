"""What a person was asked, and the answer."""

from datetime import datetime

from sqlalchemy import bindparam, insert, update

from lastgood.series import Series
from lastgood.storage.ledger.connection import Reader, Transaction
from lastgood.storage.ledger.reading import by_id, columns, every, select_rows
from lastgood.storage.ledger.rows import Answer, DecisionRow, Question, RunRow
from lastgood.storage.ledger.schema import decisions

_COLUMNS = columns(DecisionRow, decisions)
_ALL = select_rows(DecisionRow, decisions)
_OPEN = _ALL.where(decisions.c.outcome.is_(None)).order_by(decisions.c.id)
_EXPIRED = _OPEN.where(decisions.c.expires_at <= bindparam("now"))


def add(
    db: Transaction, run: RunRow, kind: Question, why: str, now: datetime, expires_at: datetime | None
) -> DecisionRow:
    about = {"job": run.series, "run": run.id, "version": run.version}
    values = {**about, "kind": kind, "why": why, "created_at": now, "expires_at": expires_at}
    return DecisionRow(*db.execute(insert(decisions).returning(*_COLUMNS), values).one())


def close(db: Transaction, decision: int, outcome: Answer, by: str, now: datetime) -> DecisionRow:
    query = update(decisions).where(decisions.c.id == decision).returning(*_COLUMNS)
    return DecisionRow(*db.execute(query, {"outcome": outcome, "decided_by": by, "decided_at": now}).one())


def get(db: Reader, decision: int | None) -> DecisionRow | None:
    return by_id(db, DecisionRow, _ALL.where(decisions.c.id == bindparam("number")), decision)


def waiting(db: Reader) -> list[DecisionRow]:
    """Oldest first."""
    return every(db, DecisionRow, _OPEN)


def waiting_on(db: Reader, run: int) -> list[DecisionRow]:
    return every(db, DecisionRow, _OPEN.where(decisions.c.run == run))


def proposals(db: Reader, series: Series) -> list[DecisionRow]:
    """Those that wait."""
    return every(db, DecisionRow, _OPEN.where(decisions.c.job == series, decisions.c.kind == "proposal"))


def past_their_time(db: Reader, now: datetime) -> list[DecisionRow]:
    return every(db, DecisionRow, _EXPIRED, now=now)


def taken(db: Reader, limit: int) -> list[DecisionRow]:
    """Newest first."""
    query = _ALL.where(decisions.c.outcome.is_not(None))
    return every(db, DecisionRow, query.order_by(decisions.c.id.desc()).limit(limit))
