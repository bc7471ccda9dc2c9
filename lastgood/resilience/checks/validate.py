"""Decides whether an output is whole and meets its rules. The format's own check is in formats.py."""

import errno
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import Struct

from lastgood.errors import UsageError, suggest
from lastgood.resilience.checks import impostors
from lastgood.resilience.checks.formats import check_of
from lastgood.resilience.checks.members import Member, by_content, by_name, may_be_empty
from lastgood.resilience.checks.records import Content, json_documents
from lastgood.resilience.checks.source import CHUNK, Malformed, Source
from lastgood.resilience.errors.verdict import Transient
from lastgood.resilience.suffixes import FORMATS, Format, format_named
from lastgood.units import Size, count

_SPACE = " \t\r\n\f\v\xa0\ufeff"


class Invalid(Transient):
    """The output must not be published. Another attempt may do better."""

    def __init__(self, message: str) -> None:
        super().__init__(message, reason="invalid_output")


@dataclass(frozen=True)
class Rules:
    min_bytes: int = 0
    min_rows: int = 0
    columns: Sequence[str] = ()
    contains: str | Sequence[str] = ()
    schema: dict[str, Any] | None = None
    allow_empty: bool = False
    format: str | None = None  # a suffix to check the file as, in place of its own

    def __post_init__(self) -> None:
        # lastgood.publish() takes these as lastgood.toml does: "1 MB" for a size, and one name for a list.
        object.__setattr__(self, "min_bytes", Size.parse(self.min_bytes))
        if isinstance(self.columns, str):
            object.__setattr__(self, "columns", (self.columns,))
        if self.format and not self.checked_as:
            hint = suggest(self.format, [suffix.lstrip(".") for suffix in FORMATS])
            raise UsageError(f"validate.format cannot be {self.format!r}.{hint}")
        if self.schema is not None:
            from lastgood.resilience.checks.schema import check_schema

            check_schema(self.schema)

    @property
    def phrases(self) -> tuple[str, ...]:
        return (self.contains,) if isinstance(self.contains, str) else tuple(self.contains)

    @property
    def checked_as(self) -> Format | None:
        return format_named(self.format)

    @property
    def only_ascii(self) -> bool:
        """If so, the rules read the same in any usual encoding, and the file's need not be found."""
        return "".join([*self.columns, *self.phrases, repr(self.schema)]).isascii()


class Checked(Struct, frozen=True):
    size: int
    records: int | None  # None where the format has no records to count


def validate(
    path: Path, rules: Rules = Rules(), records: int | None = None, called: str = "the output"
) -> Checked:
    """Check a file, or each file of a folder. `records` is the job's own count, and overrides ours."""
    size = 0
    rows = records or 0
    counts: list[int | None] = []
    missing = set(rules.phrases)
    for named in _members(path, rules, called):
        with _reading(named):
            file = by_content(named)
        with _reading(file):
            source, content = _check(file, rules)
            missing = _lacking(source, missing)
            if rules.min_rows and records is None:
                rows += _rows(file, source, content)
        size += source.path.stat().st_size
        counts.append(content.records)
    if path.is_dir() and not size and not rules.allow_empty:
        raise Invalid("the output folder holds only empty files" if counts else "the output folder is empty")
    _check_totals(rules, size, rows, missing)
    return Checked(size, _total(counts) if records is None else records)


def _check_totals(rules: Rules, size: int, rows: int, missing: set[str]) -> None:
    if size < rules.min_bytes:
        raise Invalid(f"the output has {size:,} bytes, and min_bytes is {rules.min_bytes:,}")
    if rows < rules.min_rows:
        raise Invalid(f"the output has {count(rows, 'row')}, and min_rows is {rules.min_rows:,}")
    if missing:
        raise Invalid(f"the output does not contain {', '.join(map(repr, sorted(missing)))}")


def _total(counts: list[int | None]) -> int | None:
    """An output is known to have no records only if each of its files could be counted."""
    total = sum(filter(None, counts))
    return None if not total and None in counts else total


def _members(output: Path, rules: Rules, called: str) -> Iterator[Member]:
    folder = output.is_dir()
    if not folder and not output.is_file():
        raise Invalid(f"{called} is not a regular file" if output.exists() else f"{called} does not exist")
    for path in _files(output) if folder else [output]:
        name = f"{called}'s {path.relative_to(output)}" if folder else called
        yield by_name(path, name, rules.checked_as, folder)


def _files(folder: Path) -> Iterator[Path]:
    """Links are kept as links, so what they point at is not this output's to check."""
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from _files(Path(entry.path))
        elif entry.is_file(follow_symlinks=False):
            yield Path(entry.path)
        elif not entry.is_symlink():
            raise Invalid(f"the output's {entry.name} is not a regular file")


