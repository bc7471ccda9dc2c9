"""Each time a version was accepted. `previous`, a dependant's input and `restore` all follow from this."""

from datetime import datetime

from sqlalchemy import and_, bindparam, exists, insert, or_

from lastgood.series import Series
from lastgood.storage.ledger.connection import Reader, Transaction
from lastgood.storage.ledger.reading import every, first, select_rows
from lastgood.storage.ledger.rows import Acceptance, HistoryRow, Version, VersionRow
from lastgood.storage.ledger.schema import history, versions

_SLOT = bindparam("slot", type_=history.c.slot.type)
_GOOD = (
    select_rows(VersionRow, versions)
    .join(history, history.c.version == versions.c.id)
    .where(history.c.job == bindparam("series"), versions.c.valid)
    .order_by(history.c.slot.desc(), history.c.id.desc())
)
_MADE_FOR_SLOT = and_(versions.c.slot == _SLOT, versions.c.origin.in_(("run", "backfill")))
# A restore or a hand edit carries the slot of what it replaced, and counts as coming after it.
_REPLACED_SLOT = and_(history.c.slot == _SLOT, history.c.event.in_(("found", "restored")))
_RESTORE, _BROUGHT_BACK = history.alias(), history.alias()
# Whatever came between a version and its restore has been undone.
_UNDONE = exists().where(
    _RESTORE.c.job == history.c.job,
    _RESTORE.c.slot == _SLOT,
    _RESTORE.c.event == "restored",
    _RESTORE.c.id > history.c.id,
    _BROUGHT_BACK.c.job == history.c.job,
    _BROUGHT_BACK.c.version == _RESTORE.c.version,
    _BROUGHT_BACK.c.id < history.c.id,
)
_BEFORE = _GOOD.where(or_(history.c.slot < _SLOT, _REPLACED_SLOT & ~_UNDONE), ~_MADE_FOR_SLOT).limit(3)
_PUBLISHED = _GOOD.where(history.c.slot < _SLOT, history.c.event.in_(("published", "restored"))).limit(1)
_HANDED_ON = _GOOD.where(history.c.slot == _SLOT).limit(1)
_AT = (
    select_rows(HistoryRow, history)
    .where(history.c.job == bindparam("series"), history.c.output == bindparam("place"))
    .order_by(history.c.id.desc())
)


def accept(
    db: Transaction,
    version: Version,
    event: Acceptance,
    output: str,
    slot: datetime,
    back_to: int | None = None,
) -> None:
    entry = {"event": event, "output": output, "slot": slot, "back_to": back_to}
    db.execute(insert(history), {"job": version.series, "version": version.id, **entry})


def before(db: Reader, series: Series, slot: datetime) -> list[VersionRow]:
    """The candidates for `previous`, best first."""
    return every(db, VersionRow, _BEFORE, series=series, slot=slot)


def published_before(db: Reader, series: Series, slot: datetime) -> VersionRow | None:
    return first(db, VersionRow, _PUBLISHED, series=series, slot=slot)


def handed_on(db: Reader, series: Series, slot: datetime) -> VersionRow | None:
    """For a dependant: the slot's own version, or the restored or edited one that took its place."""
    return first(db, VersionRow, _HANDED_ON, series=series, slot=slot)


def last_put(db: Reader, series: Series) -> list[VersionRow]:
    """For each destination, what was last published or restored there. The latest comes first."""
    put = _GOOD.where(history.c.event.in_(("published", "restored")))
    last: dict[str | None, VersionRow] = {}
    for version in every(db, VersionRow, put.order_by(None).order_by(history.c.id.desc()), series=series):
        last.setdefault(version.output, version)
    return list(last.values())


def of(db: Reader, series: Series) -> list[HistoryRow]:
    """Oldest first."""
    query = select_rows(HistoryRow, history).where(history.c.job == series)
    return every(db, HistoryRow, query.order_by(history.c.id))


def at(db: Reader, series: Series, output: str) -> list[HistoryRow]:
    """Every entry for one destination, newest first."""
    return every(db, HistoryRow, _AT, series=series, place=output)


def stood(db: Reader, series: Series) -> list[HistoryRow]:
    """As of(), without the versions that were only archived."""
    return [entry for entry in of(db, series) if entry.event != "shelved"]


def stood_at(db: Reader, series: Series, output: str) -> list[HistoryRow]:
    """As at(), without the versions that were only archived."""
    return [entry for entry in at(db, series, output) if entry.event != "shelved"]
