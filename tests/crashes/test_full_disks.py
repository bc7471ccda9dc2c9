"""Real file systems that fill up or turn read-only. test_steps.py puts such faults at every step."""

import json
import shutil
import subprocess
from contextlib import suppress

import pytest

from lastgood.runner.queue import enqueue
from lastgood.storage.ledger import attempts
from tests.crashes.invariants import archived, ledger, litter, settled
from tests.support.site import until


def small(mount, folder):
    mount(folder, "-t", "tmpfs", "-o", "size=2m", "tmpfs")


def fill(folder):
    with suppress(OSError), (folder / "filler").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def job(command, more=""):
    return f"[jobs.job]\ncommand = '{command}'\noutput = 'out/a.txt'\n{more}"


@pytest.mark.parametrize(("ending", "reason"), [("", "disk_full"), (" || true", "storage")])
def test_a_job_that_fills_the_disk_is_recorded_and_gives_the_space_back(mount, site, ending, reason):
    small(mount, site / ".lastgood")
    site.configure(job(f'yes > "$LASTGOOD_OUTPUT"{ending}')).write("out/a.txt", "yesterday")
    run = site.run("job")
    assert (run.status, run.error.reason, site.read("out/a.txt")) == ("failed", reason, "yesterday")
    assert "No space left" in run.error.message and archived(site) == ["yesterday"]
    settled(site)


def test_a_crash_that_leaves_the_disk_full_is_recovered(mount, site):
    small(mount, site / ".lastgood")
    site.configure(job('yes > "$LASTGOOD_OUTPUT" || kill -9 $PPID', "retries = 0"))
    [run] = site.json("run", "job", status=1)
    assert (run["status"], run["error"]["reason"]) == ("failed", "interrupted")
    settled(site)


@pytest.mark.parametrize("fault", ["full", "read-only"])
def test_a_destination_that_cannot_be_written_gets_the_version_later_with_no_second_attempt(
    mount, site, fault
):
    small(mount, site / "out")
    site.configure(job('seq 9999 > "$LASTGOOD_OUTPUT"')).write("out/a.txt", "yesterday")
    fill(site / "out") if fault == "full" else mount(site / "out", "-o", "remount,ro")
    run = site.run("job", wait=False)
    assert (run.status, run.error.reason, site.read("out/a.txt")) == ("waiting", "storage", "yesterday")
    settled(site)
    (site / "out/filler").unlink() if fault == "full" else mount(site / "out", "-o", "remount,rw")
    [run] = site.work().runs()
    assert (run.status, run.attempts, site.read("out/a.txt")[-5:]) == ("succeeded", 1, "9999\n")


def test_no_room_for_logs_fails_no_run_and_hides_no_cause(mount, site):
    small(mount, site / ".lastgood/logs")
    fill(site / ".lastgood/logs")
    site.configure(job('seq 9999; [ $LASTGOOD_ATTEMPT = 2 ] || cat nothing; date > "$LASTGOOD_OUTPUT"'))
    assert site.run("job").status == "succeeded"
    assert "nothing: No such file" in attempts.of(site.project.ledger, [1])[0].error.message


def test_a_run_that_cannot_be_recorded_says_so_and_ends_when_there_is_room(mount, site):
    small(mount, site / ".lastgood")
    site.configure('[jobs.job]\ncommand = "yes > .lastgood/filler || true"')
    process = site.start("run", "job")
    until(lambda: "disk is full" in process.log.read_text())
    (site / ".lastgood/filler").unlink()
    assert process.wait(60) == 0 and site.runs()[0].attempts == 1


def test_the_daemon_outlasts_a_full_disk_and_carries_on(mount, site):
    small(mount, site / ".lastgood")
    site.configure(
        job('echo $LASTGOOD_RUN_ID > "$LASTGOOD_OUTPUT"', "schedule = '* * * * * *'\nretry_delay = 0")
    )
    daemon = site.serve()
    until((site / "out/a.txt").exists)
    until(lambda: fill(site / ".lastgood") or "daemon_trouble" in daemon.log.read_text())
    assert "disk is full" in daemon.log.read_text()
    assert json.loads(site.cli("status", "--json", status=None).stdout)["daemon"]
    [(last,)] = ledger(site, "SELECT max(id) FROM runs")
    (site / ".lastgood/filler").unlink()
    until(lambda: int(site.read("out/a.txt")) > last and "daemon_recovered" in daemon.log.read_text())
    daemon.terminate()
    assert daemon.wait(60) == 0 and "Traceback" not in daemon.log.read_text()
    settled(site)


def test_the_daemon_outlasts_a_work_folder_that_refuses_all_writes(site):
    site.configure(job('echo done > "$LASTGOOD_OUTPUT"'))
    daemon = site.serve()
    (work := site / ".lastgood/work").mkdir(exist_ok=True)
    if subprocess.run(["chattr", "+i", work], capture_output=True).returncode:
        work.chmod(0o500)  # enough for anyone but root
    try:
        enqueue.request(site.project, enqueue.Request(["job"]))
        until(lambda: "run_stalled" in daemon.log.read_text() or (site / "out/a.txt").exists())
        refused = not (site / "out/a.txt").exists()
    finally:
        subprocess.run(["chattr", "-i", work], capture_output=True)
        work.chmod(0o700)
    if not refused:
        pytest.skip("this file system cannot refuse root")
    until(lambda: site.runs()[0].status == "succeeded")
    assert site.runs()[0].attempts == 1 and daemon.poll() is None


def test_files_that_cannot_be_deleted_block_no_run_and_go_when_they_can(site, monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied", path)  # as for files that a container wrote

    command = 'date > "$LASTGOOD_OUTPUT/a"; [ $LASTGOOD_ATTEMPT = 2 ]'
    site.configure(f"[jobs.job]\ncommand = '{command}'\noutput = 'out/d/'")
    monkeypatch.setattr(shutil, "rmtree", refuse)
    assert [site.run("job").status for _ in range(2)] == ["succeeded"] * 2 and litter(site)
    monkeypatch.undo()
    settled(site.work())


def test_a_garbled_note_of_the_last_tidying_stops_nothing(site):
    site.configure(job('date > "$LASTGOOD_OUTPUT"')).write(".lastgood/tidied", "\0" * 18)
    assert site.json("run", "job")[0]["status"] == "succeeded"
