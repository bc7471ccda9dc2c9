"""A project and its ledger as text: `RELEASE/KIND.json` has the files, and `RELEASE/KIND.sql` the ledger.

In both, `<root>` stands for the project's folder, `<model>` for the model's address and `<hook>` for the
webhook's host.
"""

import json
import re
import sqlite3
import subprocess
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from tests.support.postgres import programs

HERE = Path(__file__).parent
LEDGER = ".lastgood/ledger.db"
# Left in, these would tie a dump to one version of PostgreSQL, or to psql.
_PG_DUMP_EXTRAS = re.compile(r"^(--\n-- .*\n--|SET \w+ = .*;|\\(un)?restrict \w+)\n+", re.MULTILINE)


def releases():
    return sorted(path.parent.name for path in HERE.glob("*/sqlite.json"))


def file(release, database, suffix):
    kind = "postgresql" if database else "sqlite"
    return HERE / release / f"{kind}{suffix}"


def read_files(root):
    """Each file's mode and text, and each folder's mode. The ledger and the configuration are kept apart."""
    files = {}
    for path in sorted(root.rglob("*")):
        name = path.relative_to(root).as_posix()
        if name.startswith((LEDGER, "lastgood.toml")):
            continue
        files[name] = {"mode": f"{path.stat().st_mode & 0o777:o}"}
        if path.is_file():
            files[name]["lines"] = path.read_bytes().decode().splitlines(keepends=True)
    return files


def write_files(root, files):
    for name, entry in files.items():
        path = root / name
        if "lines" in entry:
            path.write_bytes("".join(entry["lines"]).encode())
        else:
            path.mkdir()
        path.chmod(int(entry["mode"], 8))


def execute(root, database, script):
    if database:
        import psycopg

        with psycopg.connect(database) as connection:
            connection.execute(script)
    else:
        with closing(sqlite3.connect(root / LEDGER)) as connection:
            connection.executescript(script)


def dump_ledger(root, database):
    if database:
        command = [programs() / "pg_dump", "--inserts", "--no-owner", "--no-privileges", database]
        return _PG_DUMP_EXTRAS.sub("", subprocess.check_output(command, text=True))
    with closing(sqlite3.connect(root / LEDGER)) as connection:
        return "".join(f"{statement}\n" for statement in connection.iterdump())


def replace_all(text, replacements):
    for old, new in replacements.items():
        text = text.replace(old, new)
    return text


def places(root, model, hook):
    return {"<root>": str(root.resolve()), "<model>": model.base_url, "<hook>": hook.host}


def unpack(release, site, model, hook):
    """Make `site` the recorded project. Returns what the release printed, by command line."""
    here = places(site.root, model, hook)
    recorded = json.loads(replace_all(file(release, site.database, ".json").read_text(), here))
    write_files(site.root, recorded["files"])
    execute(site.root, site.database, replace_all(file(release, site.database, ".sql").read_text(), here))
    # The outbox keeps a notice for 30 days of the real clock, and no setting changes that.
    execute(site.root, site.database, f"UPDATE notices SET created_at = '{datetime.now(UTC):%F %T.%f}'")
    site.configure("".join(recorded["configuration"]))
    return recorded["printed"]
