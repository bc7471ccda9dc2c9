"""Counts over every row of a table what the user's rules ask about. A rule is never judged on a sample."""

from array import array
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import IO

from lastgood.resilience.checks.tables import Table
from lastgood.resilience.checks.tabular import column_key
from lastgood.resilience.history.columns import NULLS, number
from lastgood.resilience.history.sampling import as_text
from lastgood.resilience.history.structs import Breach, Rules

_BUCKETS = 64
_IN_MEMORY = 1_000_000  # hashes


def count(table: Table, rules: Rules, scratch: Path | None) -> tuple[tuple[Breach, ...], dict[str, float]]:
    """What breaks not_null and unique, and the totals that max_change compares."""
    nulls = dict.fromkeys(_positions(table, rules.not_null), 0)
    totals = dict.fromkeys(_positions(table, rules.max_change), 0.0)
    key = _positions(table, rules.unique)
    if len(key) < len(rules.unique):
        key = []
    if not (nulls or totals or key):
        return (), {}
    with ExitStack() as files:
        keys = _Keys(files, scratch)
        rows = table.rows()
        while batch := list(islice(rows, 1024)):
            cells = {at: [as_text(row[at]).strip() for row in batch] for at in {*nulls, *totals, *key}}
            for at in nulls:
                nulls[at] += sum(map(NULLS.__contains__, cells[at]))
            for at in totals:
                totals[at] += sum(filter(None, map(number, cells[at])))
            keys.add(zip(*(cells[at] for at in key), strict=True))
        repeats = keys.repeats()
    names = table.columns
    breaches = [Breach("not_null", (names[at],), rows) for at, rows in nulls.items() if rows]
    if repeats:
        breaches.append(Breach("unique", tuple(names[at] for at in key), repeats))
    return tuple(breaches), {names[at]: total for at, total in totals.items()}


def _positions(table: Table, names: Iterable[str]) -> list[int]:
    present = {column_key(name): at for at, name in enumerate(table.columns)}
    return [present[key] for key in map(column_key, names) if key in present]


class _Keys:
    """64-bit hashes, in buckets that go to disk when they are many, so that memory stays flat."""

    def __init__(self, files: ExitStack, scratch: Path | None) -> None:
        self.files, self.scratch = files, scratch
        self.buckets = [array("q") for _ in range(_BUCKETS)]
        self.spilled: list[IO[bytes]] = []

    def add(self, keys: Iterable[Sequence[str]]) -> None:
        for one in map(hash, map("\x1f".join, keys)):
            self.buckets[one % _BUCKETS].append(one)
        if sum(map(len, self.buckets)) > _IN_MEMORY:
            self._spill()

    def _spill(self) -> None:
        from tempfile import TemporaryFile

        while len(self.spilled) < _BUCKETS:
            self.spilled.append(self.files.enter_context(TemporaryFile(dir=self.scratch)))  # noqa: SIM115
        for bucket, file in zip(self.buckets, self.spilled, strict=True):
            file.write(bucket)
            del bucket[:]

    def repeats(self) -> int:
        repeats = 0
        for at, bucket in enumerate(self.buckets):
            if self.spilled:
                self.spilled[at].seek(0)
                bucket = bucket + array("q", self.spilled[at].read())
            repeats += len(bucket) - len(set(bucket))
        return repeats
