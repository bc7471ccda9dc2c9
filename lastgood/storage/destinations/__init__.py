"""Where an output is published. Each kind of place is one module behind these protocols."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from lastgood.storage.lease import Lease

Stamp = str  # changes whenever the content may have, and costs no reading of it


class Committed(Struct, frozen=True):
    stamp: Stamp | None  # None if nothing is there, or if someone has edited it already
    displaced: Path | None = None  # what someone wrote after the last look, if the swap took that away


class Prepared(Protocol):
    """New content that is ready to go in. There are two steps, since the claim is checked between them."""

    def commit(self, expected: Stamp | None) -> Committed | None:
        """Put it there in one step, durably. None, with nothing done, unless `expected` is what is there."""


class Destination(Protocol):
    @property
    def name(self) -> str:
        """The last part of its path, whose suffix tells the format."""

    def stamp(self) -> Stamp | None:
        """None if nothing is there."""

    def sha256(self) -> str | None:
        """None if nothing is there."""

    def make_whole(self) -> None:
        """Have all that was written to it show in its stamp and in a copy."""

    def require_kind(self) -> None:
        """Raise Fatal if a folder is where a file should be, or the reverse."""

    def copy_out(self, folder: Path) -> Path: ...

    def lend_modes(self, staged: Path) -> None:
        """Give a new version the permissions that it would get there, so that the archive remembers them."""

    def is_link(self) -> bool:
        """Whether someone has made it lead elsewhere."""

    def size(self) -> int | None:
        """Only 0, for empty, and None, for absent, need be exact."""

    def flush(self) -> None:
        """For content that a job wrote, or a process that died before it could flush it."""

    def prepare(self, source: Path | None, lease: Lease) -> AbstractContextManager[Prepared]:
        """With no source, the commit takes the content away. What this leaves goes with the lease."""

    def fence(self) -> None:
        """Clear what earlier holders of the lock prepared. If one is only frozen, its commit now fails."""
