"""The first page: what needs attention, then every job by its last 30 nights."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from flask import Blueprint, g, request

from lastgood.review import gaps, health, waits
from lastgood.review.health import JobStatus
from lastgood.series import Series, named
from lastgood.storage.ledger.gaps import Gap
from lastgood.web import decisions, reviews, words
from lastgood.web.pages import project, render

views = Blueprint("overview", __name__)
_CHARTED = 3  # held jobs


@dataclass(frozen=True)
class Row:
    """The answer of health.py, with what a template needs to offer its remedies."""

    status: JobStatus
    state: str  # a key of MARKS

    @cached_property
    def series(self) -> Series:
        return named(self.status.job)

    @cached_property
    def gaps(self) -> list[Gap]:
        return gaps.of(self.status)

    @property
    def unsaid_gaps(self) -> str:
        return gaps.dates(self.gaps) if gaps.unsaid(self.status) else ""

    @property
    def gaps_mark(self) -> str:
        return gaps.mark(self.gaps)

    @property
    def has_troubled_members(self) -> bool:
        return any(member.problem for member in self.status.members)

    @property
    def is_about_latest(self) -> bool:
        """Whether the page of its latest run explains its problem."""
        run = self.status.latest
        return run is not None and not run.options.members and self.state in (run.status, "stalled")

    @property
    def urgency(self) -> tuple[bool, bool]:
        """Those with a problem come first, and of them those that are marked red."""
        return not self.status.problem, self.state not in ("stalled", "failed", "missing")


def row(status: JobStatus) -> Row:
    state = status.state(project().now())
    if status.latest and state == "succeeded":
        state = words.state(status.latest)
    elif state in ("failed", "missed") and not status.problem:
        state = "dismissed"
    return Row(status, state)


def rows_of(found: Iterable[JobStatus]) -> list[Row]:
    return sorted(map(row, found), key=lambda one: one.urgency)


@views.get("/")
def page() -> bytes:
    rows = rows_of(health.status(project()))
    troubled = [one for one in rows if one.status.needs_attention]
    waiting = decisions.waiting()
    held = {one.status.latest.id for one in troubled if one.status.latest and one.state == "held"}
    asked = [one for one in waiting if one.run in held]
    sought = request.args.get("q", "").strip()
    listed = [one for one in rows if sought.lower() in one.status.job.lower()]
    days = g.grid.nights()
    outcomes = g.grid.rows([one.status.job for one in listed], days)
    return render(
        "overview.html",
        daemon=bool(project().daemons()),
        rows=rows,
        listed=listed,
        troubled=troubled,
        decision_of={one.run: one for one in waiting},
        evidence={one.run: decisions.evidence(one) for one in asked[:_CHARTED]},
        other_decisions=[one for one in waiting if one.run not in held],
        queues=reviews.queues(),
        nights=days,
        outcomes=outcomes,
        seen=set().union(*outcomes.values()),
        sought=sought,
        under_way=waits.under_way(project(), queued=0),
    )
