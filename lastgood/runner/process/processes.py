"""Starting processes cleanly, and finding and ending every one that an attempt started."""

import fcntl
import gc
import hashlib
import os
import resource
import signal
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from psutil import Process

MARKER = "LASTGOOD_CLAIM"  # in the environment of an attempt and all that it starts
_LOCKS = 10  # RLIMIT_LOCKS, which Linux keeps for each process and has not enforced since 2.4.25
_marking = threading.Lock()
_adopter = 0  # the process, if any, to which orphans below it fall


@contextmanager
def marking(token: str) -> Iterator[None]:
    """On Linux, a process started in here carries the token as a limit, and so does all that it starts.

    Unlike a session or a variable, that outlasts `setsid` and `env -i`, and shows after a bare fork.
    """
    with _marking, ExitStack() as undo:
        with suppress(OSError, ValueError):  # a sandbox may refuse; then there is only the variable
            if sys.platform == "linux":
                before = resource.getrlimit(_LOCKS)
                resource.setrlimit(_LOCKS, (_mark(token), before[1]))
                undo.callback(resource.setrlimit, _LOCKS, before)
        yield


def _mark(token: str) -> int:
    return int.from_bytes(hashlib.sha256(token.encode()).digest()[:7])


with marking(""):
    _MARKABLE = sys.platform == "linux" and resource.getrlimit(_LOCKS)[0] == _mark("")


def can_fork() -> bool:
    """A child of a process that has threads, or the embedded engine, can hang. An unmarked one can hide."""
    return _MARKABLE and len(os.listdir("/proc/self/task")) == 1 and "chdb" not in sys.modules  # noqa: PTH208


def fork(body: Callable[[], object], keep: Collection[int] = ()) -> int:
    """Run `body` in a child, in a session of its own, with none of this process's locks or pipes."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    if pid := os.fork():
        return pid
    status = 1
    try:
        os.setsid()
        gc.freeze()
        gc.collect(0)  # from here on it collects as usual: see __main__.py
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)
        # Overwritten, not closed: objects of the parent still hold these numbers.
        null = os.open(os.devnull, os.O_RDWR)
        for descriptor in map(int, os.listdir("/dev/fd")):  # noqa: PTH208
            if descriptor not in (1, 2, null, *keep):
                os.dup2(null, descriptor, inheritable=descriptor == 0)
        body()
        status = 0
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(status)


def set_environment(env: Mapping[str, str]) -> None:
    os.environ.update({name: value for name, value in env.items() if os.environ.get(name) != value})
    for name in os.environ.keys() - env.keys():
        del os.environ[name]


def tie(tether: int, group: int) -> None:
    """On Linux, have the kernel kill a process group once the worker's end of this pipe closes."""
    if sys.platform == "linux":
        with suppress(OSError):
            fcntl.fcntl(tether, fcntl.F_SETOWN, -group)
            fcntl.fcntl(tether, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(tether, fcntl.F_SETFL, os.O_ASYNC)


def adopt_orphans() -> None:
    """On Linux, have whatever an attempt leaves behind become a child of this process, however it hides."""
    global _adopter
    if sys.platform == "linux":
        import ctypes

        set_child_subreaper = 36
        if ctypes.CDLL(None).prctl(set_child_subreaper, 1, 0, 0, 0) == 0:
            _adopter = os.getpid()


def _childless() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return True
    return False


def members(token: str, session: int | None = None, reap: bool = False) -> list["Process"]:
    """An attempt's live processes. `reap` once its first process has been waited for."""
    adopting = _adopter == os.getpid()
    if adopting and reap and _childless():
        return []
    import psutil

    found = set(psutil.Process().children(recursive=True)) if adopting else set()
    for pid in () if adopting else psutil.pids():
        with suppress(psutil.Error, OSError):
            if os.getsid(pid) == session or _carries(pid, token):
                process = psutil.Process(pid)
                found |= {process, *process.children(recursive=True)}
    return [one for one in found if one.pid != os.getpid() and ask(one.status, "zombie") != "zombie"]


def _carries(pid: int, token: str) -> bool:
    import psutil

    if _MARKABLE:
        return resource.prlimit(pid, _LOCKS)[0] == _mark(token)
    return psutil.Process(pid).environ().get(MARKER) == token


def ask(question: Callable[[], Any], otherwise: Any) -> Any:
    """A process may end, or belong to someone else, at any moment."""
    import psutil

    try:
        return question()
    except psutil.Error:
        return otherwise


def signal_all(processes: Collection["Process"], number: int) -> None:
    import psutil

    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


def sweep(token: str, session: int | None = None) -> None:
    """Kill until none is left. One stuck in the kernel cannot run again once it has the signal."""
    deadline = time.monotonic() + 5
    while (left := members(token, session, reap=True)) and time.monotonic() < deadline:
        signal_all(left, signal.SIGKILL)
        time.sleep(0.005)
