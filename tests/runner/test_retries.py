from datetime import timedelta

import pytest

from lastgood import operations
from lastgood.errors import Refused
from lastgood.storage.ledger import attempts

pytestmark = pytest.mark.usefixtures("database")


def waits(site, run):
    return [attempt.wait for attempt in attempts.of(site.project.ledger, [run.id])]


def test_a_transient_failure_gets_two_retries_ten_seconds_apart(site):
    run = site.configure('[jobs.a]\ncommand = "echo x >> tries; exit 75"').run("a")
    assert (run.status, run.attempts, run.error.kind) == ("failed", 3, "transient")
    assert waits(site, run) == [10, 10, None]
    assert site.read("tries") == "x\nx\nx\n"
    assert run.finished_at - run.started_at == timedelta(seconds=20)


@pytest.mark.parametrize(
    "setting",
    ['command = "exit 78"', 'command = "exit 1"\nretries = 0', 'command = "kill -9 $$"\nretries = 0'],
)
def test_a_fatal_failure_or_no_retries_means_one_attempt(site, setting):
    run = site.configure(f"[jobs.a]\n{setting}").run("a")
    assert (run.status, run.attempts) == ("failed", 1)


@pytest.mark.parametrize(("stated", "expected"), [(196, [196, None]), (2, [10, None]), (3601, [None])])
def test_a_stated_wait_is_honoured_up_to_max_wait(site, stated, expected):
    site.write(
        "jobs.py",
        f"""
        import lastgood
        def a(run):
            if run.attempt == 1:
                raise lastgood.Transient("busy", retry_after={stated})
    """,
    )
    run = site.configure('[jobs.a]\ncall = "jobs:a"').run("a")
    assert waits(site, run) == expected
    assert run.error is None if stated < 3600 else (run.error.kind, run.error.retry_after) == ("fatal", 3601)


def test_backoff_grows_the_wait(site):
    run = site.configure('[jobs.a]\ncommand = "false"\nretries = 3\nretry_backoff = 2').run("a")
    assert waits(site, run) == [10, 20, 40, None]


def test_errors_timeouts_and_invalid_output_share_one_budget(site):
    site.configure("""
        [jobs.a]
        command = 'case $LASTGOOD_ATTEMPT in 1) exit 1;; 2) sleep 60;; *) echo { > $LASTGOOD_OUTPUT;; esac'
        output = "a.json"
        timeout = 2
    """)
    tried = attempts.of(site.project.ledger, [site.run("a").id])
    assert [attempt.error.reason for attempt in tried][1:] == ["timeout", "invalid_output"]
    assert (site.project.config.state / tried[2].rejected).read_text() == "{\n"
    assert not (site / "a.json").exists()


def test_a_wait_is_in_the_ledger_and_is_not_cut_short(site):
    run = site.configure('[jobs.a]\ncommand = "test $LASTGOOD_ATTEMPT = 2"').run("a", wait=False)
    assert (run.status, run.not_before) == ("waiting", site.now + timedelta(seconds=10))
    assert site.skip(seconds=9).work(wait=False).runs()[0].attempts == 1
    assert site.skip(seconds=1).work(wait=False).runs()[0].status == "succeeded"


def test_cancelling_a_waiting_run_ends_its_retries(site):
    run = site.configure('[jobs.a]\ncommand = "false"').run("a", wait=False)
    operations.cancel(site.project, run.id)
    assert [(run.status, run.attempts) for run in site.work().runs()] == [("cancelled", 1)]
    with pytest.raises(Refused, match="already over"):
        operations.cancel(site.project, run.id)


def test_an_unset_variable_fails_only_the_job_that_needs_it(site):
    site.configure("""
        [jobs.a]
        command = "true"
        env = { X = "${NOT_SET_ANYWHERE}" }
        [jobs.b]
        command = "true"
    """)
    assert "NOT_SET_ANYWHERE" in site.run("a").error.message
    assert site.run("b").status == "succeeded"


def test_wait_for_spends_no_retries(site):
    site.configure('[jobs.a]\ncommand = "true"\nretries = 0\nwait_for = "test -e online"')
    run = site.run("a", wait=False)
    assert (run.status, run.attempts) == ("waiting", 0)
    site.skip(hours=9).work(wait=False)  # a laptop asleep has not used up the bound
    site.write("online", "")
    assert [(run.status, run.attempts) for run in site.work().runs()] == [("succeeded", 1)]


def test_wait_for_is_bounded(site):
    run = site.configure('[jobs.a]\ncommand = "touch ran"\nwait_for = "false"\nwait_for_timeout = 5').run("a")
    assert (run.status, run.error.reason) == ("failed", "not_ready")
    assert run.finished_at - run.created_at == timedelta(seconds=5)
    assert not (site / "ran").exists()
