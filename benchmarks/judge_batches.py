"""What batching saves, and whether a large input takes more memory than a small one.

    python -m benchmarks.judge_batches [--items 10000 100000] [--tokenizer]

The model is a loopback stand-in. Prompt size is counted in characters, or with --tokenizer in the tokens of
SmolLM2, which is downloaded on first use.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import deque
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.request import Request, urlopen

import psutil

from lastgood import Judge
from tests.support.judge_server import Unruly, answer, faithful
from tests.support.local_model import LocalModel
from tests.support.model_server import ModelServer

EXAMPLE = Path(__file__).parents[1] / "examples/judge-sentiment"


def items(count):
    """The example's sentences, made different from each other."""
    with (EXAMPLE / "predictions.csv").open() as file:
        rows = list(csv.DictReader(file))
    for n in range(count):
        row = rows[n % len(rows)]
        yield {"text": f"Order {n}: {row['text']}", "predicted": row["predicted"]}


def prompts(measure, unit):
    shipped = tomllib.loads((EXAMPLE / "lastgood.toml").read_text())["jobs"]["audit"]["judge"]
    del shipped["input"], shipped["truth"]
    for name, rubric in (
        ("the sentiment example", shipped),
        ("criteria alone", {"criteria": "Is it right?"}),
    ):
        totals = []
        for batch_size in (1, 10):
            with ModelServer(faithful) as server:
                Judge(model="m", base_url=server.base_url, batch_size=batch_size, **rubric)(items(100))
            totals.append(sum(map(measure, server.prompts)))
            print(f"{name}, batch_size {batch_size}: {len(server.requests)} requests, {totals[-1]:,} {unit}")
        print(f"  batches take {totals[1] / totals[0]:.1%}")


def tokens(model, text):
    with urlopen(
        Request(f"http://127.0.0.1:{model.port}/tokenize", json.dumps({"content": text}).encode())
    ) as reply:
        return len(json.load(reply)["tokens"])


def night(count):
    """`lastgood run` against a server that drops, doubles, shuffles and garbles answers, and rate-limits."""
    with tempfile.TemporaryDirectory() as name, ModelServer(unruly := Unruly(trouble=0.03)) as server:
        folder = Path(name)
        server.requests = server.headers = server.paths = deque(maxlen=1)
        (folder / "in.jsonl").write_text("".join(json.dumps(item) + "\n" for item in items(count)))
        job = '[jobs.audit]\noutput = "out.jsonl"\nretry_delay = 0\n'
        job += 'judge = { input = "in.jsonl", criteria = "Is it right?" }'
        (folder / "lastgood.toml").write_text(server.toml() + job)
        for run in ("first run", "rerun"):
            before = sum(unruly.shown.values())
            seconds, peak = watched([sys.executable, "-m", "lastgood", "run", "audit"], folder)
            with (folder / "out.jsonl").open() as file:
                pairs = zip(items(count), map(json.loads, file), strict=True)
                own = sum(row.items() >= (item | answer(item)).items() for item, row in pairs)
            sent = sum(unruly.shown.values()) - before
            print(f"{count:,} items, {run}: {own:,} have their own judgement, {sent:,} sent, ", end="")
            print(f"{seconds:.0f} CPU-s, largest process {peak:.0f} MiB", flush=True)


def watched(command, folder):
    peak, seconds = 0, {}
    process = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            for one in [process, *process.children(recursive=True)]:
                peak, seconds[one.pid] = max(peak, one.memory_info().rss), sum(one.cpu_times()[:2])
        time.sleep(0.2)
    return sum(seconds.values()), peak / 2**20


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--items", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--tokenizer", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        if options.tokenizer:
            model = stack.enter_context(LocalModel("135M"))
            prompts(lambda text: tokens(model, text), "tokens")
        else:
            prompts(len, "characters")
    for count in options.items:
        night(count)


if __name__ == "__main__":
    main()
