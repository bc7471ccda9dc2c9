"""How a claim ends: the run succeeds, is held, waits or fails. Each is one transaction, notices included."""

import json
import shlex
import traceback
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, bindparam, delete, select, update

from lastgood.errors import Refused, UsageError
from lastgood.resilience.errors.verdict import Failure, Verdict
from lastgood.runner import decisions, outbox, versions
from lastgood.runner.claim import Claim
from lastgood.runner.destination import Destination
from lastgood.runner.prune import Pruned
from lastgood.storage import content
from lastgood.storage.ledger import memos
from lastgood.storage.ledger.connection import Record
from lastgood.storage.ledger.schema import attempts, runs
from lastgood.units import count

KEEP_REJECTED = 10
_NOT_THE_OUTPUT = ("cancelled", "interrupted", "disk_full")
_END_ATTEMPT = update(attempts).where(attempts.c.run == bindparam("of"), attempts.c.finished_at.is_(None))
_OTHERS = select(runs).where(
    runs.c.status.in_(("queued", "waiting", "held")),
    runs.c.job == bindparam("job"),
    # Not the rest of a backfill, which can be long.
    (runs.c.slot == bindparam("slot")) | (runs.c.status == "held") | (runs.c.trigger == "manual"),
)


def succeed(
    claim: Claim,
    version: Record | None = None,
    target: Destination | None = None,
    pruned: Pruned | None = None,
) -> None:
    """With a version but no target, a newer slot's file stays at the destination."""
    project, run = claim.project, claim.run
    note = _left_out(claim, version, target) if version and run.trigger != "restore" else None

    def change(db: Connection) -> None:
        restoring = run.trigger == "restore"
        if version:
            event = "restored" if restoring else "published" if target else "shelved"
            versions.accept(db, version, event, run.output, run.slot, run.options.get("back_to"))
            for topic, key, value in () if restoring else version.notes.get("memos", ()):
                memos.put(db, run.job, topic, {key: value})
        if version and target:
            versions.place(db, version, run.output, run.slot, target.safe, project.now())
        if pruned:
            pruned.forget(db)
        fallback = version.notes.get("fallback") if version and not restoring else None
        _close(claim, db, "succeeded", published=target is not None, error=None, note=note or fallback)
        if not restoring:
            _satisfy(claim, db)
            outbox.post(
                project, db, "shelved" if version and not target else "succeeded", note or "", run.job, run.id
            )

    claim.change(change)
    claim.log.event("succeeded", published=run.output if target else None, message=note)


def _left_out(claim: Claim, version: Record, target: Destination | None) -> str | None:
    """What to say if newer slots came first."""
    project, run = claim.project, claim.run
    shelved = f"{run.output} holds a newer slot's file and was left alone. "
    if not claim.job.append:
        return None if target else f"{shelved}To publish this one: lastgood restore {run.job} {version.id}"
    # Restoring it would drop every later night.
    advice = f"If this night is missing there, copy it in from the end of {versions.path(project, version)}"
    if not target:
        return shelved + advice
    newest = versions.newest_standing(project, run.job)
    if newest and versions.is_newer(project, newest, run.slot):
        return f"{newest.output} was made before it. {advice}"
    return None


def _satisfy(claim: Claim, db: Connection) -> None:
    """Close the job's other runs that this success has made pointless."""
    project, run = claim.project, claim.run
    why = f"run {run.id} succeeded in its place"
    unscheduled = run.job in project.config.jobs and not project.config.schedule(run.job)
    for other in db.execute(_OTHERS, {"job": run.job, "slot": run.slot}).all():
        same_slot = other.slot == run.slot and "proposal" not in (run.trigger, other.trigger)
        replaced = other.version and other.output == run.output and other.slot <= run.slot
        if other.status == "held":
            if replaced or (same_slot and not other.version):
                decisions.withdraw(project, db, other.id, "skipped", why)
        elif other.trigger == "schedule" and same_slot and not other.attempts:
            db.execute(delete(runs).where(runs.c.id == other.id))  # the slot has its run: this one
        elif (same_slot and (other.trigger == "schedule" or (other.attempts and not other.owner))) or (
            # An abandoned manual run of a job with no schedule: its rerun had a slot of its own.
            unscheduled
            and other.trigger == run.trigger == "manual"
            and not other.owner
            and other.id < run.id
            and not claim.job.after
        ):
            closed = {"status": "skipped", "note": why, "not_before": None, "finished_at": project.now()}
            db.execute(update(runs).where(runs.c.id == other.id).values(closed))


def hold(claim: Claim, kind: str, why: str, **options: Any) -> None:
    def change(db: Connection) -> int:
        _close(claim, db, "held", finished_at=None, error=None, options=claim.run.options | options)
        decision = decisions.ask(claim.project, db, claim.run, kind, why)
        if claim.run.cancel:
            decisions.withdraw(claim.project, db, claim.run.id, "cancelled", "cancelled")
        return decision

    claim.log.event("held", "warning", message=why, decision=claim.change(change))


def postpone(claim: Claim, wait: float, waited: float) -> None:
    """For `wait_for`: nothing was attempted, so nothing is spent."""

    def change(db: Connection) -> None:
        if claim.run.cancel:
            _close(claim, db, "cancelled")
        else:
            _wait(claim, db, wait, {"waited": waited}, note="waiting for wait_for to succeed")

    claim.change(change)


