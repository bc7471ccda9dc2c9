import os
import signal
import subprocess
import sys

import pytest

from tests.crashes.invariants import alive


@pytest.fixture(autouse=True)
def _linux():
    if sys.platform != "linux":
        pytest.skip("the crash tests look at /proc")


@pytest.fixture
def mount():
    """Mount a file system of the test's own on a folder. Ask for it before `site`, so that it goes last."""
    mounted = []

    def mount(folder, *arguments):
        folder.mkdir(parents=True, exist_ok=True)
        done = subprocess.run(["mount", *map(str, arguments), folder], capture_output=True, text=True)
        if done.returncode:
            pytest.skip(f"mounting needs root: {done.stderr.strip()}")
        mounted.append(folder)

    yield mount
    for folder in reversed(dict.fromkeys(mounted)):
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture
def pids(site):
    """The processes that a job has listed in the file `pids`. Any that a failing test leaves are ended."""
    import psutil

    known = {}

    def listed():
        found = [int(pid) for pid in site.read("pids").split()] if (site / "pids").exists() else []
        known.update({pid: psutil.Process(pid) for pid in found if pid not in known and alive(pid)})
        return found

    yield listed
    for pid, process in known.items():
        if process.is_running():  # and not another with the same id
            os.kill(pid, signal.SIGKILL)
