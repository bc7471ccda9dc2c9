"""Structured logging, and keeping terminal codes out of what is shown."""

import functools
import re
import sys
from collections.abc import Callable
from datetime import UTC, datetime, tzinfo
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from structlog.typing import FilteringBoundLogger

Event = dict[str, Any]
_CONTROL = r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str) -> str:
    """Text that cannot move the cursor or retitle the terminal."""
    return re.sub(_CONTROL, "", text)


def one_line(text: str) -> str:
    """Someone else's text, fit to be part of a line of ours: it can start no line and move no cursor."""
    return " ".join(printable(" ".join(text.split())).split())


def stamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def logger(sink: Callable[[Event], None], **bound: Any) -> "FilteringBoundLogger":
    """A logger that hands each event to `sink`. It touches no global state, which is the job's to set."""
    import structlog

    def deliver(_: Any, level: str, event: Any) -> Any:
        sink(event)
        raise structlog.DropEvent

    # format_exc_info gives a plain traceback; the richer ones print local variables, secrets included.
    steps = [structlog.processors.add_log_level, structlog.processors.format_exc_info, deliver]
    kind = structlog.make_filtering_bound_logger(0)
    log: FilteringBoundLogger = kind(None, steps, bound)  # type: ignore[call-arg]
    return log


@functools.cache
def _renderer() -> Callable[..., str]:
    from structlog.dev import ConsoleRenderer, plain_traceback

    return ConsoleRenderer(
        0,  # no padding after the event; structlog has renamed this argument
        colors=False,
        timestamp_key="time",
        sort_keys=False,
        exception_formatter=plain_traceback,
    )


def readable(event: Event, zone: tzinfo | None = None) -> str:
    """One event as a line for a person, in the host's time unless a zone is given."""
    event = {key: value for key, value in event.items() if value is not None}
    time = f"{datetime.fromisoformat(event.pop('time')).astimezone(zone):%H:%M:%S}"
    where = f"{event.pop('job')}#{event.pop('run')}.{event.pop('attempt', 0)} " if "run" in event else ""
    if stream := event.pop("stream", None):
        text = f"{stream} | {event['event']}"
    else:
        text = _renderer()(None, "", event)
    return printable(f"{time} {where}{text}").replace("\n", "\n    | ")  # no further line passes for an event


def to_stderr(event: Event) -> None:
    """Readable on a terminal, JSON otherwise. A closed or full stderr must not stop a run."""
    import contextlib
    import json

    with contextlib.suppress(OSError):
        line = f"\r\x1b[K{readable(event)}" if sys.stderr.isatty() else json.dumps(event)
        sys.stderr.write(line + "\n")
        sys.stderr.flush()
