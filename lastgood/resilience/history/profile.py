"""Sums up an output in a few kB, which are kept for longer than the output is."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, Protocol

from msgspec.structs import replace

from lastgood.resilience.checks.records import SMALL_JSON, object_a_line, object_after_object
from lastgood.resilience.checks.source import Source
from lastgood.resilience.checks.tables import Table, column_names, decode, tables_in
from lastgood.resilience.checks.tabular import column_key
from lastgood.resilience.history.columns import describe
from lastgood.resilience.history.nesting import flattened, tables_of
from lastgood.resilience.history.sampling import Sample, sample
from lastgood.resilience.history.structs import Column, Part, Profile, Rules
from lastgood.resilience.suffixes import Format, format_named

MAX_PARTS = 24  # files of a folder, sheets or queries
MAX_COLUMNS = 200  # of a table; later ones are seen only by the user's rules
MAX_DOCUMENT = 64_000_000  # bytes of JSON or of unpacked xlsx; of more, only the size is compared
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
        parts, partial = _bounded(_parts(path, rules, scratch), rules)
        return Profile(path.stat().st_size, parts, partial=partial)
    files = sorted(file for file in path.rglob("*") if file.is_file() and not file.is_symlink())
    parts, partial = _bounded(_parts_of_folder(path, files, rules, scratch), rules)
    return Profile(sum(file.stat().st_size for file in files), parts, len(files), partial)


def _parts_of_folder(folder: Path, files: list[Path], rules: Rules, scratch: Path | None) -> Iterator[Part]:
    """Tables first. Of files whose names differ only in the date, the latest stands for all."""
    names = {file: bytes(file.relative_to(folder)).decode(errors="replace") for file in files}
    latest = {undated(name): file for file, name in names.items()}
    for name, file in sorted(latest.items(), key=lambda named: not _may_hold_tables(named[1])):
        for part in _parts(file, rules, scratch):
            yield _in_file(part, name)
    if not (rules.not_null or rules.unique):
        return
    # The user's rules hold for the older files too.
    for file, name in names.items():
        if latest[undated(name)] != file:
            yield from (_in_file(part, name) for part in _parts(file, rules, scratch) if part.breaches)


def _in_file(part: Part, file_name: str) -> Part:
    return replace(part, name=f"{file_name}: {part.name}" if part.name else file_name)


def profile_results(results: Iterable[Result], rules: Rules) -> Profile:
    """Of a report's queries, whatever they are rendered to."""
    parts: dict[str, Part] = {}
    for result in results:
        identity = result.identity or result.name or "query"
        while identity in parts:
            identity += "+"
        parts[identity] = replace(_part(_table_of(result), rules, None), identity=identity)
    return Profile(parts=tuple(parts.values()))


def _table_of(result: Result) -> Table:
    return Table(result.name, column_names(result.columns), lambda: map(tuple, result.rows))


def _bounded(parts: Iterator[Part], rules: Rules) -> tuple[tuple[Part, ...], bool]:
    """The first parts, and whether there are more. The user's rules are held against all."""
    kept: list[Part] = []
    columns = 0
    for part in parts:
        if len(kept) >= MAX_PARTS or columns >= MAX_COLUMNS:
            rest = chain([part], parts if rules.not_null or rules.unique else [])
            return (*kept, *islice((one for one in rest if one.breaches), 3)), True
        kept.append(part)
        columns += len(part.columns)
    return tuple(kept), False


def undated(name: str) -> str:
    """A name with its dates and random ids masked, so that it is the same each night."""
    if not re.search(r"\d{4}|\d[a-f]", name):
        return name
    return re.sub(_STAMP, "{date}", re.sub(_RANDOM, "*", name))


def _may_hold_tables(file: Path) -> bool:
    source = Source(file)
    others = (Format.JSON, Format.JSON_LINES, Format.PARQUET)
    return bool(source.meaning.format.separator) or source.meaning.format in others or source.suffix == "xlsx"


def _parts(file: Path, rules: Rules, scratch: Path | None) -> Iterator[Part]:
    source = Source(file)
    format = format_named(rules.format) or source.meaning.format
    size = file.stat().st_size
    whole_at_once = format is Format.JSON or source.suffix == "xlsx"
    if whole_at_once and _bulk(source) > MAX_DOCUMENT and not rules.named:
        yield Part("", size=size, unread=True)
        return
    found = False
    try:
        for table in _tables(source, format, rules):
            yield replace(_part(table, rules, scratch, source), name=undated(table.name))
            found = True
    except (MemoryError, ImportError):
        raise
    except Exception as error:
        # Each reader has its own exceptions. If the file had rows before, having none now is a finding.
        if isinstance(error, OSError) and error.errno:
            raise
    if not found:
        yield Part("", size=size)


def _tables(source: Source, format: Format, rules: Rules) -> Iterable[Table]:
    if format is Format.JSON and not (object_a_line(source.opening) or object_after_object(source.opening)):
        with source.text() as text:
            start = text.read(SMALL_JSON + 1)
        if len(start) <= SMALL_JSON:
            return tables_of(decode(start))
    return tables_in(source.path, format, detect=not "".join(rules.named).isascii())


def _bulk(source: Source) -> int:
    """About how many bytes the file has once unpacked."""
    packed = source.compression or source.suffix in ("xlsx", "parquet")
    return source.path.stat().st_size * (8 if packed else 1)


def _part(table: Table, rules: Rules, scratch: Path | None, source: Source | None = None) -> Part:
    if not table.text:
        table = flattened(table)
    large = source if source and _bulk(source) > _LARGE else None
    compared = _without(table, rules.ignore)
    taken = sample(compared, large)
    columns = {name: Column(name) for name in table.columns[:MAX_COLUMNS]}
    columns |= {column.name: column for column in _described(compared, taken)}
    part = Part(table.name, taken.rows, digest=taken.digest, duplicates=taken.duplicates)
    if rules.named:
        from lastgood.resilience.history.counting import count

        # A column that a rule names is listed even past MAX_COLUMNS, or it would seem to be lacking.
        named = set(map(column_key, rules.named))
        columns = {name: Column(name) for name in table.columns if column_key(name) in named} | columns
        breaches, totals = count(table, rules, scratch)
        columns |= {name: replace(columns[name], total=total) for name, total in totals.items()}
        part = replace(part, breaches=breaches)
    return replace(part, columns=tuple(columns[name] for name in table.columns if name in columns))


def _without(table: Table, names: Sequence[str]) -> Table:
    ignored = set(map(column_key, names))
    kept = [at for at, name in enumerate(table.columns) if not ignored or column_key(name) not in ignored]
    if len(kept) == len(table.columns):
        return table
    return table.mapped(tuple(table.columns[at] for at in kept), lambda row: tuple(row[at] for at in kept))


def _described(table: Table, taken: Sample) -> Iterator[Column]:
    keyed = False
    for name, cells in zip(table.columns[:MAX_COLUMNS], zip(*taken.kept, strict=True), strict=False):
        column = describe(name, cells, taken.rows / len(cells))
        # Of columns whose values are all different, the first names the rows. The others are free text.
        if len(column.groups) * 2 > len(cells):
            if keyed:
                column = replace(column, groups={})
            keyed = True
        yield column