@contextmanager
def _reading(file: Member) -> Iterator[None]:
    """Each parser and decompressor has its own exceptions; all of them mean a broken file."""
    try:
        yield
    except (Invalid, UsageError, MemoryError, ImportError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise  # the disk's fault, not the file's
        path = file.source.path
        detail = str(error).replace(f' in "{path}",', " at")  # PyYAML names the staged file
        detail = " ".join(detail.split())[:300] or type(error).__name__
        if isinstance(error, Malformed):
            raise Invalid(f"{file.name} {detail}") from None
        if isinstance(error, RecursionError):
            raise Invalid(f"{file.name} is not whole {file.format.title}, or is nested too deeply") from None
        packing = f" in {file.source.compression}" if file.source.compression else ""
        raise Invalid(f"{file.name} is not whole {file.format.title}{packing}: {detail}") from None


def _check(file: Member, rules: Rules) -> tuple[Source, Content]:
    """Check one file. Returns it in the encoding that it proved to have, and what it holds."""
    source, check = file.source, check_of(file.format)
    if _blank(file):
        if rules.allow_empty or (file.in_folder and may_be_empty(source.path)):
            return source, Content(0)
        inside = " once unpacked" if source.compression else ""
        raise Invalid(f"{file.name} is {'blank' if source.head else 'empty'}{inside}")
    if encoding := check.declared_encoding(source):
        source = Source(source.path, encoding, source.compression)
    elif not rules.only_ascii:
        source = source.detected()
    content = Content() if file.as_is else _whole(file, source)
    _ = source.tail  # which proves a compressed file's checksum
    if rules.columns:
        _check_columns(file, content, rules.columns)
    if rules.schema is not None:
        _check_schema(file, source, rules.schema)
    return source, content


def _whole(file: Member, source: Source) -> Content:
    check = check_of(file.format)
    # A folder may be a copy of anything, such as a site with its error pages, or a set of logs.
    if file.in_folder and file.format in (Format.UNKNOWN, Format.TEXT):
        return check.whole(source) or Content()
    impostors.refuse_in_place(source, file.format)
    content = check.whole(source) or Content()
    impostors.refuse_at_end(source, file.format)
    return content


def _blank(file: Member) -> bool:
    # NULs are data in a disk image, and in text the trace of a crash.
    space = _SPACE + "\0" if file.format.text else _SPACE
    return not any(chunk.strip(space) for chunk in file.source.chunks())


def _check_columns(file: Member, content: Content, wanted: Sequence[str]) -> None:
    from lastgood.resilience.checks.tabular import column_key

    has_header = file.format.separator or file.format is Format.PARQUET
    if not has_header:
        if content.records == 0:
            return  # no record, so none that lacks a column
        if content.records is None and file.in_folder:
            return  # the README or the picture that lies among the tables
    if content.columns is None:
        raise UsageError(f"validate.columns: {_unreadable(file.format, 'columns')}")
    present = set(map(column_key, content.columns))
    if absent := [column for column in wanted if column_key(column) not in present]:
        noun = "columns" if len(absent) > 1 else "column"
        has = ", ".join(content.columns[:20])[:300] or "none"
        raise Invalid(f"{file.name} lacks the {noun} {', '.join(absent)}; it has {has}")


def _check_schema(file: Member, source: Source, schema: dict[str, Any]) -> None:
    from lastgood.resilience.checks.schema import complaint

    documents = check_of(file.format).documents
    if file.in_folder and not documents:
        return
    if fault := complaint(schema, (documents or json_documents)(source), cells=bool(file.format.separator)):
        raise Invalid(f"{file.name} does not match the schema at {fault}")


def _rows(file: Member, source: Source, content: Content) -> int:
    """What a file adds towards min_rows: its records, or else its entries or its lines."""
    if content.records is not None:
        return content.records
    if file.format is Format.PARQUET:
        raise UsageError(f"validate.min_rows: {_unreadable(file.format, 'rows')}")
    if file.in_folder and (file.format is not Format.TEXT or source.meaning.format is Format.MARKDOWN):
        return 0
    if content.entries is not None:
        return content.entries
    with source.text() as text:
        return sum(not line.isspace() for line in text)


def _unreadable(format: Format, what: str) -> str:
    if format is Format.PARQUET:
        return f"reading a Parquet file's {what} needs pyarrow: pip install pyarrow"
    advice = 'For a table under another suffix, set format = "csv".'
    return f"this {format.title} file has no {what} to read. {advice}"


def _lacking(source: Source, phrases: set[str]) -> set[str]:
    """Those of the phrases that the file does not contain."""
    if not phrases:
        return phrases
    overlap, carried = max(map(len, phrases)), ""
    with source.text(None) as text:  # line ends read as \n, as they are typed in the configuration
        while phrases and (chunk := text.read(CHUNK)):
            window = carried + chunk
            phrases = {phrase for phrase in phrases if phrase not in window}
            carried = window[-overlap:] if overlap else ""
    return phrases
