import gzip
import random
import sqlite3
from contextlib import closing

import pytest

from lastgood.resilience.checks import databases
from lastgood.resilience.checks.validate import Invalid, validate

MARIADB = (
    "/*M!999999\\- enable the sandbox mode */ \n-- MariaDB dump 10.19\nINSERT INTO t VALUES ('Error: x');\n"
    "-- Dump completed on 2027-01-01  2:00:01\n"
)


@pytest.mark.parametrize("name", ["a.sql", "a.dump"])
@pytest.mark.parametrize(
    "line",
    [
        "mysqldump: [Warning] Using a password on the command line interface can be insecure.\n",
        "Warning: Using a password on the command line interface can be insecure.\n",
        "/usr/bin/mariadb-dump: Deprecated program name.\n",
        'Defaulted container "db" out of: db, init\n',
        "Enter password: \r\n",
    ],
)
def test_a_dump_that_starts_with_a_message_is_invalid(check, name, line):
    check(name, "CREATE DATABASE shop;\n-- Warning: ours\n" + MARIADB)
    with pytest.raises(Invalid, match="starts with a message"):
        check(name, line + MARIADB)


def test_a_cut_dump_is_invalid_as_text_too(check):
    with pytest.raises(Invalid, match="Dump completed"):
        check("a.txt", MARIADB[:-45])


def before_and_after(path, change):
    draw = random.Random(1)
    with closing(sqlite3.connect(path)) as db:
        db.executescript("CREATE TABLE t (k INTEGER PRIMARY KEY, v); CREATE INDEX i ON t (v)")
        db.executemany("INSERT INTO t (v) VALUES (?)", [(draw.randbytes(30).hex(),) for _ in range(1000)])
        db.commit()
        before = path.read_bytes()
        db.executescript(change)
    return before, path.read_bytes()


@pytest.mark.parametrize("name", ["a #1?.sqlite", "a.bak", "a.db.gz"])
def test_a_copy_that_was_written_to_midway_is_invalid(check, tmp_path, name):
    pack = gzip.compress if name.endswith(".gz") else bytes
    before, after = before_and_after(tmp_path / "live", "DELETE FROM t WHERE k < 600")
    check(name, pack(after))
    with pytest.raises(Invalid, match=r"not whole SQLite.*\.backup"):
        check(name, pack(before[:81920] + after[81920:]))


def test_an_index_is_compared_with_its_table_up_to_a_size(check, tmp_path, monkeypatch):
    before, _ = before_and_after(tmp_path / "live", "")
    value = random.Random(1).randbytes(30).hex().encode()
    torn = before.replace(value, value[:-1] + b"!", 1)
    with pytest.raises(Invalid, match="index"):
        check("a.db", torn)
    monkeypatch.setattr(databases, "THOROUGH_UP_TO", 1000)
    check("a.db", torn)


def test_an_applications_own_functions_pass_and_no_file_is_left(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as db:
        db.create_collation("ours", lambda a, b: (a > b) - (a < b))
        db.create_function("twice", 1, lambda a: a * 2, deterministic=True)
        db.executescript("""
            PRAGMA journal_mode = WAL;
            CREATE TABLE t (a COLLATE ours UNIQUE CHECK (twice(a) != ''));
            CREATE INDEX i ON t (twice(a));
            INSERT INTO t VALUES ('x');
        """)
    validate(tmp_path / "a.db")
    assert [path.name for path in tmp_path.iterdir()] == ["a.db"]
