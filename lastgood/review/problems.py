"""Whether a job is green. This one pure function decides, and every front end shows its answer."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct

from lastgood.series import Series
from lastgood.storage.ledger.gaps import UNMADE, Gap
from lastgood.storage.ledger.rows import RunRow
from lastgood.units import count

State = Literal[
    "stalled", "overdue", "held", "failed", "missed", "gap", "missing", "outdated", "blocked", "unreachable",
    "uncopied",
]  # fmt: skip
Damage = Literal["gone", "moved", "behind", "emptied", "invalid"]  # "moved", "behind": `output` has changed
_DAMAGE = {
    "gone": "{output} is gone",
    "moved": "nothing has been published at {output} yet",
    "behind": "{output} has an earlier night than the job's last",
    "emptied": "{output} has been emptied",
    "invalid": "something else wrote {output}, and it is not valid",
}
_LISTED = 5  # dates


class Facts(Struct, frozen=True):
    series: Series
    latest: RunRow | None = None
    held: RunRow | None = None
    gaps: Sequence[Gap] = ()  # oldest first
    stalled: str | None = None  # why a crashed run cannot be put in order yet
    overdue: datetime | None = None  # the slot that should have run by now
    output: str | None = None
    damage: Damage | None = None
    paused_upstream: str | None = None
    edited_upstream: str | None = None  # an edit that this job has not been rebuilt from yet
    unreachable: str | None = None  # why the store that has its output does not answer
    uncopied: str | None = None  # why the off-site copy lacks its last night


class Problem(Struct, frozen=True):
    state: State
    cause: str
    advice: str = ""


def problem(facts: Facts) -> Problem | None:
    """None means green: the right result is there, and no night is lacking."""
    return _of_runs(facts) or _of_output(facts) or _of_gaps(facts) or _of_upstreams(facts) or _of_copy(facts)


def of_members(job: str, tally: str, troubled: Sequence[tuple[str, Problem]]) -> Problem | None:
    """A `for_each` job is as bad as its first member that is not green. A failure comes before a hold."""
    if not troubled:
        return None
    member, first = min(troubled, key=lambda pair: pair[1].state == "held")
    more = f" (and {len(troubled) - 1:,} more)" if len(troubled) > 1 else ""
    return Problem(
        first.state, f"{tally}; {member}{more}: {first.cause}", f"Each member: lastgood status {job}"
    )


def _of_runs(facts: Facts) -> Problem | None:
    run = facts.latest
    if facts.stalled:
        return Problem("stalled", facts.stalled)
    if facts.overdue:
        behind = f", as run {run.id} is still going" if run and run.status == "running" else ""
        return Problem("overdue", f"the slot of {facts.overdue:%Y-%m-%d %H:%M} has not run{behind}")
    if run and run.status in ("failed", "missed") and any(gap.slot == run.slot for gap in facts.gaps):
        if run.error:
            return Problem(run.status, run.error.message, run.note or "")
        return Problem(run.status, run.note or "", _fill_or_dismiss(facts.series))
    if facts.held:
        return Problem("held", facts.held.note or "")
    return None


def _of_output(facts: Facts) -> Problem | None:
    if facts.unreachable:
        return Problem("unreachable", f"its output cannot be checked: {facts.unreachable}")
    if facts.damage is None:
        return None
    advice = f"To put it back: lastgood restore {facts.series}"
    if facts.damage in ("moved", "behind"):
        advice = f"To make it: lastgood run {facts.series}"
    elif facts.damage == "gone":
        advice += f". If it was meant to go: lastgood dismiss {facts.series}"
    return Problem("missing", _DAMAGE[facts.damage].format(output=facts.output), advice)


def _of_gaps(facts: Facts) -> Problem | None:
    if not facts.gaps:
        return None
    newest, series = facts.gaps[-1], facts.series
    dates = [str(day) for day in sorted({gap.date for gap in facts.gaps})]
    listed = ", ".join(dates[-_LISTED:])
    if len(dates) > _LISTED:
        listed = f"{count(len(dates), 'date')}, the last being {listed}"
    if newest.kind in UNMADE:
        return Problem("gap", f"there is no result for {listed}: {newest.why}", _fill_or_dismiss(series))
    if newest.kind == "proposal":
        return Problem(
            "failed", f"a proposal failed: {newest.why}", f"To accept that: lastgood dismiss {series}"
        )
    advice = f"To run it again: lastgood run {series} --date {newest.date}. Or: lastgood dismiss {series}"
    return Problem("outdated", f"{listed}: {newest.why}", advice)


def _of_upstreams(facts: Facts) -> Problem | None:
    if upstream := facts.paused_upstream:
        advice = f"lastgood resume {upstream}, or pause this job too: lastgood pause {facts.series}"
        return Problem("blocked", f"its slots are skipped, as {upstream} is paused", advice)
    if upstream := facts.edited_upstream:
        advice = f"The daemon sees to that, and so does: lastgood run {facts.series}"
        return Problem("outdated", f"the output of {upstream} was edited after this job ran", advice)
    return None


def _of_copy(facts: Facts) -> Problem | None:
    if not facts.uncopied:
        return None
    advice = "The daemon tries again, and so does: lastgood run --queued"
    return Problem("uncopied", f"the off-site copy is behind: {facts.uncopied}", advice)


def _fill_or_dismiss(series: Series) -> str:
    return f"To fill the gap: lastgood run --failed. To accept it: lastgood dismiss {series}"
