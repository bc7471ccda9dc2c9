"""A run's log, a page at a time and from either end. Only the lines that may match are parsed."""

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from lastgood.logs import Event, printable
from lastgood.review import logbook
from lastgood.runner.project import Project
from lastgood.storage.ledger.connection import Record

LEVELS = ("debug", "info", "warning", "error", "critical")
PAGE_LINES, PAGE_BYTES = 500, 400_000
SCAN_BYTES = 50_000_000  # what one page may read; the next page goes on from there
_BLOCK = 1 << 17
_PRINTED = re.compile(rb'.{0,99}?"event": "(.*)", "stream": "std(?:out|err)", "job": .*\n')
_FRAME = ("time", "level", "event", "stream", "job", "run", "attempt")


class Place(NamedTuple):
    """Between two lines of a run's log."""

    attempt: int
    offset: int

    def __str__(self) -> str:
        return f"{self.attempt}.{self.offset}"


@dataclass(frozen=True)
class Filter:
    text: str = ""  # in any letter case
    level: str = "debug"  # the lowest; or "stderr", for that stream with the warnings and errors
    names: Sequence[str] = ()  # only these structured events

    def sieve(self) -> Callable[[bytes], bool]:
        """A quick test of raw JSON, for one line or many. It passes all that `admits` would, and more."""
        # Each group is a choice of clues, one of which must be there.
        kinds = [[b'"event": "%b"' % name.encode() for name in self.names]] if self.names else []
        if self.level not in ("debug", "info"):
            kinds.append([b'"%b"' % one.encode() for one in {*self._levels(), self.level}])
        # JSON escapes the other characters, and puts quotes and separators where the shown line has none.
        words = [[word.encode()] for word in re.findall(r"[a-z0-9_.-]+", self.text.lower())]
        for letter in sorted({one for one in self.text if not one.isascii()}):
            forms = {letter, letter.lower(), letter.upper()}
            words.append([json.dumps(form)[1:-1].lower().encode() for form in forms])

        def passes(raw: bytes) -> bool:
            if not _has(raw, kinds):
                return False
            # Every printed line has a frame with "attempt", "info" and the job's name, which is not searched.
            printed = _PRINTED.fullmatch(raw) if words else None
            return not words or _has((printed[1] if printed else raw).lower(), words)

        return passes

    def _levels(self) -> Sequence[str]:
        return LEVELS[LEVELS.index("warning" if self.level == "stderr" else self.level) :]

    def admits(self, event: Event) -> bool:
        level = event.get("level") if event.get("level") in LEVELS else "info"
        return (
            (level in self._levels() or event.get("stream") == self.level)
            and (not self.names or event.get("event") in self.names)
            and (not self.text or self.text.lower() in " ".join(parts(event)).lower())
        )


@dataclass(frozen=True)
class Page:
    events: list[Event]
    start: Place
    end: Place
    earlier: bool  # there is more log before `start`
    later: bool


def parts(event: Event) -> tuple[str, str]:
    """An event as a person reads it: its text, and its other fields as name=value."""

    def show(value: Any) -> str:
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    fields = (
        f"{key}={show(value)}"
        for key, value in event.items()
        if key not in _FRAME and value not in (None, "")
    )
    return printable(show(event.get("event", ""))), printable(" ".join(fields))


def files(project: Project, run: Record, attempt: int | None = None) -> dict[int, Path]:
    """The logs that exist. `wait_for` logs under the next attempt before that begins."""
    paths = {number: logbook.file(project, run, number) for number in range(1, run.attempts + 2)}
    return {number: path for number, path in paths.items() if attempt in (None, number) and path.is_file()}


def page(logs: dict[int, Path], wanted: Filter, place: Place | None = None, forwards: bool = False) -> Page:
    """The matching events just before a place, or just after it. With no place, the last ones."""
    ends = {number: _end(path) for number, path in logs.items()}
    first, last = Place(min(ends, default=1), 0), Place(*max(ends.items(), default=(1, 0)))
    origin = reached = min(place or last, last)
    passes, events, kept, scanned = wanted.sieve(), list[Event](), 0, 0

    def full() -> bool:
        return len(events) >= PAGE_LINES or kept >= PAGE_BYTES

    for at, block in _blocks(logs, ends, origin, forwards):
        lines = block.splitlines(keepends=True) if passes(block) else []
        left = len(block)
        for line in lines if forwards else reversed(lines):
            left -= len(line)
            if passes(line) and (event := _parse(line)) and wanted.admits(event):
                events.append(event)
                kept += len(line)
                if full():
                    break
        else:
            left = 0
        reached = Place(at.attempt, at.offset + (len(block) - left if forwards else left))
        if full() or (scanned := scanned + len(block)) >= SCAN_BYTES:
            break
    else:
        reached = last if forwards else first
    start, end = (origin, reached) if forwards else (reached, origin)
    return Page(events if forwards else events[::-1], start, end, start > first, end < last)


def _has(raw: bytes, groups: list[list[bytes]]) -> bool:
    for group in groups:  # noqa: SIM110 (all() would double the time of a search)
        if not any(map(raw.__contains__, group)):
            return False
    return True


def _parse(line: bytes) -> Event | None:
    with suppress(ValueError):  # cut short by a full disk or a crash
        event = json.loads(line)
        return event if isinstance(event, dict) else None
    return None


def _end(path: Path) -> int:
    """Where the last whole line ends. One after it is still being written."""
    with suppress(FileNotFoundError), path.open("rb") as stream:
        return _line_start(stream, stream.seek(0, os.SEEK_END))
    return 0


def _line_start(stream: BinaryIO, offset: int) -> int:
    while offset:
        start = stream.seek(max(0, offset - 4096))
        if (found := stream.read(offset - start).rfind(b"\n")) >= 0:
            return start + found + 1
        offset = start
    return 0


def _blocks(
    logs: dict[int, Path], ends: dict[int, int], origin: Place, forwards: bool
) -> Iterator[tuple[Place, bytes]]:
    """Runs of whole lines, each with where it starts, going away from `origin`."""
    ahead = [
        number for number in logs if (number >= origin.attempt if forwards else number <= origin.attempt)
    ]
    for number in sorted(ahead, reverse=not forwards):
        end = ends[number]
        at = min(origin.offset, end) if number == origin.attempt else 0 if forwards else end
        with suppress(FileNotFoundError), logs[number].open("rb") as stream:
            while at < end if forwards else at > 0:
                if forwards:
                    stream.seek(at)
                    block = (stream.read(_BLOCK) + stream.readline())[: end - at]
                    if not block:
                        break
                    yield Place(number, at), block
                    at += len(block)
                else:
                    start = stream.seek(_line_start(stream, max(0, at - _BLOCK)))
                    yield Place(number, start), stream.read(at - start)
                    at = start
