"""A job's output as a message to its recipients: tables in the body, and the file attached."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date
from html import escape
from itertools import islice
from pathlib import Path
from typing import Any

from rich.cells import cell_len

from lastgood.config import fields
from lastgood.logs import one_line, printable
from lastgood.notify.message import Attachment, Message, clip
from lastgood.resilience.checks.source import Source
from lastgood.resilience.checks.tabular import Malformed, open_table
from lastgood.resilience.suffixes import Format, meaning
from lastgood.runner import archives
from lastgood.runner.project import Project
from lastgood.storage.ledger import versions
from lastgood.storage.ledger.notices import Notice
from lastgood.storage.ledger.rows import RunRow, VersionRow

ROWS, COLUMNS, CELL = 50, 30, 120  # of each table in the body; the file has them all
PROSE = 20_000  # characters of a text output that stand in the body
SUBJECT = 300  # characters
Table = dict[str, Any]  # as in a version's "report" note
_FIELD = re.compile(r"\{\{?\s*(\w+(?: \w+)*)(?::([^{}]*))?\s*\}\}?")


def report(project: Project, notice: Notice) -> Message:
    assert notice.run and notice.job, "a report is posted about a run"
    run = project.run(notice.run)
    version = versions.get(project.ledger, run.version)
    note = project.mask.deep(_contents(project, version)) if version else {}
    title = clip(one_line(project.mask(_title(project, run, note.get("title")))), SUBJECT)
    prose, tables = printable(note.get("summary") or ""), note.get("tables", [])
    if not prose and not tables:
        gone = " Its output is no longer in the archive." if run.version and not version else ""
        prose = f"{run.job} has succeeded for {run.date}.{gone}"
    text = "\n\n".join(filter(None, [prose, *("\n".join(_lines(table)) for table in tables)]))
    html = f'<p style="white-space:pre-wrap">{_html_only(prose)}</p>' + "".join(map(_html, tables))
    html += _plain_only(f"{title}\n\n{text}")
    file = Attachment.of(project, version) if version else None
    return Message(title, text, "info", html, file)


def _title(project: Project, run: RunRow, own_title: str | None) -> str:
    deliver, member = project.config.job(run.job).deliver, run.series.member
    if deliver and deliver.subject:
        return subject(deliver.subject, run.job, run.date, run.options.params if member else {})
    name = own_title or run.job
    # A member's key may be internal, so it is left out of mail that goes to that member's own address.
    personal = deliver is not None and any(map(fields.is_personal, deliver.recipients))
    if member and not personal:
        name += f" ({member})"
    return f"{name}, {run.date}"


def subject(template: str, job: str, day: date, item: Mapping[str, Any]) -> str:
    """In one pass, so that braces in a field stay text. A name that is no field is left as it is."""

    def filled(field: re.Match[str]) -> str:
        if field[1] == "date":
            return format(day, field[2] or "")
        if field[1] == "job":
            return job
        value = item.get(field[1], item.get(fields.normal(field[1]), field[0]))
        return "" if value is None else str(value)

    return _FIELD.sub(filled, template)


def _contents(project: Project, version: VersionRow) -> dict[str, Any]:
    if note := version.notes.report:
        return dict(note)
    path = archives.path(project, version)
    form = meaning(path).plain
    if form not in (Format.CSV, Format.TSV, Format.MARKDOWN, Format.TEXT):
        return {}
    with suppress(OSError, Malformed):  # what cannot be shown is attached all the same
        if form.separator:
            return {"tables": _delimited(path, version.records)}
        with Source(path).text(newline=None) as file:
            start = project.mask(file.read(2 * PROSE)).strip()  # before the cut, which could halve a secret
        if len(start) > PROSE:
            start = start[:PROSE] + "…"
        return {"summary": start}
    return {}


def _delimited(path: Path, records: int | None) -> list[Table]:
    with open_table(path) as table:
        found = [list(table.header), *islice(table, ROWS)]
    if not (width := min(COLUMNS, max(map(len, found)))):
        return []
    head, *rows = [(row + [""] * width)[:width] for row in found]
    numeric = [all(re.fullmatch(r"[-+\d.,eE% ]*", row[at]) for row in rows) for at in range(width)]
    total = max(records or 0, len(rows))
    return [{"title": "", "columns": head, "numeric": numeric, "rows": rows, "total_rows": total}]


def _grid(table: Table) -> tuple[list[list[str]], list[bool]]:
    """The header and the rows, and which columns to align right. Changes get columns of their own."""
    columns, right = [], []
    for at, name in enumerate(table["columns"]):
        columns.append([name, *(row[at] for row in table["rows"][:ROWS])])
        right.append(table["numeric"][at])
        marks = [row[at] for row in table.get("changes", [])[:ROWS]]
        if any(marks):
            columns.append(["", *(mark and f"({mark})" for mark in marks)])
            right.append(False)
    return [[clip(one_line(cell), CELL) for cell in row] for row in zip(*columns, strict=True)], right


def _remarks(table: Table) -> Iterator[str]:
    shown, total = min(ROWS, len(table["rows"])), table["total_rows"]
    if total > shown:
        yield f"The first {shown} of {total:,} rows."
    if not total:
        yield "No rows."
    yield from map(one_line, table.get("remarks", ()))


def _lines(table: Table) -> Iterator[str]:
    grid, rights = _grid(table)
    widths = [max(map(cell_len, column)) for column in zip(*grid, strict=True)]
    if title := one_line(table["title"]):
        yield title
    for row in grid:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = zip(row, gaps, rights, strict=True)
        yield "  ".join(gap + cell if right else cell + gap for cell, gap, right in cells).rstrip()
    yield from _remarks(table)


def _html(table: Table) -> str:
    """Styled cell by cell, since mail programs drop style sheets."""
    (head, *rows), rights = _grid(table)

    def line(row: list[str], tag: str) -> str:
        cells = (
            f'<{tag} align="{"right" if right else "left"}">{_html_only(cell)}</{tag}>'
            for cell, right in zip(row, rights, strict=True)
        )
        return f'<tr style="border-bottom:1px solid #ddd">{"".join(cells)}</tr>'

    lines = [line(head, "th"), *(line(row, "td") for row in rows)]
    title = f"<h3>{_html_only(one_line(table['title']))}</h3>" if table["title"] else ""
    grid = f'<table cellpadding="6" style="border-collapse:collapse">{"".join(lines)}</table>'
    return f"{title}{grid}<p>{_html_only(' '.join(_remarks(table)))}</p>"


# Apprise derives a mail's plain-text part from its HTML, with each cell of a table on a line of its own.
# So the HTML holds the content twice: once hidden from Apprise, and once hidden from mail programs.


def _html_only(text: str) -> str:
    """Apprise leaves out the text after an empty <meta>, which mail programs pass over."""
    return f"<meta>{escape(text)}"


def _plain_only(text: str) -> str:
    """Apprise keeps the layout of a <pre>, also of one that mail programs hide."""
    return f'<pre style="display:none;mso-hide:all">{escape(text)}</pre>'
