"""The checks for formats that hold records: JSON, JSON Lines, YAML, TOML and XML."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from json import JSONDecodeError, loads
from typing import Any

from lastgood.resilience.checks.source import CHUNK, Source

SMALL_JSON = 2_000_000  # characters; a larger document is streamed
_MAX_NAMES = 10_000  # columns kept from a streamed document
_ENVELOPES = ("data", "items", "records", "results", "rows")
# How each of ijson's events changes the depth.
_NESTING = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_NESTING |= dict.fromkeys(("map_key", "string", "number", "boolean", "null"), 0)


@dataclass(frozen=True)
class Content:
    """What one pass over a whole file has shown."""

    records: int | None = None
    columns: tuple[str, ...] | None = None
    entries: int | None = None  # for min_rows, where the parts may not be records: an object's keys


def json_lines(source: Source) -> Content:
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
                    loads(line)  # allows NaN, which Python writes
                except JSONDecodeError as error:
                    raise _syntax_error(error, number) from None
            if not count:
                first = loads(line)
            count += 1
    return Content(count, _keys(first))


def json(source: Source) -> Content:
    with source.text() as text:
        start = text.read(SMALL_JSON + 1)
    if _object_a_line(start):
        return json_lines(source)
    try:
        return describe(loads(start)) if len(start) <= SMALL_JSON else _large_json(source)
    except JSONDecodeError as error:
        raise _syntax_error(error, error.lineno) from None


def _syntax_error(error: JSONDecodeError, line: int) -> ValueError:
    return ValueError(f"line {line:,}: {error.msg} (column {error.colno})")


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
    import ijson

    outline = _JsonOutline()
    try:
        outline.follow(ijson.basic_parse(_WithoutNaN(source), buf_size=CHUNK))
    except ijson.JSONError as error:
        raise ValueError(str(error).splitlines()[0]) from None
    return outline.content()


class _JsonOutline:
    """The top levels of a streamed document, which are enough for describe()'s answer."""

    def __init__(self) -> None:
        self.members = 0  # of the top object
        self.names: list[str] = []
        self.lists: dict[str | None, Content] = {}  # by key in the top object; None for a top list

    def follow(self, events: Iterator[tuple[str, Any]]) -> None:
        depth, key = 0, None
        for event, value in events:
            if event == "map_key" and depth == 1:
                key = self._member(value)
            elif event == "start_array" and depth <= 1:
                self.lists[key] = _streamed_list(events)
            else:
                depth += _NESTING[event]

    def _member(self, name: str) -> str:
        """Past the limit, members share one key, so that memory stays flat."""
        self.members += 1
        if self.members > _MAX_NAMES and name not in _ENVELOPES:
            return ""
        if name:
            self.names.append(name)
        return name

    def content(self) -> Content:
        if None in self.lists:
            return self.lists[None]
        key = _envelope(list(self.lists), self.members)
        if key is None:
            return Content(None, tuple(self.names), self.members or 1)
        inner = self.lists[key]
        return Content(inner.records, (*self.names, *(inner.columns or ())))


def _streamed_list(events: Iterator[tuple[str, Any]]) -> Content:
    """Reads a list that has just opened, up to its end."""
    depth, count = 0, 0
    columns: list[str] = []
    for event, value in events:
        if event == "map_key":
            if count == 1 and depth == 1 and len(columns) < _MAX_NAMES:
                columns.append(value)
            continue
        if not depth:
            if event == "end_array":
                break
            count += 1
        depth += _NESTING[event]
    return Content(count, tuple(columns))


def yaml(source: Source) -> Content:
    """Parsed and not loaded, so that an application's own tags and any number of aliases do no harm."""
    import yaml

    top = None
    documents = 0
    parts = 0  # the top list's items, or the top mapping's keys and values
    inner = 0  # the keys and values of the top list's first record
    names: list[str] = []
    for depth, node in _yaml_nodes(source):
        is_column = False
        if depth == 0:
            top = node
            documents += 1
        elif depth == 1:
            parts += 1
            is_column = isinstance(top, yaml.MappingStartEvent) and parts % 2 == 1
        elif depth == 2 and parts == 1 and isinstance(top, yaml.SequenceStartEvent):
            inner += 1
            is_column = inner % 2 == 1
        if is_column and len(names) < _MAX_NAMES and isinstance(node, yaml.ScalarEvent):
            names.append(node.value)
    if documents != 1:
        return Content(documents)
    if isinstance(top, yaml.MappingStartEvent):
        return Content(None if parts else 0, tuple(names), parts // 2)
    if isinstance(top, yaml.ScalarEvent):
        return Content(0 if top.value in ("", "null", "~") else None, entries=1)
    return Content(parts, tuple(names))


def _yaml_nodes(source: Source) -> Iterator[tuple[int, object]]:
    """The event that starts each node, with its depth."""
    import yaml

    depth = 0
    with source.text() as text:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if isinstance(event, yaml.NodeEvent):
                yield depth, event
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1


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
    for chunk in source.chunks():  # as text, because expat itself knows no multi-byte legacy encoding
        parser.Parse(chunk, False)
    parser.Parse("", True)
    bare = not children and not re.search(
        r">\s*[^<\s]|<!\[CDATA|<\w[^>]*\s(?!xmlns|xsi:)[\w:]+=", source.opening
    )
    return Content(0 if bare else None, entries=children)


def xml_encoding(source: Source) -> str | None:
    declared = re.match(rb"<\?xml[^>]*encoding=.([\w.-]+)", source.head)
    if not declared:
        return None
    # A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    return "utf-8" if declared[1].lower() == b"utf-16" else declared[1].decode()


# What a JSON Schema is applied to: (where, value) for each document or record.
Documents = Callable[[Source], Iterator[tuple[str, Any]]]


def json_documents(source: Source) -> Iterator[tuple[str, Any]]:
    with source.text() as text:
        whole = text.read()
    yield from json_lines_documents(source) if _object_a_line(whole) else [("", loads(whole))]


def json_lines_documents(source: Source) -> Iterator[tuple[str, Any]]:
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
