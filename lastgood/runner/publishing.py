"""Whether a valid version is published, only archived, or held for a person."""

from collections.abc import Sequence

from msgspec import Struct

from lastgood.runner import archives
from lastgood.runner.claim import Claim
from lastgood.runner.modes.mode import Mode
from lastgood.runner.suspicion import suspicious
from lastgood.storage.ledger import history, versions
from lastgood.storage.ledger.rows import RunRow, VersionRow


class Situation(Struct, frozen=True):
    run: RunRow
    doubts: Sequence[str] = ()  # about the version itself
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


def decide(now: Situation) -> Publish | ArchiveOnly | Hold:
    run, reasons = now.run, list[str]()
    if not run.counts:
        return ArchiveOnly()
    if not run.options.may_publish:
        reasons += now.doubts
        if now.needs_approval and not reasons:
            reasons.append(f"{run.series} needs approval to publish for {run.date}")
    # What is at the destination matters only if this version would replace it.
    if now.edit and not now.overtaken:
        reasons.append(
            f"{run.output} was edited while the run was under way; the edit is kept as version {now.edit}"
        )
    if now.lacks and not now.overtaken:
        reasons.append(
            "it lacks a night that was published since. To keep that night, reject this one and rerun it"
        )
    if reasons:
        return Hold("; ".join(reasons), now.lacks)
    return ArchiveOnly() if now.overtaken else Publish()


def situation(claim: Claim, mode: Mode, version: VersionRow) -> Situation:
    """Gather what decide() needs."""
    project, run, target = claim.project, claim.run, mode.target
    doubts = list(version.notes.doubts)
    if odd := suspicious(version, history.recent(project.ledger, run.series), claim.job.validate):
        doubts.append(odd)
    edit = None
    if claim.seen is not None:
        edit = versions.found_after(project.ledger, run.series, target.output, claim.seen)
    return Situation(
        run,
        doubts,
        needs_approval=claim.job.approval == "publish",
        overtaken=not mode.adds_to_what_stands and archives.is_newer(project, target.standing(), run.slot),
        edit=edit,
        lacks=mode.lacks(version),
    )
