"""MySQL and MariaDB, through PyMySQL."""

from collections.abc import Iterable
from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import URL, Connection, CursorResult, Engine, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from lastgood.clients.databases.driver import CONNECT_TIMEOUT, Driver, Holds, clock, seasons
from lastgood.resilience.errors.reasons import index

_HOLDS = {"timestamp": Holds.INSTANT, "datetime": Holds.ZONELESS, "date": Holds.DATE}
_HOLDS |= dict.fromkeys(("int", "bigint", "double", "decimal"), Holds.NUMBER)
_COLUMNS = """
SELECT column_name, CAST(data_type AS CHAR) FROM information_schema.columns
WHERE (table_schema = DATABASE() OR LOWER(table_schema) IN %(words)s) AND LOWER(table_name) IN %(words)s
"""
_UNKNOWN_ZONE = 1298
# Any other of the server's codes is a fault of the query.
_REASONS = index(
    auth="1044 1045 1130 1142 1143 1227 1370 1698 1820 1862 3118 4151",
    not_found="1049",
    timeout="1969 3024",
    locked="1205 1213 1412",
    overloaded="1040 1203 1226",
    resources="1021 1037 1038 1041 1114 1135",
    server="1030 1047 1053 1317 1927",
    network="1152 1158 1159 1160 1161 2002 2003 2006 2013",
)


class MySQL(Driver):
    dialect, extra = "mysql", "mysql"
    conversion = "CONVERT_TZ({column}, '{stored}', '{wanted}')"

    def engine(self, url: URL) -> Engine:
        defaults = {"connect_timeout": str(CONNECT_TIMEOUT), "charset": "utf8mb4"}
        url = url.set(drivername="mysql+pymysql", query={**defaults, **url.query})
        return create_engine(url, poolclass=NullPool)

    def restrict(self, db: Connection, seconds: float) -> None:
        # START TRANSACTION READ ONLY would still allow DROP and TRUNCATE.
        db.exec_driver_sql("SET SESSION TRANSACTION READ ONLY")
        # Either limit cuts a result short without an error.
        db.exec_driver_sql("SET sql_select_limit = 18446744073709551615, group_concat_max_len = 1073741824")
        name, limit = "max_execution_time", float(max(1, round(seconds * 1000)))
        if getattr(db.dialect, "is_mariadb", False):
            name, limit = "max_statement_time", max(0.001, seconds)
        own = float(db.exec_driver_sql(f"SELECT @@{name}").scalar_one())
        db.exec_driver_sql(f"SET {name} = {min(own or limit, limit):.12g}")

    def own_clock(self, db: Connection) -> list[datetime]:
        readings = ", ".join(f"FROM_UNIXTIME({instant.timestamp():.0f})" for instant in seasons())
        return list(db.exec_driver_sql(f"SELECT {readings}").one())

    def columns(self, db: Connection, words: frozenset[str]) -> Iterable[tuple[str, Holds]]:
        found = db.exec_driver_sql(_COLUMNS, {"words": tuple(words)})
        return [(name, _HOLDS[kind]) for name, kind in found if kind in _HOLDS]

    def set_zone(self, db: Connection, zone: ZoneInfo, job_zone: ZoneInfo) -> bool:
        """A server knows zones by name only if someone has loaded its zone tables."""
        try:
            db.exec_driver_sql("SET time_zone = %s", (zone.key,))
        except DBAPIError as error:
            if error.orig is None or error.orig.args[0] != _UNKNOWN_ZONE:
                raise
            if self.own_clock(db) != clock(zone):
                offset = datetime.now(zone).isoformat()[-6:]  # right for NOW() at least
                db.exec_driver_sql("SET time_zone = %s", (offset,))
        return self.own_clock(db) == clock(zone)

    def knows_zone(self, db: Connection, name: str) -> bool:
        """CONVERT_TZ() gives NULL, and no error, for a zone that the server does not know."""
        converted = db.exec_driver_sql("SELECT CONVERT_TZ('2020-01-01', '+00:00', %s)", (name,))
        return converted.scalar() is not None

    def marker(self, key: str, value: Any) -> tuple[str, Any]:
        """The driver writes a date as text, which would be compared and returned as text."""
        if isinstance(value, datetime):
            return f"TIMESTAMP %({key})s", value.replace(tzinfo=None)
        if isinstance(value, date):
            return f"DATE %({key})s", value
        return f"%({key})s", value

    def reason(self, error: BaseException) -> str | None:
        code = error.args[0] if error.args else None
        if not isinstance(code, int) or "SSL" in str(error):
            return None
        if reason := _REASONS.get(str(code)):
            return reason
        from_the_client = code < 1000 or 2000 <= code < 3000
        return None if from_the_client else "sql"

    def message(self, error: BaseException) -> str:
        return f"{error.args[-1]} (error {error.args[0]})"

    def abandon(self, result: CursorResult[Any]) -> None:
        """To close a cursor, PyMySQL reads all the rows that are left, however many. So hang up first."""
        unread = getattr(result.cursor, "_result", None)
        if unread and unread.unbuffered_active:
            unread.unbuffered_active = False
            result.cursor.close()
            result.connection.invalidate()
