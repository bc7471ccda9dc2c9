"""The checks for formats that hold records: CSV, JSON, JSON Lines, YAML, TOML and XML."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from lastgood.resilience.source import CHUNK, Source

SMALL_JSON = 2_000_000  # characters; a larger document is streamed
EVEN_FROM = 60_000  # bytes; a smaller CSV file is simply parsed
_ENVELOPES = ("data", "items", "records", "results", "rows")
_FOOTER = (
    r"(?i)# |```|\W*(((grand |sub)?totals?|sum|end|eof|copyright|confidential)\b"
    r"|\d+ (rows?|records?)\b|(generated|exported|source|note)[: ])"
)
_ERROR = (
    r"(?i)\s*(traceback|fatal|error\b|killed\b|code: \d+\.|__exception__"
    r"|[\w.]*(error|exception):|\w+: (\(\d+\)|error))"
)


@dataclass(frozen=True)
class Content:
    """What one pass over a whole file has shown."""

    records: int | None = None
    columns: tuple[str, ...] | None = None
    entries: int | None = None  # for min_rows, where the parts may not be records: an object's keys


def csv(source: Source, separator: str = ",", quoted: bool = True) -> Content:
    from lastgood.resilience.tabular import Malformed, Table, blank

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
            if re.search(rb'\n(?!"?[\w.+-])', b"\n" + block[:-1]):
                return None
            count += lines
    return count


def _cut(source: Source) -> bool:
    return not source.closing.endswith(("\n", "\r"))


def tsv(source: Source) -> Content:
    from lastgood.resilience.tabular import Malformed

    try:
        return csv(source, "\t")
    except Malformed:
        # Spreadsheets quote their cells; databases do not, and then a lone quote is only a character.
        if re.match(r'"[^"\t]*"\t"', source.opening):
            raise
        return csv(source, "\t", quoted=False)


def json_lines(source: Source) -> Content:
    import json

    import msgspec

    skim = msgspec.json.Decoder(msgspec.Raw).decode  # checks the syntax and builds nothing
    count, first = 0, None
    with source.text(None) as text:
        for number, line in enumerate(text, 1):
            try:
                skim(line)
            except ValueError:
                if line.isspace():
                    continue
                try:
                    json.loads(line)  # allows NaN, which Python writes
                except json.JSONDecodeError as error:
                    raise ValueError(f"line {number:,}: {error.msg} (column {error.colno})") from None
            if not count:
                first = json.loads(line)
            count += 1
    return Content(count, _keys(first))


def json(source: Source) -> Content:
    from json import JSONDecodeError, loads

    with source.text() as text:
        start = text.read(SMALL_JSON + 1)
    if _object_a_line(start):
        return json_lines(source)
    try:
        return describe(loads(start)) if len(start) <= SMALL_JSON else _large_json(source)
    except JSONDecodeError as error:
        raise ValueError(f"line {error.lineno:,}: {error.msg} (column {error.colno})") from None


def _object_a_line(start: str) -> bool:
    """mongoexport, Spark and BigQuery write JSON Lines and call it .json."""
    return bool(re.match(r"\s*\{[^\n]*\}[ \t\r]*\n\s*\{", start))


def describe(document: Any) -> Content:
    """The records of a document: a list, or the list in an envelope such as {"data": [...]}."""
    if isinstance(document, dict):
        lists = [key for key, value in document.items() if isinstance(value, list)]
        if (key := _envelope(lists, len(document))) is None:
            return Content(None if document else 0, _keys(document), len(document))
        inner = describe(document[key])
        return Content(inner.records, (*map(str, document), *(inner.columns or ())))
    if isinstance(document, list):
        return Content(len(document), _keys(document[0] if document else None))
    return Content(0 if document in (None, "") else None, (), 1)


def _envelope(lists: list[Any], members: int) -> Any:
    named = [key for key in lists if members == 1 or key in _ENVELOPES]
    return named[0] if len(named) == 1 else None


def _keys(record: Any) -> tuple[str, ...]:
    return tuple(map(str, record)) if isinstance(record, dict) else ()


class _WithoutNaN:
    """A byte stream for the strict streaming parser, in which Python's NaN and Infinity read as 0."""

    def __init__(self, source: Source) -> None:
        self.chunks, self.kept = source.chunks(), ""

    def read(self, size: int) -> bytes:
        if not size:
            return b""
        for chunk in self.chunks:
            text = (self.kept + chunk).replace("NaN", "0").replace("Infinity", "0")
            text, self.kept = text[:-8], text[-8:]
            if text:
                return text.encode()
        text, self.kept = self.kept, ""
        return text.encode()


