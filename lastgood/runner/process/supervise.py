"""Watch one process of an attempt: its output, messages and limits. Nothing that it starts outlives it."""

import json
import math
import os
import select
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from lastgood.resilience.errors.verdict import Failure, Transient
from lastgood.runner.claim import Claim, Lost
from lastgood.runner.process import processes
from lastgood.runner.process.capture import AttemptLog
from lastgood.runner.process.listener import Listener
from lastgood.storage.ledger import runs
from lastgood.storage.ledger.connection import LedgerDown
from lastgood.units import show_duration, show_size

GRACE = 2.0  # seconds from SIGTERM to SIGKILL, and for background children to finish by themselves


class Pipes(Struct, frozen=True):
    """The process's ends."""

    stdout: int
    stderr: int
    messages: int
    tether: int  # only to be kept open


Start = Callable[[Pipes], int]  # starts a process in a session of its own, and returns its id


class Supervisor:
    def __init__(self, claim: Claim, log: AttemptLog, timeout: float) -> None:
        self.claim, self.log, self.timeout = claim, log, timeout
        self.listener = Listener(claim, log, self._excuse)
        self._reading: dict[int, str] = {}
        self._partial = b""
        self._resumes = self._deadline = self._next_look = 0.0
        self._pid = 0
        self._status: int | None = None

    def run(self, start: Start, staged: Path | None = None) -> int:
        """The exit status, or minus the signal. Raises Failure if it had to be stopped."""
        with ExitStack() as reading:
            with ExitStack() as writing:
                ends = {}
                for name in ("stdout", "stderr", "messages"):
                    source, ends[name] = os.pipe()
                    self._reading[source] = name
                    reading.callback(os.close, source)
                    writing.callback(os.close, ends[name])
                tether, held = os.pipe()
                reading.callback(os.close, held)
                writing.callback(os.close, tether)
                with processes.marking(self.claim.lease.token):
                    self._pid = start(Pipes(**ends, tether=tether))
                processes.tie(tether, self._pid)
            self._deadline = time.monotonic() + self.timeout
            self._next_look = time.monotonic() + 0.25
            try:
                self._until(self._exited, math.inf, self._enforce)
                self._until(lambda: not self._reading and not self._members(), GRACE, self._enforce)
                self._refuse_writers(staged)
            finally:
                self._end()
        assert self._status is not None
        return self._status

    def _excuse(self, wait: float) -> None:
        """A request is waiting to be retried. That time does not count, nor twice if several wait at once."""
        now = time.monotonic()
        self._deadline += max(0, now + wait - max(now, self._resumes))
        self._resumes = max(self._resumes, now + wait)

    def _until(
        self, done: Callable[[], bool], limit: float, each_time: Callable[[], None] = lambda: None
    ) -> None:
        end, pause = time.monotonic() + limit, 0.0002
        while not done() and time.monotonic() < end:
            each_time()
            # The pipes close as the process ends, which wakes this; its status follows within moments.
            self._pump(0.1 if self._reading else (pause := min(pause * 2, 0.1)))

    def _pump(self, wait: float) -> bool:
        poll = select.poll()
        for source in self._reading:
            poll.register(source, select.POLLIN)
        ready = poll.poll(wait * 1000)
        for source, _ in ready:
            name, chunk = self._reading[source], os.read(source, 65_536)
            if not chunk:
                del self._reading[source]
            elif name != "messages":
                self.log.output(name, chunk)
            else:
                *lines, self._partial = (self._partial + chunk).split(b"\n")
                for line in lines:
                    with suppress(json.JSONDecodeError):  # a job's own forks can write over each other
                        self.listener.receive(json.loads(line))
        return bool(ready)

    def _exited(self) -> bool:
        if self._status is None:
            pid, status = os.waitpid(self._pid, os.WNOHANG)
            self._status = os.waitstatus_to_exitcode(status) if pid else None
        return self._status is not None

    def _members(self) -> list[Any]:
        return processes.members(self.claim.lease.token, self._pid, reap=self._status is not None)

    def _enforce(self) -> None:
        claim, now = self.claim, time.monotonic()
        if claim.lifeline is not None and select.select([claim.lifeline], [], [], 0)[0]:
            raise Transient("the runner was stopped while the attempt was under way", reason="interrupted")
        if self._status is None and now > self._deadline:
            raise Transient(f"timed out after {show_duration(self.timeout)}", reason="timeout")
        if now < self._next_look:
            return
        self._next_look = now + (0.25 if claim.job.max_memory else 1)
        self._enforce_memory()
        self._heed_ledger(now)

    def _enforce_memory(self) -> None:
        limit = self.claim.job.max_memory
        if not limit:
            return
        used = sum(getattr(processes.ask(one.memory_info, None), "rss", 0) for one in self._members())
        if used > limit:
            raise Transient(f"used {show_size(used)}, over max_memory ({show_size(limit)})", reason="memory")

    def _heed_ledger(self, asked_at: float) -> None:
        claim = self.claim
        try:
            run = runs.glance(claim.project.ledger, claim.run.id)
        except LedgerDown:  # the limits hold through an outage
            if claim.lease.revoked():  # only this host is cut off, and the others have taken over
                raise Lost from None
            self._next_look += 2 * (time.monotonic() - asked_at)  # a slow refusal must not starve the pipes
            return
        if run is None or run.claim != claim.lease.token:
            raise Lost
        if run.cancel:
            raise Transient("cancelled", reason="cancelled")

    def _refuse_writers(self, staged: Path | None) -> None:
        if left := self._members():
            self.log.event(
                "leftovers_killed", "warning", names=[processes.ask(one.name, "?") for one in left]
            )
            opened = [file for one in left for file in processes.ask(one.open_files, [])]
            if staged and any(
                Path(file.path).is_relative_to(staged.resolve()) and getattr(file, "mode", "w") != "r"
                for file in opened
            ):
                text = "the job ended while a background process was still writing its output"
                raise Transient(text, reason="invalid_output")

    def _end(self) -> None:
        try:
            if not self._exited() or self._members():
                processes.signal_all(self._members(), signal.SIGTERM)
                with suppress(Failure):
                    self._until(lambda: self._exited() and not self._members(), GRACE)
        finally:
            if not self._exited():
                os.kill(self._pid, signal.SIGKILL)
                self._until(self._exited, 5)
            processes.sweep(self.claim.lease.token, self._pid)
        for _ in range(100):  # what is left in the pipes
            if not self._pump(0):
                break
        self.log.end_of_output()
