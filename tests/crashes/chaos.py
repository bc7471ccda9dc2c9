"""Kill real lastgood processes at random while a reader watches the outputs. Linux only.

python -m tests.crashes.chaos --kills 1000

The seed fixes the choice of victims and delays, but not what a process is doing when it is hit.
"""

import argparse
import json
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from lastgood.runner.process.processes import adopt_orphans
from tests.crashes.invariants import alive, disagreements, ledger, litter
from tests.crashes.reader import Reader
from tests.support.site import Site, until

CONFIG = """
workers = 3
[defaults]
schedule = "* * * * * *"
retries = 5
retry_delay = 0.05
keep = 3
[jobs.file]
command = '. ./job.sh; write "$LASTGOOD_OUTPUT"'
output = "out/file.txt"
[jobs.folder]
command = '. ./job.sh; write "$LASTGOOD_OUTPUT/a"; write "$LASTGOOD_OUTPUT/b"'
output = "out/folder/"
[jobs.in_place]
command = '. ./job.sh; [ ! -e out/in_place.txt ] || check out/in_place.txt; write out/in_place.txt'
output = "out/in_place.txt"
in_place = true
[jobs.append]
command = '. ./job.sh; echo "$stamp" > "$LASTGOOD_OUTPUT"'
output = "out/append.txt"
append = true
[jobs.python]
after = ["file"]
call = "job:main"
output = "out/python.txt"
"""
# Each attempt takes its job's lock and lends it to a child that hides as well as it can. If that child
# is alive when the next attempt starts, the lock tells.
SHELL = """
stamp="$LASTGOOD_SLOT $LASTGOOD_RUN_ID $LASTGOOD_ATTEMPT"
echo "$stamp" >> starts
exec 9> "$LASTGOOD_JOB.lock"
flock -n 9 || [ $? != 1 ] || echo "$LASTGOOD_JOB $stamp started beside another attempt" >> orphans
hidden=$( (env -i setsid sleep 600 > /dev/null 2>&1 & echo $!) )
trap 'kill -9 $hidden' EXIT
write() { echo "$stamp" > "$1"; seq 3000 >> "$1"; sleep 0.01; echo "$stamp" >> "$1"; }
check() { [ -s "$1" ] && sed -n '1h; ${G; /^\\(.*\\)\\n\\1$/!q9}' "$1" && [ $(wc -l < "$1") = 3002 ] \\
          || echo "$1 was not whole when $stamp began" >> torn; }
"""
PYTHON = """
import fcntl, os, signal, time

def main(run):
    stamp = f"{run.slot.isoformat()} {run.id} {run.attempt}\\n"
    with open("starts", "a") as starts:
        starts.write(stamp)
    lock = open("python.lock", "w")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        with open("orphans", "a") as orphans:
            orphans.write(f"python started beside another attempt: {stamp}")
    if (hidden := os.fork()) == 0:
        os.setsid()
        time.sleep(600)
        os._exit(0)
    body = run.inputs["file"].read_text().splitlines(True)[1:-1]
    run.output.write_text("".join([stamp, *body, stamp]))
    os.kill(hidden, signal.SIGKILL)
"""
VICTIMS = {
    "attempt": 6,
    "worker": 13,
    "daemon": 1,
    "foreground run": 1,
    "all but the jobs": 1,
    "everything": 1,
}
FAULTS = ("torn", "lost", "published twice", "stuck", "orphans", "other")


class Chaos:
    def __init__(self, site, seed):
        self.site, self.random, self.kills = site, random.Random(seed), Counter()
        self.runners = {"daemon": None, "foreground run": None}

    def revive(self, wanted):
        if self.runners[wanted] is None or self.runners[wanted].poll() is not None:
            self.runners[wanted] = self.site.start(*(["serve"] if wanted == "daemon" else ["run", "--due"]))
        ours = {runner.pid for runner in self.runners.values() if runner}
        for pid in set(_children(os.getpid())) - ours:  # the dead that fell to this process
            with suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)
        return self.runners[wanted]

    def strike(self):
        [kind] = self.random.choices(list(VICTIMS), VICTIMS.values())
        hurry, delay, pick = self.random.random() < 0.05, self.random.expovariate(25), self.random.random()
        self.revive("daemon")
        if hurry:  # perhaps while it starts up, or recovers
            time.sleep(pick)
        runner = self.revive("foreground run" if kind == "foreground run" else "daemon")
        if not hurry:
            until(lambda: runner.poll() is not None or _below(_below([runner.pid])), timeout=120)
            time.sleep(delay)
        workers = _below([runner.pid])
        victims = {
            "attempt": _one(_below(workers), pick),
            "worker": _one(workers, pick),
            "all but the jobs": [runner.pid, *workers],
            "everything": _descendants([os.getpid()]),
        }.get(kind, [runner.pid])
        # Only descendants of this process, and by id.
        if victims := [pid for pid in victims if alive(pid)]:
            for number in (signal.SIGSTOP, signal.SIGKILL):  # so that none sees another die
                for pid in victims:
                    with suppress(ProcessLookupError):
                        os.kill(pid, number)
            self.kills[kind] += 1
            if runner.pid in victims:
                runner.wait()

    def calm_down(self):
        """Stop the schedule, and let lastgood finish all that it has begun."""
        daemon = self.revive("daemon")
        until(lambda: "daemon_started" in daemon.log.read_text())
        daemon.terminate()
        for runner in filter(None, self.runners.values()):
            runner.wait(120)
        self.site.cli("run", "--queued", status=None)


