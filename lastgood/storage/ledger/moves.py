"""How a run's status may change. `move` is the only code that changes one."""

from datetime import datetime
from typing import Unpack

from sqlalchemy import bindparam, update

from lastgood.storage.ledger.connection import Transaction
from lastgood.storage.ledger.reading import columns
from lastgood.storage.ledger.rows import OPEN, RunRow, Status
from lastgood.storage.ledger.runs import Changes
from lastgood.storage.ledger.schema import runs

# A status that is not a key here is an outcome, and never changes.
ALLOWED: dict[Status, tuple[Status, ...]] = {
    "queued": ("running", "skipped", "missed", "cancelled"),
    "running": ("succeeded", "failed", "held", "waiting", "skipped", "cancelled"),
    "waiting": ("running", "skipped", "cancelled"),
    "held": ("queued", "rejected", "skipped", "cancelled"),
}
_UNCLAIMED: Changes = {"claim": None, "lock": None, "dirty": False, "note": None}
_MOVE = (
    update(runs)
    .where(runs.c.id == bindparam("run"), runs.c.status == bindparam("was"))
    .returning(*columns(RunRow, runs))
)


class WrongMove(Exception):
    """A fault in lastgood. The transaction is undone."""


def move(db: Transaction, run: RunRow, to: Status, now: datetime, **changes: Unpack[Changes]) -> RunRow:
    """`run` must have been read in this transaction."""
    if to not in ALLOWED.get(run.status, ()):
        raise WrongMove(f"run {run.id} cannot go from {run.status} to {to}")
    values = {"status": to, "not_before": None, "finished_at": None if to in OPEN else now}
    released = _UNCLAIMED if run.status == "running" else {}
    moved = db.execute(_MOVE, {"run": run.id, "was": run.status, **values, **released, **changes}).first()
    if moved is None:
        raise WrongMove(f"run {run.id} is no longer {run.status}")
    return RunRow(*moved)
