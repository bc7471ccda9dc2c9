"""A run: its attempts and waits, its SQL and its log; cancel and rerun."""

import re
from dataclasses import dataclass
from typing import Any

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue

from lastgood import operations
from lastgood.logs import Event
from lastgood.review import logsearch, waits
from lastgood.review.logs import Log, Place, files, is_full
from lastgood.review.logsearch import Filter
from lastgood.review.runs import shown_status, usage
from lastgood.runner import lead
from lastgood.runner.queue.enqueue import Queued
from lastgood.runner.recover import recover
from lastgood.storage.ledger import listings, standing, versions
from lastgood.storage.ledger.attempts import of as attempts_of
from lastgood.storage.ledger.rows import MOVING, RunRow
from lastgood.web import charts, decisions
from lastgood.web.background import ensure_runner
from lastgood.web.pages import done, project, render, require_runner

views = Blueprint("runs", __name__, url_prefix="/runs/<int:run>")
_STEPS = Filter(names=("sql_attempt", "request_retry"))
_MEMBERS = 40


@dataclass(frozen=True)
class _LogRequest:
    """Which lines of a run's log are asked for. With no place, the last ones."""

    filter: Filter
    attempt: int | None
    place: Place | None = None
    forwards: bool = False

    @property
    def chosen(self) -> dict[str, Any]:
        """The arguments that a link needs to keep this choice."""
        level = None if self.filter.level == "debug" else self.filter.level
        return {"q": self.filter.text or None, "level": level, "attempt": self.attempt}


@views.get("")
def page(run: int) -> ResponseReturnValue:
    stalled, found = recover(project()), project().run(run)
    members = _members(found)
    if "follow" in request.args and len(found.options.only) == len(members) == 1:
        return redirect(url_for(".page", run=members[0].id))  # what was asked for is this member's run
    attempts = attempts_of(project().ledger, [run])
    logs = files(project(), found)
    steps = logsearch.page(logs, _STEPS).events
    decision = next((one for one in decisions.waiting() if one.run == run), None)
    asked = _log_request()
    return render(
        "run.html",
        run=found,
        members=members[:_MEMBERS],
        unlisted=len(members[_MEMBERS:]),
        stalled=stalled.get(found.series) if found.status == "running" else None,
        moving=found.status in MOVING,
        unattended=found.status == "waiting" and not (found.owner or project().daemons()),
        cluster=project().config.cluster is not None,
        phase=_phase(found),
        attempts=attempts,
        timeline=charts.timeline(attempts, project().now()),
        retries=_by_attempt(steps, "request_retry"),
        sql=_by_attempt(steps, "sql_attempt"),
        rejected={one.number for one in attempts if one.rejected and _kept(one.rejected)},
        usage=usage(project(), [run]).get(run),
        version=versions.get(project().ledger, found.version),
        standing=standing.newest(project().ledger, found.series),
        others=listings.same_slot(project().ledger, found),
        case=decision and decisions.case(decision),
        has_log=bool(logs),
        full=is_full(project(), found),
        log=logsearch.page(files(project(), found, asked.attempt), asked.filter, asked.place, asked.forwards),
        chosen=asked.chosen,
        forwards=asked.forwards,
    )


@views.get("/tail")
def tail(run: int) -> ResponseReturnValue:
    """What has been logged after a place. The page polls this, so that no thread is tied up by a viewer."""
    recover(project())
    found, asked = project().run(run), _log_request()
    logs = files(project(), found, asked.attempt)
    shown = logsearch.page(logs, asked.filter, asked.place, asked.forwards)
    html = render("lines.html", log=shown, chosen=asked.chosen)
    # Far behind, it jumps to the end and says so: nobody can read as fast as that job prints.
    if shown.later and (last := logsearch.page(logs, asked.filter)).start > shown.end:
        gap = Log(logs).count(shown.end, last.start)
        link = url_for(".page", run=run, after=str(shown.end), _anchor="log", **asked.chosen)
        html += render("lines.html", log=last, chosen=asked.chosen, gap=gap, link=link)
        shown = last
    return {
        "phase": _phase(found),
        "after": str(shown.end),
        "full": is_full(project(), found),
        "html": html.decode(),
    }


@views.post("/cancel")
def cancel(run: int) -> ResponseReturnValue:
    stopping = operations.cancel(project(), run).status == "running"
    return done(f"Run {run} has been told to stop." if stopping else f"Run {run} is cancelled.")


@views.post("/rerun")
def rerun(run: int) -> ResponseReturnValue:
    require_runner()
    return started(operations.rerun(project(), run))


def started(queued: Queued) -> ResponseReturnValue:
    if not queued.runs:
        return done(" ".join(queued.left_out) or "There was nothing to run.", kind="bad")
    ensure_runner(project())
    first, *rest = queued.runs
    more = f", and {len(rest):,} more behind it" if rest else ""
    said = " ".join([f"Run {first} was queued{more}.", *queued.left_out])
    follow = 1 if project().run(first).options.only else None  # on to the member's run, once there is one
    return done(said, url_for("runs.page", run=first, follow=follow))


def _members(run: RunRow) -> list[RunRow]:
    """The runs that the run of a `for_each` job leads. Those that have not succeeded come first."""
    found = list(lead.standing_of(project().ledger, run).values())
    if run.options.only and run.attempts and run.status != "running":
        found = [listings.queued_by(project().ledger, run, key) for key in run.options.only]
    return sorted(filter(None, found), key=lambda member: member.status == "succeeded")


def _phase(run: RunRow) -> str:
    """When this changes, the page is out of date."""
    wait = waits.of(project(), run)
    waits_for = wait and (wait.cause, wait.on and wait.on.id, wait.lacking)
    return f"{shown_status(run, project().now())}.{run.attempts}.{waits_for}"


def _kept(path: str) -> bool:
    return (project().config.state / path).exists()


def _by_attempt(events: list[Event], name: str) -> dict[int, list[Event]]:
    found: dict[int, list[Event]] = {}
    for event in events:
        if event["event"] == name and "stream" not in event:  # not a line that the job printed
            found.setdefault(event.get("attempt", 0), []).append(event)
    return found


def _log_request() -> _LogRequest:
    """What cannot be read in the address counts as not given."""
    given = request.args
    level = given.get("level", "")
    if level not in (*logsearch.LEVELS, "stderr"):
        level = "debug"
    wanted, attempt = Filter(given.get("q", "").strip()[:200], level), given.get("attempt", type=int)
    place = re.fullmatch(r"([0-9]{1,9})\.([0-9]{1,15})", given.get("after") or given.get("before") or "")
    if place is None:
        return _LogRequest(wanted, attempt)
    return _LogRequest(wanted, attempt, Place(int(place[1]), int(place[2])), bool(given.get("after")))
