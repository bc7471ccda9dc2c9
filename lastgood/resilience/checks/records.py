"""The checks for JSON and JSON Lines, and what counts as a document's records."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from json import JSONDecodeError, JSONDecoder, loads
from typing import Any

from msgspec import Struct

from lastgood.resilience.checks.source import CHUNK, MAX_DEPTH, Source, too_deep, too_long

SMALL_JSON = 2_000_000  # characters; a larger document is streamed
MAX_VALUE = 100_000_000  # characters in one string, one line or one object of a stream
MAX_NAMES = 10_000  # columns kept from a streamed document
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_ENVELOPES = ("data", "items", "records", "results", "rows")
# How each of ijson's events changes the depth.
_NESTING = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_NESTING |= dict.fromkeys(("map_key", "string", "number", "boolean", "null"), 0)


class Content(Struct, frozen=True):
    """What one pass over a whole file has shown."""

    records: int | None = None
    columns: tuple[str, ...] | None = None
    entries: int | None = None  # for min_rows, where the parts may not be records: an object's keys


def json_lines(source: Source) -> Content:
    import msgspec

    skim = msgspec.json.Decoder(msgspec.Raw).decode  # checks the syntax and builds nothing
    count, first = 0, None
    with source.text(None) as text:
        for number, line in enumerate(iter(partial(text.readline, MAX_VALUE), ""), 1):
            try:
                skim(line)
            except ValueError:
                if len(line) == MAX_VALUE:
                    raise too_long("line", MAX_VALUE) from None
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
    if object_a_line(start):
        return json_lines(source)
    try:
        if object_after_object(start):
            objects = json_objects(source)
            columns = _keys(next(objects))
            return Content(1 + sum(1 for _ in objects), columns)
        return describe(loads(start)) if len(start) <= SMALL_JSON else _large_json(source)
    except JSONDecodeError as error:
        raise _syntax_error(error, error.lineno) from None


def _syntax_error(error: JSONDecodeError, line: int) -> ValueError:
    return ValueError(f"line {line:,}: {error.msg} (column {error.colno})")


def object_a_line(start: str) -> bool:
    """mongoexport, Spark and BigQuery write JSON Lines and call it .json."""
    return bool(re.match(r"\s*\{[^\n]*\}[ \t\r]*\n\s*\{", start))


def object_after_object(start: str) -> bool:
    """jq prints each result by itself, over many lines."""
    if not re.match(r"\s*\{", start) or not re.search(r"\}\r?\n\{", start):
        return False
    text = start.lstrip()
    try:
        _, end = JSONDecoder().raw_decode(text)
    except JSONDecodeError:
        return False
    return text[end:].lstrip().startswith("{")


def json_objects(source: Source) -> Iterator[Any]:
    """Each value of a file that holds one after another."""
    decode, visible = JSONDecoder().raw_decode, re.compile(r"\S").search
    text, at, lines = "", 0, 0
    with source.text() as file:
        # An unfinished value is parsed again with more text, so the reads grow with it.
        while more := file.read(max(CHUNK, (len(text) - at) // 2)):
            lines += text.count("\n", 0, at)
            text, at, fault = text[at:] + more, 0, None
            while not fault and (start := visible(text, at)):
                try:
                    value, at = decode(text, start.start())
                except JSONDecodeError as error:
                    fault = error
                else:
                    yield value
            # Strings hold no line end, so a fault before one is not for lack of text.
            if fault and "\n" in text[fault.pos :]:
                break
            if len(text) - at > MAX_VALUE:
                raise too_long("value", MAX_VALUE)
    if text and fault:
        raise _syntax_error(fault, lines + fault.lineno)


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


class WithoutNaN:
    """A byte stream for the strict streaming parser, in which Python's NaN and Infinity read as null."""

    def __init__(self, source: Source) -> None:
        self.chunks, self.kept = _whole_strings(source.chunks()), ""

    def read(self, size: int) -> bytes:
        if not size:
            return b""
        for chunk in self.chunks:
            text = self.kept + chunk
            if "NaN" in text or "Infinity" in text:
                text = re.sub(r"(?<=[:\[,\s])(?:NaN|-?Infinity)(?=\s*[,\]}])", "null", text)
            text, self.kept = text[:-200], text[-200:]  # a value may lie across two chunks
            if text:
                return _without_long_numbers(text.encode())
        text, self.kept = self.kept, ""
        return text.encode()


def _without_long_numbers(block: bytes) -> bytes:
    """ijson's C parser crashes the process on an integer too long for int(), so it gets a short one."""
    if b"0" * 1000 not in block.translate(_DIGITS_AS_ZERO):
        return block
    return re.sub(rb"(?<!\d)(\d{4})\d{996,}", rb"\1", block)


def _whole_strings(chunks: Iterator[str]) -> Iterator[str]:
    """Joins the chunks that lie inside one string, since the parser would read it again for each."""
    inside, escape = False, ""
    waiting: list[str] = []
    for chunk in chunks:
        bare = (escape + chunk).replace("\\\\", "")
        escape = "\\" if bare.endswith("\\") else ""
        quotes = bare.count('"') - bare.count('\\"')
        inside ^= quotes % 2 == 1
        waiting.append(chunk)
        if quotes or not inside:
            joined, waiting = "".join(waiting), []
            yield joined
        elif len(waiting) * len(chunk) > MAX_VALUE:
            raise too_long("string", MAX_VALUE)
    yield "".join(waiting)


def _large_json(source: Source) -> Content:
    import ijson

    outline = _JsonOutline()
    try:
        outline.follow(ijson.basic_parse(WithoutNaN(source), buf_size=CHUNK))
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
                if depth > MAX_DEPTH:
                    raise too_deep()

    def _member(self, name: str) -> str:
        """Past the limit, members share one key, so that memory stays flat."""
        self.members += 1
        if self.members > MAX_NAMES and name not in _ENVELOPES:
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
            if count == 1 and depth == 1 and len(columns) < MAX_NAMES:
                columns.append(value)
            continue
        if not depth:
            if event == "end_array":
                break
            count += 1
        depth += _NESTING[event]
        if depth > MAX_DEPTH:
            raise too_deep()
    return Content(count, tuple(columns))


# What a JSON Schema is applied to: (where, value) for each document or record.
Documents = Callable[[Source], Iterator[tuple[str, Any]]]


def json_documents(source: Source) -> Iterator[tuple[str, Any]]:
    with source.text() as text:
        whole = text.read()
    if object_a_line(whole):
        yield from json_lines_documents(source)
    elif object_after_object(whole):
        yield from ((f"object {number:,}", one) for number, one in enumerate(json_objects(source), 1))
    else:
        yield "", loads(whole)


def json_lines_documents(source: Source) -> Iterator[tuple[str, Any]]:
    with source.text(None) as text:
        yield from ((f"line {number:,}", loads(line)) for number, line in enumerate(text, 1) if line.strip())
