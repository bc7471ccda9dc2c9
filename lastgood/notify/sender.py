"""Keep every channel's rounds going, side by side, so that a dead one delays no other."""

import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from datetime import timedelta
from functools import partial

from lastgood.notify import backlog, digest
from lastgood.notify.channels import Channel
from lastgood.notify.delivery import deliver
from lastgood.notify.threads import in_thread
from lastgood.runner.project import Project

AT_ONCE = 8  # channels of one audience
_LOOK = 0.2  # seconds between looks at the ledger
_SHORT_WAIT = timedelta(seconds=65)  # Telegram's limits count by the minute
_OVERTIME = 600.0  # seconds for which it carries on once it has been told to finish


class Sender:
    def __init__(self, project: Project, eager: bool = False) -> None:
        """`eager`: each channel gets one try at once, whatever its back-off."""
        self.project, self._untidy = project, backlog.overgrown(project)
        self._eager = set(backlog.due(project, eager=True)) if eager else set()
        self._rounds: dict[Channel, Future[bool]] = {}

    def turn(self) -> bool:
        """Start the rounds that are due, and wait a moment for one to end. False if there was none."""
        self._start_due()
        busy = bool(self._rounds)
        if busy:
            self._collect_ended()
        if self._untidy and not self._rounds:
            self._untidy = False
            backlog.tidy(self.project)
        return busy

    def _start_due(self) -> None:
        for channel in dict.fromkeys([*self._eager, *backlog.due(self.project)]):
            alike = sum(other.audience == channel.audience for other in self._rounds)
            if channel not in self._rounds and alike < AT_ONCE:
                eager = channel in self._eager
                self._rounds[channel] = in_thread(partial(deliver, self.project, channel, eager))
                self._eager.discard(channel)

    def _collect_ended(self) -> None:
        wait(self._rounds.values(), _LOOK, FIRST_COMPLETED)
        ended = [channel for channel, future in self._rounds.items() if future.done()]
        served = [self._rounds.pop(channel).result() for channel in ended]
        if any(served):
            self._untidy = True
        elif ended:  # another process has those channels
            time.sleep(_LOOK)

    def flush(self) -> None:
        """Until nothing is due."""
        while self.turn():
            pass

    def run(self, finish: Callable[[float], bool]) -> None:
        """`finish(seconds)` waits that long at most, and says whether to stop once nothing is due."""
        while not finish(0 if self.turn() else _LOOK):
            pass
        digest.post_if_due(self.project)
        deadline = time.monotonic() + _OVERTIME
        while time.monotonic() < deadline:
            if not self.turn():
                if not self._asked_to_wait():
                    return
                time.sleep(_LOOK)

    def _asked_to_wait(self) -> bool:
        """Whether a service has asked for a pause that is short enough to sit out."""
        soon = self.project.now() + _SHORT_WAIT
        for waiting in backlog.waiting(self.project):
            last = waiting.last
            if last and last.stated and last.retry_at and last.retry_at < soon:
                return True
        return False
