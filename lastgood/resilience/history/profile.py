"""Sums up an output in a few kB, which are kept for longer than the output is."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

from msgspec.structs import replace

from lastgood.resilience.checks.source import Source
from lastgood.resilience.checks.tables import SMALL_JSON, Row, Table, column_names, decode, tables_in
from lastgood.resilience.checks.tabular import column_key
from lastgood.resilience.history.columns import describe
from lastgood.resilience.history.sampling import Sample, as_text, sample, slices
from lastgood.resilience.history.structs import Column, Part, Profile, Rules
from lastgood.resilience.suffixes import FORMATS, Format

MAX_PARTS = 24  # files of a folder, sheets or queries
MAX_COLUMNS = 200  # of a table; later ones are seen only by the user's rules
_MAX_MEMBERS = 50  # an object with more is a table of keys and values
_LARGE = 8_000_000  # bytes, from which a file is read in slices
_STAMP = r"(?<!\d)(?:19|20)\d\d[-_./]?[01]\d(?:[-_./]?[0-3]\d(?:[T_ -]?\d\d(?:[-_:.]?\d\d){0,2})?)?(?!\d)"
_RANDOM = r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}|(?<!\d)1\d{9}(?:\d{3})?(?!\d)"


class Result(Protocol):
    """What one query of a report gave."""

    @property
    def name(self) -> str: ...
    @property
    def identity(self) -> str: ...
    @property
    def columns(self) -> Sequence[str]: ...
    @property
    def rows(self) -> Iterable[Sequence[Any]]: ...  # read more than once


def profile(path: Path, rules: Rules, scratch: Path | None = None) -> Profile:
    """Of a file or a folder that has been validated. `scratch` is a folder for temporary files."""
    if not path.is_dir():
        parts = list(islice(_parts(path, rules, scratch), MAX_PARTS + 1))
        return Profile(path.stat().st_size, tuple(parts[:MAX_PARTS]), partial=len(parts) > MAX_PARTS)
    files = sorted(file for file in path.rglob("*") if file.is_file() and not file.is_symlink())
    # Of files whose names differ only in the date, the latest stands for all.
    named = {undated(file.relative_to(path).as_posix()): file for file in files}
    tables_first = sorted(named, key=lambda name: not _may_hold_tables(named[name]))
    every = (
        replace(part, name=f"{name}: {undated(part.name)}" if part.name else name)
        for name in tables_first
        for part in _parts(named[name], rules, scratch)
    )
    parts = list(islice(every, MAX_PARTS + 1))
    size = sum(file.stat().st_size for file in files)
    return Profile(size, tuple(parts[:MAX_PARTS]), len(files), len(parts) > MAX_PARTS)


def profile_results(results: Iterable[Result], rules: Rules) -> Profile:
    """Of a report's queries, whatever they are rendered to."""
    parts = []
    for result in results:
        part = _part(_table_of(result), rules, None)
        parts.append(replace(part, identity=result.identity or "query"))
    return Profile(parts=tuple(parts))


def _table_of(result: Result) -> Table:
    return Table(result.name, column_names(result.columns), lambda: map(tuple, result.rows))


def undated(name: str) -> str:
    return re.sub(_RANDOM, "*", re.sub(_STAMP, "{date}", name))


def _may_hold_tables(file: Path) -> bool:
    source = Source(file)
    others = (Format.JSON, Format.JSON_LINES, Format.PARQUET)
    return bool(source.meaning.format.separator) or source.meaning.format in others or source.suffix == "xlsx"


def _parts(file: Path, rules: Rules, scratch: Path | None) -> Iterator[Part]:
    source = Source(file)
    format = FORMATS.get("." + (rules.format or "").lower().lstrip("."), source.meaning.format)
    size = file.stat().st_size
    names = set()
    if size or format.separator or format is Format.JSON_LINES:
        stated = "".join([*rules.ignore, *rules.not_null, *rules.unique, *rules.max_change])
        for table in tables_in(file, format, detect=not stated.isascii()):
            names.add(table.name)
            part = _part(table, rules, scratch, source if table.parse and _large(source) else None)
            yield replace(part, name=undated(part.name))
    if format is Format.JSON and "" not in names and (members := _members(source, names)):
        yield _part(members, rules, scratch)
    elif not names:
        yield Part("", size=size)


