"""Decides what to check a file as: by its name, its neighbours in a folder, and then its content."""

from dataclasses import dataclass, replace
from pathlib import Path

from lastgood.resilience.checks import pgdump
from lastgood.resilience.checks.signatures import format_of, has_signature
from lastgood.resilience.checks.source import Malformed, Source
from lastgood.resilience.suffixes import Format, compression_by_name, meaning

# Names that people give to a backup of any kind, as in `pg_dump -Fc > shop.sql` or `tar czf site.tar`.
_LOOSE = (Format.UNKNOWN, Format.BYTES, Format.TEXT, Format.SQL, Format.SQLITE, Format.TAR, Format.PG_DUMP)
# Cameras and editors put more after a picture's end, under names of their own.
_PICTURES = (Format.JPEG, Format.GIF, Format.PNG, Format.WEBP)


@dataclass(frozen=True)
class Member:
    """The output, or one file of a folder output."""

    name: str  # as messages call it
    source: Source
    format: Format
    in_folder: bool
    as_is: bool = False  # only its compression is checked, and its content may be anything


def by_name(path: Path, name: str, asked: Format | None, in_folder: bool) -> Member:
    """`asked` is the format that the rules give, in place of the suffix's."""
    format = asked or meaning(path).format
    as_is = asked in (Format.TEXT, Format.UNCHECKED)
    if in_folder and _is_part(path):
        format, as_is = Format.UNCHECKED, True
    compression = compression_by_name(path) if as_is else None
    if not path.stat().st_size:
        compression = ""
    return Member(name, Source(path, compression=compression), format, in_folder, as_is)


def _is_part(path: Path) -> bool:
    """Whether a file is whole only with its neighbours: in a directory dump, or as `split` leaves it."""
    if {".dat", ".toc"} & set(path.suffixes) and pgdump.is_directory_dump(path.parent):
        return path.name != pgdump.CONTENTS
    if meaning(path).format is not Format.UNKNOWN or meaning(path).compression:
        return False
    for counters in (("aa", "ab"), ("00", "01"), ("01", "02")):
        first, second = (path.with_name(path.name[:-2] + counter) for counter in counters)
        if first.is_file() and second.is_file():
            return has_signature(first) and (first.stat().st_size % 512 == 0 or not has_signature(second))
    return False


def by_content(file: Member) -> Member:
    """Under a loose name a file is checked as what it is. Under any other it must be what the name says."""
    source = file.source
    if file.as_is:
        return file
    found = format_of(source.head)
    if file.format in _LOOSE:
        return replace(file, format=found) if found and found not in _PICTURES else file
    unannounced = source.compression and not source.meaning.compression
    if unannounced and file.format is not Format.HTML:  # a site may keep its pages packed, ready to send
        raise Malformed(f"is compressed, and its name does not end in {source.compression}")
    if found and file.format.text:
        raise Malformed(f"is not {file.format.title}: its content is that of a {found.suffixes[0]} file")
    return file


def may_be_empty(file: Path) -> bool:
    """Markers such as _SUCCESS and .gitkeep, and a log with nothing to say."""
    marker = file.suffix.lower() in ("", ".log", ".err", ".lock", ".done") or file.name.endswith("-wal")
    return marker or file.name.startswith((".", "_")) or _is_part(file)
