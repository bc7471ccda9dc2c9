"""Send a command's notices with no daemon, from a process that the command need not wait for."""

import os
import select
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from lastgood.errors import Refused
from lastgood.notify import backlog
from lastgood.notify.sender import Sender
from lastgood.runner.process import processes
from lastgood.runner.project import Project

PATIENCE = 4.0  # seconds for which the command's exit waits


@contextmanager
def sending(project: Project, warn: Callable[[str], None]) -> Iterator[None]:
    ours, theirs = socket.socketpair()

    def body() -> None:
        for stream in (1, 2):  # it may outlive the command, and must not hold its caller's pipes open
            os.dup2(0, stream)
        project.ledger.be_patient(60)
        try:
            Sender(project, eager=True).run(lambda seconds: bool(select.select([theirs], [], [], seconds)[0]))
        except Exception as error:
            theirs.sendall(project.mask(f"{type(error).__name__}: {error}")[:1000].encode(errors="replace"))

    with ours:
        with theirs:
            child = processes.fork(body, keep=[theirs.fileno()])
        try:
            yield
        finally:
            with suppress(OSError):
                ours.shutdown(socket.SHUT_WR)
            if ended := bool(select.select([ours], [], [], PATIENCE)[0]):
                os.waitpid(child, 0)
                if fault := ours.recv(4096).decode():
                    warn(f"The notices are kept, but their sender stopped: {fault}")
            with suppress(Refused):
                _report(project, ended, warn)


def _report(project: Project, ended: bool, warn: Callable[[str], None]) -> None:
    for waiting in backlog.waiting(project)[:10]:
        name, last = waiting.channel.name, waiting.last
        if last and last.error:
            warn(f"{name}: not sent yet ({last.error}). The daemon or the next run tries again.")
        elif not ended:
            warn(f"{name}: still sending, in the background.")
    for section in ("telegram", "notify"):
        if problem := project.config.unusable.get(section):
            warn(f"{problem} Its notices are kept until it is.")
