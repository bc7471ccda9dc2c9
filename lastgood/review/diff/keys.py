"""Find the columns that tell a table's rows apart, when the job declares none. Values in, a value out."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from operator import eq, itemgetter

Cells = tuple[bytes, ...]  # each as loose() gives it
Key = tuple[int, ...]  # positions of columns

_SINGLE, _PAIRED, _LEADING = 30, 6, 6  # how many columns are tried alone, in pairs, and all together
_ENOUGH = 50  # rows; in fewer, a column may be unique by chance
_FRACTION = re.compile(rb"[-+]?\d*[.,]\d+(e[-+]?\d+)?%?")
_NAMED_AS_KEY = re.compile(r"(?i:(^|[^a-z])(id|key|uuid|sku))$|[a-z]I[dD]$")


def loose(cell: bytes) -> bytes:
    """A cell's JSON, such that 7, 7.0, "7" and " 7" are one key. Their rows are then shown as changed."""
    return cell.strip(b'" ').removesuffix(b".0")


def find(columns: Sequence[str], samples: Sequence[list[Cells]], odd: Sequence[list[Cells]]) -> Key:
    """The best key, or () if there is none.

    `samples` has rows from all over each table, and `odd` some that the other lacks. The old table is first.
    """
    # Uniqueness is judged on the old table unless it is too short: repeated keys may be the new one's fault.
    side = 0 if len(samples[0]) >= min(len(samples[1]) / 4, _ENOUGH) else 1
    rows = list({*samples[side], *odd[side]})
    unique: list[Key] = []
    for key in _candidates(columns, rows):
        needless = len(key) == len(columns) or any(set(shorter) <= set(key) for shorter in unique)
        if not needless and len(set(map(itemgetter(*key), rows))) == len(rows):
            unique.append(key)
    return max(unique, key=lambda key: _merit(key, columns, odd[0], odd[1]), default=())


def _candidates(columns: Sequence[str], rows: list[Cells]) -> Iterator[Key]:
    """Shortest first. A column with fractions is a measure, however unique."""
    usable = [at for at in range(len(columns)) if not any(_FRACTION.fullmatch(row[at]) for row in rows[:200])]
    for rank, at in enumerate(usable):
        if rank < _SINGLE or _NAMED_AS_KEY.search(columns[at]):
            yield (at,)
    yield from combinations(usable[:_PAIRED], 2)
    for length in range(3, min(len(usable), _LEADING) + 1):
        yield tuple(usable[:length])


def _merit(key: Key, columns: Sequence[str], old: list[Cells], new: list[Cells]) -> tuple[int, ...]:
    """The best key pairs the most rows that are mostly alike. Then its name counts, and then its place."""
    pick = itemgetter(*key)
    before = {pick(row): row for row in old}
    pairs = [(before[pick(row)], row) for row in new if pick(row) in before]
    alike = sum(2 * sum(map(eq, was, now)) > len(columns) for was, now in pairs)
    named = all(_NAMED_AS_KEY.search(columns[at]) for at in key)
    return alike, named, len(pairs), -max(key), -len(key)
