"""A report's keys in lastgood.toml: [[jobs.NAME.queries]], and what must hold between the others."""

import re
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from typing import TYPE_CHECKING

from msgspec import Struct

from lastgood.config.mistakes import Rule

if TYPE_CHECKING:
    from lastgood.config.settings import Job
    from lastgood.cron import Schedule


class Query(Struct, frozen=True, forbid_unknown_fields=True):
    title: str | None = None
    """The section's heading."""
    sql: str | None = None
    """The query."""
    sql_file: str | None = None
    """A file with the query."""
    ask: str | None = None
    """A question, in place of a query."""
    llm: str | None = None
    """Another `[llm.NAME]` for the question."""

    def __post_init__(self) -> None:
        if [self.sql, self.sql_file, self.ask].count(None) != 2:
            raise ValueError("a query needs either sql or ask, or else sql_file")
        if not (self.sql or self.sql_file or self.ask or "").strip():
            raise ValueError("the query is empty")


class Probe(Struct, frozen=True, forbid_unknown_fields=True):
    """`wait_for` as a query: the job starts once it gives true."""

    sql: str
    """A query on the job's database, with a report's parameters."""


_FORMATS = {
    "md": ".md",
    "markdown": ".md",
    "html": ".html",
    "htm": ".html",
    "json": ".json",
    "csv": ".csv",
    "xlsx": ".xlsx",
}
_SPANS = re.compile(r"\{\s*(start|end)\s*:")
_SOME_DAY = datetime(2027, 1, 1, tzinfo=UTC)


def output_format(output: str) -> str:
    """One of ".md", ".html", ".json", ".csv" and ".xlsx", or "" for another suffix."""
    return _FORMATS.get(output.rpartition(".")[2].lower(), "")


def period_fault(job: "Job", schedule: "Schedule | None", sql: str) -> str | None:
    """Left to span one day, {start} and {end} would have a monthly report count a thirtieth of its rows."""
    if job.period or not schedule or not _SPANS.search(re.sub(r"(?m)^\s*--.*", "", sql)):
        return None
    days = [slot.astimezone(schedule.zone).date() for slot in islice(schedule.after(_SOME_DAY), 8)]
    if any(later - earlier < timedelta(days=7) for earlier, later in pairwise(days)):
        return None
    return (
        "the job runs weekly or less often, so say what {start} and {end} span: "
        'period = "day", "week" or "month". It is the one that holds the job\'s date, so for the one that '
        "has just ended, set date_offset too."
    )


def report_faults(job: "Job", schedule: "Schedule | None") -> list[Rule]:
    """Each rule for the keys of queries and reports: the key, whether the rule is broken, and what to say."""
    asking = (*job.report_queries, job.judge, job.wait_for)
    written = [getattr(one, "sql", None) or "" for one in asking]
    unspanned = period_fault(job, schedule, "\n".join(written))
    asks = any(query.ask for query in job.report_queries)
    return [
        ("period", unspanned, unspanned or ""),
        ("db", job.db and asks, "ask writes queries for ClickHouse only. For a [db.NAME], give sql."),
        ("wait_for", isinstance(job.wait_for, Probe) and not job.wait_for.sql.strip(), "the query is empty."),
        *_format_rules(job),
    ]


def _format_rules(job: "Job") -> list[Rule]:
    if not job.report_queries:
        return [(key, getattr(job, key), "it applies to a report.") for key in ("summary", "template")]
    kind = output_format(job.output or "")
    return [
        ("output", not kind, "a report's output ends in .md, .html, .json, .csv or .xlsx."),
        ("queries", kind == ".csv" and len(job.report_queries) > 1, "a .csv report holds one query."),
        ("summary", kind == ".csv" and job.summary, "a .csv report has no room for a summary."),
        ("template", kind not in (".md", ".html") and job.template, f"a {kind} report takes no template."),
        ("append", kind == ".html" and job.append, "HTML pages cannot be joined; use .md or .csv."),
    ]
