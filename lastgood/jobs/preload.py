"""What the attempts of each built-in kind would load. Nothing here connects or starts a thread."""

from datetime import date
from functools import cache
from importlib import import_module
from io import BytesIO
from types import SimpleNamespace

from lastgood.config.report import output_format
from lastgood.config.settings import Job


def prompt(job: Job) -> None:
    _load("jobs.prompt")
    _model()


def report(job: Job) -> None:
    _load("jobs.report.produce")
    _database(job)
    if job.summary or any(query.ask for query in job.report_queries):
        _model()
        import_module("structlog")
    suffix = output_format(job.output or "")
    if suffix == ".xlsx":
        _load("jobs.report.workbook")
    if suffix != ".csv":
        _rehearse(suffix)


def judge(job: Job) -> None:
    _load("jobs.judge.produce")
    _model()
    import_module("structlog")


@cache
def _rehearse(suffix: str) -> None:
    """Much of the SQL parser, the templates and the chart library is set up only by its first use."""
    from lastgood.jobs.report import render
    from lastgood.jobs.report.section import Section

    result = SimpleNamespace(columns=("name", "n"), types=("String", "UInt64"), rows=[("a", 2), ("b", 1)])
    section = Section.of("", "SELECT name, count() AS n FROM t GROUP BY name", result)
    if suffix != ".xlsx":
        render.write(render.Report("", "", date.min, [section]), suffix, None, BytesIO())


def _database(job: Job) -> None:
    """The clients load the embedded engine, or a driver, only as they connect."""
    _requests()
    if job.db:
        _load("clients.databases.client")
    else:
        _load("clients.clickhouse.client")


def _model() -> None:
    from lastgood.clients.llm import endpoint

    _requests()
    _load("clients.llm.client")
    endpoint.preload()


def _requests() -> None:
    """Each is retried, and has a host name."""
    for module in ("tenacity", "encodings.idna"):
        import_module(module)


def _load(module: str) -> None:
    import_module(f"lastgood.{module}")
