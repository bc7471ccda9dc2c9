"""A run's log, a page at a time and from either end. Only the lines that may match are parsed."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lastgood.logs import Event, printable
from lastgood.review.logs import Log, Place, parse

LEVELS = ("debug", "info", "warning", "error", "critical")
PAGE_LINES, PAGE_BYTES = 500, 400_000
SCAN_BYTES = 50_000_000  # what one page may read; the next page goes on from there
_PRINTED = re.compile(rb'.{0,99}?"event": "(.*)", "stream": "std(?:out|err)", "job": .*\n')
_FRAME = ("time", "level", "event", "stream", "job", "run", "attempt")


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


def page(logs: dict[int, Path], wanted: Filter, place: Place | None = None, forwards: bool = False) -> Page:
    """The matching events just before a place, or just after it. With no place, the last ones."""
    log = Log(logs)
    origin = min(place or log.last, log.last)
    events, kept, scanned = list[Event](), 0, 0
    reached = log.last if forwards else log.first
    for passed, event, size in _matches(log, wanted, origin, forwards):
        if event:
            events.append(event)
            kept += size
        else:
            scanned += size
        if len(events) >= PAGE_LINES or kept >= PAGE_BYTES or scanned >= SCAN_BYTES:
            reached = passed
            break
    start, end = (origin, reached) if forwards else (reached, origin)
    return Page(events if forwards else events[::-1], start, end, start > log.first, end < log.last)


def _matches(
    log: Log, wanted: Filter, origin: Place, forwards: bool
) -> Iterator[tuple[Place, Event | None, int]]:
    """Each matching event, and None for each block that has been read: the place beyond it, and its size."""
    passes = wanted.sieve()
    for (attempt, start), block in log.blocks(origin, forwards):
        lines = block.splitlines(keepends=True) if passes(block) else []
        near, far = (start, start + len(block)) if forwards else (start + len(block), start)
        for line in lines if forwards else reversed(lines):
            near += len(line) if forwards else -len(line)
            if passes(line) and (event := parse(line)) and wanted.admits(event):
                yield Place(attempt, near), event, len(line)
        yield Place(attempt, far), None, len(block)


def _has(raw: bytes, groups: list[list[bytes]]) -> bool:
    for group in groups:  # noqa: SIM110 (all() would double the time of a search)
        if not any(map(raw.__contains__, group)):
            return False
    return True
