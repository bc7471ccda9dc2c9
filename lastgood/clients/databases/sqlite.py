"""SQLite, where a time is text: it is compared as a time here, and read back as one."""

import re
import sqlite3
import time
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine

from lastgood.clients.databases.driver import Driver, Holds, clock
from lastgood.resilience.errors.verdict import Transient

_UTC = ZoneInfo("UTC")
_READS = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?(Z|[-+]\d\d:\d\d)?)?")
_REASONS = {
    sqlite3.SQLITE_BUSY: "locked",
    sqlite3.SQLITE_LOCKED: "locked",
    sqlite3.SQLITE_INTERRUPT: "timeout",
}
_REASONS |= {sqlite3.SQLITE_NOTADB: "bad_request", sqlite3.SQLITE_CORRUPT: "bad_request"}
_REASONS |= dict.fromkeys((sqlite3.SQLITE_ERROR, sqlite3.SQLITE_AUTH, sqlite3.SQLITE_MISMATCH), "sql")
_SAMPLED = 1000  # rows in which a column's first value is looked for


class SQLite(Driver):
    dialect, extra, percent = "sqlite", "", "%"
    conversion = "local_time({column})"

    def engine(self, url: URL) -> Engine:
        file = Path(url.database or "")

        def connect() -> sqlite3.Connection:
            if not file.is_file():
                raise Transient(f"the database file {file} does not exist", reason="missing_file")
            return sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)

        return create_engine("sqlite://", creator=connect, poolclass=NullPool)

    def restrict(self, db: Connection, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        _raw(db).set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
        _raw(db).set_authorizer(_authorize)  # mode=ro alone allows ATTACH and VACUUM INTO.
        _raw(db).text_factory = lambda text: text.decode(errors="replace")

    def own_clock(self, db: Connection) -> list[datetime]:
        return clock(_UTC)

    def columns(self, db: Connection, words: frozenset[str]) -> Iterable[tuple[str, Holds]]:
        """By their first values, since a declared type binds nothing."""
        tables = db.exec_driver_sql("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
        for table in tables.scalars().all():
            if table.lower() in words:
                yield from _sampled(db, db.dialect.identifier_preparer.quote_identifier(table))

    def set_zone(self, db: Connection, zone: ZoneInfo, job_zone: ZoneInfo) -> bool:
        @lru_cache(64)  # for the parameters, which are met at each row
        def instant(text: str) -> datetime | None:
            read = _read(text)
            if isinstance(read, datetime):
                return read if read.tzinfo else read.replace(tzinfo=zone)
            return datetime(read.year, read.month, read.day, tzinfo=job_zone) if read else None

        def compare(left: str, right: str) -> int:
            first, second = instant(left), instant(right)
            if first and second:
                return (first > second) - (first < second)
            return (left > right) - (left < right)

        def local_time(value: Any) -> str | None:
            found = datetime.fromtimestamp(value, _UTC) if isinstance(value, int | float) else instant(value)
            return str(found.astimezone(job_zone).replace(tzinfo=None)) if found else None

        _raw(db).create_collation("instant", compare)
        _raw(db).create_function("local_time", 1, local_time, deterministic=True)
        return clock(zone) == clock(_UTC)  # Its date functions turn a time with an offset into UTC.

    def marker(self, key: str, value: Any) -> tuple[str, Any]:
        if isinstance(value, datetime):
            # As plain text, '2027-03-01' would come before its own midnight, and a T after any hour.
            return f"(:{key} COLLATE instant)", str(value.replace(tzinfo=None))
        if isinstance(value, date):
            return f":{key}", str(value)
        return f":{key}", float(value) if isinstance(value, Decimal) else value

    def reason(self, error: BaseException) -> str | None:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
        return _REASONS.get(code & 0xFF)

    def read(self, value: Any) -> Any:
        return _read(value) or value


def _raw(db: Connection) -> sqlite3.Connection:
    raw = db.connection.driver_connection
    assert isinstance(raw, sqlite3.Connection)
    return raw


def _authorize(action: int, name: str | None, *_: str | None) -> int:
    # json_each() and full-text tables declare themselves and read a pragma when they are first used.
    declares = (action, name) in (
        (sqlite3.SQLITE_UPDATE, "sqlite_master"),
        (sqlite3.SQLITE_PRAGMA, "data_version"),
    )
    return sqlite3.SQLITE_OK if action in _READS or declares else sqlite3.SQLITE_DENY


def _sampled(db: Connection, table: str) -> Iterator[tuple[str, Holds]]:
    result = db.exec_driver_sql(f"SELECT * FROM {table} LIMIT {_SAMPLED}")
    for name, values in zip(result.keys(), zip(*result.all(), strict=True), strict=False):
        first = next((value for value in values if value is not None), None)
        read = _read(first)
        if isinstance(read, datetime):
            yield name, Holds.INSTANT if read.tzinfo else Holds.ZONELESS
        elif read:
            yield name, Holds.DATE
        elif isinstance(first, int | float):
            yield name, Holds.NUMBER


def _read(value: Any) -> date | None:
    """The date or the time that a value spells, if it spells one."""
    if not isinstance(value, str) or not (found := _TIME.fullmatch(value)):
        return None
    try:
        return datetime.fromisoformat(value) if found[1] else date.fromisoformat(value)
    except ValueError:
        return None
