"""The path of a run. Scheduled, manual, backfilled and remote runs all come through `follow`."""

from lastgood.runner import (
    archives,
    archiving,
    comparing,
    gates,
    lead,
    modes,
    origins,
    publishing,
    settle,
    staging,
    start,
    trial,
)
from lastgood.runner.claim import Claim, claimed
from lastgood.runner.modes.mode import Candidate, Mode
from lastgood.runner.process import attempt
from lastgood.runner.project import Project
from lastgood.runner.prune import abandon, prune
from lastgood.runner.validation import keeping_rejected
from lastgood.storage.ledger.rows import VersionRow


def advance(project: Project, run_id: int, lifeline: int | None = None) -> bool:
    """Take a run as far as one attempt takes it. False if it could not be claimed."""
    with claimed(project, run_id, lifeline) as claim:
        if claim is None:
            return False
        mode = modes.of(claim)
        try:
            follow(claim, mode)
        except Exception as error:
            fail(claim, mode, error)
    return True


def follow(claim: Claim, mode: Mode | None) -> None:
    """`mode` is how the job's output reaches its destination. It is None for a job with no output."""
    if mode and claim.run.version:  # it was approved, or only its publishing failed
        return resume(claim, mode)
    if claim.run.options.members:
        return lead.sum_up(claim)
    if not gates.are_open(claim) or not start.may_start(claim):
        return None
    if claim.job.for_each and not claim.run.series.member:
        return lead.queue_members(claim)
    if claim.job.once:
        origins.note_started(claim.project, claim.run)
    if mode is None:
        attempt.produce(claim, staging.without_output(claim))
        return settle.succeed(claim)

    archives.adopt(claim.project, claim.run.series, claim.lease.token)
    mode.safeguard()
    workspace = mode.begin()
    with keeping_rejected(claim, workspace.staged):
        notes = attempt.produce(claim, workspace.run)
    candidate = mode.collect(workspace, notes)
    if claim.run.trigger == "trial":
        return trial.finish(claim, candidate)
    version = validate_and_archive(claim, mode, candidate)
    return publish_or_hold(claim, mode, version)


def resume(claim: Claim, mode: Mode) -> None:
    version = archiving.own_version(claim)
    if candidate := mode.rebuild(version):
        version = validate_and_archive(claim, mode, candidate)
    publish_or_hold(claim, mode, version)


def validate_and_archive(claim: Claim, mode: Mode, candidate: Candidate) -> VersionRow:
    mode.target.lend_modes(candidate.run.output)
    version = archiving.add(claim, candidate.run, comparing.check(claim, candidate))
    if candidate.stamp:
        mode.target.note_there(version, candidate.stamp)
    return version


def publish_or_hold(claim: Claim, mode: Mode, version: VersionRow) -> None:
    while True:  # once more each time that someone changes the destination at the last moment
        mode.safeguard()
        match publishing.decide(publishing.situation(claim, mode, version)):
            case publishing.Hold(why, lacks, for_data):
                mode.undo()
                return settle.hold_output(claim, why, lacks, for_data)
            case publishing.ArchiveOnly():
                mode.undo()
                note = mode.left_out(version, published=False)
                return settle.shelve(claim, version, prune(claim, mode), note)
            case publishing.Publish() if mode.target.put(version):
                note = mode.left_out(version, published=True)
                return settle.publish(claim, version, mode.target.safe, prune(claim, mode), note)


def fail(claim: Claim, mode: Mode | None, error: Exception) -> None:
    """After an error or a crash. If this fails too, the run stays claimed and recovery comes back to it."""
    abandon(claim.project, claim.run.series, claim.lease.scratch)
    run = claim.confirm()  # if it was a commit that failed, only the ledger knows whether it counted
    if mode is None:
        return settle.fail(claim, error)
    archives.adopt(claim.project, run.series, claim.lease.token)
    version = archives.whole(claim.project, run.version)
    # A run that got as far as the destination is not run again.
    if version and (mode.target.recognise(version) or run.dirty):
        return publish_or_hold(claim, mode, version)
    return settle.fail(claim, error, kept=mode.undo())
