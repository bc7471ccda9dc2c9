"""`append`: the job makes one night's part, which takes its place among the others in the file."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path

from msgspec import structs

from lastgood.jobs import kinds
from lastgood.jobs.context import Run
from lastgood.resilience.checks.validate import Invalid, Rules, validate
from lastgood.resilience.errors.verdict import Fatal
from lastgood.resilience.suffixes import meaning
from lastgood.runner import archives, nights, staging
from lastgood.runner.modes import anew, appended, carrying, joining
from lastgood.runner.modes.appended import Appended
from lastgood.runner.modes.mode import Candidate, Workspace
from lastgood.runner.modes.replace import Replace
from lastgood.runner.process.attempt import context
from lastgood.runner.validation import keeping_rejected
from lastgood.storage import parts
from lastgood.storage.ledger import history, runs, standing, versions
from lastgood.storage.ledger.rows import Notes, VersionRow
from lastgood.storage.parts import Addition, Layout, Part


class Append(Replace):
    adds_to_what_stands = True

    def begin(self) -> Workspace:
        run = staging.stage(self.claim, self._staged_path(), None)
        file, before = self._file(), self._previous().version
        if before:
            run = replace(run, previous_notes=before.notes)
        if file.path and kinds.of(self.claim.job).reads_previous:
            run = replace(run, previous=self._earlier_nights(file, file.path))
        return Workspace(run, Notes(), run.output)

    def collect(self, workspace: Workspace, notes: Notes) -> Candidate:
        made = super().collect(workspace, notes)
        piece = made.run.output
        with keeping_rejected(self.claim, piece):
            _require_joinable(piece, self.claim.job.validate.allow_empty)
            return structs.replace(self._join(made.run, piece, made.notes), made=piece)

    def rebuild(self, version: VersionRow) -> Candidate | None:
        """Add the part that the job made then to the file as it is now."""
        claim = self.claim
        layout = version.notes.layout or Layout()
        own = layout.find(claim.run.slot, None)
        self.safeguard()
        file = self._file()
        if own is None or own.span is None or file.version == version.notes.base:
            return None
        claim.watch_for_edits()  # those so far are in `file`
        source = archives.path(claim.project, version)
        base = parts.without(source, layout, lambda _: True, self._scratch("base"))
        piece = appended.piece(source, base, own.span, self._staged_path())
        notes = structs.replace(version.notes, doubts=version.notes.part_doubts)
        candidate = self._join(context(claim, piece), piece, notes)
        if set(candidate.notes.doubts) - set(version.notes.doubts):  # the person has not seen these
            claim.set(options=structs.replace(claim.run.options, may_publish=False))
        return candidate

    def needed(self) -> set[int]:
        return carrying.still_to_carry(self.claim) if carrying.applies(self.claim) else set()

    def left_out(self, version: VersionRow, published: bool) -> str | None:
        if not published:
            return super().left_out(version, published)
        project, run = self.claim.project, self.claim.run
        newest = standing.newest(project.ledger, run.series)
        if newest and newest.output != run.output and newest.slot > run.slot and carrying.applies(self.claim):
            return f"{newest.output} was made before it. The next night's file will have it."
        return None

    def _join(self, run: Run, piece: Path, notes: Notes) -> Candidate:
        claim, file = self.claim, self._file()
        part = Part(claim.run.slot, claim.run.date, None, claim.project.now())
        fitted = joining.fit(piece, file.path, claim.lease.folder("fitted"))
        file = file.doubting(*self._doubts(file, fitted.body, part))
        if fitted.lead:
            file = structs.replace(file, path=fitted.lead)
        addition = Addition(part, fitted.body, file.layout.find(part.slot, self._day()))
        whole = self._scratch("joined")
        notes = structs.replace(
            notes,
            doubts=notes.doubts + file.doubts,
            part_doubts=notes.doubts,
            base=file.version,
            layout=appended.add(file, [addition], whole).layout,
            records=None,
        )
        return Candidate(replace(run, output=whole), notes, news=fitted.alone)

    def _doubts(self, file: Appended, body: Path, part: Part) -> Iterator[str]:
        """Reasons to fear that adding the part would double a night, or lose one."""
        run, day, output = self.claim.run, self._day(), self.target.output
        if file.layout.has_forgotten(part.slot) and self._has_never_succeeded():
            return
        # Where a day has several slots, its date in the file says nothing of this one.
        base = appended.base_of(file, self._scratch("base")) if day or run.trigger == "backfill" else None
        if appended.may_hide(file, base, body, part, day):
            yield (
                f"{output} has this night already, and it is not clear which lines are its own. "
                "Approving adds it again; take the old lines out first if it should be there once"
            )
        elif run.trigger == "schedule" and (old := file.layout.find(part.slot, day)):
            zone = self.claim.project.config.zone(run.job)
            if (made_on := old.slot.astimezone(zone).date()) != run.slot.astimezone(zone).date():
                yield (
                    f"{output} has {run.date} already, from the slot of {made_on}, as after a change of "
                    "date_offset. Approving replaces those lines"
                )

    def _has_never_succeeded(self) -> bool:
        """Whether the ledger remembers the slot, and only as lacking."""
        run = self.claim.run
        statuses = {other.status for other in runs.at(self.claim.project.ledger, run.series, run.slot)}
        return "succeeded" not in statuses and not statuses.isdisjoint({"failed", "missed"})

    def _scratch(self, folder: str) -> Path:
        return self.claim.lease.folder(folder) / self.target.destination.name

    def _day(self) -> date | None:
        return nights.date_if_daily(self.claim.project.config, self.claim.run)

    def _earlier_nights(self, file: Appended, path: Path) -> Path:
        """`previous`: a rerun does not read its own part, nor a backfill the future."""
        slot = self.claim.run.slot
        own = file.layout.find(slot, self._day())
        copy = self._scratch("previous")
        return parts.without(path, file.layout, lambda part: part == own or part.slot > slot, copy)

    def _file(self) -> Appended:
        """What the night's part is added to."""
        project, stands = self.claim.project, self.target.standing()
        there = versions.get(project.ledger, stands.version) if stands else None
        if there and appended.is_spoilt(project, there):
            return appended.leaving_out(self._last_good(), there)
        if there is None or not there.valid:
            return self._last_good()
        if not carrying.applies(self.claim):
            return appended.of_version(project, there)
        if self._is_own(there):
            return carrying.from_the_night_before(self.claim)
        return carrying.with_late_nights(self.claim, there)  # the night's own file, as someone edited it

    def _is_own(self, version: VersionRow) -> bool:
        config = self.claim.project.config
        day = config.date_of(version.job, version.slot)
        is_made = version.origin in ("run", "backfill")
        return is_made and nights.is_night_of(config, self.claim.run, version.slot, day)

    def _last_good(self) -> Appended:
        """With nothing usable at the destination: what stood there, or what a new path starts from."""
        project, run = self.claim.project, self.claim.run
        if carrying.applies(self.claim):
            return carrying.from_the_night_before(self.claim)
        entries = history.stood(project.ledger, run.series)
        if self.claim.job.dated:
            entries = [entry for entry in entries if entry.output == run.output]
        abandoned = anew.abandoned(project.ledger, run.series, run.output)
        entries = [entry for entry in entries if entry.version not in abandoned]
        doubts: list[str] = []
        for entry in reversed(entries):
            version = versions.get(project.ledger, entry.version)
            if version is None or not version.valid or not archives.suits(version, self.target.output):
                continue
            if archives.seems_intact(project, version):
                return appended.of_version(project, version).doubting(*doubts)
            doubts.append(appended.damage(version.id))
        return Appended().doubting(*doubts)


def _require_joinable(piece: Path, may_be_empty: bool) -> None:
    from lastgood.resilience.checks.signatures import recognise

    if not may_be_empty and joining.is_blank(piece):
        raise Invalid("the output is empty")
    if meaning(piece).compression:
        validate(piece, Rules(allow_empty=True))
    if (found := recognise(piece)) and not found.joinable:
        raise Fatal(f"the job wrote {found.title}, which cannot be appended to", reason="config")
