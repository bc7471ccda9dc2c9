"""Hand ready runs to workers. The daemon and every foreground command turn this same loop."""

import math
import time
from collections import deque

from lastgood.runner.process.signals import Signals
from lastgood.runner.project import Project
from lastgood.runner.queue.plan import Plan
from lastgood.runner.queue.pool import BROKEN, DONE, Pool
from lastgood.runner.queue.survey import survey
from lastgood.runner.recover import recover
from lastgood.storage.ledger.rows import RunRow

_FRESH = 0.5  # seconds for which a plan is used, so that a thousand due runs are not planned a thousand times
_SHARE = 0.05  # of the time, at most, that goes to planning anew while runs are ready


class Dispatcher:
    def __init__(self, project: Project, owner: str | None = None) -> None:
        self.project, self.owner, self.pool = project, owner, Pool(project)
        self.plan = Plan()
        self.breakdowns = 0  # in a row
        self.period = _FRESH  # longer with thousands of open runs, or the work would grow with their square
        self._ready: deque[RunRow] = deque()
        self._planned = 0.0
        self._resting: set[int] = set()  # runs whose attempt is waiting to retry a request
        self._not_until: dict[int, float] = {}

    def dispatch(self, replan: bool = False) -> None:
        if replan or not self._ready or time.monotonic() - self._planned > self.period:
            self._replan()
        busy = self.pool.busy
        while self._ready and len(busy - self._resting) < self.project.config.top.workers:
            if (run := self._ready.popleft()).id not in busy:
                self.pool.start(run.id, run.job)
                busy.add(run.id)

    def _replan(self) -> None:
        clock, now, spent = time.monotonic(), self.project.now(), time.process_time()
        self.plan, self._planned = survey(self.project, self.owner), clock
        self.period = max(_FRESH, (time.process_time() - spent) / _SHARE)
        self._not_until = {run: until for run, until in self._not_until.items() if until > clock}
        self._ready = deque(run for run in self.plan.ready if run.id not in self._not_until)
        self._resting = {run.id for run in self.plan.moving if run.not_before and run.not_before > now}

    def stand_by(self) -> None:
        if not self.pool.idle(None) and len(self.pool.busy) < self.project.config.top.workers:
            self.pool.hire(early=True)

    def wait(self, limit: float, *others: int) -> None:
        """Until a worker is done, a run's wait ends, one of `others` is readable, or `limit` seconds pass."""
        results = self.pool.collect(min(limit, self._quiet()), *others)
        for run_id, result in results.items():
            if result == DONE and run_id in self.plan.next_in_line:
                self._ready.append(self.plan.next_in_line[run_id])
            if result != DONE:
                self._not_until[run_id] = time.monotonic() + (2 if result == BROKEN else 0.1)
            self.breakdowns = self.breakdowns + 1 if result == BROKEN else 0
        if BROKEN in results.values():
            recover(self.project)

    def _quiet(self) -> float:
        """Seconds until the plan needs another look."""
        if self._ready:  # no worker is free for any other run
            return _FRESH
        now, busy, seconds = self.project.now(), self.pool.busy, math.inf
        for run in self.plan.moving:
            if run.not_before and run.not_before > now:
                seconds = min(seconds, (run.not_before - now).total_seconds() + 0.001)
            elif run.id not in busy and run.status != "running":
                seconds = min(seconds, _FRESH)  # what it waits for may be in another process
        return seconds

    def drain(self, signals: Signals) -> None:
        """Let running attempts finish for the grace period, and start no more."""
        if self.pool.busy:
            self.project.log("draining", runs=sorted(self.pool.busy), grace=self.project.config.top.grace)
        while self.pool.busy and (left := signals.grace_left(self.project.config.top.grace)):
            self.pool.collect(min(left, 1), signals.descriptor)
