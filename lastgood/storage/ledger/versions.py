"""What the archive holds."""

from collections.abc import Collection, Sequence
from datetime import datetime

from msgspec import Struct, structs
from sqlalchemy import and_, bindparam, delete, exists, func, insert, select, union, update

from lastgood.series import Series
from lastgood.storage.archive import Stored
from lastgood.storage.ledger.connection import Reader, Transaction
from lastgood.storage.ledger.reading import by_id, columns, every, raw, select_rows, value
from lastgood.storage.ledger.rows import OPEN, ListedVersion, Notes, Origin, Version, VersionRow
from lastgood.storage.ledger.schema import destinations, history, runs, versions

_SERIES = bindparam("series", type_=versions.c.job.type)
_ONE = select_rows(VersionRow, versions).where(versions.c.id == bindparam("number"))
_ADD = insert(versions).returning(*columns(VersionRow, versions))
_FORGET_NAME = delete(versions).where(versions.c.job == _SERIES, versions.c.name == bindparam("called"))
_LAST_ID = select(func.max(versions.c.id))
_FOUND_AFTER = select(versions.c.id).where(
    versions.c.job == _SERIES,
    versions.c.output == bindparam("output"),
    versions.c.origin == "found",
    versions.c.id > bindparam("after"),
)
_ACCEPTED = exists().where(history.c.job == _SERIES, history.c.version == versions.c.id)
_PUBLISHED = exists().where(
    destinations.c.job == _SERIES,
    destinations.c.output == versions.c.output,
    destinations.c.version == versions.c.id,
)
_LISTING = (
    select(*columns(Version, versions), _ACCEPTED, _PUBLISHED)
    .where(versions.c.job == _SERIES)
    .order_by(versions.c.name.desc())
)
_AWAITED = select(runs.c.version).where(runs.c.status.in_(OPEN), runs.c.job == _SERIES)
_HANDED_ON = (
    select(history.c.version)
    .join(runs, and_(history.c.job == _SERIES, history.c.slot == runs.c.slot))
    .where(runs.c.status.in_(OPEN), runs.c.job.in_(bindparam("dependants", expanding=True)))
)
_NEEDED = union(_AWAITED, _HANDED_ON)


class NewVersion(Struct, frozen=True):
    series: Series
    origin: Origin
    valid: bool
    slot: datetime
    created_at: datetime
    output: str | None = None
    run: int | None = None
    records: int | None = None
    notes: Notes = Notes()


def add(db: Transaction, stored: Stored, version: NewVersion) -> VersionRow:
    db.execute(_FORGET_NAME, {"series": version.series, "called": stored.name})  # if this is a second try
    values = structs.asdict(version) | vars(stored)
    values["job"] = values.pop("series")
    return VersionRow(*db.execute(_ADD, values).one())


def relocate(db: Transaction, version: int, stored: Stored) -> None:
    db.execute(update(versions).where(versions.c.id == version).values(vars(stored)))


def mark_valid(db: Transaction, version: int) -> None:
    db.execute(update(versions).where(versions.c.id == version).values(valid=True))


def forget(db: Transaction, series: Series, gone: Collection[int]) -> None:
    """With their history."""
    if gone:
        db.execute(delete(history).where(history.c.job == series, history.c.version.in_(gone)))
        db.execute(delete(versions).where(versions.c.id.in_(gone)))


def get(db: Reader, version: int | None) -> VersionRow | None:
    return by_id(db, VersionRow, _ONE, version)


def several(db: Reader, wanted: Sequence[int]) -> list[Version]:
    return every(db, Version, select_rows(Version, versions).where(versions.c.id.in_(wanted)))


def with_notes(db: Reader, series: Series) -> list[VersionRow]:
    """Oldest first."""
    query = select_rows(VersionRow, versions).where(versions.c.job == series)
    return every(db, VersionRow, query.order_by(versions.c.id))


def listing(db: Reader, series: Series) -> list[ListedVersion]:
    """Newest first."""
    return every(db, ListedVersion, _LISTING, series=series)


def last_id(db: Reader) -> int:
    return int(value(db, _LAST_ID) or 0)


def found_after(db: Reader, series: Series, output: str, after: int) -> int | None:
    """A version that was found at this destination later than the version `after` was archived."""
    found: int | None = value(db, _FOUND_AFTER, series=series, output=output, after=after)
    return found


def needed(db: Reader, series: Series, dependants: Sequence[Series]) -> set[int]:
    """Those that await a decision or their publishing, and those that a dependant's open run may be given."""
    return {row[0] for row in raw(db, _NEEDED, series=series, dependants=dependants) if row[0]}
