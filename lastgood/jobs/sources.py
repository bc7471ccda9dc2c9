"""Where a job's queries run: its [db.NAME] if it names one, and otherwise its ClickHouse."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Any, Protocol, Self

from msgspec import structs

from lastgood.clients.parameters import query_parameters, run_parameters
from lastgood.config.config import Config
from lastgood.config.report import Probe
from lastgood.resilience.errors.verdict import Fatal
from lastgood.resilience.retry import Policy, Retrier
from lastgood.units import Duration

if TYPE_CHECKING:
    from lastgood.jobs.context import Run

PROBE_TIMEOUT = 60


class Result(Protocol):
    @property
    def columns(self) -> Sequence[str]: ...
    @property
    def types(self) -> Sequence[str]: ...  # by ClickHouse's names
    @property
    def rows(self) -> Sequence[tuple[Any, ...]]: ...


class Column(Protocol):
    @property
    def name(self) -> str: ...


class Source(Protocol):
    def query(self, sql: str, parameters: Mapping[str, Any] | None = None) -> Result: ...
    def describe(self, sql: str, parameters: Mapping[str, Any] | None = None) -> Sequence[Column]: ...
    def ping(self) -> object: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *_: object) -> None: ...


def of_run(run: "Run") -> Source:
    return run.db if run.settings.db else run.clickhouse


def of_job(config: Config, name: str) -> Source:
    """For use outside an attempt: nothing is retried."""
    job, zone = config.job(name), config.zone(name)
    retrier = Retrier(Policy(retries=0), config.errors)
    if job.db:
        from lastgood.clients.databases.client import Database

        return Database(config, job.db, retrier, zone, job.timeout)
    from lastgood.clients.clickhouse.client import ClickHouse

    return ClickHouse(config, job.clickhouse, retrier, zone, job.timeout)


def parameters(config: Config, name: str, day: date) -> dict[str, Any]:
    job = config.job(name)
    return query_parameters(day, config.zone(name), job.params, job.period)


def select(config: Config, name: str, sql: str, day: date) -> Result:
    """A query's columns and rows, from a job's source and with its parameters for that day."""
    with of_job(config, name) as source:
        return source.query(sql, parameters(config, name, day))


def columns(config: Config, name: str, sql: str, day: date) -> list[str]:
    """As select(), but it only checks the query."""
    with of_job(config, name) as source:
        return [column.name for column in source.describe(sql, parameters(config, name, day))]


def is_ready(run: "Run") -> bool:
    """The answer to `wait_for = { sql = ... }`. The runner asks again, so nothing is retried here."""
    probe = run.settings.wait_for
    assert isinstance(probe, Probe)
    job = structs.replace(run.settings, timeout=Duration(PROBE_TIMEOUT))
    run = replace(run, retries=0, config=replace(run.config, jobs={**run.config.jobs, run.job: job}))
    with of_run(run) as source:
        result = source.query(probe.sql, run_parameters(run))
    require_answer(result.columns, [row[0] for row in result.rows])
    return bool(result.rows) and all(row[0] for row in result.rows)


def require_answer(columns: Sequence[str], values: Sequence[Any] = ()) -> None:
    """Refuse a wait_for query that gives no plain yes or no: a date or a text would always count as true."""
    if len(columns) != 1 or not all(isinstance(value, int | None) for value in values):
        raise Fatal(
            "the query must give one column, of true or false, as in "
            "SELECT max(ts) >= {end:DateTime} FROM orders",
            reason="config",
        )
