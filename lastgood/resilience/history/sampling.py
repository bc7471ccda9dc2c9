"""Reads a table of any size in bounded memory: all of a small one, and a fair sample of a large one."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any
from zlib import crc32

from msgspec import Struct
from msgspec.structs import replace

from lastgood.resilience.checks.source import CHUNK, Source
from lastgood.resilience.checks.tables import Row, Table

_CELLS = 200_000  # in a sample
_CHARACTERS = 8_000_000  # in a sample
_HASHES = 50_000  # of rows, to count duplicates among
_BLOCK = 1 << 14  # bytes. A large file is read in blocks, and a slice is the start of one
_SLICE = 1 << 11  # bytes
_SLICES = 1_000  # in a sample

Cells = Sequence[str]


class Sample(Struct):
    rows: int  # in the whole table
    kept: list[Cells]
    digest: int
    duplicates: float


def as_text(cell: Any) -> str:
    return "" if cell is None else str(cell)


def sample(table: Table, large: Source | None = None) -> Sample:
    """`large` is the table's file, if that is too large to parse a second time."""
    rows: list[Row] = []
    if large and table.spread:
        count, rows = table.spread(_CELLS // max(len(table.columns), 1))
        checksum = _checksum(large.path)
    elif large and table.parse and large.encoding != "utf-16":
        rows, count, checksum = _slices(table, large)
    if rows:
        return replace(_sample(table, rows), rows=count, digest=checksum)
    return _sample(table, table.rows())


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(CHUNK):
            checksum = crc32(block, checksum)
    return checksum


def _sample(table: Table, rows: Iterable[Row]) -> Sample:
    if not table.text:
        rows = (tuple(map(as_text, row)) for row in rows)
    width = len(table.columns)
    count = digest = characters = 0
    kept: list[Cells] = []
    halvings = 0  # of the share of rows that is kept
    # Equal rows have equal hashes, so those below a limit hold the same share of duplicates as all do.
    hashes: Counter[int] = Counter()
    limit = 1 << 32
    for batch in _batches(iter(rows)):
        count += len(batch)
        lines = [("\x1f".join(row)).encode(errors="replace") for row in batch]
        # Squared, because a sum of CRCs hardly notices cells that changed places.
        digests = [crc32(line) << 32 | crc32(line[::-1]) for line in lines]
        digest += sum(one * one >> 32 for one in digests)
        hashes.update(one for one in digests if one >> 32 < limit)
        if len(hashes) > _HASHES:
            limit //= 2
            hashes = Counter({one: times for one, times in hashes.items() if one >> 32 < limit})
        kept += _thinned(batch, halvings, count)
        characters += sum(map(len, lines)) >> halvings
        if len(kept) * width > _CELLS or characters > _CHARACTERS:
            kept = _thinned(kept, 1, count)
            characters //= 2
            halvings += 1
    duplicates = 1 - len(hashes) / hashes.total() if hashes else 0
    return Sample(count, kept, digest % (1 << 53), round(duplicates, 4))


def _batches(rows: Iterator[Cells]) -> Iterator[list[Cells]]:
    size = 16
    while batch := list(islice(rows, size)):
        yield batch
        size = min(1024, 1 + 1_000_000 // (1 + sum(map(len, batch[-1]))))


def _thinned(rows: list[Cells], halvings: int, seed: int) -> list[Cells]:
    """By chance, since every nth row may always be of the same group."""
    if not halvings:
        return rows
    from random import Random

    chance = Random(seed)
    return chance.sample(rows, int(len(rows) / 2**halvings + chance.random()))


def _slices(table: Table, source: Source) -> tuple[list[Row], int, int]:
    """Rows from all over a file with a row a line, about how many rows it has, and its checksum."""
    assert table.parse
    slices, lines, checksum = _cut_slices(source)
    rows: list[Row] = []
    for piece in slices:
        with suppress(csv.Error):  # the piece began inside a quoted cell
            rows.extend(table.parse([line + "\n" for line in piece.decode(errors="replace").split("\n")]))
    # A row may take several lines, so the slices tell how many rows so many lines hold.
    sliced_lines = sum(piece.count(b"\n") for piece in slices)
    headers = 1 if table.text else 0
    return rows, round((lines - headers) * len(rows) / max(sliced_lines, 1)), checksum


def _cut_slices(source: Source) -> tuple[list[bytes], int, int]:
    """Evenly spaced runs of whole lines, the number of lines in the file, and its checksum."""
    slices: list[bytes] = []
    lines = checksum = 0
    stride = 1  # it doubles whenever there are too many slices, since the unpacked size is not known
    with source.binary() as file:
        for position, block in enumerate(iter(lambda: file.read(_BLOCK) + file.readline(), b"")):
            lines += len(block) - len(block.replace(b"\n", b""))  # twice as fast as count()
            checksum = crc32(block, checksum)
            if position == 0 or position % stride:  # the first block has the header
                continue
            end = block.find(b"\n", _SLICE) + 1
            slices.append(block[:end] if end else block)
            long_lines = len(block) > 2 * _BLOCK
            if len(slices) > _SLICES or (long_lines and sum(map(len, slices)) > _CHARACTERS):
                slices = slices[1::2]
                stride *= 2
    return slices, lines, checksum
