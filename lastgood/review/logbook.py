"""Read what attempts logged."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lastgood.logs import Event
from lastgood.runner.claim import log_path
from lastgood.runner.project import Project
from lastgood.runner.recover import recover
from lastgood.storage.ledger.connection import Record


def file(project: Project, run: Record, attempt: int) -> Path:
    return project.config.state / log_path(run, attempt)


def read(path: Path, offset: int = 0) -> Iterator[tuple[Event, int]]:
    """Each whole event from `offset` on, with the offset after it."""
    with suppress(FileNotFoundError), path.open("rb") as stream:
        stream.seek(offset)
        for line in stream:
            if not line.endswith(b"\n"):
                return  # still being written
            offset += len(line)
            try:
                event = json.loads(line)
            except ValueError:  # cut short by a full disk or a crash
                continue
            yield event, offset


def events(
    project: Project, run: Record, attempt: int | None = None, follow: bool = False
) -> Iterator[Event]:
    """A run's events in order. `follow` goes on until the run has an outcome or is held."""
    offsets: dict[int, int] = {}
    while True:
        over = not follow or run.status not in ("queued", "running", "waiting")
        # One more than its attempts: `wait_for` logs there before the next begins.
        for number in [attempt] if attempt else range(1, run.attempts + 2):
            start = offsets.get(number, 0)
            for event, end in read(file(project, run, number), start):
                offsets[number] = end
                yield event
        if over:
            return
        time.sleep(0.2)
        recover(project)
        run = project.run(run.id)
