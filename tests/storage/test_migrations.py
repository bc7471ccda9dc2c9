from sqlalchemy import MetaData, inspect, text

from lastgood.storage.ledger import migrate
from lastgood.storage.ledger.connection import Ledger


def shape(db):
    found, tables = inspect(db), {}
    for table in found.get_table_names():
        columns = [(one["name"], str(one["type"]), one["nullable"]) for one in found.get_columns(table)]
        indexes = {
            (
                one["name"],
                *one["column_names"],
                one["unique"],
                *map(str, one.get("dialect_options", {}).values()),
            )
            for one in found.get_indexes(table)
        }
        tables[table] = columns, indexes, found.get_pk_constraint(table)["constrained_columns"]
    return tables, db.scalar(text("SELECT version_num FROM alembic_version"))


def test_the_migrations_build_the_declared_schema(tmp_path, database):
    ledger = Ledger(tmp_path / "state", database)
    with ledger.write() as db:
        declared, made = shape(db), MetaData()
        made.reflect(db)
        made.drop_all(db)
        migrate.upgrade(db)
        assert shape(db) == declared
    ledger.close()
