"""How far each job's schedule has been turned into runs, and whether the job is paused."""

from collections.abc import Sequence

from msgspec import structs
from sqlalchemy import delete, insert, select

from lastgood.storage.ledger.connection import Reader, Transaction
from lastgood.storage.ledger.reading import every, pages, raw, select_rows
from lastgood.storage.ledger.rows import JobRow
from lastgood.storage.ledger.schema import jobs

_ALL = select_rows(JobRow, jobs)
_PAUSED = select(jobs.c.name).where(jobs.c.paused)


def by_name(db: Reader) -> dict[str, JobRow]:
    return {job.name: job for job in every(db, JobRow, _ALL)}


def get(db: Reader, name: str) -> JobRow:
    """A job that the ledger has not met yet has no cursor, and is not paused."""
    found = every(db, JobRow, _ALL.where(jobs.c.name == name))
    return found[0] if found else JobRow(name, None, None, paused=False)


def paused(db: Reader) -> set[str]:
    return {row.name for row in raw(db, _PAUSED)}


def put(db: Transaction, changed: Sequence[JobRow]) -> None:
    for page in pages(changed):
        db.execute(delete(jobs).where(jobs.c.name.in_([job.name for job in page])))
        db.execute(insert(jobs), [structs.asdict(job) for job in page])
