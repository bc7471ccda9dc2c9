"""What an attempt starts from: a place to write, and private copies of the versions that it may read."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from lastgood.jobs import kinds
from lastgood.jobs.context import Run
from lastgood.resilience.errors.verdict import Fatal
from lastgood.runner import archives
from lastgood.runner.claim import Claim
from lastgood.runner.process.attempt import context
from lastgood.runner.target import Target
from lastgood.series import Series
from lastgood.storage import content
from lastgood.storage.archive import suffix_of
from lastgood.storage.ledger import attempts, history, runs
from lastgood.storage.ledger.rows import Usage, Version, VersionRow


class Previous(Struct, frozen=True):
    version: VersionRow | None
    damaged: Sequence[int] = ()  # better candidates that could not be used


def without_output(claim: Claim) -> Run:
    return stage(claim, claim.lease.folder("output") / "output", None)


def stage(claim: Claim, output: Path, before: VersionRow | None) -> Run:
    """What the job is given. `before` is the last good version."""
    run, used = claim.run, Usage()
    for attempt in attempts.of(claim.project.ledger, [run.id]) if run.failures else ():
        used += attempt.usage or Usage()
    refused = run.error if run.error and run.error.reason == "invalid_output" else None
    given = replace(
        context(claim, output),
        inputs=_inputs(claim),
        results=claim.lease.folder("results") / "results.jsonl" if claim.job.report_queries else None,
        complaint=refused.message if refused else None,
        tokens_used=used.tokens,
        cost_used=used.cost or 0,
    )
    if before is None:
        return given
    copy = private_copy(claim, before, "previous") if kinds.of(claim.job).reads_previous else None
    return replace(given, previous=copy, previous_notes=before.notes)


def private_copy(claim: Claim, version: Version, *folder: str) -> Path:
    name = Path(version.output or version.name).name
    return content.copy(archives.path(claim.project, version), claim.lease.folder(*folder) / name)


def previous(claim: Claim) -> Previous:
    """The last good version before the run's slot."""
    project, run = claim.project, claim.run
    candidates = history.before(project.ledger, run.series, run.slot)
    if candidates and _safeguard_elsewhere(claim, candidates[0]):
        candidates = history.before(project.ledger, run.series, run.slot)
    damaged: list[int] = []
    for version in candidates:
        if not archives.suits(version, run.output or ""):
            break  # `output` has changed its format
        if archives.seems_intact(project, version):
            return Previous(version, damaged)
        claim.log.event("version_damaged", "warning", version=version.id)
        damaged.append(version.id)
    return Previous(None, damaged)


def _safeguard_elsewhere(claim: Claim, version: Version) -> bool:
    """With a dated output, a hand edit of the previous version is at another path than this run's."""
    if version.output is None or version.output == claim.run.output:
        return False
    target = Target(claim, version.output)
    stands = target.standing()
    if stands is None or stands.version != version.id:
        return False
    target.safeguard()
    return True


def _inputs(claim: Claim) -> dict[str, Path]:
    config, found = claim.project.config, {}
    for upstream in claim.job.after:
        slot = _slot_of(claim, upstream)
        if slot is None or not config.jobs[upstream].output:
            continue
        if config.jobs[upstream].for_each:
            found[upstream] = _members_versions(claim, upstream, slot)
        else:
            found[upstream] = private_copy(
                claim, _handed_on(claim, Series(upstream), slot), "inputs", upstream
            )
    return found


def _slot_of(claim: Claim, upstream: str) -> datetime | None:
    """A job with a schedule of its own is given the upstream's latest result, if it has one yet."""
    if not claim.project.config.jobs[claim.run.job].schedule:
        return claim.run.slot
    return runs.latest_success(claim.project.ledger, Series(upstream), claim.run.slot)


def _members_versions(claim: Claim, upstream: str, slot: datetime) -> Path:
    """A folder that has each member's version under its key."""
    project, folder = claim.project, claim.lease.folder("inputs", upstream)
    leads = [run for run in runs.at(project.ledger, Series(upstream), slot) if run.status == "succeeded"]
    for key in leads[-1].options.members if leads else ():
        version = _handed_on(claim, Series(upstream, key), slot)
        name = version.series.file_name.partition(":")[2] + suffix_of(version.name)
        content.copy(archives.path(project, version), folder / name)
    return folder


def _handed_on(claim: Claim, series: Series, slot: datetime) -> VersionRow:
    project = claim.project
    version = history.handed_on(project.ledger, series, slot)
    if version is None or not archives.seems_intact(project, version):
        day = project.config.date_of(series.job, slot)
        raise Fatal(
            f"the archive has no whole version of {series} for {day}; run that first", reason="upstream"
        )
    return version
