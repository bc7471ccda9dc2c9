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
Clues = list[list[bytes]]  # one of each group must be in a line, or it cannot match


@dataclass(frozen=True)
class Filter:
    text: str = ""  # in any letter case
    level: str = "debug"  # the lowest; or "stderr", for that stream with the warnings and errors
    names: Sequence[str] = ()  # only these structured events

    def sieve(self) -> Callable[[bytes], bool]:
        """A quick test of raw JSON, for one line or many. It passes all that `admits` would, and more."""
        kinds, words = self._kind_clues(), self._text_clues()

        def passes(raw: bytes) -> bool:
            if not _has(raw, kinds):
                return False
            if not words:
                return True
            # Of a line that the job printed, only its text counts. Else "info" would match every line.
            printed = _PRINTED.fullmatch(raw)
            return _has((printed[1] if printed else raw).lower(), words)

        return passes

    def _kind_clues(self) -> Clues:
        clues = []
        if self.names:
            clues.append([b'"event": "%b"' % name.encode() for name in self.names])
        if self.level not in ("debug", "info"):
            clues.append([b'"%b"' % level.encode() for level in {*self._levels(), self.level}])
        return clues

    def _text_clues(self) -> Clues:
        """The text's plain words, and its other letters as JSON escapes them. Punctuation is no clue."""
        clues = [[word.encode()] for word in re.findall(r"[a-z0-9_.-]+", self.text.lower())]
        for letter in sorted({letter for letter in self.text if not letter.isascii()}):
            forms = {letter, letter.lower(), letter.upper()}
            clues.append([json.dumps(form)[1:-1].lower().encode() for form in forms])
        return clues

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
    """Each matching event, with the place beyond it and its size. Each block ends with a None likewise."""
    passes = wanted.sieve()
    for (attempt, start), block in log.blocks(origin, forwards):
        lines = block.splitlines(keepends=True) if passes(block) else []
        end = start + len(block)
        passed = 0
        for line in lines if forwards else reversed(lines):
            passed += len(line)
            if passes(line) and (event := parse(line)) and wanted.admits(event):
                yield Place(attempt, start + passed if forwards else end - passed), event, len(line)
        yield Place(attempt, end if forwards else start), None, len(block)


def _has(raw: bytes, groups: Clues) -> bool:
    for group in groups:  # noqa: SIM110 (all() would double the time of a search)
        if not any(map(raw.__contains__, group)):
            return False
    return True
