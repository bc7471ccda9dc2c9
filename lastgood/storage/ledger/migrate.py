"""Bring a ledger to this release's schema, in one transaction."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, insert, select

from lastgood.errors import Refused
from lastgood.logs import stamp, to_stderr
from lastgood.storage.ledger.schema import REVISION, metadata

_stamp = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))
Schema = tuple[Callable[[Connection], bool], Callable[[Connection], None]]  # is it current; make it so


def prepare(
    db: Connection,
    turn: Callable[[Connection], AbstractContextManager[None]],
    state: Path | None,
    others: Sequence[Schema] = (),
) -> None:
    """`state` is the folder in which to look for the history that a new ledger would lack."""
    if _revision(db) == REVISION and all(is_current(db) for is_current, _ in others):
        return
    with turn(db):
        found = _revision(db)  # another process may have been first
        if found is None:
            _create(db, state)
        elif not (len(found) == len(REVISION) and found.isdigit()):
            raise Refused("The database holds another program's tables. Give lastgood one of its own.")
        elif found > REVISION:
            raise Refused(
                f"The ledger is from a newer lastgood (format {found}; this one reads up to {REVISION}). "
                "Nothing was changed. Upgrade lastgood."
            )
        elif found < REVISION:
            upgrade(db)
        for _, migrate in others:
            migrate(db)


def _revision(db: Connection) -> str | None:
    return db.scalar(select(_stamp)) if db.dialect.has_table(db, _stamp.name) else None


def _create(db: Connection, state: Path | None) -> None:
    """The same schema as the migrations build, without the time that Alembic takes to load."""
    if state and db.dialect.name != "sqlite" and (old := state / "ledger.db").exists():
        raise Refused(
            f"The database is empty, and this project's history is in {old}. "
            "Bring it over with `lastgood copy-ledger`, or move that file aside to start afresh."
        )
    for index in (index for table in metadata.tables.values() for index in table.indexes):
        if "only" in index.info:
            index.dialect_options[db.dialect.name]["where"] = index.info["only"]
    metadata.create_all(db, checkfirst=False)
    _stamp.create(db, checkfirst=True)
    db.execute(insert(_stamp).values(version_num=REVISION))
    if state and any(state.glob("archive/[!.]*/*")):
        text = "There was no ledger, so a new one was started. The archived versions are all kept."
        to_stderr({"time": stamp(), "level": "warning", "event": "ledger_missing", "message": text})


def upgrade(db: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", "lastgood.storage.ledger:migrations")
    command.upgrade(config, "head")
