"""The items that wait for a person, and people's verdicts. The command line and the web page both use this.

Both are keyed by what the model saw of the item, so a person's verdict outlives the rubric and the model.
"""

import heapq
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from types import EllipsisType
from typing import TYPE_CHECKING, Any

from lastgood.config.judge import Rubric, verdict_in
from lastgood.errors import Refused, UsageError, suggest
from lastgood.jobs.judge.agreement import Agreement
from lastgood.jobs.judge.legible import Field, field_of
from lastgood.storage.ledger import memos as stored

if TYPE_CHECKING:
    from lastgood.storage.ledger.connection import Transaction
    from lastgood.storage.ledger.memos import Memos

Entry = dict[str, Any]

# Topics of the memos. An entry of WAITING has item, date, verdicts, judge, judgement and error. One of
# REVIEWED adds verdict, notes, by and at. NIGHTS has each published night's summary, by date.
WAITING, REVIEWED, NIGHTS = "judge_waiting", "judge_reviewed", "judge_nights"


class AlreadyJudged(Refused):
    """The item's verdict is no longer the one that the person saw. `review` is the one that stands."""

    def __init__(self, review: Entry) -> None:
        note = f" ({review['notes']})" if review["notes"] else ""
        super().__init__(
            f"Not kept: {review['by']} has judged this item meanwhile, as {review['verdict']}{note}."
        )
        self.review = review


@dataclass(frozen=True)
class Question:
    """What the judge was asked, and so what a person is."""

    task: str  # may be empty
    criteria: tuple[str, ...]


def question(rubric: Rubric) -> Question:
    criteria = (rubric.criteria,) if isinstance(rubric.criteria, str) else rubric.criteria
    return Question(rubric.task.strip(), tuple(criterion.strip() for criterion in criteria))


def fields(entry: Entry) -> list[Field]:
    """The whole item of a waiting or a reviewed entry, to be read by a person."""
    return [field_of(name, value) for name, value in entry["item"].items()]


def waiting(memos: "Memos", limit: int | None = None) -> list[Entry]:
    """Each with its `id`: the unjudged first, then from the least confident."""

    def doubt(entry: Entry) -> int:
        return int(entry["judgement"]["confidence"]) if entry["judgement"] else -1

    entries = ({"id": key, **entry} for key, entry in memos.items(WAITING))
    return sorted(entries, key=doubt) if limit is None else heapq.nsmallest(limit, entries, key=doubt)


def count_waiting(memos: "Memos") -> int:
    return memos.count(WAITING)


def given(memos: "Memos", limit: int | None = None) -> list[Entry]:
    """People's verdicts, each with its `id`, newest first."""
    entries = ({"id": key, **entry} for key, entry in memos.items(REVIEWED))
    if limit is None:
        limit = count_given(memos)
    return heapq.nlargest(limit, entries, key=lambda entry: entry["at"])


def count_given(memos: "Memos") -> int:
    return memos.count(REVIEWED)


def record(
    memos: "Memos",
    item_id: str,
    verdict: str,
    by: str,
    notes: str | None = None,
    *,
    seen: str | EllipsisType | None = ...,
) -> Entry:
    """Keep a person's verdict on an item that waits, or change an earlier one, whose note stays by default.

    `seen` is the person's verdict that was on show, or None for an item that waited. If it is stated and
    another stands by now, this raises AlreadyJudged and changes nothing.
    """
    now = datetime.now(UTC).isoformat(timespec="microseconds")

    def change(db: "Transaction") -> Entry:
        earlier: Entry | None = stored.get(db, memos.job, REVIEWED, item_id)
        entry: Entry | None = stored.get(db, memos.job, WAITING, item_id) or earlier
        if entry is None:
            raise Refused(f"{memos.job} has no item {item_id!r} to review.")
        review = entry | {"verdict": _chosen(verdict, entry), "notes": notes or "", "by": by, "at": now}
        # A verdict that is no longer among the choices was an answer to another question.
        if earlier and earlier["verdict"] in entry["verdicts"]:
            repeated = earlier["at"] == now  # this very change, begun again after an outage
            if seen not in (..., earlier["verdict"]) and not repeated:
                raise AlreadyJudged({"id": item_id, **earlier})
            if notes is None:
                review["notes"] = earlier["notes"]
        stored.put(db, memos.job, REVIEWED, {item_id: review})
        stored.forget(db, memos.job, WAITING, item_id)
        return {"id": item_id, **review}

    return memos.ledger.transact(change)


def _chosen(verdict: str, entry: Entry) -> str:
    if (chosen := verdict_in(verdict, entry["verdicts"])) is None:
        known = ", ".join(entry["verdicts"])
        raise UsageError(f"The verdict must be one of: {known}.{suggest(verdict, entry['verdicts'])}")
    return chosen


def rejudge(memos: "Memos", entries: Mapping[str, Entry]) -> None:
    """Put the model's new judgements beside people's verdicts, which may be changing at this moment."""

    def change(db: "Transaction") -> None:
        merged = {key: stored.get(db, memos.job, REVIEWED, key) | entry for key, entry in entries.items()}
        stored.put(db, memos.job, REVIEWED, merged)

    memos.ledger.transact(change)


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
    """How well the judge with this fingerprint has agreed with people, over all nights."""
    tally = Agreement()
    for _, review in memos.items(REVIEWED):
        if review["judge"] == judge and (said := review["judgement"]):
            tally.add(review["verdict"], said["verdict"], said["confidence"])
    return tally.figures()


def nights(memos: "Memos") -> list[Entry]:
    """Oldest first."""
    return [summary for _, summary in memos.items(NIGHTS)]
