"""What an attempt starts from: a place to write, and private copies of the versions that it may read."""

from collections.abc import Sequence
from dataclasses import replace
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
from lastgood.storage.ledger import attempts, history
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
    project, slot, found = claim.project, claim.run.slot, {}
    for upstream in claim.job.after:
        if not project.config.jobs[upstream].output:
            continue
        version = history.handed_on(project.ledger, Series(upstream), slot)
        if version is None or not archives.seems_intact(project, version):
            day = project.config.date_of(upstream, slot)
            text = f"the archive has no whole version of {upstream} for {day}; run that first"
            raise Fatal(text, reason="upstream")
        found[upstream] = private_copy(claim, version, "inputs", upstream)
    return found
