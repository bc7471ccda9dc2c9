"""`lastgood serve`: one loop, with no threads, that reconciles, dispatches and reloads."""

import os
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from lastgood import __version__
from lastgood.daemon.alarm import Alarm
from lastgood.daemon.reload import Watcher
from lastgood.daemon.sidecars import Sidecar, Sidecars
from lastgood.errors import Refused, UsageError
from lastgood.runner import holds, outbox, retention
from lastgood.runner.process.signals import Signals
from lastgood.runner.project import Project
from lastgood.runner.queue.dispatch import Dispatcher
from lastgood.runner.recover import recover
from lastgood.scheduler import reconcile
from lastgood.series import Series
from lastgood.storage import lease

TICK = 3.0  # seconds; the alarm is exact, and the tick catches clock jumps, edits and dead processes
_LEAD = 0.3  # seconds before a slot at which a worker is got ready


class Daemon:
    role = "serve"

    def __init__(self, project: Project, sidecars: Sequence[Sidecar] = ()) -> None:
        self.project, self.dispatcher = project, Dispatcher(project)
        self.sidecars = Sidecars(project, sidecars)
        self._watcher = Watcher()
        self._next_tick = 0.0
        self._booted = time.time() - time.monotonic()  # moves when the clock is set, or after a suspend
        self._fault: str | None = None  # the last that was logged, until it clears
        self._stuck: dict[Series, str] = {}
        self._set_alarm()

    def serve(self) -> None:
        project = self.project
        recover(project)  # an unusable ledger stops it here, with the cause
        facts: dict[str, Any] = {"pid": os.getpid(), "host": os.uname().nodename, "version": __version__}
        with Signals() as signals, self._present():
            project.log("daemon_started", role=self.role, jobs=len(project.config.jobs), **facts)
            try:
                while not signals.received:
                    self._require_home()
                    self._turn(signals)
                self.dispatcher.drain(signals)
            finally:
                self.dispatcher.pool.close()
                self.sidecars.stop()
        project.log("daemon_stopped")

    @contextmanager
    def _present(self) -> Iterator[None]:
        """Show that a daemon is alive, and open the bell: a pipe that commands write to, to wake it."""
        project = self.project
        for token in lease.tokens(project.presence):
            if not lease.alive(project.presence, token):
                lease.clear(project.presence, token)
        facts: dict[str, Any] = {"pid": os.getpid(), "version": __version__}
        with lease.Lease(project.presence, **facts, started_at=project.now().isoformat()) as self._presence:
            self._announce()
            self._presence.scratch.mkdir()
            os.mkfifo(self._presence.scratch / "bell")
            self._bell = os.open(self._presence.scratch / "bell", os.O_RDWR | os.O_NONBLOCK)
            try:
                yield
            finally:
                os.close(self._bell)

    def _require_home(self) -> None:
        """Stop if the project has gone, or the daemon would make a new one, with no history, at its path."""
        config = self.project.config
        # A cluster's shared folder may only be away for a while.
        if config.cluster is not None or os.access(config.file, os.F_OK):
            return
        if self._presence.revoked() or not config.root.exists():
            raise Refused(
                f"{config.root} was moved or deleted, so the daemon stops. Start it in the new place."
            )

    def _announce(self) -> None:
        self._presence.note(digest=self.project.config.digest)

    def _woken(self) -> bool:
        with suppress(BlockingIOError):
            return bool(os.read(self._bell, 4096))
        return False

    def _turn(self, signals: Signals) -> None:
        """Whatever goes wrong, the daemon stays up, and carries on when the fault clears."""
        try:
            ticked = self._look_around()
            self._wait(signals)
            if ticked and self._fault:
                self._fault = None
                self.project.log("daemon_recovered")
        except Exception as error:
            self._report(str(error) if isinstance(error, Refused | OSError) else traceback.format_exc())
            self._next_tick = 0
            self.dispatcher.pool.collect(1, signals.descriptor)

    def _look_around(self) -> bool:
        """Do what the alarm, the bell or the tick calls for. True if it was time for a tick."""
        rang, woken, ticked = self._alarm.rang(), self._woken(), time.monotonic() >= self._next_tick
        if not (rang or woken or ticked):
            self.dispatcher.dispatch()
            return False
        if ticked:
            self._next_tick = time.monotonic() + TICK
        self._reload()
        if ticked:
            self._tick()
        if (ticked or rang) and self.role == "serve":
            reconcile(self.project)
        self.dispatcher.dispatch(replan=rang or woken)
        self.sidecars.tend()
        return ticked

    def _wait(self, signals: Signals) -> None:
        left = self._alarm.seconds_left()
        if left <= _LEAD:
            self.dispatcher.stand_by()
        else:
            left -= _LEAD
        self.dispatcher.wait(min(left, self._next_tick - time.monotonic()), signals.descriptor, self._bell)

    def _report(self, fault: str) -> None:
        if fault != self._fault:
            self.project.log("daemon_trouble", "error", message=fault)
        self._fault = fault

    def _tick(self) -> None:
        booted = time.time() - time.monotonic()
        if abs(booted - self._booted) > 1:
            self._booted = booted
            self._set_alarm()
        stuck = recover(self.project)
        if stuck and stuck != self._stuck:
            self.project.log("recovery_stalled", "error", causes=stuck)
        self._stuck = stuck
        holds.expire(self.project)
        retention.apply_if_due(self.project)

    def _set_alarm(self) -> None:
        config = self.project.config
        self._alarm = Alarm(filter(None, map(config.schedule, config.jobs)))

    def _reload(self) -> None:
        project = self.project
        try:
            config = self._watcher.look(project.config)
        except UsageError as error:
            text = f"{error}\nThe daemon carries on with the last good configuration."
            project.log("config_broken", "error", message=text)
            if self.role == "serve":  # and not once more from every worker
                project.ledger.transact(lambda db: outbox.post(project, db, "config", text))
            return
        if config is None or config == project.config:
            return
        project.use(config)
        self.dispatcher.pool.renew()
        self.sidecars.renew()
        self._set_alarm()
        self._next_tick = 0
        project.log("config_reloaded", jobs=len(config.jobs))
        self._announce()
