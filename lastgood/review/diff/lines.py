"""Compare text by line, whatever its encoding and line ends. Of HTML, only what a reader sees."""

import re
import subprocess
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from html.parser import HTMLParser
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from lastgood.errors import Refused
from lastgood.resilience.checks.source import CHUNK, Source
from lastgood.resilience.suffixes import Format
from lastgood.review.diff.parts import Budget, Kind, Line, Part, TooLong, tally

MAX_TEXT = 200_000_000  # characters of one side; the system's diff holds both in memory
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_UNSEEN = {"script", "style", "svg", "template"}
_INLINE = {
    "a",
    "abbr",
    "b",
    "code",
    "del",
    "em",
    "i",
    "ins",
    "mark",
    "small",
    "span",
    "strong",
    "sub",
    "sup",
    "u",
}


class NoText(ValueError):
    """It cannot be compared by line. The message, if there is one, says why."""


def is_text(start: str) -> bool:
    """A stray control code does not stop it being text."""
    return len(_CONTROL.findall(start)) <= len(start) / 50


def text_of(path: Path) -> Iterator[str]:
    """In pieces of any length."""
    source = Source(path)
    if not source.meaning.format.text and source.meaning.format is not Format.UNKNOWN:
        raise NoText
    try:
        with source.detected().text(None) as text:
            if not is_text(start := text.read(CHUNK)):
                raise NoText
            yield start
            yield from iter(partial(text.read, CHUNK), "")
    except NoText:
        raise
    except Exception:  # not packed as its name says, or cut short: each decompressor has its own exceptions
        raise NoText("it cannot be read") from None


def visible(html: Iterable[str]) -> Iterator[str]:
    """A line for each block, and for each row of a table."""
    reader = _Reader()
    for piece in html:
        reader.feed(piece)
        yield reader.take()
    reader.close()
    reader.end_line()
    yield reader.take()


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self._lines: list[str] = []
        self._words: list[str] = []
        self._inside: Counter[str] = Counter()

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._inside[tag] += 1
        if tag in ("td", "th"):
            self._words.append(" | " if "".join(self._words).strip() else "")
        elif tag not in _INLINE:
            self.end_line()

    def handle_endtag(self, tag: str) -> None:
        self._inside[tag] = max(0, self._inside[tag] - 1)
        if tag not in _INLINE and tag not in ("td", "th"):
            self.end_line()

    def handle_data(self, data: str) -> None:
        if any(self._inside[tag] for tag in _UNSEEN):
            return
        *whole, rest = data.split("\n") if self._inside["pre"] else [data]
        for line in whole:
            self._words.append(line)
            self.end_line()
        self._words.append(rest)

    def end_line(self) -> None:
        if line := " ".join("".join(self._words).split()):
            self._lines.append(line + "\n")
        self._words = []

    def take(self) -> str:
        taken, self._lines = "".join(self._lines), []
        return taken


def compare(old: Iterable[str], new: Iterable[str], budget: Budget) -> Iterator[Part]:
    """One part, or none if the texts are the same. Raises NoText."""
    with _scratch() as before, _scratch() as after, _scratch() as found:
        _fill(before, old, budget)
        _fill(after, new, budget)
        _run_diff(before, after, found, budget)
        counts: Counter[Kind] = Counter()
        for line in _lines(found):
            if line.kind == "added" or line.kind == "removed":
                counts[line.kind] += 1
        if counts:
            yield Part("lines", tally(counts, "line"), lines=_lines(found))


def _scratch() -> IO[str]:
    return TemporaryFile("w+", encoding="utf-8", errors="replace", newline="\n")


def _fill(file: IO[str], pieces: Iterable[str], budget: Budget) -> None:
    size, last = 0, "\n"
    for piece in filter(None, pieces):
        budget.check()
        size += file.write(piece)
        last = piece
        if size > MAX_TEXT:
            raise NoText("it is too large to compare by line")
    if not last.endswith("\n"):
        file.write("\n")
    file.seek(0)


def _run_diff(before: IO[str], after: IO[str], found: IO[str], budget: Budget) -> None:
    """The system's diff: difflib takes minutes on a long text."""
    files = (before.fileno(), after.fileno())
    command = ["diff", "-a", "-u", *(f"/dev/fd/{number}" for number in files)]
    try:
        done = subprocess.run(
            command, stdout=found, stderr=subprocess.PIPE, pass_fds=files, timeout=budget.left, check=False
        )
    except subprocess.TimeoutExpired:
        raise TooLong("The comparison takes too long.") from None
    if done.returncode not in (0, 1):
        raise Refused(f"The system's diff failed: {done.stderr.decode(errors='replace').strip()}")


def _lines(found: IO[str]) -> Iterator[Line]:
    found.seek(0)
    old = new = 0
    for line in islice(found, 2, None):  # below the two names
        text = line.removesuffix("\n")
        if hunk := _HUNK.match(text):
            old, new = int(hunk[1]), int(hunk[2])
            yield Line("hunk", new, text)
        elif text.startswith("-"):
            yield Line("removed", old, text)
            old += 1
        elif text.startswith("+"):
            yield Line("added", new, text)
            new += 1
        else:
            yield Line("same", new, text)
            old, new = old + 1, new + 1
