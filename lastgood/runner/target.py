"""A run's destination: keeping what is there safe, and putting a version in its place."""

from datetime import datetime
from pathlib import Path

from msgspec import structs

from lastgood.runner import archives, downstream, origins
from lastgood.runner.claim import Claim
from lastgood.runner.validation import Checked, examine
from lastgood.storage import addresses, content, parts
from lastgood.storage.archive import Stored
from lastgood.storage.destinations import Stamp
from lastgood.storage.ledger import copies, gaps, history, standing, versions
from lastgood.storage.ledger.connection import Transaction
from lastgood.storage.ledger.gaps import Gap
from lastgood.storage.ledger.rows import Notes, Origin, StandingRow, Version, VersionRow
from lastgood.storage.ledger.versions import NewVersion
from lastgood.storage.safeguard import Safeguard


class Target(Safeguard):
    def __init__(self, claim: Claim, output: str, slot: datetime | None = None) -> None:
        """`slot` is that of a file which is found there with no history, if it is not the run's."""
        project = claim.project
        super().__init__(
            project.destination(output), project.archive(claim.run.series), claim.lease, project.now
        )
        self.output, self._slot = output, slot
        self._claim, self._project = claim, project
        self._there: int | None = None  # the run's own version, if that is what `safe` stands for

    def standing(self) -> StandingRow | None:
        return standing.at(self._project.ledger, self._claim.run.series, self.output)

    def put(self, version: Version) -> bool:
        """False, with nothing done, if what is there has changed since it was safeguarded."""
        if self._there == version.id:
            self.destination.flush()
            return True
        source = archives.path(self._project, version)
        model = None if self._safe else self._last_there()
        if model and model.exists() and model.stat().st_mode != source.stat().st_mode:
            source = content.copy(source, self._lease.folder("with-modes") / source.name)
            content.copy_modes(model, source)
        return self.replace(source)

    def lend_modes(self, staged: Path) -> None:
        """A file that was private stays so, even if it has been deleted meanwhile."""
        if self._safe:
            self.destination.lend_modes(staged)
        elif model := self._last_there():
            content.copy_modes(model, staged)

    def _last_there(self) -> Path | None:
        ledger, series = self._project.ledger, self._claim.run.series
        last = versions.get(
            ledger, max((entry.version for entry in history.at(ledger, series, self.output)), default=None)
        )
        return archives.place(self._project, last) if last else None

    def note_there(self, version: Version, stamp: Stamp) -> None:
        """The job wrote this version straight to the destination."""
        self._safe, self._there = stamp, version.id

    def recognise(self, version: Version) -> bool:
        """Whether the version is there already: written in place, or renamed before a crash."""
        try:
            stamp = self.destination.stamp()
            if stamp and self.destination.sha256() == version.sha256:
                self.note_there(version, stamp)
                return True
        except OSError:
            # A run waits out a store's outage, and its next try looks. A restore has none: recovery does.
            if not addresses.is_s3(self.output) or self._claim.run.trigger == "restore":
                raise
        self._safe = self._there = None
        return False

    def set_aside(self) -> VersionRow | None:
        """Archive what a failed or held job left there, unless that has been done."""
        stamp, kept = self.destination.stamp(), None
        if stamp and stamp != self._safe:
            stored = self.archive.add(self.snapshot(), self._now())
            new = self._new("rolled_back", valid=False, run=self._claim.run.id)
            kept = self._claim.transact(lambda db: versions.add(db, stored, new))
            origins.note_archived(self._project, kept)
        self._safe, self._there = stamp, None
        return kept

    def _account_for(self, stamp: Stamp | None) -> None:
        self._there = None
        stands = self.standing()
        if stamp is None:
            if stands:
                self._claim.transact(lambda db: self._vacate(db, stands))
            return
        self.destination.require_kind()
        if self._landed_unseen():
            return
        version = versions.get(self._project.ledger, stands.version) if stands else None
        if stands is None or not self._is_as_left(stands, version, stamp):
            if version and version.notes.layout:
                archives.path(self._project, version)  # the edit's nights are told by comparing with it
            self._archive_found(stands, stamp)
        elif version is None or not archives.seems_intact(self._project, version):
            self._archive_again(stands, version, stamp)

    def _landed_unseen(self) -> bool:
        """Whether the last try's write went through just before the store fell silent."""
        run = self._claim.run
        if not (run.failures and run.output == self.output and addresses.is_s3(self.output)):
            return False
        own = versions.get(self._project.ledger, run.version)
        if own is None or self.destination.sha256() != own.sha256:
            return False
        self._there = own.id
        return True

    def _vacate(self, db: Transaction, stands: StandingRow) -> None:
        """The run's own destination, or the job's newest, is a gap until something as new is there again."""
        run = self._claim.run
        is_missed = self.output == run.output or stands == standing.newest(db, run.series)
        standing.vacate(db, stands.series, self.output)
        is_noted = any(gap.kind == "undone" for gap in gaps.at(db, run.series, stands.slot))
        if is_missed and run.job in self._project.config.jobs and not is_noted:
            day, why = self._project.config.date_of(run.job, stands.slot), f"{self.output} was deleted"
            gaps.open_all(db, [Gap(run.series, stands.slot, "undone", day, self.output, False, why)])

    def _is_as_left(self, stands: StandingRow, version: Version | None, stamp: Stamp) -> bool:
        if stamp == stands.signature and version and version.size > content.SMALL:
            return True
        return self.destination.sha256() == stands.sha256

    def _archive_found(self, stands: StandingRow | None, stamp: Stamp) -> None:
        """Someone else wrote it. It takes the slot of what it replaced."""
        claim, project, copy = self._claim, self._project, self.snapshot()
        former = [] if stands else origins.former(project, claim.run.series)
        before = origins.precursor(project, project.ledger, self.output, former)
        slot = min(before.slot, self._now()) if before else self._slot or claim.run.slot
        new, fault, digests = self._new("found", valid=True, slot=slot), None, None
        examined = examine(claim, copy)
        if isinstance(examined, Checked):
            new, digests = structs.replace(new, records=examined.notes.records), examined.digests
        else:
            new, fault = structs.replace(new, valid=False), examined.message
        if before and before.layout and copy.is_file():
            layout = parts.after_edit(before.layout, before.file if before.file.is_file() else None, copy)
            new = structs.replace(new, notes=Notes(layout=layout))
        stored = self.archive.add(copy, self._now(), digests)

        def change(db: Transaction) -> VersionRow:
            version = versions.add(db, stored, new)
            downstream.accept(project, db, claim.run, version, "found", self.output, slot)
            standing.place(db, version, self.output, slot, stamp, new.created_at)
            return version

        version = claim.transact(change)
        origins.note_archived(project, version)
        origins.note_accepted(project, version, "found", slot, self.output)
        claim.log.event("found_archived", output=self.output, version=version.id, message=fault)

    def _archive_again(self, stands: StandingRow, old: Version | None, stamp: Stamp) -> None:
        """Its archived copy was pruned, deleted or damaged."""
        stored = self.archive.add(self.snapshot(), self._now())
        if old:
            self._claim.transact(lambda db: self._relocate(db, old, stored))
            self.archive.remove(old.name, self._lease.folder())
            return

        def change(db: Transaction) -> None:
            version = versions.add(db, stored, self._new("backfill", valid=True, slot=stands.slot))
            history.accept(db, version, "published", self.output, stands.slot)
            standing.place(db, version, self.output, stands.slot, stamp, stands.since)

        self._claim.transact(change)

    def _relocate(self, db: Transaction, old: Version, stored: Stored) -> None:
        versions.relocate(db, old.id, stored)
        if self._project.config.has_offsite:
            copies.note_pruned(db, [old])
            copies.change(db, mark="")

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
    ) -> NewVersion:
        own = self._claim.run
        return NewVersion(own.series, origin, valid, slot or own.slot, self._now(), self.output, run)
