"""Send 1 GB to SeaweedFS on loopback, against boto3's own upload_file. It needs `weed` on the PATH.

Each figure is a whole process, imports included. The ways take turns, and the median of the rounds counts.
"""

import os
import shutil
import statistics
import subprocess
import sys
import time

from benchmarks import rig
from tests.support import s3

SIZE, ROUNDS = 1_000_000_000, 3
LIMIT, MEBIBYTES = 1.5, 150
_PROJECT = """
from pathlib import Path
from lastgood.config.load import load
from lastgood.runner.project import Project
project = Project(load(Path("{name}.toml")))
"""
_PASS = _PROJECT + "from lastgood.runner.mirroring import catch_up\nassert catch_up(project) is None"
WAYS = {
    "boto3": "import boto3; boto3.client('s3').upload_file('data.bin', '{bucket}', 'data.bin')",
    "output": _PROJECT
    + """
destination = project.destination("s3://{bucket}/data.bin")
with project.lease() as lease, destination.prepare(Path("data.bin"), lease) as prepared:
    assert prepared.commit(None)
""",
    "offsite": _PASS,
    "encrypted": _PASS,
}
_JOB = '[jobs.job]\ncommand = "cp data.bin $LASTGOOD_OUTPUT"\noutput = "out.bin"\n'


def measure(code, folder, env):
    """Seconds, CPU seconds and peak MiB."""
    code += "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    before, started = sum(os.times()[2:4]), time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", code], cwd=folder, env=env)
    return time.perf_counter() - started, sum(os.times()[2:4]) - before, int(peak) / 1024


def prepare():
    """A project whose archive has one version."""
    folder = rig.fresh("offsite")
    with (folder / "data.bin").open("wb") as file:
        file.writelines(os.urandom(SIZE // 1000) for _ in range(1000))
    (folder / "lastgood.toml").write_text(_JOB)
    subprocess.run(
        [sys.executable, "-m", "lastgood", "run", "job"], cwd=folder, check=True, capture_output=True
    )
    (folder / "lastgood.toml").unlink()
    os.sync()
    return folder


def one(name, folder, server):
    from pyrage.x25519 import Identity

    bucket, file = server.bucket(), folder / f"{name}.toml"
    sealing = f'encrypt_to = "{Identity.generate().to_public()}"' if name == "encrypted" else ""
    file.write_text(f'{_JOB}[offsite]\nurl = "{bucket.url}"\n{sealing}')
    env = os.environ | s3.variables(server.endpoint) | {"AWS_MAX_ATTEMPTS": "5"}  # a busy server fails a part
    figures = measure(WAYS[name].format(name=name, bucket=bucket.name), folder, env)
    file.unlink()
    for key in bucket.keys():  # noqa: SIM118 (it is no dict)
        bucket.delete(key)
    server.client.delete_bucket(Bucket=bucket.name)
    return figures


def main():
    folder, figures = prepare(), {name: [] for name in WAYS}
    with s3.Seaweed() as server:
        for _ in range(ROUNDS):
            for name in WAYS:
                figures[name].append(one(name, folder, server))
    shutil.rmtree(folder)
    medians = {name: [*map(statistics.median, zip(*rounds, strict=True))] for name, rounds in figures.items()}
    for name, (seconds, cpu, peak) in medians.items():
        ratio = seconds / medians["boto3"][0]
        over = " OVER THE TARGET" if name != "boto3" and (ratio > LIMIT or peak > MEBIBYTES) else ""
        print(f"{name:10} {seconds:5.1f} s  {ratio:4.2f} x  {cpu:4.1f} s of CPU  {peak:4.0f} MiB{over}")


if __name__ == "__main__":
    print(rig.machine(), flush=True)
    main()
