"""How a job's threads share a model: so many requests at a time, and none while it asks for a pause."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Traffic:
    def __init__(self, concurrency: int) -> None:
        self._free = concurrency
        self._pauses = 0
        self._changed = threading.Condition()

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: self._free and not self._pauses)
            self._free -= 1
        try:
            yield
        finally:
            with self._changed:
                self._free += 1
                self._changed.notify_all()

    def pause(self) -> None:
        """Hold back every new request until the matching resume()."""
        with self._changed:
            self._pauses += 1

    def resume(self) -> None:
        with self._changed:
            self._pauses -= 1
            self._changed.notify_all()
