"""Read-only queries on a [db.NAME], with ClickHouse's parameters and in the job's zone."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import chain, islice
from typing import Any, Self, TypeVar
from zoneinfo import ZoneInfo

from sqlalchemy import URL, Connection, CursorResult, Engine, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from lastgood.clients.databases.driver import Driver
from lastgood.clients.databases.mysql import MySQL
from lastgood.clients.databases.postgresql import PostgreSQL
from lastgood.clients.databases.sqlite import SQLite
from lastgood.clients.databases.statement import Statement, prepare
from lastgood.clients.databases.values import tidy, typed
from lastgood.clients.databases.zones import Zones
from lastgood.config.config import Config
from lastgood.errors import UsageError
from lastgood.resilience.errors.classify import classify
from lastgood.resilience.errors.reasons import decided
from lastgood.resilience.errors.verdict import Failure, Fatal, Transient, overrule
from lastgood.resilience.retry import Retrier
from lastgood.units import show_duration

T = TypeVar("T")
Parameters = Mapping[str, Any] | None
Row = tuple[Any, ...]
Batch = Sequence[Sequence[Any]]

_DRIVERS: dict[str, Driver] = {"postgresql": PostgreSQL(), "mysql": MySQL(), "sqlite": SQLite()}
_BATCH = 5000
_LONGEST = 24 * 24 * 3600  # seconds; in milliseconds, about all that a server's setting can hold


@dataclass(frozen=True)
class Result:
    columns: tuple[str, ...]
    types: tuple[str, ...]  # by ClickHouse's names, judged from the values
    rows: list[Row]


@dataclass(frozen=True)
class Column:
    name: str


class Database:
    """Each query connects anew. What may pass, such as a lost connection, is retried by `retrier`."""

    def __init__(
        self, config: Config, name: str, retrier: Retrier, zone: ZoneInfo, timeout: float = math.inf
    ) -> None:
        self.settings = config.db(name)
        self._config, self._name, self._retrier = config, f"db.{name}", retrier
        self._timeout = min(timeout, _LONGEST)
        self._driver = _DRIVERS[self.settings.kind]
        stored = ZoneInfo(self.settings.timezone) if self.settings.timezone else None
        self._zones = Zones(self._driver, self._name, zone, stored)
        self.dialect = self._driver.dialect

    def query(self, sql: str, parameters: Parameters = None) -> Result:
        """All the rows of one SELECT. More than `max_rows` is an error, never a shorter result."""
        most = self.settings.max_rows

        def collect(names: list[str], batches: Iterator[Batch], zone: ZoneInfo) -> Result:
            rows = list(islice(chain.from_iterable(batches), most + 1))
            if len(rows) > most:
                raise Fatal(
                    f"The query gives more than {most:,} rows. Aggregate them, write a .csv report, "
                    f"which has no limit, or raise max_rows under [{self._name}].",
                    reason="too_costly",
                )
            columns = [typed(self._column([row[at] for row in rows], zone)) for at in range(len(names))]
            types = tuple(kind for kind, _ in columns)
            return Result(tuple(names), types, list(zip(*(values for _, values in columns), strict=True)))

        return self._select(sql, parameters, collect)

    def stream(self, sql: str, parameters: Parameters, take: Callable[[list[str], Iterator[Row]], T]) -> T:
        """Hand `take` the columns and any number of rows. A retry calls it again, from the first row."""

        def rows(batches: Iterator[Batch], zone: ZoneInfo) -> Iterator[Row]:
            for batch in batches:
                columns = [self._column(values, zone) for values in zip(*batch, strict=True)]
                yield from zip(*columns, strict=True)

        return self._select(sql, parameters, lambda names, batches, zone: take(names, rows(batches, zone)))

    def describe(self, sql: str, parameters: Parameters = None) -> list[Column]:
        """The columns that a SELECT would give. This checks the query without fetching its rows."""

        def names(db: Connection) -> list[str]:
            text, values = self._bound(statement, self._zones.enter(db, statement))
            found = db.exec_driver_sql(f"SELECT * FROM (\n{text}\n) AS described LIMIT 0", values)
            return _distinct(list(found.keys()))

        statement = prepare(sql, self.dialect, parameters or {}, self._zones.job)
        return [Column(name) for name in self._request(names)]

    def ping(self) -> None:
        self._request(lambda db: list(self._driver.columns(db, frozenset({""}))))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """No connection outlives its query."""

    def _select(
        self, sql: str, parameters: Parameters, take: Callable[[list[str], Iterator[Batch], ZoneInfo], T]
    ) -> T:
        def send(db: Connection) -> T:
            deadline = time.monotonic() + self._timeout
            zone = self._zones.enter(db, statement)
            text, values = self._bound(statement, zone)
            result = db.exec_driver_sql(text, values, execution_options={"yield_per": _BATCH})
            try:
                names = _distinct(list(result.keys()))
                return take(
                    names, self._batches(db, result, deadline), self._zones.of_results(statement, zone)
                )
            finally:
                self._driver.abandon(result)

        statement = prepare(sql, self.dialect, parameters or {}, self._zones.job)
        return self._request(send)

    def _batches(self, db: Connection, result: CursorResult[Any], deadline: float) -> Iterator[Batch]:
        while True:
            self._driver.before_fetch(db, deadline - time.monotonic())
            batch = result.fetchmany(_BATCH)
            if time.monotonic() > deadline:  # MySQL may end a query in time and call that a success.
                raise Transient(f"the query took over {show_duration(self._timeout)}", reason="timeout")
            if not batch:
                return
            yield batch

    def _bound(self, statement: Statement, zone: ZoneInfo) -> tuple[str, dict[str, Any]]:
        def marker(key: str, value: Any) -> tuple[str, Any]:
            return self._driver.marker(key, value.astimezone(zone) if isinstance(value, datetime) else value)

        return statement.bound(marker, self._driver.percent)

    def _column(self, values: Sequence[Any], zone: ZoneInfo) -> list[Any]:
        return [tidy(self._driver.read(value), zone, self._zones.job) for value in values]

    def _request(self, send: Callable[[Connection], T]) -> T:
        def once() -> T:
            try:
                with engine.connect() as db:  # It never commits.
                    self._driver.restrict(db, self._timeout)
                    return send(db)
            except DBAPIError as error:
                raise self._failure(error.orig or error) from None

        engine = self._engine
        return self._retrier.call(once)

    def _failure(self, error: BaseException) -> Failure:
        """In the database's own words: SQLAlchemy's would add the parameters and a link."""
        reason = self._driver.reason(error)
        if reason is None:
            return Failure(classify(error, self._config.errors))
        verdict = decided(reason, self._driver.message(error), f"the error's code, from [{self._name}]")
        return Failure(overrule(verdict, self._config.errors))

    @cached_property
    def _engine(self) -> Engine:
        try:
            return self._driver.engine(self._url())
        except ImportError:
            extra = self._driver.extra
            raise UsageError(f"[{self._name}] needs its driver: pip install 'lastgood[{extra}]'") from None
        except (ArgumentError, ValueError):
            raise UsageError(
                f"{self._config.file}: {self._name}.url: expected {self.settings.kind}://user:password@host/name"
                ", with any @, : or / in the password written as %40, %3A or %2F."
            ) from None

    def _url(self) -> URL:
        if self.settings.kind == "sqlite":
            file = self._config.path(self.settings.url.partition(":///")[2])
            return URL.create("sqlite", database=str(file))
        url = make_url(self.settings.url)
        if "@" in (url.host or ""):  # Part of the password would be shown as the host's name.
            raise ValueError
        return url


def _distinct(names: list[str]) -> list[str]:
    """PostgreSQL calls each unnamed sum "sum", and a JSON object would keep only the last."""
    if doubled := [name for name in names if names.count(name) > 1]:
        raise Fatal(f"Two columns are named {doubled[0]!r}. Name each with AS.", reason="sql")
    return names
