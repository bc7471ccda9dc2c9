"""The check for CSV and TSV files."""

import re
from collections.abc import Iterator
from typing import Any

from lastgood.resilience.checks.records import Content
from lastgood.resilience.checks.source import CHUNK, Source

EVEN_FROM = 60_000  # bytes; a smaller CSV file is simply parsed
_VALUE = rb'"?[\w.+-]'
_NO_VALUE = re.compile(rb'\n(?![\w.+-]|"[\w.+-])')  # a line that does not start with one
_FOOTER = (
    r"(?i)# |```|\W*(((grand |sub)?totals?|sum|end|eof|copyright|confidential)\b"
    r"|\d+ (rows?|records?)\b|(generated|exported|source|note)[: ])"
)
_ERROR = (
    r"(?i)\s*(traceback|fatal|error\b|killed\b|code: \d+\.|__exception__"
    r"|[\w.]*(error|exception):|\w+: (\(\d+\)|error))"
)


def csv(source: Source, separator: str = ",", quoted: bool = True) -> Content:
    from lastgood.resilience.checks.tabular import Malformed, Table, blank

    if re.match(r'(?i)<(!doctype|html|\?xml)|\[?\s*\{\s*"[^"]*"\s*:|traceback \(most', source.opening):
        raise Malformed(f"is not a table: it starts with {source.opening[:60]!r}")
    with source.text() as text:
        table = Table(text, separator, quoted)
        rows = table.rows()
        width = len(first := next(rows, []))
        if (
            quoted
            and width > 1
            and not table.layout.skip
            and (lines := _even_lines(source, table.layout.separator, width))
        ):
            return Content(lines - 1 + table.layout.headless, table.header)
        count, ragged, gap = int(table.layout.headless), not table.layout.regular, False
        short: tuple[int, int, list[str]] | None = None  # the latest short row: its number, line and cells
        for row in rows:
            if len(row) == width and row[0].strip():
                count += 1
                gap = False
            elif blank(row):
                gap = True
            elif gap and len(row) != width and (len(row) > width or not _cut(source)):
                width, gap = len(row), False  # a blank row, then another table or a note
            else:
                count += 1
                gap = False
                if len(row) < width:
                    ragged = ragged or (short is not None and not re.match(_FOOTER, short[2][0]))
                    short = (count, table.line, row)
                elif count == 1 and len(row) == width + 1 and not table.layout.regular:
                    width, ragged = width + 1, False  # R leaves its row names out of the header
                elif width > 1 and table.layout.regular and not blank(row[width:]):
                    raise Malformed(f"has {len(row)} cells on line {table.line:,}, and {width} in its header")
    if short and short[0] == count:
        _, line, row = short
        footer = re.match(_FOOTER, row[0])
        if re.match(_ERROR, row[0]):
            raise Malformed(f"ends in an error message on line {line:,}: {row[0][:100]!r}")
        remark = len(row) == 1 and " " in row[0].strip()
        if not footer and (_cut(source) or not (ragged or remark)):
            raise Malformed(f"is cut short: line {line:,} has {len(row)} of {width} cells")
        count -= bool(footer) or (remark and not ragged)
    if len(first) == 1 and count <= 1 and re.match(_ERROR.replace(r"error\b", "error:"), first[0]):
        raise Malformed(f"holds an error message: {first[0][:100]!r}")
    return Content(count, table.header)


def _even_lines(source: Source, separator: str, width: int) -> int | None:
    """Count the lines of a large file that needs no parser, several times faster than one would.

    That is so if each line begins with a value and has just the header's punctuation, besides paired quotes.
    """
    if source.encoding == "utf-16" or not separator.isascii() or len(source.head) < EVEN_FROM:
        return None
    end = b"\r\n" if b"\r\n" in source.head else b"\n"
    shape, count = separator.encode() * (width - 1) + end, 0
    rest = bytes(set(range(256)) - set(b'"\r\n' + separator.encode()))
    with source.binary() as file:
        while block := file.read(CHUNK) + file.readline(CHUNK):
            bones = block.translate(None, rest).replace(b'""', b"")
            lines = len(bones) // len(shape)
            if (
                bones != shape * lines
                or not block.endswith(end)
                or (end != b"\n" and block.count(end) != lines)
            ):
                return None
            if not re.match(_VALUE, block) or _NO_VALUE.search(block, 0, len(block) - 1):
                return None
            count += lines
    return count


def _cut(source: Source) -> bool:
    return not source.closing.endswith(("\n", "\r"))


def tsv(source: Source) -> Content:
    from lastgood.resilience.checks.tabular import Malformed

    try:
        return csv(source, "\t")
    except Malformed:
        # Spreadsheets quote their cells; databases do not, and then a lone quote is only a character.
        if re.match(r'"[^"\t]*"\t"', source.opening):
            raise
        return csv(source, "\t", quoted=False)


def csv_documents(source: Source) -> Iterator[tuple[str, Any]]:
    from lastgood.resilience.checks.tabular import Table

    with source.text() as text:
        table = Table(text, "\t" if source.suffix == "tsv" else ",")
        for row in table:
            cells = zip(table.header, row, strict=False)
            yield f"line {table.line:,}", {name: cell.strip() for name, cell in cells if cell.strip()}
