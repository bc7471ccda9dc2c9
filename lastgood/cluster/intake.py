"""A worker's end of the queue: Procrastinate listens, fetches, finishes and keeps its own heartbeat here.

That needs an event loop, which the process that forks attempts must not have, so it is a side process.
Procrastinate's job manager is called, not its worker: that has a fixed number of places and fills them
unasked, even when the process that would run the entries is frozen, draining or waiting for the database.
"""

import asyncio
import logging
import math
import os
import signal
import socket
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, NoReturn

from msgspec import Struct, convert, json
from procrastinate import App, PsycopgConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager
from psycopg import AsyncConnection, OperationalError
from psycopg.errors import RaiseException

from lastgood.cluster import members
from lastgood.cluster.handoff import Invitation
from lastgood.daemon.loop import TICK
from lastgood.runner.process import processes
from lastgood.runner.project import Project
from lastgood.storage.ledger.connection import LedgerDown

_ANSWER = 30.0  # seconds to wait for the side process's answer
_BRIEF = 2.0  # seconds to wait for a connection, and for the side process to sign off
_FORGOTTEN = 86_400.0  # seconds of silence after which Procrastinate's record of a worker is deleted


class _Order(Struct, frozen=True):
    busy: list[int]  # the runs whose entries to keep
    room: int


class _Answer(Struct, frozen=True):
    taken: Sequence[Invitation] = ()
    worker: int | None = None  # its number with Procrastinate
    fault: str | None = None


class Intake:
    """The side process ends at any fault, and the next exchange starts another."""

    def __init__(self, project: Project, queues: Sequence[str]) -> None:
        self.project, self.queues = project, queues
        self.pid: int | None = None
        self._worker: int | None = None

    def exchange(self, busy: Collection[int], room: int) -> Sequence[Invitation]:
        """Finish the entries of the runs that are no longer in `busy`, and take up to `room` new ones."""
        if self.pid is None:
            self._start()
        with suppress(OSError):  # if it has ended, its last answer says why
            self._line.sendall(json.encode(_Order(list(busy), room)) + b"\n")
        answer = self._read()
        if answer.fault is not None:
            self._fail(answer)
        self._worker = answer.worker
        return answer.taken

    def bells(self) -> list[int]:
        """Descriptors that become readable when there may be something to take."""
        if self.pid is None:
            return []
        return [self._bell.fileno()]

    def rang(self) -> bool:
        if self.pid is None:
            return False
        try:
            rings = self._bell.recv(65_536)
        except BlockingIOError:
            return False
        if not rings:
            self._fail(self._read())
        return True

    def close(self) -> None:
        """Give up the entries that it holds."""
        if self.pid is None:
            return
        with suppress(OSError):
            self._line.shutdown(socket.SHUT_WR)
            self._line.settimeout(_BRIEF)
            self._line.recv(1)
        self._line.close()
        self._bell.close()
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        self.pid = None

    def _start(self) -> None:
        settings = _settings(self.project)
        # A worker reports only when it exchanges, which an idle one does once a tick.
        stalled_after = max(members.dead_after(self.project), 2 * TICK)
        self._line, line = socket.socketpair()
        self._bell, bell = socket.socketpair()
        self._line.settimeout(_ANSWER)
        self._bell.setblocking(False)
        bell.setblocking(False)
        side = _Side(self.queues, stalled_after, line, bell)
        with line, bell:
            keep = [line.fileno(), bell.fileno()]
            self.pid = processes.fork(lambda: side.run(settings, self._worker), keep=keep)

    def _read(self) -> _Answer:
        with suppress(OSError), self._line.makefile("rb") as answers:
            if (text := answers.readline()).endswith(b"\n"):
                return json.decode(text, type=_Answer)
        return _Answer(fault="its process did not answer")

    def _fail(self, answer: _Answer) -> NoReturn:
        self.close()
        raise LedgerDown(f"The queue cannot be used: {answer.fault}. Attempts that are under way carry on.")


