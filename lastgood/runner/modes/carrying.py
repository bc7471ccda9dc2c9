"""Appending with a path for each date: each file is the night before's, plus any night that came late."""

from datetime import timedelta
from pathlib import Path

from msgspec import structs

from lastgood.resilience.checks.validate import Invalid
from lastgood.runner import archives, nights, staging
from lastgood.runner.claim import Claim
from lastgood.runner.modes import anew, appended, joining, late
from lastgood.runner.modes.appended import Appended
from lastgood.runner.modes.late import Late
from lastgood.runner.target import Target
from lastgood.storage import parts
from lastgood.storage.ledger import history, standing, versions
from lastgood.storage.ledger.rows import VersionRow
from lastgood.storage.parts import Addition, Layout

_LOOK_BACK = 100  # slots


def applies(claim: Claim) -> bool:
    """Not to a path that spans several nights, such as a month's. That starts empty."""
    config, run = claim.project.config, claim.run
    if config.schedule(run.job) and not nights.is_daily(config, run.job, run.slot):
        return False
    return nights.own_path(config, run.job, run.date, run.options.params) is not None


def from_the_night_before(claim: Claim) -> Appended:
    last = _take_in_last_file(claim)
    previous = staging.previous(claim)
    base = previous.version
    if base and base.id in anew.abandoned(claim.project.ledger, claim.run.series, None):
        base = None
    file = with_late_nights(claim, base).doubting(*map(appended.damage, previous.damaged))
    if last and appended.is_spoilt(claim.project, last):
        return appended.leaving_out(file, last)
    return file


def still_to_carry(claim: Claim) -> set[int]:
    """The versions that have a night which the newest file lacks."""
    newest = standing.newest(claim.project.ledger, claim.run.series)
    version = versions.get(claim.project.ledger, newest.version) if newest else None
    if newest is None or version is None:
        return set()
    return {one.source.id for one in late.nights_for(claim, version.notes.layout or Layout(), newest.slot)}


def with_late_nights(claim: Claim, base: VersionRow | None) -> Appended:
    file = appended.of_version(claim.project, base) if base else Appended()
    found = late.nights_for(claim, file.layout, claim.run.slot)
    if not found:
        return file
    merger = _Merger(claim, file, is_foreign=base is not None and not base.notes.layout)
    for one in found:
        merger.take(one)
    return merger.merged(max(file.version or 0, *(one.source.id for one in found)))


class _Merger:
    """Gathers the late parts, so that the file is written once however many there are."""

    def __init__(self, claim: Claim, file: Appended, is_foreign: bool) -> None:
        """`is_foreign` if someone else made the file, perhaps by copying an earlier one."""
        self._claim, self._file, self._is_foreign = claim, file, is_foreign
        self._name = Path(claim.run.output or "").name
        self._base = appended.base_of(file, self._scratch("base"))
        self._additions: list[Addition] = []
        self._not_added: list[Late] = []
        self._bases: dict[int, Path | None] = {}

    def take(self, one: Late) -> None:
        their_base, part = self._base_of(one.source), one.part
        assert part.span
        if their_base is None:
            return self._leave_out(one, f"version {one.source.id} is missing from the archive or damaged")
        theirs = archives.path(self._claim.project, one.source)
        if self._is_foreign and self._file.path and parts.contains(self._file.path, theirs, part.span):
            return self._not_added.append(one)
        piece = appended.piece(theirs, their_base, part.span, self._scratch(f"{part.slot.timestamp()}"))
        try:
            fitted = joining.fit(piece, self._file.path, piece.parent)
        except Invalid as error:
            return self._leave_out(one, str(error))
        if appended.may_hide(self._file, self._base, fitted.body, part, one.day):
            return self._leave_out(one, "it is not clear which lines of the file it replaces")
        if fitted.lead:
            self._file = structs.replace(self._file, path=fitted.lead)
        return self._additions.append(Addition(part, fitted.body, self._file.layout.find(part.slot, one.day)))

    def merged(self, version: int) -> Appended:
        file = self._file
        if self._additions:
            file = appended.add(file, self._additions, self._scratch("merged"))
        layout = file.layout
        for one in self._not_added:  # so that no later night asks about it again
            layout = layout.noting(one.part, one.day)
        return structs.replace(file, version=version, layout=layout)

    def _base_of(self, source: VersionRow) -> Path | None:
        """None if the version is damaged."""
        project = self._claim.project
        if source.id not in self._bases and archives.seems_intact(project, source):
            file = appended.of_version(project, source)
            self._bases[source.id] = appended.base_of(file, self._scratch(f"of-{source.id}"))
        return self._bases.setdefault(source.id, None)

    def _leave_out(self, one: Late, why: str) -> None:
        advice = f"Approving leaves out its lines, which are in {one.source.output}"
        self._file = self._file.doubting(f"{one.part.date} was made late, and {why}. {advice}")
        self._not_added.append(one)

    def _scratch(self, folder: str) -> Path:
        return self._claim.lease.folder("late", folder) / self._name


def _take_in_last_file(claim: Claim) -> VersionRow | None:
    """Archive the newest file of an earlier night, whoever made or edited it. Returns its version."""
    project, run = claim.project, claim.run
    schedule = project.config.schedule(run.job)
    known = max((one.slot for one in history.before(project.ledger, run.series, run.slot)), default=None)
    slots = schedule.newest(_LOOK_BACK, run.slot - timedelta(seconds=1), known) if schedule else []
    for slot in [*reversed(slots), *filter(None, [known])]:
        output = project.output_of(run.series, project.config.date_of(run.job, slot))
        if output and output != run.output and project.destination(output).size():
            target = Target(claim, output, slot)
            target.safeguard()
            stands = target.standing()
            return versions.get(project.ledger, stands.version) if stands else None
    return None
