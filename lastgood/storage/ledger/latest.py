"""The newest run and version of many series at once. Each costs one look-up, however long its history."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache

from sqlalchemy import CTE, ColumnElement, Text, and_, column, func, select, text

from lastgood.series import Series
from lastgood.storage.ledger import standing
from lastgood.storage.ledger.connection import Reader
from lastgood.storage.ledger.reading import every, pages
from lastgood.storage.ledger.rows import RunRow, Stands, Status
from lastgood.storage.ledger.runs import ALL, OF_A_SLOT, OF_RECORD
from lastgood.storage.ledger.runs import held as all_held
from lastgood.storage.ledger.schema import destinations, runs, versions

# A proposal that nobody has approved yet says nothing of how a job is doing.
_TELLING = OF_RECORD & ((runs.c.trigger != "proposal") | (runs.c.attempts > 0))
_STANDS = standing.ALL.add_columns(versions.c.size, versions.c.valid).outerjoin(
    versions, versions.c.id == destinations.c.version
)
_OTHER = destinations.alias()


@lru_cache(maxsize=16)
def _table_of(names: tuple[Series, ...]) -> CTE:
    """A table with the one column `job`. Not values(), which is compiled anew at each use."""
    rows = ", ".join(f"(:job{n})" for n in range(len(names)))
    query = text(f"SELECT column1 AS job FROM (VALUES {rows}) AS names")
    bound = query.bindparams(**{f"job{n}": str(name) for n, name in enumerate(names)})
    return bound.columns(column("job", Text)).cte("wanted")


def _newest(db: Reader, among: Sequence[Series], which: ColumnElement[bool]) -> dict[Series, RunRow]:
    found: list[RunRow] = []
    for page in pages(among):
        wanted = _table_of(tuple(page))
        own = select(runs.c.id).where(runs.c.job == wanted.c.job, which).correlate(wanted)
        newest = own.order_by(runs.c.slot.desc(), runs.c.id.desc()).limit(1).scalar_subquery()
        found += every(db, RunRow, ALL.where(runs.c.id.in_(select(newest).select_from(wanted))))
    return {run.series: run for run in found}


def run_of(db: Reader, among: Sequence[Series], until: datetime) -> dict[Series, RunRow]:
    return _newest(db, among, _TELLING & (runs.c.slot <= until))


def night_of(db: Reader, among: Sequence[Series], until: datetime) -> dict[Series, RunRow]:
    """As run_of(), but never a proposal."""
    return _newest(db, among, OF_A_SLOT & (runs.c.slot <= until))


def with_status(db: Reader, among: Sequence[Series], status: Status) -> dict[Series, RunRow]:
    return _newest(db, among, OF_RECORD & (runs.c.status == status))


def under_way(db: Reader) -> dict[Series, RunRow]:
    query = ALL.where(runs.c.status.in_(("running", "waiting")), _TELLING)
    return {run.series: run for run in every(db, RunRow, query)}


def held(db: Reader) -> dict[Series, RunRow]:
    """For each series, the held run of the newest slot. A night comes before a proposal."""
    return {run.series: run for run in sorted(all_held(db), key=lambda run: run.stands_for_slot)}


def standing_of(db: Reader, among: Sequence[Series]) -> dict[Series, Stands]:
    found: list[Stands] = []
    for page in pages(among):
        wanted = _table_of(tuple(page))
        top = select(func.max(_OTHER.c.slot)).where(_OTHER.c.job == wanted.c.job).correlate(wanted)
        there = and_(destinations.c.job == wanted.c.job, destinations.c.slot == top.scalar_subquery())
        found += every(db, Stands, _STANDS.join(wanted, there).order_by(destinations.c.since))
    return {row.series: row for row in found}
