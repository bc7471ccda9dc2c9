"""A run: its attempts and waits, its SQL and its log; cancel and rerun."""

import re
from typing import Any

from flask import Blueprint, request, url_for
from flask.typing import ResponseReturnValue

from lastgood.logs import Event
from lastgood.review import logsearch, trends
from lastgood.review.logsearch import Filter, Page, Place
from lastgood.runner import control, review, versions
from lastgood.runner.queue import enqueue
from lastgood.runner.queue.background import ensure_runner
from lastgood.runner.queue.survey import survey
from lastgood.runner.recover import recover
from lastgood.storage.ledger.connection import Record
from lastgood.web import charts, decisions
from lastgood.web.pages import done, project, render, require_runner

views = Blueprint("runs", __name__, url_prefix="/runs/<int:run>")
MOVING = ("queued", "running", "waiting")
_STEPS = Filter(names=("sql_attempt", "request_retry"))


@views.get("")
def page(run: int) -> bytes:
    stalled, found = recover(project()), project().run(run)
    attempts = review.attempts_of(project(), run)
    logs = logsearch.files(project(), found)
    steps = logsearch.page(logs, _STEPS).events
    decision = next((one for one in decisions.waiting() if one.run == run), None)
    return render(
        "run.html",
        run=found,
        known=found.job in project().config.jobs,
        stalled=stalled.get(found.job) if found.status == "running" else None,
        moving=found.status in MOVING,
        unattended=found.status in ("queued", "waiting") and not (found.owner or project().daemons()),
        cluster=project().config.cluster is not None,
        phase=_phase(found),
        attempts=attempts,
        timeline=charts.timeline(attempts, project().now()),
        retries=_by_attempt(steps, "request_retry"),
        sql=_by_attempt(steps, "sql_attempt"),
        rejected={one.number for one in attempts if one.rejected and _kept(one.rejected)},
        usage=review.usage(project(), [run]).get(run),
        version=versions.get(project(), found.version),
        standing=versions.newest_standing(project(), found.job),
        others=trends.same_slot(project(), found),
        case=decision and decisions.case(decision),
        has_log=bool(logs),
        **_log(found),
    )


@views.get("/tail")
def tail(run: int) -> ResponseReturnValue:
    """What has been logged after a place. The page polls this, so that no thread is tied up by a viewer."""
    recover(project())
    found = project().run(run)
    log = _log(found)
    if more := log["log"].later:
        log = _log(found, from_end=True)
    html = render("lines.html", **log).decode()
    return {"phase": _phase(found), "after": str(log["log"].end), "more": more, "html": html}


@views.post("/cancel")
def cancel(run: int) -> ResponseReturnValue:
    control.cancel(project(), run)
    survey(project(), None)  # its dependants are skipped now, even with no daemon up
    stopping = project().run(run).status == "running"
    return done(f"Run {run} has been told to stop." if stopping else f"Run {run} is cancelled.")


@views.post("/rerun")
def rerun(run: int) -> ResponseReturnValue:
    require_runner()
    return started(enqueue.rerun(project(), run))


def started(queued: enqueue.Queued) -> ResponseReturnValue:
    if not queued.runs:
        return done(" ".join(queued.remarks) or "There was nothing to run.", kind="bad")
    ensure_runner(project())
    first, *rest = queued.runs
    chain = f", and {len(rest)} more for the jobs that come after it" if rest else ""
    return done(
        " ".join([f"Run {first} was queued{chain}.", *queued.remarks]), url_for("runs.page", run=first)
    )


def _phase(run: Record) -> str:
    """When this changes, the page is out of date."""
    return f"{review.shown_status(run, project().now())}.{run.attempts}"


def _kept(path: str) -> bool:
    return (project().config.state / path).exists()


def _by_attempt(events: list[Event], name: str) -> dict[int, list[Event]]:
    found: dict[int, list[Event]] = {}
    for event in events:
        if event["event"] == name and "stream" not in event:  # not a line that the job printed
            found.setdefault(event.get("attempt", 0), []).append(event)
    return found


def _log(run: Record, from_end: bool = False) -> dict[str, Any]:
    asked = request.args
    level = asked.get("level", "") if asked.get("level") in (*logsearch.LEVELS, "stderr") else "debug"
    wanted, attempt = Filter(asked.get("q", "").strip()[:200], level), asked.get("attempt", type=int)
    given = re.fullmatch(r"([0-9]{1,9})\.([0-9]{1,15})", asked.get("after") or asked.get("before") or "")
    given = None if from_end else given
    place, forwards = given and Place(*map(int, given.groups())), bool(given and asked.get("after"))
    log: Page = logsearch.page(logsearch.files(project(), run, attempt), wanted, place, forwards)
    chosen = {"q": wanted.text or None, "level": None if level == "debug" else level, "attempt": attempt}
    return {"log": log, "chosen": chosen, "forwards": forwards}
