"""`in_place`: the job writes to the destination itself, and a failure or a hold undoes that."""

from dataclasses import replace

from msgspec import UNSET

from lastgood.runner import archives, staging
from lastgood.runner.modes.mode import Candidate, Workspace
from lastgood.runner.modes.replace import Replace
from lastgood.storage import content
from lastgood.storage.ledger import history, versions
from lastgood.storage.ledger.rows import Notes, VersionRow


class InPlace(Replace):
    def safeguard(self) -> None:
        if self.claim.run.dirty and self.target.changed():
            # Someone edited what the job left. That is theirs, and is not rolled back.
            self.claim.set(dirty=False)
        self.target.safeguard()

    def begin(self) -> Workspace:
        claim = self.claim
        claim.watch_for_edits()  # each attempt starts from what is there, edits included
        claim.set(dirty=True)
        path = claim.project.config.path(self.target.output)
        run = staging.stage(claim, path, self._previous().version)
        content.make_folder(path if claim.job.folder_output else path.parent)
        return Workspace(run, Notes(base=self._base()))

    def collect(self, workspace: Workspace, notes: Notes) -> Candidate:
        destination, written = self.target.destination, workspace.run.output
        self._finish_writing(written)
        self._require_made(written, self.target.output)
        destination.flush()  # before its version is recorded, or a power cut would pass for an edit
        stamp = destination.stamp()
        copy = destination.copy_out(self.claim.lease.folder("output"))
        stands = self.target.standing()
        if stands and stands.sha256 == content.digest(copy)[0]:
            notes |= Notes(remark=f"The job wrote nothing new to {self.target.output}.")
        old = versions.get(self.claim.project.ledger, stands.version) if stands else None
        replaces = archives.path(self.claim.project, old) if old else None
        return Candidate(
            replace(workspace.run, output=copy),
            workspace.notes | notes,
            replaces=replaces,
            edited=bool(old and old.origin == "found"),
            stamp=stamp,
        )

    def lacks(self, version: VersionRow) -> int | None:
        """An earlier night that was published since the version was made, and that nobody was told of."""
        base = self._base()
        told = (version.notes.base, self.claim.run.options.base)
        return base if version.notes.base is not UNSET and base not in told else None

    def undo(self) -> str | None:
        if not self.claim.run.dirty:
            return None
        kept = self._roll_back()
        self.claim.set(dirty=False)
        return kept

    def _base(self) -> int | None:
        run = self.claim.run
        base = history.published_before(self.claim.project.ledger, run.series, run.slot)
        return base.id if base else None

    def _roll_back(self) -> str | None:
        claim, target, kept = self.claim, self.target, None
        while True:  # once more each time that the destination changes at the last moment
            target.destination.make_whole()
            stands = target.standing()
            if target.destination.sha256() == (stands.sha256 if stands else None):
                target.destination.flush()
                return kept
            good = archives.whole(claim.project, stands.version) if stands else None
            if stands and not good:
                claim.log.event("version_damaged", "error", version=stands.version)
                return kept  # there is nothing whole to put back
            if written := target.set_aside():
                kept = str(archives.path(claim.project, written).relative_to(claim.project.config.state))
            if target.replace(archives.path(claim.project, good) if good else None):
                claim.log.event("rolled_back", output=target.output, kept=kept)
                return kept
