"""How a claim ends: the run succeeds, is held, waits or fails. Each is one transaction, notices included."""

import traceback
from dataclasses import replace
from datetime import datetime, timedelta

from msgspec import structs

from lastgood.errors import Refused, UsageError
from lastgood.resilience.errors.verdict import Failure, Verdict
from lastgood.resilience.retry import Policy
from lastgood.runner import advice, downstream, holds, moves, nights, origins, outbox
from lastgood.runner.claim import Claim
from lastgood.runner.process.listener import fault
from lastgood.runner.prune import Pruned
from lastgood.runner.superseded import close_earlier_holds, close_superseded
from lastgood.runner.validation import Rejected
from lastgood.storage.destinations import Stamp
from lastgood.storage.ledger import attempts, memos, profiles, standing
from lastgood.storage.ledger.connection import Transaction
from lastgood.storage.ledger.rows import Acceptance, Fault, Options, Question, VersionRow


def succeed(claim: Claim) -> None:
    """For a job with no output."""
    claim.transact(lambda db: _succeed(claim, db, published=False, note=None))
    claim.log.event("succeeded", published=None, message=None)


def publish(claim: Claim, version: VersionRow, stamp: Stamp | None, pruned: Pruned, note: str | None) -> None:
    """The version is at the destination."""
    project, run, output = claim.project, claim.run, claim.run.output
    assert output

    slot = _slot_of_file(claim, version, output)

    def change(db: Transaction) -> None:
        outdated = _accept(claim, db, version, "published", output)
        if slot > run.slot:  # the file that the newest night hands on has changed as well
            outdated += downstream.accept(project, db, run, version, "published", output, slot)
        standing.place(db, version, output, slot, stamp, project.now())
        pruned.forget(db)
        said = _sentences(note, version.notes.fallback, version.notes.remark, *outdated)
        _succeed(claim, db, published=True, note=said)

    claim.transact(change)
    for night in sorted({run.slot, slot}):
        origins.note_accepted(project, version, "published", night, output)
    claim.log.event("succeeded", published=output, message=note)


def _slot_of_file(claim: Claim, version: VersionRow, output: str) -> datetime:
    """A night that is appended among later ones leaves the file as new as it was."""
    project, run, layout = claim.project, claim.run, version.notes.layout
    if layout is None:
        return run.slot
    slot = max([run.slot, *(part.slot for part in layout.parts if part.slot <= project.now())])
    stands = standing.at(project.ledger, run.series, output)
    if stands is None or slot == run.slot or not nights.is_daily(project.config, run.job, slot):
        return slot
    # After a change of hour, the newest night may stand under a later slot than that of its part.
    is_same_night = project.config.date_of(run.job, stands.slot) == project.config.date_of(run.job, slot)
    return max(slot, stands.slot) if is_same_night else slot


def shelve(claim: Claim, version: VersionRow, pruned: Pruned, note: str | None) -> None:
    """The version is good, but the destination is left alone."""
    run, output = claim.run, claim.run.output
    assert output

    def change(db: Transaction) -> None:
        outdated = _accept(claim, db, version, "shelved", output) if run.counts else []
        pruned.forget(db)
        _succeed(claim, db, published=False, note=_sentences(note, *outdated))

    claim.transact(change)
    if run.counts:
        origins.note_accepted(claim.project, version, "shelved", run.slot, output)
    claim.log.event("succeeded", published=None, message=note)


def _sentences(*said: str | None) -> str | None:
    return " ".join(filter(None, said)) or None


def _accept(claim: Claim, db: Transaction, version: VersionRow, event: Acceptance, output: str) -> list[str]:
    for topic, key, value in version.notes.memos:
        memos.put(db, version.job, topic, {key: value})
    run, findings = claim.run, version.notes.findings
    if version.notes.summary:
        profiles.put(db, run.series, run.slot, run.date, version.notes.summary, approved=bool(findings))
    if findings and claim.job.validate.unusual == "tell" and not run.options.may_publish:
        said = "; ".join(finding.message for finding in findings)
        outbox.post(claim.project, db, "unusual", f"{run.series} ({run.date}): {said}.", run.job, run.id)
    return downstream.accept(claim.project, db, claim.run, version, event, output, claim.run.slot)


