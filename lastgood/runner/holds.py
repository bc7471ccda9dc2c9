"""A held run waits for a person's decision: asking for it, and taking it."""

import math
from datetime import timedelta

from msgspec import structs

from lastgood.errors import Refused, UsageError
from lastgood.runner import moves, outbox
from lastgood.runner.gaps import of_run as gap_of_run
from lastgood.runner.project import Project
from lastgood.runner.queue import once, slots
from lastgood.runner.superseded import replaces_output
from lastgood.series import Series
from lastgood.storage.ledger import decisions, gaps, runs
from lastgood.storage.ledger.connection import Reader, Transaction
from lastgood.storage.ledger.rows import DecisionRow, Options, Question, RunRow

_LONGEST = 1e9  # seconds; a datetime cannot be much further off


def waiting(project: Project) -> list[DecisionRow]:
    expire(project)
    return decisions.waiting(project.ledger)


def get(db: Reader, decision: int) -> DecisionRow:
    found = decisions.get(db, decision)
    if found is None:
        raise UsageError(f"There is no decision {decision}. `lastgood decisions` lists them.")
    return found


def ask(project: Project, db: Transaction, run: RunRow, kind: Question) -> DecisionRow:
    """The run has just been held, and its note says why."""
    now, job, expires = project.now(), project.config.jobs.get(run.job), None
    if job and job.approval_timeout and math.isfinite(job.approval_timeout):
        expires = now + timedelta(seconds=min(job.approval_timeout, _LONGEST))
    asked = decisions.add(db, run, kind, run.note or "", now, expires)
    outbox.post(project, db, "held", asked.why, run.job, run.id, asked.id)
    return asked


def approve(project: Project, db: Transaction, decision: int, by: str, owner: str | None) -> DecisionRow:
    """Queue the run: for the daemon, or with its chain for `owner`."""
    asked, run = _open(db, decision)
    project.config.job(run.job)
    for alike in held_for_the_same_cause(project, db, run):
        _release(project, db, *_open(db, alike.id), by, owner)
    taken = _release(project, db, asked, run, by, owner)
    project.hand_off(db)
    return taken


def _release(
    project: Project, db: Transaction, asked: DecisionRow, run: RunRow, by: str, owner: str | None
) -> DecisionRow:
    taken = moves.answer(project, db, asked, "approved", by)
    moves.move(project, db, run, "queued", note=None, owner=owner, options=once_approved(run, asked.kind))
    if asked.kind == "proposal":
        _move_to_latest_slot(project, db, run)
    else:
        _reserve_followers(project, db, run, owner)
    return taken


def once_approved(run: RunRow, kind: Question) -> Options:
    leave = "may_publish" if kind == "publish" else "may_run"
    options = structs.replace(run.options, **{leave: True})
    if options.deliver is None and not run.options.listed and run.trigger != "backfill":
        return structs.replace(options, deliver=True)  # its recipients still wait, even if later nights came
    return options


def held_for_the_same_cause(project: Project, db: Reader, run: RunRow) -> list[DecisionRow]:
    """Earlier nights with no finding that this one lacks. Its success closes those that it replaces."""
    causes, found = {finding.cause for finding in run.findings or ()}, []
    for other in runs.open_of(db, run.series):
        if other.status != "held" or not other.options.held_for_data or other.slot >= run.slot:
            continue
        alike = all(finding.cause in causes and not finding.stated for finding in other.findings or ())
        if alike and not replaces_output(project.config, run, other):
            found += decisions.waiting_on(db, other.id)
    return found


def reject(project: Project, db: Transaction, decision: int, by: str) -> DecisionRow:
    asked, run = _open(db, decision)
    taken = moves.answer(project, db, asked, "rejected", by)
    moves.move(project, db, run, "rejected", note=f"rejected by {by}: {asked.why}")
    return taken


def expire(project: Project) -> None:
    """Expiry means reject."""

    def change(db: Transaction) -> None:
        for late in decisions.past_their_time(db, project.now()):
            asked, run = _open(db, late.id)
            moves.answer(project, db, asked, "expired", "approval_timeout")
            why = f"nobody decided in time: {asked.why}"
            moves.move(project, db, run, "rejected", note=why)
            if run.stands_for_slot:
                gaps.open_all(db, [gap_of_run(project.config, run, "expired", why)])

    if decisions.past_their_time(project.ledger, project.now()):
        project.ledger.transact(change)


def _open(db: Transaction, decision: int) -> tuple[DecisionRow, RunRow]:
    asked = get(db, decision)
    if asked.outcome in ("approved", "rejected"):
        raise Refused(f"Decision {decision} is closed: {asked.outcome} by {asked.decided_by}.")
    if asked.outcome:
        raise Refused(f"Decision {decision} is closed: {asked.outcome}.")
    run = runs.get(db, asked.run)
    assert run  # an open run is never forgotten
    return asked, run


def _move_to_latest_slot(project: Project, db: Transaction, run: RunRow) -> None:
    """A proposal runs for the time at which it is approved."""
    config = project.config
    slot = slots.default_slot(project, db, run.series, project.now())
    if config.jobs[run.job].once and (refusal := once.refusal(project, db, run.series, slot)):
        raise Refused(refusal)
    runs.change(db, run.id, slot=slot, date=config.date_of(run.job, slot))


def _reserve_followers(project: Project, db: Transaction, run: RunRow, owner: str | None) -> None:
    """What waits behind the run goes on with it: its dependants, and for a member its lead."""
    behind = [Series(job) for job in project.config.dependants[run.job]]
    if run.series.member:
        behind.append(Series(run.job))
    waiting = [
        other
        for other in runs.all_at(db, behind, run.slot)
        if other.status == "queued" or other.awaits_members
    ]
    if owner:
        runs.reserve(db, owner, [other.id for other in waiting if not other.owner])
