"""The embedded engine: in memory, over the user's files and setup script."""

import contextlib
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, TypeVar
from zoneinfo import ZoneInfo

import clickhouse_connect
from clickhouse_connect.driver import Client
from clickhouse_connect.driver.exceptions import DatabaseError

from lastgood.clients.clickhouse.errors import plain
from lastgood.clients.clickhouse.names import FILES, quoted
from lastgood.clients.clickhouse.readings import Place, Readings, only_counted
from lastgood.clients.clickhouse.tables import attach
from lastgood.clients.clickhouse.tree import Node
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
        names: dict[Place, str] = {}
        try:
            while True:  # A script that stopped half-way needs a new engine.
                folder = self._open.enter_context(
                    tempfile.TemporaryDirectory(prefix="lastgood-", dir=scratch)
                )
                self._attach(config, settings, zone, Path(folder))
                if not (more := self._set_up(config, settings, names)):
                    break
                names |= more
                self._open.close()
            self._keep_session()
        except BaseException:
            self.close()
            raise

    def _attach(self, config: Config, settings: Database, zone: ZoneInfo, scratch: Path) -> None:
        # The job's zone, so that toDate(time) agrees with {date:Date} on any host.
        self.database: str | None = None
        self._settings = {"session_timezone": zone.key}
        with contextlib.chdir(scratch):  # The engine offers the files of the folder it starts in as tables.
            client = self._owner = self.connect()
        if settings.database:
            client.command(f"CREATE DATABASE IF NOT EXISTS {quoted(settings.database)}")
            client.command(f"USE {quoted(settings.database)}")
        client.command(f"CREATE DATABASE {FILES}")
        self._odd_cells: dict[tuple[str, str], str] = {}  # by table and column; "" if it has no value
        for name, pattern in settings.tables.items():
            odd = attach(client, name, config.root, pattern, Path(tempfile.mkdtemp(dir=scratch)))
            self._odd_cells |= {(name, column): cell for column, cell in odd.items()}
        self._readings = Readings(client, settings.database or "default", settings.tables)

    def _set_up(self, config: Config, settings: Database, names: dict[Place, str]) -> dict[Place, str]:
        """Run the script with these columns renamed. Returns any others that it spells otherwise."""
        if not settings.setup:
            return {}
        script = config.path(settings.setup)
        self._readings.rename(names)
        self._odd_cells = {(key[0], names.get(key, key[1])): cell for key, cell in self._odd_cells.items()}
        try:
            sql = script.read_text("utf-8-sig")
            with contextlib.chdir(config.root):
                self._owner.raw_query(sql)
        except DatabaseError as error:
            renamed = {(table, name): name for (table, _), name in names.items()}
            if more := self._readings.respelled(str(error), renamed):
                return more
            why = plain(error) + self.remark(sql, str(error))
        except (OSError, UnicodeError) as error:
            why = plain(error)
        else:
            return {}
        raise Fatal(f"The setup script {script} failed: {why}", reason="config")

    def _keep_session(self) -> None:
        """The script's USE and SET hold for the queries too."""
        client = self._owner
        self.database = client.query("SELECT currentDatabase()").result_rows[0][0]
        changed = client.query("SELECT name, value FROM system.settings WHERE changed").result_rows
        self._settings |= {key: value for key, value in changed if value != client.server_settings[key].value}

    def connect(self) -> Client:
        client = clickhouse_connect.get_client(
            interface="chdb", database=self.database, settings=self._settings, tz_mode="aware"
        )
        self._open.callback(client.close)
        return client

    def answer(self, sql: str, parameters: dict[str, Any], query: Callable[[], T]) -> T:
        """What `query` gives, with the files read as its SELECT, `sql`, needs them."""
        blanks = [place for place, cell in self._named(sql).items() if not cell]
        counted = []
        if blanks:
            with contextlib.suppress(DatabaseError):  # The query will report it.
                lines = self._owner.query(f"EXPLAIN QUERY TREE run_passes = 0\n{sql}", parameters).result_rows
                parsed = Node.of([line for (line,) in lines])
                counted = [place for place in blanks if only_counted(parsed, place[1])]
        return self._readings.answer(query, blanks, counted)

    def remark(self, sql: str, message: str) -> str:
        """For an error about types: why a column of the query is text, though it may be meant as numbers."""
        if "String" not in message:
            return ""
        remarks = []
        for (_, name), cell in self._named(sql).items():
            if not cell:
                cause = "no value in it: convert it, as with toFloat64()"
            elif re.fullmatch(r"[-+]?\d+,\d+", cell):
                cause = f"the cell {cell[:60]!r}, which could be a list: write numbers as 1234.5"
            else:
                cause = f"the cell {cell[:60]!r}"
            remarks.append(f" The column {name!r} is text, because its file has {cause}.")
        return "".join(remarks)

    def _named(self, sql: str) -> dict[Place, str]:
        odd = self._odd_cells.items()
        return {key: cell for key, cell in odd if re.search(rf"(?i)(?<!\w){re.escape(key[1])}(?!\w)", sql)}

    def close(self) -> None:
        self._open.close()
        if Engine.running is self:
            Engine.running = None
