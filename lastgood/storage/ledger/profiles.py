"""A summary of each accepted night, which is kept for longer than its file."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime

import msgspec
from msgspec import Struct
from sqlalchemy import bindparam, delete, insert, select

from lastgood.resilience.history.structs import Night, Profile
from lastgood.series import Series
from lastgood.storage.ledger.connection import Reader, Transaction
from lastgood.storage.ledger.reading import raw
from lastgood.storage.ledger.schema import profiles

KEPT = 400  # for each series
_OWN = profiles.c.job == bindparam("series")
_SLOTS = select(profiles.c.slot).where(_OWN, profiles.c.slot <= bindparam("until")).order_by(profiles.c.slot)
_CHOSEN = (
    select(profiles)
    .where(_OWN, profiles.c.slot.in_(bindparam("slots", expanding=True)))
    .order_by(profiles.c.slot)
)
_OLDEST_KEPT = select(profiles.c.slot).where(_OWN).order_by(profiles.c.slot.desc()).offset(KEPT - 1).limit(1)
_AT = profiles.c.slot == bindparam("at")
_MAKE_ROOM = delete(profiles).where(
    _OWN, _AT | (profiles.c.slot < _OLDEST_KEPT.correlate(None).scalar_subquery())
)


class Summary(Struct, frozen=True, omit_defaults=True):
    profile: Profile
    looks_like: str = ""  # such as "an error message"
    kept: float | None = None  # of a file of notes: the share that it kept of the one before


class Known(Struct, frozen=True):
    night: Night
    summary: Summary


_DECODER = msgspec.json.Decoder(Summary)


def slots_until(db: Reader, series: Series, slot: datetime) -> list[datetime]:
    """Those that have a summary, up to that slot and with it. Oldest first."""
    return [row.slot for row in raw(db, _SLOTS, series=series, until=slot)]


def at(db: Reader, series: Series, slots: Sequence[datetime]) -> list[Known]:
    """Oldest first."""
    found = []
    for row in raw(db, _CHOSEN, series=series, slots=slots):
        with suppress(msgspec.DecodeError):  # a damaged summary is one night less to compare with
            summary = _DECODER.decode(row.summary)
            found.append(Known(Night(row.date, row.slot, summary.profile, row.approved), summary))
    return found


def put(db: Transaction, series: Series, slot: datetime, day: date, summary: str, approved: bool) -> None:
    """`summary` is a Summary as JSON."""
    db.execute(_MAKE_ROOM, {"series": series, "at": slot})
    db.execute(
        insert(profiles), {"job": series, "slot": slot, "date": day, "approved": approved, "summary": summary}
    )


def forget(db: Transaction, series: Series, slot: datetime) -> None:
    db.execute(delete(profiles).where(_OWN, _AT), {"series": series, "at": slot})
