"""What the ledger needs only on PostgreSQL. Nothing imports this for SQLite."""

import json
from typing import Any

from psycopg.types.string import StrDumperUnknown
from sqlalchemy import Connection, Engine, create_engine, event, exc, make_url

from lastgood.errors import UsageError

_TURN = 0x6C617374  # the advisory lock that writers queue on
_FROZEN = "'15s'"  # a writer that is silent for this long must not hold up the other hosts
_TIMEOUTS = {
    "connect_timeout": 5,
    "tcp_user_timeout": 15_000,
    "keepalives_idle": 10,
    "keepalives_interval": 2,
}

# Whatever the server's default level, a writer must see what was committed while it queued.
BEGIN = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; "
    f"SET LOCAL idle_in_transaction_session_timeout = {_FROZEN}; SELECT pg_advisory_xact_lock({_TURN})"
)


def evict_frozen_writer(db: Connection) -> None:
    """The timeout in BEGIN misses a client that stops in the middle of a statement."""
    db.exec_driver_sql(
        "SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid) "
        f"WHERE locktype = 'advisory' AND objid = {_TURN} AND granted AND datname = current_database() "
        f"AND wait_event_type = 'Client' AND state_change < now() - interval {_FROZEN}"
    )


def engine(address: str, **options: Any) -> Engine:
    try:
        url = make_url(address).set(drivername="postgresql+psycopg")
    except (exc.ArgumentError, ValueError):
        raise UsageError('database: expected "postgresql://user:password@host/name".') from None
    settings = {**_TIMEOUTS, "application_name": "lastgood", "client_encoding": "utf8"}
    settings = {name: value for name, value in settings.items() if name not in url.query}
    made = create_engine(url, connect_args=settings, pool_pre_ping=True, json_serializer=_json, **options)
    event.listen(made, "connect", lambda connection, _: connection.adapters.register_dumper(str, _Text))
    return made


class _Text(StrDumperUnknown):
    """PostgreSQL refuses NUL in text, and a job's error message may hold one."""

    def dump(self, obj: str) -> Any:
        return super().dump(obj.replace("\0", "\ufffd"))


def _json(value: Any) -> str:
    """PostgreSQL refuses NaN and Infinity too, which a query's result may hold. They become null."""
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:
        return json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None))
