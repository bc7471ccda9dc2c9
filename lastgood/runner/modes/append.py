"""`append`: the job makes one night's part, which takes its place among the others in the file."""

from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

from msgspec import Struct, structs

from lastgood.jobs import kinds
from lastgood.jobs.context import Run
from lastgood.resilience.checks.validate import Invalid, Rules, validate
from lastgood.resilience.errors.verdict import Fatal
from lastgood.resilience.suffixes import meaning
from lastgood.runner import archives, gaps, origins, staging
from lastgood.runner.modes import joining
from lastgood.runner.modes.mode import Candidate, Workspace
from lastgood.runner.modes.replace import Replace
from lastgood.runner.process.attempt import context
from lastgood.runner.target import Target
from lastgood.runner.validation import keeping_rejected
from lastgood.series import Series
from lastgood.storage import parts
from lastgood.storage.ledger import history, standing, versions
from lastgood.storage.ledger.rows import Notes, VersionRow
from lastgood.storage.parts import Layout, Part

_LOOK_BACK = 100  # slots


class _File(Struct, frozen=True):
    """What the night's part is added to."""

    version: int | None = None  # of what is at the destination, or else of what `path` was made from
    path: Path | None = None
    layout: Layout = Layout()
    doubts: tuple[str, ...] = ()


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
        own = (version.notes.layout or Layout()).find(claim.run.slot, None)
        self.safeguard()
        file = self._file()
        if own is None or own.span is None or file.version == version.notes.base:
            return None
        claim.watch_for_edits()  # those so far are in `file`
        source, piece = archives.path(claim.project, version), self._staged_path()
        base = parts.without(source, version.notes.layout or Layout(), lambda _: True, self._scratch("base"))
        joining.with_header_of(base, parts.extract(source, own.span, self._scratch("part")), piece)
        notes = structs.replace(version.notes, doubts=version.notes.part_doubts)
        candidate = self._join(context(claim, piece), piece, notes)
        if set(candidate.notes.doubts) - set(version.notes.doubts):  # the person has not seen these
            claim.set(options=structs.replace(claim.run.options, may_publish=False))
        return candidate

    def left_out(self, version: VersionRow, published: bool) -> str | None:
        if not published:
            return super().left_out(version, published)
        project, run = self.claim.project, self.claim.run
        newest = standing.newest(project.ledger, run.series)
        if newest and newest.output != run.output and newest.slot > run.slot and self._carries_on():
            return f"{newest.output} was made before it. The next night's file will have it."
        return None

    def _join(self, run: Run, piece: Path, notes: Notes) -> Candidate:
        own, file, folder = self.claim.run, self._file(), self.claim.lease.folder("fitted")
        fitted = joining.fit(piece, file.path, folder)
        path, layout = fitted.lead, file.layout
        if file.path and not fitted.lead:
            path = joining.ended(file.path, folder)
            layout = parts.grown(layout, file.path.stat().st_size, path.stat().st_size)
        doubts, night = file.doubts, self._night()
        if layout.may_hide(own.slot, night):
            doubts += (
                f"{self.target.output} has this night already, and it is not clear which lines are its own. "
                "Approving adds it again; take the old lines out first if it should be there once",
            )
        whole = self.claim.lease.folder("joined") / piece.name
        new = Part(own.slot, own.date, None)
        layout = parts.put(path, layout, new, fitted.body, whole, replaces=layout.find(own.slot, night))
        notes = structs.replace(
            notes, doubts=notes.doubts + doubts, part_doubts=notes.doubts, base=file.version, layout=layout
        )
        return Candidate(replace(run, output=whole), structs.replace(notes, records=None), news=fitted.alone)

    def _night(self) -> date | None:
        run = self.claim.run
        return gaps.same_night(self.claim.project.config, run.job, run.slot, run.date)

    def _earlier_nights(self, file: _File, path: Path) -> Path:
        """`previous`: a rerun does not read its own part, nor a backfill the future."""
        slot = self.claim.run.slot
        own = file.layout.find(slot, self._night())
        copy = self.claim.lease.folder("previous") / self.target.destination.name
        return parts.without(path, file.layout, lambda part: part == own or part.slot > slot, copy)

    def _scratch(self, name: str) -> Path:
        return self.claim.lease.folder(name) / self.target.destination.name

    def _file(self) -> _File:
        project, stands = self.claim.project, self.target.standing()
        there = versions.get(project.ledger, stands.version) if stands else None
        if there and there.valid and not (self._carries_on() and self._is_own(there)):
            if self._carries_on() and self._last_made(there.series, self.target.output):
                return self._with_late_nights(there, ())  # the night's own file, edited or restored
            return _File(there.id, archives.path(project, there), self._layout(there))
        file = self._last_good()
        if there and not there.valid and not _is_blank(archives.path(project, there)):
            doubt = (
                f"{self.target.output} is not valid, so nothing can be added to it. Mend it and approve, or "
                f"approve as it is to go on without what is there, which is kept as version {there.id}"
            )
            return _File(there.id, file.path, file.layout, (*file.doubts, doubt))
        return file

    def _layout(self, version: VersionRow) -> Layout:
        """A version that the job made before it appended has its night somewhere."""
        if version.notes.layout or version.origin not in ("run", "backfill"):
            return version.notes.layout or Layout()
        day = self.claim.project.config.date_of(version.job, version.slot)
        return Layout((Part(version.slot, day, None),))

    def _is_own(self, version: VersionRow) -> bool:
        run, day = self.claim.run, self.claim.project.config.date_of(version.job, version.slot)
        return version.origin in ("run", "backfill") and (version.slot == run.slot or day == self._night())

    def _last_good(self) -> _File:
        """With nothing usable at the destination: what stood there, or what a new path starts from."""
        project, run = self.claim.project, self.claim.run
        if self._carries_on():
            return self._carried_on()
        entries = history.stood(project.ledger, run.series)
        if self.claim.job.dated:
            entries = [entry for entry in entries if entry.output == run.output]
        doubts: tuple[str, ...] = ()
        for entry in reversed(entries):
            version = versions.get(project.ledger, entry.version)
            if version is None or not version.valid or not archives.suits(version, self.target.output):
                continue
            if archives.seems_intact(project, version):
                return _File(version.id, archives.path(project, version), self._layout(version), doubts)
            doubts += (_damaged(version.id),)
        return _File(doubts=doubts)

    def _carries_on(self) -> bool:
        """With a path for each slot, each file is the one before plus a part. A longer span starts empty."""
        config, run = self.claim.project.config, self.claim.run
        if not self.claim.job.dated or (config.schedule(run.job) and not self._night()):
            return False
        neighbours = (
            config.destination(run.job, run.date + timedelta(step), run.options.params) for step in (-1, 1)
        )
        return run.output not in neighbours

    def _carried_on(self) -> _File:
        """The previous night's file, with any earlier night that was published after it was made."""
        self._take_in_last_file()
        previous = staging.previous(self.claim)
        doubts = tuple(map(_damaged, previous.damaged))
        if previous.version is None:
            return _File(doubts=doubts)
        return self._with_late_nights(previous.version, doubts)

    def _with_late_nights(self, base: VersionRow, doubts: tuple[str, ...]) -> _File:
        project = self.claim.project
        path, layout, newest = archives.path(project, base), self._layout(base), base.id
        for late in self._published_since(base):
            part = (late.notes.layout or Layout()).find(late.slot, None)
            if part is None or part.span is None or not archives.seems_intact(project, late):
                continue
            if layout.may_hide(part.slot, None):
                doubts += (
                    f"{part.date} was made again, and after an edit of {base.output} it is not clear which "
                    f"lines that replaces. Approving leaves out the new ones, which are in {late.output}",
                )
                continue
            body = parts.extract(archives.path(project, late), part.span, self._scratch("late"))
            merged = self._scratch(f"with-{late.id}")
            layout = parts.put(path, layout, part, body, merged, replaces=layout.find(part.slot, None))
            path, newest = merged, max(newest, late.id)
        return _File(newest, path, layout, doubts)

    def _published_since(self, base: VersionRow) -> list[VersionRow]:
        """Other nights that the base lacks. An edited file lacks what the file did before the edit."""
        project, slot = self.claim.project, self.claim.run.slot
        if base.origin != "found" or not base.output:
            return self._late_for(base)
        if made := self._last_made(base.series, base.output, before=base.id):
            return self._late_for(made)
        # It is from before a change of name, so it has nothing that was made since.
        formerly = (self._last_made(other, base.output) for other in origins.former(project, base.series))
        entries = [entry for entry in history.of(project.ledger, base.series) if entry.event == "published"]
        since = [versions.get(project.ledger, entry.version) for entry in entries if entry.slot < slot]
        return [late for made in formerly if made for late in self._late_for(made)] + [*filter(None, since)]

    def _last_made(self, series: Series, output: str, before: int | None = None) -> VersionRow | None:
        """What the job last put there, or had when the version `before` was found."""
        ledger = self.claim.project.ledger
        entries = history.at(ledger, series, output)
        found = min((one.id for one in entries if one.version == before), default=None)
        own = [one for one in entries if one.event in ("published", "restored")]
        own = [one for one in own if found is None or one.id < found]
        return versions.get(ledger, own[0].version) if own else None

    def _late_for(self, made: VersionRow) -> list[VersionRow]:
        since = history.published_after(self.claim.project.ledger, made, before=self.claim.run.slot)
        return [late for late in since if late.output != made.output]  # a restore has undone the others

    def _take_in_last_file(self) -> None:
        """Go on from the last night's file if this job made it under another name, or has made none."""
        project, run = self.claim.project, self.claim.run
        schedule = project.config.schedule(run.job)
        if schedule is None:
            return
        known = max((one.slot for one in history.before(project.ledger, run.series, run.slot)), default=None)
        for slot in reversed(schedule.newest(_LOOK_BACK, run.slot - timedelta(seconds=1), known)):
            output = project.output_of(run.series, project.config.date_of(run.job, slot))
            if not output or output == run.output or not project.destination(output).size():
                continue
            if known is None or origins.precursor(project, run.series, output, None):
                Target(self.claim, output, slot).safeguard()
                return


def _require_joinable(piece: Path, may_be_empty: bool) -> None:
    from lastgood.resilience.checks.signatures import recognise

    if not may_be_empty and _is_blank(piece):
        raise Invalid("the output is empty")
    if meaning(piece).compression:
        validate(piece, Rules(allow_empty=True))
    if (found := recognise(piece)) and not found.joinable:
        raise Fatal(f"the job wrote {found.title}, which cannot be appended to", reason="config")


def _is_blank(path: Path) -> bool:
    with path.open("rb") as file:
        return not any(block.strip() for block in iter(lambda: file.read(4096), b""))


def _damaged(version: int) -> str:
    return f"version {version} is missing from the archive or damaged, so this one lacks its text"
