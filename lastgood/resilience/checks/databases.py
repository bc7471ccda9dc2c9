"""The checks for SQL dumps and SQLite files."""

import os
import re
from contextlib import closing
from pathlib import Path

from lastgood.resilience.checks.source import CHUNK, Malformed, Source

THOROUGH_UP_TO = 256 * 2**20  # bytes of SQLite; past this, indexes are not compared with their tables
# How a dump starts, and the trailer that its tool writes last.
_DUMPS = (
    (r"(?m)^-- PostgreSQL database cluster dump\r?$", "-- PostgreSQL database cluster dump complete"),
    (r"(?m)^-- PostgreSQL database dump\r?$", "-- PostgreSQL database dump complete"),
    (r"(?m)^-- (MySQL|MariaDB) dump \d", "-- Dump completed"),
    (r"(?m)^PRAGMA foreign_keys=OFF;\r?\nBEGIN TRANSACTION;", "\nCOMMIT;"),
)
# What a dump's tool, or the program that started it, prints to stderr or to a terminal.
_TOOL_MESSAGE = (
    r"(?i)(\S*(dump|dumpall)(\.exe)?|mysql|psql|sudo|warning|notice|perl): |(enter )?password:"
    r"|defaulted container |unable to use a tty|pseudo-terminal will not"
)
_PACKED_DUMP = rb"[\n ](PGDMP\x01|\x1f\x8b\x08)"


def sql(source: Source) -> None:
    if re.match(_TOOL_MESSAGE, source.opening):
        raise _stray(source)
    any_dump(source)


def any_dump(source: Source) -> None:
    """Database dumps go by many suffixes, so any file that starts like one must end like one."""
    start = source.opening[:1000]
    trailer = next((trailer for header, trailer in _DUMPS if re.search(header, start)), None)
    if re.match(_TOOL_MESSAGE, start):
        later = any(re.search(header, source.opening) for header, _ in _DUMPS)
        if later or re.search(_PACKED_DUMP, source.head):
            raise _stray(source)
    if trailer and trailer not in source.closing:
        raise ValueError(f"the dump lacks its closing {trailer.strip()!r}")


def text(source: Source) -> None:
    """Notes may quote a dump, so only one that opens the file counts."""
    if source.opening.startswith(("--", "/*", "PRAGMA ")):
        any_dump(source)


def _stray(source: Source) -> Malformed:
    line = source.opening.partition("\n")[0].strip()[:120]
    return Malformed(f"starts with a message, so it cannot be restored; keep stderr out of it: {line!r}")


def sqlite(source: Source) -> None:
    head = source.head
    if not head.startswith(b"SQLite format 3\0"):
        # .db names other formats too, and an encrypted database has no header, but it does have whole pages.
        if source.suffix != "db" and len(head) % 512:
            raise ValueError(f"it starts with {head[:40]!r}")
        any_dump(source)
        return
    if _has_journal(source.path):
        return
    with source.binary() as file:
        size = file.seek(0, os.SEEK_END)
    stated = _stated_size(head)
    is_current = head[24:28] == head[92:96]  # otherwise an old SQLite wrote last, and left the size as it was
    if size < 512 or (is_current and size < stated):
        raise ValueError(f"it has {size:,} of {stated:,} bytes")
    if source.compression:
        _check_unpacked(source, size)
    else:
        _check_pages(source.path, head)


def _stated_size(head: bytes) -> int:
    page_size = int.from_bytes(head[16:18])
    if page_size == 1:  # the largest does not fit in two bytes
        page_size = 65536
    return page_size * int.from_bytes(head[28:32])


def _has_journal(path: Path) -> bool:
    """Such a file is whole only together with its journal, and SQLite would write to both to find out."""
    journals = (path.with_name(path.name + ending) for ending in ("-wal", "-journal"))
    return any(journal.is_file() and journal.stat().st_size for journal in journals)


def _check_unpacked(source: Source, size: int) -> None:
    import shutil
    import tempfile

    with tempfile.TemporaryDirectory(prefix="lastgood-") as folder:
        if shutil.disk_usage(folder).free < 2 * size:
            return  # a check must not fill the disk
        copy = Path(folder, "unpacked")
        with source.binary() as packed, copy.open("wb") as plain:
            shutil.copyfileobj(packed, plain, CHUNK)
        _check_pages(copy, source.head)


def _check_pages(path: Path, head: bytes) -> None:
    fault = _fault(path, "integrity_check" if path.stat().st_size <= THOROUGH_UP_TO else "quick_check")
    if not fault or ("malformed database schema" in fault and _from_newer_sqlite(head)):
        return
    fault = fault.removeprefix("*** in database main ***")
    raise ValueError(f"{fault}. Copy a database that is in use with sqlite3's .backup or VACUUM INTO")


def _fault(path: Path, pragma: str) -> str | None:
    import sqlite3

    # immutable: no lock is taken, and no -wal or -shm file appears beside the output.
    with closing(sqlite3.connect(path.absolute().as_uri() + "?immutable=1", uri=True)) as db:
        try:
            db.execute("PRAGMA ignore_check_constraints = ON")
            said: str = db.execute(f"PRAGMA {pragma}(1)").fetchone()[0]
        except sqlite3.OperationalError as error:
            if not str(error).startswith(("no such ", "unknown function")):
                raise
            # The application's own collation or function is missing here.
            return None if pragma == "quick_check" else _fault(path, "quick_check")
        except sqlite3.DatabaseError as error:
            return str(error)
    return None if said == "ok" else said


def _from_newer_sqlite(head: bytes) -> bool:
    """Its schema may then use words that this version does not know."""
    import sqlite3

    major, minor, _ = sqlite3.sqlite_version_info
    return int.from_bytes(head[96:100]) // 1000 > major * 1000 + minor
