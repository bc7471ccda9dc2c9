"""An attempt's log: its events, stdout and stderr as JSON Lines, masked, and within a cap on size."""

import json
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from lastgood.logs import Event, stamp
from lastgood.masking import Masker
from lastgood.runner.process.progress import Progress

LINE = 16_384  # a longer line is kept as several events
_UNBROKEN = 1_000_000  # how much of a line is gathered before it is masked
_TAIL = 65_536
_TAIL_LINES = 200
_TAKEN = ("time", "stream", "job", "run", "attempt")  # a job's own field of such a name gets a "_"


class AttemptLog:
    """Past the cap, only the last lines are kept: that is where the error is. A full disk fails no run."""

    def __init__(
        self, path: Path, cap: int, mask: Masker, sink: Callable[[Event], None], **bound: Any
    ) -> None:
        self._mask, self._sink, self._bound = mask, sink, bound
        self._room, self._tail_room = cap * 9 // 10, cap // 10
        self._partial = {"stdout": b"", "stderr": b""}  # a secret may be split across reads
        self._tails = {"stdout": b"", "stderr": b""}
        self._progress = {"stdout": Progress(), "stderr": Progress()}
        self._unlogged = {"stdout": 0, "stderr": 0}
        self._late: deque[Event] = deque(maxlen=_TAIL_LINES)
        self._margin = max((len(secret.encode()) for secret in mask.secrets), default=0) + 1024
        self._file: IO[bytes] | None = None
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("ab")

    def event(self, event: str, level: str = "info", **fields: Any) -> None:
        """One of the runner's own, which are few and always kept."""
        self._write({"time": stamp(), "level": level, "event": event, **self._mask.deep(fields)})
        self._flush()

    def job_event(self, event: Event) -> None:
        own = {f"{key}_" if key in _TAKEN else key: value for key, value in self._mask.deep(event).items()}
        event = {"time": stamp(), "level": "info", "event": "", **own}
        if len(text := json.dumps(event)) > 4 * LINE:
            event = {"time": event["time"], "level": event["level"], "event": text[:LINE] + " [cut]"}
        if self._room > 0:
            self._write(event)
            self._flush()
        else:
            self._late.append(event)

    def output(self, stream: str, chunk: bytes) -> None:
        self._tails[stream] = (self._tails[stream] + chunk)[-_TAIL:]
        pending = self._partial[stream] + chunk
        if self._room <= 0:
            self._partial[stream] = b""
            self._unlogged[stream] += len(pending)
            return
        *lines, rest = self._progress[stream].as_lines(pending).split(b"\n")
        if len(rest) > _UNBROKEN:
            # Masked first, and the end is held back, since a secret may begin there.
            masked = self._mask(rest.decode(errors="surrogateescape")).encode(errors="surrogateescape")
            lines, rest = [*lines, masked[: -self._margin]], masked[-self._margin :]
        self._partial[stream] = rest
        for line in lines:
            for event in self._events(stream, line) if self._room > 0 else ():
                if self._room > 0:
                    self._write(event)
            if self._room <= 0:
                self._unlogged[stream] += len(line) + 1
        self._flush()

    def _events(self, stream: str, line: bytes) -> list[Event]:
        text = self._mask(line.decode(errors="replace"))
        parts = [text[start : start + LINE] for start in range(0, len(text) or 1, LINE)]
        return [{"time": stamp(), "level": "info", "event": part, "stream": stream} for part in parts]

    def tail(self, stream: str) -> str:
        raw = self._tails[stream]
        text = self._mask(raw.decode(errors="replace"))
        return text[self._margin :] if len(raw) == _TAIL else text  # it may begin inside a secret

    def forget_tails(self) -> None:
        self._tails = dict.fromkeys(self._tails, b"")

    def end_of_output(self) -> None:
        """A process has ended: write what was held back."""
        late = list(self._late)
        for stream, rest in self._partial.items():
            if rest:
                self.output(stream, b"" if self._room <= 0 else b"\n")
            if self._unlogged[stream]:
                for line in self.tail(stream).splitlines()[-_TAIL_LINES:]:
                    late += self._events(stream, line.encode())
        if late:
            self.event("log_cut", "warning", message="The log reached max_log. Its last lines follow.")
            kept: deque[Event] = deque()
            while late and (room := self._tail_room - len(json.dumps(late[-1] | self._bound))) > 0:
                kept.appendleft(late.pop())
                self._tail_room = room
            for event in kept:
                self._write(event)
        self._late.clear()
        self._unlogged = dict.fromkeys(self._unlogged, 0)
        self._flush()

    def _write(self, event: Event) -> None:
        event |= self._bound
        line = json.dumps(event).encode() + b"\n"
        self._room -= len(line)
        self._sink(event)
        if self._file:
            with suppress(OSError):
                self._file.write(line)

    def _flush(self) -> None:
        if self._file:
            with suppress(OSError):
                self._file.flush()

    def close(self) -> None:
        if self._file:
            with suppress(OSError):
                self._file.close()
