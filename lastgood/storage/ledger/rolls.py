"""The members that each `for_each` job had at its latest slot, and their fields."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from lastgood.series import Series
from lastgood.storage.ledger import memos, runs
from lastgood.storage.ledger.connection import Reader, Transaction


class Roll(Struct, frozen=True):
    slot: datetime
    keys: tuple[str, ...]


def get(db: Reader, job: str) -> Roll | None:
    stored = memos.get(db, job, "members", "latest")
    return msgspec.convert(stored, Roll) if stored else None


def put(db: Transaction, job: str, roll: Roll) -> None:
    memos.put(db, job, "members", {"latest": msgspec.to_builtins(roll)})


def item_of(db: Reader, series: Series) -> dict[str, Any] | None:
    """A member's fields, as the list last had them. None for any other series."""
    if not series.member:
        return None
    if run := runs.newest(db, series):
        return run.options.params
    item: dict[str, Any] | None = memos.get(db, series.job, "items", series.member)
    return item


def put_item(db: Transaction, member: Series, item: dict[str, Any]) -> None:
    """For a member that has no run, as after a change of name or a lost ledger."""
    memos.put(db, member.job, "items", {member.member: item})
