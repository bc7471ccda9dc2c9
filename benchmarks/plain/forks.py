"""The least that COUNT isolated, recorded runs take: python forks.py COUNT

Each has a fork, three commits as durable as the ledger's, and a publish that survives a power cut.
"""

import os
import sqlite3
import sys
from pathlib import Path

db = sqlite3.connect("runs.db", isolation_level=None)
db.execute("PRAGMA journal_mode = TRUNCATE")
db.execute("PRAGMA synchronous = FULL")
db.execute("CREATE TABLE runs (id INTEGER PRIMARY KEY, status TEXT)")
Path("out").mkdir()
folder = os.open("out", os.O_RDONLY)
for run in range(int(sys.argv[1])):
    db.execute("INSERT INTO runs VALUES (?, 'running')", [run])
    if not (child := os.fork()):
        with Path("staged").open("w") as file:
            file.write(f"Run {run} is done.\n")
        os._exit(0)
    os.waitpid(child, 0)
    with Path("staged").open() as file:
        os.fsync(file.fileno())
    db.execute("UPDATE runs SET status = 'made' WHERE id = ?", [run])
    Path("staged").rename(f"out/{run}.txt")
    os.fsync(folder)
    db.execute("UPDATE runs SET status = 'succeeded' WHERE id = ?", [run])
