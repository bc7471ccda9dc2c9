"""`serve` and `worker` in a cluster: the daemon's loop, with the queue between planning and running."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from lastgood.cluster.intake import Intake
from lastgood.cluster.project import ClusterProject
from lastgood.daemon.alarm import Alarm
from lastgood.daemon.loop import TICK, Daemon
from lastgood.daemon.sidecars import Sidecar
from lastgood.runner.queue.dispatch import Dispatcher
from lastgood.runner.queue.pool import BROKEN, DONE
from lastgood.storage.ledger.members import Role

_ASIDE = 2.0  # seconds for which a worker that could not run something leaves the queue to the others


class Exchange(Dispatcher):
    """Puts ready runs on the queue, and takes those of its own queues off it."""

    project: ClusterProject

    def __init__(self, project: ClusterProject, queues: Sequence[str]) -> None:
        super().__init__(project)
        self.queues = queues
        self.intake = Intake(project, queues)
        self._replan_at = self._aside_until = 0.0

    def dispatch(self, replan: bool = False) -> None:
        """The bell says only that there is something to fetch, so `replan` is no reason to plan."""
        idle = self._fetch()
        due = self._replan_at
        if not idle:  # While there is a backlog, each worker plans only once a tick.
            due = max(due, self._planned + TICK)
        if time.monotonic() >= due:
            self._refresh()
            self._fetch()

    def _refresh(self) -> None:
        """Plan, and do so again when the first wait ends or else in a tick."""
        before = self.project.now()
        self.plan, self._planned = self.project.refresh_queue(), time.monotonic()
        waits = {run.id: run.not_before for run in self.plan.moving if run.not_before}
        self._resting = {run for run, end in waits.items() if end > before}
        left = [(waits[run] - self.project.now()).total_seconds() + 0.001 for run in self._resting]
        self._replan_at = time.monotonic() + min([TICK, *left])

    def _fetch(self) -> bool:
        """Take runs off the queue and start them. Returns whether it still has room."""
        if not self.queues:
            return True
        busy = self.pool.busy
        room = self.project.config.top.workers - len(busy - self._resting)
        if time.monotonic() < self._aside_until:
            self.intake.exchange(busy, room=0)
            return True
        taken = self.intake.exchange(busy, room)
        for invitation in taken:
            if invitation.job not in self.project.config.jobs:
                self.project.log("job_unknown", "warning", job=invitation.job)
                self._aside_until = time.monotonic() + _ASIDE
                self.plan_soon()
            elif invitation.run not in self.pool.busy:
                self.pool.start(invitation.run, invitation.job)
        return len(taken) < room

    def stand_by(self) -> None:
        """No worker is got ready ahead of a slot, since any host may get the run."""

    def plan_soon(self) -> None:
        self._replan_at = 0

    def wait(self, limit: float, *others: int) -> None:
        clock = time.monotonic()
        next_plan = self._replan_at if self._replan_at > clock else self._planned + TICK
        limit = min(limit, next_plan - clock)
        if self._aside_until > clock:
            limit = min(limit, self._aside_until - clock)
        for result in self.pool.collect(limit, *others, *self.intake.bells()).values():
            self.plan_soon()
            if result != DONE:
                self._aside_until = time.monotonic() + (_ASIDE if result == BROKEN else 0.1)


class Scheduler(Daemon):
    """`serve` in a cluster: it turns due slots into runs, and runs none. Any number can be up at once."""

    project: ClusterProject
    dispatcher: Exchange
    role: Role = "serve"

    def __init__(self, project: ClusterProject, sidecars: Sequence[Sidecar] = (), queues: Sequence[str] = ()):
        super().__init__(project, sidecars)
        self.dispatcher = Exchange(project, queues)

    @contextmanager
    def _present(self) -> Iterator[None]:
        queues, intake = self.dispatcher.queues, self.dispatcher.intake
        with self.project.joined(self.role, queues) as self._member, closing(intake):
            self._bell = self._member.heartbeat.line.fileno()
            if queues:
                intake.exchange(busy=(), room=0)  # an unusable queue stops it here, with the cause
            yield

    def _woken(self) -> bool:
        self._announce()  # again, in case an outage stopped the last announcement
        if not self._member.heartbeat.ended():
            return self.dispatcher.intake.rang()
        rejoined = self._member.revive()
        self._bell = self._member.heartbeat.line.fileno()
        if rejoined:
            self.project.log("rejoined", "warning", message="the others had taken this process for dead")
            self.dispatcher.pool.renew()  # its children hold the old key
            self.sidecars.stop()
        return True

    def _announce(self) -> None:
        self._member.announce()

    def _tick(self) -> None:
        super()._tick()
        self.dispatcher.plan_soon()


class Worker(Scheduler):
    """`worker`: it runs what its queues hold, and schedules nothing."""

    role = "worker"

    def _set_alarm(self) -> None:
        self._alarm = Alarm(())
