"""An alarm clock for the next slot of any schedule. It only says when to look: the ledger says what is due.

It asks APScheduler's triggers and starts none of its schedulers. Each of those needs a thread or an event
loop, and the daemon must stay safe to fork.
"""

import math
import time
from collections.abc import Iterable
from datetime import UTC, datetime

from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.combining import OrTrigger

from lastgood.cron import Schedule


class _Trigger(BaseTrigger):  # type: ignore[misc]
    """APScheduler's own numbers the weekdays differently, and fires twice on one autumn night."""

    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule
        self._next: datetime | None = None

    def get_next_fire_time(self, previous: datetime | None, now: datetime) -> datetime | None:
        if self._next is None or self._next <= now:
            self._next = self._schedule.next(now)
        return self._next


class Alarm:
    def __init__(self, schedules: Iterable[Schedule]) -> None:
        self._trigger = OrTrigger([_Trigger(schedule) for schedule in set(schedules)])
        self._set()

    def _set(self) -> None:
        slot = self._trigger.get_next_fire_time(None, datetime.now(UTC))
        self._next: float = slot.timestamp() if slot else math.inf

    def rang(self) -> bool:
        """Whether a slot has come since the last call."""
        if self.seconds_left():
            return False
        self._set()
        return True

    def seconds_left(self) -> float:
        return max(0, self._next - time.time())
