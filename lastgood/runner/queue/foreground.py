"""Carry a command's own runs through, with no daemon: their retries, waits and chains included."""

import signal
import time
from collections.abc import Callable

from lastgood.errors import Refused
from lastgood.runner.process import preloading
from lastgood.runner.process.signals import Signals
from lastgood.runner.project import Project
from lastgood.runner.queue.cancel import cancel
from lastgood.runner.queue.dispatch import Dispatcher
from lastgood.runner.queue.plan import Plan
from lastgood.runner.queue.survey import survey_in
from lastgood.runner.recover import recover
from lastgood.storage.ledger import runs

Progress = Callable[[Plan], None]


def reserve_all(project: Project, owner: str) -> list[int]:
    """Take on every run that is waiting for a daemon. Returns all but those behind a held upstream."""
    with project.ledger.write() as db:
        taken = {
            run.id
            for run in runs.to_plan(db)
            if run.status in ("queued", "waiting") and not run.owner and run.job in project.config.jobs
        }
        runs.reserve(db, owner, taken)
        found = survey_in(project, db, owner)
    return sorted(taken & {run.id for run in (*found.moving, *(skip.run for skip in found.skips))})


def reserved(project: Project, owner: str) -> list[int]:
    return [run.id for run in runs.reserved(project.ledger, owner)]


def drive(project: Project, owner: str, progress: Progress = lambda plan: None) -> None:
    """Returns when each of the owner's runs has an outcome or needs a person. Ctrl-C cancels them."""
    dispatcher = Dispatcher(project, owner)
    with Signals() as signals, project.ledger.riding_out(lambda: bool(signals.received)):
        try:
            jobs = {run.job for run in runs.reserved(project.ledger, owner)}
            preloading.for_command(project.config, jobs & project.config.jobs.keys())
            _turn_until_done(project, dispatcher, signals, progress)
            if signal.SIGINT in signals.received:
                cancel(project, reserved(project, owner))
            elif signals.received:
                dispatcher.drain(signals)
        finally:
            dispatcher.pool.close()
    if reserved(project, owner):
        with project.ledger.write() as db:
            runs.disown(db, owner)
        project.wake()


def _turn_until_done(project: Project, dispatcher: Dispatcher, signals: Signals, progress: Progress) -> None:
    most_breakdowns = 3 + max((job.retries for job in project.config.jobs.values()), default=0)
    recovered_at = time.monotonic()
    while not signals.received:
        dispatcher.dispatch()
        if not dispatcher.plan.moving and not dispatcher.pool.busy:
            return
        progress(dispatcher.plan)
        dispatcher.wait(0.5, signals.descriptor)
        # Another process may have died with a lock that these need.
        if time.monotonic() - recovered_at > 2 * dispatcher.period:
            recovered_at, stuck = time.monotonic(), recover(project)
            if causes := [stuck[run.series] for run in dispatcher.plan.moving if run.series in stuck]:
                raise Refused(f"{causes[0]}. The run carries on once that is mended.")
        if dispatcher.breakdowns > most_breakdowns:
            raise Refused("The runs cannot be started or recorded; the cause is logged above.")
