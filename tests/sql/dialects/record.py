"""Runs queries.txt on real databases, and writes their rows to rows.jsonl.

    python -m tests.sql.dialects.record

Needs PostgreSQL and MariaDB installed. PostgreSQL stands for standard SQL.
"""

import getpass
import json
import re
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import date
from decimal import Decimal
from pathlib import Path

HERE = Path(__file__).parent
TYPES = {
    r"Nullable\((\w+)\)": r"\1",
    "Int32": "integer",
    "Int64": "bigint",
    "String": "varchar(20)",
    "Float64": "double precision",
    "DateTime": "timestamp NULL",
    "Date32": "date",
    " ENGINE = Memory": "",
}


def cell(value):
    """As JSON holds it. Midnight is a date, since databases differ in which of the two they give."""
    if isinstance(value, date):
        value = str(value)[:19]
    if isinstance(value, str):
        return value.removesuffix(" 00:00:00")
    return float(value) if isinstance(value, Decimal | bool) else value


def fill(connection, dialect):
    schema = (HERE / "schema.sql").read_text("utf-8")
    for ours, theirs in TYPES.items():
        schema = re.sub(ours, theirs, schema)
    if dialect != "mysql":
        schema = schema.replace("\\\\", "\\")
    if dialect == "postgres":
        schema = schema.replace("(id integer", "(id integer PRIMARY KEY")
    for statement in schema.split(";")[:-1]:
        connection.cursor().execute(statement)


@contextmanager
def mariadb():
    import pymysql

    from tests.support.site import until

    def connect():
        with suppress(pymysql.OperationalError):
            return pymysql.connect(host="127.0.0.1", port=port, user="root")

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        options = ["--no-defaults", f"--datadir={folder}", f"--user={getpass.getuser()}"]
        subprocess.run(["mariadb-install-db", *options], check=True, capture_output=True)
        options += [
            "--bind-address=127.0.0.1",
            f"--port={port}",
            f"--socket={folder}/s",
            "--skip-grant-tables",
        ]
        with subprocess.Popen(["mariadbd", *options], stderr=subprocess.DEVNULL) as server:
            try:
                with until(connect) as connection:
                    connection.cursor().execute("CREATE DATABASE shop CHARACTER SET utf8mb4")
                    connection.select_db("shop")
                    yield connection
            finally:
                server.terminate()


def main():
    import psycopg

    from tests.support.postgres import Postgres

    with ExitStack() as stack:
        connections = {
            "postgres": stack.enter_context(psycopg.connect(stack.enter_context(Postgres()).url())),
            "mysql": stack.enter_context(mariadb()),
            "sqlite": stack.enter_context(closing(sqlite3.connect(":memory:"))),
        }
        for dialect, connection in connections.items():
            fill(connection, dialect)
        lines = []
        for line in (HERE / "queries.txt").read_text("utf-8").splitlines():
            dialects, sql = line.split(" | ", 1)
            for dialect in dialects.split():
                cursor = connections.get(dialect, connections["postgres"]).cursor()
                cursor.execute(sql)
                rows = [list(map(cell, row)) for row in cursor.fetchall()]
                lines.append(json.dumps({"dialect": dialect, "sql": sql, "rows": rows}) + "\n")
    (HERE / "rows.jsonl").write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    main()
