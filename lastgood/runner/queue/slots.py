"""Which slot a request by hand means."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache

from lastgood.cron import Schedule, day_span, day_start
from lastgood.errors import UsageError
from lastgood.runner import origins
from lastgood.runner.project import Project
from lastgood.series import Series
from lastgood.storage.ledger import runs
from lastgood.storage.ledger.connection import Reader
from lastgood.storage.ledger.runs import SlotRun

_TICK = timedelta(microseconds=1)


def default_slot(project: Project, db: Reader, series: Series, now: datetime) -> datetime:
    """The latest due slot. With no schedule it is now, or for a dependant its upstream's latest."""
    series = Series(series.job)  # members have their job's slots
    if schedule := project.config.schedule(series.job):
        slot = _slot_that_ran(project, db, series, schedule, _latest_due(schedule, now), now)
        return _published_slot(project, db, series, slot, now)
    if after := project.config.jobs[series.job].follows:
        return runs.latest_slot(db, Series(after[0]), now) or now
    return now


@lru_cache(maxsize=256)
def _latest_due(schedule: Schedule, now: datetime) -> datetime:
    return next(iter(schedule.newest(1, now)), now)


def slot_on(project: Project, db: Reader, series: Series, day: date, now: datetime) -> tuple[datetime, bool]:
    """The slot whose run has this date: that day's last, or its start. And whether the schedule has one."""
    config, job = project.config, series.job
    if not 1900 <= day.year <= 9000:
        raise UsageError(f"{day} is not a date that a job can have.")
    day_of_slot = day - timedelta(config.jobs[job].date_offset)
    start, end = day_span(day_of_slot, config.zone(job))
    if start > now:
        raise UsageError(f"{day} is in the future: the latest date of {job} is {config.date_of(job, now)}.")
    if schedule := config.schedule(job):
        last = schedule.last_on(day_of_slot, now)
        slot = _slot_that_ran(project, db, series, schedule, last or start, now)
        return _published_slot(project, db, series, slot, min(now, end)), bool(last)
    # With no schedule, the day's slots are those that runs by hand made for its chain.
    chain = [series, *map(Series, config.upstreams[job]), *map(Series, config.dependants[job])]
    made = [run.slot for run in runs.between(db, chain, start, min(now, end)) if run.slot < end]
    return max(made, default=start), True


def require_slot(project: Project, db: Reader, job: str, day: date) -> None:
    """Raise UsageError for a date between the slots of a job that runs weekly or less often."""
    config = project.config
    schedule = config.schedule(job)
    start, end = day_span(day - timedelta(config.jobs[job].date_offset), config.zone(job))
    if schedule is None or schedule.newest(1, end - _TICK, start - _TICK):
        return
    if runs.between(db, [Series(job)], start, end - _TICK):  # its schedule was another then
        return
    near = [*schedule.newest(1, start), *filter(None, [schedule.next(start)])]
    if len(near) < 2 or near[1] - near[0] < timedelta(days=6):  # such as a weekday job's Sunday
        return
    dates = " and ".join(str(config.date_of(job, slot)) for slot in near)
    raise UsageError(f"{job} has no slot for {day}. The nearest are for {dates}.")


def _slot_that_ran(
    project: Project, db: Reader, series: Series, schedule: Schedule, slot: datetime, now: datetime
) -> datetime:
    """After a change of hour or zone, a day's only slot is the one that has a run, so a rerun takes that."""
    if not schedule.alone(slot):
        return slot
    start, end = day_span(slot.astimezone(schedule.zone).date(), schedule.zone)
    chain = [series, *map(Series, project.config.upstreams[series.job])]
    made = [run for run in runs.between(db, chain, start, end) if run.slot < end]
    if not made:
        accepted = origins.accepted_slots(project, db, series.job, or_former=True)
        return max((one for one in accepted if start < one < end and one <= now), default=slot)
    if any(run.slot == slot for run in made):
        return slot
    # A run by hand for the start of the day is --date's, from before the day's slot was due.
    made = [run for run in made if run.slot <= now and (run.slot != start or run.trigger == "schedule")]
    return _most_telling(made) or slot


def _most_telling(made: Sequence[SlotRun]) -> datetime | None:
    succeeded = [run.slot for run in made if run.status == "succeeded"]
    lacking = [run.slot for run in made if run.status in ("failed", "missed", "held", "rejected")]
    return max(succeeded or lacking, default=None)


def _published_slot(project: Project, db: Reader, series: Series, slot: datetime, end: datetime) -> datetime:
    """After a schedule change, reuse the published file's slot, so that a manual run can replace it."""
    config, found = project.config, [slot]
    for member in (series, *map(Series, config.dependants[series.job])):
        output = config.destination(member.job, config.date_of(member.job, slot))
        there = origins.slot_at(project, db, member, output) if output else None
        if there is None or not slot <= there <= end:
            continue
        zone = config.zone(member.job)
        if there != day_start(there.astimezone(zone).date(), zone):  # else --date asked for it
            found.append(there)
    return max(found)
