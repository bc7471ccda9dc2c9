"""A CSV report from rows that pass through Python. ClickHouse writes its own: see export.py."""

import csv
import json
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from lastgood.jobs.formulas import guarded

_AS_THEY_ARE = frozenset({type(None), int, float, date})


def write(into: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with into.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(_LineFeeds(file.write))
        writer.writerow(map(guarded, columns))
        writer.writerows(map(_cell, row) for row in rows)


class _LineFeeds:
    """Ends each row with LF. If csv were told to do that, it would stop quoting the cells that hold a CR."""

    def __init__(self, write: Any) -> None:
        self._write = write

    def write(self, line: str) -> None:
        self._write(line[:-2] + "\n")


def _cell(value: Any) -> Any:
    if type(value) in _AS_THEY_ARE:
        return value
    if isinstance(value, str):
        return guarded(value)
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, datetime):
        return value.replace(tzinfo=None)
    return json.dumps(value, ensure_ascii=False, default=str)
