"""Runs: adding, reading and changing them. Only moves.py changes a status."""

import datetime as dt
from collections.abc import Collection, Sequence
from datetime import date, datetime, timedelta
from typing import Any, TypedDict, Unpack

from msgspec import Struct, structs
from sqlalchemy import Text, bindparam, delete, func, insert, or_, select, type_coerce, update

from lastgood.resilience.history.structs import Finding
from lastgood.series import Series
from lastgood.storage.ledger.connection import Ledger, Reader, Transaction
from lastgood.storage.ledger.reading import by_id, columns, every, first, pages, raw, select_rows, value
from lastgood.storage.ledger.rows import ASIDE, MOVING, OPEN, Fault, Options, RunRow, Status, Trigger
from lastgood.storage.ledger.schema import attempts, decisions, runs

ALL = select_rows(RunRow, runs)
OF_A_SLOT = runs.c.trigger.not_in(ASIDE)
NOT_A_RESTORE = runs.c.trigger != "restore"
OF_RECORD = runs.c.trigger.not_in(("restore", "trial"))  # those that are a job's history
IS_OPEN = runs.c.status.in_(OPEN)

_THE_SERIES = runs.c.job == bindparam("series")
_RUNNING = runs.c.status == "running"
_UNSTARTED = (runs.c.trigger == "schedule") & (runs.c.attempts == 0)
_ONE = ALL.where(runs.c.id == bindparam("number"))
_ADD = insert(runs).returning(*columns(RunRow, runs))
_CHANGE = update(runs).where(runs.c.id == bindparam("run")).returning(*columns(RunRow, runs))
_AT = ALL.where(_THE_SERIES, runs.c.slot == bindparam("slot"), OF_A_SLOT).order_by(runs.c.id)
_NEWEST = ALL.where(_THE_SERIES, OF_A_SLOT).order_by(runs.c.slot.desc(), runs.c.id.desc()).limit(1)
_RIVAL = select(runs.c.id).where(_RUNNING, or_(_THE_SERIES, runs.c.lock == bindparam("name")))
_CLAIM = select(runs.c.claim).where(_RUNNING, _THE_SERIES)
_ALONGSIDE = ALL.where(
    runs.c.status.in_(("queued", "waiting", "held")),
    _THE_SERIES,
    (runs.c.slot == bindparam("slot")) | (runs.c.status == "held") | (runs.c.trigger == "manual"),
)
# A restore is carried out by whoever asked for it. Until then it concerns nobody else.
_PLANNED = ALL.where(IS_OPEN, NOT_A_RESTORE | _RUNNING)
_PLANNED_UNTIL = _PLANNED.where((runs.c.slot <= bindparam("edge")) | _RUNNING)
_OWN_QUEUED = (runs.c.status == "queued") & (runs.c.owner == bindparam("owner"))
_NTH_SLOT = select(runs.c.slot).where(_OWN_QUEUED).order_by(runs.c.slot).offset(bindparam("nth")).limit(1)
_COUNT_AFTER = select(func.count()).where(_OWN_QUEUED, runs.c.slot > bindparam("edge"))
_ATTENDED = ALL.where(IS_OPEN, runs.c.status.in_(("running", "waiting")) | runs.c.owner.is_not(None))
_NEXT_UP = ALL.where(runs.c.status == "queued", _UNSTARTED).order_by(runs.c.slot)


class NewRun(Struct, frozen=True):
    series: Series
    slot: datetime
    date: dt.date
    output: str | None
    trigger: Trigger
    created_at: datetime
    status: Status = "queued"
    note: str | None = None
    owner: str | None = None
    options: Options = Options()


class Changes(TypedDict, total=False):
    """What can change in a run, apart from its status."""

    slot: datetime
    date: dt.date
    attempts: int
    failures: int
    started_at: datetime
    not_before: datetime | None
    output: str | None
    version: int | None
    published: bool
    error: Fault | None
    note: str | None
    options: Options
    owner: str | None
    claim: str | None
    lock: str | None
    dirty: bool
    seen: int | None
    cancel: bool
    findings: tuple[Finding, ...] | None


class SlotRun(Struct, frozen=True):
    """The little of a run that tells how its slot stands."""

    series: Series
    slot: datetime
    trigger: Trigger
    status: Status
    options: Options


_BETWEEN = select_rows(SlotRun, runs).where(
    runs.c.job.in_(bindparam("among", expanding=True)),
    runs.c.slot.between(bindparam("start"), bindparam("end")),
    OF_A_SLOT,
)


def add(db: Transaction, run: NewRun) -> RunRow:
    return RunRow(*db.execute(_ADD, _values(run)).one())


