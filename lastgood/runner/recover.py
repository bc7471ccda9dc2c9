"""Settle what dead processes left behind. Every command that reads or starts runs does this first."""

from contextlib import suppress
from datetime import timedelta

from sqlalchemy import Connection, or_, select, update

from lastgood.runner.process import processes
from lastgood.runner.project import Project
from lastgood.storage import lease
from lastgood.storage.ledger.connection import LedgerDown, Record
from lastgood.storage.ledger.schema import OPEN, runs

_ATTENDED = select(runs.c.id, runs.c.job, runs.c.status, runs.c.claim, runs.c.owner, runs.c.not_before).where(
    runs.c.status.in_(OPEN), or_(runs.c.status.in_(("running", "waiting")), runs.c.owner.is_not(None))
)


def recover(project: Project) -> dict[str, str]:
    """Returns the jobs that could not be put in order yet, each with the cause."""
    leases, rows = lease.tokens(project.work), project.ledger.rows(_ATTENDED)
    named = {token for run in rows for token in (run.claim, run.owner) if token}
    dead = project.dead({*leases, *named})
    stuck = {}
    for run in rows:
        if run.claim in dead:
            try:
                take_over(project, run.id, run.job, run.claim)
            except Exception as error:  # whatever is wrong with one job must not stop the others
                stuck[run.job] = project.mask(str(error))
        elif run.status == "waiting" and run.not_before:
            _rebase(project, run)
    for token in dead.intersection(leases):
        with suppress(OSError):
            _bury(project, token)
    if owners := dead & {run.owner for run in rows}:
        with suppress(LedgerDown):  # on a full disk, `status` must still answer
            _disown(project, owners)
    return stuck


def _disown(project: Project, owners: set[str]) -> None:
    """A dead command's runs go to the daemon. A restore is done by whoever asked for it, or not at all."""
    theirs = update(runs).where(runs.c.status.in_(OPEN), runs.c.owner.in_(owners))
    with project.ledger.write() as db:
        unstarted = theirs.where(runs.c.trigger == "restore", runs.c.status == "queued")
        db.execute(unstarted.values(status="cancelled", finished_at=project.now()))
        db.execute(theirs.values(owner=None))


def take_over(project: Project, run_id: int, job: str, token: str) -> None:
    """End a run's claim for a holder that is gone: its processes, then its files, then its outcome."""
    from lastgood.resilience.errors.verdict import Transient
    from lastgood.runner import path, prune, staging
    from lastgood.runner.claim import Claim, Lost
    from lastgood.storage.publish import Replacement

    facts = lease.facts(project.work, token)
    processes.sweep(token)
    prune.abandon(project, job, project.work / token)
    with project.lease() as own, suppress(Lost):

        def seize(db: Connection) -> Record | None:
            theirs = update(runs).where(runs.c.id == run_id, runs.c.claim.in_((token, own.token)))
            seen = {"seen": facts["seen"]} if "seen" in facts else {}
            return db.execute(theirs.values(claim=own.token, **seen).returning(runs)).first()

        if run := project.ledger.transact(seize):
            with Claim(project, own, run) as claim:
                target = staging.destination(claim, run.output) if run.output else None
                if target:
                    Replacement(target.path, own.token).discard_others()
                path.fail(
                    claim, target, Transient("the process that ran it was killed", reason="interrupted")
                )


def _bury(project: Project, token: str) -> None:
    """Clear a dead lease, unless a run still names it: what it says is then needed for the takeover."""
    if not project.ledger.one(select(runs.c.id).where(runs.c.status == "running", runs.c.claim == token)):
        processes.sweep(token)
        lease.clear(project.work, token)


def _rebase(project: Project, waiting: Record) -> None:
    """If the clock was set back, a wait of ten seconds must not become one of a year."""
    if waiting.not_before > project.now() + timedelta(seconds=30):
        end = project.now() + timedelta(seconds=project.run(waiting.id).options.get("wait", 0))
        if waiting.not_before > end + timedelta(seconds=30):
            with project.ledger.write() as db:
                same = (runs.c.id == waiting.id, runs.c.not_before == waiting.not_before)
                db.execute(update(runs).where(*same).values(not_before=end))
