"""The check for pg_dump's custom and directory formats. It follows their framing, as pg_restore does."""

from pathlib import Path
from typing import BinaryIO, NamedTuple

from lastgood.resilience.checks.source import CHUNK, Source

CONTENTS = "toc.dat"  # the table of contents of a directory dump
_KNOWN = range(12, 17)  # minor versions of the format: PostgreSQL 9.0 to 18
_CUSTOM = 1
_NO_DATA = 3  # the state of an entry that has no block
_TABLE, _LARGE_OBJECTS = 1, 3  # kinds of block


class _Entry(NamedTuple):
    id: int
    name: str
    copied: bool  # its data is in COPY's form, which has an end marker
    has_data: bool
    file: str  # in a directory dump


class _Reader:
    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.minor, _, self.int_size, self.offset_size, self.format = self.take(11)[6:]

    def take(self, size: int) -> bytes:
        taken = self.file.read(size)
        if len(taken) < size:
            raise ValueError("its end is missing")
        return taken

    def number(self) -> int:
        raw = self.take(1 + self.int_size)
        if raw[0] > 1:
            raise ValueError("it is damaged, or has other output mixed into it")
        value = int.from_bytes(raw[1:], "little")
        return -value if raw[0] else value

    def skip(self, size: int) -> None:
        while size > 0:
            size -= len(self.take(min(size, CHUNK)))

    def text(self) -> str | None:
        """The start of a string, or None for a null."""
        size = self.number()
        if size < 0:
            return None
        start = self.take(min(size, 256))
        self.skip(size - len(start))
        return start.decode(errors="replace")

    def skip_texts(self, count: int) -> None:
        for _ in range(count):
            self.text()

    def skip_data(self) -> None:
        while size := self.number():
            self.skip(size)


def check(source: Source) -> None:
    if b"\r\n" in source.head and source.head.count(b"\n") == source.head.count(b"\r\n"):
        raise ValueError("its line ends were rewritten, as a terminal does: drop -t from docker exec or ssh")
    with source.binary() as file:
        reader = _Reader(file)
        if reader.minor not in _KNOWN:
            return
        _skip_header(reader)
        entries = [_entry(reader) for _ in range(reader.number())]
        entries = [entry for entry in entries if entry.has_data]
        if reader.format == _CUSTOM:
            _check_blocks(reader, entries)
        elif source.path.name == CONTENTS:
            for entry in entries:
                _check_file(source.path.parent, entry.file, entry.copied)


def is_directory_dump(folder: Path) -> bool:
    contents = folder / CONTENTS
    if not contents.is_file():
        return False
    with contents.open("rb") as file:
        return file.read(5) == b"PGDMP"


def _skip_header(reader: _Reader) -> None:
    reader.take(1 if reader.minor >= 15 else 1 + reader.int_size)  # the compression
    reader.take(7 * (1 + reader.int_size))  # the time
    reader.skip_texts(3)  # the database, and the versions of server and client


def _entry(reader: _Reader) -> _Entry:
    id = reader.number()
    reader.number()  # whether it had a dumper
    reader.skip_texts(2)  # its catalogue's OID, and its own
    name = reader.text() or ""
    reader.text()  # its kind
    reader.number()  # its section
    reader.skip_texts(2)  # CREATE and DROP
    copied = bool(reader.text())
    reader.skip_texts(3 if reader.minor >= 14 else 2)  # schema, tablespace, access method
    if reader.minor >= 16:
        reader.number()  # the kind of relation
    reader.skip_texts(2)  # owner, WITH OIDS
    while reader.text() is not None:  # what it depends on
        pass
    if reader.format == _CUSTOM:
        return _Entry(id, name, copied, reader.take(1 + reader.offset_size)[0] != _NO_DATA, "")
    file = reader.text() or ""
    return _Entry(id, name, copied, bool(file), file)


def _check_blocks(reader: _Reader, entries: list[_Entry]) -> None:
    awaited = {entry.id: entry.name for entry in entries}
    while kind := reader.file.read(1):
        if kind[0] not in (_TABLE, _LARGE_OBJECTS):
            raise ValueError("it is damaged, or has other output mixed into it")
        awaited.pop(reader.number(), None)
        if kind[0] == _TABLE:
            reader.skip_data()
        else:
            while reader.number():  # each object's OID
                reader.skip_data()
    if awaited:
        raise ValueError(f"it ends before the data of {next(iter(awaited.values()))}")


def _check_file(folder: Path, name: str, copied: bool) -> None:
    """A compressed file's checksum is proved in its turn, as for any file of a folder."""
    named = (folder / (Path(name).name + suffix) for suffix in ("", ".gz", ".zst", ".lz4"))
    path = next((path for path in named if path.is_file()), None)
    if path is None:
        raise ValueError(f"it lists {name}, which is missing")
    end = Source(path, compression="").tail
    if not end and name.startswith("blob_"):
        whole = path.suffix != ".gz"  # for an empty large object, only gzip writes a frame
    elif path.suffix == ".lz4":
        whole = end.endswith(bytes(4))  # the frame's end mark
    elif path.suffix in (".gz", ".zst"):
        whole = bool(end)
    else:
        whole = not copied or end.rstrip().endswith(b"\\.")
    if not whole:
        raise ValueError(f"{path.name} is cut short")
    if name.endswith(".toc") and path.suffix != ".lz4":
        with Source(path).text() as listing:
            for line in listing:
                _check_file(folder, line.partition(" ")[2].strip(), copied=False)
