"""A kill loses nothing that was written, and a power cut loses all that was not flushed. So order matters."""

import re
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from tests.crashes.disks import LoopDevice
from tests.crashes.scenarios import configure, sweep
from tests.crashes.steps import apart
from tests.support.site import LASTGOOD

_NAMES = [
    (r"\.lastgood/ledger\.db", "ledger"),
    (r"\.lastgood/ledger\.db-journal", "journal"),
    (r"\.lastgood/work/[^/]+/(output|found)/[^/]+", "staged"),
    (r"\.lastgood/work/[^/]+/pruned/[^/]+", "scratch"),
    (r"\.lastgood/archive/job/[^/]+", "version"),
    (r"\.lastgood/archive/job", "archive"),
    (r"out/\.[^/]+/content", "copy"),
    (r"out/x", "output"),
]


def traced(site, *arguments):
    """The flushes and renames of a command, by strace. A commit, which is several flushes, is one item."""
    if not shutil.which("strace") or subprocess.run(["strace", "-o", "/dev/null", "true"]).returncode:
        pytest.skip("needs strace, and leave to trace")
    trace = site.root.parent / "trace"
    command = ["strace", "-fyqq", "--seccomp-bpf", "-o", trace, "-e", "trace=/^(f(data)?sync|rename.*)$"]
    subprocess.run([*command, LASTGOOD, *arguments], cwd=site.root, env=site.env, check=True)
    steps = []
    for line in trace.read_text().splitlines():
        if paths := re.findall(rf"{re.escape(str(site.root))}/([^\">]+)", line):
            for shape, name in _NAMES:
                paths = [re.sub(rf"^{shape}(?=/|$)", name, path) for path in paths]
            steps.append(f"flush {paths[0]}" if "sync(" in line else " -> ".join(paths))
    # SQLite: the journal, then the data, and only then the journal's end, which is the commit.
    text = re.sub(
        r"(flush (journal|\.lastgood)\n)+flush ledger\nflush journal\n", "commit\n", "\n".join(steps) + "\n"
    )
    return [step for step in text.splitlines() if not step.startswith("staged -> staged")]  # still private


def flushes(name, folder):
    return [f"flush {name}{part}" for part in (("/a", "/sub", "/sub/b", "") if folder else ("",))]


@pytest.mark.parametrize("folder", [False, True])
def test_data_is_flushed_before_its_name_and_the_name_before_the_ledger_tells_of_it(site, folder):
    configure(site, "out/x/" if folder else "out/x")
    site.now = datetime.now(UTC) - timedelta(days=3)
    site.write("next", "old")
    site.run("job")
    site.skip(days=1).run("job")
    site.write("next", "new")
    site.write("out/x/a" if folder else "out/x", "by hand")
    archiving = [*flushes("staged", folder), "staged -> version", "flush archive", "commit"]
    publishing = [*flushes("copy", folder), "copy -> output", "flush out"]
    assert traced(site, "run", "job") == [
        "commit",  # queued
        "commit",  # claimed
        *archiving,  # the hand edit, before the job starts
        *archiving,
        *publishing,
        "version -> scratch",  # pruned
        "commit",
    ]
    assert traced(site, "restore", "job")[-len(publishing) - 1 :] == [*publishing, "commit"]


def test_an_in_place_job_is_flagged_before_it_starts_and_flushed_before_it_is_recorded(site):
    configure(site, "out/x", "in_place = true")
    site.now = datetime.now(UTC) - timedelta(days=3)
    site.write("next", "old")
    site.run("job")
    site.write("next", "new")
    site.write("midway", "sync job.sh")
    steps = traced(site, "run", "job")
    assert steps[:7] == [*["commit"] * 3, "flush job.sh", "flush output", "flush out", "flush staged"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["file", "folder", "first run", "in place", "rollback", "restore", "backfill"]
)
def test_a_power_cut_at_any_step_costs_nothing(mount, tmp_path, name):
    if not shutil.which("mkfs.ext4"):
        pytest.skip("needs mkfs.ext4")
    subprocess.run(["mkfs.ext4", "-q", tmp_path / "disk", "8M"], check=True)
    mount(tmp_path / "site", "-o", "loop", tmp_path / "disk")
    assert apart(sweep, tmp_path, name, "kill", False, LoopDevice(tmp_path)) > 10