def _succeed(claim: Claim, db: Transaction, published: bool, note: str | None) -> None:
    claim.release(db, "succeeded", published=published, error=None, note=note)
    close_superseded(claim.project, db, claim.run)


def hold_run(claim: Claim, why: str, options: Options | None = None) -> None:
    _hold(claim, "run", why, options or claim.run.options)


def hold_output(claim: Claim, why: str, lacks: int | None, for_data: bool) -> None:
    """The person has now been told of each edit so far, and of the version that this one lacks."""
    claim.watch_for_edits()
    options = claim.run.options
    _hold(claim, "publish", why, structs.replace(options, base=lacks or options.base, held_for_data=for_data))


def _hold(claim: Claim, kind: Question, why: str, options: Options) -> None:
    project = claim.project

    def change(db: Transaction) -> int:
        claim.release(db, "held", error=None, options=options, note=project.mask(why))
        close_earlier_holds(project, db, claim.run)
        decision = holds.ask(project, db, claim.run, kind)
        if claim.run.cancel:
            moves.move(project, db, claim.run, "cancelled", note="cancelled")
        return decision.id

    claim.log.event("held", "warning", message=why, decision=claim.transact(change))


def postpone(claim: Claim, wait: float, waited: float, note: str = "waiting for wait_for to succeed") -> None:
    """Nothing was attempted, so nothing is spent."""
    options = structs.replace(claim.run.options, wait=wait, waited=waited)
    until = claim.project.now() + timedelta(seconds=wait)

    def change(db: Transaction) -> None:
        if claim.run.cancel:
            claim.release(db, "cancelled")
        else:
            claim.release(db, "waiting", not_before=until, options=options, note=note)

    claim.transact(change)


def fail(claim: Claim, error: Exception, kept: str | None = None) -> None:
    """Classify, then wait for the next attempt or end the run. `kept` is where what the job wrote is."""
    project, run = claim.project, claim.run
    verdict = classify(claim, error)
    policy = _policy(claim, verdict)
    verdict, wait = policy.after(run.failures + 1, verdict)
    if wait is not None and run.not_before:  # it was stopped while a request was waiting, and that wait holds
        wait = max(wait, min((run.not_before - project.now()).total_seconds(), policy.max_wait))
    if isinstance(error, Rejected):
        kept = error.kept
    end_with(claim, fault(verdict, project.mask), wait, kept, advice.after_failure(project, run))


def end_with(claim: Claim, error: Fault, wait: float | None, kept: str | None, note: str | None) -> None:
    """With no wait, the run has failed."""
    failures = claim.run.failures + 1

    def change(db: Transaction) -> None:
        if claim.run.cancel:
            claim.release(db, "cancelled", None, kept, error=error, failures=failures)
        elif wait is None:
            claim.release(db, "failed", None, kept, error=error, failures=failures, note=note)
        else:
            until = claim.project.now() + timedelta(seconds=wait)
            options = structs.replace(claim.run.options, wait=wait, waited=0)
            claim.release(
                db, "waiting", wait, kept, error=error, failures=failures, not_before=until, options=options
            )

    claim.transact(change)
    if claim.run.status == "waiting":
        claim.log.event("attempt_failed", "warning", **structs.asdict(error), wait=wait)
    else:
        claim.log.event(claim.run.status, "error", **structs.asdict(error))


def classify(claim: Claim, error: Exception) -> Verdict:
    """The job's own errors were classified in its process. These are the runner's."""
    if isinstance(error, Failure):
        return error.verdict
    if isinstance(error, UsageError):
        return Verdict("fatal", "config", str(error))
    if isinstance(error, OSError | Refused):
        return Verdict("transient", "storage", str(error))
    claim.log.event("internal_error", "error", exception="".join(traceback.format_exception(error)))
    return Verdict("transient", "unknown", f"{type(error).__name__}: {error}")


def _policy(claim: Claim, verdict: Verdict) -> Policy:
    run = claim.run
    policy = claim.job.policy(0 if claim.job.once else run.options.retries)
    begun = any(attempt.finished_at is None for attempt in attempts.of(claim.project.ledger, [run.id]))
    if begun and not run.version:
        return policy
    # Another try repeats nothing of the job, so it is allowed even where the job runs at most once.
    least = run.failures + 1 if verdict.reason == "interrupted" else 2
    return replace(policy, retries=max(policy.retries, least))
