"""What has gone wrong and was told, so that repeats are folded and recovery is noticed."""

from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import delete, insert

from lastgood.storage.ledger import reading
from lastgood.storage.ledger.connection import Reader, Transaction
from lastgood.storage.ledger.schema import troubles

Kind = Literal["failed", "missed", "shelved", "preflight", "config", "recovered"]


class Trouble(Struct, frozen=True):
    job: str  # empty for the project's own
    kind: Kind
    times: int
    folded: int  # repeats that were not told, since the last notice
    since: datetime
    slot: datetime  # the latest that it has hit
    told: dict[str, float]  # for each way of failing, the timestamp at which it was told


def get(db: Reader, job: str, kind: Kind) -> Trouble | None:
    query = reading.select_rows(Trouble, troubles).where(troubles.c.job == job, troubles.c.kind == kind)
    return reading.first(db, Trouble, query)


def put(db: Transaction, trouble: Trouble) -> None:
    clear(db, trouble.job, trouble.kind)
    db.execute(insert(troubles), asdict(trouble))


def clear(db: Transaction, job: str, *kinds: Kind) -> bool:
    """False if there was none."""
    return db.execute(delete(troubles).where(troubles.c.job == job, troubles.c.kind.in_(kinds))).rowcount > 0
