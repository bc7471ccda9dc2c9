"""Read the open runs from the ledger, plan them, and record the ones that will not run."""

from collections.abc import Callable, Sequence
from datetime import datetime

from sqlalchemy import Connection, Executable, and_, select, update

from lastgood.runner.plan import Facts, Plan, plan
from lastgood.runner.project import Project
from lastgood.runner.slots import OF_A_SLOT
from lastgood.storage.ledger import Record
from lastgood.storage.schema import OPEN, jobs, runs

_NEEDED = "id job slot date trigger status attempts created_at not_before owner lock options note".split()  # noqa: SIM905
_OPEN = select(*(runs.c[name] for name in _NEEDED)).where(runs.c.status.in_(OPEN))
_PAUSED = select(jobs.c.name).where(jobs.c.paused)


def survey(project: Project, owner: str | None) -> Plan:
    found = _plan(project, project.ledger.rows, owner)
    return project.ledger.transact(lambda db: survey_in(project, db, owner)) if found.skips else found


def survey_in(project: Project, db: Connection, owner: str | None) -> Plan:
    """The same, inside a transaction, where nothing can change between the plan and its effect."""
    found = _plan(project, lambda query: db.execute(query).all(), owner)
    for run, upstream in found.skips:
        text = f"{upstream} has not succeeded for this slot" if upstream else "the job is paused"
        error = upstream and {"kind": "fatal", "reason": "upstream", "message": text, "retry_after": None}
        skipped = {"status": "skipped", "error": error, "note": None if upstream else text}
        db.execute(update(runs).where(runs.c.id == run.id).values(**skipped, finished_at=project.now()))
    return found


def _plan(project: Project, rows: Callable[[Executable], Sequence[Record]], owner: str | None) -> Plan:
    config, open_runs = project.config, rows(_OPEN)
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
