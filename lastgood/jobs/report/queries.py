"""A report's hand-written queries: their text, and what to say when one fails."""

from collections.abc import Mapping
from typing import Any

from lastgood.config.config import Config
from lastgood.config.report import Query, period_fault
from lastgood.jobs.sources import Source
from lastgood.resilience.errors.verdict import Failure, Fatal

MAX_FILE = 1_000_000  # bytes


def written(config: Config, query: Query) -> str:
    """A file is read at each run, so an edit needs no reload."""
    if query.sql_file is None:
        return query.sql or ""
    path = config.path(query.sql_file)
    try:
        if path.stat().st_size > MAX_FILE:
            raise Fatal(f"sql_file: {path} is over the limit of 1 MB.", reason="config")
        sql = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise Fatal(f"sql_file: {path} cannot be read: {error.strerror}.", reason="config") from None
    except UnicodeError:
        raise Fatal(f"sql_file: {path} is not UTF-8 text. Save it as UTF-8.", reason="config") from None
    if not sql.strip():
        raise Fatal(f"sql_file: {path} is empty.", reason="config")
    return sql


def require_period(config: Config, name: str, sql: str) -> None:
    """For SQL that is not in the configuration, and so was not checked with it."""
    if fault := period_fault(config.job(name), config.schedule(name), sql):
        raise Fatal(f"jobs.{name}.period: {fault}", reason="config")


def explained(source: Source, title: str | None, sql: str, given: Mapping[str, Any], error: Failure) -> str:
    """A person's SQL is never changed for them: its error names the query and suggests the fix."""
    from lastgood.clients.clickhouse.client import ClickHouse

    which = f"The query {title!r}" if title else "The query"
    text = f"{which} failed: {str(error)[:1000]}"
    if isinstance(source, ClickHouse):
        from lastgood.sql.suggest import suggestion

        if fix := suggestion(source, sql, dict(given)):
            return f"{text}\n{fix}"
    return text


def is_at_fault(error: Failure) -> bool:
    """Whether the query failed, and not its database."""
    return error.verdict.reason in ("sql", "too_costly")
