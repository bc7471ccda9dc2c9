"""A report as Markdown, HTML or JSON. Whatever came from data or a model stays text."""

import datetime as dt
import re
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import jinja2
import msgspec
from markupsafe import Markup

from lastgood.errors import UsageError
from lastgood.jobs.report import changes
from lastgood.jobs.report.figures import Style, text_of
from lastgood.jobs.report.results import ENCODER
from lastgood.jobs.report.section import Section

if TYPE_CHECKING:
    from lastgood.jobs.report.summary import Summary

_BUILT_IN = {".md": "lastgood/report.md", ".html": "lastgood/report.html"}
_LOADER = jinja2.PrefixLoader({"lastgood": jinja2.PackageLoader(__package__)})
# An underscore inside a word means nothing in Markdown, and column names are full of them.
_MARKDOWN = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^#|^[-+=](?=[-+= ]|$)")


@dataclass(frozen=True)
class Report:
    title: str
    job: str
    date: dt.date
    sections: list[Section]
    summary: "Summary | None" = None
    params: Mapping[str, Any] = field(default_factory=dict)
    show_sql: bool = True
    period: str = ""  # its first and last day, if it has several


def write(report: Report, suffix: str, template: Path | None, into: BinaryIO) -> None:
    if suffix == ".json":
        into.write(msgspec.json.format(ENCODER.encode(_data(report))) + b"\n")
        return
    try:
        page = load(suffix, template).stream(vars(report))
        page.enable_buffering(2000)
        page.dump(into, "utf-8")
    except Exception as error:
        # A missing include is an OSError too.
        elsewhere = isinstance(error, OSError | UsageError) and not isinstance(error, jinja2.TemplateError)
        if template is None or elsewhere:
            raise
        frames = traceback.extract_tb(error.__traceback__)
        line = next((frame.lineno for frame in reversed(frames) if frame.filename == str(template)), "?")
        raise UsageError(f"{template}, line {line}: {type(error).__name__}: {error}") from None


def load(suffix: str, template: Path | None) -> jinja2.Template:
    """The user's template, which may extend or include those under lastgood/, or else the built-in one."""
    environment = _environment(suffix)
    try:
        if template is None:
            return environment.get_template(_BUILT_IN[suffix])
        own = jinja2.FileSystemLoader(template.parent, encoding="utf-8-sig")
        return environment.overlay(loader=jinja2.ChoiceLoader([_LOADER, own])).get_template(template.name)
    except jinja2.TemplateNotFound:
        raise UsageError(f"The template {template} does not exist.") from None
    except jinja2.TemplateSyntaxError as error:
        raise UsageError(f"{template}, line {error.lineno}: {error.message}") from None
    except UnicodeError:
        raise UsageError(f"The template {template} is not UTF-8 text.") from None


@cache
def _environment(suffix: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=_LOADER,
        autoescape=suffix == ".html",
        finalize=markdown if suffix == ".md" else None,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals |= {
        "change": changes.change,
        "was": changes.was,
        "direction": changes.direction,
        "largest_changes": changes.largest,
        "chart_of": _chart,
    }
    environment.filters |= {"number": _number, "fenced": _fenced, "passages": _passages}
    return environment


def markdown(value: Any) -> str:
    """One line of text that Markdown shows as it is."""
    if isinstance(value, Markup):
        return str(value)
    text = _MARKDOWN.sub(r"\\\g<0>", " ".join(text_of(value).splitlines()))
    return re.sub(r"&(?=#?\w+;)", "&amp;", text).replace("<", "&lt;").replace(">", "&gt;")


def _data(report: Report) -> dict[str, Any]:
    data: dict[str, Any] = {"title": report.title, "job": report.job, "date": report.date}
    if report.period:
        data["period"] = report.period
    if report.summary:
        data["summary"] = report.summary.text
        data["summary_note"] = report.summary.note
    data["queries"] = [_query_data(section, report.show_sql) for section in report.sections]
    return data


def _query_data(section: Section, show_sql: bool) -> dict[str, Any]:
    data = {
        "title": section.title,
        "sql": section.sql,
        "columns": [column.name for column in section.columns],
        "types": [column.type for column in section.columns],
        "rows": section.records,
        "notes": section.notes,
    }
    if not show_sql:
        del data["sql"]
    return data


def _chart(section: Section) -> Any:
    from lastgood.jobs.report.charts import chart_of  # Only HTML needs pygal.

    return chart_of(section)


def _number(value: Any, decimals: int | None = None) -> str:
    if decimals is None or value is None:
        return Style.of([value], "Float").show(value)
    return f"{value:,.{decimals}f}"


def _fenced(sql: str) -> Markup:
    """A block of code, whose fence is longer than any run of backticks inside it."""
    longest = max(map(len, re.findall("`+", sql)), default=0)
    fence = "`" * max(3, longest + 1)
    return Markup(f"{fence}sql\n{text_of(sql).strip()}\n{fence}")


def _passages(text: str) -> list[tuple[bool, list[str]]]:
    """The lines in groups, each with whether it is a list or else paragraphs."""
    lines = filter(None, map(str.strip, text.splitlines()))
    groups = groupby(lines, key=lambda line: line.startswith("- "))
    return [(listed, [line.removeprefix("- ") for line in group]) for listed, group in groups]
