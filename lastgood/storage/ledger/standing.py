"""Which version stands at each destination."""

from datetime import datetime

from sqlalchemy import bindparam, delete, insert, update

from lastgood.series import Series
from lastgood.storage.ledger.connection import Reader, Transaction
from lastgood.storage.ledger.reading import every, first, select_rows
from lastgood.storage.ledger.rows import StandingRow, Version
from lastgood.storage.ledger.schema import destinations

ALL = select_rows(StandingRow, destinations)
_THE_SERIES = destinations.c.job == bindparam("series")
_HERE = _THE_SERIES & (destinations.c.output == bindparam("place"))
_AT = ALL.where(_HERE)
_NEWEST_FIRST = ALL.where(_THE_SERIES).order_by(destinations.c.slot.desc(), destinations.c.since.desc())
_NEWEST = _NEWEST_FIRST.limit(1)
_VACATE = delete(destinations).where(_HERE)


def at(db: Reader, series: Series, output: str) -> StandingRow | None:
    return first(db, StandingRow, _AT, series=series, place=output)


def last_at(db: Reader, output: str) -> StandingRow | None:
    """Whichever series put it there."""
    query = ALL.where(destinations.c.output == output)
    return first(db, StandingRow, query.order_by(destinations.c.since.desc()).limit(1))


def restamp(db: Transaction, stands: StandingRow, stamp: str) -> None:
    """The same content has another stamp, as after a copy of the project."""
    db.execute(
        update(destinations).where(_HERE),
        {"series": stands.series, "place": stands.output, "signature": stamp},
    )


def newest(db: Reader, series: Series) -> StandingRow | None:
    """At the series' destination; for a dated one, at that of its newest slot."""
    return first(db, StandingRow, _NEWEST, series=series)


def of(db: Reader, series: Series, most: int | None = None) -> list[StandingRow]:
    """Newest slot first."""
    return every(db, StandingRow, _NEWEST_FIRST.limit(most), series=series)


def outputs(db: Reader) -> list[str]:
    return [stands.output for stands in every(db, StandingRow, ALL)]


def place(
    db: Transaction, version: Version, output: str, slot: datetime, stamp: str | None, now: datetime
) -> None:
    vacate(db, version.series, output)
    facts = {"version": version.id, "slot": slot, "sha256": version.sha256, "signature": stamp, "since": now}
    db.execute(insert(destinations), {"job": version.series, "output": output, **facts})


def vacate(db: Transaction, series: Series, output: str) -> None:
    db.execute(_VACATE, {"series": series, "place": output})
