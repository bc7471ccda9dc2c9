"""Move a project from SQLite to PostgreSQL: every row, under the same numbers, in one transaction."""

from dataclasses import replace
from pathlib import Path

from msgspec import structs
from sqlalchemy import Connection, Table, func, insert, select, text

from lastgood.errors import Refused, UsageError
from lastgood.runner.project import Project
from lastgood.runner.recover import recover
from lastgood.storage.ledger.rows import OPEN
from lastgood.storage.ledger.schema import members, metadata, runs

_BATCH = 2000
_LAST_NUMBER = text("SELECT seq FROM sqlite_sequence WHERE name = :name")
_ATTENDED = select(runs.c.id).where(
    runs.c.status.in_(OPEN), (runs.c.status == "running") | runs.c.owner.is_not(None)
)


def copy(source: Path, project: Project) -> dict[str, int]:
    """The number of rows in each table."""
    config = project.config
    if project.ledger.file:
        raise UsageError(f'Name the database to copy into in {config.file}: database = "postgresql://...".')
    if not source.is_file() or not source.stat().st_size:
        raise UsageError(f"There is no ledger at {source}. Give its path: lastgood copy-ledger FILE")
    top = structs.replace(config.top, database=f"sqlite:///{source}")
    old = Project(replace(config, top=top, cluster=None))
    if daemons := old.daemons():
        raise Refused(f"The daemon (pid {daemons[0].get('pid')}) is still running. Stop it first.")
    recover(old)
    project.ledger.expect_copy()
    tables = [table for table in metadata.sorted_tables if table is not members]
    with old.ledger.write() as reading, project.ledger.write() as writing:
        if run := reading.scalar(_ATTENDED):
            raise Refused(f"Run {run} is under way. Wait for it to end.")
        if used := [table.name for table in tables if writing.execute(select(table).limit(1)).first()]:
            raise Refused(f"The database has {used[0]} already, so nothing was copied. Name an empty one.")
        return {table.name: _copy_table(table, reading, writing) for table in tables}


def _copy_table(table: Table, reading: Connection, writing: Connection) -> int:
    copied = 0
    for batch in reading.execute(select(table)).mappings().partitions(_BATCH):
        writing.execute(insert(table), [dict(row) for row in batch])
        copied += len(batch)
    if (column := table.autoincrement_column) is not None:
        # Logs and messages name runs and versions that are gone, so their numbers are not given out again.
        last = reading.scalar(_LAST_NUMBER, {"name": table.name}) or reading.scalar(select(func.max(column)))
        if last:
            writing.execute(select(func.setval(func.pg_get_serial_sequence(table.name, column.name), last)))
    return copied
