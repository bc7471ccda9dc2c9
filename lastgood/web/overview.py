"""The first page: what needs attention, then every job by its last 30 nights."""

from dataclasses import dataclass
from datetime import timedelta

from flask import Blueprint, g, request

from lastgood.review import health, nights, waits
from lastgood.review.health import JobStatus
from lastgood.series import Series
from lastgood.web import decisions, reviews, words
from lastgood.web.pages import project, render

views = Blueprint("overview", __name__)
_URGENCY = ("stalled", "failed", "held", "overdue", "missed")


@dataclass(frozen=True)
class Row:
    status: JobStatus
    state: str  # a key of MARKS
    gone: bool  # its output is no longer at the destination

    @property
    def series(self) -> Series:
        return Series(self.status.job)

    @property
    def urgency(self) -> int:
        return _URGENCY.index(self.state) if self.state in _URGENCY else len(_URGENCY)


def row(status: JobStatus) -> Row:
    state = status.state(project().now())
    gone = bool(status.standing and not project().config.path(status.standing.output).exists())
    if status.latest and state == "succeeded":
        state = words.state(status.latest)
    return Row(status, state, gone)


@views.get("/")
def page() -> bytes:
    rows = sorted(map(row, health.status(project())), key=lambda one: one.urgency)
    troubled = [one for one in rows if one.status.needs_attention]
    # A job that runs often can fail all night and be fine, or under way, just now.
    earlier = nights.unmended(project(), project().now() - timedelta(days=1))
    failing = {one.status.job for one in troubled if one.state == "failed"}
    waiting = decisions.waiting()
    held = {one.status.latest.id for one in troubled if one.status.latest and one.state == "held"}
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
        tally={job: number for job, (number, _) in earlier.items()},
        earlier=sorted((earlier[job] for job in sorted(earlier.keys() - failing)), key=lambda one: -one[0]),
        decision_of={one.run: one for one in waiting},
        other_decisions=[one for one in waiting if one.run not in held],
        queues=reviews.queues(),
        nights=days,
        outcomes=outcomes,
        seen=set().union(*outcomes.values()),
        sought=sought,
        under_way=waits.under_way(project(), queued=0),
    )
