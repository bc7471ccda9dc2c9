"""Jobs that will not end, end badly, or take too much."""

import json
import signal

import pytest

from lastgood.runner.claim import log_path
from lastgood.runner.process import supervise
from tests.crashes.invariants import alive, settled

PYTHON = """
import ctypes, os, resource, signal, subprocess, sys

def ready():
    child = subprocess.Popen(["sleep", "120"], env={}, start_new_session=True)
    open("pids", "w").write(f"{os.getpid()} {child.pid}")

def in_c(run):
    signal.signal(signal.SIGTERM, lambda *_: None)  # which never gets to run
    ready()
    libc = ctypes.PyDLL(None)
    mutex = ctypes.create_string_buffer(64)
    libc.pthread_mutex_lock(mutex)
    libc.pthread_mutex_lock(mutex)

def segfault(run):
    ready()
    run.output.write_text("half")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ctypes.string_at(0)

def glutton(run):
    ready()
    subprocess.run([sys.executable, "-c", "import time; x = b'x' * 400_000_000; time.sleep(120)"])
"""
WRITE = 'echo new > "$LASTGOOD_OUTPUT"'


@pytest.fixture(autouse=True)
def _short_grace(monkeypatch):
    monkeypatch.setattr(supervise, "GRACE", 0.3)


def attempt(site, settings):
    site.write("job.py", PYTHON)
    site.write("out/a.txt", "old\n")
    site.configure(f'[jobs.job]\noutput = "out/a.txt"\nretries = 0\n{settings}')
    run = site.run("job")
    settled(site)
    return run


def shell(text):
    return f"command = '''{text}'''"


@pytest.mark.parametrize(
    "settings",
    [
        'call = "job:in_c"\ntimeout = 4',
        shell(f"{WRITE}; trap '' TERM; echo $$ > pids; while true; do sleep 1; done") + "\ntimeout = 1",
        shell("(env -i setsid bash -c 'sleep 120 & echo $$ $! > pids; wait' &); sleep 120") + "\ntimeout = 1",
        shell("echo $$ > pids; kill -STOP $$") + "\ntimeout = 1",
        shell("echo $$ > pids; exec sleep 120 >&- 2>&-") + "\ntimeout = 1",
        shell("echo $$ > pids; exec yes") + "\ntimeout = 1\nmax_log = '10KB'",
    ],
    ids=["in C", "ignores SIGTERM", "grandchildren", "stopped", "closed pipes", "never stops printing"],
)
def test_a_hang_ends_at_the_timeout_with_all_its_processes(site, pids, settings):
    run = attempt(site, settings)
    assert (run.status, run.error.reason, site.read("out/a.txt")) == ("failed", "timeout", "old\n")
    assert pids() and not any(map(alive, pids()))


@pytest.mark.parametrize(
    ("settings", "reason", "words"),
    [
        ('call = "job:segfault"', "killed", signal.SIGSEGV.name),
        ('call = "job:glutton"\nmax_memory = "350MB"', "memory", "over max_memory"),
        (
            shell(f'{WRITE}; sleep 120 >> "$LASTGOOD_OUTPUT" & echo $! > pids'),
            "invalid_output",
            "still writing",
        ),
    ],
)
def test_a_bad_end_is_named_and_publishes_nothing(site, pids, settings, reason, words):
    run = attempt(site, settings)
    assert (run.error.reason, site.read("out/a.txt")) == (reason, "old\n") and words in run.error.message
    assert pids() and not any(map(alive, pids()))


def test_a_background_child_that_holds_the_pipes_is_ended_and_the_run_succeeds(site, pids):
    assert attempt(site, shell(f"sleep 120 & echo $! > pids; {WRITE}")).status == "succeeded"
    assert not alive(pids()[0]) and "leftovers_killed" in [event["event"] for event in site.events]


def test_a_job_that_reads_stdin_or_the_terminal_gets_nothing(site):
    site.write("job.py", "import sys\ndef main(run): assert sys.stdin.read() == ''")
    site.configure("""
        [jobs.shell]
        command = 'test -z "$(cat)"; ! cat /dev/tty'
        [jobs.python]
        call = "job:main"
    """)
    runs = site.cli("run", "--all", "--json", input="typed\n").stdout.splitlines()
    assert [json.loads(run)["status"] for run in runs] == ["succeeded"] * 2


@pytest.mark.parametrize("size", ["100M", pytest.param("5G", marks=pytest.mark.slow)])
def test_a_flood_of_junk_is_capped_and_its_last_words_are_kept(site, size):
    junk = f"head -c 300K /dev/urandom; head -c {size} /dev/zero"
    run = attempt(site, shell(f"{junk}; ({junk}; echo; echo 'fatal: the end') >&2; exit 1"))
    log = site.project.config.state / log_path(run, 1)
    events = [json.loads(line)["event"] for line in log.read_text().splitlines()]
    assert log.stat().st_size < 10_200_000 and {"log_cut", "fatal: the end"} <= set(events)
    assert run.error.message.endswith("fatal: the end")
