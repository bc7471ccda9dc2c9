"""The report kind: run the queries, compare with the last good run, summarise, write."""

import time
from collections.abc import Callable, Iterator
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
    from lastgood.jobs.report.render import Report
    from lastgood.jobs.report.section import Row, Section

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

    job = run.settings
    title, suffix = job.title or run.job, output_format(run.output.name)
    sections = _sections(run, title)
    if run.results:
        results.write(run.results, _tables(run, sections))
    summary = None
    if job.summary:
        from lastgood.jobs.report.summary import summarise

        summary = summarise(run, job.summary, sections)
    show_sql = job.show_sql
    if show_sql is None:
        show_sql = not job.deliver and suffix != ".xlsx"
    _write(run, render.Report(title, run.job, run.date, sections, summary, run.params, show_sql, _span(run)))
    remembered = changes.remembered(title, str(run.date), summary.text if summary else None, sections)
    run.note(Notes(records=sum(len(section.rows) for section in sections)))
    run.note(Notes(report=remembered))


def _write(run: Run, report: "Report") -> None:
    from lastgood.jobs.report import render

    suffix = output_format(run.output.name)
    if suffix == ".xlsx":
        from lastgood.jobs.report import workbook

        workbook.write(report, run.output)
        return
    template = run.config.path(run.settings.template) if run.settings.template else None
    with run.output.open("wb") as file:
        render.write(report, suffix, template, file)


def _sections(run: Run, title: str) -> list["Section"]:
    from lastgood.jobs.report import changes
    from lastgood.jobs.report.section import Section

    job, sections = run.settings, []
    dialect = run.db.dialect if job.db else "clickhouse"
    select = partial(sources.of_run(run).query, parameters=run_parameters(run))
    for number, query in enumerate(job.report_queries, 1):
        untitled = f"Query {number}" if len(job.report_queries) > 1 else title
        heading = query.title or query.ask or untitled
        sql, result, notes = _answer(run, query, heading, select)
        section = replace(Section.of(heading, sql, result, notes, run.params, dialect), period=job.period)
        sections.append(changes.compared(section, run.previous_notes.report or {}))
    return sections


def _tables(run: Run, sections: list["Section"]) -> Iterator[tuple[results.Heading, list["Row"]]]:
    for number, (query, section) in enumerate(zip(run.settings.report_queries, sections, strict=True), 1):
        names = tuple(column.name for column in section.columns)
        identity = results.identity(query.ask or section.sql)
        yield results.Heading(query.title or str(number), identity, names), section.rows


def _span(run: Run) -> str:
    """The first and last day of the job's period, or "" if that is a single day."""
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
