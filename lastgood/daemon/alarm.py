"""APScheduler as an alarm clock. It only says when to look: the ledger says what is due."""

import math
import time
from collections.abc import Iterable
from datetime import UTC, datetime

from apscheduler.executors.debug import DebugExecutor
from apscheduler.schedulers.base import BaseScheduler
from apscheduler.triggers.base import BaseTrigger

from lastgood.cron import Schedule


class _Trigger(BaseTrigger):  # type: ignore[misc]
    """APScheduler's own numbers the weekdays differently, and fires twice on one autumn night."""

    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule

    def get_next_fire_time(self, previous: datetime | None, now: datetime) -> datetime | None:
        return self.schedule.next(now)


class _Scheduler(BaseScheduler):  # type: ignore[misc]
    """Turned by the daemon's loop. It has no thread, so the daemon stays safe to fork."""

    def wakeup(self) -> None:
        pass

    def shutdown(self, wait: bool = True) -> None:
        super().shutdown(wait)


class Alarm:
    def __init__(self, schedules: Iterable[Schedule]) -> None:
        self._rang, self._next = False, 0.0
        self._scheduler = _Scheduler(timezone=UTC, executors={"default": DebugExecutor()})
        self._scheduler.start()
        for schedule in set(schedules):
            self._scheduler.add_job(self._ring, _Trigger(schedule), misfire_grace_time=None, coalesce=True)

    def _ring(self) -> None:
        self._rang = True

    def rang(self) -> bool:
        """Whether a slot has come since the last call."""
        self._rang = False
        if not self.seconds_left():
            start, wait = time.time(), self._scheduler._process_jobs()  # it counts from when it began
            self._next = start + (math.inf if wait is None else wait)
        return self._rang

    def seconds_left(self) -> float:
        return max(0, self._next - time.time())
