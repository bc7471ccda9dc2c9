"""Read the open runs from the ledger, plan them, and record the ones that will not run."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection, Executable, and_, bindparam, func, select, update

from lastgood.runner.project import Project
from lastgood.runner.queue.plan import Facts, Plan, plan
from lastgood.runner.queue.slots import OF_A_SLOT
from lastgood.storage.ledger.connection import Record
from lastgood.storage.ledger.schema import OPEN, jobs, runs

_NEEDED = "id job slot date trigger status attempts created_at not_before owner lock options note".split()  # noqa: SIM905
_OPEN = select(*(runs.c[name] for name in _NEEDED)).where(runs.c.status.in_(OPEN))
_PAUSED = select(jobs.c.name).where(jobs.c.paused)
_OWN = (runs.c.status == "queued", runs.c.owner == bindparam("owner"))
_EDGE = select(runs.c.slot).where(*_OWN).order_by(runs.c.slot).offset(50).limit(1)
_LATER = select(func.count()).where(*_OWN, runs.c.slot > bindparam("edge"))


def survey(project: Project, owner: str | None) -> Plan:
    """A command's long range is planned a stretch at a time: no run depends on a later slot's."""
    if owner and (edge := project.ledger.one(_EDGE, owner=owner)):
        near = _survey(project, owner, _OPEN.where((runs.c.slot <= edge.slot) | (runs.c.status == "running")))
        if near.moving:
            return replace(near, later=project.ledger.rows(_LATER, owner=owner, edge=edge.slot)[0][0])
    return _survey(project, owner, _OPEN)


def _survey(project: Project, owner: str | None, which: Executable) -> Plan:
    found = _plan(project, project.ledger.rows, owner, which)
    return project.ledger.transact(lambda db: survey_in(project, db, owner, which)) if found.skips else found


def survey_in(project: Project, db: Connection, owner: str | None, which: Executable = _OPEN) -> Plan:
    """The same, inside a transaction, where nothing can change between the plan and its effect."""
    found = _plan(project, lambda query: db.execute(query).all(), owner, which)
    for run, upstream in found.skips:
        text = f"{upstream} has not succeeded for this slot" if upstream else "the job is paused"
        error = upstream and {"kind": "fatal", "reason": "upstream", "message": text, "retry_after": None}
        skipped = {"status": "skipped", "error": error, "note": None if upstream else text}
        db.execute(update(runs).where(runs.c.id == run.id).values(**skipped, finished_at=project.now()))
    return found


def _plan(
    project: Project, rows: Callable[[Executable], Sequence[Record]], owner: str | None, which: Executable
) -> Plan:
    config, open_runs = project.config, rows(which)
    if not open_runs:
        return Plan()
    # Read after the open runs: an upstream that ends in between is then seen twice, never not at all.
    wanting = [
        run
        for run in open_runs
        if run.status == "queued" and run.job in config.jobs and config.jobs[run.job].after
    ]
    succeeded: set[tuple[str, datetime]] = set()
    if wanting:
        names, slots = (
            {name for run in wanting for name in config.jobs[run.job].after},
            [run.slot for run in wanting],
        )
        near = and_(runs.c.job.in_(names), runs.c.slot.between(min(slots), max(slots)), OF_A_SLOT)
        done = rows(select(runs.c.job, runs.c.slot, runs.c.status).where(near))
        succeeded = {(run.job, run.slot) for run in done if run.status == "succeeded"}
    paused = {job.name for job in rows(_PAUSED)}
    daemon = owner is None or config.cluster is not None or bool(project.daemons())
    return plan(config, Facts(open_runs, succeeded, paused, daemon), owner, project.now())
