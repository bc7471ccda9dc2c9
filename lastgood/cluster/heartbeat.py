"""A member's heartbeat. It has a process of its own, so that copying a large file does not look like death.

The same process listens to the database, and rings the member's bell when there is work.
"""

import os
import select
import signal
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import psutil
import psycopg
from procrastinate.manager import get_channel_for_queues
from sqlalchemy import Connection

from lastgood.cluster import members, probe
from lastgood.runner.process import processes
from lastgood.runner.project import Project
from lastgood.storage.ledger.connection import LedgerDown
from lastgood.storage.ledger.postgres import evict_frozen_writer


class Heartbeat:
    def __init__(self, project: Project, key: str, queues: Sequence[str]) -> None:
        self.bell, theirs = socket.socketpair()  # each end also learns when the other's process is gone
        for end in (self.bell, theirs):
            end.setblocking(False)
        with theirs:
            self.pid = processes.fork(lambda: _keep(project, key, queues, theirs), keep=[theirs.fileno()])

    def rang(self) -> bool:
        """Raises EOFError once it has stopped: the member was expelled, or has lost the shared folder."""
        with suppress(BlockingIOError):
            if not self.bell.recv(65_536):
                raise EOFError
            return True
        return False

    def stop(self) -> None:
        self.bell.close()
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)


def _keep(project: Project, key: str, queues: Sequence[str], line: socket.socket) -> None:
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):  # it must go on while the member drains
        signal.signal(number, signal.SIG_IGN)
    member = psutil.Process(os.getppid())
    while not _orphaned(line):
        try:
            with project.ledger.connect() as db:
                for channel in (probe.CHANNEL, *get_channel_for_queues(queues)):
                    db.exec_driver_sql(f'LISTEN "{channel}"')
                _ring(line)  # for what was queued while nobody listened
                while not _orphaned(line):
                    # A frozen member must not look alive, nor one that has lost the shared folder.
                    if processes.ask(member.status, psutil.STATUS_STOPPED) != psutil.STATUS_STOPPED:
                        os.utime(members.mark(project, key))
                        if not members.beat(project, db, key):
                            return
                        evict_frozen_writer(db)
                    _listen(project, db, key, line)
        except FileNotFoundError:  # its mark has gone
            return
        except (LedgerDown, psycopg.Error, OSError):
            project.ledger.engine.dispose()
            time.sleep(min(1, members.pulse(project)))


def _listen(project: Project, db: Connection, key: str, line: socket.socket) -> None:
    """Until the next beat is due."""
    driver: Any = db.connection.driver_connection
    due = time.monotonic() + members.pulse(project)
    while (left := due - time.monotonic()) > 0:
        for notice in list(driver.notifies(timeout=left, stop_after=1)):
            if notice.channel == probe.CHANNEL:
                probe.answer(project, db, key, notice.payload)
            else:
                _ring(line)


def _ring(line: socket.socket) -> None:
    with suppress(BlockingIOError):
        line.send(b".")


def _orphaned(line: socket.socket) -> bool:
    return bool(select.select([line], [], [], 0)[0])
