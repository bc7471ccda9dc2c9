"""Whether a valid version is published, only archived, or held for a person."""

from collections.abc import Sequence

from msgspec import Struct, structs

from lastgood.runner import archives
from lastgood.runner.claim import Claim
from lastgood.runner.modes.mode import Mode
from lastgood.storage.ledger import versions
from lastgood.storage.ledger.rows import Notes, RunRow, VersionRow

_SAID = 3  # findings in a hold's sentence


class Situation(Struct, frozen=True):
    run: RunRow
    doubts: Sequence[str] = ()  # about the version itself
    findings: Sequence[str] = ()  # how its data is unlike that of earlier nights
    needs_approval: bool = False  # the job always asks
    overtaken: bool = False  # a later slot's file is at the destination
    edit: int | None = None  # the version that someone wrote there during the run
    lacks: int | None = None  # a version, published meanwhile, that this one should have carried on


class Publish(Struct, frozen=True):
    pass


class ArchiveOnly(Struct, frozen=True):
    pass


class Hold(Struct, frozen=True):
    why: str
    lacks: int | None = None
    for_data: bool = False  # the findings are the only reason


def decide(now: Situation) -> Publish | ArchiveOnly | Hold:
    if not now.run.counts:
        return ArchiveOnly()
    # What is at the destination matters only if this version would replace it.
    losses = [] if now.overtaken else _losses(now)
    reasons = [] if now.run.options.may_publish else doubts(now)
    if reasons or losses:
        for_data = bool(now.findings and reasons) and not (losses or now.doubts or now.needs_approval)
        return Hold("; ".join(reasons + losses), now.lacks, for_data)
    return ArchiveOnly() if now.overtaken else Publish()


def doubts(now: Situation) -> list[str]:
    reasons = [*now.doubts, *now.findings[:_SAID]]
    if len(now.findings) > _SAID:
        reasons.append(f"and {len(now.findings) - _SAID} more")
    if now.needs_approval and not reasons:
        reasons.append(f"{now.run.series} needs approval to publish for {now.run.date}")
    return reasons


def _losses(now: Situation) -> list[str]:
    reasons = []
    if now.edit:
        kept = f"the edit is kept as version {now.edit}"
        reasons.append(f"{now.run.output} was edited while the run was under way; {kept}")
    if now.lacks:
        advice = "To keep that night, reject this one and rerun it"
        reasons.append(f"it lacks a night that was published since. {advice}")
    return reasons


def of_notes(claim: Claim, notes: Notes) -> Situation:
    """What there is to say of an output by itself."""
    holding = claim.job.validate.unusual == "hold"
    findings = [finding.message for finding in notes.findings if holding or finding.stated]
    return Situation(claim.run, notes.doubts, findings, needs_approval=claim.job.approval == "publish")


def situation(claim: Claim, mode: Mode, version: VersionRow) -> Situation:
    """Gather what decide() needs."""
    project, run, target = claim.project, claim.run, mode.target
    edit = None
    if claim.seen is not None:
        edit = versions.found_after(project.ledger, run.series, target.output, claim.seen)
    overtaken = not mode.adds_to_what_stands and archives.is_newer(project, target.standing(), run.slot)
    return structs.replace(
        of_notes(claim, version.notes), overtaken=overtaken, edit=edit, lacks=mode.lacks(version)
    )
