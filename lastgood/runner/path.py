"""The path of a run. Scheduled, manual, backfilled and remote runs all come through `follow`."""

from dataclasses import replace
from pathlib import Path

from sqlalchemy import Connection

from lastgood.resilience.errors.verdict import Fatal, Transient
from lastgood.runner import readiness, settle, staging, versions
from lastgood.runner.claim import Claim, claim, needs_approval
from lastgood.runner.destination import Destination
from lastgood.runner.modes import append
from lastgood.runner.process.attempt import Attempt
from lastgood.runner.project import Project
from lastgood.runner.prune import abandon, prune
from lastgood.runner.suspicion import suspicious
from lastgood.storage import content, databases
from lastgood.storage.ledger.connection import Record

_LACKS = "it lacks a night that was published since. To keep that night, reject this one and rerun it"


def advance(project: Project, run_id: int, lifeline: int | None = None) -> bool:
    """Take a run as far as one attempt takes it. False if it could not be claimed."""
    with claim(project, run_id, lifeline) as held:
        if held:
            target = staging.destination(held, held.run.output) if held.run.output else None
            try:
                follow(held, target)
            except Exception as error:
                fail(held, target, error)
    return held is not None


def follow(held: Claim, target: Destination | None) -> None:
    if not held.run.version:  # else it was approved, or only its publishing failed
        if not may_start(held):
            return
        safeguard(held, target)
        attempt = staging.stage(held, target)
        attempt.produce()
        if target is None:
            return settle.succeed(held)
        staged = validate(attempt, target)
        archive(attempt, staged, target)
    elif target and (old := append.outdated(held)):
        append.carry_over(old, attempt := staging.stage(held, target))
        archive(attempt, validate(attempt, target), target)
    assert target
    publish_or_hold(held, target)


def may_start(held: Claim) -> bool:
    if needs_approval(held.job, held.run):
        settle.hold(held, "run", f"{held.run.job} needs approval to run for {held.run.date}")
        return False
    if problem := held.project.config.unusable.get(f"jobs.{held.run.job}"):
        raise Fatal(problem, reason="config")
    if held.job.wait_for and not readiness.ready(held):
        return False
    held.log.event("attempt_started", date=str(held.run.date), trigger=held.run.trigger)
    return True


def safeguard(held: Claim, target: Destination | None) -> None:
    """Whatever is at the destination is in the archive before the job starts."""
    if target:
        target.safeguard()
        if held.seen is None or held.job.in_place:  # from here on, a change is an edit during the run
            held.seen = versions.last_id(held.project)
            held.lease.note(seen=held.seen)
        if held.job.in_place:
            held.set(dirty=True, seen=held.seen)


def validate(attempt: Attempt, target: Destination) -> Path:
    job, made = attempt.job, attempt.run.output
    content.require_room(made.parent)  # many programs take no notice when a write fails
    databases.make_whole(made)
    if job.in_place and made.exists():
        target.sync()  # before its version is recorded, or a power cut would pass for an edit
        attempt.signature = content.signature(made)
        made = content.copy(made, attempt.claim.folder("output") / made.name)
    if not made.exists() or (job.folder_output and made.is_dir() and not any(made.iterdir())):
        if target.changed() and not job.in_place:
            target.safeguard()
            raise Fatal(
                f"the job wrote straight to {target.output}. Have it write to $LASTGOOD_OUTPUT (run.output), "
                "or set in_place = true. The last good version is in the archive",
                reason="wrote_destination",
            )
        if not made.exists():
            place = target.output if job.in_place else "$LASTGOOD_OUTPUT" if job.command else "run.output"
            raise Transient(f"the job wrote nothing to {place}", reason="no_output")
    if made.is_dir() != job.folder_output:
        raise Fatal(
            f"the job made a {'folder' if made.is_dir() else 'file'}, unlike {target.output}", reason="config"
        )
    staged = attempt.claim.folder("joined") / made.name if job.append else made
    attempt.run, attempt.claim.unaccepted = (
        replace(attempt.run, output=staged),
        None if job.in_place else made,
    )
    attempt.validate(piece=made if job.append else None)
    return staged


