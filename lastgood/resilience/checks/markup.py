"""The checks for YAML, TOML and XML."""

import re
from collections.abc import Iterator
from typing import Any

from lastgood.resilience.checks.records import MAX_NAMES, Content, describe
from lastgood.resilience.checks.source import MAX_DEPTH, Malformed, Source, too_deep, too_long

MAX_ALIASED = 1_000_000  # values that a YAML file's aliases may stand for, under a schema
MAX_TAG = 20_000_000  # characters in one XML tag or comment, which the parser reads again with each chunk
# What a root element without children may still hold: text, or an attribute that is no namespace.
_XML_DATA = r">\s*[^<\s]|<!\[CDATA|<\w[^>]*\s(?!xmlns|xsi:)[\w:]+="


def yaml(source: Source) -> Content:
    """Parsed and not loaded, so that an application's own tags and any number of aliases do no harm."""
    import yaml

    top = None
    documents = 0
    parts = 0  # the top list's items, or the top mapping's keys and values
    inner = 0  # the keys and values of the top list's first record
    names: list[str] = []
    for depth, node in _yaml_events(source):
        if not isinstance(node, yaml.NodeEvent):
            continue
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
        if is_column and len(names) < MAX_NAMES and isinstance(node, yaml.ScalarEvent):
            names.append(node.value)
    if documents != 1:
        return Content(documents)
    if isinstance(top, yaml.MappingStartEvent):
        return Content(None if parts else 0, tuple(names), parts // 2)
    if isinstance(top, yaml.ScalarEvent):
        return Content(0 if top.value in ("", "null", "~") else None, entries=1)
    return Content(parts, tuple(names))


def _yaml_events(source: Source) -> Iterator[tuple[int, Any]]:
    """Each event, with the depth of the node that it starts or ends."""
    import yaml

    depth = 0
    with source.text() as text:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            depth -= isinstance(event, yaml.CollectionEndEvent)
            yield depth, event
            depth += isinstance(event, yaml.CollectionStartEvent)
            if depth > MAX_DEPTH:
                raise too_deep()


def _limit_aliases(source: Source) -> None:
    """Counts what loading would copy, without copying it. A long text counts as many values."""
    import yaml

    sizes: dict[str | None, int] = {}  # by anchor
    opened: list[tuple[str | None, int]] = []  # each open collection's anchor, and the total at its start
    total = aliased = 0
    for _, event in _yaml_events(source):
        if isinstance(event, yaml.AliasEvent):
            size = sizes.get(event.anchor, 0)
            total += size
            aliased += size
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = 1 + len(event.value) // 20
            total += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
            sizes[event.anchor] = MAX_ALIASED + 1  # an alias inside its own anchor has no end
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = total - before
        if aliased > MAX_ALIASED:
            raise Malformed(f"has aliases for over {MAX_ALIASED:,} values, the most that a schema can check")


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
        if depth > MAX_DEPTH:
            raise too_deep()

    def end(name: str) -> None:
        nonlocal depth
        depth -= 1

    parser.StartElementHandler, parser.EndElementHandler = start, end
    unfinished = 0
    for chunk in source.chunks():  # as text, because expat itself knows no multi-byte legacy encoding
        before = parser.CurrentByteIndex
        parser.Parse(chunk, False)
        unfinished = unfinished + len(chunk) if parser.CurrentByteIndex == before else 0
        if unfinished > MAX_TAG:
            raise too_long("tag or comment", MAX_TAG)
    parser.Parse("", True)
    is_empty = not children and not re.search(_XML_DATA, source.opening)
    return Content(0 if is_empty else None, entries=children)


def xml_encoding(source: Source) -> str | None:
    declared = re.match(rb"<\?xml[^>]*encoding=.([\w.-]+)", source.head)
    if not declared:
        return None
    # A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    return "utf-8" if declared[1].lower() == b"utf-16" else declared[1].decode()


def yaml_documents(source: Source) -> Iterator[tuple[str, Any]]:
    import yaml

    _limit_aliases(source)
    with source.text() as text:
        yield from (("", _as_json(document)) for document in yaml.safe_load_all(text))


def toml_documents(source: Source) -> Iterator[tuple[str, Any]]:
    import tomli  # which reads TOML 1.1, as tomllib does only from Python 3.15

    with source.text() as text:
        yield "", _as_json(tomli.loads(text.read()))


def _as_json(document: Any) -> Any:
    """Dates become text, as a schema expects them."""
    import msgspec

    return msgspec.to_builtins(document, str_keys=True)
