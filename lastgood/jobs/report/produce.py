"""The report kind: run the queries, compare with the last good run, summarise, write."""

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from lastgood.clients.parameters import run_parameters
from lastgood.config.report import Query, output_format
from lastgood.jobs import sources
from lastgood.jobs.context import Run
from lastgood.jobs.report import queries, results
from lastgood.resilience.errors.verdict import Failure
from lastgood.storage.ledger.rows import Notes

if TYPE_CHECKING:
    from lastgood.jobs.report.section import Section

T = TypeVar("T")


def produce(run: Run) -> None:
    with sources.of_run(run):
        if output_format(run.output.name) == ".csv":
            (query,) = run.settings.report_queries
            _answer(run, query, query.title, partial(_export, run))
        else:
            _document(run)


def _export(run: Run, sql: str) -> None:
    if run.settings.db:
        from lastgood.jobs.report.delimited import write

        run.db.stream(sql, run_parameters(run), partial(write, run.output))
    else:
        from lastgood.jobs.report.export import export

        export(run.clickhouse, sql, run_parameters(run), run.output)


def _document(run: Run) -> None:
    from lastgood.jobs.report import changes, render
    from lastgood.jobs.report.summary import summarise

    job = run.settings
    title, suffix = job.title or run.job, output_format(run.output.name)
    sections = _sections(run, title)
    if run.results:
        headings = map(_heading, range(1, len(sections) + 1), job.report_queries, sections)
        results.write(run.results, zip(headings, (section.rows for section in sections), strict=True))
    summary = summarise(run, job.summary, sections) if job.summary else None
    show_sql = job.show_sql
    if show_sql is None:
        show_sql = not job.deliver and suffix != ".xlsx"
    report = render.Report(title, run.job, run.date, sections, summary, run.params, show_sql, _span(run))
    if suffix == ".xlsx":
        from lastgood.jobs.report import workbook

        workbook.write(report, run.output)
    else:
        with run.output.open("wb") as file:
            render.write(report, suffix, run.config.path(job.template) if job.template else None, file)
    run.note(Notes(records=sum(len(section.rows) for section in sections)))
    run.note(
        Notes(report=changes.remembered(title, str(run.date), summary.text if summary else None, sections))
    )


def _sections(run: Run, title: str) -> list["Section"]:
    from lastgood.jobs.report import changes
    from lastgood.jobs.report.section import Section

    job, source, sections = run.settings, sources.of_run(run), []
    dialect = run.db.dialect if job.db else "clickhouse"
    for n, query in enumerate(job.report_queries, 1):
        heading = query.title or query.ask or (f"Query {n}" if len(job.report_queries) > 1 else title)
        sql, result, notes = _answer(run, query, heading, lambda sql: source.query(sql, run_parameters(run)))
        section = replace(Section.of(heading, sql, result, notes, run.params, dialect), period=job.period)
        sections.append(changes.compared(section, run.previous_notes.report or {}))
    return sections


def _heading(number: int, query: Query, section: "Section") -> results.Heading:
    names = tuple(column.name for column in section.columns)
    return results.Heading(query.title or str(number), results.identity(query.ask or section.sql), names)


def _span(run: Run) -> str:
    """The days of a period that is longer than one."""
    if run.settings.period in (None, "day"):
        return ""
    given = run_parameters(run)
    return f"{given['start'].date()} to {given['end'].date() - timedelta(days=1)}"


def _answer(
    run: Run, query: Query, title: str | None, execute: Callable[[str], T]
) -> tuple[str, T, list[str]]:
    """The SQL that ran, what `execute` made of it, and what the reader should know about it."""

    def checked(sql: str) -> T:
        queries.require_period(run.config, run.job, sql)
        return execute(sql)

    started = time.monotonic()
    if query.ask:
        from lastgood.sql.ask import answer

        found = answer(run, query, checked)
        outcome = found.sql, found.result, found.notes
    else:
        sql = queries.written(run.config, query)
        try:
            outcome = sql, checked(sql), []
        except Failure as error:
            if not queries.is_at_fault(error):
                raise
            text = queries.explained(sources.of_run(run), title, sql, run_parameters(run), error)
            raise Failure(replace(error.verdict, message=text)) from None
    # Not run.log, whose library takes longer to load than a small report to draw.
    seconds = round(time.monotonic() - started, 3)
    run.send({"log": {"event": "query", "level": "info", "title": title or query.ask, "seconds": seconds}})
    return outcome
