"""Stop the making of a ledger, and its upgrade to a revision that only this test has, at every statement."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from lastgood.storage.ledger import migrate, migrations
from tests.crashes.invariants import ledger, settled
from tests.crashes.scenarios import configure, queue
from tests.crashes.steps import stop
from tests.support.site import Site

# On SQLite a batch alter copies the table, drops the old one and renames the copy.
NEXT = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9999", "{current}"

def upgrade():
    op.create_table("extra", sa.Column("id", sa.Integer))
    with op.batch_alter_table("versions", recreate="always") as table:
        table.add_column(sa.Column("extra", sa.Text))
"""


def _dump(site):
    with closing(sqlite3.connect(site / ".lastgood/ledger.db")) as db:
        return list(db.iterdump())


def _release(root):
    """Make this process a newer lastgood. It is a process of its own, so nothing need be undone."""
    from alembic.config import Config

    scripts = shutil.copytree(Path(next(iter(migrations.__path__))), root / "migrations")
    (scripts / "versions").mkdir(exist_ok=True)
    (scripts / "versions/9999.py").write_text(NEXT.format(current=migrate.REVISION))
    if not any(scripts.glob(f"versions/*{migrate.REVISION}*.py")):
        (scripts / "versions/base.py").write_text(f"revision, down_revision = {migrate.REVISION!r}, None")
    option = Config.set_main_option
    Config.set_main_option = lambda config, name, _: option(config, name, str(scripts))
    migrate.REVISION = "9999"


def sweep(root, change, how):
    site = Site(root / "site")
    configure(site, "out/file.txt")
    file = site / ".lastgood/ledger.db"
    if change == "upgrade":
        queue(site, "one")
        site.work()
        _release(root)
    else:
        site.write(".lastgood/ledger.db", "")
    start, before = file.read_bytes(), _dump(site)
    for at in range(1000):
        site.close()
        file.write_bytes(start)
        site.project = None
        configure(site, "out/file.txt")
        if len(steps := stop(site, site.runs, at, how)) <= at:
            break
        assert _dump(site) == before, f"{steps[-1]} at step {at} left a change behind"
        assert len(site.runs()) == (change == "upgrade"), "the next command did not finish the job"
    assert ledger(site, "SELECT * FROM alembic_version") == [(migrate.REVISION,)]
    queue(site, "two")
    assert site.work().read("out/file.txt") == "two whole\n"
    settled(site)
    return at
