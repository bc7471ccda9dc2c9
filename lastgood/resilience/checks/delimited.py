"""The check for CSV and TSV files."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from lastgood.resilience.checks import even
from lastgood.resilience.checks.messages import whole_error
from lastgood.resilience.checks.records import Content
from lastgood.resilience.checks.source import Malformed, Source

if TYPE_CHECKING:
    from lastgood.resilience.checks.tabular import Table

EVEN_FROM = 60_000  # bytes; a smaller CSV file is simply parsed
_FOOTER = (
    r"(?i)# |```|\W*(((grand |sub)?totals?|sum|end|eof|copyright|confidential)\b"
    r"|\d+ (rows?|records?)\b|(generated|exported|source|note)[: ])"
)
# In a row that is short of cells, less than a whole error line is enough.
_ERROR = r"(?i)\s*((traceback|fatal|error|killed)\b|code: \d+\.|\w+: (\(\d+\)|error))"
_NO_TABLE = r'(?i)<(!doctype|html|\?xml)|\[?\s*\{\s*"[^"]*"\s*:|traceback \(most'


class _ShortRow(NamedTuple):
    number: int
    line: int
    cells: list[str]


class _Tally(NamedTuple):
    rows: int
    width: int  # of the last table in the file
    ragged: bool  # short rows are usual in this file
    short: _ShortRow | None  # the latest


def csv(source: Source, separator: str = ",", quoted: bool = True) -> Content:
    from lastgood.resilience.checks.tabular import Table

    if re.match(_NO_TABLE, source.opening):
        raise Malformed(f"is not a table: it starts with {source.opening[:60]!r}")
    with source.text() as text:
        table = Table(text, separator, quoted)
        layout, rows = table.layout, table.rows()
        first = next(rows, [])
        may_be_even = quoted and len(first) > 1 and not layout.skip and len(source.head) >= EVEN_FROM
        if may_be_even and (total := even.count_rows(source, layout.separator, len(first))):
            return Content(total if layout.headless else total - 1, table.header)
        count = _records(source, _tally(source, table, rows, len(first)))
    if len(first) == 1 and count <= 1 and " " in first[0] and whole_error(first[0]):
        raise Malformed(f"holds an error message: {first[0][:100]!r}")
    return Content(count, table.header)


def _tally(source: Source, table: "Table", rows: Iterator[list[str]], width: int) -> _Tally:
    """Count the rows below the header, and refuse one that is too wide."""
    from lastgood.resilience.checks.tabular import blank

    regular = table.layout.regular
    count = int(table.layout.headless)
    ragged = not regular
    gap = False  # the row before was blank
    short = None
    for row in rows:
        if len(row) == width and row[0].strip():  # nearly every row, so it is settled first
            count += 1
        elif blank(row):
            gap = True
            continue
        elif gap and _starts_anew(source, row, width):
            width = len(row)
        elif len(row) < width:
            count += 1
            if short and not re.match(_FOOTER, short.cells[0]):
                ragged = True
            short = _ShortRow(count, table.line, row)
        else:
            count += 1
            if not regular and count == 1 and len(row) == width + 1:
                width, ragged = width + 1, False  # R leaves its row names out of the header
            elif regular and width > 1 and not blank(row[width:]):
                raise Malformed(f"has {len(row)} cells on line {table.line:,}, and {width} in its header")
        gap = False
    return _Tally(count, width, ragged, short)


def _starts_anew(source: Source, row: list[str], width: int) -> bool:
    """Whether the row after a blank one begins another table or a note."""
    return len(row) > width or (len(row) < width and not _cut(source))


def _records(source: Source, tally: _Tally) -> int:
    """A short last row is a record, a footer or remark that is not counted, or the sign of a broken file."""
    if not tally.short or tally.short.number != tally.rows:
        return tally.rows
    _, line, cells = tally.short
    if re.match(_ERROR, cells[0]) or (len(cells) == 1 and whole_error(cells[0])):
        raise Malformed(f"ends in an error message on line {line:,}: {cells[0][:100]!r}")
    if re.match(_FOOTER, cells[0]):
        return tally.rows - 1
    if not _cut(source):
        if tally.ragged:
            return tally.rows
        if len(cells) == 1 and " " in cells[0].strip():
            return tally.rows - 1
    raise Malformed(f"is cut short: line {line:,} has {len(cells)} of {tally.width} cells")


def _cut(source: Source) -> bool:
    return not source.closing.endswith(("\n", "\r"))


def tsv(source: Source) -> Content:
    try:
        return csv(source, "\t")
    except Malformed:
        # Spreadsheets quote their cells; databases do not, and then a lone quote is only a character.
        if _has_quoted_header(source):
            raise
        return csv(source, "\t", quoted=False)


def _has_quoted_header(source: Source) -> bool:
    return bool(re.match(r'"[^"\t]*"\t"', source.opening))


def quotes_cells(source: Source, separator: str) -> bool:
    """Whether a quote may enclose a cell, as validation found. For TSV, finding that may take a pass."""
    if separator != "\t" or _has_quoted_header(source):
        return True
    if not any('"' in chunk for chunk in source.chunks()):
        return True
    try:
        csv(source, separator)
    except Malformed:
        return False
    return True


def csv_documents(source: Source) -> Iterator[tuple[str, Any]]:
    from lastgood.resilience.checks.tabular import Table

    separator = source.meaning.format.separator or ","
    with source.text() as text:
        table = Table(text, separator, quotes_cells(source, separator))
        for row in table:
            cells = zip(table.header, row, strict=False)
            yield f"line {table.line:,}", {name: cell.strip() for name, cell in cells if cell.strip()}
