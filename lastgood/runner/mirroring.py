"""Keep the off-site copy up to date, apart from any run: its faults fail none, and are told once."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from lastgood.errors import Refused, UsageError
from lastgood.logs import one_line
from lastgood.offsite import progress
from lastgood.runner import outbox
from lastgood.runner.project import Project
from lastgood.storage.ledger import copies, notices
from lastgood.storage.ledger.connection import LedgerDown, Transaction
from lastgood.storage.ledger.exclusive import exclusive

_AFTER_A_FAULT = 60.0  # seconds for which the daemon waits
_AFTER_A_PASS = 5.0


def is_due(project: Project) -> bool:
    return project.config.has_offsite and progress.is_due(project)


def catch_up(project: Project) -> str | None:
    """Returns when the copy has all that has happened so far, or else with the cause."""
    while is_due(project):
        with exclusive(project.ledger, "offsite") as confirm:
            if confirm:
                return _one_pass(project, confirm) if is_due(project) else None
        time.sleep(0.2)
    return None


def for_daemon(project: Project) -> None:
    """Each pass copies the whole ledger, so jobs that run all the time must not keep one going."""
    begun = time.monotonic()
    if catch_up(project):
        project.wake()  # to send the notice
        time.sleep(_AFTER_A_FAULT)
    else:
        time.sleep(min(_AFTER_A_PASS + time.monotonic() - begun, _AFTER_A_FAULT))


def _one_pass(project: Project, confirm: Callable[[], None]) -> str | None:
    from lastgood.offsite.mirror import Pass

    fault = None
    try:
        with project.lease() as lease, _kept_alive(confirm):
            Pass(project, lease).run()
    except (OSError, Refused, UsageError) as error:
        fault = one_line(project.mask(str(error))).removesuffix(".")
    with suppress(LedgerDown):  # the pass is then still due
        project.ledger.transact(lambda db: _note(project, db, fault))
    return fault


def _note(project: Project, db: Transaction, fault: str | None) -> None:
    before = copies.mirror(db).fault
    if fault == before:
        return
    copies.change(db, fault=fault)
    if fault and not before:
        text = f"The off-site copy is behind: {fault}. Outputs and the archive are not affected."
        project.log("offsite_behind", "warning", message=text)
        _tell(project, db, "failed", f"{text} The daemon or the next run tries again.")
    elif not fault:
        project.log("offsite_caught_up")
        _tell(project, db, "recovered", "The off-site copy has caught up.")


def _tell(project: Project, db: Transaction, kind: notices.Kind, text: str) -> None:
    if outbox.has_people(project.config):
        notices.add(db, "people", kind, text, project.now(), job=None, run=None, decision=None)


@contextmanager
def _kept_alive(confirm: Callable[[], None]) -> Iterator[None]:
    """A database server takes the lock from a holder that is silent for long, as during a large upload."""
    over = threading.Event()

    def keep() -> None:
        with suppress(LedgerDown):
            while not over.wait(30):
                confirm()

    thread = threading.Thread(target=keep, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
