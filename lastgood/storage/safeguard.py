"""Nothing at a destination is replaced before the archive has it. Needs no ledger."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from lastgood.storage import content
from lastgood.storage.archive import Archive, Stored, parse_name
from lastgood.storage.destinations import Destination, Stamp
from lastgood.storage.lease import Lease


class Safeguard:
    """A destination with its archive. The runner overrides the last three methods, to keep the ledger too."""

    def __init__(
        self, destination: Destination, archive: Archive, lease: Lease, now: Callable[[], datetime]
    ) -> None:
        self.destination, self.archive = destination, archive
        self._lease, self._now = lease, now
        self._safe: Stamp | None = None

    @property
    def safe(self) -> Stamp | None:
        """The stamp of what was last seen at the destination. The archive has that content."""
        return self._safe

    def changed(self) -> bool:
        return self.destination.stamp() != self._safe

    def safeguard(self) -> None:
        """Archive what is there, unless that has been done."""
        self.destination.make_whole()
        stamp = self.destination.stamp()
        if stamp is None or stamp != self._safe:
            self._account_for(stamp)
        self._safe = stamp

    def replace(self, source: Path | None) -> bool:
        """Put content there, or nothing. False, with nothing done, if what is there changed meanwhile."""
        with self.destination.prepare(source, self._lease) as prepared:
            # Asked once the copy exists: whoever takes over later removes it, and then the commit fails.
            self._confirm()
            committed = prepared.commit(self._safe)
            if committed is None:
                return False
            if committed.displaced:
                copy = content.copy(committed.displaced, self._lease.folder() / "late")
                self._record_displaced(self.archive.add(copy, self._now()))
        self._safe = committed.stamp
        return True

    def snapshot(self) -> Path:
        """A private copy of what is there."""
        return self.destination.copy_out(self._lease.folder("found"))

    def _account_for(self, stamp: Stamp | None) -> None:
        """See to it that the archive has what is there now."""
        sha256 = self.destination.sha256()
        if sha256 is None:
            return
        for newest in self.archive.names()[-1:]:
            if sha256.startswith(parse_name(newest)[1]) and self.archive.intact(newest, sha256):
                return
        self.archive.add(self.snapshot(), self._now())

    def _confirm(self) -> None:
        """Raise if the right to publish has been lost."""

    def _record_displaced(self, stored: Stored) -> None:
        """Someone wrote this into a folder just as it was swapped."""
