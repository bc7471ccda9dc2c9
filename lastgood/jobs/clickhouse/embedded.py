"""The embedded engine: in memory, over the user's files and setup script."""

import contextlib
import re
import tempfile
from pathlib import Path
from typing import ClassVar
from zoneinfo import ZoneInfo

import clickhouse_connect
from clickhouse_connect.driver import Client
from clickhouse_connect.driver.exceptions import DatabaseError

from lastgood.errors import require
from lastgood.jobs.clickhouse.errors import plain
from lastgood.jobs.clickhouse.names import quoted
from lastgood.jobs.clickhouse.settings import Database
from lastgood.jobs.clickhouse.tables import attach
from lastgood.jobs.config import Config
from lastgood.resilience.verdict import Fatal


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
            client = self.connect()
        if settings.database:
            client.command(f"CREATE DATABASE IF NOT EXISTS {quoted(settings.database)}")
            client.command(f"USE {quoted(settings.database)}")
        self._odd_cells: dict[str, str] = {}
        for name, pattern in settings.tables.items():
            self._odd_cells |= attach(client, name, config.root, pattern, Path(tempfile.mkdtemp(dir=scratch)))
        if settings.setup:
            script = config.path(settings.setup)
            try:
                with contextlib.chdir(config.root):
                    client.raw_query(script.read_text("utf-8-sig"))
            except (OSError, UnicodeError, DatabaseError) as error:
                raise Fatal(f"The setup script {script} failed: {plain(error)}", reason="config") from None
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

    def remark(self, sql: str, message: str) -> str:
        """For an error about types: why a column of the query is text, though it looks like numbers."""
        return "".join(
            f" The column {name!r} is text, because its file has the cell {cell[:60]!r}."
            for name, cell in self._odd_cells.items()
            if "String" in message and re.search(rf"\b{re.escape(name)}\b", sql)
        )

    def close(self) -> None:
        self._open.close()
        if Engine.running is self:
            Engine.running = None