def fail(claim: Claim, error: Exception) -> None:
    """Classify, then wait for the next attempt or end the run."""
    project, run = claim.project, claim.run
    verdict = _classify(claim, error)
    policy = claim.job.policy(0 if claim.job.once else run.options.get("retries"))
    begun = project.ledger.one(
        select(attempts.c.run).where(attempts.c.run == run.id, attempts.c.finished_at.is_(None))
    )
    if run.trigger == "restore":
        policy = replace(policy, retries=0)
    elif run.version or not begun:  # another try repeats nothing of the job, so "at most once" still holds
        policy = replace(
            policy, retries=max(policy.retries, run.failures + 1 if verdict.reason == "interrupted" else 2)
        )
    verdict, wait = policy.after(run.failures + 1, verdict)
    if wait is not None and run.not_before:  # it was stopped while a request was waiting, and that wait holds
        wait = max(wait, min((run.not_before - project.now()).total_seconds(), policy.max_wait))
    facts = project.mask.deep({key: value for key, value in asdict(verdict).items() if key != "spent"})
    facts["message"] = facts["message"][:4000]
    advice = _advice(claim)

    def change(db: Connection) -> None:
        outcome = {"error": facts, "failures": run.failures + 1}
        if claim.run.cancel:
            _close(claim, db, "cancelled", **outcome)
        elif wait is not None:
            _wait(claim, db, wait, {"waited": 0}, **outcome)
        else:
            _close(claim, db, "failed", note=advice, **outcome)
            tries = f" after {count(run.attempts, 'attempt')}" if run.attempts > 1 else ""
            if run.trigger != "restore":
                text = f"{run.job}: failed{tries}: {facts['message'].rstrip('.')}.\n{advice}"
                outbox.post(project, db, "failed", text, run.job, run.id)

    claim.change(change)
    if claim.run.status == "waiting":
        claim.log.event("attempt_failed", "warning", **facts, wait=wait)
    else:
        claim.log.event(claim.run.status, "error", **facts)


def _classify(claim: Claim, error: Exception) -> Verdict:
    """The job's own errors were classified in its process. These are the runner's."""
    if isinstance(error, Failure):
        return error.verdict
    if isinstance(error, UsageError):
        return Verdict("fatal", "config", str(error))
    if isinstance(error, OSError | Refused):
        return Verdict("transient", "storage", str(error))
    claim.log.event("internal_error", "error", exception="".join(traceback.format_exception(error)))
    return Verdict("transient", "unknown", f"{type(error).__name__}: {error}")


def _advice(claim: Claim) -> str:
    """What is safe, and what to do."""
    project, run = claim.project, claim.run
    dated = run.job in project.config.jobs and (
        project.config.schedule(run.job)
        or run.trigger == "backfill"
        or any(len(project.config.jobs[other].after) > 1 for other in project.config.dependants[run.job])
    )
    rerun = (
        f"Rerun: lastgood run {run.job}"
        + (f" --date {run.date}" if dated else "")
        + " --force" * bool(claim.job.once and run.attempts)
    )
    if run.trigger == "proposal":  # a plain rerun would lose the parameters that were approved
        params = shlex.quote(json.dumps(run.options.get("params", {})))
        rerun = f"To ask again: lastgood propose {run.job} --why retry --params {params}"
    good = versions.newest_standing(project, run.job)
    version = good and versions.get(project, good.version)
    if not good or not version or run.job not in project.config.jobs:
        return rerun
    with suppress(OSError, Failure):
        if version.valid and versions.untouched(project, good):
            what = (
                "what was found there"
                if version.origin == "found"
                else f"the version of {project.config.date_of(run.job, version.slot)}"
            )
            return f"{good.output} still holds {what}. {rerun}"
    return f"Something else changed {good.output}. To undo that: lastgood restore {run.job}. {rerun}"


def keep_rejected(claim: Claim, error: Exception) -> None:
    """Keep an output that a check refused, to be looked at. But never one that keeps a disk full."""
    run, state = claim.run, claim.project.config.state
    if claim.unaccepted and isinstance(error, Failure) and error.verdict.reason not in _NOT_THE_OUTPUT:
        with suppress(OSError):
            (folder := state / "rejected" / run.job).mkdir(parents=True, exist_ok=True)
            kept = claim.unaccepted.rename(folder / f"{run.id}.{run.attempts}-{claim.unaccepted.name[-200:]}")
            claim.rejected = str(kept.relative_to(state))
            for old in sorted(folder.iterdir(), key=lambda path: path.lstat().st_ctime_ns)[:-KEEP_REJECTED]:
                content.remove(old)


def _wait(claim: Claim, db: Connection, wait: float, options: dict[str, Any], **values: Any) -> None:
    until, options = (
        claim.project.now() + timedelta(seconds=wait),
        {**claim.run.options, **options, "wait": wait},
    )
    _close(claim, db, "waiting", wait, finished_at=None, not_before=until, options=options, **values)


def _close(claim: Claim, db: Connection, status: str, wait: float | None = None, **values: Any) -> None:
    now = claim.project.now()
    ended = {"finished_at": now, "error": values.get("error"), "wait": wait, "rejected": claim.rejected}
    db.execute(_END_ATTEMPT, {"of": claim.run.id, "usage": claim.usage or None, **ended})
    released = {
        "claim": None,
        "lock": None,
        "dirty": False,
        "not_before": None,
        "note": None,
        "seen": claim.seen,
    }
    claim.update(db, status=status, **{"finished_at": now, **released, **values})
