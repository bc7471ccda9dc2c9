"""Structured logging, and keeping secrets and terminal codes out of what is shown."""

import functools
import re
import sys
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, tzinfo
from itertools import takewhile
from operator import eq
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from structlog.typing import FilteringBoundLogger

Event = dict[str, Any]
MASK = "***"
_FRAGMENT = 8  # characters of a secret that are enough to tell it by
_BESIDE_A_CUT = 4  # and that are enough where a text was cut
_LONG_QUOTATION_ENDS = r"""(['")]|$)(?<=[^'"]{19}.)"""

_WORD = r"""(?:'[^'\n]{1,200}'|"[^"\n]{1,200}"|[^\s"']+)"""
# Credentials that give themselves away by their shape. The group is kept, and what follows it is masked.
_SHAPES = (
    (":", r"(://[^\s/:@\"']{0,200}:)[^\s/\"']{1,500}(?=@)"),
    (
        "=",
        r"(?i)([?&;](?:[\w-]{0,30}(?:password|token|secret|signature)|api[-_]?key|key|sig|pass)=)[^\s&\"']+",
    ),
    ("=", rf"(?i)(--(?:[\w-]{{0,30}}-)?(?:password|passphrase|secret|token|api-?key)=){_WORD}"),
    ("=", rf"((?:PASSWORD|PASSPHRASE|_PWD|SECRET|TOKEN|(?:API|ACCESS|SECRET)_KEY)=){_WORD}"),
    (":", r"(?i)(authorization[\"']?: ?[\"']?(?:bearer|basic) )[\w.~+/=-]+"),
    ("/bot", r"(/bot)\d+(?::|%3A)[\w-]+"),
)
_CONTROL = r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


class Masker:
    """Replaces known secrets, and anything shaped like a credential, in text or JSON-like data."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self.secrets = sorted(secrets, key=len, reverse=True)
        self._telling = [re.sub(r"^.*://[^/]*", "", one) for one in self.secrets]  # a host is no secret

    def __call__(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, MASK)
        for clue, shape in _SHAPES:
            if clue in text:
                text = re.sub(shape, rf"\1{MASK}", text)
        if self.secrets and ("..." in text or "…" in text):
            text = self._round_cuts(text, r"(…|\.{3,})", _BESIDE_A_CUT)
        return text

    def _round_cuts(self, text: str, mark: str, least: int) -> str:
        """Mask the start of a secret before each mark, its end after one, and its middle between two."""
        parts = re.split(mark, text)
        for at in range(0, len(parts), 2):
            part, cut_before, cut_after = parts[at], at > 0, at < len(parts) - 1
            if cut_before and cut_after and len(part) >= least and any(part in one for one in self._telling):
                part = MASK
            if cut_after and (size := _overlap(part, self._telling, least)):
                part = part[:-size] + MASK
            if cut_before and (size := _overlap(part[::-1], (one[::-1] for one in self._telling), least)):
                part = MASK + part[size:]
            parts[at] = part
        return "".join(parts)

    def excerpt(self, text: str) -> str:
        """For a message that quotes other text and cuts it short, perhaps in the middle of a secret."""
        text = self._round_cuts(self(text), "(…)", 1)  # lastgood's own mark, so a cut for certain
        text = self._round_cuts(text, _LONG_QUOTATION_ENDS, _BESIDE_A_CUT)
        for secret in self._telling:
            for step in (1, -1) if len(secret) > _FRAGMENT else ():  # its start, and then its end
                whole, text = secret[::step], text[::step]
                head, *rests = text.split(whole[:_FRAGMENT])
                tails = (rest[sum(takewhile(bool, map(eq, rest, whole[_FRAGMENT:]))) :] for rest in rests)
                text = MASK.join([head, *tails])[::step]
        return text

    def deep(self, value: Any) -> Any:
        if isinstance(value, dict):
            if isinstance(message := value.get("message"), str):
                value = value | {"message": self.excerpt(message)}
            return {self(str(key)): self.deep(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.deep(item) for item in value]
        return value if value is None or isinstance(value, int | float) else self(str(value))


def _overlap(text: str, secrets: Iterable[str], least: int) -> int:
    """The most characters, if `least` or more, with which the text ends and a secret begins."""
    most = 0
    for secret in filter(None, secrets):
        end = text[-len(secret) :]
        at = end.find(secret[:least])
        while at >= 0 and not secret.startswith(end[at:]):
            at = end.find(secret[:least], at + 1)
        if at >= 0:
            most = max(most, len(end) - at)
    return most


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
