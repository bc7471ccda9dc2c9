"""Read-only queries, the same on a server and on the embedded engine."""

import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar
from zoneinfo import ZoneInfo

from clickhouse_connect.datatypes.registry import get_from_name
from clickhouse_connect.driver import Client
from clickhouse_connect.driver.binding import format_str

from lastgood.clients.clickhouse import server
from lastgood.clients.clickhouse.embedded import Engine
from lastgood.clients.clickhouse.errors import READONLY, TOO_MANY_ROWS, QueryError, as_fatal
from lastgood.clients.clickhouse.limits import restrict
from lastgood.clients.clickhouse.transfer import copy, drop_totals
from lastgood.clients.clickhouse.values import FORMATS, tidy
from lastgood.config.config import Config
from lastgood.resilience.errors.verdict import Fatal
from lastgood.resilience.retry import Policy, Retrier

if TYPE_CHECKING:
    from lastgood.jobs.context import Run

T = TypeVar("T")
Parameters = Mapping[str, Any] | None

_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`""", re.DOTALL)  # as the engine writes them
_SCHEMA = """
SELECT c.table, t.comment, c.name, c.type, c.comment
FROM system.columns AS c JOIN system.tables AS t ON t.database = c.database AND t.name = c.table
WHERE c.database = currentDatabase() AND t.database = currentDatabase() AND NOT startsWith(c.table, '.inner')
ORDER BY c.table, c.position"""


@dataclass(frozen=True)
class Result:
    columns: tuple[str, ...]
    types: tuple[str, ...]
    rows: list[tuple[Any, ...]]

    # clickhouse-connect's names, for those who know them.

    @property
    def column_names(self) -> tuple[str, ...]:
        return self.columns

    @property
    def result_rows(self) -> list[tuple[Any, ...]]:
        return self.rows


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    comment: str = ""


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[Column, ...]
    comment: str = ""


def _bound(sql: str, parameters: Parameters) -> dict[str, Any]:
    """Only what the SQL names: given others, the client would treat each % in it as a placeholder."""
    named = set(re.findall(r"\{(\w+):", _QUOTED.sub("", sql)))
    return {name: _instant(value) for name, value in (parameters or {}).items() if name in named}


def _instant(value: Any) -> Any:
    """Unix time means the same whatever zone the server or the column is in."""
    if isinstance(value, datetime) and value.tzinfo:
        return f"{value.timestamp():.6f}".removesuffix(".000000")
    return value


class ClickHouse:
    """Connects on first use. A fault in the SQL raises QueryError; other faults are retried by `retrier`."""

    def __init__(
        self,
        config: Config,
        name: str,
        retrier: Retrier,
        zone: ZoneInfo,
        timeout: float = math.inf,
        scratch: Path | None = None,
    ) -> None:
        self.settings = config.database(name)
        self._config, self._retrier, self._zone, self._timeout = config, retrier, zone, timeout
        self._engine: Engine | None = None
        self._scratch = scratch  # for tidied copies of CSV files
        self._clients: dict[int, Client] = {}
        self._statements: dict[str, str] = {}

    @classmethod
    def for_run(cls, run: "Run") -> Self:
        job = run.settings
        scratch = None
        if run.output.is_relative_to(run.config.state / "work"):
            scratch = run.output.parent  # The runner clears it, even if the attempt is killed.
        return cls(run.config, job.clickhouse, run.retrier, run.config.zone(run.job), job.timeout, scratch)

    @classmethod
    def from_config(cls, config: Config, name: str = "default", zone: ZoneInfo | None = None) -> Self:
        """For a person at the terminal, who would rather see a failure than wait for retries."""
        return cls(config, name, Retrier(Policy(retries=0), config.errors), zone or config.zone())

    def query(self, sql: str, parameters: Parameters = None) -> Result:
        """All the rows of one SELECT. More than `max_rows` is an error, never a shorter result."""
        sql = self.check_syntax(sql)

        def fetch(client: Client) -> Result:
            rows: list[tuple[Any, ...]] = []
            with client.query_row_block_stream(sql, _bound(sql, parameters), query_formats=FORMATS) as blocks:
                source: Any = blocks.source
                for block in blocks:
                    rows += map(tuple, block)
                    if len(rows) > self.settings.max_rows:
                        raise QueryError(
                            f"The query gives more than {self.settings.max_rows:,} rows. Aggregate them, "
                            "write a .csv report, which has no limit, or raise max_rows under [clickhouse].",
                            TOO_MANY_ROWS,
                        )
            return Result(source.column_names, tuple(kind.name for kind in source.column_types), rows)

        result = self._request(fetch, sql)
        names, types = result.columns, result.types
        # An empty result may come without its columns, and a time without its zone.
        if not result.rows or any("DateTime" in kind for kind in types):
            columns = self.describe(sql, parameters)
            names, types = tuple(one.name for one in columns), tuple(one.type for one in columns)
        zone = self._zone if self._engine else self._client(1).server_tz
        kinds, zones = list(map(get_from_name, types)), [zone] * len(types)
        return Result(names, types, [tuple(map(tidy, row, kinds, zones)) for row in result.rows])

    def stream(self, sql: str, parameters: Parameters, into: Path) -> None:
        """Add any number of rows to a file, as CSV with no header. A retry writes over the last try."""
        sql, start = self.check_syntax(sql), into.stat().st_size

        def fetch(client: Client) -> None:
            os.truncate(into, start)
            if self._engine:  # It writes twice as fast as it hands rows over.
                target = f"INTO OUTFILE {format_str(str(into.absolute()))} APPEND COMPRESSION 'none'"
                client.raw_query(f"({sql})\n{target}", _bound(sql, parameters), fmt="CSV")
                return
            source: Any = client.raw_stream(sql, _bound(sql, parameters), fmt="CSV")
            with source, into.open("ab") as file:
                copy(source, file)

        self._request(fetch, sql)
        drop_totals(into, start)

    def describe(self, sql: str, parameters: Parameters = None) -> list[Column]:
        """The columns that a SELECT would give. This checks its names and types without a scan."""
        sql = f"DESCRIBE (\n{self.check_syntax(sql)}\n)"
        rows = self._request(lambda client: client.query(sql, _bound(sql, parameters)).result_rows, sql)
        return [Column(row[0], re.sub(r"\n *", " ", row[1]).replace("( ", "(")) for row in rows]

    def check_syntax(self, sql: str) -> str:
        """Have the engine parse one SELECT, running nothing. Returns it as the engine writes it."""
        if sql not in self._statements:
            parsed: str = self._rows("SELECT formatQuery({sql:String})", {"sql": sql})[0][0]
            parsed = re.sub(r"\nFORMAT \w+(?=$|\nSETTINGS [^\n]*$)", "", parsed)  # The caller picks it.
            bare = _QUOTED.sub("", parsed)
            if not re.match(r"[\s(]*(SELECT|WITH)\b", bare) or re.search(
                r"\b(INSERT INTO|INTO OUTFILE) ", bare
            ):
                raise QueryError("Queries are read-only: give one SELECT, with no INTO OUTFILE.", READONLY)
            self._statements[sql] = self._statements[parsed] = parsed
        return self._statements[sql]

    def schema(self) -> list[Table]:
        """The tables and views of the current database."""
        found: dict[tuple[str, str], list[Column]] = {}
        for table, comment, *column in self._rows(_SCHEMA):
            found.setdefault((table, comment), []).append(Column(*column))
        return [Table(name, tuple(columns), comment) for (name, comment), columns in found.items()]

    @cached_property
    def database(self) -> str:
        return str(self._rows("SELECT currentDatabase()")[0][0])

    def ping(self) -> str:
        """Log in and ask for the version."""
        return str(self._rows("SELECT version()")[0][0])

    @property
    def native(self) -> Client:
        """clickhouse-connect's own client, for a Python job that writes. Its calls are not retried."""
        return self._retrier.call(lambda: self._client(readonly=0))

    def close(self) -> None:
        for client in self._clients.values():
            client.close()
        self._clients.clear()
        if self._engine:
            self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _rows(self, sql: str, parameters: dict[str, Any] | None = None) -> Sequence[Sequence[Any]]:
        return self._request(lambda client: client.query(sql, parameters).result_rows, sql)

    def _request(self, send: Callable[[Client], T], sql: str) -> T:
        # readonly=1 forbids a SETTINGS clause. Only a person's SQL has one, as the guard refuses a model's.
        readonly = 2 if re.search(r"\sSETTINGS \w+ = ", _QUOTED.sub("", sql)) else 1

        def once() -> T | Fatal:
            client = self._client(readonly)
            try:
                return send(client)
            except QueryError as error:
                return error
            except Exception as error:
                if fatal := as_fatal(error):
                    return fatal  # past the retrier, which would hide its type
                raise

        if self.settings.url is None:
            self._client(readonly)  # A missing extra or file is no request to retry.
        outcome = self._retrier.call(once)
        if self._engine:
            outcome = self._engine.without_blanks(sql, outcome, lambda: self._retrier.call(once))
        if isinstance(outcome, QueryError) and self._engine:
            raise QueryError(f"{outcome}{self._engine.remark(sql, str(outcome))}", outcome.code)
        if isinstance(outcome, Fatal):
            raise outcome
        return outcome

    def _client(self, readonly: int) -> Client:
        if self.settings.url is None and (self._engine is None or self._engine is not Engine.running):
            self._clients.clear()
            self._engine = Engine(self._config, self.settings, self._zone, self._scratch)
        if readonly not in self._clients:
            if self._engine:
                client = self._engine.connect()
            else:
                client = server.connect(self._config, self.settings, self._timeout)
            if readonly:
                restrict(client, readonly, self._timeout)
            self._clients[readonly] = client
        return self._clients[readonly]
