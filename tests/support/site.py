"""A project folder, driven in two ways: by the installed command, or in this process on an injected clock."""

import json
import os
import signal
import subprocess
import sys
import textwrap
import time
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from lastgood.config.load import load
from lastgood.runner.path import advance
from lastgood.runner.project import Project
from lastgood.runner.queue import enqueue
from lastgood.runner.queue.survey import survey
from lastgood.runner.recover import recover
from lastgood.scheduler import reconcile
from lastgood.series import Series
from lastgood.storage.ledger import listings

LASTGOOD = str(Path(sys.executable).with_name("lastgood"))


def until(condition, timeout=60):
    """Wait for something that another process does, and return it."""
    deadline = time.monotonic() + timeout
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


class Site:
    def __init__(self, root, database=None):
        self.root, self.database = root, database
        root.mkdir(parents=True, exist_ok=True)
        self.file = root / "lastgood.toml"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("LASTGOOD_")}
        self.now = datetime(2027, 3, 2, 12, tzinfo=UTC)  # the clock of `project`
        self.events = []
        self.project = None
        self._started = []

    def __truediv__(self, name):
        return self.root / name

    def write(self, name, text):
        (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    def read(self, name):
        return (self.root / name).read_text()

    def configure(self, toml):
        head = "" if "timezone" in toml.split("[")[0] else 'timezone = "UTC"\n'
        head += f'database = "{self.database}"\n' if self.database else ""
        self.write("lastgood.toml.new", head + textwrap.dedent(toml)).replace(self.file)
        if self.project:
            self.project.use(load(self.file))
        else:
            config, kind = load(self.file), Project
            if config.cluster:
                from lastgood.cluster.project import ClusterProject as kind
            self.project = kind(config, lambda: self.now, self.events.append)
        return self

    # The installed command, on the real clock.

    def cli(self, *arguments, status=0, **options):
        """Run it to the end. `status=None` accepts any."""
        command = [LASTGOOD, *map(str, arguments)]
        done = subprocess.run(
            command, cwd=self.root, env=self.env, capture_output=True, text=True, timeout=120, **options
        )
        assert status is None or done.returncode == status, done.stdout + done.stderr
        assert "internal error" not in done.stderr, done.stderr
        return done

    def json(self, *arguments, status=0):
        return [
            json.loads(line) for line in self.cli(*arguments, "--json", status=status).stdout.splitlines()
        ]

    def start(self, *arguments):
        """Start it in the background. What it prints goes to the file `process.log`."""
        log = self.root.parent / f"{self.root.name}-{len(self._started)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [LASTGOOD, *map(str, arguments)], cwd=self.root, env=self.env,
                stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True,
            )  # fmt: skip
        process.log = log
        self._started.append(process)
        return process

    def serve(self, *arguments, command="serve"):
        daemon = self.start(command, *arguments)
        until(lambda: "daemon_started" in daemon.log.read_text() or daemon.poll() is not None)
        assert daemon.poll() is None, daemon.log.read_text()
        return daemon

    def close(self):
        for process in self._started:
            for number in (signal.SIGCONT, signal.SIGTERM, signal.SIGINT):  # the second ends the grace period
                process.send_signal(number)
        for process in self._started:
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()
        if self.project:
            self.project.ledger.close()

    # In this process, on the injected clock. Attempts are real processes all the same.

    def at(self, instant):
        self.now = datetime.fromisoformat(instant).astimezone(UTC)
        return self

    def skip(self, **span):
        self.now += timedelta(**span)
        return self

    def work(self, wait=True):
        """Do all that is ready. With `wait`, the clock jumps over each wait between attempts."""
        recover(self.project)
        while True:
            plan = survey(self.project, None)
            waits = [run.not_before for run in plan.moving if run.not_before and run.not_before > self.now]
            if plan.ready:
                advance(self.project, plan.ready[0].id)
            elif wait and waits:
                self.now = min(waits)
            else:
                return self

    def tick(self, wait=True):
        """What the daemon does at this instant."""
        reconcile(self.project)
        return self.work(wait)

    def run(self, job, day=None, wait=True, **options):
        """As `lastgood run JOB [--date DAY]`, a second later. Returns the run's row."""
        self.skip(seconds=1)
        wanted = enqueue.Request([job], [date.fromisoformat(day)] if day else [], **options)
        run = enqueue.request(self.project, wanted).runs[0]
        self.work(wait)
        return self.project.run(run)

    def runs(self, job=None):
        """Rows, oldest first."""
        return listings.recent(self.project.ledger, job and Series(job), limit=0)[::-1]
