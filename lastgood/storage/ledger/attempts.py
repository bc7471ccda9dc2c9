"""Each try at a run."""

import os
from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct
from sqlalchemy import bindparam, func, insert, select, text, update

from lastgood.series import Series
from lastgood.storage.ledger.connection import Reader, Transaction
from lastgood.storage.ledger.reading import every, pages, select_rows
from lastgood.storage.ledger.rows import AttemptRow, Fault, Usage
from lastgood.storage.ledger.schema import EVENTFUL, attempts, runs

_ALL = select_rows(AttemptRow, attempts)
_OF_RUNS = _ALL.where(attempts.c.run.in_(bindparam("wanted", expanding=True))).order_by(
    attempts.c.run, attempts.c.number
)
_END = update(attempts).where(attempts.c.run == bindparam("of"), attempts.c.finished_at.is_(None))


class Ending(Struct, frozen=True):
    """What is known of an attempt only when it is over."""

    wait: float | None = None  # until the next one
    rejected: str | None = None  # where its output is kept, if that was refused
    usage: Usage | None = None


class Tally(Struct, frozen=True):
    series: Series
    reason: str
    attempts: int


def begin(db: Transaction, run: int, number: int, log: str, now: datetime) -> None:
    host = os.uname().nodename
    db.execute(insert(attempts), {"run": run, "number": number, "host": host, "started_at": now, "log": log})


def end(db: Transaction, run: int, now: datetime, error: Fault | None, ending: Ending) -> None:
    """Close the run's open attempt, if it has one."""
    facts = {"error": error, "wait": ending.wait, "rejected": ending.rejected, "usage": ending.usage}
    db.execute(_END, {"of": run, "finished_at": now, **facts})


def of(db: Reader, wanted: Sequence[int]) -> list[AttemptRow]:
    """Those of these runs, in order."""
    return [attempt for page in pages(wanted) for attempt in every(db, AttemptRow, _OF_RUNS, wanted=page)]


def of_troubled_runs(db: Reader, series: Series, since: datetime, limit: int) -> list[AttemptRow]:
    """Newest first. `limit` counts runs."""
    troubled = select(runs.c.id).where(runs.c.job == series, runs.c.slot >= since, text(EVENTFUL))
    troubled = troubled.where(runs.c.attempts > 0).order_by(runs.c.slot.desc()).limit(limit)
    query = _ALL.where(attempts.c.run.in_(troubled))
    return every(db, AttemptRow, query.order_by(attempts.c.run.desc(), attempts.c.number.desc()))


def failures(db: Reader, since: datetime) -> list[Tally]:
    """How many attempts have failed since then, for each series and reason."""
    failed = select(
        select(runs.c.job).where(runs.c.id == attempts.c.run).scalar_subquery().label("job"),
        attempts.c.error["reason"].as_string().label("reason"),
    )
    rows = failed.where(attempts.c.error.is_not(None), attempts.c.finished_at >= since).subquery()
    return every(db, Tally, select(rows.c.job, rows.c.reason, func.count()).group_by(*rows.c))