def add_all(db: Transaction, new: Sequence[NewRun]) -> None:
    if new:
        db.execute(insert(runs), [_values(run) for run in new])


def _values(run: NewRun) -> dict[str, Any]:
    values = structs.asdict(run)
    values["job"] = values.pop("series")
    values["finished_at"] = None if run.status in OPEN else run.created_at
    return values


def change(db: Transaction, run: int, **changes: Unpack[Changes]) -> RunRow:
    return RunRow(*db.execute(_CHANGE, {"run": run, **changes}).one())


def get(db: Reader, run: int) -> RunRow | None:
    return by_id(db, RunRow, _ONE, run)


def glance(ledger: Ledger, run: int) -> RunRow | None:
    """As get(), but with no patience for an outage."""
    with ledger.connect() as db:
        return get(db, run)


def several(db: Reader, wanted: Collection[int]) -> list[RunRow]:
    """For runs that were queued together, and so have numbers close to each other."""
    numbers = set(wanted)
    span = ALL.where(runs.c.id.between(min(numbers, default=0), max(numbers, default=0)))
    return [run for run in every(db, RunRow, span.order_by(runs.c.id)) if run.id in numbers]


def owned(db: Reader, owner: str, since: int) -> list[RunRow]:
    """What a command has seen through, from the run with this number on."""
    query = ALL.where(runs.c.id >= since, runs.c.owner == owner, NOT_A_RESTORE)
    return every(db, RunRow, query.order_by(runs.c.id))


def last_id(db: Reader) -> int:
    return int(value(db, select(func.max(runs.c.id))) or 0)


# The runs of a slot.


def at(db: Reader, series: Series, slot: datetime) -> list[RunRow]:
    return every(db, RunRow, _AT, series=series, slot=slot)


def between(db: Reader, among: Collection[Series], start: datetime, end: datetime) -> list[SlotRun]:
    """Both ends are included."""
    return every(db, SlotRun, _BETWEEN, among=list(among), start=start, end=end)


def all_at(db: Reader, among: Sequence[Series], slot: datetime) -> list[RunRow]:
    """Each series' runs are in order."""
    query = ALL.where(runs.c.job.in_(bindparam("among", expanding=True)), runs.c.slot == slot, OF_A_SLOT)
    return [run for page in pages(among) for run in every(db, RunRow, query.order_by(runs.c.id), among=page)]


def of_date(db: Reader, run: RunRow) -> list[RunRow]:
    """The series' runs with the same date, proposals included."""
    near = runs.c.slot.between(run.slot - timedelta(days=2), run.slot + timedelta(days=2))
    query = ALL.where(runs.c.job == run.series, near, runs.c.date == run.date, OF_RECORD)
    return every(db, RunRow, query.order_by(runs.c.id))


def newest(db: Reader, series: Series) -> RunRow | None:
    """The last run of its latest slot."""
    return first(db, RunRow, _NEWEST, series=series)


def members_of(db: Reader, job: str) -> list[Series]:
    """All that have a run, those that have left the list included."""
    own = type_coerce(runs.c.job, Text).startswith(f"{job}:", autoescape=True)
    return [row.job for row in raw(db, select(runs.c.job).where(own).distinct()) if row.job.job == job]


def latest_success(db: Reader, series: Series, until: datetime) -> datetime | None:
    query = select(runs.c.slot).where(runs.c.job == series, runs.c.slot <= until, OF_A_SLOT)
    slot: datetime | None = value(
        db, query.where(runs.c.status == "succeeded").order_by(runs.c.slot.desc()).limit(1)
    )
    return slot


def first_slot(db: Reader, series: Series) -> datetime | None:
    query = select(runs.c.slot).where(runs.c.job == series, OF_A_SLOT)
    slot: datetime | None = value(db, query.order_by(runs.c.slot).limit(1))
    return slot


def latest_slot(db: Reader, series: Series, until: datetime) -> datetime | None:
    query = select(runs.c.slot).where(runs.c.job == series, runs.c.slot <= until, OF_A_SLOT)
    slot: datetime | None = value(db, query.order_by(runs.c.slot.desc()).limit(1))
    return slot


def ever_started(db: Reader, series: Series, slot: datetime, day: date | None) -> bool:
    """Whether the job was started for that slot, or for any slot of that day."""
    when = runs.c.slot == slot
    if day:
        when |= runs.c.date == day
    return bool(raw(db, select(runs.c.id).where(runs.c.job == series, when, runs.c.attempts > 0).limit(1)))


