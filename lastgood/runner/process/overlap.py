"""Work on a large output that can go on while it is validated: its hash, its flush and its profile."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from lastgood.storage import content
from lastgood.storage.archive import Digests

T = TypeVar("T")


@contextmanager
def hashing(path: Path) -> Iterator[Digests]:
    """Flush and hash an output for the archive. The digests are filled in when the block ends."""
    from concurrent.futures import ThreadPoolExecutor

    digests: Digests = {}
    with ThreadPoolExecutor(2) as pool:
        signature = content.signature(path) or ""
        flushed = pool.submit(content.sync, path)
        hashed = pool.submit(content.digest, path)
        yield digests
        flushed.result()
        digests[signature] = hashed.result()


@contextmanager
def forked(work: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Start `work` in a child process, and give a function that waits for its result.

    A thread would not do, since parsing holds the interpreter's lock. If the child fails, that function does
    the work itself, so that an error is raised where it can be reported.
    """
    import multiprocessing

    receiver, sender = multiprocessing.Pipe(duplex=False)

    def send() -> None:
        with suppress(Exception):
            sender.send(work())

    def result() -> T:
        with suppress(EOFError, OSError):
            received: T = receiver.recv()
            return received
        return work()

    child = multiprocessing.get_context("fork").Process(target=send)
    with sender, suppress(OSError):  # the host may have no process to spare
        child.start()
    try:
        yield result
    finally:
        receiver.close()
        if child.pid:
            child.kill()
            child.join()
