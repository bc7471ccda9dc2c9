"""What explains a series' archive folder with no ledger: one JSON line for each thing that happened."""

import datetime as dt
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from lastgood.storage import content
from lastgood.storage.ledger.rows import Acceptance, Origin
from lastgood.storage.parts import Layout


class Archived(Struct, frozen=True, tag="archived", tag_field="what"):
    version: str  # its name in the folder
    job: str
    slot: datetime
    date: dt.date
    output: str | None
    mode: str
    origin: Origin
    valid: bool
    records: int | None
    layout: Layout | None
    item: dict[str, Any] | None = None  # a member's fields


class Accepted(Struct, frozen=True, tag="accepted", tag_field="what"):
    version: str
    event: Acceptance
    slot: datetime
    output: str


class Started(Struct, frozen=True, tag="started", tag_field="what"):
    """Of a `once` job."""

    slot: datetime
    date: dt.date
    work: str  # a digest of what the job does, by which it is known after a change of name
    output: str | None


Entry = Archived | Accepted | Started
_DECODER = msgspec.json.Decoder(Entry)


class Journal:
    def __init__(self, file: Path) -> None:
        self._file = file

    def add(self, entry: Entry, flush: bool = False) -> None:
        """The ledger has it too, so as a rule it is not flushed."""
        content.make_folder(self._file.parent)
        with self._file.open("ab") as file:
            # The first newline ends whatever a full disk or a crash cut short.
            file.write(b"\n" * (file.tell() > 0) + msgspec.json.encode(entry))
        if flush:
            content.sync(self._file)
            content.sync(self._file.parent)

    def length(self) -> int:
        """In lines."""
        try:
            return self._file.read_bytes().count(b"\n") + 1
        except FileNotFoundError:
            return 0

    def entries(self) -> Sequence[Entry]:
        """Oldest first."""
        signature = content.signature(self._file)
        return _read(self._file, signature) if signature else ()

    def rewrite(self, entries: Sequence[Entry], scratch: Path) -> None:
        content.make_folder(self._file.parent)
        new = scratch / self._file.name
        new.write_bytes(b"\n".join(map(msgspec.json.encode, entries)))
        content.sync(new)
        new.replace(self._file)


@lru_cache(maxsize=64)
def _read(file: Path, signature: str) -> Sequence[Entry]:
    entries = []
    for line in file.read_bytes().splitlines():
        with suppress(msgspec.DecodeError):
            entries.append(_DECODER.decode(line))
    return entries
