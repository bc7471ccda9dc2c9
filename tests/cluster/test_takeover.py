"""A worker dies, freezes or is cut off."""

import os
import signal
from types import SimpleNamespace

import psutil
import pytest

from lastgood.cluster import members
from lastgood.runner.path import advance
from lastgood.runner.recover import recover
from lastgood.series import Series
from lastgood.storage import databases
from lastgood.storage.destinations.local import _Replacement
from lastgood.storage.ledger import versions
from tests.support.site import until

HANGS_ONCE = """
    [jobs.a]
    command = '''echo $$ > pid.new; mv pid.new pid$LASTGOOD_ATTEMPT
    until [ -e go ] || [ $LASTGOOD_ATTEMPT != 1 ]; do sleep 0.05; done
    echo $LASTGOOD_ATTEMPT > "$LASTGOOD_OUTPUT"'''
    output = "a.txt"
"""


def begun(cluster):
    """The process of the first attempt."""
    until((cluster / "pid1").exists)
    return psutil.Process(int(cluster.read("pid1")))


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_dead_workers_run_is_taken_over_out_of_its_one_budget(cluster):
    project = cluster.configure(HANGS_ONCE + "retries = 0").project
    worker = cluster.move_away(cluster.worker())
    run = cluster.request("a")
    begun(cluster)
    cluster.kill(worker)
    with project.joined("serve"):
        recover(project)
        assert project.run(run).status == "running"  # it may only be slow
        cluster.silence(worker)
        recover(project)
    row = project.run(run)
    assert (row.status, row.attempts, row.error.reason) == ("failed", 1, "interrupted")
    assert not list(project.work.iterdir())


@pytest.mark.slow
def test_a_frozen_worker_is_replaced_publishes_nothing_and_works_again(cluster):
    cluster.configure(HANGS_ONCE)
    frozen = cluster.move_away(cluster.worker())
    run, key = cluster.request("a"), cluster.member(frozen).key
    begun(cluster)
    other = cluster.worker()
    stopped = cluster.freeze(frozen)
    cluster.silence(frozen)
    assert cluster.wait(run).attempts == 2
    other.terminate()
    other.wait(30)
    cluster.write("go", "")
    cluster.thaw(stopped)
    until(lambda: "claim_lost" in frozen.log.read_text() and "rejoined" in frozen.log.read_text())
    assert cluster.read("a.txt") == "2\n"
    assert cluster.member(frozen).key != key
    assert cluster.wait(cluster.request("a")).attempts == 1


@pytest.mark.slow
def test_a_member_whose_main_process_is_stopped_falls_silent(cluster):
    worker = cluster.configure(HANGS_ONCE, dead_after="2s").worker()
    worker.send_signal(signal.SIGSTOP)
    until(lambda: not members.reporting(cluster.project))
    worker.send_signal(signal.SIGCONT)
    until(lambda: members.reporting(cluster.project))


@pytest.mark.parametrize("output", ["a.txt", "a/"])
def test_a_freeze_between_the_check_and_the_rename_cannot_publish(cluster, monkeypatch, output):
    inside = "/part" * output.endswith("/")
    job = f"""[jobs.a]\ncommand = 'echo $SAYS > "$LASTGOOD_OUTPUT{inside}"'\noutput = "{output}"\n"""
    project = cluster.configure(job).project
    monkeypatch.setenv("SAYS", "stale")
    cluster.env["SAYS"] = "newer"
    commit, faults = _Replacement.commit, []

    def freeze(path):
        os.kill(project.member.heartbeat.pid, signal.SIGSTOP)
        cluster.worker()
        cluster.silence(SimpleNamespace(pid=os.getpid()))
        cluster.wait(run)
        cluster.wait(cluster.request("a"))

    def watched(replacement, expected):
        try:
            return commit(replacement, expected)
        except OSError as error:
            faults.append(type(error))
            raise

    monkeypatch.setattr(databases, "disown_log", freeze)  # the last step before the rename
    monkeypatch.setattr(_Replacement, "commit", watched)
    with project.joined("worker"):
        advance(project, run := cluster.request("a"))
    assert faults == [FileNotFoundError]
    assert cluster.read(output.rstrip("/") + inside) == "newer\n"
    assert project.run(run).attempts == 1  # its archived version was published for it
    assert [one.origin for one in versions.listing(project.ledger, Series("a"))] == ["run", "run"]


@pytest.mark.slow
def test_a_worker_that_is_cut_off_stops_its_attempt_when_its_lease_is_cleared(cluster, postgres):
    postgres.execute(f"CREATE ROLE {(role := f'far{os.urandom(4).hex()}')} LOGIN SUPERUSER")
    cluster.database = cluster.database.replace("lastgood@", "${ROLE:-lastgood}@")
    project = cluster.configure(HANGS_ONCE).project
    cluster.env["ROLE"] = role
    worker = cluster.move_away(cluster.worker())
    run = cluster.request("a")
    job = begun(cluster)
    postgres.execute(f"ALTER ROLE {role} NOLOGIN")
    postgres.execute(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '{role}'")
    until(lambda: "daemon_trouble" in worker.log.read_text())
    assert not ended(job)  # for all it knows, the database is down for everyone
    with project.joined("serve"), pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "lastgood.runner.process.processes.sweep", lambda *_: None
        )  # no host can reach into another
        cluster.silence(worker)
        recover(project)
    until(lambda: ended(job))
    postgres.execute(f"ALTER ROLE {role} LOGIN")
    assert cluster.wait(run).attempts == 2
    assert cluster.read("a.txt") == "2\n"


def test_a_worker_notices_at_once_that_one_of_its_own_processes_died(cluster):
    cluster.configure(HANGS_ONCE, dead_after="1h")
    cluster.move_away(cluster.worker())
    run = cluster.request("a")
    (job := begun(cluster)).parent().kill()
    assert cluster.wait(run).attempts == 2
    assert ended(job)


@pytest.mark.slow
def test_a_dead_foreground_command_leaves_its_runs_to_the_workers(cluster):
    cluster.configure(HANGS_ONCE).worker()
    command = cluster.start("run", "a")
    begun(cluster)
    cluster.kill(cluster.move_away(command))
    cluster.silence(command)
    assert cluster.wait(1).attempts == 2


@pytest.mark.slow
def test_daemon_worker_and_command_ride_out_a_restart_without_losing_an_attempt(fragile):
    fragile.configure(HANGS_ONCE + "[jobs.b]\ncommand = 'touch b; until [ -e go ]; do sleep 0.05; done'")
    command, daemon, worker = fragile.start("run", "b"), fragile.serve(), fragile.worker()
    run = fragile.request("a")
    job = begun(fragile)
    until((fragile / "b").exists)
    fragile.server.stop(crash=True)
    fragile.write("go", "")
    until(lambda: ended(job) and all("daemon_trouble" in one.log.read_text() for one in (daemon, worker)))
    fragile.server.start()
    assert fragile.wait(run).attempts == 1
    assert command.wait(60) == 0
    assert fragile.wait(fragile.request("a")).attempts == 1
    until(lambda: "daemon_recovered" in daemon.log.read_text())
