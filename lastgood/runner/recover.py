"""Settle what dead processes left behind. Every command that reads or starts runs does this first."""

from contextlib import suppress
from datetime import timedelta

from lastgood.runner import ownership
from lastgood.runner.process import processes
from lastgood.runner.project import Project
from lastgood.series import Series
from lastgood.storage import lease
from lastgood.storage.ledger import runs
from lastgood.storage.ledger.connection import LedgerDown, Transaction
from lastgood.storage.ledger.rows import RunRow

_SLACK = timedelta(seconds=30)


def recover(project: Project) -> dict[Series, str]:
    """Returns the series that could not be put in order yet, each with the cause."""
    ownership.take_database(project.config, project.ledger)
    leases, attended = lease.tokens(project.work), runs.attended(project.ledger)
    named = {token for run in attended for token in (run.claim, run.owner) if token}
    dead = project.dead({*leases, *named})
    stuck = {}
    for run in attended:
        if run.claim and run.claim in dead:
            try:
                take_over(project, run, run.claim)
            except Exception as error:  # whatever is wrong with one job must not stop the others
                stuck[run.series] = project.mask(str(error))
        elif run.status == "waiting":
            _rebase(project, run)
    for token in dead.intersection(leases):
        with suppress(OSError):
            _bury(project, token)
    for owner in dead.intersection(run.owner for run in attended):
        with suppress(LedgerDown):  # on a full disk, `status` must still answer
            _disown(project, owner)
    return stuck


def take_over(project: Project, run: RunRow, token: str) -> None:
    """End a run's claim for a holder that is gone: its processes, then its files, then its outcome."""
    # These load all of the runner, which a command that finds nothing to recover does not need.
    from lastgood.resilience.errors.verdict import Transient
    from lastgood.runner import modes, path, prune, restore
    from lastgood.runner.claim import Claim, Lost

    facts = lease.facts(project.work, token)
    processes.sweep(token)
    prune.abandon(project, run.series, project.work / token)
    with project.lease() as own, suppress(Lost):

        def seize(db: Transaction) -> RunRow | None:
            current = runs.get(db, run.id)
            if current is None or current.claim not in (token, own.token):
                return None
            return runs.change(db, run.id, claim=own.token, seen=facts.get("seen", current.seen))

        seized = project.ledger.transact(seize)
        if seized is None:
            return
        if seized.output:
            project.destination(seized.output).fence()
        killed = Transient("the process that ran it was killed", reason="interrupted")
        with Claim(project, own, seized) as claim:
            if seized.trigger == "restore":
                restore.fail(claim, killed)
            else:
                path.fail(claim, modes.of(claim), killed)


def _disown(project: Project, owner: str) -> None:
    """A dead command's runs go to the daemon. A restore is done by whoever asked for it, or not at all."""
    from lastgood.runner import moves

    with project.ledger.write() as db:
        for run in runs.reserved(db, owner):
            if run.trigger == "restore" and run.status == "queued":
                moves.move(project, db, run, "cancelled")
        runs.disown(db, owner)


def _bury(project: Project, token: str) -> None:
    """Clear a dead lease, unless a run still names it: what it says is then needed for the takeover."""
    if not runs.is_claimed_by(project.ledger, token):
        processes.sweep(token)
        lease.clear(project.work, token)


def _rebase(project: Project, waiting: RunRow) -> None:
    """If the clock was set back, a wait of ten seconds must not become one of a year."""
    end = project.now() + timedelta(seconds=waiting.options.wait)
    if waiting.not_before and waiting.not_before > end + _SLACK:
        with project.ledger.write() as db:
            current = runs.get(db, waiting.id)
            if current and current.not_before == waiting.not_before:
                runs.change(db, waiting.id, not_before=end)
