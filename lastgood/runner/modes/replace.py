"""The usual mode: the job writes to a staged path, and that replaces the destination whole."""

import re
from pathlib import Path

from lastgood.resilience.errors.verdict import Fatal, Transient
from lastgood.runner import archives, staging
from lastgood.runner.claim import Claim
from lastgood.runner.modes.mode import Candidate, Workspace
from lastgood.runner.target import Target
from lastgood.storage import content, databases
from lastgood.storage.ledger.rows import Notes, VersionRow


class Replace:
    adds_to_what_stands = False

    def __init__(self, claim: Claim, target: Target) -> None:
        self.claim, self.target = claim, target

    def safeguard(self) -> None:
        self.target.safeguard()

    def begin(self) -> Workspace:
        run = staging.stage(self.claim, self._staged_path(), self._previous().version)
        return Workspace(run, Notes(), run.output)

    def collect(self, workspace: Workspace, notes: Notes) -> Candidate:
        made = workspace.run.output
        self._finish_writing(made)
        if not made.exists() or (made.is_dir() and not any(made.iterdir())):
            self._refuse_straight_write()
        self._require_made(made, "$LASTGOOD_OUTPUT" if self.claim.job.command else "run.output")
        content.unshare(made)
        rewrites = re.search(r"\{[{%][^}]*\bprevious\b", f"{self.claim.job.system} {self.claim.job.prompt}")
        return Candidate(
            workspace.run,
            workspace.notes | notes,
            made,
            replaces=workspace.run.previous if rewrites else None,
        )

    def rebuild(self, version: VersionRow) -> Candidate | None:
        return None

    def lacks(self, version: VersionRow) -> int | None:
        return None

    def needed(self) -> set[int]:
        return set()

    def undo(self) -> str | None:
        return None

    def left_out(self, version: VersionRow, published: bool) -> str | None:
        if published:
            return None
        if not self.claim.run.counts:
            where = archives.path(self.claim.project, version)
            return f"It had other parameters, so {self.target.output} was left alone. It made: {where}"
        return (
            f"{self.target.output} holds a newer slot's file and was left alone. "
            f"To publish this one: lastgood restore {version.series} {version.id}"
        )

    # The rest serves the other modes too.

    def _previous(self) -> staging.Previous:
        if self.claim.seen is None:
            self.claim.watch_for_edits()
        return staging.previous(self.claim)

    def _staged_path(self) -> Path:
        staged = self.claim.lease.folder("output") / self.target.destination.name
        if self.claim.job.folder_output:
            staged.mkdir()
        return staged

    def _finish_writing(self, made: Path) -> None:
        content.require_room(made.parent)  # many programs take no notice when a write fails
        databases.make_whole(made)

    def _refuse_straight_write(self) -> None:
        if self.target.changed():
            self.target.safeguard()
            raise Fatal(
                f"the job wrote straight to {self.target.output}. Have it write to $LASTGOOD_OUTPUT "
                "(run.output), or set in_place = true. The last good version is in the archive",
                reason="wrote_destination",
            )

    def _require_made(self, made: Path, place: str) -> None:
        if not made.exists():
            raise Transient(f"the job wrote nothing to {place}", reason="no_output")
        if made.is_dir() != self.claim.job.folder_output:
            what = "folder" if made.is_dir() else "file"
            raise Fatal(f"the job made a {what}, unlike {self.target.output}", reason="config")
