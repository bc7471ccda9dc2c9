"""The members that each `for_each` job had at its latest slot."""

from datetime import datetime

import msgspec
from msgspec import Struct

from lastgood.storage.ledger import memos
from lastgood.storage.ledger.connection import Reader, Transaction


class Roll(Struct, frozen=True):
    slot: datetime
    keys: tuple[str, ...]


def get(db: Reader, job: str) -> Roll | None:
    stored = memos.get(db, job, "members", "latest")
    return msgspec.convert(stored, Roll) if stored else None


def put(db: Transaction, job: str, roll: Roll) -> None:
    memos.put(db, job, "members", {"latest": msgspec.to_builtins(roll)})
