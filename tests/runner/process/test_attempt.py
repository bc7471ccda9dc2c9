"""What is learnt from a job's process: its cause, its log, and tar's doubt."""

import json
import sys
import tarfile

import pytest

from lastgood.masking import Masker
from lastgood.runner.process.capture import AttemptLog
from lastgood.runner.process.progress import EVERY, Progress

TAR = '--checkpoint=1 --checkpoint-action=exec="echo x >> files/app.log" files'


def printed(site):
    (log,) = site.root.glob(".lastgood/logs/*/*")
    events = map(json.loads, log.read_text().splitlines())
    return [event["event"] for event in events if event.get("stream") == "stdout"]


@pytest.mark.parametrize("redirect", ["", '> "$LASTGOOD_OUTPUT"'])
def test_an_error_on_stdout_is_quoted_and_tried_again(site, redirect):
    site.configure(f"[jobs.a]\noutput = 'a.md'\ncommand = '(echo Invalid API key; exit 1) {redirect}'")
    run = site.run("a")
    assert (run.error.message, run.attempts) == ("exit status 1: Invalid API key", 3)


def test_a_file_that_is_rewritten_in_place_is_not_taken_for_the_error(site):
    site.write("a.md", "The deploy failed.\n")
    site.configure("[jobs.a]\noutput = 'a.md'\nin_place = true\nretries = 0\ncommand = 'exit 1'")
    assert site.run("a").error.message == "exit status 1"


@pytest.mark.parametrize(
    "command", ['tar -czf "$LASTGOOD_OUTPUT" {}', 'tar -cv {} | gzip > "$LASTGOOD_OUTPUT"']
)
def test_an_archive_of_a_file_that_changed_is_held(site, command):
    site.write("files/app.log", "line\n" * 20_000)
    run = site.configure(f"[jobs.a]\noutput = 'a.tar.gz'\ncommand = '{command.format(TAR)}'").run("a")
    assert (run.status, run.attempts, (site / "a.tar.gz").exists()) == ("held", 1, False)
    (decision,) = site.json("decisions")
    assert "files/app.log: file changed as we read it" in decision["why"]
    site.cli("approve", decision["id"])
    with tarfile.open(site / "a.tar.gz") as archive:
        assert "files/app.log" in archive.getnames()


@pytest.mark.parametrize("output", ["", "output = 'a.tar'"])
def test_with_no_archive_to_hold_a_changed_file_is_the_cause(site, output):
    site.write("files/app.log", "line\n" * 20_000)
    run = site.configure(f"[jobs.a]\n{output}\nretries = 0\ncommand = 'tar -cf other.tar {TAR}'").run("a")
    assert (run.status, "file changed as we read it" in run.error.message) == ("failed", True)


@pytest.mark.parametrize("job", [f"command = '{sys.executable} slow.py'", "call = 'slow:main'"])
def test_what_python_printed_outlives_a_kill(site, job):
    site.write(
        "slow.py",
        """
        import os
        def main(run=None):
            print("one")
            print("two", end="")
            os.kill(os.getpid(), 9)
        if __name__ == "__main__":
            main()
        """,
    )
    site.configure(f"[jobs.a]\nretries = 0\n{job}").run("a")
    assert printed(site)[:2] == ["one", "two"]


def test_a_job_can_have_pythons_buffer_back(site):
    site.configure("""[jobs.a]\nenv.PYTHONUNBUFFERED = ""\ncommand = 'echo "[$PYTHONUNBUFFERED]"'""").run("a")
    assert printed(site) == ["[]"]


def test_python_keeps_its_buffer_for_the_output(site):
    site.write("rows.py", "import sys; print(sys.stdout.write_through)")
    command = f'{sys.executable} rows.py | cat > "$LASTGOOD_OUTPUT"'
    site.configure(f"[jobs.a]\noutput = 'a.txt'\ncommand = '{command}'").run("a")
    assert site.read("a.txt") == "False\n"


def logged(tmp_path, chunks, end=True):
    log = AttemptLog(tmp_path / "log", 1_000_000, Masker([]), lambda event: None)
    for chunk in chunks:
        log.output("stderr", chunk)
    if end:
        log.end_of_output()
    log.close()
    lines = (tmp_path / "log").read_text().splitlines()
    (tmp_path / "log").unlink()
    return [json.loads(line)["event"] for line in lines]


def test_progress_is_logged_while_the_job_runs(tmp_path):
    assert logged(tmp_path, [b"copied 1%\r"], end=False) == ["copied 1%"]


@pytest.mark.parametrize(
    ("written", "lines"),
    [
        (b"row 1\r\nrow 2\r\n\r\nrow 3\r\n", ["row 1", "row 2", "", "row 3"]),
        (b"at 1%\rat 2%\rat 3%\r", ["at 1%", "at 3%"]),
        (b"\rat 1%\rat 2%\rat 3%\ndone\n", ["at 1%", "at 3%", "done"]),
        (b"at 1%\rerror: lost\rat 2%\n", ["at 1%", "error: lost", "at 2%"]),
    ],
)
def test_the_lines_are_the_same_wherever_reads_divide_them(tmp_path, written, lines):
    for at in range(len(written)):
        assert logged(tmp_path, [written[:at], written[at:]]) == lines


def test_a_meter_is_logged_every_few_seconds():
    progress = Progress(iter([0, 1, EVERY, EVERY + 1]).__next__)
    assert progress.as_lines(b"at 1\rat 2\rat 3\rat 4\rat 5") == b"at 1\nat 3\nat 5"
