"""An output that is a SQLite database, which can have part of its content in a log beside it."""

from contextlib import closing, suppress
from pathlib import Path

from lastgood.resilience.errors.verdict import Transient

_LOGS = {"-wal": b"\x37\x7f\x06", "-journal": b"\xd9\xd5\x05\xf9"}  # and how each starts


def make_whole(path: Path) -> None:
    """Have SQLite settle such a log, so that the file alone is the database.

    Otherwise a copy of the file lacks what was committed, and the log is replayed over the next version.
    """
    path = path.resolve()
    if not (logs := [Path(f"{path}{end}") for end, start in _LOGS.items() if _starts(f"{path}{end}", start)]):
        return
    import sqlite3

    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True)) as db:
            db.execute("PRAGMA schema_version")  # a read undoes a transaction that was cut short
            busy = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    except sqlite3.DatabaseError as error:
        if isinstance(error, sqlite3.OperationalError) and path.exists():
            raise Transient(f"the database {path} cannot be archived: {error}", reason="storage") from None
        for log in logs:  # its database is gone or ruined
            with suppress(FileNotFoundError):
                log.rename(f"{log}.orphaned")
        return
    if busy:
        raise Transient(f"the database {path} cannot be archived while it is in use", reason="storage")


def disown_log(path: Path) -> None:
    """Before a database is replaced. A program that has it open must not share a log with the new one."""
    log, index = Path(f"{path}-wal"), Path(f"{path}-shm")
    with suppress(FileNotFoundError):
        if index.exists() and not log.stat().st_size:
            index.unlink()
            log.unlink()


def _starts(name: str, start: bytes) -> bool:
    with suppress(OSError), Path(name).open("rb") as file:
        return file.read(len(start)) == start
    return False
