"""The ledger at one instant, as an SQLite file, whichever database it is in."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import delete, insert, select, update

from lastgood.storage.ledger.connection import Ledger
from lastgood.storage.ledger.schema import cards, channels, deliveries, members, metadata, notices, runs

# A recovered project must not send again what went out after the copy, and a button's token is a secret.
_LEFT_OUT = (notices, deliveries, channels, cards, members)
_BATCH = 2000


def take(ledger: Ledger, folder: Path) -> Path:
    """Writes ledger.db into an empty folder."""
    copy = Ledger(folder)
    assert copy.file
    try:
        if ledger.file:
            _copy_file(ledger, copy.file)
        else:
            _copy_rows(ledger, copy)
        with copy.write() as db:
            db.exec_driver_sql("PRAGMA secure_delete = ON")
            for table in _LEFT_OUT:
                db.execute(delete(table))
            # Recovery ends the processes that bear a dead claim's token, and the original's may be alive.
            for run in db.scalars(select(runs.c.id).where(runs.c.status == "running")).all():
                db.execute(update(runs).where(runs.c.id == run).values(claim=os.urandom(8).hex()))
    finally:
        copy.close()
    return copy.file


def is_sound(file: Path) -> bool:
    try:
        with closing(sqlite3.connect(file)) as db:
            return bool(db.execute("PRAGMA quick_check").fetchone()[0] == "ok")
    except sqlite3.DatabaseError:
        return False


def _copy_file(ledger: Ledger, file: Path) -> None:
    """It reads every row, so a damaged ledger raises and is not passed on. Deleted rows stay behind."""
    with ledger.connect() as db:
        db.exec_driver_sql("VACUUM INTO ?", (str(file),))


def _copy_rows(ledger: Ledger, copy: Ledger) -> None:
    with ledger.connect() as reading, copy.write() as writing:
        reading.exec_driver_sql("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            for table in metadata.sorted_tables:
                for batch in reading.execute(select(table)).mappings().partitions(_BATCH):
                    writing.execute(insert(table), [dict(row) for row in batch])
        finally:
            reading.rollback()
