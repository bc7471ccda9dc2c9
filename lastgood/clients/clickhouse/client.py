"""Read-only queries, the same on a server and on the embedded engine."""

import math
import operator
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar
from zoneinfo import ZoneInfo

from clickhouse_connect.datatypes.registry import get_from_name
from clickhouse_connect.driver import Client
from clickhouse_connect.driver.binding import format_str

from lastgood.clients.clickhouse import server, values
from lastgood.clients.clickhouse.binding import Parameters, bind
from lastgood.clients.clickhouse.embedded import Engine
from lastgood.clients.clickhouse.errors import READONLY, TOO_MANY_ROWS, QueryError, as_fatal
from lastgood.clients.clickhouse.limits import restrict, suit_server
from lastgood.clients.clickhouse.statements import (
    bare,
    cell,
    only_reads,
    reshaped,
    split_settings,
    without_format,
)
from lastgood.clients.clickhouse.stopping import kill, stopped_if_abandoned
from lastgood.clients.clickhouse.transfer import copy, drop_totals
from lastgood.clients.clickhouse.typenames import on_one_line, shown
from lastgood.clients.clickhouse.zones import Zones
from lastgood.config.config import Config
from lastgood.resilience.errors.verdict import Fatal
from lastgood.resilience.retry import Policy, Retrier

if TYPE_CHECKING:
    from lastgood.jobs.context import Run