def _settings(project: Project) -> dict[str, str]:
    """How to connect: as the ledger does, with the same timeouts."""
    with project.ledger.connect() as db:
        driver: Any = db.connection.driver_connection
        return {**driver.info.get_parameters(), "password": driver.info.password}


async def _autocommit(connection: AsyncConnection[Any]) -> None:
    await connection.set_autocommit(True)  # or a frozen host could keep an entry locked


class _Side:
    """The side process. It answers each order on `line`, and rings `bell` when the queue has news."""

    def __init__(
        self, queues: Sequence[str], stalled_after: float, line: socket.socket, bell: socket.socket
    ) -> None:
        self.queues, self.stalled_after = list(queues), stalled_after
        self.line, self.bell = line, bell
        self._held: list[tuple[int, Job]] = []  # each with its run
        self._reported = -math.inf

    def run(self, settings: dict[str, str], previous: int | None) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):  # these are the worker's to act on
            signal.signal(number, signal.SIG_IGN)
        logging.disable()  # the worker logs a fault, in its own format
        connector = PsycopgConnector(kwargs=settings, min_size=1, timeout=_BRIEF, configure=_autocommit)
        asyncio.run(self._main(App(connector=connector), previous))

    async def _main(self, app: App, previous: int | None) -> None:
        manager = app.job_manager
        try:
            await app.open_async()
            listening = asyncio.create_task(
                manager.listen_for_jobs(on_notification=self._ring, queues=self.queues)
            )
            serving = asyncio.create_task(self._serve(manager, previous))
            await next(asyncio.as_completed([listening, serving]))
        except (ConnectorException, OperationalError, OSError) as error:
            cause = " ".join(str(error.__cause__ or error).split())
            with suppress(OSError):
                self.line.sendall(json.encode(_Answer(fault=cause)) + b"\n")
        else:
            await app.close_async()
        os._exit(0)  # a connection that hangs must not hold up the end

    async def _serve(self, manager: JobManager, previous: int | None) -> None:
        if previous is not None:  # this frees its entries, even one whose fetch was never answered
            await manager.unregister_worker(previous)
        await manager.prune_stalled_workers(_FORGOTTEN)
        worker = await manager.register_worker()
        orders, answers = await asyncio.open_connection(sock=self.line)
        # Procrastinate does not say when it has begun to listen, and a run may be queued just before.
        asyncio.get_running_loop().call_later(0.25, self._ring_now)
        while text := await orders.readline():
            order = json.decode(text, type=_Order)
            await self._report(manager, worker)
            await self._release(manager, order.busy)
            taken = await self._fetch(manager, worker, order.room)
            answers.write(json.encode(_Answer(taken, worker)) + b"\n")
        await manager.unregister_worker(worker)

    async def _report(self, manager: JobManager, worker: int) -> None:
        """Also drop the entries of silent workers. If one was alive, its run is only offered twice."""
        if time.monotonic() - self._reported < TICK / 2:
            return
        self._reported = time.monotonic()
        await manager.update_heartbeat(worker)
        for job in await manager.get_stalled_jobs(seconds_since_heartbeat=self.stalled_after):
            await _finish(manager, job)

    async def _release(self, manager: JobManager, busy: Collection[int]) -> None:
        for run, job in self._held:
            if run not in busy:
                await _finish(manager, job)
        self._held = [(run, job) for run, job in self._held if run in busy]

    async def _fetch(self, manager: JobManager, worker: int, room: int) -> list[Invitation]:
        taken: list[Invitation] = []
        while len(taken) < room and (job := await manager.fetch_job(self.queues, worker)):
            invitation = convert(job.task_kwargs, Invitation)
            self._held.append((invitation.run, job))
            taken.append(invitation)
        return taken

    async def _ring(self, *, channel: str, notification: object) -> None:
        self._ring_now()

    def _ring_now(self) -> None:
        with suppress(BlockingIOError, BrokenPipeError):
            self.bell.send(b".")


async def _finish(manager: JobManager, job: Job) -> None:
    try:
        await manager.finish_job(job, Status.SUCCEEDED, delete_job=True)
    except ConnectorException as error:
        if not isinstance(error.__cause__, RaiseException):  # that is: another worker has dropped it
            raise
