"""Slots that lack their right result. A gap stays until it is filled or a person dismisses it."""

import datetime as dt
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from sqlalchemy import bindparam, delete, insert

from lastgood.series import Series
from lastgood.storage.ledger.connection import Reader, Transaction
from lastgood.storage.ledger.reading import every, select_rows
from lastgood.storage.ledger.rows import OfSeries
from lastgood.storage.ledger.schema import gaps

Kind = Literal[
    "failed",
    "missed",
    "expired",  # nobody took its decision in time
    "skipped",  # its upstream has a gap
    "undone",  # a restore took its result away
    "outdated",  # it ran on a version of its upstream that has since been replaced
    "proposal",  # an approved proposal failed
]
UNMADE: tuple[Kind, ...] = ("failed", "missed", "expired", "skipped")  # those that `run --failed` takes


class Gap(OfSeries, frozen=True):
    slot: datetime
    kind: Kind
    date: dt.date
    output: str | None
    owed: bool  # no later slot can stand in for it
    why: str


_ALL = select_rows(Gap, gaps).order_by(gaps.c.slot)
_OF = _ALL.where(gaps.c.job == bindparam("series"))
_CLOSE = delete(gaps).where(
    gaps.c.job == bindparam("series"), gaps.c.slot == bindparam("at"), gaps.c.kind == bindparam("what")
)


def everywhere(db: Reader) -> list[Gap]:
    """Oldest slot first."""
    return every(db, Gap, _ALL)


def of(db: Reader, series: Series) -> list[Gap]:
    return every(db, Gap, _OF, series=series)


def at(db: Reader, series: Series, slot: datetime) -> list[Gap]:
    return every(db, Gap, _OF.where(gaps.c.slot == slot), series=series)


def of_slot(db: Reader, slot: datetime) -> list[Gap]:
    return every(db, Gap, _ALL.where(gaps.c.slot == slot))


def of_date(db: Reader, day: dt.date) -> list[Gap]:
    return every(db, Gap, _ALL.where(gaps.c.date == day))


def open_all(db: Transaction, new: Sequence[Gap]) -> None:
    close(db, new)
    rows = [
        {"job": gap.series, **{name: getattr(gap, name) for name in Gap.__struct_fields__[1:]}} for gap in new
    ]
    if rows:
        db.execute(insert(gaps), rows)


def close(db: Transaction, closed: Sequence[Gap]) -> None:
    if closed:
        db.execute(_CLOSE, [{"series": gap.series, "at": gap.slot, "what": gap.kind} for gap in closed])
