"""`once = true`: a slot that ever started runs again only by name and with --force."""

from datetime import date, datetime

from sqlalchemy import Connection, select

from lastgood.storage.ledger import Record
from lastgood.storage.schema import runs


def refusal(db: Connection, job: str, slot: datetime | None, day: date) -> str | None:
    """With no slot, any of that day counts."""
    when = runs.c.slot == slot if slot else runs.c.date == day
    if db.execute(select(runs.c.id).where(runs.c.job == job, when, runs.c.attempts > 0)).first():
        again = f"lastgood run {job} --date {day} --force"
        return f"{job} runs only once, and its slot of {day} has already started. To repeat it: {again}"
    return None


def bars(db: Connection, run: Record) -> str | None:
    """Why this run may not start. One that only publishes or restores repeats nothing."""
    if run.version or run.trigger == "restore" or run.options.get("force"):
        return None
    return refusal(db, run.job, run.slot, run.date)
