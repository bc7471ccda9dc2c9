"""How many damaged and how many ordinary nights the comparison with history stops, on real feeds.

    python -m benchmarks.nights FOLDER [--trials N] [--verbose] [--cache FOLDER] [FEED ...]

FOLDER has a NAME.tar.xz for each feed, known.json, and feeds.py, which reads a feed and damages its nights.
A held night is approved unless it is known to be broken.
"""

import argparse
import json
import runpy
import tempfile
from collections import Counter
from datetime import UTC, date, datetime, time
from pathlib import Path

import msgspec

from lastgood.resilience.history.findings import NIGHTS, findings
from lastgood.resilience.history.profile import profile
from lastgood.resilience.history.structs import Night, Profile, Rules

Feed = list[tuple[date, Profile, dict[str, Profile]]]  # each night as it was, and with each fault


def profiled(bundle, feeds, trials, scratch):
    def of(data, suffix):
        (file := scratch / f"feed{suffix}").write_bytes(data)
        return profile(file, Rules())

    name, nights = bundle.name.split(".")[0], feeds["nights"](bundle)
    chosen = feeds["trial_nights"](name, len(nights), trials)
    for n, (day, suffix, data) in enumerate(nights):
        history = [night[2] for night in nights[:n]]
        faults = feeds["damaged"](history, data, suffix, name + day) if n in chosen else {}
        yield (
            date.fromisoformat(day),
            of(data, suffix),
            {kind: of(bad, suffix) for kind, bad in faults.items()},
        )


def play(feed, known):
    """The date, the kind of night, and its findings."""
    accepted = []
    for day, real, faults in feed:
        slot, kind = datetime.combine(day, time(2), UTC), known.get(str(day), "ordinary")
        for fault, damaged in faults.items() if kind == "ordinary" else ():
            yield day, fault, findings(Night(day, slot, damaged), accepted[-NIGHTS:], Rules())
        found = findings(Night(day, slot, real), accepted[-NIGHTS:], Rules())
        yield day, kind, found
        if not (found and kind == "broken"):
            accepted.append(Night(day, slot, real, approved=bool(found)))


def main(folder, names, trials, verbose, cache):
    feeds = runpy.run_path(str(folder / "feeds.py"))
    known = json.loads((folder / "known.json").read_text())
    groups = {kind: kind for kind in ("ordinary", "broken", "changed")} | dict.fromkeys(
        feeds["SUBTLE"], "subtle"
    )
    stopped, total = Counter(), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for name in names or sorted(bundle.name.split(".")[0] for bundle in folder.glob("*.tar.xz")):
            kept = Path(cache or scratch, f"{name}-{trials}.json")
            if not kept.exists():
                feed = list(profiled(folder / f"{name}.tar.xz", feeds, trials, Path(scratch)))
                kept.write_bytes(msgspec.json.encode(feed))
            for day, kind, found in play(
                msgspec.json.decode(kept.read_bytes(), type=Feed), known.get(name, {})
            ):
                group = groups.get(kind, "gross")
                stopped[group] += bool(found)
                total[group] += 1
                if verbose and bool(found) == (kind == "ordinary"):
                    print(name, day, kind, "; ".join(one.message for one in found[:3]) or "published")
    for group in ("gross", "subtle", "broken", "ordinary"):
        share = stopped[group] / max(total[group], 1)
        print(f"{group}: stopped {stopped[group]} of {total[group]} ({share:.1%})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--trials", type=int, default=3, help="nights of each feed on which faults are tried")
    parser.add_argument("--verbose", action="store_true", help="list each miss and each false alarm")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the profiles between runs")
    main(**vars(parser.parse_intermixed_args()))
