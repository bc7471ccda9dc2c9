"""Match the rows of two tables of any size. They are sorted in a temporary SQLite file, not in memory."""

import random
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, groupby, islice, repeat, zip_longest
from operator import itemgetter
from typing import Any

import msgspec

from lastgood.errors import Refused
from lastgood.review.diff.keys import Cells, Key, loose
from lastgood.review.diff.parts import Budget, Kind

Row = Sequence[Any]
_Seen = tuple[int, int, bytes, bytes | int, bytes | int]  # a row of `seen`
OLD, NEW = -1, 1
_SAMPLE = 2_000  # rows of each side from which a key is found
_NEARBY = 10_000  # rows that wait in memory for their twins
_GROUP = 1_000  # rows with one key that are paired at a time
_encode = msgspec.json.Encoder(enc_hook=str, decimal_format="number", order="deterministic").encode
_split = msgspec.json.Decoder(list[msgspec.Raw]).decode

# `seen` has the rows that are not the same at the same position. `side` is OLD or NEW, so that a sum cancels
# rows that only moved. `shared` is the cells of the columns that both sides have. `was` (for an old row) or
# `now` is the whole row if it has further columns or another order, and otherwise 0.
_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE seen (side, position, shared, was, now);
CREATE TABLE changes (position, was, now);
"""
# The rows of which one side has more copies than the other.
_ODD = """
CREATE TABLE odd AS
SELECT shared, sum(side) AS surplus, max(position) AS position, max(was) AS was, max(now) AS now
FROM seen GROUP BY shared HAVING surplus != 0
"""
_BY_KEY = "SELECT key_of(shared) AS key, surplus, position, shared, was, now FROM odd ORDER BY key, position"
_KEY, _SURPLUS = 0, 1  # places in a row of _BY_KEY


class Matcher:
    """Call load(), then pair(), then changes(). Rows that both sides have drop out before a key is needed."""

    def __init__(self, db: sqlite3.Connection, budget: Budget) -> None:
        self._db, self._budget = db, budget
        self._sampled: list[tuple[float, Row | None, Row | None]] = []
        self._shared: dict[int, Sequence[int] | None] = {}
        self.in_step = True  # each row is where it was
        self.counts: Counter[Kind] = Counter()
        self.touched: Counter[int] = Counter()  # by position among the shared columns

    def load(self, old: Iterable[Row], new: Iterable[Row], shared: dict[int, Sequence[int] | None]) -> None:
        """`shared` has, for each side, where the common columns are; None if they are all, and in order."""
        self._shared = shared
        moved = _without_nearby_twins(self._out_of_step(old, new))
        self._db.executemany("INSERT INTO seen VALUES (?, ?, ?, ?, ?)", moved)
        self._db.execute(_ODD)

    def _out_of_step(self, old: Iterable[Row], new: Iterable[Row]) -> Iterator[_Seen]:
        draw, rate = random.Random(0).random, 1.0
        for position, (was, now) in enumerate(zip_longest(old, new)):
            if not position % 1000:
                self._budget.check()
            if (lot := draw()) < rate:
                rate = self._sample(lot, rate, was, now)
            before, after = self._common(OLD, was), self._common(NEW, now)
            if before == after:
                continue
            self.in_step = False
            if before:
                yield OLD, position, before, _encode(was) if self._shared[OLD] else 0, 0
            if after:
                yield NEW, position, after, 0, _encode(now) if self._shared[NEW] else 0

    def _common(self, side: int, row: Row | None) -> bytes:
        if row is None:
            return b""
        places = self._shared[side]
        return _encode([row[at] for at in places] if places else row)

    def _sample(self, lot: float, rate: float, was: Row | None, now: Row | None) -> float:
        """Keep a pair of rows, and return the share to keep from now on. It halves when the sample is full.

        So the sample is from all over the file: a column may be unique in the first day's rows only.
        """
        self._sampled.append((lot, was, now))
        if len(self._sampled) < 2 * _SAMPLE:
            return rate
        self._sampled = [one for one in self._sampled if one[0] < rate / 2]
        return rate / 2

    def samples(self) -> list[list[Cells]]:
        old = [self._common(OLD, was) for _, was, _ in self._sampled]
        new = [self._common(NEW, now) for _, _, now in self._sampled]
        return [[_cells(row) for row in side if row] for side in (old, new)]

    def odd(self) -> list[list[Cells]]:
        """Some of each side's rows that the other lacks. Both are sorted, so they tend to correspond."""
        query = "SELECT shared FROM odd WHERE surplus * ? > 0 LIMIT ?"
        return [[_cells(row) for (row,) in self._db.execute(query, (side, _SAMPLE))] for side in (OLD, NEW)]

    def pair(self, key: Key) -> None:
        """With no key, a row is only ever added or removed."""

        def key_of(shared: bytes) -> bytes:
            if not key:
                return shared
            cells = _split(shared)
            return b"\0".join([loose(bytes(cells[at])) for at in key])  # JSON holds no NUL

        self._db.create_function("key_of", 1, key_of, deterministic=True)
        self._db.executemany("INSERT INTO changes VALUES (?, ?, ?)", self._paired())

    def _paired(self) -> Iterator[tuple[int, bytes | None, bytes | None]]:
        for _, group in groupby(self._db.execute(_BY_KEY), itemgetter(_KEY)):
            copies = chain.from_iterable(repeat(row, abs(row[_SURPLUS])) for row in group)
            while rows := list(islice(copies, _GROUP)):
                removed = [row for row in rows if row[_SURPLUS] < 0]
                added = [row for row in rows if row[_SURPLUS] > 0]
                for old, new in zip_longest(removed, added):
                    yield self._change(old, new)

    def _change(self, old: Any, new: Any) -> tuple[int, bytes | None, bytes | None]:
        """Each is a row of _BY_KEY, or None."""
        was = now = None
        if old:
            _, _, position, before, whole, _ = old
            was = whole or before
        if new:
            _, _, position, after, _, whole = new
            now = whole or after
        if old and new:
            self.counts["changed"] += 1
            for at, (one, other) in enumerate(zip(_split(before), _split(after), strict=True)):
                if one != other:
                    self.touched[at] += 1
        else:
            self.counts["added" if new else "removed"] += 1
        return position, was, now

    def changes(self) -> Iterator[tuple[bytes | None, bytes | None]]:
        """The old row and the new as JSON arrays, in the order of the files."""
        self._db.set_progress_handler(None, 0)  # what has been found is shown, however late
        return self._db.execute("SELECT was, now FROM changes ORDER BY position, rowid")


@contextmanager
def matcher(budget: Budget) -> Iterator[Matcher]:
    # With no name, the file is private and is gone with its connection, even after a crash.
    with closing(sqlite3.connect("")) as db:
        db.executescript(_SCHEMA)
        db.set_progress_handler(budget.spent, 100_000)
        try:
            yield Matcher(db, budget)
        except sqlite3.OperationalError as error:
            budget.check()
            raise Refused(f"The rows cannot be sorted in the temporary folder (TMPDIR): {error}.") from None


def _without_nearby_twins(rows: Iterable[_Seen]) -> Iterator[_Seen]:
    """One added row puts all after it out of step. Dropping those here is much quicker than sorting them."""
    waiting: dict[bytes, _Seen] = {}
    for row in rows:
        side, shared = row[0], row[2]
        twin = waiting.pop(shared, None)
        if twin and twin[0] != side:
            continue
        if twin:  # a second copy on the same side
            yield twin
        waiting[shared] = row
        if len(waiting) >= _NEARBY:
            yield from waiting.values()
            waiting.clear()
    yield from waiting.values()


def _cells(row: bytes) -> Cells:
    return tuple(map(loose, map(bytes, _split(row))))
