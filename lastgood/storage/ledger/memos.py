"""What a job remembers from run to run: JSON values, by topic and key."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from sqlalchemy import delete, func, insert, select

from lastgood.storage.ledger import reading
from lastgood.storage.ledger.connection import Ledger, Reader, Transaction
from lastgood.storage.ledger.schema import memos

_PAGE = 500


def get(db: Reader, job: str, topic: str, key: str) -> Any:
    """None if there is no such memo."""
    query = select(memos.c.value).where(memos.c.job == job, memos.c.topic == topic, memos.c.key == key)
    return reading.value(db, query)


def put(db: Transaction, job: str, topic: str, values: Mapping[str, Any]) -> None:
    """Write memos inside a caller's transaction."""
    now, pairs = datetime.now(UTC), iter(values.items())
    while page := dict(islice(pairs, _PAGE)):
        db.execute(delete(memos).where(memos.c.job == job, memos.c.topic == topic, memos.c.key.in_(page)))
        rows = [{"key": key, "value": value} for key, value in page.items()]
        db.execute(insert(memos).values(job=job, topic=topic, written_at=now), rows)


def forget(db: Transaction, job: str, topic: str, key: str) -> None:
    """Remove a memo inside a caller's transaction."""
    db.execute(delete(memos).where(memos.c.job == job, memos.c.topic == topic, memos.c.key == key))


class Memos:
    """Safe to use from several threads. Keys are short: hash anything long."""

    def __init__(self, ledger: Ledger, job: str) -> None:
        self.ledger, self.job = ledger, job

    def _in(self, topic: str) -> Any:
        return (memos.c.job == self.job) & (memos.c.topic == topic)

    def get(self, topic: str, key: str) -> Any:
        return get(self.ledger, self.job, topic, key)

    def get_many(self, topic: str, keys: Iterable[str]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        rest = iter(keys)
        while page := list(islice(rest, _PAGE)):
            rows = reading.raw(self.ledger, select(memos).where(self._in(topic), memos.c.key.in_(page)))
            found |= {row.key: row.value for row in rows}
        return found

    def put(self, topic: str, values: Mapping[str, Any]) -> None:
        """Durable when it returns."""
        self.ledger.transact(lambda db: put(db, self.job, topic, values))

    def items(self, topic: str) -> Iterator[tuple[str, Any]]:
        """By key, a page at a time, so that a slow reader holds no lock."""
        query = select(memos).where(self._in(topic)).order_by(memos.c.key).limit(_PAGE)
        rows = reading.raw(self.ledger, query)
        while rows:
            yield from ((row.key, row.value) for row in rows)
            rows = reading.raw(self.ledger, query.where(memos.c.key > rows[-1].key))

    def count(self, topic: str) -> int:
        return int(reading.value(self.ledger, select(func.count()).select_from(memos).where(self._in(topic))))

    def forget(self, topic: str, keys: Iterable[str] | None = None, before: datetime | None = None) -> None:
        """Remove some keys, or those last written before an instant, or else the whole topic."""
        query = delete(memos).where(self._in(topic))
        if keys is not None:
            query = query.where(memos.c.key.in_(list(keys)))
        if before is not None:
            query = query.where(memos.c.written_at < before)
        self.ledger.transact(lambda db: db.execute(query))
