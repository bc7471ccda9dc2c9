"""What happens inside an attempt's own Python process."""

import atexit
import io
import os
import pickle
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import msgspec

from lastgood.errors import UsageError
from lastgood.jobs import call
from lastgood.jobs.context import Run
from lastgood.resilience.errors.classify import classify
from lastgood.resilience.errors.verdict import Verdict
from lastgood.runner.process import processes


@dataclass(frozen=True)
class Task:
    work: Callable[[Run], object]  # a module-level function, so that it can be pickled
    run: Run
    env: Mapping[str, str]
    cwd: Path


def perform(task: Task, messages: int) -> None:
    """Do the task, report its result or its failure, and end the process."""
    send, status = call.sender(messages), 0
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(
            io.FileIO(number, "w", closefd=False), "utf-8", "backslashreplace", write_through=True
        )
        for number in (1, 2)
    )  # unbuffered, since a timeout or a cancel gives no chance to flush
    sys.argv[1:] = []
    atexit._clear()
    try:
        os.chdir(task.cwd)
        processes.set_environment(task.env)
        result = task.work(replace(task.run, send=send))
        if result is not None:
            send({"result": msgspec.to_builtins(result)})
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
    except BaseException as error:
        status = 1
        if isinstance(error, UsageError):
            verdict = Verdict("fatal", "config", str(error))
        else:
            verdict = classify(error, task.run.config.errors)
            if not hasattr(error, "verdict"):
                traceback.print_exc()
        send({"failure": asdict(verdict)})
    # As at the end of any Python program: the job's threads finish and its exit handlers run.
    if status == 0:
        threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    _flush_open_files()
    os._exit(status)


def _flush_open_files() -> None:
    """A job may leave a file open, and count on Python to flush it at exit."""
    import gc
    from contextlib import suppress

    files = [one for one in gc.get_objects() if issubclass(type(one), io.TextIOWrapper | io.BufferedWriter)]
    for file in files:
        with suppress(OSError, ValueError):
            file.flush()


if __name__ == "__main__":
    perform(pickle.load(sys.stdin.buffer), int(sys.argv[1]))
