"""Which slots are the same night. A daily job's night is its date, so moving its hour makes no new night."""

from collections.abc import Mapping
from datetime import date, datetime, timedelta
from typing import Any

from lastgood.config.config import Config
from lastgood.storage.ledger.rows import RunRow


def is_daily(config: Config, job: str, slot: datetime) -> bool:
    """Whether the job's schedule has at most one slot on the day of this one."""
    schedule = config.schedule(job) if job in config.jobs else None
    return schedule is not None and schedule.alone(slot)


def date_if_daily(config: Config, run: RunRow) -> date | None:
    return run.date if is_daily(config, run.job, run.slot) else None


def is_night_of(config: Config, run: RunRow, slot: datetime, day: date) -> bool:
    """Whether a slot, which has this date, is the run's own night."""
    return slot == run.slot or (day == run.date and is_daily(config, run.job, run.slot))


def own_path(config: Config, job: str, day: date, item: Mapping[str, Any] | None = None) -> str | None:
    """The job's output on that date, unless it shares that with the day before or after."""
    before, own, after = (config.destination(job, day + timedelta(step), item) for step in (-1, 0, 1))
    return None if own in (before, after) else own
