"""Procrastinate, on the ledger's own connection, so that its changes commit with the ledger's.

Its job manager is used, but not its worker: that needs an event loop in the process that must fork, quits
in an outage, and on starting declares others dead without asking whether they had a chance to report.
"""

from collections.abc import Coroutine
from pathlib import Path
from typing import Any, TypeVar

from procrastinate.connector import BaseConnector
from procrastinate.manager import JobManager
from procrastinate.schema import SchemaManager
from psycopg.types.json import Jsonb
from sqlalchemy import Connection, CursorResult

from lastgood.errors import Refused

T = TypeVar("T")
_MARK = "lastgood "  # the comment on its jobs table: this, and the last migration that was applied
_STAMP = (
    "SELECT coalesce(obj_description(oid), '') FROM pg_class WHERE oid = to_regclass('procrastinate_jobs')"
)


def procrastinate(db: Connection) -> JobManager:
    return JobManager(_Connector(db))


def result(call: Coroutine[Any, Any, T]) -> T:
    """Some of the manager's calls exist only as coroutines. Over this connector none of them suspends."""
    try:
        call.send(None)
    except StopIteration as done:
        return done.value  # type: ignore[no-any-return]
    raise RuntimeError("Procrastinate awaited something other than the database")


class _Connector(BaseConnector):
    def __init__(self, db: Connection) -> None:
        self.db = db

    def get_sync_connector(self) -> BaseConnector:
        return self

    def _execute(self, query: str, arguments: dict[str, Any]) -> CursorResult[Any]:
        if "jobs" in arguments:
            arguments["jobs"] = [job._replace(args=Jsonb(job.args)) for job in arguments["jobs"]]
        return self.db.exec_driver_sql(query, arguments)

    def execute_query_all(self, query: str, **arguments: Any) -> list[dict[str, Any]]:
        return [dict(row) for row in self._execute(query, arguments).mappings()]

    def execute_query_one(self, query: str, **arguments: Any) -> dict[str, Any]:
        return self.execute_query_all(query, **arguments)[0]

    async def execute_query_async(self, query: str, **arguments: Any) -> None:
        self._execute(query, arguments)

    async def execute_query_all_async(self, query: str, **arguments: Any) -> list[dict[str, Any]]:
        return self.execute_query_all(query, **arguments)

    async def execute_query_one_async(self, query: str, **arguments: Any) -> dict[str, Any]:
        return self.execute_query_one(query, **arguments)


def migrations() -> list[Path]:
    return sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))


def is_current(db: Connection) -> bool:
    return bool(db.exec_driver_sql(_STAMP).scalar() == _MARK + migrations()[-1].name)


def migrate(db: Connection) -> None:
    """Procrastinate keeps no record of its schema's version, so one is kept here. Needs the writers' turn."""
    stamp, known = db.exec_driver_sql(_STAMP).scalar(), migrations()
    if stamp is None:
        scripts = [SchemaManager.get_schema()]
    elif not stamp.startswith(_MARK):
        raise Refused("Another program uses Procrastinate in this database. Give lastgood one of its own.")
    elif stamp > _MARK + known[-1].name:
        raise Refused(
            "The queue is from a newer Procrastinate. Nothing was changed. Upgrade it on this host."
        )
    else:
        scripts = [file.read_text("utf-8") for file in known if _MARK + file.name > stamp]
    for script in (*scripts, f"COMMENT ON TABLE procrastinate_jobs IS '{_MARK}{known[-1].name}'"):
        db.exec_driver_sql(script, execution_options={"no_parameters": True})
