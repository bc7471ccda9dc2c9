"""Load in a worker, once, what each attempt that it forks would otherwise load for itself.

Nothing here connects, starts a thread or evaluates a user's text: the worker must stay safe to fork, and
has no timeout.
"""

from datetime import date
from functools import cache
from importlib import import_module
from io import BytesIO
from types import SimpleNamespace

from lastgood.config.config import Config
from lastgood.config.report import output_format
from lastgood.config.settings import Job

# What the client of a [db.NAME] loads only as it connects, by the kind of database.
_DRIVERS = {
    "postgresql": ("sqlglot.dialects.postgres", "sqlalchemy.dialects.postgresql", "psycopg"),
    "mysql": ("sqlglot.dialects.mysql", "sqlalchemy.dialects.mysql", "pymysql"),
    "sqlite": ("sqlglot.dialects.sqlite", "sqlalchemy.dialects.sqlite"),
}


def prompt(config: Config, job: Job) -> None:
    _rehearse_prompt()
    _model()


def report(config: Config, job: Job) -> None:
    _load("jobs.report.produce")
    _database(config, job)
    asks = any(query.ask for query in job.report_queries)
    if asks:
        _load("sql.ask", "sql.header", "sql.loop", "sql.writer")
    if job.summary:
        _load("jobs.report.summary")
    if asks or job.summary:
        _model()
        import_module("structlog")
    suffix = output_format(job.output or "")
    if suffix == ".csv":
        _load("jobs.report.delimited" if job.db else "jobs.report.export")
    else:
        _rehearse_report(suffix)


def judge(config: Config, job: Job) -> None:
    _load("jobs.judge.produce")
    if job.judge and job.judge.sql:
        _database(config, job)
    _model()
    import_module("structlog")


@cache
def _rehearse_prompt() -> None:
    """Jinja builds its lexer only when it reads its first template."""
    from lastgood.jobs.prompt import JINJA

    JINJA.from_string("{{ date }}").render(date=date.min)


@cache
def _rehearse_report(suffix: str) -> None:
    """Much of the SQL parser, the templates and the chart library is set up only by its first use."""
    from lastgood.jobs.report import render
    from lastgood.jobs.report.section import Section

    result = SimpleNamespace(columns=("name", "n"), types=("String", "UInt64"), rows=[("a", 2), ("b", 1)])
    section = Section.of("", "SELECT name, count() AS n FROM t GROUP BY name", result)
    if suffix == ".xlsx":
        _load("jobs.report.workbook")
    else:
        render.write(render.Report("", "", date.min, [section]), suffix, None, BytesIO())


def _database(config: Config, job: Job) -> None:
    """The embedded engine is left to the attempt."""
    _requests()
    if job.db:
        _load("clients.databases.client")
        for module in _DRIVERS[config.db(job.db).kind]:
            import_module(module)
    else:
        _load("clients.clickhouse.client")


def _model() -> None:
    from lastgood.clients.llm import endpoint

    _requests()
    _load("clients.llm.client")
    endpoint.preload()


def _requests() -> None:
    """What any request needs: the library that retries it, and the codec for its host's name."""
    for module in ("tenacity", "encodings.idna"):
        import_module(module)


def _load(*modules: str) -> None:
    for module in modules:
        import_module(f"lastgood.{module}")
