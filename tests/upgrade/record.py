"""Record the state that a release leaves after four nights, for test_upgrade.py to carry on from.

    python -m tests.upgrade.record /path/to/released/lastgood NAME

writes tests/upgrade/NAME/. Never edit a recording, or make it anew with later code. The release needs its
extras, and this script needs PostgreSQL and `faketime`, which puts the nights in every reader's past.
"""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import tomllib
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.support.judge_server import faithful
from tests.support.model_server import ModelServer
from tests.support.postgres import Postgres
from tests.support.receivers import Web
from tests.upgrade import recording

CONFIGURATION = """\
timezone = "Europe/Warsaw"
keep_runs = "36500d"
keep_logs = "36500d"

[notify]
urls = ["json://<hook>/hook"]

[llm.default]
model = "test-model"
base_url = "<model>"

[clickhouse.default]
tables = { orders = "orders.csv" }

[jobs.sales]
schedule = "0 2 * * *"
command = '''
if [ -e trouble ]; then echo "the till is closed" >&2; exit 1; fi
printf 'day,total\\n%s,12\\n' "$LASTGOOD_DATE" > "$LASTGOOD_OUTPUT"'''
output = "sales/{date}.csv"
retries = 1
retry_delay = 0

[jobs.totals]
after = ["sales"]
command = 'tail -n 1 "$LASTGOOD_INPUT_SALES" > "$LASTGOOD_OUTPUT"'
output = "totals.txt"

[jobs.journal]
schedule = "0 2 * * *"
command = '''printf 'day,entry\\n%s,%s\\n' "$LASTGOOD_DATE" "$(cat entry)" > "$LASTGOOD_OUTPUT"'''
output = "journal.csv"
append = true

[jobs.lessons]
schedule = "0 2 * * *"
call = "lessons:write"
output = "lessons.md"
append = true

[jobs.memory]
schedule = "0 2 * * *"
command = 'echo "$LASTGOOD_DATE" >> MEMORY.md'
output = "MEMORY.md"
in_place = true

[jobs.exports]
schedule = "0 2 * * *"
command = 'cd "$LASTGOOD_OUTPUT"; mkdir fixed; echo same > fixed/terms.txt; echo "$LASTGOOD_DATE" > day.txt'
output = "exports/"

[jobs.prices]
schedule = "0 2 * * *"
command = 'echo "$LASTGOOD_DATE" > "$LASTGOOD_OUTPUT"'
output = "prices.txt"

[jobs.invoices]
schedule = "0 2 * * *"
command = 'echo "$LASTGOOD_DATE" >> invoices.sent'
once = true

[jobs.sync]
schedule = "0 2 * * *"
command = 'echo "$LASTGOOD_DATE" >> synced'

[jobs.stock]
command = 'cat entry > "$LASTGOOD_OUTPUT"'
output = "stock.txt"
approval = "publish"

[jobs.cleanup]
command = 'echo "$LASTGOOD_PARAM_DAYS" >> cleaned'

[jobs.shops]
ask = "the amount sold by each shop"
output = "shops.csv"

[jobs.audit]
output = "audit.jsonl"
judge = { input = "reviews.csv", criteria = "Is the review polite?" }
"""
FILES = {
    "MEMORY.md": "# Memory\n",
    "orders.csv": "shop,amount\nnorth,5\nsouth,7\nnorth,1\n",
    "reviews.csv": """\
text,say_verdict,say_confidence
Thanks,pass,95
Hmm,pass,20
Well,pass,30
Bah,fail,90
""",
    "lessons.py": """\
from pathlib import Path


def write(run):
    if Path("doubt").exists():
        run.hold("it may repeat an earlier lesson")
    return f"Lesson of {run.date}\\n"
""",
}
QUERY = "SELECT shop, sum(amount) AS sold FROM orders GROUP BY shop ORDER BY shop"


