"""A member's heartbeat. It has a process of its own, so that copying a large file does not look like death.

The same process answers the probes of `lastgood check`.
"""

import os
import select
import signal
import socket
import time
from typing import Any

import psutil
import psycopg
from sqlalchemy import Connection

from lastgood.cluster import members, probe
from lastgood.runner.process import processes
from lastgood.runner.project import Project
from lastgood.storage.ledger.connection import LedgerDown
from lastgood.storage.ledger.postgres import evict_frozen_writer


class Heartbeat:
    def __init__(self, project: Project, key: str) -> None:
        self.line, theirs = socket.socketpair()  # each end learns when the other's process is gone
        with theirs:
            self.pid = processes.fork(lambda: _keep(project, key, theirs), keep=[theirs.fileno()])

    def ended(self) -> bool:
        """It ends when the member was expelled, or has lost the shared folder."""
        return _hung_up(self.line)

    def stop(self) -> None:
        self.line.close()
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)


def _keep(project: Project, key: str, line: socket.socket) -> None:
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):  # it must go on while the member drains
        signal.signal(number, signal.SIG_IGN)
    member = psutil.Process(os.getppid())
    while not _hung_up(line):
        try:
            with project.ledger.connect() as db:
                db.exec_driver_sql(f'LISTEN "{probe.CHANNEL}"')
                while not _hung_up(line):
                    # A frozen member must not look alive, nor one that has lost the shared folder.
                    if processes.ask(member.status, psutil.STATUS_STOPPED) != psutil.STATUS_STOPPED:
                        os.utime(members.mark(project, key))
                        if not members.beat(project, db, key):
                            return
                        evict_frozen_writer(db)
                    _listen(project, db, key)
        except FileNotFoundError:  # its mark has gone
            return
        except (LedgerDown, psycopg.Error, OSError):
            project.ledger.close()
            time.sleep(min(1, members.pulse(project)))


def _listen(project: Project, db: Connection, key: str) -> None:
    """Answer probes until the next beat is due."""
    driver: Any = db.connection.driver_connection
    due = time.monotonic() + members.pulse(project)
    while (left := due - time.monotonic()) > 0:
        for notice in list(driver.notifies(timeout=left, stop_after=1)):
            probe.answer(project, db, key, notice.payload)


def _hung_up(line: socket.socket) -> bool:
    poll = select.poll()
    poll.register(line, select.POLLIN)
    return bool(poll.poll(0))
