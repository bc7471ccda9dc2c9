"""Cancel a run; pause and resume a job."""

from collections.abc import Iterable

from sqlalchemy import Connection, insert, select, update

from lastgood.errors import Refused
from lastgood.runner import decisions
from lastgood.runner.project import Project
from lastgood.storage.ledger.schema import OPEN, jobs, runs


def cancel(project: Project, run_id: int) -> None:
    """A running attempt stops within about a second; any other open run ends at once."""
    if (run := project.run(run_id)).status not in OPEN:
        raise Refused(f"Run {run_id} is already over: {run.status}.")
    cancel_all(project, [run_id])


def cancel_all(project: Project, run_ids: Iterable[int]) -> None:
    def change(db: Connection) -> None:
        for run_id in run_ids:
            status = db.scalar(select(runs.c.status).where(runs.c.id == run_id))
            if status in OPEN:
                db.execute(update(runs).where(runs.c.id == run_id).values(cancel=True, not_before=None))
            if status in OPEN and status != "running":
                decisions.withdraw(project, db, run_id, "cancelled", "cancelled")

    project.ledger.transact(change)
    project.wake()


def pause(project: Project, job: str, paused: bool = True) -> None:
    """A paused job's slots are skipped. It can still be run by name."""
    project.config.job(job)
    with project.ledger.write() as db:
        if not db.execute(update(jobs).where(jobs.c.name == job).values(paused=paused)).rowcount:
            db.execute(insert(jobs).values(name=job, paused=paused))
    project.wake()
