"""Carry a command's own runs through, with no daemon: their retries, waits and chains included."""

import signal
import time
from collections.abc import Callable

from sqlalchemy import select, update

from lastgood.errors import Refused
from lastgood.runner import control
from lastgood.runner.process.signals import Signals
from lastgood.runner.project import Project
from lastgood.runner.queue.dispatch import Dispatcher
from lastgood.runner.queue.plan import Plan
from lastgood.runner.queue.survey import survey_in
from lastgood.runner.recover import recover
from lastgood.storage.ledger.schema import OPEN, runs

Progress = Callable[[Plan], None]


def reserve_all(project: Project, owner: str) -> list[int]:
    """Take on every run that is waiting for a daemon. Returns all but those behind a held upstream."""
    free = (
        runs.c.status.in_(("queued", "waiting")),
        runs.c.owner.is_(None),
        runs.c.job.in_(project.config.jobs),
    )
    with project.ledger.write() as db:
        taken = set(db.scalars(update(runs).where(*free).values(owner=owner).returning(runs.c.id)))
        found = survey_in(project, db, owner)
    return sorted(taken & {run.id for run in (*found.moving, *(run for run, _ in found.skips))})


def reserved(project: Project, owner: str) -> list[int]:
    query = select(runs.c.id).where(runs.c.status.in_(OPEN), runs.c.owner == owner)
    return [run.id for run in project.ledger.rows(query.order_by(runs.c.id))]


def drive(project: Project, owner: str, progress: Progress = lambda plan: None) -> None:
    """Returns when each of the owner's runs has an outcome or needs a person. Ctrl-C cancels them."""
    dispatcher, looked = Dispatcher(project, owner), time.monotonic()
    with Signals() as signals, project.ledger.riding_out(lambda: bool(signals.received)):
        try:
            while not signals.received:
                dispatcher.dispatch()
                if not dispatcher.plan.moving and not dispatcher.pool.busy:
                    break
                progress(dispatcher.plan)
                dispatcher.wait(0.5, signals.descriptor)
                if time.monotonic() - looked > 1:  # another process may have died with a lock that these need
                    looked, stuck = time.monotonic(), recover(project)
                    if causes := [stuck[run.job] for run in dispatcher.plan.moving if run.job in stuck]:
                        raise Refused(f"{causes[0]}. The run carries on once that is mended.")
                if dispatcher.breakdowns > 3 + max(job.retries for job in project.config.jobs.values()):
                    raise Refused("The runs cannot be started or recorded; the cause is logged above.")
            if signal.SIGINT in signals.received:
                control.cancel_all(project, reserved(project, owner))
            elif signals.received:
                dispatcher.drain(signals)
        finally:
            dispatcher.pool.close()
    if reserved(project, owner):
        with project.ledger.write() as db:
            db.execute(update(runs).where(runs.c.status.in_(OPEN), runs.c.owner == owner).values(owner=None))
        project.wake()
