"""What would stop a report tonight, found without scanning a table or asking a model."""

from collections.abc import Iterator
from datetime import date

from lastgood.config.config import Config
from lastgood.config.report import output_format
from lastgood.errors import UsageError
from lastgood.jobs import sources
from lastgood.jobs.report import queries
from lastgood.resilience.errors.verdict import Failure


def preflight(config: Config, name: str, day: date) -> list[str]:
    """One message for each fault."""
    written, faults = read_files(config, name)
    try:
        faults += _refused(config, name, day, written)
    except (Failure, UsageError) as error:
        job = config.job(name)
        table = f"db.{job.db}" if job.db else f"clickhouse.{job.clickhouse}"
        faults.append(f"{table}: {error}")
    return faults


def read_files(config: Config, name: str) -> tuple[list[tuple[str | None, str]], list[str]]:
    """The titles and texts of the hand-written queries, and the faults of their files and of the template."""
    job, faults = config.job(name), []
    if job.template:
        from lastgood.jobs.report.render import load

        try:
            load(output_format(job.output or ""), config.path(job.template))
        except UsageError as error:
            faults.append(str(error))
    written = []
    for query in job.report_queries:
        try:
            if not query.ask:
                sql = queries.written(config, query)
                if query.sql_file:
                    queries.require_period(config, name, sql)
                written.append((query.title, sql))
        except Failure as error:
            faults.append(str(error))
    return written, faults


def _refused(config: Config, name: str, day: date, written: list[tuple[str | None, str]]) -> Iterator[str]:
    parameters = sources.parameters(config, name, day)
    with sources.of_job(config, name) as source:
        source.ping()
        for title, sql in written:
            try:
                source.describe(sql, parameters)
            except Failure as error:
                if not queries.is_at_fault(error):
                    raise
                yield queries.explained(source, title, sql, parameters, error)
