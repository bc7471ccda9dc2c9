"""A run's destination: keeping what is there safe, and putting a version in its place."""

from datetime import datetime

from lastgood.runner import archives
from lastgood.runner.claim import Claim
from lastgood.runner.validation import Checked, examine
from lastgood.storage import content
from lastgood.storage.archive import Stored
from lastgood.storage.destinations import Stamp
from lastgood.storage.ledger import history, standing, versions
from lastgood.storage.ledger.connection import Transaction
from lastgood.storage.ledger.rows import Origin, StandingRow, Version, VersionRow
from lastgood.storage.ledger.versions import NewVersion
from lastgood.storage.safeguard import Safeguard


class Target(Safeguard):
    def __init__(self, claim: Claim, output: str) -> None:
        project = claim.project
        super().__init__(
            project.destination(output), project.archive(claim.run.series), claim.lease, project.now
        )
        self.output = output
        self._claim, self._project = claim, project
        self._there: int | None = None  # the run's own version, if that is what `safe` stands for

    def standing(self) -> StandingRow | None:
        return standing.at(self._project.ledger, self._claim.run.series, self.output)

    def put(self, version: Version) -> bool:
        """False, with nothing done, if what is there has changed since it was safeguarded."""
        if self._there == version.id:
            self.destination.flush()
            return True
        return self.replace(archives.path(self._project, version))

    def note_there(self, version: Version, stamp: Stamp) -> None:
        """The job wrote this version straight to the destination."""
        self._safe, self._there = stamp, version.id

    def recognise(self, version: Version) -> bool:
        """Whether the version is there already: written in place, or renamed before a crash."""
        stamp = self.destination.stamp()
        if stamp and self.destination.sha256() == version.sha256:
            self.note_there(version, stamp)
            return True
        self._safe = self._there = None
        return False

    def set_aside(self) -> VersionRow | None:
        """Archive what a failed or held job left there, unless that has been done."""
        stamp, kept = self.destination.stamp(), None
        if stamp and stamp != self._safe:
            stored = self.archive.add(self.snapshot(), self._now())
            new = self._new("rolled_back", valid=False, run=self._claim.run.id)
            kept = self._claim.transact(lambda db: versions.add(db, stored, new))
        self._safe, self._there = stamp, None
        return kept

    def _account_for(self, stamp: Stamp | None) -> None:
        self._there = None
        stands = self.standing()
        if stamp is None:
            if stands:
                self._claim.transact(lambda db: standing.vacate(db, stands.series, self.output))
            return
        self.destination.require_kind()
        version = versions.get(self._project.ledger, stands.version) if stands else None
        if stands is None or not self._is_as_left(stands, version, stamp):
            self._archive_found(stands, stamp)
        elif version is None or not archives.seems_intact(self._project, version):
            self._archive_again(stands, version, stamp)

    def _is_as_left(self, stands: StandingRow, version: Version | None, stamp: Stamp) -> bool:
        if stamp == stands.signature and version and version.size > content.SMALL:
            return True
        return self.destination.sha256() == stands.sha256

    def _archive_found(self, stands: StandingRow | None, stamp: Stamp) -> None:
        """Someone else wrote it. It takes the slot of what it replaced."""
        claim, copy = self._claim, self.snapshot()
        examined = examine(claim, copy)
        slot = min(stands.slot, self._now()) if stands else claim.run.slot
        if isinstance(examined, Checked):
            stored, fault = self.archive.add(copy, self._now(), examined.digests), None
            new = self._new("found", valid=True, slot=slot, records=examined.notes.records)
        else:
            stored, fault = self.archive.add(copy, self._now()), examined.message
            new = self._new("found", valid=False, slot=slot)

        def change(db: Transaction) -> VersionRow:
            version = versions.add(db, stored, new)
            history.accept(db, version, "found", self.output, slot)
            standing.place(db, version, self.output, slot, stamp, new.created_at)
            return version

        claim.log.event(
            "found_archived", output=self.output, version=claim.transact(change).id, message=fault
        )

    def _archive_again(self, stands: StandingRow, old: Version | None, stamp: Stamp) -> None:
        """Its archived copy was pruned, deleted or damaged."""
        stored = self.archive.add(self.snapshot(), self._now())
        if old:
            self._claim.transact(lambda db: versions.relocate(db, old.id, stored))
            self.archive.remove(old.name, self._lease.folder())
            return

        def change(db: Transaction) -> None:
            version = versions.add(db, stored, self._new("backfill", valid=True, slot=stands.slot))
            history.accept(db, version, "published", self.output, stands.slot)
            standing.place(db, version, self.output, stands.slot, stamp, stands.since)

        self._claim.transact(change)

    def _confirm(self) -> None:
        self._claim.confirm()

    def _record_displaced(self, stored: Stored) -> None:
        self._claim.transact(lambda db: versions.add(db, stored, self._new("rolled_back", valid=False)))

    def _new(
        self,
        origin: Origin,
        valid: bool,
        slot: datetime | None = None,
        run: int | None = None,
        records: int | None = None,
    ) -> NewVersion:
        own = self._claim.run
        return NewVersion(own.series, origin, valid, slot or own.slot, self._now(), self.output, run, records)
