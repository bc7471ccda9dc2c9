"""Whether a trouble is told, or folded into the last notice as a repeat. A pure decision."""

import re
from datetime import datetime, timedelta
from zlib import crc32

from msgspec import Struct, structs

from lastgood.storage.ledger.troubles import Kind, Trouble

# How long a repeat stays quiet. Under a day, so that a nightly failure is told every night.
_QUIET: dict[Kind, timedelta] = {
    "failed": timedelta(hours=20),
    "missed": timedelta(hours=20),
    "shelved": timedelta(hours=20),
    "preflight": timedelta(hours=20),
    "config": timedelta(minutes=10),
}
_VARIETY = 5  # ways in which one job can fail aloud in that time
_SETTLED = timedelta(hours=1)  # a job that recovers more often than _RECOVERIES in this time is flapping
_RECOVERIES = 2


class Occurrence(Struct, frozen=True):
    job: str  # empty for the project's own
    kind: Kind
    cause: str
    slot: datetime
    awaited: bool = False  # someone asked for the run from a chat, and hears of it even if it is a repeat


class Folded(Struct, frozen=True):
    trouble: Trouble  # to keep in the place of the one before
    quiet: bool


def fold(before: Trouble | None, new: Occurrence, now: datetime) -> Folded:
    likeness = _likeness(new)
    if before is None:
        told = {likeness: now.timestamp()}
        return Folded(Trouble(new.job, new.kind, 1, 0, now, new.slot, told), quiet=False)
    told = _told_lately(before, now)
    repeat = likeness in told or (new.kind == "failed" and len(told) >= _VARIETY)
    if not repeat:
        told[likeness] = now.timestamp()
    quiet = repeat and not new.awaited
    trouble = Trouble(
        job=new.job,
        kind=new.kind,
        times=before.times + 1,
        folded=before.folded + 1 if quiet else 0,
        since=before.since,
        slot=max(before.slot, new.slot),
        told=told,
    )
    return Folded(trouble, quiet)


def count_recovery(before: Trouble | None, job: str, now: datetime) -> Folded:
    if before is None or abs(now - before.since) >= _SETTLED:
        return Folded(Trouble(job, "recovered", 1, 0, now, now, {}), quiet=False)
    return Folded(structs.replace(before, times=before.times + 1), quiet=before.times >= _RECOVERIES)


def _told_lately(trouble: Trouble, now: datetime) -> dict[str, float]:
    seconds = _QUIET[trouble.kind].total_seconds()
    return {likeness: at for likeness, at in trouble.told.items() if abs(now.timestamp() - at) < seconds}


def _likeness(new: Occurrence) -> str:
    """The same for two failures that differ only in times, counts and ids."""
    if new.kind in ("missed", "shelved"):
        return new.kind
    words = re.findall(r"\w+", new.cause)
    if new.kind != "config":  # there, another line number is another fault
        words = [word for word in words if word.replace("_", "").isalpha()]
    return str(crc32(" ".join(words).encode()))
