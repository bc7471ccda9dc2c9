"""SQLite databases as outputs. A job that ends abruptly leaves a log beside the file."""

import sqlite3
import sys
from contextlib import closing

import pytest

SCRIPT = """
    import os, sqlite3, sys
    from pathlib import Path
    db = sqlite3.connect(os.environ["LASTGOOD_OUTPUT"], isolation_level=None)
    db.executescript(Path("next.sql").read_text())
    os._exit(int(Path("status").read_text()))
"""
FILL = """CREATE TABLE t AS WITH n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n LIMIT 9000)
    SELECT i, zeroblob(99) FROM n;"""


def night(site, sql, status=0, in_place="true"):
    site.write("job.py", SCRIPT)
    site.write("next.sql", sql)
    site.write("status", str(status))
    job = f'command = "{sys.executable} job.py"\noutput = "s.db"\nin_place = {in_place}\nretries = 0'
    return site.configure(f"[jobs.a]\n{job}").run("a")


def rows(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("SELECT count(*) FROM t").fetchone()[0]


@pytest.mark.parametrize("in_place", ["true", "false"])
def test_what_is_still_in_the_log_is_archived_and_published(site, in_place):
    assert night(site, f"PRAGMA journal_mode = WAL; {FILL}", in_place=in_place).published
    (archived,) = (site / ".lastgood/archive/a").iterdir()
    assert rows(archived) == rows(site / "s.db") == 9000


@pytest.mark.parametrize(
    "sql", ["PRAGMA journal_mode = WAL; DELETE FROM t;", "PRAGMA cache_size = 1; BEGIN; UPDATE t SET i = 0;"]
)
def test_a_failed_attempts_log_is_not_replayed_over_the_last_good_version(site, sql):
    night(site, FILL)
    good = (site / "s.db").read_bytes()
    assert night(site, sql, status=1).status == "failed"
    assert rows(site / "s.db") == 9000 and (site / "s.db").read_bytes() == good
    assert list(site.root.glob("s.db-*")) == []


def test_a_file_that_only_has_the_name_of_a_log_is_left_alone(site):
    site.write("s.db-journal", "Dear diary")
    site.configure("""[jobs.a]\ncommand = 'echo a > "$LASTGOOD_OUTPUT"'\noutput = "s.db" """)
    assert site.run("a").published and site.read("s.db-journal") == "Dear diary"


def test_a_program_that_has_the_old_database_open_cannot_spoil_the_new_one(site):
    night(site, f"PRAGMA journal_mode = WAL; {FILL}", in_place="false")
    with closing(sqlite3.connect(site / "s.db", isolation_level=None)) as old:
        old.execute("SELECT count(*) FROM t").fetchall()
        assert site.cli("run", "a").returncode == 0  # in another process, or it would share this one's locks
        old.execute("DELETE FROM t WHERE i > 1")
        assert rows(site / "s.db") == 9000
    assert rows(site / "s.db") == 9000
