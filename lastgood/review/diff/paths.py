"""Compare JSON by path. Each document is streamed as a table of its paths and their values."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import ijson

from lastgood.resilience.checks.source import CHUNK, Source
from lastgood.resilience.checks.tables import Table
from lastgood.review.diff import rows
from lastgood.review.diff.parts import Budget, Part

MAX_DEPTH = 500
_LENIENT = 10_000_000  # characters in which NaN is allowed
_STRING_OR_NAN = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*"?)|NaN|-?Infinity')
_EMPTY: dict[str, Any] = {"end_map": {}, "end_array": []}
Steps = list[str | int]


def compare(old: Path, new: Path, tables: Collection[str], budget: Budget) -> Iterator[Part]:
    """`tables` names the lists of records in the outer object, which are compared by key instead."""

    def table(path: Path) -> Table:
        return Table("", ("path", "value"), lambda: _rows(path, tables, budget))

    for part in rows.compare(table(old), table(new), ["path"], budget, noun="value"):
        if part.kind == "rows":  # the order of an object's members means nothing
            yield replace(part, kind="paths", touched={})


def _rows(path: Path, tables: Collection[str], budget: Budget) -> Iterator[tuple[str, Any]]:
    for number, (steps, value) in enumerate(_leaves(path)):
        if not number % 10_000:
            budget.check()
        if not (steps and steps[0] in tables and _of_records(steps, value)):
            yield "$" + "".join(map(_step, steps)), value


def _of_records(steps: Steps, value: Any) -> bool:
    """Whether a leaf below a table's name is a part of that table."""
    if len(steps) == 1:
        return bool(value == [])
    return len(steps) > 2 and isinstance(steps[1], int) and isinstance(steps[2], str)


def _leaves(path: Path) -> Iterator[tuple[Steps, Any]]:
    """Each scalar, and each empty object or list. The steps change as the reading goes on."""
    steps: Steps = []
    just_opened = False
    for event, value in ijson.basic_parse(ijson.from_iter(_strict(path))):
        if event == "map_key":
            steps[-1] = value
        elif event in _EMPTY:
            steps.pop()
            if just_opened:
                yield steps, _EMPTY[event]
        else:
            if steps and isinstance(steps[-1], int):
                steps[-1] += 1
            if event in ("start_map", "start_array"):
                steps.append("" if event == "start_map" else -1)
            else:
                yield steps, value
        just_opened = event in ("start_map", "start_array")
        if len(steps) > MAX_DEPTH:
            raise ValueError("nested too deeply")


def _strict(path: Path) -> Iterator[bytes]:
    """Python writes NaN, which the streaming parser refuses, so it is put in quotes."""
    with Source(path).detected().text() as text:
        start = text.read(_LENIENT)
        if "NaN" in start or "Infinity" in start:
            start = _STRING_OR_NAN.sub(lambda found: found[1] or f'"{found[0]}"', start)
        # In small pieces, since the parser makes all of a piece's events at once.
        yield from (start[at : at + CHUNK].encode() for at in range(0, len(start), CHUNK))
        yield from (piece.encode() for piece in iter(partial(text.read, CHUNK), ""))


def _step(step: str | int) -> str:
    if isinstance(step, str) and step.isidentifier():
        return f".{step}"
    return f"[{json.dumps(step, ensure_ascii=False)}]"
