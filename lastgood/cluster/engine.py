"""Procrastinate's app, and its schema, which is set up and upgraded with the ledger's."""

from pathlib import Path

from procrastinate import App, SyncPsycopgConnector
from sqlalchemy import Connection

from lastgood.errors import Refused

# Never opened, since its pool has threads: each call is given the ledger's connection.
APP = App(connector=SyncPsycopgConnector())
_MARK = "lastgood "  # the comment on its jobs table: this, and the last migration that was applied
_STAMP = (
    "SELECT coalesce(obj_description(oid), '') FROM pg_class WHERE oid = to_regclass('procrastinate_jobs')"
)


def migrations() -> list[Path]:
    return sorted(Path(APP.schema_manager.get_migrations_path()).glob("*.sql"))


def is_current(db: Connection) -> bool:
    return bool(db.exec_driver_sql(_STAMP).scalar() == _MARK + migrations()[-1].name)


def migrate(db: Connection) -> None:
    """Procrastinate keeps no record of its schema's version, so one is kept here. Needs the writers' turn."""
    stamp, known = db.exec_driver_sql(_STAMP).scalar(), migrations()
    if stamp is None:
        scripts = [APP.schema_manager.get_schema()]
    elif not stamp.startswith(_MARK):
        raise Refused("Another program uses Procrastinate in this database. Give lastgood one of its own.")
    elif stamp > _MARK + known[-1].name:
        raise Refused(
            "The queue is from a newer Procrastinate. Nothing was changed. Upgrade it on this host."
        )
    else:
        scripts = [file.read_text("utf-8") for file in known if _MARK + file.name > stamp]
    for script in (*scripts, f"COMMENT ON TABLE procrastinate_jobs IS '{_MARK}{known[-1].name}'"):
        db.exec_driver_sql(script, execution_options={"no_parameters": True})
