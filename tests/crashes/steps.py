"""Stop lastgood at a chosen step. A step is a change to the disk, a flush, a commit or a request."""

import errno
import json
import multiprocessing
import os
import signal
import sqlite3
import sys
import traceback
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

from lastgood.errors import Refused
from lastgood.runner.process import processes

# Python's audit events, with the place of the path and of the folder that it may be relative to.
_AUDITED = {
    "os.mkdir": (0, 2),
    "os.rename": (1, 3),
    "os.link": (1, 3),
    "os.symlink": (1, 2),
    "os.remove": (0, 1),
    "os.rmdir": (0, 1),
    "os.chmod": (0, 2),
}
_NEEDS_SPACE = {"create", "mkdir", "link", "symlink", "copy", "fsync", "commit"}
FAULTS = {"blip": errno.EIO, "full": errno.ENOSPC, "read-only": errno.EROFS}


def apart(function, *arguments):
    """Call it in a process that is safe to fork. Other tests may have left threads in this one."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.crashes.scenarios"])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(function, *arguments).result()


def stop(site, action, at=None, how="kill"):
    """Do `action` in a child, which meets a fault at step `at`. Returns the steps up to that one.

    "kill" is SIGKILL and "blip" is one I/O error. "full" and "read-only" last until the child ends, in the
    area of that step: the destination, the archive, the logs or the ledger.
    """
    source, sink = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            processes.adopt_orphans()  # as a worker does
            _Saboteur(site, at, how, sink).install()
            with suppress(OSError, Refused):  # a command shows these as one line
                action()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    os.close(sink)
    with os.fdopen(source) as lines:
        steps = [tuple(json.loads(line)) for line in lines]
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert status in (0, -signal.SIGKILL), f"an unexpected error after {steps[-1:]}"
    return steps


class _Saboteur:
    def __init__(self, site, at, how, sink):
        self.site, self.at, self.how, self.sink = site, at, how, sink
        self.pid, self.count, self.broken = os.getpid(), 0, None

    def install(self):
        fsync, sendfile, dialect = os.fsync, os.sendfile, self.site.project.ledger.engine.dialect
        commit, execute = dialect.do_commit, dialect.do_execute

        def flush(descriptor):
            self.step("fsync", _opened(descriptor))
            fsync(descriptor)

        def copy_in_halves(target, source, offset, count):
            if offset == 0:
                return sendfile(target, source, 0, max(1, os.fstat(source).st_size // 2))
            if offset < os.fstat(source).st_size:
                self.step("copy", _opened(target))
            return sendfile(target, source, offset, count)

        def finish(connection):
            self.in_ledger("commit")
            commit(connection)

        def statement(cursor, text, *rest):
            if text.split()[0] in ("CREATE", "ALTER", "DROP"):
                self.in_ledger(text.split()[0].lower())
            execute(cursor, text, *rest)

        os.fsync, os.sendfile = flush, copy_in_halves
        dialect.do_commit, dialect.do_execute = finish, statement
        sys.addaudithook(self.audit)
        if "botocore" in sys.modules:
            self.watch_requests()

    def watch_requests(self):
        """A write to a store is two steps: before it is sent, and before its answer arrives."""
        from botocore.httpsession import URLLib3Session

        send, store = URLLib3Session.send, self.site / "store"

        def watched(session, request):
            self.step(request.method, store)
            response = send(session, request)
            if request.method not in ("GET", "HEAD"):
                self.step(f"answer to {request.method}", store)
            return response

        URLLib3Session.send = watched

    def in_ledger(self, what):
        try:
            self.step(what, self.site.project.ledger.file)
        except OSError as error:
            raise sqlite3.OperationalError(error.strerror) from None

    def audit(self, event, given):
        if event in _AUDITED:
            path, folder = (given[place] for place in _AUDITED[event])
            path = Path(_opened(folder) if folder not in (None, -1) else "", os.fsdecode(path))
            if not (event == "os.mkdir" and os.path.lexists(path)):  # that fails as EEXIST on any disk
                self.step(event.removeprefix("os."), path)
        elif event == "open" and not isinstance(given[0], int) and given[2] & os.O_ACCMODE:
            self.step("create", Path(os.fsdecode(given[0])))
        elif event == "ctypes.dlsym" and given[1] == "renameat2":
            self.step("swap", self.site / "out")

    def step(self, what, path):
        if os.getpid() != self.pid or not path.is_relative_to(self.site.root):
            return
        name = str(path.relative_to(self.site.root))
        if self.broken is None:
            os.write(self.sink, json.dumps([what, name]).encode() + b"\n")
            if self.count == self.at:
                if self.how == "kill":
                    os.kill(self.pid, signal.SIGKILL)
                self.broken = _area(name)
            self.count += 1
        elif self.how == "blip" or (self.how == "full" and what not in _NEEDS_SPACE):
            return
        if self.broken == _area(name):
            raise OSError(FAULTS[self.how], os.strerror(FAULTS[self.how]), str(path))


def _area(name):
    if not name.startswith(".lastgood"):
        return "destination"
    return next((area for area in ("ledger", "logs") if name.startswith(f".lastgood/{area}")), "archive")


def _opened(descriptor):
    return Path(f"/proc/self/fd/{descriptor}").readlink()
