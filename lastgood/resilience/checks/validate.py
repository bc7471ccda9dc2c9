"""Decides whether an output is whole and meets its rules. The format's own check is in formats.py."""

import errno
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lastgood.errors import UsageError, suggest
from lastgood.resilience.checks.formats import FORMATS, UNKNOWN, Format
from lastgood.resilience.checks.records import Content, json_documents
from lastgood.resilience.checks.source import CHUNK, Source
from lastgood.resilience.errors.verdict import Transient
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
        # As they may be written in lastgood.toml.
        object.__setattr__(self, "min_bytes", Size.parse(self.min_bytes))
        if isinstance(self.columns, str):
            object.__setattr__(self, "columns", (self.columns,))
        if self.format and _suffix(self.format) not in FORMATS:
            raise UsageError(f"validate.format cannot be {self.format!r}.{suggest(self.format, FORMATS)}")
        if self.schema is not None:
            from lastgood.resilience.checks.schema import check_schema

            check_schema(self.schema)

    @property
    def phrases(self) -> tuple[str, ...]:
        return (self.contains,) if isinstance(self.contains, str) else tuple(self.contains)


@dataclass(frozen=True)
class Checked:
    size: int
    records: int | None  # None where the format has no records to count


def validate(path: Path, rules: Rules = Rules(), records: int | None = None) -> Checked:
    """Check a file, or each file of a folder. `records` is the job's own count, and overrides ours."""
    folder = path.is_dir()
    if not folder and not path.is_file():
        raise Invalid("the output is not a regular file" if path.exists() else "the output does not exist")
    size, rows, counts, missing = 0, 0, [], set(rules.phrases)
    for file in _files(path) if folder else [path]:
        name = f"the output's {file.relative_to(path)}" if folder else "the output"
        source = Source(file)
        kind = FORMATS.get(_suffix(rules.format or source.suffix), UNKNOWN)
        with _reading(name, source, kind):
            content = _check(name, source, kind, rules, folder)
            missing = _lacking(source, missing)
            if rules.min_rows and records is None:
                rows += _rows(source, kind, content, folder)
        size += file.stat().st_size
        counts.append(content.records)
    if folder and not size and not rules.allow_empty:
        raise Invalid("the output folder holds only empty files" if counts else "the output folder is empty")
    if size < rules.min_bytes:
        raise Invalid(f"the output has {size:,} bytes, and min_bytes is {rules.min_bytes:,}")
    if (rows := rows if records is None else records) < rules.min_rows:
        raise Invalid(f"the output has {count(rows, 'row')}, and min_rows is {rules.min_rows:,}")
    if missing:
        raise Invalid(f"the output does not contain {', '.join(map(repr, sorted(missing)))}")
    if records is None:
        records = sum(filter(None, counts)) or (None if None in counts else 0)
    return Checked(size, records)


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


def _suffix(text: str) -> str:
    return text.lower().lstrip(".")


@contextmanager
def _reading(name: str, source: Source, kind: Format) -> Iterator[None]:
    """Each parser and decompressor has its own exceptions; all of them mean a broken file."""
    try:
        yield
    except (Invalid, UsageError, MemoryError, ImportError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise  # the disk's fault, not the file's
        from lastgood.resilience.checks.tabular import Malformed

        detail = (
            " ".join(str(error).replace(f' in "{source.path}",', " at").split())[:300] or type(error).__name__
        )
        if isinstance(error, Malformed):
            raise Invalid(f"{name} {detail}") from None
        packing = f" in {source.path.suffix}" if source.compressor else ""
        raise Invalid(f"{name} is not whole {kind.name}{packing}: {detail}") from None


def _check(name: str, source: Source, kind: Format, rules: Rules, folder: bool) -> Content:
    # NULs are data in a disk image, and in text the trace of a crash.
    space = _SPACE + "\0" * kind.text
    if not any(chunk.strip(space) for chunk in source.chunks()):
        if rules.allow_empty or (folder and _may_be_empty(source.path)):
            return Content(0)
        inside = " once unpacked" if source.compressor else ""
        raise Invalid(f"{name} is {'blank' if source.head else 'empty'}{inside}")
    if not "".join([*rules.columns, *rules.phrases]).isascii() or not repr(rules.schema).isascii():
        from lastgood.resilience.checks.tabular import encoding_of

        with source.binary() as file:
            source.encoding = encoding_of(file)
    content = kind.check(source) or Content()
    if source.compressor and not kind.reads_all:
        _ = source.tail
    # A folder's rules for records pass over the README or the picture that lies among the tables.
    if rules.columns and not (folder and content.records is None and kind.name != "Parquet"):
        _columns(name, kind, content, rules.columns)
    if rules.schema is not None and (kind.documents or not folder):
        from lastgood.resilience.checks.schema import complaint

        documents = (kind.documents or json_documents)(source)
        if fault := complaint(rules.schema, documents, cells=kind.name in ("CSV", "TSV")):
            raise Invalid(f"{name} does not match the schema at {fault}")
    return content


def _may_be_empty(file: Path) -> bool:
    """Markers such as _SUCCESS and .gitkeep, and a log with nothing to say."""
    return file.name.startswith((".", "_")) or file.suffix.lower() in ("", ".log", ".err", ".lock", ".done")


def _columns(name: str, kind: Format, content: Content, wanted: Sequence[str]) -> None:
    from lastgood.resilience.checks.tabular import column_key

    if content.records == 0 and not kind.name.endswith(("SV", "Parquet")):
        return  # no record, so none that lacks a column
    if content.columns is None:
        raise UsageError(f"validate.columns: {_unreadable(kind, 'columns')}")
    present = set(map(column_key, content.columns))
    if absent := [column for column in wanted if column_key(column) not in present]:
        has = ", ".join(content.columns[:20])[:300] or "none"
        raise Invalid(f"{name} lacks the column{'s' * (len(absent) > 1)} {', '.join(absent)}; it has {has}")


def _rows(source: Source, kind: Format, content: Content, folder: bool) -> int:
    if content.records is not None:
        return content.records
    if kind.name == "Parquet":
        raise UsageError(f"validate.min_rows: {_unreadable(kind, 'rows')}")
    if folder and (kind.name != "text" or source.suffix == "md"):
        return 0
    if content.entries is not None:
        return content.entries
    with source.text() as text:
        return sum(not line.isspace() for line in text)


def _unreadable(kind: Format, what: str) -> str:
    if kind.name == "Parquet":
        return f"reading a Parquet file's {what} needs pyarrow: pip install pyarrow"
    return (
        f'this {kind.name} file has no {what} to read. For a table under another suffix, set format = "csv".'
    )


def _lacking(source: Source, phrases: set[str]) -> set[str]:
    if not phrases:
        return phrases
    overlap, carried = max(map(len, phrases)), ""
    with source.text(None) as text:  # line ends read as \n, as they are typed in the configuration
        while phrases and (chunk := text.read(CHUNK)):
            window = carried + chunk
            phrases = {phrase for phrase in phrases if phrase not in window}
            carried = window[-overlap:] if overlap else ""
    return phrases
