"""Compare two outputs on disk, each file in the way that suits its format."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from lastgood.errors import Refused
from lastgood.resilience.checks.source import Source
from lastgood.resilience.checks.tables import Table, tables_in
from lastgood.resilience.suffixes import Format, meaning
from lastgood.review.diff import delimited, folders, lines, paths, rows
from lastgood.review.diff.parts import Budget, Change, Part
from lastgood.units import show_size


def compare(old: Path, new: Path, key: Sequence[str], budget: Budget) -> Iterator[Part]:
    """At least one part. A folder's first is the list of its files, and then come those that changed."""
    if old.is_dir() != new.is_dir():
        yield Part("bytes", "a file became a folder" if new.is_dir() else "a folder became a file")
    elif new.is_dir():
        listing, changed = folders.compare(old, new, budget)
        yield listing
        for name in changed:
            for part in _file(old / name, new / name, key, budget):
                yield replace(part, file=folders.shown_name(name))
    else:
        yield from _file(old, new, key, budget)


def _file(old: Path, new: Path, key: Sequence[str], budget: Budget) -> Iterator[Part]:
    found = False
    try:
        for part in _data(old, new, key, budget):
            found = True
            yield part
    except Refused:
        raise
    except Exception:  # each parser has its own exceptions; a broken file is still worth seeing as text
        found = False
    if not found:
        yield from _text(old, new, budget)


def _data(old: Path, new: Path, key: Sequence[str], budget: Budget) -> Iterator[Part]:
    """Compare them as tables or as JSON. Yields nothing if they are to be compared as text."""
    formats = {meaning(old).format, meaning(new).format}
    before, after = _tables(old, budget), _tables(new, budget)
    budget.check()
    by_line = any(table.parse for table in before + after)  # JSON Lines may be named .json
    if formats == {Format.JSON} and not by_line:
        yield from or_same(_json(old, new, before, after, key, budget), "the same values, saved differently")
    elif before and after:
        parts = rows.compare_all(before, after, key, budget)
        if all(format.separator for format in formats):
            parts = chain(parts, delimited.above_header(old, new, budget))
        if by_line and not any(format.separator for format in formats):
            # The table of JSON Lines may lack a rare member. If it shows no change, the text is compared.
            yield from parts
        else:
            yield from or_same(parts, "the same rows, saved differently")


def _tables(path: Path, budget: Budget) -> list[Table]:
    if meaning(path).format.separator:
        return [delimited.with_unnamed_columns(path, table, budget) for table in tables_in(path)]
    return list(tables_in(path))


def _json(
    old: Path, new: Path, before: list[Table], after: list[Table], key: Sequence[str], budget: Budget
) -> Iterator[Part]:
    names = {table.name for table in before + after}
    if "" in names and not (_is_list(old, before) and _is_list(new, after)):
        before, after, names = [], [], set()  # a list of records, and something else
    parts = rows.compare_all(before, after, key, budget)
    if names and "" not in names:
        parts = chain(parts, paths.compare(old, new, names, budget))
    if first := next(parts, None):
        yield first
        yield from parts
    else:  # there is no table, or it hides the difference, such as null for a missing member
        yield from paths.compare(old, new, (), budget)


def _is_list(path: Path, tables: list[Table]) -> bool:
    """Whether the whole document is a list of records, be it an empty one."""
    return any(not table.name for table in tables) or "".join(Source(path).opening.split()) == "[]"


def _text(old: Path, new: Path, budget: Budget) -> Iterator[Part]:
    before, after = lines.text_of(old), lines.text_of(new)
    same = "the same text, saved differently"
    if meaning(old).format is meaning(new).format is Format.HTML:
        before, after = lines.visible(before), lines.visible(after)
        same = "the same visible text; only markup, styles or pictures differ"
    try:
        yield from or_same(lines.compare(before, after, budget), same)
    except lines.NoText as why:
        was, now = old.stat().st_size, new.stat().st_size
        summary = f"the bytes differ ({show_size(was)} → {show_size(now)}); {str(why) or 'it is not text'}"
        yield Part("bytes", summary, changes=[Change({"bytes": was}, {"bytes": now})])


def or_same(parts: Iterator[Part], summary: str) -> Iterator[Part]:
    yield next(parts, Part("same", summary))
    yield from parts
