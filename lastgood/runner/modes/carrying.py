"""Appending with a path for each date: each file is the night before's, plus any night that came late."""

from datetime import date, datetime, timedelta

from msgspec import structs

from lastgood.resilience.checks.validate import Invalid
from lastgood.runner import archives, nights, origins, staging
from lastgood.runner.claim import Claim
from lastgood.runner.modes import appended, joining
from lastgood.runner.modes.appended import Appended
from lastgood.runner.target import Target
from lastgood.storage import parts
from lastgood.storage.ledger import history
from lastgood.storage.ledger.rows import VersionRow
from lastgood.storage.parts import Layout, Part

_LOOK_BACK = 100  # slots


def applies(claim: Claim) -> bool:
    """Not to a path that spans several nights, such as a month's. That starts empty."""
    config, run = claim.project.config, claim.run
    if config.schedule(run.job) and not nights.is_daily(config, run.job, run.slot):
        return False
    return nights.own_path(config, run.job, run.date, run.options.params) is not None


def from_the_night_before(claim: Claim) -> Appended:
    _take_in_last_file(claim)
    previous = staging.previous(claim)
    return with_late_nights(claim, previous.version).doubting(*map(appended.damage, previous.damaged))


def with_late_nights(claim: Claim, base: VersionRow | None) -> Appended:
    """The base, with each earlier night that it lacks, or has as it was before a rerun."""
    if base is None:
        return Appended()
    file = appended.of_version(claim.project, base)
    for source in _earlier_files(claim):
        if source.id == base.id or not _late_parts(claim, file, source):
            continue
        if not archives.seems_intact(claim.project, source):
            continue
        if not base.notes.layout:
            file = _recognise(claim, file, source)
        for part in _late_parts(claim, file, source):
            file = structs.replace(
                _carry(claim, file, source, part), version=max(file.version or 0, source.id)
            )
    return file


def _earlier_files(claim: Claim) -> list[VersionRow]:
    """What the job last put at each earlier date's path, under this name or a former one."""
    project, run = claim.project, claim.run
    found = []
    for other in origins.former(project, run.series):
        archives.adopt(project, other)
        for version in history.last_put(project.ledger, other, run.slot):
            day = project.config.date_of(run.job, version.slot)
            if version.output == project.config.destination(run.job, day, run.options.params):
                found.append(version)
    found += history.last_put(project.ledger, run.series, run.slot)
    output = run.output or ""
    # The newest comes first: it has the most nights, in their latest form.
    return [one for one in reversed(found) if one.output != output and archives.suits(one, output)]


def _late_parts(claim: Claim, file: Appended, source: VersionRow) -> list[Part]:
    run, day = claim.run, nights.date_if_daily(claim.project.config, claim.run)

    def night(part: Part) -> date | datetime:
        return part.date if day else part.slot

    had = {night(part): part.made for part in file.layout.parts}
    newest = max(had.values(), default=None)
    late = []
    for part in (source.notes.layout or Layout()).parts:
        if part.span is None or part.slot >= run.slot or part.date == day:
            continue
        if night(part) in had:
            is_late = part.made > had[night(part)]
        elif newest and file.layout.has_forgotten(part.slot):
            is_late = part.made > newest
        else:
            is_late = True
        if is_late:
            late.append(part)
    return late


def _recognise(claim: Claim, file: Appended, source: VersionRow) -> Appended:
    """Someone else made the base, perhaps by copying an earlier file. Note the parts that it has already."""
    assert file.path
    theirs, layout = archives.path(claim.project, source), file.layout
    for part in _late_parts(claim, file, source):
        if part.span and parts.contains(file.path, theirs, part.span):
            layout = layout.noting(part, _day(claim, part))
    return structs.replace(file, layout=layout)


def _carry(claim: Claim, file: Appended, source: VersionRow, part: Part) -> Appended:
    assert part.span and source.notes.layout
    name, day = source.name, _day(claim, part)
    folder = claim.lease.folder("late", name, f"{part.slot.timestamp()}")
    theirs = archives.path(claim.project, source)
    piece = appended.piece(theirs, source.notes.layout, part.span, folder / f"piece-{name}")
    why = "after an edit it is not clear which lines of the file are that night's"
    try:
        fitted = joining.fit(piece, file.path, folder)
        if not file.layout.may_hide(part.slot, day) and not appended.may_have(
            file, fitted.body, part, day, folder
        ):
            return appended.add(file, fitted, part, day, folder / name)
    except Invalid as error:
        why = str(error)
    doubt = (
        f"{part.date} was made late, and {why}. Approving leaves out its lines, which are in {source.output}"
    )
    return structs.replace(file, layout=file.layout.noting(part, day)).doubting(doubt)


def _day(claim: Claim, part: Part) -> date | None:
    return part.date if nights.is_daily(claim.project.config, claim.run.job, part.slot) else None


def _take_in_last_file(claim: Claim) -> None:
    """Go on from the last night's file even if the job did not make it, or did so under another name."""
    project, run = claim.project, claim.run
    schedule = project.config.schedule(run.job)
    if schedule is None:
        return
    known = max((one.slot for one in history.before(project.ledger, run.series, run.slot)), default=None)
    for slot in reversed(schedule.newest(_LOOK_BACK, run.slot - timedelta(seconds=1), known)):
        output = project.output_of(run.series, project.config.date_of(run.job, slot))
        if output and output != run.output and project.destination(output).size():
            Target(claim, output, slot).safeguard()
            return
