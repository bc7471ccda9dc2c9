"""Which slot a request by hand means."""

from datetime import date, datetime, timedelta

from sqlalchemy import Connection, bindparam, select

from lastgood.cron import Schedule, day_span, day_start
from lastgood.errors import UsageError
from lastgood.runner.project import Project
from lastgood.storage.ledger.schema import destinations, runs

OF_A_SLOT = runs.c.trigger.not_in(("proposal", "restore"))  # the runs that can settle a slot
_THAT_DAY = select(runs.c.slot, runs.c.trigger, runs.c.status).where(
    runs.c.job.in_(bindparam("chain", expanding=True)),
    runs.c.slot >= bindparam("start"),
    runs.c.slot < bindparam("end"),
    OF_A_SLOT,
)
_LATER = select(destinations.c.slot).where(
    destinations.c.job == bindparam("job"),
    destinations.c.output == bindparam("output"),
    destinations.c.slot.between(bindparam("start"), bindparam("end")),
)


def default_slot(project: Project, db: Connection, job: str, now: datetime) -> datetime:
    """The latest due slot. With no schedule it is now, or for a dependant its upstream's latest."""
    if schedule := project.config.schedule(job):
        slot = _same_night(project, db, job, schedule, next(iter(schedule.newest(1, now)), now), now)
        return _in_the_way(project, db, job, slot, now)
    if after := project.config.jobs[job].after:
        query = select(runs.c.slot).where(runs.c.job == after[0], runs.c.slot <= now, OF_A_SLOT)
        return db.scalar(query.order_by(runs.c.slot.desc()).limit(1)) or now
    return now


def slot_on(project: Project, db: Connection, job: str, day: date, now: datetime) -> tuple[datetime, bool]:
    """The slot whose run has this date: that day's last, or its start. And whether the schedule has one."""
    config = project.config
    if not 1900 <= day.year <= 9000:
        raise UsageError(f"{day} is not a date that a job can have.")
    day_of_slot = day - timedelta(config.jobs[job].date_offset)
    start, end = day_span(day_of_slot, config.zone(job))
    if start > now:
        raise UsageError(f"{day} is in the future: the latest date of {job} is {config.date_of(job, now)}.")
    if schedule := config.schedule(job):
        last = schedule.last_on(day_of_slot, now)
        slot = _same_night(project, db, job, schedule, last or start, now)
        return _in_the_way(project, db, job, slot, min(now, end)), bool(last)
    # With no schedule, the day's slots are those that runs by hand made for its chain.
    chain = runs.c.job.in_((job, *config.upstreams[job], *config.dependants[job]))
    made = select(runs.c.slot).where(chain, runs.c.slot.between(start, now), runs.c.slot < end, OF_A_SLOT)
    return db.scalar(made.order_by(runs.c.slot.desc()).limit(1)) or start, True


# The next two matter once a schedule has been added, or its hour or its zone has changed.


def _same_night(
    project: Project, db: Connection, job: str, schedule: Schedule, slot: datetime, now: datetime
) -> datetime:
    """A day's only slot may have run at another hour. It is then no gap, and a rerun replaces that run."""
    start, end = day_span(slot.astimezone(schedule.zone).date(), schedule.zone)
    chain = [job, *project.config.upstreams[job]]
    made = db.execute(_THAT_DAY, {"chain": chain, "start": start, "end": end}).all()
    others = [
        run.slot
        for run in made
        # A run by hand for the start of the day is --date's, before the day's slot was due.
        if run.status == "succeeded" and run.slot <= now and (run.slot != start or run.trigger == "schedule")
    ]
    return max(others) if others and all(run.slot != slot for run in made) and schedule.alone(slot) else slot


def _in_the_way(project: Project, db: Connection, job: str, slot: datetime, end: datetime) -> datetime:
    """The slot of a later file at the destination, which one of the new schedule could not replace."""
    config, found = project.config, [slot]
    for name in (job, *config.dependants[job]):
        output, zone = config.destination(name, config.date_of(name, slot)), config.zone(name)
        for later in db.scalars(_LATER, {"job": name, "output": output, "start": slot, "end": end}):
            if later != day_start(later.astimezone(zone).date(), zone):  # else --date asked for it
                found.append(later)
    return max(found)