T = TypeVar("T")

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
        self._config, self._retrier, self._timeout = config, retrier, timeout
        self.zone = zone
        self._engine: Engine | None = None
        self._zones: Zones | None = None  # of a server
        self._scratch = scratch  # for tidied copies of CSV files
        self._clients: dict[int, Client] = {}  # by their readonly setting
        self._statements: dict[str, str] = {}  # what check_syntax has given
        self._zoned: dict[tuple[str, str], str] = {}  # what _in_job_zone has given, by SQL and parameters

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
        columns = self.describe(sql, parameters)
        names, types = tuple(one.name for one in columns), tuple(one.type for one in columns)
        sql = self.check_syntax(sql)
        readings = [self._reading(at, shown(kind, sql)) for at, kind in enumerate(types)]
        cells, readers = zip(*readings, strict=True)
        if any(map(values.is_printed, types)):
            sql = self.check_syntax(reshaped(sql, cells))
        sql = self._in_job_zone(sql, parameters)

        def fetch(client: Client) -> list[Sequence[Any]]:
            rows: list[Sequence[Any]] = []
            bound = bind(sql, parameters)
            with client.query_row_block_stream(sql, bound, query_formats=values.FORMATS) as blocks:
                for block in blocks:
                    rows += block
                    if len(rows) > self.settings.max_rows:
                        if not self._engine:
                            kill(client)  # Closing the stream would read all the rest.
                        raise QueryError(
                            f"The query gives more than {self.settings.max_rows:,} rows. Aggregate them, "
                            "write a .csv report, which has no limit, or raise max_rows under [clickhouse].",
                            TOO_MANY_ROWS,
                        )
            return rows

        rows = [tuple(map(operator.call, readers, row)) for row in self._request(fetch, sql, parameters)]
        return Result(names, types, rows)

    def stream(self, sql: str, parameters: Parameters, into: Path) -> None:
        """Add any number of rows to a file, as CSV with no header. A retry writes over the last try."""
        sql, start = self._in_job_zone(self.check_syntax(sql), parameters), into.stat().st_size

        def fetch(client: Client) -> None:
            os.truncate(into, start)
            if self._engine:  # It writes twice as fast as it hands rows over.
                target = f"INTO OUTFILE {format_str(str(into.absolute()))} APPEND COMPRESSION 'none'"
                query, settings = split_settings(sql)
                client.raw_query(f"({query})\n{target}{settings}", bind(sql, parameters), fmt="CSV")
                return
            source: Any = client.raw_stream(sql, bind(sql, parameters), fmt="CSV")
            with source, into.open("ab") as file:
                copy(source, file)

        self._request(fetch, sql, parameters)
        drop_totals(into, start)

    def describe(self, sql: str, parameters: Parameters = None) -> list[Column]:
        """The columns that a SELECT would give. This checks its names and types without a scan."""
        sql = self.check_syntax(sql)
        asked, bound = f"DESCRIBE (\n{sql}\n)", bind(sql, parameters)
        rows = self._request(lambda client: client.query(asked, bound).result_rows, sql, parameters)
        self._in_job_zone(sql, parameters)  # so that a check refuses what a run would
        return [Column(row[0], on_one_line(row[1])) for row in rows]

    def check_syntax(self, sql: str) -> str:
        """Have the engine parse one SELECT, running nothing. Returns it as the engine writes it."""
        if sql not in self._statements:
            parsed: str = self._rows("SELECT formatQuery({sql:String})", {"sql": sql})[0][0]
            parsed = without_format(parsed)  # The caller picks it.
            if not only_reads(parsed):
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

    def _reading(self, at: int, kind: str) -> tuple[str, Callable[[Any], Any]]:
        """The SQL that fetches a column, and what makes Python's value of each cell."""
        if values.is_printed(kind):
            return values.printed(cell(at), kind, self.zone.key), values.parsed
        return cell(at), partial(values.tidy, kind=get_from_name(kind), zone=self.zone)

    def _in_job_zone(self, sql: str, parameters: Parameters) -> str:
        """The query as it must be sent, for a server in another zone to count days in the job's."""
        if self.settings.url is None:
            return sql
        assert self._zones  # `sql` is from check_syntax(), which has connected
        key = (sql, repr(bind(sql, parameters)))
        if key not in self._zoned:
            self._zoned[key] = self._zones.in_job_zone(sql, parameters or {})
        return self._zoned[key]

    def _rows(self, sql: str, parameters: Parameters = None) -> Sequence[Sequence[Any]]:
        return self._request(
            lambda client: client.query(sql, bind(sql, parameters)).result_rows, sql, parameters
        )

    def _request(self, send: Callable[[Client], T], sql: str, parameters: Parameters) -> T:
        """Send one request, with retries. `sql` and `parameters` are those that `send` uses."""
        readonly = self._readonly_for(sql)

        def once() -> T | Fatal:
            client = self._client(readonly)
            try:
                if self._engine:
                    return send(client)
                with stopped_if_abandoned(client):
                    return send(client)
            except QueryError as error:
                return error
            except Exception as error:
                if fatal := as_fatal(error):
                    return fatal  # past the retrier, which would hide its type
                raise

        if self.settings.url is None:
            self._client(readonly)  # A missing extra or file is no request to retry.
        if self._engine:
            outcome = self._engine.answer(sql, bind(sql, parameters), lambda: self._retrier.call(once))
        else:
            outcome = self._retrier.call(once)
        if isinstance(outcome, QueryError) and self._engine:
            raise QueryError(f"{outcome}{self._engine.remark(sql, str(outcome))}", outcome.code)
        if isinstance(outcome, Fatal):
            raise outcome
        return outcome

    def _readonly_for(self, sql: str) -> int:
        """readonly=1 is stricter than 2: it forbids SETTINGS and most table functions, also in a view.

        No account keeps the embedded engine from the user's files, so it gets 1 unless the query needs 2.
        """
        if self.settings.url or re.search(r"\sSETTINGS \w+ = |\b(url|remote|remoteSecure)\(", bare(sql)):
            return 2
        return 1

    def _client(self, readonly: int) -> Client:
        if self.settings.url is None and (self._engine is None or self._engine is not Engine.running):
            self._clients.clear()
            self._engine = Engine(self._config, self.settings, self.zone, self._scratch)
        if readonly not in self._clients:
            if self._engine:
                client = self._engine.connect()
            else:
                client = server.connect(self._config, self.settings, self._timeout)
            if readonly and not self._engine:
                stored, session, database = suit_server(client, self.zone.key, self._timeout)
                self._zones = Zones(self.zone.key, stored, session, database, self._rows)
            if readonly:
                restrict(client, readonly)
            self._clients[readonly] = client
        return self._clients[readonly]
