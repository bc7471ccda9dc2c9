"""Signals, as facts that a loop looks at when it is ready."""

import os
import signal
import time
from contextlib import suppress
from typing import Any, Self


class Signals:
    def __init__(self) -> None:
        self.received: list[int] = []
        self._first = 0.0

    def __enter__(self) -> Self:
        self.descriptor, self._writer = os.pipe()  # readable after a signal
        for end in (self.descriptor, self._writer):
            os.set_blocking(end, False)
        self._wakeup = signal.set_wakeup_fd(self._writer, warn_on_full_buffer=False)
        numbers = [signal.SIGTERM, signal.SIGINT]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
            numbers.append(signal.SIGHUP)
        self._before = {number: signal.signal(number, self._receive) for number in numbers}
        return self

    def _receive(self, number: int, _: Any) -> None:
        self._first = self._first or time.monotonic()
        self.received.append(number)

    def grace_left(self, grace: float) -> float:
        """Seconds for which running attempts may go on. A second SIGTERM or Ctrl-C ends that."""
        with suppress(BlockingIOError):
            os.read(self.descriptor, 1024)
        insisted = sum(number != signal.SIGHUP for number in self.received) > 1
        return 0 if insisted else max(0, self._first + grace - time.monotonic())

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(self._wakeup)
        os.close(self.descriptor)
        os.close(self._writer)
