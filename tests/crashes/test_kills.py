"""kill -9, of each process and of all."""

import fcntl
import os
import signal
import sys

import psutil
import pytest

from lastgood.review import health
from lastgood.runner.queue import enqueue
from lastgood.storage import lease
from lastgood.storage.ledger import attempts
from tests.crashes.invariants import alive, settled
from tests.support.site import until

# Its grandchild has no parent, session or variable left to tell whose it is.
HANGS = """
import os, subprocess, time

def main(run):
    if os.fork() == 0:
        os.setsid()
        hidden = subprocess.Popen(["sleep", "120"], env={}, start_new_session=True)
        with open("pids", "w") as pids:
            pids.write(f"{os.getppid()} {hidden.pid}")
        os._exit(0)
    run.output.write_text("half")
    time.sleep(120)
"""
MENDED = """
import psutil

def main(run):
    left = [p for p in psutil.process_iter() if str(p.pid) in open("pids").read().split()]
    return f"attempt {run.attempt}, beside {[p for p in left if p.status() != 'zombie']}"
"""
JOB = '[jobs.job]\ncall = "job:main"\noutput = "out/a.txt"\nretry_delay = 0\n'


def hanging(site, pids, runner):
    site.configure(JOB).write("job.py", HANGS)
    site.write("out/a.txt", "yesterday")
    if runner == "serve":
        enqueue.request(site.project, enqueue.Request(["job"]))
    process = site.start(*runner.split())
    attempt, hidden = until(pids)
    site.write("job.py", MENDED)
    return {
        "runner": process.pid,
        "worker": psutil.Process(attempt).ppid(),
        "attempt": attempt,
        "hidden": hidden,
    }


def kill(victims):
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in victims:
            os.kill(pid, number)
    until(lambda: not any(map(alive, victims)))


@pytest.mark.parametrize(
    ("runner", "victims"),
    [
        ("serve", "runner"),
        ("serve", "attempt"),
        ("serve", "worker"),
        ("serve", "runner worker attempt hidden"),
        ("run job", "runner"),
        ("run job", "runner worker attempt"),
    ],
)
def test_the_run_is_retried_with_the_new_code_and_no_orphan(site, pids, runner, victims):
    processes = hanging(site, pids, runner)
    kill([processes[name] for name in victims.split()])
    if "runner" in victims:
        site.serve()
    if "runner worker" in victims:  # known before the daemon even says that it is up
        assert attempts.of(site.project.ledger, [1])[0].error.reason == "interrupted"
    until(lambda: site.runs()[0].status == "succeeded")
    assert site.read("out/a.txt") == "attempt 2, beside []"
    reason = attempts.of(site.project.ledger, [1])[0].error.reason
    assert reason == ("killed" if victims == "attempt" else "interrupted")
    site.close()
    settled(site)


def test_status_with_no_daemon_ends_the_orphans_and_never_says_running(site, pids):
    processes = hanging(site, pids, "run job")
    bystander = site.start("logs", "--help")  # any other process of the same user
    bystander.send_signal(signal.SIGSTOP)
    kill([processes["runner"], processes["worker"]])
    [job] = site.json("status", status=None)
    assert (job["status"], job["run"]["error"]["reason"]) == ("waiting", "interrupted")
    assert not any(map(alive, pids())) and bystander.poll() is None
    assert site.read("out/a.txt") == "yesterday"
    settled(site)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can signal the owner of a pipe so")
@pytest.mark.parametrize("job", ['call = "job:main"', "command = 'sh job.sh'"])
def test_a_job_dies_with_its_runner_and_worker_though_no_command_follows(site, pids, job):
    site.write("job.sh", 'sleep 120 & echo ready >&2; echo "$$ $!" > new; mv new pids; wait')
    site.write("job.py", "import subprocess\ndef main(run): subprocess.run(['sh', 'job.sh'])")
    runner = site.configure(f"[jobs.job]\n{job}").start("run", "job")
    until(lambda: pids() and '"ready"' in runner.log.read_text())
    kill([runner.pid, *(worker.pid for worker in psutil.Process(runner.pid).children())])
    until(lambda: not any(map(alive, pids())))


@pytest.mark.parametrize(("victim", "reason"), [("$$", "killed"), ("$PPID", "interrupted")])
def test_a_job_that_kills_its_process_every_time_ends_as_failed(site, victim, reason):
    site.configure(f'[jobs.job]\ncommand = "kill -9 {victim}; sleep 60"\nretry_delay = 0')
    [run] = site.json("run", "job", status=1)
    assert (run["status"], run["attempts"], run["error"]["reason"]) == ("failed", 3, reason)
    settled(site)


def test_a_killed_check_does_not_condemn_a_hand_edit(site):
    site.configure("""
        [jobs.job]
        command = 'echo night > "$LASTGOOD_OUTPUT"'
        output = "out/a.txt"
        append = true
        validate.call = "check:main"
    """)
    site.write("check.py", "import os\ndef main(path):\n  if not os.path.exists('once'):\n"
                           "    open('once', 'w').close(); os.kill(os.getpid(), 9)")  # fmt: skip
    site.write("out/a.txt", "by hand\n")
    site.run("job")
    assert site.read("out/a.txt") == "by hand\nnight\n"


def test_a_run_that_cannot_be_put_in_order_stops_no_other_job(site):
    site.configure("""
        [jobs.job]
        command = 'if [ $LASTGOOD_ATTEMPT = 1 ]; then mkfifo out/d/pipe; kill -9 $PPID; fi; date > out/d/a'
        output = "out/d/"
        in_place = true
        retry_delay = 0
        [jobs.other]
        command = "true"
    """)
    assert "out/d/pipe is a pipe" in site.cli("run", "job", status=1).stderr
    assert health.status(site.project)[0].state(site.now) == "stalled"
    assert site.run("other").status == "succeeded"
    (site / "out/d/pipe").unlink()
    assert site.work().runs("job")[0].status == "succeeded"
    settled(site)


def test_a_lease_that_is_taken_for_dead_as_it_is_made_is_not_used(site, monkeypatch):
    site.configure("[jobs.job]\ncommand = 'true'")
    flock, dead = fcntl.flock, set()

    def late(file, operation):
        monkeypatch.undo()
        dead.update(site.project.dead(lease.tokens(site.project.work)))
        flock(file, operation)

    monkeypatch.setattr(fcntl, "flock", late)
    with site.project.lease() as held:
        assert dead and held.token not in dead
