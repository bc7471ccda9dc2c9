"""The daemon's side work, in processes of its own: it may block, use threads or crash."""

import math
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from lastgood.errors import Refused, UsageError
from lastgood.runner.process import processes
from lastgood.runner.project import Project

_PAUSE = 10.0  # seconds before one that failed is started again


@dataclass(frozen=True)
class Sidecar:
    name: str
    work: Callable[[Project], object]
    wanted: Callable[[Project], bool] = lambda project: True  # asked at each tick while it is not running
    once: bool = False  # it runs only once for each configuration
    reloads: bool = False  # it follows edits to the configuration by itself


class Sidecars:
    def __init__(self, project: Project, sidecars: Sequence[Sidecar]) -> None:
        self.project, self.sidecars = project, sidecars
        self._running: dict[str, tuple[int, int]] = {}  # pid, and the pipe whose closing ends it
        self._not_until: dict[str, float] = {}

    def tend(self) -> None:
        for sidecar in self.sidecars:
            if sidecar.name in self._running:
                self._reap(sidecar)
            if self._is_due(sidecar):
                self._start(sidecar)

    def _reap(self, sidecar: Sidecar) -> None:
        """If it has ended, note when it may start again."""
        pid, pipe = self._running[sidecar.name]
        ended, status = os.waitpid(pid, os.WNOHANG)
        if not ended:
            return
        del self._running[sidecar.name]
        os.close(pipe)
        if sidecar.once:
            self._not_until[sidecar.name] = math.inf
        elif status:
            self._not_until[sidecar.name] = time.monotonic() + _PAUSE

    def _is_due(self, sidecar: Sidecar) -> bool:
        if sidecar.name in self._running or time.monotonic() < self._not_until.get(sidecar.name, 0):
            return False
        return sidecar.wanted(self.project)

    def _start(self, sidecar: Sidecar) -> None:
        theirs, ours = os.pipe()

        def follow_parent() -> None:
            os.read(theirs, 1)
            os.killpg(0, signal.SIGKILL)

        def body() -> None:
            threading.Thread(target=follow_parent, daemon=True).start()
            try:
                sidecar.work(self.project)
            except Exception as error:
                expected = isinstance(error, UsageError | Refused | OSError)
                text = str(error) if expected else traceback.format_exc()
                self.project.log(f"{sidecar.name}_failed", "error", message=text)
                os._exit(1)

        self._running[sidecar.name] = (processes.fork(body, keep=[theirs]), ours)
        os.close(theirs)

    def renew(self) -> None:
        """The configuration has changed, and each sidecar holds the one that it was forked with."""
        self._stop([sidecar for sidecar in self.sidecars if not sidecar.reloads])

    def stop(self) -> None:
        self._stop(self.sidecars)

    def _stop(self, sidecars: Sequence[Sidecar]) -> None:
        """They are killed outright, which is safe since all that they have done is in the ledger."""
        for sidecar in sidecars:
            self._not_until.pop(sidecar.name, None)
            if sidecar.name not in self._running:
                continue
            pid, pipe = self._running.pop(sidecar.name)
            for kill in (os.killpg, os.kill):
                with suppress(ProcessLookupError, PermissionError):
                    kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
            os.close(pipe)
