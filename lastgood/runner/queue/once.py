"""`once = true`: a slot that ever started runs again only by name and with --force."""

from datetime import datetime

from sqlalchemy import Connection, select

from lastgood.config.config import Config
from lastgood.storage.ledger.connection import Record
from lastgood.storage.ledger.schema import runs


def refusal(db: Connection, config: Config, job: str, slot: datetime, whole_day: bool = False) -> str | None:
    """A day's only slot is the same one after its hour or its zone has changed."""
    day, schedule = config.date_of(job, slot), config.schedule(job)
    whole_day = whole_day or bool(schedule and schedule.alone(slot))
    when = (runs.c.slot == slot) | (runs.c.date == day) if whole_day else runs.c.slot == slot
    if db.execute(select(runs.c.id).where(runs.c.job == job, when, runs.c.attempts > 0)).first():
        again = f"lastgood run {job} --date {day} --force"
        return f"{job} runs only once, and its slot of {day} has already started. To repeat it: {again}"
    return None


def bars(db: Connection, config: Config, run: Record) -> str | None:
    """Why this run may not start. One that only publishes or restores repeats nothing."""
    if run.version or run.trigger == "restore" or run.options.get("force"):
        return None
    return refusal(db, config, run.job, run.slot)
