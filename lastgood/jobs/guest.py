"""Runs a `call` job in the user's own venv, as a script. Standard library only, and for Python 3.8 too."""

from __future__ import annotations

import functools
import importlib.util
import json
import sys
import traceback
from collections.abc import Callable
from datetime import date, datetime
from pathlib import Path
from typing import Any


class _Log:
    """The part of structlog's logger that jobs use."""

    def __init__(self, send: Callable[[dict[str, Any]], None], **bound: Any) -> None:
        self._send, self._bound = send, bound

    def bind(self, **fields: Any) -> _Log:
        return _Log(self._send, **{**self._bound, **fields})

    def exception(self, event: str, **fields: Any) -> None:
        self._write("error", event, exception=traceback.format_exc(), **fields)

    def _write(self, level: str, event: str, /, *values: Any, **fields: Any) -> None:
        if values:
            event %= values
        self._send({"log": {**self._bound, **fields, "level": level, "event": event}})

    debug = functools.partialmethod(_write, "debug")
    info = functools.partialmethod(_write, "info")
    warning = functools.partialmethod(_write, "warning")
    error = functools.partialmethod(_write, "error")
    critical = functools.partialmethod(_write, "critical")


class GuestRun:
    """lastgood.Run, less the clients, whose libraries this environment need not have."""

    def __init__(self, given: dict[str, Any], send: Callable[[dict[str, Any]], None]) -> None:
        vars(self).update(given)
        self.slot, self.date = datetime.fromisoformat(given["slot"]), date.fromisoformat(given["date"])
        self.output = Path(given["output"])
        self.previous = Path(given["previous"]) if given["previous"] else None
        self.inputs = {job: Path(path) for job, path in given["inputs"].items()}
        self.log, self._send = _Log(send), send

    def propose(self, job: str, why: str, params: dict[str, Any] | None = None) -> None:
        self._send({"propose": {"job": job, "why": why, "params": params or {}}})

    def hold(self, why: str) -> None:
        self._send({"hold": why})

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"run.{name} is not available to a job in its own venv")


def main() -> None:
    # The job may import lastgood, for Transient and Fatal. Load it by its path: with its folder on sys.path,
    # lastgood's libraries would hide the venv's own.
    del sys.path[0]
    spec: Any = importlib.util.spec_from_file_location("lastgood", Path(__file__).parents[1] / "__init__.py")
    sys.modules["lastgood"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["lastgood"])
    from lastgood.jobs import call

    given = json.load(sys.stdin)
    if "output" not in given:  # `lastgood check` only asks whether the function can be imported
        call.find(given["call"], Path(given["root"]))
        return
    send = call.sender(int(sys.argv.pop()))
    try:
        call.produce(given.pop("call"), Path(given.pop("root")), GuestRun(given, send))
    except Exception as error:
        if hasattr(error, "verdict"):
            send({"failure": vars(error.verdict)})
        raise  # any other is classified from its traceback


if __name__ == "__main__":
    main()
