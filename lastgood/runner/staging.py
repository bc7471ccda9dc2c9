"""What an attempt starts from: a place to write, and private copies of the versions that it may read."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import select

from lastgood.jobs.context import Run
from lastgood.resilience.verdict import Failure, Fatal
from lastgood.runner import versions
from lastgood.runner.attempt import Attempt
from lastgood.runner.claim import Claim
from lastgood.runner.destination import Destination
from lastgood.storage import content
from lastgood.storage.ledger import Record
from lastgood.storage.schema import attempts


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
    if job.append and previous and copy and previous.origin == "found":
        _drop_own_piece(claim, previous, copy, doubts)
    if job.append and target and not previous and (lost := _unjoinable(claim, target)):
        doubts.append(
            f"{target.output} is not valid, so nothing can be added to it, and this output would replace it. "
            f"It is kept as version {lost.id}: mend the file and rerun"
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
    return attempt


def _intact(claim: Claim, version: Record) -> bool:
    return claim.project.archive(version.job).seems_intact(version.name, version.sha256, version.size)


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
        if _intact(claim, current := versions.get(project, version.id) or version):
            return current
        claim.log.event("version_damaged", "warning", version=version.id)
        if claim.job.append:
            doubts.append(
                f"version {version.id} is missing from the archive or damaged, so this one lacks its text"
            )
    return None


def _unjoinable(claim: Claim, target: Destination) -> Record | None:
    """What stands at the destination, if it failed validation and is more than a blank file."""
    standing = target.standing()
    version = versions.get(claim.project, standing.version) if standing else None
    if version is None or version.valid:
        return None
    with target.path.open("rb") as file:
        return version if file.read(4096).strip() else None


def _drop_own_piece(claim: Claim, edited: Record, copy: Path, doubts: list[str]) -> None:
    """A rerun after a hand edit: the text holds this night's first piece, which must not stay twice."""
    own = versions.of_slot(claim.project, claim.run.job, claim.run.slot)
    if own is None and (other := versions.maker(claim.project, claim.run.output, claim.run.slot)):
        doubts.append(f"the job {other} has added this night already, so it may now be in the file twice")
    if own is None or edited.slot != own.slot:
        return
    first = [one for one in versions.listing(claim.project, own.job) if one.slot == own.slot and one.accepted]
    edited_one = next((one for one in first if one.id < edited.id and one.origin != "found"), None)
    source = versions.get(claim.project, edited_one.id) if edited_one else None
    if source is None or not _intact(claim, source):
        return
    piece, text = (
        versions.path(claim.project, source).read_bytes()[source.notes.get("appended_at", 0) :],
        copy.read_bytes(),
    )
    if text.count(piece) == 1:
        copy.write_bytes(text.replace(piece, b""))
    else:
        doubts.append(
            "the file was edited after this night was added to it, so the night may now be in it twice"
        )


def _inputs(claim: Claim) -> dict[str, Path]:
    project, run, found = claim.project, claim.run, {}
    for upstream in claim.job.after:
        if not project.config.jobs[upstream].output:
            continue
        version = versions.handed_on(project, upstream, run.slot)
        if version is None or not _intact(claim, version):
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
        path = claim.project.config.path(version.output)
        if content.signature(path) != standing.signature:
            return bool(content.digest(path)[0] != version.sha256)
    return False
