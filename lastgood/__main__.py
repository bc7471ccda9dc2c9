"""The `lastgood` command."""

import atexit
import gc
import os
import sys
from contextlib import suppress


def run() -> None:
    """Start the command line, with no garbage collection during the imports and no teardown at exit.

    Those two would take a third of a short run's time.
    """
    usual, status = gc.get_threshold(), 1

    def collect_as_usual(*_: object) -> None:
        gc.set_threshold(*usual)
        gc.callbacks.remove(collect_as_usual)

    def leave() -> None:  # registered first, so it runs after every other exit handler
        for stream in filter(None, (sys.stdout, sys.stderr)):
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(status)

    gc.callbacks.append(collect_as_usual)
    gc.set_threshold(200_000)
    atexit.register(leave)
    from lastgood.cli import main

    try:
        main(prog_name="lastgood")
    except SystemExit as stop:
        status = int(stop.code or 0)


if __name__ == "__main__":
    run()
