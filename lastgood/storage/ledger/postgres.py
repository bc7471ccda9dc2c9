"""What the ledger needs only on PostgreSQL. Nothing imports this for SQLite."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import psycopg
from psycopg.types.string import StrDumperUnknown
from sqlalchemy import Connection, Engine, create_engine, event, exc, make_url

from lastgood.errors import Refused, UsageError

_TURN = 0x6C617374  # the advisory lock that writers queue on
_FROZEN = "'15s'"  # a writer that is silent for this long must not hold up the other hosts
_TIMEOUTS = {
    "connect_timeout": 5,
    "tcp_user_timeout": 15_000,
    "keepalives_idle": 10,
    "keepalives_interval": 2,
}
_POOLED = (
    "`database` leads to a pooler in transaction or statement mode, such as PgBouncer, where lastgood's "
    "locks would not hold. Nothing was changed. Connect to PostgreSQL itself, or set pool_mode = session "
    "for this database."
)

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
    vetted = False

    @event.listens_for(made, "do_connect")
    def vet(_dialect: object, _record: object, arguments: list[Any], keywords: dict[str, Any]) -> None:
        nonlocal vetted
        if not vetted and _shares_sessions(partial(psycopg.connect, *arguments, **keywords, autocommit=True)):
            raise Refused(_POOLED)
        vetted = True

    return made


def _shares_sessions(connect: Callable[[], psycopg.Connection[Any]]) -> bool:
    """Whether a pooler hands a server's session from one client to another between transactions."""

    def session(client: psycopg.Connection[Any]) -> int:
        return int(client.execute("SELECT pg_backend_pid()", prepare=False).fetchall()[0][0])

    with connect() as one:
        mine = session(one)
        if mine == one.info.backend_pid:  # a pooler greets its clients with a number of its own
            return False
        with connect() as other:
            # Whichever idle session a pooler picks, the last used or the next in turn, one of these shows it.
            return any(session(one) != mine or session(other) == mine for _ in range(3))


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
