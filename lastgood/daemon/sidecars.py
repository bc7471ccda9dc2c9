"""The daemon's side work, in processes of its own: it may block, use threads or crash."""

import os
import signal
import threading
import time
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
    once: bool = False  # for each configuration
    reloads: bool = False  # it follows edits to the configuration by itself


class Sidecars:
    def __init__(self, project: Project, sidecars: Sequence[Sidecar]) -> None:
        self.project, self.sidecars = project, sidecars
        self._running: dict[str, tuple[int, int]] = {}  # pid, and the pipe whose closing ends it
        self._not_until: dict[str, float] = {}

    def tend(self) -> None:
        for sidecar in self.sidecars:
            name = sidecar.name
            if name in self._running and (ended := os.waitpid(self._running[name][0], os.WNOHANG))[0]:
                os.close(self._running.pop(name)[1])
                self._not_until[name] = (
                    float("inf") if sidecar.once else time.monotonic() + _PAUSE * bool(ended[1])
                )
            if (
                name not in self._running
                and self._not_until.get(name, 0) <= time.monotonic()
                and sidecar.wanted(self.project)
            ):
                self._start(sidecar)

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
                import traceback

                text = (
                    str(error)
                    if isinstance(error, UsageError | Refused | OSError)
                    else traceback.format_exc()
                )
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
        """All that they have done is in the ledger, so they need no warning."""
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
