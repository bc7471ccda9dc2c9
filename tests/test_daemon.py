import signal
from datetime import UTC, datetime

from lastgood.runner.queue import enqueue
from tests.support.site import until

EVERY_SECOND = """
[jobs.a]
schedule = "* * * * * *"
command = 'echo {word} > $LASTGOOD_OUTPUT'
output = "a.txt"
"""


def test_the_daemon_reloads_and_keeps_the_last_good_configuration(site):
    daemon = site.configure(EVERY_SECOND.format(word="one")).serve()
    until(lambda: (site / "a.txt").exists())
    site.configure(EVERY_SECOND.format(word="two"))
    until(lambda: site.read("a.txt") == "two\n")
    site.write("lastgood.toml", EVERY_SECOND + "retrys = 1")
    until(lambda: "Did you mean 'retries'" in daemon.log.read_text())
    (site / "a.txt").unlink()
    assert until(lambda: (site / "a.txt").exists() and site.read("a.txt")) == "two\n"


def test_a_waiting_run_holds_no_worker(site):
    site.configure("""
        workers = 1
        jobs.a = { command = "exit 75", retry_delay = "1h" }
        jobs.b.command = "true"
    """).serve()
    site.now = datetime.now(UTC)
    enqueue.request(site.project, enqueue.Request(["a", "b"]))
    until(lambda: [run.status for run in site.runs()] == ["waiting", "succeeded"])
    assert "The daemon is running" in site.cli("status").stdout


def test_the_daemon_checks_at_start_and_check_compares_its_configuration(site):
    daemon = site.configure('jobs.a.call = "absent:a"').serve()
    until(lambda: "preflight_failed" in daemon.log.read_text())
    assert "No module named 'absent'" in daemon.log.read_text()
    daemon.send_signal(signal.SIGSTOP)  # so that it does not reload
    site.write("lastgood.toml", 'jobs.a.command = "true"')
    said = site.cli("check", status=1).stdout
    daemon.send_signal(signal.SIGCONT)
    assert "has another configuration" in said


def test_a_daemon_whose_project_is_moved_stops_and_makes_no_second_one(site):
    daemon = site.configure('[jobs.a]\ncommand = "true"').serve()
    until(lambda: "preflight_passed" in daemon.log.read_text())
    site.root.rename(site.root.with_name("moved"))
    assert daemon.wait(30) == 1
    assert "was moved or deleted" in daemon.log.read_text() and not site.root.exists()
