"""A report's query results, whatever format they were rendered in, for profiles and diffs.

The file is JSON Lines. Each query has a heading, which is an object, and then an array for each row.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec


def _text(value: Any) -> str:
    """For what msgspec cannot encode, which includes a subclass of datetime."""
    return value.isoformat() if isinstance(value, datetime) else str(value)


ENCODER = msgspec.json.Encoder(enc_hook=_text, decimal_format="number")


@dataclass(frozen=True)
class Heading:
    table: str  # the query's title, or else its number from 1
    identity: str  # see identity()
    columns: tuple[str, ...]


def identity(text: str) -> str:
    """Of a query's SQL, or of the question that a model wrote it from."""
    return hashlib.sha256(text.encode()).hexdigest()


def write(path: Path, tables: Iterable[tuple[Heading, Iterable[Sequence[Any]]]]) -> None:
    with path.open("wb") as file:
        for heading, rows in tables:
            file.write(ENCODER.encode(heading) + b"\n")
            for row in rows:
                file.write(ENCODER.encode(row) + b"\n")


def read(path: Path) -> Iterator[tuple[Heading, Iterator[list[Any]]]]:
    """Each table with its rows, which can be read only until the next table is asked for.

    A number with a fraction is a Decimal. Dates are ISO text. NaN and infinity are None.
    """
    decoder = msgspec.json.Decoder(float_hook=Decimal)
    headings = 0

    def table_number(line: bytes) -> int:
        nonlocal headings
        headings += line.startswith(b"{")
        return headings

    with path.open("rb") as file:
        for _, lines in groupby(file, table_number):
            heading = msgspec.json.decode(next(lines), type=Heading)
            yield heading, map(decoder.decode, lines)  # noqa: B031 (the rest of the group is meant)
