"""[[jobs.NAME.queries]] in lastgood.toml."""

from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from lastgood.config.settings import Job
    from lastgood.cron import Schedule


class Query(Struct, frozen=True, forbid_unknown_fields=True):
    title: str | None = None
    sql: str | None = None
    sql_file: str | None = None
    ask: str | None = None
    llm: str | None = None

    def __post_init__(self) -> None:
        if [self.sql, self.sql_file, self.ask].count(None) != 2:
            raise ValueError("a query needs either sql or ask, or else sql_file")
        if not (self.sql or self.sql_file or self.ask or "").strip():
            raise ValueError("the query is empty")


class Probe(Struct, frozen=True, forbid_unknown_fields=True):
    """`wait_for` as a query: the job starts once it gives true."""

    sql: str


_FORMATS = {"md": ".md", "markdown": ".md", "html": ".html", "htm": ".html", "json": ".json", "csv": ".csv"}


def output_format(output: str) -> str:
    """One of ".md", ".html", ".json" and ".csv", or "" for another suffix."""
    return _FORMATS.get(output.rpartition(".")[2].lower(), "")


def report_faults(job: "Job", schedule: "Schedule | None") -> list[tuple[str, object, str]]:
    """Each rule for a report's keys: the key, whether the rule is broken, and what to say."""
    if not job.report_queries:
        return [(key, getattr(job, key), "it applies to a report.") for key in ("summary", "template")]
    kind = output_format(job.output or "")
    return [
        ("output", not kind, "a report's output ends in .md, .html, .json or .csv."),
        ("queries", kind == ".csv" and len(job.report_queries) > 1, "a .csv report holds one query."),
        ("summary", kind == ".csv" and job.summary, "a .csv report has no room for a summary."),
        ("template", kind in (".csv", ".json") and job.template, f"a {kind} report takes no template."),
        ("append", kind == ".html" and job.append, "HTML pages cannot be joined; use .md or .csv."),
    ]