def _large_json(source: Source) -> Content:
    """Follows the top three levels, which is enough for describe()'s answer."""
    import ijson

    depth, level, key, members = 0, 0, None, 0  # level: the depth at which the open list's items start
    names: list[str] = []
    counts: dict[str | None, int] = {}
    columns: dict[str | None, list[str]] = {}
    try:
        for event, value in ijson.basic_parse(_WithoutNaN(source), buf_size=CHUNK):
            if event == "map_key":
                if depth == 1:
                    members += 1
                    key = value if members <= 10_000 or value in _ENVELOPES else ""
                    names += [key] if key else []
                elif depth == level + 1 and counts[key] == 1 and len(columns[key]) < 10_000:
                    columns[key].append(value)
            elif event == "end_map" or event == "end_array":
                level = 0 if depth == level else level
                depth -= 1
            else:
                if depth == level > 0:
                    counts[key] += 1
                if event == "start_map":
                    depth += 1
                elif event == "start_array":
                    depth += 1
                    if depth <= 2 and not level:
                        level, counts[key], columns[key] = depth, 0, []
    except ijson.JSONError as error:
        raise ValueError(str(error).splitlines()[0]) from None
    if None not in counts and (key := _envelope(list(counts), members)) is None:
        return Content(None, tuple(names), members or 1)
    return Content(counts[key], (*names, *columns[key]))


def yaml(source: Source) -> Content:
    """Parsed and not loaded, so that an application's own tags and any number of aliases do no harm."""
    import yaml

    depth, parts, documents, top = 0, 0, 0, None
    names: list[str] = []
    inner = 0  # nodes seen in a list's first record
    with source.text() as text:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            elif isinstance(event, yaml.NodeEvent):
                if depth == 0:
                    top, documents = event, documents + 1
                elif depth == 1:
                    parts += 1
                listed = isinstance(top, yaml.SequenceStartEvent)
                inner += listed and depth == 2 and parts == 1
                key = (depth == 2 and parts == 1 and inner % 2) if listed else (depth == 1 and parts % 2)
                if key and len(names) < 10_000 and isinstance(event, yaml.ScalarEvent):
                    names.append(event.value)
                depth += isinstance(event, yaml.CollectionStartEvent)
    if documents != 1:
        return Content(documents)
    if isinstance(top, yaml.MappingStartEvent):
        return Content(None if parts else 0, tuple(names), parts // 2)
    if isinstance(top, yaml.ScalarEvent):
        return Content(0 if top.value in ("", "null", "~") else None, entries=1)
    return Content(parts, tuple(names))


def toml(source: Source) -> Content:
    return describe(next(toml_documents(source))[1])


def xml(source: Source) -> Content:
    from xml.parsers import expat

    parser = expat.ParserCreate()
    depth = children = 0

    def start(name: str, given: dict[str, str]) -> None:
        nonlocal depth, children
        depth += 1
        children += depth == 2

    def end(name: str) -> None:
        nonlocal depth
        depth -= 1

    parser.StartElementHandler, parser.EndElementHandler = start, end
    if declared := re.match(rb"<\?xml[^>]*encoding=.([\w.-]+)", source.head):
        source.encoding = "utf-8" if declared[1].lower() == b"utf-16" else declared[1].decode()
    for chunk in source.chunks():  # as text, because expat itself knows no multi-byte legacy encoding
        parser.Parse(chunk, False)
    parser.Parse("", True)
    bare = not children and not re.search(
        r">\s*[^<\s]|<!\[CDATA|<\w[^>]*\s(?!xmlns|xsi:)[\w:]+=", source.opening
    )
    return Content(0 if bare else None, entries=children)


# What a JSON Schema is applied to: (where, value) for each document or record.
Documents = Callable[[Source], Iterator[tuple[str, Any]]]


def json_documents(source: Source) -> Iterator[tuple[str, Any]]:
    from json import loads

    with source.text() as text:
        whole = text.read()
    yield from json_lines_documents(source) if _object_a_line(whole) else [("", loads(whole))]


def json_lines_documents(source: Source) -> Iterator[tuple[str, Any]]:
    from json import loads

    with source.text(None) as text:
        yield from ((f"line {number:,}", loads(line)) for number, line in enumerate(text, 1) if line.strip())


def csv_documents(source: Source) -> Iterator[tuple[str, Any]]:
    from lastgood.resilience.tabular import Table

    with source.text() as text:
        table = Table(text, "\t" if source.suffix == "tsv" else ",")
        for row in table:
            cells = zip(table.header, row, strict=False)
            yield f"line {table.line:,}", {name: cell.strip() for name, cell in cells if cell.strip()}


def yaml_documents(source: Source) -> Iterator[tuple[str, Any]]:
    import yaml

    with source.text() as text:
        yield from (("", _as_json(document)) for document in yaml.safe_load_all(text))


def toml_documents(source: Source) -> Iterator[tuple[str, Any]]:
    import tomllib

    with source.text() as text:
        yield "", _as_json(tomllib.loads(text.read()))


def _as_json(document: Any) -> Any:
    """Dates become text, as a schema expects them."""
    import msgspec

    return msgspec.to_builtins(document, str_keys=True)