def _large(source: Source) -> bool:
    packed = 8 if source.meaning.compression else 1
    return source.path.stat().st_size * packed > _LARGE and source.encoding != "utf-16"


def _members(source: Source, tables: set[str]) -> Table | None:
    """What a JSON document holds besides its lists of records."""
    with source.text() as text:
        start = text.read(SMALL_JSON + 1)
    if len(start) > SMALL_JSON or not start.strip():
        return None
    document = decode(start)
    if isinstance(document, list):
        return Table("", ("value",), lambda: zip(document))
    if not isinstance(document, dict):
        return None
    if len(document) > _MAX_MEMBERS:
        return Table("", ("key", "value"), lambda: iter(document.items()))
    rest = {key: value for key, value in document.items() if key not in tables}
    if tables and not rest:
        return None
    return Table("", column_names(rest), lambda: iter([tuple(rest.values())] if rest else []))


def _flattened(table: Table, depth: int = 3) -> Table:
    """Each member of a nested object becomes a column, such as address.city."""
    inner: dict[int, dict[str, Any]] = {}
    for row in islice(table.rows(), 100):
        if dict in map(type, row):
            for at, cell in enumerate(row):
                if isinstance(cell, dict):
                    inner.setdefault(at, {}).update(cell)
    nested = {at: list(keys) for at, keys in inner.items() if 0 < len(keys) <= _MAX_MEMBERS}
    if not nested or not depth:
        return table

    def flat(row: Row) -> Row:
        cells: list[Any] = []
        for at, cell in enumerate(row):
            if at in nested:
                cells += map((cell if isinstance(cell, dict) else {}).get, nested[at])
            else:
                cells.append(cell)
        return tuple(cells)

    def parse(lines: list[str]) -> Iterator[Row]:
        assert table.parse
        return map(flat, table.parse(lines))

    names: list[str] = []
    for at, name in enumerate(table.columns):
        names += [f"{name}.{key}" for key in nested[at]] if at in nested else [name]
    return _flattened(
        Table(table.name, column_names(names), lambda: map(flat, table.rows()), parse), depth - 1
    )


def _part(table: Table, rules: Rules, scratch: Path | None, large: Source | None = None) -> Part:
    first = next(table.rows(), ())
    if not all(isinstance(cell, str) for cell in first):
        table = _flattened(table)
    ignored = set(map(column_key, rules.ignore))
    compared = [at for at, name in enumerate(table.columns) if not ignored or column_key(name) not in ignored]
    taken = _sample(table, compared, large)
    columns = {name: Column(name) for name in table.columns[:MAX_COLUMNS]}
    weight = taken.rows / max(len(taken.kept), 1)
    for at, cells in zip(compared, zip(*taken.kept, strict=True), strict=False):
        if at < MAX_COLUMNS:
            columns[table.columns[at]] = describe(table.columns[at], cells, weight)
    part = Part(table.name, taken.rows, digest=taken.digest, duplicates=taken.duplicates)
    if rules.not_null or rules.unique or rules.max_change or rules.ignore:
        from lastgood.resilience.history.counting import count

        named = set(map(column_key, [*rules.ignore, *rules.not_null, *rules.unique, *rules.max_change]))
        columns |= {name: Column(name) for name in table.columns[MAX_COLUMNS:] if column_key(name) in named}
        breaches, totals = count(table, rules, scratch)
        columns |= {name: replace(columns[name], total=total) for name, total in totals.items()}
        part = replace(part, breaches=breaches)
    return replace(part, columns=tuple(columns.values()))


def _sample(table: Table, compared: list[int], large: Source | None) -> Sample:
    def cells(rows: Iterable[Row]) -> Iterator[Sequence[str]]:
        if len(compared) < len(table.columns):
            rows = (tuple(row[at] for at in compared) for row in rows)
        for row in rows:
            yield row if set(map(type, row)) == {str} else tuple(map(as_text, row))

    if large:
        rows, count, checksum = slices(table, large)
        if rows:
            return replace(sample(cells(rows), len(compared)), rows=count, digest=checksum)
    return sample(cells(table.rows()), len(compared))
