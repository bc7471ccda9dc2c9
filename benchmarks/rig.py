"""Environments of their own for lastgood's wheel and for each peer, and ways to time and weigh processes."""

import os
import shutil
import socket
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]
HOME = ROOT / ".bench"
PEERS = {"dbos": "dbos==3.9.0", "prefect": "prefect==3.10.0", "dagster": "dagster==1.13.35"}
_UV = str(Path(sys.executable).with_name("uv"))


def install(name):
    """The folder of programs of an environment, with compiled bytecode. lastgood's is always made anew."""
    folder = HOME / name
    wanted = (
        [PEERS[name]]
        if name in PEERS
        else [max((ROOT / "dist").glob("*.whl")), "-c", ROOT / "constraints.txt"]
    )
    subprocess.run([_UV, "venv", "-q", "--allow-existing", "--python", sys.executable, folder], check=True)
    if name not in PEERS or not (folder / "bin" / name).exists():
        options = ["-q", "--compile-bytecode", "--reinstall-package", name, "--python", folder / "bin/python"]
        subprocess.run([_UV, "pip", "install", *options, *wanted], check=True)
    return folder / "bin"


def fresh(name):
    shutil.rmtree(folder := HOME / "work" / name, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def seconds(command, repeats=7, statuses=(0,), **options):
    """The median time of a whole process, after one run to warm up."""
    times = []
    for _ in range(repeats + 1):
        started = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True, **options)
        times.append(time.perf_counter() - started)
        assert done.returncode in statuses, done.stdout + done.stderr
    return statistics.median(times[1:])


@contextmanager
def running(command, cwd, **options):
    with (cwd / "processes.log").open("a") as log:
        process = psutil.Popen(command, cwd=cwd, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options)
    try:
        yield process
    finally:
        members = tree([process])
        process.terminate()
        for member in psutil.wait_procs(members, timeout=10)[1]:
            with suppress(psutil.Error):
                member.kill()


def tree(processes):
    return [member for process in processes for member in (process, *process.children(recursive=True))]


def mebibytes(processes):
    """Proportional set size, so that shared pages count once."""
    total = 0
    for member in tree(processes):
        with suppress(psutil.Error):
            total += member.memory_full_info().pss
    return total / 2**20


def cpu_seconds(processes):
    """Children that have ended are included."""
    total = 0
    for member in tree(processes):
        with suppress(psutil.Error):
            total += sum(member.cpu_times()[:4])
    return total


def until(condition, timeout=900):
    deadline = time.monotonic() + timeout
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting; see processes.log under {HOME / 'work'}"
        time.sleep(0.2)
    return found


def machine():
    memory = psutil.virtual_memory().total / 2**30
    return f"{os.cpu_count()} cores, {memory:.0f} GiB, Python {sys.version.split()[0]}"