class Release:
    """The released command, in one project, on a clock that this script sets."""

    def __init__(self, command, root):
        self.command, self.root = command, root
        self.shift = timedelta()

    def night(self, day):
        self.shift = datetime(2024, 3, day, 1, 0, 5, tzinfo=UTC) - datetime.now(UTC)

    def __call__(self, *arguments, status=0):
        env = {"PATH": os.environ["PATH"], "LOGNAME": "operator", "PYTHONDONTWRITEBYTECODE": "1"}
        clock = ["faketime", "-f", f"{self.shift.total_seconds():+.0f}"]
        command = [*clock, self.command, *map(str, arguments), "--json"]
        done = subprocess.run(command, cwd=self.root, env=env, capture_output=True, text=True, timeout=90)
        assert done.returncode == status, (arguments, done.stdout, done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def write(self, name, text):
        (self.root / name).write_text(text)

    def decide(self, verb, job):
        [decision] = [decision for decision in self("decisions") if decision["job"] == job]
        self(verb, decision["id"])


def play(lastgood, model, hook):
    root = lastgood.root

    lastgood.night(1)
    lastgood.write("entry", "first\n")
    lastgood("run", "--due")
    lastgood("run", "stock", status=1)
    lastgood.decide("approve", "stock")

    lastgood.night(2)
    lastgood.write("entry", "second\n")
    lastgood.write("trouble", "")
    lastgood.write("doubt", "")
    lastgood("run", "--due", status=1)
    (root / "trouble").unlink()
    (root / "doubt").unlink()
    lastgood("run", "--failed")
    lastgood.decide("approve", "lessons")
    lastgood("run", "stock", status=1)
    lastgood.decide("reject", "stock")
    lastgood.write("journal.csv", (root / "journal.csv").read_text() + "2024-03-02,added by hand\n")
    lastgood("pause", "sync")

    lastgood.night(3)
    lastgood.write("entry", "third\n")
    lastgood("run", "--due")
    model.play(QUERY)
    lastgood("run", "shops")
    model.play(faithful)
    lastgood("run", "audit")
    doubtful = lastgood("review", "audit", "--list")
    lastgood("review", "audit", "--set", doubtful[0]["id"], "fail", "--note", "It is curt.")

    lastgood.night(4)
    lastgood.write("entry", "fourth\n")
    lastgood.write("doubt", "")
    lastgood("run", "--due", status=1)
    (root / "doubt").unlink()
    lastgood("restore", "prices")
    lastgood("run", "stock", status=1)
    hook.status = lambda path, body: 503  # so the proposal's notice stays in the outbox
    lastgood("propose", "cleanup", "--why", "the disk is 95% full", "--param", "days=7")


def history(lastgood):
    """What the release prints of its history, by command line."""
    [failed] = lastgood("runs", "sales", "--status", "failed")
    lines = ["runs --limit 0", "decisions --all", "review audit --list", "review audit --stats"]
    lines += ["review audit --export", f"logs {failed['id']}", "verify"]
    jobs = tomllib.loads(CONFIGURATION)["jobs"]
    lines += [f"versions {name}" for name, job in jobs.items() if "output" in job]
    return {line: lastgood(*line.split()) for line in lines}


def record(command, name, database):
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model, Web() as hook:
        root = Path(folder).resolve()
        places = recording.places(root, model, hook)
        lastgood = Release(command, root)
        head = f'database = "{database}"\n' if database else ""
        lastgood.write("lastgood.toml", head + recording.replace_all(CONFIGURATION, places))
        for path, text in FILES.items():
            lastgood.write(path, text)
        play(lastgood, model, hook)
        recorded = {
            "configuration": CONFIGURATION.splitlines(keepends=True),
            "printed": history(lastgood),
            "files": recording.read_files(root),
        }
        recording.execute(root, database, "UPDATE attempts SET host = 'host'")
        ledger = recording.dump_ledger(root, database)

    (recording.HERE / name).mkdir(exist_ok=True)
    placeholders = {place: placeholder for placeholder, place in places.items()}
    for suffix, text in {".json": json.dumps(recorded, indent=1) + "\n", ".sql": ledger}.items():
        text = recording.replace_all(text, placeholders)
        for private in (socket.gethostname(), str(Path(command).parent.parent), "127.0.0.1"):
            assert not re.search(rf"(?<!\w){re.escape(private)}\b", text), f"the recording names {private}"
        recording.file(name, database, suffix).write_text(text)


def main(command, name):
    command = str(Path(command).absolute())
    record(command, name, None)
    with Postgres() as server:
        record(command, name, server.create())


if __name__ == "__main__":
    main(*sys.argv[1:])
