"""What an attempt starts from: a place to write, and private copies of the versions that it may read."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import select

from lastgood.jobs.context import Run
from lastgood.resilience.errors.verdict import Failure, Fatal
from lastgood.runner import versions
from lastgood.runner.claim import Claim
from lastgood.runner.destination import Destination
from lastgood.runner.modes import append
from lastgood.runner.process.attempt import Attempt
from lastgood.storage import content
from lastgood.storage.ledger.connection import Record
from lastgood.storage.ledger.schema import attempts


def context(claim: Claim, output: Path, **more: Any) -> Run:
    run, config = claim.run, claim.project.config
    slot = run.slot.astimezone(config.zone(run.job))
    params = claim.job.params | run.options.get("params", {})
    return Run(
        run.id,
        run.attempts,
        run.job,
        slot,
        run.date,
        output,
        config,
        params=params,
        retries=run.options.get("retries"),
        **more,
    )


def destination(claim: Claim, output: str) -> Destination:
    def examine(path: Path, again: bool = False) -> tuple[str | None, dict[str, Any]]:
        """Validate a file that this attempt did not make."""
        trial = Attempt(claim, context(claim, path))
        try:
            trial.validate(gated=False)
        except Failure as failure:
            if failure.verdict.reason in ("cancelled", "interrupted", "storage", "config"):
                raise
            if failure.verdict.reason == "killed" and not again:  # once says nothing about the file
                return examine(path, again=True)
            return failure.verdict.message, {}
        return None, trial.notes

    return Destination(claim, output, examine)


def stage(claim: Claim, target: Destination | None) -> Attempt:
    run, job = claim.run, claim.job
    staged = claim.folder("output") / (target.path.name if target else "output")
    if job.folder_output and not job.in_place:
        staged.mkdir()
    doubts: list[str] = []
    previous = _previous(claim, doubts) if target else None
    copy = (
        previous and _copy(claim, previous, "previous")
        if job.append or job.kind not in ("report", "judge")
        else None
    )
    earlier = (
        claim.project.ledger.rows(select(attempts.c.usage).where(attempts.c.run == run.id))
        if run.failures
        else []
    )
    used = [row.usage for row in earlier if row.usage]
    given = context(
        claim,
        target.path if target and job.in_place else staged,
        previous=copy,
        previous_notes=previous.notes if previous else {},
        inputs=_inputs(claim),
        complaint=run.error["message"] if run.error and run.error["reason"] == "invalid_output" else None,
        tokens_used=sum(one.get("tokens_in", 0) + one.get("tokens_out", 0) for one in used),
        cost_used=sum(one.get("cost", 0) for one in used),
    )
    if target and job.in_place:
        content.make_folder(target.path if job.folder_output else target.path.parent)
    attempt = Attempt(claim, given)
    attempt.doubts += doubts
    if job.append or job.in_place:  # its output carries earlier nights on
        base = versions.published_before(claim.project, run.job, run.slot)
        attempt.notes["base"] = base and base.id
    if job.append and target:
        append.prepare(attempt, target, previous)
    return attempt


def _copy(claim: Claim, version: Record, *folder: str) -> Path:
    name = Path(version.output or version.name).name
    return content.copy(versions.path(claim.project, version), claim.folder(*folder) / name)


def _previous(claim: Claim, doubts: list[str]) -> Record | None:
    project, run = claim.project, claim.run
    candidates = versions.before(project, run.job, run.slot)
    # With a dated output, a hand edit of the previous version is at another path.
    if candidates and (output := candidates[0].output) != run.output:
        standing = versions.standing(project, run.job, output)
        if standing and standing.version == candidates[0].id and destination(claim, output).safeguard():
            candidates = versions.before(project, run.job, run.slot)
    for version in candidates:
        if versions.seems_intact(claim.project, current := versions.get(project, version.id) or version):
            return current
        claim.log.event("version_damaged", "warning", version=version.id)
        if claim.job.append:
            doubts.append(
                f"version {version.id} is missing from the archive or damaged, so this one lacks its text"
            )
    return None


def _inputs(claim: Claim) -> dict[str, Path]:
    project, run, found = claim.project, claim.run, {}
    for upstream in claim.job.after:
        if not project.config.jobs[upstream].output:
            continue
        version = versions.handed_on(project, upstream, run.slot)
        if version is None or not versions.seems_intact(claim.project, version):
            day = project.config.date_of(upstream, run.slot)
            text = f"the archive has no whole version of {upstream} for {day}; run that first"
            raise Fatal(text, reason="upstream")
        found[upstream] = _copy(claim, version, "inputs", upstream)
        if _edited(claim, version):
            text = f"{version.output} was edited by hand. This run gets the version without the edit"
            claim.log.event("input_edited", "warning", message=text)
    return found


def _edited(claim: Claim, version: Record) -> bool:
    standing = versions.standing(claim.project, version.job, version.output)
    if not standing or standing.version != version.id:
        return False
    with suppress(OSError, Failure):
        return not versions.untouched(claim.project, standing)
    return False
