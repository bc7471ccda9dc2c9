"""The items that wait for a person, and people's verdicts. The command line and the web page both use this.

Both are keyed by what the model saw of the item, so a person's verdict outlives the rubric and the model.
"""

import heapq
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from lastgood.config.judge import verdict_in
from lastgood.errors import Refused, UsageError, suggest
from lastgood.jobs.judge.agreement import Agreement

if TYPE_CHECKING:
    from lastgood.storage.ledger.memos import Memos

Entry = dict[str, Any]

# Topics of the memos. An entry of WAITING has item, date, verdicts, judge, judgement and error. One of
# REVIEWED adds verdict, notes, by and at. NIGHTS has each published night's summary, by date.
WAITING, REVIEWED, NIGHTS = "judge_waiting", "judge_reviewed", "judge_nights"


def waiting(memos: "Memos", limit: int | None = None) -> list[Entry]:
    """Each with its `id`: the unjudged first, then from the least confident."""

    def doubt(entry: Entry) -> int:
        return int(entry["judgement"]["confidence"]) if entry["judgement"] else -1

    entries = ({"id": key, **entry} for key, entry in memos.items(WAITING))
    return sorted(entries, key=doubt) if limit is None else heapq.nsmallest(limit, entries, key=doubt)


def count_waiting(memos: "Memos") -> int:
    return memos.count(WAITING)


def record(memos: "Memos", item_id: str, verdict: str, by: str, notes: str = "") -> Entry:
    """Keep a person's verdict on an item that waits, or change an earlier one."""
    entry = memos.get(WAITING, item_id) or memos.get(REVIEWED, item_id)
    if entry is None:
        raise Refused(f"{memos.job} has no item {item_id!r} to review.")
    if (chosen := verdict_in(verdict, entry["verdicts"])) is None:
        known = ", ".join(entry["verdicts"])
        raise UsageError(f"The verdict must be one of: {known}.{suggest(verdict, entry['verdicts'])}")
    now = datetime.now(UTC).isoformat(timespec="seconds")
    review: Entry = entry | {"verdict": chosen, "notes": notes, "by": by, "at": now}
    memos.put(REVIEWED, {item_id: review})  # first: a crash between the two only asks again
    memos.forget(WAITING, [item_id])
    return {"id": item_id, **review}


def export(memos: "Memos") -> Iterator[Entry]:
    """The training set: each reviewed item, with the person's verdict and the model's."""
    for key, review in memos.items(REVIEWED):
        said = review["judgement"] or {}
        yield (
            {"id": key}
            | {name: review[name] for name in ("item", "verdict", "notes", "by", "at")}
            | {f"model_{name}": said.get(name) for name in ("verdict", "confidence", "reasoning")}
        )


def agreement(memos: "Memos", judge: str) -> Entry | None:
    """With people, over all nights, for the judgements of one rubric and model."""
    tally = Agreement()
    for _, review in memos.items(REVIEWED):
        if review["judge"] == judge and (said := review["judgement"]):
            tally.add(review["verdict"], said["verdict"], said["confidence"])
    return tally.figures()


def nights(memos: "Memos") -> list[Entry]:
    """Oldest first."""
    return [summary for _, summary in memos.items(NIGHTS)]
