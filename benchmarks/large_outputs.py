"""Validate, archive and publish a large output, against copy, sha256sum, sync and one pass of a reader.

The job is `cp`. The figure is a second night's: there is a previous version to hand over and to replace.
"""

import gzip
import json
import os
import random
import shutil
import subprocess
import sys
import time

import psutil

from benchmarks import rig

READERS = {
    "bin": "true",
    "gz": "gzip -t copy",
    "csv": """python -c 'import csv; sum(1 for _ in csv.reader(open("copy", newline="")))'""",
    "jsonl": """python -c 'import json; sum(1 for line in open("copy") if json.loads(line))'""",
}


def block(suffix, chance):
    rows = [(n, chance.choice(["tea", "coffee, black", "żurek"]), chance.random()) for n in range(100_000)]
    if suffix == "jsonl":
        return "".join(json.dumps({"id": n, "item": item, "share": x}) + "\n" for n, item, x in rows).encode()
    text = "".join(f'{n},"{item}",{x}\n' for n, item, x in rows).encode()
    return {"csv": text, "gz": gzip.compress(text), "bin": chance.randbytes(1 << 22)}[suffix]


def timed(command, **options):
    """Seconds, and the most memory that its processes had together."""
    os.sync()
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
    while process.poll() is None:
        peak = max(peak, rig.mebibytes([process]))
        time.sleep(0.05)
    assert process.returncode == 0, command
    return time.perf_counter() - started, peak


def main(size=10**9):
    programs = rig.install("lastgood")
    env = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}"}
    for suffix, reader in READERS.items():
        folder, piece = rig.fresh("large"), block(suffix, random.Random(1))
        with (folder / "source").open("wb") as source:
            while source.tell() < size:
                source.write(piece)
        (folder / "lastgood.toml").write_text(
            f"jobs.a = {{ command = 'cp source $LASTGOOD_OUTPUT', output = 'o.{suffix}' }}"
        )
        floor, _ = timed(
            ["sh", "-ec", f"cp source copy; sha256sum copy; sync copy; {reader}"], cwd=folder, env=env
        )
        (folder / "copy").unlink()
        first, _ = timed(["lastgood", "run", "a"], cwd=folder, env=env)
        with (folder / "source").open("ab") as source:
            source.write(piece)
        ours, peak = timed(["lastgood", "run", "a"], cwd=folder, env=env)
        ratio = f"{ours / floor:.2f}x of {floor:.1f} s (first night {first / floor:.2f}x)"
        print(f"{size / 1e9:g} GB of {suffix}: {ours:.1f} s, {ratio}, {peak:.0f} MiB", flush=True)
        shutil.rmtree(folder)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