def successor(db: Reader, run: RunRow) -> RunRow | None:
    """The latest run for the same date or destination that is open, succeeded or failed."""
    alike = runs.c.date == run.date
    if run.output:
        alike |= runs.c.output == run.output
    query = ALL.where(runs.c.job == run.series, runs.c.slot >= run.slot, alike, OF_A_SLOT)
    query = query.where(runs.c.status.in_((*OPEN, "succeeded", "failed")))
    return first(db, RunRow, query.order_by(runs.c.slot.desc(), runs.c.id.desc()).limit(1))


# Open runs.


def to_plan(db: Reader, until: datetime | None = None) -> list[RunRow]:
    """With `until`, later slots are left out unless they are running."""
    if until:
        return every(db, RunRow, _PLANNED_UNTIL, edge=until)
    return every(db, RunRow, _PLANNED)


def held(db: Reader) -> list[RunRow]:
    return every(db, RunRow, ALL.where(runs.c.status == "held").order_by(runs.c.slot, runs.c.id))


def open_of(db: Reader, series: Series) -> list[RunRow]:
    return every(db, RunRow, _PLANNED.where(runs.c.job == series).order_by(runs.c.id))


def alongside(db: Reader, run: RunRow) -> list[RunRow]:
    """Open runs that this one's success may make pointless. Not the rest of a backfill, which can be long."""
    return every(db, RunRow, _ALONGSIDE, series=run.series, slot=run.slot)


def next_up(db: Reader) -> list[RunRow]:
    """Scheduled runs that have not started, oldest first."""
    return [run for run in every(db, RunRow, _NEXT_UP) if not run.series.member]


def just_queued(db: Reader, since: datetime, now: datetime) -> list[RunRow]:
    return every(db, RunRow, ALL.where(runs.c.status.in_(MOVING), runs.c.created_at.between(since, now)))


def drop(db: Transaction, run: int) -> None:
    db.execute(delete(runs).where(runs.c.id == run))


def drop_unstarted(db: Transaction, among: Collection[Series], after: datetime) -> None:
    late = runs.c.job.in_(among) & (runs.c.slot > after)
    db.execute(delete(runs).where(late, runs.c.status != "held", _UNSTARTED))


# Claims and owners.


def in_use(db: Reader, series: Series, lock: str | None) -> bool:
    return bool(raw(db, _RIVAL, series=series, name=lock))


def claim_on(db: Reader, series: Series) -> str | None:
    token: str | None = value(db, _CLAIM, series=series)
    return token


def is_claimed_by(db: Reader, token: str) -> bool:
    return bool(raw(db, select(runs.c.id).where(_RUNNING, runs.c.claim == token)))


def attended(db: Reader) -> list[RunRow]:
    """Open runs that depend on a live process, or on the clock."""
    return every(db, RunRow, _ATTENDED)


def reserved(db: Reader, owner: str) -> list[RunRow]:
    return every(db, RunRow, ALL.where(IS_OPEN, runs.c.owner == owner).order_by(runs.c.id))


def nth_reserved_slot(db: Reader, owner: str, nth: int) -> datetime | None:
    slot: datetime | None = value(db, _NTH_SLOT, owner=owner, nth=nth)
    return slot


def count_reserved_after(db: Reader, owner: str, slot: datetime) -> int:
    return int(value(db, _COUNT_AFTER, owner=owner, edge=slot))


def reserve(db: Transaction, owner: str, wanted: Collection[int]) -> None:
    if wanted:
        db.execute(
            update(runs).where(runs.c.id == bindparam("run")),
            [{"run": run, "owner": owner} for run in wanted],
        )


def disown(db: Transaction, owner: str) -> None:
    db.execute(update(runs).where(IS_OPEN, runs.c.owner == owner).values(owner=None))


# Retention.


def oldest_creation(db: Reader) -> datetime | None:
    created: datetime | None = value(db, select(runs.c.created_at).order_by(runs.c.id).limit(1))
    return created


def over_before(db: Reader, series: Series, horizon: datetime, limit: int) -> list[int]:
    """Never those of the latest slot."""
    other = runs.alias()
    latest = select(func.max(other.c.slot)).where(other.c.job == runs.c.job).scalar_subquery()
    query = select(runs.c.id).where(runs.c.job == series, runs.c.slot < horizon, runs.c.slot < latest)
    return [row.id for row in raw(db, query.where(runs.c.created_at < horizon, ~IS_OPEN).limit(limit))]


def forget(db: Transaction, old: Collection[int]) -> None:
    """With their attempts and decisions."""
    for column in (attempts.c.run, decisions.c.run, runs.c.id):
        db.execute(delete(column.table).where(column.in_(old)))