def _children(pid):
    """psutil reads every process for this, which is too slow to hit a short attempt."""
    with suppress(OSError):
        return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    return []


def _below(parents):
    return [child for parent in parents for child in _children(parent) if alive(child)]


def _descendants(parents):
    children = _below(parents)
    return children and children + _descendants(children)


def _one(processes, pick):
    return processes[int(pick * len(processes)) :][:1]


def audit(site, reader):
    """Each kind of fault, with its instances."""
    faults = {name: sorted(reader.faults[name]) for name in FAULTS}
    for name in ("torn", "orphans"):  # as the jobs saw it
        faults[name] += site.read(name).splitlines() if (site / name).exists() else []
    faults["orphans"] += [str(one) for one in psutil.Process().children(recursive=True) if alive(one.pid)]
    faults["stuck"] += ledger(site, "SELECT id, job, status FROM runs WHERE finished_at IS NULL")
    faults["lost"] += disagreements(site)
    faults["other"] += litter(site)
    good = ledger(site, "SELECT job, slot, id, attempts FROM runs WHERE published ORDER BY slot")
    faults["published twice"] += [key for key, times in Counter(row[:2] for row in good).items() if times > 1]
    starts = {tuple(map(int, line.split()[1:])) for line in site.read("starts").splitlines()}
    faults["published twice"] += [
        f"run {run} started again after its attempt {attempt} was published"
        for run, attempt in reader.published
        if any((run, attempt + later) in starts for later in range(1, 7))
    ]
    for job, stamps in reader.last().items():
        expected = [(run, attempt) for name, _, run, attempt in good if name == job]
        if not expected or stamps != (expected if job == "append" else expected[-1:]):
            faults["lost"].append(f"{job} holds {stamps[-3:]}, and the ledger says {expected[-3:]}")
    unforced = "error ->> 'reason' NOT IN ('interrupted', 'killed')"
    faults["other"] += ledger(site, f"SELECT run, error FROM attempts WHERE {unforced}")
    faults["other"] += ledger(site, "SELECT id, job, name FROM versions WHERE origin = 'found'")
    for log in site.root.parent.glob("*.log"):
        alarming = ("Traceback", "database is locked", "_stalled", "daemon_trouble", "claim_lost")
        faults["other"] += [line for line in log.read_text().splitlines() if any(w in line for w in alarming)]
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options, folder = parser.parse_args(), Path(tempfile.mkdtemp(prefix="lastgood-chaos-"))
    adopt_orphans()  # whatever escapes from lastgood stays below this process, to be counted and ended
    site = Site(folder / "site")
    site.write("job.sh", SHELL)
    site.write("job.py", PYTHON)
    site.configure(CONFIG)
    chaos, began = Chaos(site, options.seed), time.monotonic()
    try:
        with Reader(site / "out") as reader:
            site.cli("run", "--due")
            while chaos.kills.total() < options.kills:
                chaos.strike()
                print(f"\r{chaos.kills.total()} kills" * sys.stderr.isatty(), end="", file=sys.stderr)
            chaos.calm_down()
        faults = audit(site, reader)
    finally:
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.kill()
    figures = {
        "kills": chaos.kills,
        "seconds": round(time.monotonic() - began),
        "runs": dict(ledger(site, "SELECT status, count(*) FROM runs GROUP BY 1")),
        "attempts cut short": ledger(site, "SELECT count(*) FROM attempts WHERE error IS NOT NULL")[0][0],
        "reads": reader.reads,
        "faults": {name: len(found) for name, found in faults.items()},
    }
    print(json.dumps(figures, indent=2))
    if not any(faults.values()):
        return shutil.rmtree(folder)
    lines = [f"{name}: {fault}" for name, found in faults.items() for fault in found[:5]]
    sys.exit("\n".join([*lines, f"The project and its logs are in {folder}"]))


if __name__ == "__main__":
    main()
