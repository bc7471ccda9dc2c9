"""Finds an error message, a refusal or a web page that stands in place of an output, or at its end.

What cannot be the format that the name promises is refused. The rest is only named, since for some job it is
the usual content, and that job's history has to tell.
"""

import re
from pathlib import Path

from msgspec import Struct

from lastgood.resilience.checks import messages
from lastgood.resilience.checks.signatures import format_of
from lastgood.resilience.checks.source import Malformed, Source
from lastgood.resilience.suffixes import Format

_REACH = 16_000_000  # bytes that are unpacked, at most, to see how a compressed file ends
_LOGS = ("log", "err")
_NEVER_A_PAGE = (Format.SQL, Format.YAML, Format.SQLITE, Format.BYTES)
_ROWS_SEEN = 5  # how many lines of one shape make a table


class Likeness(Struct, frozen=True):
    kind: str  # the same from night to night, for comparing versions
    quote: str

    @property
    def sentence(self) -> str:
        if not self.quote:
            return f"the output looks like {self.kind}"
        return f"the output looks like {self.kind}: {_quoted(self.quote)}"


def likeness(path: Path) -> Likeness | None:
    """The error that a valid output resembles, if any. Only the file's two ends are read."""
    if not path.is_file():
        return None
    source = Source(path)
    try:
        if format_of(source.head) or "\0" in source.opening.rstrip("\0\r\n"):
            return None
        return _in_place(source) or _at_end(source)
    except Exception:  # each decompressor has its own, and validation reports them
        return None


def _in_place(source: Source) -> Likeness | None:
    text = source.opening
    title = messages.page_title(text)
    if title is not None:
        if messages.error_title(title):
            return Likeness("an error page", title)
        return None if source.meaning.format is Format.HTML else Likeness("a web page", title)
    if source.suffix in _LOGS:
        return None
    if messages.xml_error(text) or _json_error(source):
        return Likeness("a server's error", text)
    if words := messages.refusal(text):
        return Likeness("a refusal", words)
    if words := messages.whole_error(text):
        return Likeness("an error message", words)
    return None


def _json_error(source: Source) -> bool:
    if not source.opening.startswith(("{", "[")):
        return False
    if source.short:
        return messages.error_body(messages.parsed(source.opening))
    return bool(re.match(r'\{\s*"(error|exception)"\s*:\s*(\{\s*"|"[^"])', source.opening))


def _at_end(source: Source) -> Likeness | None:
    format = source.meaning.format
    if source.suffix in _LOGS or format in (Format.YAML, Format.TOML) or not source.ends_within(_REACH):
        return None
    if format.separator and _lists_errors(source):
        return None
    if ending := messages.last_error(source.closing):
        return Likeness("it ends in an error message", ending[1][0])
    if format is Format.HTML and _closes_all_but_itself(source):
        return Likeness("a page that is cut short, with no </html>", "")
    return None


def _closes_all_but_itself(source: Source) -> bool:
    """HTML may leave out these end tags, but a program that writes some of them writes all."""
    closes = "</head>" in source.opening and re.search(r"</(p|li|td|tr)>", source.closing)
    return bool(closes) and not re.search(r"(?i)</(html|body)\s*>", source.closing)


def refuse_in_place(source: Source, format: Format) -> None:
    """Raises Malformed if the whole file is a web page or an error, in a format whose check would pass it."""
    if format in (Format.HTML, Format.XML, Format.CSV, Format.TSV):
        return
    title = messages.page_title(source.opening)
    if title is not None and (format in _NEVER_A_PAGE or messages.error_title(title)):
        raise Malformed(f"is a web page, not {format.title}: {_quoted(title or source.opening)}")
    if format is Format.SQL and (found := _in_place(source)):
        raise Malformed(f"is {found.kind}, not SQL: {_quoted(found.quote)}")


def refuse_at_end(source: Source, format: Format) -> None:
    """Raises Malformed for an export that broke off with an error."""
    if source.suffix in _LOGS:
        return
    if source.tail.rstrip().endswith(b"\n__exception__"):  # ClickHouse ends any format so
        said = re.search(messages.CLICKHOUSE + ".*", source.closing)
        words: str | None = said[0] if said else "__exception__"
    elif format in (Format.JSON, Format.JSON_LINES):
        words = _clickhouse_exception(source) or _last_record(source)
    elif format is Format.XML:
        said = re.search(r"<exception>(Code: [^<]*)</exception>\s*</result>\s*\Z", source.closing)
        words = said[1] if said else None
    elif format.separator or format in (Format.SQL, Format.TEXT, Format.UNKNOWN):
        words = _last_row(source, format)
    else:
        words = None
    if words:
        raise Malformed(f"ends in an error message: {_quoted(words)}")


def _clickhouse_exception(source: Source) -> str | None:
    """The error that ClickHouse adds to its JSON: as a last member, or as a last record."""
    closing = source.closing.rstrip()
    if "Exception: " not in closing:
        return None
    text = rf'"({messages.CLICKHOUSE}(?:[^"\\]|\\.)*)"'
    member = re.search(rf'"exception":\s*{text}\s*\}}\Z', closing)
    if member and re.match(r'\{\s*"meta"\s*:', source.opening):
        return member[1]
    record = re.search(rf'(?:\{{\s*"exception":\s*{text}\s*\}}\s*\]?|\n\[{text}\])\Z', closing)
    # If earlier records hold exceptions too, they are this file's data.
    if record and closing.count("Exception: ") == record[0].count("Exception: "):
        return record[1] or record[2]
    return None


def _last_record(source: Source) -> str | None:
    """The last line, if it is the only error and shares no key with the first record."""
    lines = source.closing.rstrip().split("\n")
    first = messages.parsed(source.opening.partition("\n")[0])
    last = messages.parsed(lines[-1])
    unlike = isinstance(first, dict) and isinstance(last, dict) and first.keys().isdisjoint(last)
    if not (unlike and messages.error_body(last)):
        return None
    if any(messages.error_body(messages.parsed(line)) for line in lines[:-1]):
        return None
    return lines[-1]


def _last_row(source: Source, format: Format) -> str | None:
    """The error that ends a table or a dump, unless it may be one of its rows."""
    ending = messages.last_error(source.closing)
    if not ending:
        return None
    before, error = ending
    if format is Format.SQL:
        return error[0]
    if _lists_errors(source) or "".join(error).count('"') % 2:
        return None  # an odd quote ends a cell of several lines
    rows = before[-_ROWS_SEEN:]
    clickhouse = re.match(messages.CLICKHOUSE, error[0])
    if clickhouse and (format.separator or all("\t" in row for row in rows)):
        return error[0]
    return error[0] if _breaks_table(rows, error[0]) else None


def _lists_errors(source: Source) -> bool:
    """Whether a table's first column is for errors, so that any row may start like one."""
    return bool(re.match(r"(?i)[^,;\t|\n]*(error|exception|message|reason|traceback)", source.opening))


def _breaks_table(rows: list[str], line: str) -> bool:
    """Whether the rows are bare values or have tabs between their cells, and the line is not such a row."""
    if len(rows) < _ROWS_SEEN or any(re.search(r"\b(INFO|DEBUG|WARN)", row) for row in rows):
        return False
    tabs = {row.count("\t") for row in rows}
    if tabs == {0}:
        return " " in line and not any(" " in row or "," in row or ";" in row for row in rows)
    return len(tabs) == 1 and "\t" not in line


def _quoted(text: str) -> str:
    words = "".join(letter for letter in " ".join(text[:1000].split()) if letter.isprintable())
    return f'"{words[:120]}..."' if len(words) > 120 else f'"{words}"'
