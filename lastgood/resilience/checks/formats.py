"""What it takes for a file to be whole, by format. A check returns what it saw, or raises."""

import os
import re
from collections.abc import Callable
from importlib.util import find_spec
from typing import NamedTuple

from lastgood.resilience.checks import delimited, records
from lastgood.resilience.checks.records import Content, Documents
from lastgood.resilience.checks.source import CHUNK, Source
from lastgood.resilience.suffixes import Format

# How a dump starts, and the trailer that its tool writes last.
_DUMPS = (
    (r"(?m)^-- PostgreSQL database cluster dump\r?$", "-- PostgreSQL database cluster dump complete"),
    (r"(?m)^-- PostgreSQL database dump\r?$", "-- PostgreSQL database dump complete"),
    (r"(?m)^-- (MySQL|MariaDB) dump \d", "-- Dump completed"),
    (r"(?m)^PRAGMA foreign_keys=OFF;\r?\nBEGIN TRANSACTION;", "\nCOMMIT;"),
)
_PICTURES = {
    rb"\x89PNG": rb"IEND\xaeB`\x82",
    rb"\xff\xd8": rb"\xff\xd9.{0,256}\Z",
    rb"GIF8": rb"\x00;\s*\Z",
    rb"RIFF....WEBP|....ftyp": rb"",
}


class Check(NamedTuple):
    whole: Callable[[Source], Content | None]
    documents: Documents | None = None
    reads_all: bool = False  # or else a compressed file's checksum is still to be proved
    declared_encoding: Callable[[Source], str | None] = lambda source: None


def _nothing(source: Source) -> None:
    pass


def _anything(source: Source) -> None:
    """Database dumps go by many suffixes, so any file that starts like one must end like one."""
    for start, trailer in _DUMPS:
        if re.search(start, source.opening[:1000]):
            if trailer not in source.closing:
                raise ValueError(f"the dump lacks its closing {trailer.strip()!r}")
            return


def _html(source: Source) -> None:
    page = re.match(r"(?is)(<[!?][^>]*>\s*)*<html", source.opening)
    if page and not re.search(r"(?i)</(html|body)\s*>", source.closing):
        raise ValueError("it opens <html> and never closes it")


def _bounded(start: bytes, end: bytes) -> Callable[[Source], None]:
    def check(source: Source) -> None:
        if not re.match(start, source.head, re.DOTALL):
            raise ValueError(f"it starts with {source.head[:20]!r}")
        if not re.search(end, source.tail, re.DOTALL):
            raise ValueError("its end is missing")

    return check


def _picture(source: Source) -> None:
    """By its content, since a picture is often saved under another picture's suffix."""
    start = next((start for start in _PICTURES if re.match(start, source.head, re.DOTALL)), rb"\x89PNG")
    _bounded(start, _PICTURES[start])(source)


def _zip(source: Source) -> Content:
    import zipfile

    with source.binary() as file, zipfile.ZipFile(file) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        for member in members:
            # The checksum of an encrypted member, or of one packed by a rare method, cannot be proved here.
            if not member.flag_bits & 1 and member.compress_type in (0, 8, 12, 14):
                with archive.open(member) as content:
                    while content.read(CHUNK):
                        pass
    return Content(None if members else 0, entries=len(members))


def _tar(source: Source) -> Content:
    import tarfile

    count = 0
    with source.binary() as file, tarfile.open(fileobj=file, mode="r:") as archive:
        while member := archive.next():
            count += not member.isdir()
            archive.members.clear()  # type: ignore[attr-defined]  # tarfile would keep every header
        # tarfile takes an archive that stops between two members for a whole one.
        if file.tell() < archive.offset + 512 or file.read(512).strip(b"\0"):
            raise ValueError("its end is missing")
        while file.read(CHUNK):
            pass
    return Content(None if count else 0, entries=count)


def _parquet(source: Source) -> Content | None:
    _bounded(rb"PAR[1E]", rb".{8}PAR[1E]\Z")(source)
    if source.meaning.compression or source.tail.endswith(b"PARE"):  # PARE: the footer is encrypted
        return None
    if not 0 < int.from_bytes(source.tail[-8:-4], "little") <= source.path.stat().st_size - 12:
        raise ValueError("its footer does not fit in the file")
    if find_spec("pyarrow") is None:
        return None
    from pyarrow import parquet

    with parquet.ParquetFile(source.path) as file:
        return Content(file.metadata.num_rows, tuple(file.schema_arrow.names))


def _sqlite(source: Source) -> None:
    head = source.head
    if not head.startswith(b"SQLite format 3\0"):
        # .db names other formats too, and an encrypted database has no header, but it does have whole pages.
        if source.suffix != "db" and len(head) % 512:
            raise ValueError(f"it starts with {head[:40]!r}")
        return
    page = int.from_bytes(head[16:18])
    stated = (65536 if page == 1 else page) * int.from_bytes(head[28:32])
    with source.binary() as file:
        size = file.seek(0, os.SEEK_END)
    if size < 512 or (head[24:28] == head[92:96] and size < stated):
        raise ValueError(f"it has {size:,} of {stated:,} bytes")


_XML = Check(records.xml, reads_all=True, declared_encoding=records.xml_encoding)
_CHECKS = {
    Format.CSV: Check(delimited.csv, delimited.csv_documents, reads_all=True),
    Format.TSV: Check(delimited.tsv, delimited.csv_documents, reads_all=True),
    Format.JSON: Check(records.json, records.json_documents, reads_all=True),
    Format.JSON_LINES: Check(records.json_lines, records.json_lines_documents, reads_all=True),
    Format.YAML: Check(records.yaml, records.yaml_documents, reads_all=True),
    Format.TOML: Check(records.toml, records.toml_documents, reads_all=True),
    Format.XML: _XML,
    Format.SVG: _XML,
    Format.HTML: Check(_html),
    Format.TEXT: Check(_nothing),
    Format.MARKDOWN: Check(_nothing),
    Format.ZIP: Check(_zip),
    Format.TAR: Check(_tar, reads_all=True),
    Format.PARQUET: Check(_parquet),
    Format.SQLITE: Check(_sqlite),
    Format.PDF: Check(_bounded(rb".{0,1024}%PDF-", rb"%%EOF.{0,1024}\Z")),
    Format.PNG: Check(_picture),
    Format.JPEG: Check(_picture),
    Format.GIF: Check(_picture),
    Format.UNCHECKED: Check(_nothing),
}


def check_of(format: Format) -> Check:
    return _CHECKS.get(format, Check(_anything))
