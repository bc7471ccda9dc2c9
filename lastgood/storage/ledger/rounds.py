"""How each channel's last round of sending went."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import delete, insert

from lastgood.storage.ledger import reading
from lastgood.storage.ledger.connection import Reader, Transaction
from lastgood.storage.ledger.schema import channels


class Round(Struct, frozen=True):
    key: str  # the channel's
    seen: int  # the newest notice at the time
    failures: int = 0  # rounds in a row
    retry_at: datetime | None = None
    stated: bool = False  # the service itself asked for this wait
    error: str | None = None


_ROUNDS = reading.select_rows(Round, channels)


def last(db: Reader, key: str) -> Round | None:
    return reading.first(db, Round, _ROUNDS.where(channels.c.key == key))


def by_channel(db: Reader) -> dict[str, Round]:
    return {row.key: row for row in reading.every(db, Round, _ROUNDS)}


def record(db: Transaction, ended: Round) -> None:
    db.execute(delete(channels).where(channels.c.key == ended.key))
    db.execute(insert(channels), asdict(ended))


def forget_all(db: Transaction) -> None:
    db.execute(delete(channels))
