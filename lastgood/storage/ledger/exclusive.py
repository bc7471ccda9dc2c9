"""One process at a time, across daemons and hosts. The lock goes when its holder does."""

import fcntl
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from zlib import crc32

from sqlalchemy import exc

from lastgood.storage.ledger.connection import Ledger, LedgerDown

_SPACE = 0x6C67  # the first half of an advisory lock's number


@contextmanager
def exclusive(ledger: Ledger, name: str) -> Iterator[Callable[[], None] | None]:
    """Yields None if another has it. Else a function to call between steps, which raises if it is lost."""
    if ledger.file:
        ledger.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder := ledger.state / "locks").mkdir(exist_ok=True)
        with (folder / name).open("a") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                taken = True
            except BlockingIOError:
                taken = False
            yield (lambda: None) if taken else None
        return
    with ledger.connect() as db:

        def ask(query: str) -> bool:
            try:
                return bool(db.exec_driver_sql(query).scalar())
            except exc.DBAPIError:
                raise LedgerDown("The connection to the ledger was lost, and a lock with it.") from None

        def confirm() -> None:
            ask("SELECT 1")

        if not ask(f"SELECT pg_try_advisory_lock({_SPACE}, {crc32(name.encode()) >> 1})"):
            yield None
            return
        try:
            if (db.dialect.server_version_info or ()) >= (14,):  # a frozen or vanished host must let go too
                ask("SELECT set_config('idle_session_timeout', '2min', false)")
            yield confirm
        finally:
            with suppress(LedgerDown, exc.PendingRollbackError):
                ask("SELECT pg_advisory_unlock_all()")  # at once: a session takes a moment to end
            db.invalidate()
