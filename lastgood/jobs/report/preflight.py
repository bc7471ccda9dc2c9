"""What would stop a report tonight, found without scanning a table or asking a model."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from lastgood.clients.clickhouse.client import ClickHouse
from lastgood.clients.clickhouse.errors import QueryError
from lastgood.clients.parameters import query_parameters
from lastgood.config.config import Config
from lastgood.config.report import Query, output_format
from lastgood.errors import UsageError
from lastgood.resilience.errors.verdict import Failure


def preflight(config: Config, name: str, day: date) -> list[str]:
    """One message for each fault."""
    job, zone, faults = config.job(name), config.zone(name), []
    parameters = query_parameters(day, zone, job.params)
    if job.template:
        from lastgood.jobs.report.render import load

        try:
            load(output_format(job.output or ""), config.path(job.template))
        except UsageError as error:
            faults.append(str(error))
    try:
        with ClickHouse.from_config(config, job.clickhouse, zone) as clickhouse:
            clickhouse.ping()
            for query in job.report_queries:
                try:
                    if query.sql is not None:
                        clickhouse.describe(query.sql, parameters)
                except QueryError as error:
                    faults.append(explained(clickhouse, query, parameters, error))
    except (Failure, UsageError) as error:
        faults.append(f"clickhouse.{job.clickhouse}: {error}")
    return faults


def explained(clickhouse: ClickHouse, query: Query, parameters: Mapping[str, Any], error: QueryError) -> str:
    """A person's SQL is never changed for them: its error names the query and suggests the fix."""
    from lastgood.sql.suggest import suggestion

    which = f"The query {query.title!r}" if query.title else "The query"
    fix = suggestion(clickhouse, query.sql or "", dict(parameters))
    return f"{which} failed: {str(error)[:1000]}" + (f"\n{fix}" if fix else "")
