"""A run's destination: keeping what is there safe, and putting a version in its place."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, update

from lastgood.resilience.errors.verdict import Fatal
from lastgood.runner import versions
from lastgood.runner.claim import Claim
from lastgood.storage import content, databases
from lastgood.storage.archive import Stored
from lastgood.storage.ledger import schema
from lastgood.storage.ledger.connection import Record

Examine = Callable[
    [Path], tuple[str | None, dict[str, Any]]
]  # a file -> what is wrong with it, and its notes


class Destination:
    def __init__(self, claim: Claim, output: str, examine: Examine) -> None:
        self.claim, self.project, self.output, self.examine = claim, claim.project, output, examine
        self.path = self.project.config.path(output)
        self.archive = self.project.archive(claim.run.job)
        self.safe: str | None = None  # the signature of content that is known to be in the archive
        self.holds_own = False  # that content is this run's version

    def changed(self) -> bool:
        return content.signature(self.path) != self.safe

    def standing(self) -> Record | None:
        return versions.standing(self.project, self.claim.run.job, self.output)

    def safeguard(self) -> Record | None:
        """Archive what is there, unless it already is. Returns the version, if lastgood did not write it."""
        databases.make_whole(self.path)
        project, signature = self.project, content.signature(self.path)
        if signature and signature == self.safe:
            return None
        standing, self.holds_own = self.standing(), False
        if signature is None:
            if standing:
                self.claim.change(lambda db: versions.vacate(db, standing.job, self.output))
            self.safe = None
            return None
        if self.path.is_dir() != self.output.endswith("/"):
            hint = (
                "a folder: end `output` with /" if self.path.is_dir() else "a file, and `output` ends with /"
            )
            raise Fatal(f"{self.output} is {hint}", reason="config")
        found, version = None, standing and versions.get(project, standing.version)
        unread = standing and version and standing.signature == signature and version.size > content.SMALL
        if not standing or not (unread or content.digest(self.path)[0] == standing.sha256):
            found = self._found(standing, signature)
        elif not (version and versions.seems_intact(project, version)):
            self._archive_again(standing, version, signature)
        self.safe = signature
        return found

    def snapshot(self) -> Path:
        """A private copy of what is there."""
        content.remove(copy := self.claim.folder("found") / self.path.name)
        return content.copy(self.path, copy)

    def record(self, db: Connection, stored: Stored, **facts: Any) -> Record:
        run = self.claim.run
        known = {"job": run.job, "output": self.output, "slot": run.slot, "created_at": self.project.now()}
        return versions.record(db, **{**known, **vars(stored), **facts})

    def _found(self, standing: Record | None, signature: str) -> Record:
        fault, notes = self.examine(copy := self.snapshot())
        stored, now = self.archive.add(copy, self.project.now(), notes.get("digests")), self.project.now()
        slot = min(standing.slot, now) if standing else self.claim.run.slot

        def change(db: Connection) -> Record:
            facts = {"valid": fault is None, "records": notes.get("records"), "slot": slot}
            version = self.record(db, stored, origin="found", **facts)
            versions.accept(db, version, "found", self.output, slot)
            versions.place(db, version, self.output, slot, signature, now)
            return version

        version = self.claim.change(change)
        self.claim.log.event("found_archived", output=self.output, version=version.id, message=fault)
        return version

    def _archive_again(self, standing: Record, old: Record | None, signature: str) -> None:
        """Its archived copy was pruned, deleted or damaged."""
        stored = self.archive.add(self.snapshot(), self.project.now())

        def change(db: Connection) -> None:
            if old:
                db.execute(update(schema.versions).where(schema.versions.c.id == old.id).values(vars(stored)))
            else:
                version = self.record(db, stored, origin="backfill", valid=True, slot=standing.slot)
                versions.accept(db, version, "published", self.output, standing.slot)
                versions.place(db, version, self.output, standing.slot, signature, standing.since)

        self.claim.change(change)
        if old:
            self.archive.remove(old.name, self.claim.folder())

    def recognise(self, version: Record) -> bool:
        """Whether this run's version is there already: written in place, or renamed before a crash."""
        signature = content.signature(self.path)
        self.holds_own = bool(signature) and content.digest(self.path)[0] == version.sha256
        self.safe = signature if self.holds_own else None
        return self.holds_own

    def sync(self) -> None:
        """For content that the job wrote, or a process that died before it could flush it."""
        if self.path.exists():
            content.sync_all(self.path)
            content.sync(self.path.resolve().parent)

    def replace(self, version: Record | None) -> bool:
        """Put a version there, or nothing. False, with nothing done, if what is there changed meanwhile."""
        replacement = self.claim.replacement(self.path)
        try:
            replacement.prepare(versions.path(self.project, version) if version else None)
            # Asked after the copy exists: whoever takes the run over later removes it, and the rename fails.
            self.claim.change(lambda db: None)
            databases.make_whole(self.path)
            if self.changed():
                return False
            replacement.commit()
            if replacement.copy.is_dir() and content.signature(replacement.copy) != self.safe:
                stored = self.archive.add(
                    content.copy(replacement.copy, self.claim.folder() / "late"), self.project.now()
                )
                self.claim.change(lambda db: self.record(db, stored, origin="rolled_back", valid=False))
        finally:
            with suppress(OSError):
                replacement.discard()
        self.safe = replacement.signature
        return True

    def roll_back(self) -> None:
        """Undo what an in-place job did. What it wrote is kept."""
        claim = self.claim
        while claim.run.dirty:
            databases.make_whole(self.path)
            standing, signature = self.standing(), content.signature(self.path)
            base = standing and versions.get(self.project, standing.version)
            if (signature and content.digest(self.path)[0]) == (standing and standing.sha256):
                self.sync()
                break
            if standing and not (base and self.archive.intact(base.name, base.sha256)):
                claim.log.event("version_damaged", "error", version=standing.version)
                break  # there is nothing whole to put back
            if signature and signature != self.safe:
                stored = self.archive.add(self.snapshot(), self.project.now())
                facts = {"origin": "rolled_back", "valid": False, "run": claim.run.id}
                kept = claim.change(lambda db: self.record(db, stored, **facts))  # noqa: B023
                claim.rejected = f"archive/{kept.job}/{kept.name}"
            self.safe = signature
            if self.replace(base):
                claim.log.event("rolled_back", output=self.output, kept=claim.rejected)
                break
        if claim.run.dirty:
            self.holds_own = False
            claim.set(dirty=False)
