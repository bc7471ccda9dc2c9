"""The checks for formats that hold records: JSON, JSON Lines, YAML, TOML and XML."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from lastgood.resilience.checks.source import CHUNK, Source

SMALL_JSON = 2_000_000  # characters; a larger document is streamed
_ENVELOPES = ("data", "items", "records", "results", "rows")


@dataclass(frozen=True)
class Content:
    """What one pass over a whole file has shown."""

    records: int | None = None
    columns: tuple[str, ...] | None = None
    entries: int | None = None  # for min_rows, where the parts may not be records: an object's keys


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
