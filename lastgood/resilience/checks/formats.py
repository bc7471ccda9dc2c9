"""What it takes for a file to be whole, by format. A check returns what it saw, or raises."""

import re
from collections.abc import Callable
from importlib.util import find_spec
from typing import NamedTuple

from lastgood.resilience.checks import databases, delimited, markup, pgdump, records
from lastgood.resilience.checks.records import Content, Documents
from lastgood.resilience.checks.signatures import ARROW_STREAM
from lastgood.resilience.checks.source import CHUNK, Source
from lastgood.resilience.suffixes import Format

# How each kind of picture starts, and how it ends.
_PICTURES = {
    rb"\x89PNG": rb"IEND\xaeB`\x82",
    rb"\xff\xd8": rb"\xff\xd9.{0,256}\Z",
    rb"GIF8": rb"\x00;\s*\Z",
    rb"RIFF....WEBP|....ftyp": rb"",
}


class Check(NamedTuple):
    whole: Callable[[Source], Content | None]
    documents: Documents | None = None
    declared_encoding: Callable[[Source], str | None] = lambda source: None


def _nothing(source: Source) -> None:
    pass


def _html(source: Source) -> None:
    page = re.match(r"(?is)(<[!?][^>]*>\s*)*<html", source.opening)
    if page and not re.search(r"(?i)</(html|body)\s*>", source.closing):
        from lastgood.resilience.checks.pages import check_unclosed

        check_unclosed(source)


def _bounded(start: bytes, end: bytes) -> Callable[[Source], None]:
    """A check that a file has the marks with which its format starts and ends."""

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
    if source.compression or source.tail.endswith(b"PARE"):  # PARE: the footer is encrypted
        return None
    if not 0 < int.from_bytes(source.tail[-8:-4], "little") <= source.path.stat().st_size - 12:
        raise ValueError("its footer does not fit in the file")
    if find_spec("pyarrow") is None:
        return None
    from pyarrow import parquet

    with parquet.ParquetFile(source.path) as file:
        return Content(file.metadata.num_rows, tuple(file.schema_arrow.names))


def _arrow(source: Source) -> None:
    if source.head.startswith(ARROW_STREAM):
        _bounded(b"", re.escape(ARROW_STREAM) + rb"\0{4}\Z")(source)
    elif source.head.startswith(b"FEA1"):  # the first Feather format
        _bounded(b"", rb".{8}FEA1\Z")(source)
    else:
        _bounded(rb"ARROW1", rb".{12}ARROW1\Z")(source)


def _pg_dump(source: Source) -> None:
    if source.head.startswith(b"PGDMP"):
        pgdump.check(source)
    else:  # the suffix is given to plain dumps too
        databases.sql(source)


_XML = Check(markup.xml, declared_encoding=markup.xml_encoding)
_CHECKS = {
    Format.CSV: Check(delimited.csv, delimited.csv_documents),
    Format.TSV: Check(delimited.tsv, delimited.csv_documents),
    Format.JSON: Check(records.json, records.json_documents),
    Format.JSON_LINES: Check(records.json_lines, records.json_lines_documents),
    Format.YAML: Check(markup.yaml, markup.yaml_documents),
    Format.TOML: Check(markup.toml, markup.toml_documents),
    Format.XML: _XML,
    Format.SVG: _XML,
    Format.HTML: Check(_html),
    Format.SQL: Check(databases.sql),
    Format.TEXT: Check(databases.text),
    Format.MARKDOWN: Check(_nothing),
    Format.ZIP: Check(_zip),
    Format.TAR: Check(_tar),
    Format.PARQUET: Check(_parquet),
    Format.ARROW: Check(_arrow),
    Format.PG_DUMP: Check(_pg_dump),
    Format.SQLITE: Check(databases.sqlite),
    Format.PDF: Check(_bounded(rb".{0,1024}%PDF-", rb"%%EOF.{0,1024}\Z")),
    Format.PNG: Check(_picture),
    Format.JPEG: Check(_picture),
    Format.GIF: Check(_picture),
    Format.WEBP: Check(_picture),
    Format.UNCHECKED: Check(_nothing),
}


def check_of(format: Format) -> Check:
    return _CHECKS.get(format, Check(databases.any_dump))
