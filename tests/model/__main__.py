"""Hold lastgood to the model. It exits 1 if they disagree; with --without, if they never do."""

import argparse
import itertools
import sys

from tests.model import fixes, sequences


def parse():
    parser = argparse.ArgumentParser(prog="python -m tests.model", description=__doc__)
    parser.add_argument("--sequences", type=int, default=500)
    parser.add_argument("--steps", type=int, default=8, help="in each sequence")
    parser.add_argument("--seed", type=int, default=0, help="of the first sequence; the rest count up")
    parser.add_argument("--faults", type=int, default=1, help="stop after so many")
    parser.add_argument("--shrink", action="store_true", help="show only the steps that a fault needs")
    parser.add_argument("--only", nargs="+", default=[], metavar="KEY=VALUE", help="such as mode=append")
    parser.add_argument(
        "--without", nargs="*", choices=fixes.FIXES, help="take out each of these fixes in turn, or all"
    )
    given = parser.parse_args()
    if not any(_suits(seed, given.only) for seed in range(50_000)):
        parser.error(f"no setup is like that. Here is one: {sequences.setup_of(0)}")
    return given


def explore(given):
    seeds = (seed for seed in itertools.count(given.seed) if _suits(seed, given.only))
    done = faults = 0
    for seed in itertools.islice(seeds, given.sequences):
        done += 1
        if found := sequences.check(seed, given.steps):
            faults += 1
            print(f"seed {seed}: {sequences.shrink(found) if given.shrink else found}\n", flush=True)
        if faults == given.faults:
            break
        if done % 50 == 0:
            print(f"{done} so far", file=sys.stderr)
    print(f"{done} sequences of {given.steps} steps, of which {faults} failed")
    return faults > 0


def take_out(given):
    arguments = [f"--{name}={getattr(given, name)}" for name in ("sequences", "steps", "seed")]
    missed = []
    for name in given.without or fixes.FIXES:
        done = fixes.run_without(name, *arguments, *["--shrink"] * given.shrink)
        print(f"Without {name}:\n{done.stdout or done.stderr}", flush=True)
        if not done.stdout.startswith("seed "):
            missed.append(name)
    print(f"Not found: {', '.join(missed) or 'none'}")
    return bool(missed)


def _suits(seed, only):
    return set(only) <= {f"{key}={value}" for key, value in vars(sequences.setup_of(seed)).items()}


if __name__ == "__main__":
    given = parse()
    sys.exit(explore(given) if given.without is None else take_out(given))
