"""A thousand jobs due at once, and a million runs of history against none."""

import json
import statistics
import subprocess
import time
from collections import Counter

from benchmarks import history, rig
from lastgood.config.load import load
from lastgood.runner import holds
from lastgood.runner.project import Project
from lastgood.runner.queue.survey import survey
from lastgood.runner.recover import recover
from lastgood.scheduler import reconcile


def crowd(lastgood, jobs=1000):
    folder = rig.fresh("crowd")
    head = ["[defaults]", 'schedule = "* * * * *"', "command = 'date +%N > $LASTGOOD_OUTPUT'", "[jobs]"]
    (folder / "lastgood.toml").write_text(
        "\n".join([*head, *(f'j{n}.output = "out/{n}"' for n in range(jobs))])
    )
    started = time.perf_counter()
    printed = subprocess.run([lastgood, "run", "--due", "--json"], cwd=folder, capture_output=True).stdout
    took, files = time.perf_counter() - started, len(list((folder / "out").iterdir()))
    outcomes = Counter(json.loads(line)["status"] for line in printed.splitlines())
    print(f"{jobs:,} command jobs due at once: {dict(outcomes)}, {files:,} files, {took:.1f} s")
    print(f"  status of them all: {rig.seconds([lastgood, 'status'], cwd=folder):.2f} s", flush=True)


def tick(project):
    """The ledger's part of one turn of the daemon, in seconds."""
    now = project.now()
    project.now, times = lambda: now, []
    for _ in range(200):
        started = time.perf_counter()
        recover(project), holds.expire(project), reconcile(project), survey(project, None)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def long_history(lastgood):
    full, empty = history.fill(rig.fresh("history")), rig.fresh("no-history") / "lastgood.toml"
    empty.write_text(full.config.file.read_text())
    pair = Project(load(empty)), full
    for command in ("status", "runs", "runs job-199", "runs --status held"):
        arguments = [lastgood, *command.split()]
        times = [rig.seconds(arguments, statuses=(0, 1), cwd=one.config.root) for one in pair]
        print(f"A million runs, {command}: {times[1]:.3f} s, {times[1] / times[0]:.2f}x an empty history")
    times = [tick(one) for one in pair]
    print(
        f"A million runs, tick: {times[1] * 1000:.1f} ms, {times[1] / times[0]:.2f}x an empty history",
        flush=True,
    )


def main():
    lastgood = rig.install("lastgood") / "lastgood"
    crowd(lastgood)
    long_history(lastgood)


if __name__ == "__main__":
    main()
