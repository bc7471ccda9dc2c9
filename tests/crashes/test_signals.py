"""SIGTERM drains, and Ctrl-C cancels."""

import os
import signal

import pytest

from lastgood.runner.queue import enqueue
from tests.crashes.invariants import alive, settled
from tests.support.site import until

JOBS = """
[defaults]
command = '''echo half > "$LASTGOOD_OUTPUT"; echo $$ >> pids
until [ -e go-$LASTGOOD_JOB ]; do sleep 0.05; done; echo whole > "$LASTGOOD_OUTPUT"'''
[jobs.a]
output = "out/a.txt"
[jobs.b]
output = "out/b.txt"
in_place = true
[jobs.c]
output = "out/c.txt"
"""


def under_way(site, pids, command, grace):
    site.configure(f"workers = 2\ngrace = {grace}\n{JOBS}").write("out/b.txt", "old\n")
    if command == "serve":
        enqueue.request(site.at("2020-01-01T00:00Z").project, enqueue.Request("abc"))
    process = site.start(*command.split())
    until(lambda: len(pids()) == 2)
    return process


def statuses(site):
    return {run.job: run.status for run in site.runs()}


@pytest.mark.parametrize(
    ("command", "ending"), [("serve", "the grace period"), ("run --all", "a second signal")]
)
def test_sigterm_lets_attempts_finish_and_leaves_the_rest_for_the_next_start(site, pids, command, ending):
    process = under_way(site, pids, command, 4 if ending == "the grace period" else 600)
    process.terminate()
    until(lambda: "draining" in process.log.read_text())
    site.write("go-a", "")
    until(lambda: statuses(site)["a"] == "succeeded")
    if ending == "a second signal":
        process.terminate()
    assert process.wait(60) == (0 if command == "serve" else 1)
    assert statuses(site) == {"a": "succeeded", "b": "waiting", "c": "queued"}
    assert site.read("out/b.txt") == "old\n" and not any(map(alive, pids()))
    settled(site)
    for job in "bc":
        site.write(f"go-{job}", "")
    site.at("2200-01-01T00:00Z").work()
    assert [site.read(f"out/{job}.txt") for job in "abc"] == ["whole\n"] * 3


def test_ctrl_c_cancels_what_runs_and_what_is_queued(site, pids):
    process = under_way(site, pids, "run --all", 600)
    os.killpg(process.pid, signal.SIGINT)  # as a terminal does
    assert process.wait(60) == 1 and "Traceback" not in process.log.read_text()
    assert statuses(site) == dict.fromkeys("abc", "cancelled") and not any(map(alive, pids()))
    assert [(path.name, path.read_text()) for path in (site / "out").iterdir()] == [("b.txt", "old\n")]
    settled(site)
