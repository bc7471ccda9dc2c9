"""`append`: the job makes one night's piece, which is added so that no night is lost or there twice."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from lastgood.resilience.checks.validate import Rules, validate
from lastgood.resilience.suffixes import meaning
from lastgood.runner import archives, staging
from lastgood.runner.modes.mode import Candidate, Workspace
from lastgood.runner.modes.replace import Replace
from lastgood.runner.validation import keeping_rejected
from lastgood.storage.ledger import history, standing, versions
from lastgood.storage.ledger.rows import ListedVersion, Notes, Version, VersionRow


class Append(Replace):
    def begin(self) -> Workspace:
        claim, previous = self.claim, self._previous()
        run = staging.stage(claim, self._staged_path(), previous.version)
        doubts = [
            f"version {number} is missing from the archive or damaged, so this one lacks its text"
            for number in previous.damaged
        ]
        if previous.version is None:
            doubts += self._unjoinable()
        else:
            copy = run.previous or staging.private_copy(claim, previous.version, "previous")
            run = replace(run, previous=copy)
            if previous.version.origin == "found":
                doubts += self._drop_own_piece(previous.version, copy)
        return Workspace(run, Notes(doubts=tuple(doubts), base=self._base()))

    def collect(self, workspace: Workspace, notes: Notes) -> Candidate:
        piece = super().collect(workspace, notes)
        run = piece.run
        if not self.claim.job.validate.allow_empty:
            with keeping_rejected(self.claim, run.output):
                validate(run.output, Rules(format="binary"))  # it is not blank
        whole = self.claim.lease.folder("joined") / run.output.name
        offset = _join(run.previous, run.output, whole)
        notes = structs.replace(piece.notes, appended_at=offset, records=None)
        return Candidate(replace(run, output=whole), notes, run.output)

    def rebuild(self, version: VersionRow) -> Candidate | None:
        """Join the piece that the job made then to the file as it is now."""
        claim, offset = self.claim, version.notes.appended_at
        if offset is None or self._new_base(version) is None:
            return None
        workspace = self.begin()
        # An approval was for other bytes, so it lapses.
        claim.set(options=structs.replace(claim.run.options, may_publish=False))
        with (
            archives.path(claim.project, version).open("rb") as old,
            workspace.run.output.open("wb") as piece,
        ):
            old.seek(offset)
            shutil.copyfileobj(old, piece)
        why = (
            f"an earlier night was published meanwhile, so the part for {claim.run.date} now follows that one"
        )
        return self.collect(
            workspace, structs.replace(version.notes, doubts=(why,), base=workspace.notes.base)
        )

    def left_out(self, version: VersionRow, published: bool) -> str | None:
        project, run = self.claim.project, self.claim.run
        # Restoring it would drop every later night.
        advice = (
            f"If this night is missing there, copy it in from the end of {archives.path(project, version)}"
        )
        if not published:
            return f"{run.output} holds a newer slot's file and was left alone. {advice}"
        newest = standing.newest(project.ledger, run.series)
        if newest and archives.is_newer(project, newest, run.slot):
            return f"{newest.output} was made before it. {advice}"
        return None

    def builds_on(self, previous: VersionRow, known: Sequence[ListedVersion]) -> set[int]:
        return {previous.id, _before_edit(known, previous) or previous.id}

    def _unjoinable(self) -> list[str]:
        """A doubt, if what stands at the destination failed validation and is more than a blank file."""
        project, stands = self.claim.project, self.target.standing()
        lost = versions.get(project.ledger, stands.version) if stands else None
        if lost is None or lost.valid:
            return []
        with archives.path(project, lost).open("rb") as file:
            if not file.read(4096).strip():
                return []
        return [
            f"{self.target.output} is not valid, so nothing can be added to it, and this output would "
            f"replace it. It is kept as version {lost.id}: mend the file and rerun"
        ]

    def _drop_own_piece(self, edited: VersionRow, copy: Path) -> list[str]:
        """A rerun after a hand edit: the text holds this night's first piece, which must not stay twice."""
        project, run = self.claim.project, self.claim.run
        own = history.made_for(project.ledger, run.series, run.slot)
        if own is None and (other := history.publisher(project.ledger, self.target.output, run.slot)):
            return [f"the job {other} has added this night already, so it may now be in the file twice"]
        if own is None or edited.slot != own.slot:
            return []
        source = versions.get(
            project.ledger, _before_edit(versions.listing(project.ledger, run.series), edited)
        )
        if source is None:
            return []
        text = None
        if archives.seems_intact(project, source):
            whole = archives.path(project, source).read_bytes()
            text = without_piece(copy.read_bytes(), whole, source.notes.appended_at or 0)
        if text is None:
            return [
                "the file was edited after this night was added to it, so the night may now be in it twice"
            ]
        copy.write_bytes(text)
        return []


def _before_edit(listing: Sequence[ListedVersion], edited: Version) -> int | None:
    """The version that someone edited, if it is of the same slot."""
    made = (one for one in listing if one.slot == edited.slot and one.accepted and one.origin != "found")
    return next((one.id for one in made if one.id < edited.id), None)


def _join(previous: Path | None, piece: Path, target: Path) -> int:
    """Write the previous version and then the piece. Returns where the piece starts."""
    form, header = meaning(target), b""
    with target.open("w+b") as whole:
        if previous:
            with previous.open("rb") as old:
                header = old.readline(1_000_000)
                whole.write(header)
                shutil.copyfileobj(old, whole)
        if whole.tell() and form.newline:
            whole.seek(-1, 2)
            whole.write(b"" if whole.read(1) == b"\n" else b"\n")
        offset = whole.tell()
        with piece.open("rb") as new:
            if not (form.header and _bare(new.readline(1_000_000)) == _bare(header)):
                new.seek(0)
            shutil.copyfileobj(new, whole)
    return offset


def _bare(line: bytes) -> bytes:
    return line.removeprefix(b"\xef\xbb\xbf").strip()


def without_piece(edited: bytes, whole: bytes, start: int) -> bytes | None:
    """`edited` less the lines that `whole` has from `start` on. None unless it is clear which those are."""
    if edited == whole[:start] or not whole[start:]:
        return edited
    lines = whole[start:].removesuffix(b"\n")
    if not edited.startswith(whole[:start]):
        if len(_places(lines, whole)) > 1:  # an earlier night has the same lines
            return None
        start = 0
    if len(places := _places(lines, edited[start:])) != 1:
        return None
    at = start + places[0]
    return edited[:at] + edited[at + len(lines) + 1 :]


def _places(lines: bytes, text: bytes) -> list[int]:
    """The first two places where they stand as whole lines. Not by a pattern: a piece can be large."""
    lines, text = b"\n%s\n" % lines, b"\n%s\n" % text
    first = text.find(lines)
    return [at for at in (first, text.find(lines, first + len(lines) - 1)) if at >= 0]
