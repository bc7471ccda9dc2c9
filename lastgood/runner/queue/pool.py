"""Worker processes, forked from a parent with no threads. Each takes one run at a time."""

import os
import select
import signal
import socket
import time
import traceback
from contextlib import suppress
from importlib import import_module

from msgspec import Struct

from lastgood.errors import Refused
from lastgood.runner.path import advance
from lastgood.runner.process import processes
from lastgood.runner.process.preloading import Outfit, outfit
from lastgood.runner.project import Project
from lastgood.series import Series
from lastgood.storage.ledger import history, runs, standing, versions

IDLE = 20.0  # seconds for which a worker with nothing to do is kept
DONE, UNCLAIMED, BROKEN = b"d", b"u", b"b"


class Worker(Struct):
    pid: int
    line: socket.socket  # closing it, or the parent's death, tells the worker to stop
    run: int | None = None
    until: float = 0  # when to let it go, once it is idle
    outdated: bool = False
    outfit: Outfit | None = None  # what it may have loaded

    def give(self, run: int, needs: Outfit | None) -> None:
        self.run, self.outfit = run, needs
        with suppress(OSError):  # if it has died, collect() finds out
            self.line.sendall(run.to_bytes(8))

    def answer(self) -> bytes:
        """How its run went. Nothing if it has died."""
        self.run, self.until = None, time.monotonic() + IDLE
        with suppress(OSError):
            return self.line.recv(1)
        return b""

    def outdate(self) -> None:
        self.outdated = True

    @property
    def spare(self) -> bool:
        return not self.run and (self.outdated or self.until < time.monotonic())


class Pool:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.workers: list[Worker] = []

    @property
    def busy(self) -> set[int]:
        return {worker.run for worker in self.workers if worker.run}

    def start(self, run: int, job: str) -> None:
        needs = outfit(self.project.config.jobs[job])
        worker = self.idle(needs) or self.idle(None) or self.hire()
        worker.give(run, needs)

    def idle(self, having: Outfit | None) -> Worker | None:
        return next((one for one in self.workers if not one.run and one.outfit == having), None)

    def hire(self, early: bool = False) -> Worker:
        idle = [one for one in self.workers if not one.run]
        if len(idle) >= self.project.config.top.workers:  # all of other outfits
            self._dismiss(min(idle, key=lambda one: one.until))
        ours, theirs = socket.socketpair()
        with theirs:
            pid = processes.fork(lambda: _work(self.project, theirs, early), keep=[theirs.fileno()])
        self.workers.append(worker := Worker(pid, ours, until=time.monotonic() + IDLE))
        return worker

    def collect(self, timeout: float, *others: int) -> dict[int, bytes]:
        """Wait for a worker or for one of `others`. Returns how each run that came back went."""
        poll = select.poll()
        for source in (*others, *(worker.line.fileno() for worker in self.workers)):
            poll.register(source, select.POLLIN)
        ready, results = {source for source, _ in poll.poll(max(0, timeout) * 1000)}, {}
        for worker in list(self.workers):
            died = False
            if worker.line.fileno() in ready:
                run, answer = worker.run, worker.answer()
                died = not answer
                if run:
                    results[run] = answer or BROKEN
            if died or worker.spare:
                self._dismiss(worker)
        return results

    def renew(self) -> None:
        """The configuration has changed, and each worker holds the one that it was forked with."""
        for worker in list(self.workers):
            worker.outdate()
            if not worker.run:
                self._dismiss(worker)

    def _dismiss(self, worker: Worker) -> None:
        self.workers.remove(worker)
        worker.line.close()
        with suppress(ProcessLookupError):
            os.kill(worker.pid, signal.SIGKILL)
        os.waitpid(worker.pid, 0)

    def close(self) -> None:
        """Stop the attempts that are under way, and give their workers a moment to record that."""
        self.renew()
        for worker in self.workers:
            with suppress(OSError):
                worker.line.shutdown(socket.SHUT_WR)
        deadline = time.monotonic() + 15
        while self.workers and time.monotonic() < deadline:
            self.collect(1)
        for worker in list(self.workers):
            self._dismiss(worker)


def _work(project: Project, line: socket.socket, early: bool) -> None:
    # A signal to every lastgood process is the parent's to act on. Not SIG_IGN, which jobs would inherit.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    processes.adopt_orphans()
    if early:
        with suppress(Refused, OSError):  # the run will meet the same fault, and report it
            _warm_up(project)
    project.ledger.be_patient()  # after that it gives its run up to recovery
    with suppress(ConnectionError):
        while order := line.recv(8, socket.MSG_WAITALL):
            run = int.from_bytes(order)
            try:
                answer = DONE if advance(project, run, line.fileno()) else UNCLAIMED
            except Exception as error:
                text = str(error) if isinstance(error, OSError | Refused) else traceback.format_exc()
                project.log("run_stalled", "error", run_id=run, message=text)
                answer = BROKEN
            line.sendall(answer)


def _warm_up(project: Project) -> None:
    """Load and compile what a run needs before its job starts. That is half of a slot's delay."""
    import_module("lastgood.runner.process.child")
    nobody = Series("")
    runs.get(project.ledger, 1)
    runs.in_use(project.ledger, nobody, None)
    versions.listing(project.ledger, nobody)
    standing.at(project.ledger, nobody, "")
    versions.last_id(project.ledger)
    history.before(project.ledger, nobody, project.now())
