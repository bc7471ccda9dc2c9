"""Progress that is redrawn with a carriage return, as lines of a log."""

import math
import time
from collections.abc import Callable
from string import ascii_letters

EVERY = 5.0  # seconds between two states of one meter, which would otherwise fill the log
_NOT_WORDS = bytes(set(range(256)) - set(ascii_letters.encode()))


class Progress:
    """One stream's. A state is left out only if it has the words of the one before, and comes soon after."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._words, self._shown_at = b"", -math.inf
        self._ended_early = False  # a line was ended at its \r, and its \n may follow

    def as_lines(self, pending: bytes) -> bytes:
        """`pending` with each state ended by a line feed, or dropped. It begins at the start of a line."""
        if self._ended_early and pending:
            pending, self._ended_early = pending.removeprefix(b"\n"), False
        if b"\r" not in pending:
            return pending
        *drawn, rest = pending.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").split(b"\r")
        kept, state, shown = [], b"", False
        for text in drawn:
            whole, end, state = text.rpartition(b"\n")
            kept.append(whole + end)
            if shown := self._due(state):
                kept.append(state + b"\n")
        self._ended_early = shown and not rest
        if state and not (shown or rest):
            rest = state + b"\r"  # it may be the last
        return b"".join(kept) + rest

    def _due(self, state: bytes) -> bool:
        words, now = state.translate(None, _NOT_WORDS), self._clock()
        if not state.strip() or (words == self._words and now - self._shown_at < EVERY):
            return False
        self._words, self._shown_at = words, now
        return True
