"""The report kind: run the queries, compare with the last good run, summarise, write."""

import time
from collections.abc import Callable
from typing import TypeVar

from lastgood.clients.clickhouse.errors import QueryError
from lastgood.clients.parameters import run_parameters
from lastgood.config.report import Query, output_format
from lastgood.jobs.context import Run
from lastgood.storage.ledger.rows import Notes

T = TypeVar("T")


def produce(run: Run) -> None:
    job = run.settings
    parameters = run_parameters(run)
    with run.clickhouse as clickhouse:
        if output_format(run.output.name) == ".csv":
            from lastgood.jobs.report.export import export

            (query,) = job.report_queries
            _answer(run, query, parameters, lambda sql: export(clickhouse, sql, parameters, run.output))
        else:
            _document(run, parameters)


def _document(run: Run, parameters: dict[str, object]) -> None:
    from lastgood.jobs.report import changes, render, results
    from lastgood.jobs.report.section import Section
    from lastgood.jobs.report.summary import summarise

    job, sections, tables = run.settings, [], []
    title = job.title or run.job
    for n, query in enumerate(job.report_queries, 1):
        heading = query.title or query.ask or (f"Query {n}" if len(job.report_queries) > 1 else title)
        name = query.title or str(n)
        query = Query(heading, query.sql, query.ask, query.llm) if query.sql else query
        sql, result, notes = _answer(
            run, query, parameters, lambda sql: run.clickhouse.query(sql, parameters)
        )
        section = Section.of(heading, sql, result, notes, run.params)
        sections.append(changes.compared(section, run.previous_notes.report or {}))
        identity = results.identity(query.ask or sql)
        tables.append((results.Heading(name, identity, tuple(result.columns)), section.rows))
    if run.results:
        results.write(run.results, tables)
    summary = summarise(run, job.summary, sections) if job.summary else None
    report = render.Report(title, run.job, run.date, sections, summary, run.params)
    template = run.config.path(job.template) if job.template else None
    with run.output.open("wb") as file:
        render.write(report, output_format(run.output.name), template, file)
    run.note(Notes(records=sum(len(section.rows) for section in sections)))
    run.note(
        Notes(report=changes.remembered(title, str(run.date), summary.text if summary else None, sections))
    )


def _answer(
    run: Run, query: Query, parameters: dict[str, object], execute: Callable[[str], T]
) -> tuple[str, T, list[str]]:
    """The SQL that ran, what `execute` made of it, and what the reader should know about it."""
    started = time.monotonic()
    if query.sql is None:
        from lastgood.sql.ask import answer

        found = answer(run, query, execute)
        outcome = found.sql, found.result, found.notes
    else:
        try:
            outcome = query.sql, execute(query.sql), []
        except QueryError as error:
            from lastgood.jobs.report.preflight import explained

            raise QueryError(explained(run.clickhouse, query, parameters, error), error.code) from None
    run.log.info("query", title=query.title or query.ask, seconds=round(time.monotonic() - started, 3))
    return outcome