def archive(attempt: Attempt, staged: Path, target: Destination) -> None:
    held, project, run = attempt.claim, attempt.claim.project, attempt.claim.run
    stored = target.archive.add(staged, project.now(), attempt.notes.pop("digests", None))
    held.unaccepted = None
    newest = versions.newest_standing(project, run.job)
    origin = "backfill" if versions.is_newer(project, newest, run.slot) else "run"
    notes = {
        key: value if key == "memos" else project.mask.deep(value) for key, value in attempt.notes.items()
    }
    facts = {
        "records": notes.pop("records", None),
        "notes": notes | {"doubts": project.mask.deep(attempt.doubts)},
    }

    def change(db: Connection) -> None:
        version = target.record(db, stored, origin=origin, valid=True, run=run.id, **facts)
        held.update(db, version=version.id, seen=held.seen)

    held.change(change)
    held.fresh = True
    if held.job.in_place:
        target.safe, target.holds_own = attempt.signature, True
    held.log.event("archived", version=held.run.version, size=stored.size)


def publish_or_hold(held: Claim, target: Destination) -> None:
    project, run = held.project, held.run
    version = versions.get(project, run.version)
    if version is None or not (held.fresh or target.archive.intact(version.name, version.sha256)):
        raise Fatal(f"version {run.version} is missing from the archive or damaged", reason="storage")
    while True:
        if held.run.dirty and target.changed():
            held.set(dirty=False)  # someone edited what the job left: that is theirs, and is not rolled back
        target.safeguard()
        shelved = run.trigger != "restore" and versions.is_newer(project, target.standing(), run.slot)
        base = append.overtaken(held, version) if held.job.in_place else None
        reasons = [_doubt(held, version)]
        if not shelved:
            reasons += [_edit(held, target), _LACKS if base else None]
        if why := "; ".join(filter(None, reasons)):
            target.roll_back()
            held.seen = versions.last_id(held.project)
            return settle.hold(held, "publish", why, **({"base": base.id} if base else {}))
        if shelved:
            target.roll_back()
            return settle.succeed(held, version, None, prune(held))
        if target.holds_own:
            target.sync()
        elif not target.replace(version):
            continue
        return settle.succeed(held, version, target, prune(held))


def _doubt(held: Claim, version: Record) -> str | None:
    if held.run.options.get("may_publish"):
        return None
    odd = suspicious(version, versions.recent(held.project, version.job), held.job.validate)
    asked = (
        f"{held.run.job} needs approval to publish for {held.run.date}"
        if held.job.approval == "publish"
        else None
    )
    return "; ".join(filter(None, [*version.notes.get("doubts", ()), odd])) or asked


def _edit(held: Claim, target: Destination) -> str | None:
    edit = None if held.seen is None else versions.edit(held.project, held.run.job, target.output, held.seen)
    if edit is None:
        return None
    return f"{target.output} was edited while the run was under way; the edit is kept as version {edit.id}"


def fail(held: Claim, target: Destination | None, error: Exception) -> None:
    """After an error or a crash. If this fails too, the run stays claimed and recovery comes back to it."""
    settle.keep_rejected(held, error)
    abandon(held.project, held.run.job, held.lease.scratch)
    # Read anew: if it was a commit that failed, only the ledger knows whether it counted.
    project, run = held.project, held.change(lambda db: held.run)
    if target:
        versions.adopt(project, run.job, held.lease.token)
        version = versions.get(project, run.version)
        whole = version and target.archive.intact(version.name, version.sha256)
        if version and whole and (target.recognise(version) or run.dirty):
            return publish_or_hold(held, target)  # it got as far as the destination, so it is not run again
        target.roll_back()
    settle.fail(held, error)
