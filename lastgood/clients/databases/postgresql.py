"""PostgreSQL, through psycopg."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event

from lastgood.clients.databases.driver import CONNECT_TIMEOUT, Driver, Holds, seasons

_HOLDS = {"timestamptz": Holds.INSTANT, "timestamp": Holds.ZONELESS, "date": Holds.DATE}
_COLUMNS = """
SELECT a.attname, t.typname
FROM pg_class AS c JOIN pg_attribute AS a ON a.attrelid = c.oid JOIN pg_type AS d ON d.oid = a.atttypid
JOIN pg_type AS t ON t.oid = coalesce(nullif(d.typbasetype, 0), d.oid)
WHERE lower(c.relname) = ANY(%(words)s) AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
AND t.typname = ANY(%(types)s)
"""
# All are for the transaction alone, which suits a connection pooler. A server lacks those newer than it.
_SET = "SELECT set_config(name, %(value)s, true) FROM pg_settings WHERE name = %(name)s"
_SETTINGS = {
    "client_connection_check_interval": "1s",  # A killed attempt's query ends.
    "cursor_tuple_fraction": "1",  # Plan for all the rows.
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "extra_float_digits": "1",
}
_FAULTS_OF_THE_QUERY = ("0A", "21", "22", "25", "2F", "38", "39", "3F", "42", "54", "P0")


class PostgreSQL(Driver):
    dialect, extra = "postgres", "postgresql"
    conversion = "{column} AT TIME ZONE '{stored}' AT TIME ZONE '{wanted}'"

    def engine(self, url: URL) -> Engine:
        defaults = {"connect_timeout": str(CONNECT_TIMEOUT), "application_name": "lastgood"}
        url = url.set(drivername="postgresql+psycopg", query={**defaults, **url.query})
        options = {"client_encoding": "utf8", "prepare_threshold": None}
        engine = create_engine(url, poolclass=NullPool, connect_args=options, use_native_hstore=False)
        event.listen(engine, "connect", _keep_values)
        return engine

    def restrict(self, db: Connection, seconds: float) -> None:
        db.exec_driver_sql("SET TRANSACTION READ ONLY")
        for name, value in _SETTINGS.items():
            db.exec_driver_sql(_SET, {"name": name, "value": value})
        self.before_fetch(db, seconds)

    def before_fetch(self, db: Connection, seconds: float) -> None:
        """statement_timeout starts anew with each fetch. An account's own stricter one stays."""
        db.exec_driver_sql(
            "SELECT set_config(name, least(nullif(setting::bigint, 0), %(ms)s)::text, true) "
            "FROM pg_settings WHERE name = 'statement_timeout'",
            {"ms": max(1, round(seconds * 1000))},
        )

    def own_clock(self, db: Connection) -> list[datetime]:
        return [db.exec_driver_sql("SELECT %s::timestamp", (one,)).scalar_one() for one in seasons()]

    def columns(self, db: Connection, words: frozenset[str]) -> Iterable[tuple[str, Holds]]:
        found = db.exec_driver_sql(_COLUMNS, {"words": list(words), "types": list(_HOLDS)})
        return [(name, _HOLDS[kind]) for name, kind in found]

    def set_zone(self, db: Connection, zone: ZoneInfo, job_zone: ZoneInfo) -> bool:
        db.exec_driver_sql(_SET, {"name": "TimeZone", "value": zone.key})
        return True

    def marker(self, key: str, value: Any) -> tuple[str, Any]:
        return f"%({key})s", value

    def reason(self, error: BaseException) -> str | None:
        state = getattr(error, "sqlstate", None) or ""
        if state == "57014":
            return "timeout"
        if state == "42501":
            return "auth"
        return "sql" if state.startswith(_FAULTS_OF_THE_QUERY) else None

    def message(self, error: BaseException) -> str:
        """The error without the line of SQL that it quotes, which shows the cursor's declaration."""
        return re.sub(r"(?m)^LINE \d+: .*\n *\^$", "", str(error))


def _keep_values(connection: Any, _: object) -> None:
    """What Python cannot hold comes as PostgreSQL prints it: a month's interval, or the date 'infinity'."""
    from psycopg import DataError
    from psycopg.adapt import Loader
    from psycopg.pq import Format
    from psycopg.types.string import TextLoader

    adapters = connection.adapters
    usual = {oid: adapters.get_loader(oid, Format.TEXT) for oid in (adapters.types[n].oid for n in _HOLDS)}

    class TimeOrText(Loader):
        def __init__(self, oid: int, context: Any = None) -> None:
            super().__init__(oid, context)
            self._usual = usual[oid](oid, context)

        def load(self, data: Any) -> Any:
            try:
                return self._usual.load(data)
            except DataError:
                return bytes(data).decode()

    adapters.register_loader("interval", TextLoader)
    for oid in usual:
        adapters.register_loader(oid, TimeOrText)
