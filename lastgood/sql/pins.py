"""What a job remembers: the query that answers each goal, and what its repairs taught."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lastgood.storage.ledger.memos import Memos

PINS = "sql_pins"
_LESSONS = "sql_lessons"
MAX_LESSONS = 8


@dataclass(frozen=True)
class Pin:
    header: str
    sql: str
    tables: list[str]
    schema: str  # the fingerprint of those tables
    # A withdrawn pin stays until its successor is published, so that the report can tell of the change.
    withdrawn: bool = False


def pin_key(goal: str, clickhouse: str, date_offset: int) -> str:
    """The offset is part of the goal, as it decides what "yesterday" is."""
    return hashlib.sha256(json.dumps([goal.split(), clickhouse, date_offset]).encode()).hexdigest()[:32]


def pinned(memos: "Memos", key: str) -> Pin | None:
    found = memos.get(PINS, key)
    return Pin(**found) if found else None


def forget_pins(memos: "Memos") -> None:
    """Have the job's next run write its queries anew."""
    memos.put(PINS, {key: {**value, "withdrawn": True} for key, value in memos.items(PINS)})


def lessons(memos: "Memos") -> list[str]:
    return list(memos.get(_LESSONS, "latest") or ())


def learn(memos: "Memos", new: Iterable[str]) -> None:
    if fresh := list(dict.fromkeys(one[:400] for one in new)):
        kept = [one for one in lessons(memos) if one not in fresh]
        memos.put(_LESSONS, {"latest": (kept + fresh)[-MAX_LESSONS:]})
