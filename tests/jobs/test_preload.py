"""After the preload, an attempt has none of lastgood's modules left to import."""

import sqlite3
import subprocess
import sys
from contextlib import closing

from tests.support.model_server import ModelServer

PROGRAM = """
import sys
from datetime import UTC, datetime
from pathlib import Path
from lastgood.config.load import load
from lastgood.jobs import kinds
from lastgood.jobs.context import Run

config, now = load(Path("lastgood.toml")), datetime(2027, 3, 1, tzinfo=UTC)
for name, job in config.jobs.items():
    kinds.of(job).preload(config, job)
    before = set(sys.modules)
    kinds.of(job).produce(Run(1, 1, name, now, now.date(), Path(job.output), config))
    late = [module for module in set(sys.modules) - before if module.startswith("lastgood")]
    assert not late, (name, late)
"""


def test_reports_and_prompts_find_their_code_loaded(site):
    with closing(sqlite3.connect(site.root / "shop.db")) as db:
        db.executescript("CREATE TABLE t (name, n); INSERT INTO t VALUES ('a', 1), ('b', 2)")
    with ModelServer("All is well.") as server:
        site.configure(f"""{server.toml()}
            [db.shop]
            url = "sqlite:///shop.db"
            [jobs]
            rows = {{ db = "shop", sql = "SELECT * FROM t", output = "a.csv" }}
            book = {{ db = "shop", sql = "SELECT * FROM t", output = "a.xlsx" }}
            page = {{ db = "shop", sql = "SELECT * FROM t", output = "a.html", summary = "Well?" }}
            note = {{ prompt = "Write.", output = "a.md" }}
        """)
        subprocess.run([sys.executable, "-c", PROGRAM], cwd=site.root, check=True)
    assert "All is well." in site.read("a.html")
