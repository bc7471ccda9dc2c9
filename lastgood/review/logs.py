"""Read what a run's attempts logged, from any place and in either direction."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from lastgood.logs import Event
from lastgood.runner.claim import log_path
from lastgood.runner.project import Project
from lastgood.runner.recover import recover
from lastgood.storage.ledger.rows import MOVING, RunRow

_BLOCK = 1 << 17


class Place(NamedTuple):
    """Between two lines of a run's log."""

    attempt: int
    offset: int

    def __str__(self) -> str:
        return f"{self.attempt}.{self.offset}"


class Log:
    """The whole lines that a run's attempts have logged so far."""

    def __init__(self, files: dict[int, Path]) -> None:
        self._files = files
        self._ends = {number: _end(path) for number, path in files.items()}
        self.first = Place(min(files, default=1), 0)
        self.last = Place(*max(self._ends.items(), default=(1, 0)))

    def count(self, start: Place, end: Place) -> int:
        """The lines between two places."""
        lines = 0
        for place, block in self.blocks(start, forwards=True):
            if place >= end:
                break
            within = end.offset - place.offset if place.attempt == end.attempt else len(block)
            lines += block.count(b"\n", 0, within)
        return lines

    def blocks(self, origin: Place, forwards: bool) -> Iterator[tuple[Place, bytes]]:
        """Blocks of whole lines, each with where it starts, going away from `origin`."""
        if forwards:
            numbers = [number for number in sorted(self._files) if number >= origin.attempt]
        else:
            numbers = [number for number in sorted(self._files, reverse=True) if number <= origin.attempt]
        for number in numbers:
            end = self._ends[number]
            start = 0 if forwards else end
            if number == origin.attempt:
                start = min(origin.offset, end)
            with suppress(FileNotFoundError), self._files[number].open("rb") as stream:
                found = _after(stream, start, end) if forwards else _before(stream, start)
                for offset, block in found:
                    yield Place(number, offset), block


def files(project: Project, run: RunRow, attempt: int | None = None) -> dict[int, Path]:
    """The logs that exist. `wait_for` logs under the next attempt before that begins."""
    numbers = [attempt] if attempt else range(1, run.attempts + 2)
    paths = {number: project.config.state / log_path(run, number) for number in numbers}
    return {number: path for number, path in paths.items() if path.is_file()}


def is_full(project: Project, run: RunRow) -> bool:
    """Whether the running attempt's log has stopped growing. A tenth of max_log is kept for its end."""
    job, paths = project.config.jobs.get(run.job), files(project, run, run.attempts)
    if run.status != "running" or job is None:
        return False
    return any(path.stat().st_size >= job.max_log * 9 // 10 for path in paths.values())


def parse(line: bytes) -> Event | None:
    with suppress(ValueError):  # cut short by a full disk or a crash
        event = json.loads(line)
        return event if isinstance(event, dict) else None
    return None


def events(
    project: Project, run: RunRow, attempt: int | None = None, follow: bool = False
) -> Iterator[Event]:
    """A run's events in order. `follow` goes on until the run has an outcome or is held."""
    reached = Place(0, 0)
    while True:
        over = not follow or run.status not in MOVING
        for start, block in Log(files(project, run, attempt)).blocks(reached, forwards=True):
            yield from filter(None, map(parse, block.splitlines()))
            reached = Place(start.attempt, start.offset + len(block))
        if over:
            return
        time.sleep(0.2)
        recover(project)
        run = project.run(run.id)


def _after(stream: BinaryIO, offset: int, end: int) -> Iterator[tuple[int, bytes]]:
    stream.seek(offset)
    while offset < end and (block := (stream.read(_BLOCK) + stream.readline())[: end - offset]):
        yield offset, block
        offset += len(block)


def _before(stream: BinaryIO, offset: int) -> Iterator[tuple[int, bytes]]:
    while offset > 0:
        start = stream.seek(_line_start(stream, max(0, offset - _BLOCK)))
        yield start, stream.read(offset - start)
        offset = start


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
