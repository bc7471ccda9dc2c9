"""The embedded engine: in memory, over the user's files and setup script."""

import contextlib
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar, TypeVar
from zoneinfo import ZoneInfo

import clickhouse_connect
from clickhouse_connect.driver import Client
from clickhouse_connect.driver.exceptions import DatabaseError

from lastgood.clients.clickhouse.blanks import with_nulls
from lastgood.clients.clickhouse.errors import QueryError, plain
from lastgood.clients.clickhouse.names import FILES, quoted
from lastgood.clients.clickhouse.tables import attach
from lastgood.config.clickhouse import Database
from lastgood.config.config import Config
from lastgood.errors import require
from lastgood.resilience.errors.verdict import Fatal

T = TypeVar("T")


class Engine:
    """A process can hold one engine, so starting one closes the last: their tables must not mix."""

    running: ClassVar["Engine | None"] = None

    def __init__(self, config: Config, settings: Database, zone: ZoneInfo, scratch: Path | None) -> None:
        require("chdb", "embedded")
        if Engine.running:
            Engine.running.close()
        Engine.running = self
        self._open = contextlib.ExitStack()
        if scratch and re.search(r"[*?{]", str(scratch)):
            scratch = None  # The engine would read the path as a pattern.
        try:
            folder = self._open.enter_context(tempfile.TemporaryDirectory(prefix="lastgood-", dir=scratch))
            self._fill(config, settings, zone, Path(folder))
        except BaseException:
            self.close()
            raise

    def _fill(self, config: Config, settings: Database, zone: ZoneInfo, scratch: Path) -> None:
        # The job's zone, so that toDate(time) agrees with {date:Date} on any host.
        self.database: str | None = None
        self._settings = {"session_timezone": zone.key}
        with contextlib.chdir(scratch):  # The engine offers the files of the folder it starts in as tables.
            client = self._owner = self.connect()
        if settings.database:
            client.command(f"CREATE DATABASE IF NOT EXISTS {quoted(settings.database)}")
            client.command(f"USE {quoted(settings.database)}")
        self._home = settings.database or "default"
        client.command(f"CREATE DATABASE {FILES}")
        self._odd_cells: dict[tuple[str, str], str] = {}  # by table and column; "" if it has no value
        for name, pattern in settings.tables.items():
            odd = attach(client, name, config.root, pattern, Path(tempfile.mkdtemp(dir=scratch)))
            self._odd_cells |= {(name, column): cell for column, cell in odd.items()}
        if settings.setup:
            script = config.path(settings.setup)
            try:
                sql = script.read_text("utf-8-sig")
                with contextlib.chdir(config.root):
                    client.raw_query(sql)
            except (OSError, UnicodeError, DatabaseError) as error:
                why = plain(error) + (
                    self.remark(sql, str(error)) if isinstance(error, DatabaseError) else ""
                )
                raise Fatal(f"The setup script {script} failed: {why}", reason="config") from None
        # The script's USE and SET hold for the queries too.
        self.database = client.query("SELECT currentDatabase()").result_rows[0][0]
        changed = client.query("SELECT name, value FROM system.settings WHERE changed").result_rows
        self._settings |= {key: value for key, value in changed if value != client.server_settings[key].value}

    def connect(self) -> Client:
        client = clickhouse_connect.get_client(
            interface="chdb", database=self.database, settings=self._settings, tz_mode="aware"
        )
        self._open.callback(client.close)
        return client

    def without_blanks(self, sql: str, outcome: T, query: Callable[[], T]) -> T:
        """After a type error, the query again, if it names a column that is text for want of values."""
        if not (isinstance(outcome, QueryError) and "String" in str(outcome)):
            return outcome
        blanks = [key for key, cell in self._named(sql).items() if not cell]
        return with_nulls(self._owner, self._home, blanks, query) if blanks else outcome

    def remark(self, sql: str, message: str) -> str:
        """For an error about types: why a column of the query is text, though it may be meant as numbers."""
        return "".join(
            f" The column {name!r} is text, because its file has "
            + (f"the cell {cell[:60]!r}." if cell else "no value in it: convert it, as with toFloat64().")
            for (_, name), cell in self._named(sql).items()
            if "String" in message
        )

    def _named(self, sql: str) -> dict[tuple[str, str], str]:
        odd = self._odd_cells.items()
        return {key: cell for key, cell in odd if re.search(rf"(?<!\w){re.escape(key[1])}(?!\w)", sql)}

    def close(self) -> None:
        self._open.close()
        if Engine.running is self:
            Engine.running = None
