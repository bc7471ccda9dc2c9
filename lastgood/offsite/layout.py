"""The keys in the store. Each state folder writes below a folder of its own, and only there.

FOLDER/archive/SERIES/NAME                 a version; with .folder.tar if it is a folder
FOLDER/about/SERIES/NAME.jsonl             its lines of the journal
FOLDER/results/SERIES/NAME.jsonl           the data that it was rendered from
FOLDER/ledger/NUMBER-TIME-RANDOM.tar.gz    the ledger and the journals
FOLDER/ledger/NUMBER-TIME-RANDOM.json      a label for that. Only this one is never encrypted.

A *head* is the key of one such copy of the ledger. The newest head says what the folder holds.
"""

import os
import re
from collections.abc import Iterable
from datetime import UTC, datetime

import msgspec
from msgspec import Struct

from lastgood.offsite.stores import Store

PACKED, SEALED = ".folder.tar", ".age"
_FOLDER = r"\d{8}-[0-9a-f]{8}"
_HEAD = re.compile(rf"({_FOLDER}/ledger/(\d{{9}})-(\d{{8}}T\d{{6}}Z)-[0-9a-f]{{8}})\.tar\.gz(?:\.age)?")


class Label(Struct, frozen=True):
    """Enough to choose between copies without opening them."""

    host: str = ""
    project: str = ""
    jobs: tuple[str, ...] = ()
    runs: int = 0
    continues: tuple[str, ...] = ()  # the heads, in other folders, that this history goes on from


class Found(Struct, frozen=True):
    """One state folder's copy."""

    folder: str
    heads: list[str]  # newest first
    label: Label


class Keys(Struct, frozen=True):
    folder: str
    sealed: bool

    def version(self, name: str, is_folder: bool) -> str:
        """`name` is SERIES/NAME."""
        return self._key(f"archive/{name}{PACKED if is_folder else ''}")

    def about(self, name: str) -> str:
        return self._key(f"about/{name}.jsonl")

    def results(self, name: str) -> str:
        return self._key(f"results/{name}.jsonl")

    def all_of(self, name: str) -> list[str]:
        """Every key that a version may have."""
        return [self.version(name, False), self.version(name, True), self.results(name), self.about(name)]

    def head_after(self, head: str, now: datetime) -> str:
        time = f"{now.astimezone(UTC):%Y%m%dT%H%M%SZ}"
        return self._key(f"ledger/{number_of(head) + 1:09}-{time}-{os.urandom(4).hex()}.tar.gz")

    def _key(self, rest: str) -> str:
        return f"{self.folder}/{rest}{SEALED if self.sealed else ''}"


def new_folder(now: datetime) -> str:
    return f"{now:%Y%m%d}-{os.urandom(4).hex()}"


def heads_among(keys: Iterable[str]) -> list[str]:
    """The copies of the ledger, newest first."""
    return sorted(filter(_HEAD.fullmatch, keys), reverse=True)


def number_of(head: str) -> int:
    return int(_parts(head)[2]) if head else 0


def time_of(head: str) -> datetime:
    return datetime.fromisoformat(_parts(head)[3])


def label_of(head: str) -> str:
    return f"{_parts(head)[1]}.json"


def _parts(head: str) -> re.Match[str]:
    found = _HEAD.fullmatch(head)
    assert found
    return found


def survey(store: Store) -> list[Found]:
    """Every copy in the store that has a ledger, the last written first."""
    found = []
    for folder in store.folders():
        if re.fullmatch(_FOLDER, folder) and (heads := heads_among(store.sizes(f"{folder}/ledger"))):
            found.append(Found(folder, heads, _label(store, heads[0])))
    return sorted(found, key=lambda copy: time_of(copy.heads[0]), reverse=True)


def candidates(found: list[Found], jobs: Iterable[str]) -> list[Found]:
    """The copies that may be this project's latest: they share a job with it, and no other continues them."""
    continued = {head for copy in found for head in copy.label.continues}
    own = set(jobs)
    latest = [copy for copy in found if copy.heads[0] not in continued]
    return [copy for copy in latest if not copy.label.jobs or own.intersection(copy.label.jobs)]


def _label(store: Store, head: str) -> Label:
    try:
        return msgspec.json.decode(b"".join(store.blocks(label_of(head))), type=Label)
    except (FileNotFoundError, msgspec.DecodeError):
        return Label()
