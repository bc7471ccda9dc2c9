"""Times, amounts and log lines as the page words them: the templates' filters."""

import re
import shlex
from collections.abc import Callable
from datetime import date, datetime
from typing import Any

from markupsafe import Markup, escape

from lastgood.logs import Event
from lastgood.review import logsearch
from lastgood.review.diff import pairs
from lastgood.review.runs import cause, shown_status
from lastgood.runner import advice
from lastgood.storage.ledger.rows import AttemptRow, RunRow, StandingRow, Version
from lastgood.units import count, show_duration, show_size
from lastgood.web.pages import project, shown


def moment(at: datetime | None) -> str:
    """The whole page keeps the project's time."""
    if at is None:
        return ""
    current = project()
    zone = current.config.zone()
    at, today = at.astimezone(zone), current.now().astimezone(zone).date()
    near = {0: "today", -1: "yesterday", 1: "tomorrow"}.get((at.date() - today).days)
    return f"{near or day(at.date())} {at:%H:%M}"


def day(of: date) -> str:
    today = project().now().astimezone(project().config.zone()).date()
    if abs((of - today).days) > 180:
        return f"{of.day} {of:%b} {of.year}"
    return f"{of.day} {of:%b}"


def night(run: RunRow) -> str:
    """The date that a run is for. Its slot's time goes with it, unless that is on another day."""
    slot = run.slot.astimezone(project().config.zone())
    return f"{day(run.date)} {slot:%H:%M}" if slot.date() == run.date else day(run.date)


def version_night(version: Version) -> str:
    if version.origin == "found":
        return f"found {moment(version.created_at)}"
    return day(pairs.night(project(), version))


def ago(at: datetime) -> str:
    seconds = (project().now() - at).total_seconds()
    if seconds < 60:
        return "just now"
    return f"{seconds // 60:.0f} min ago" if seconds < 300 else f"{show_duration(seconds)} ago"


def clock(stamp: object) -> str:
    """Of a datetime, or of a log event's time, which a job may have set to anything."""
    try:
        return f"{datetime.fromisoformat(str(stamp)).astimezone(project().config.zone()):%H:%M:%S}"
    except (ValueError, OverflowError):
        return ""


def state(run: RunRow) -> str:
    """A run's mark: its status, with a success after retries told apart."""
    if run.status == "succeeded":
        return "retried" if run.attempts > 1 else "fine"
    return shown_status(run, project().now())


def attempt_state(attempt: AttemptRow) -> str:
    if not attempt.finished_at:
        return "running"
    if not attempt.error:
        return "fine"
    return "cancelled" if attempt.error.reason == "cancelled" else "failed"


def breakable(name: str) -> Markup:
    """A long name wraps after an underscore, rather than in the middle of a word."""
    return escape(name).replace("_", Markup("_<wbr>"))


def ticked(text: str) -> Markup:
    """Text with what stands between backticks as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def what_stands(failed: RunRow, stands: StandingRow | None) -> str:
    """What a failure has left at the destination, unless something has been published since."""
    if not stands or not failed.finished_at or stands.since > failed.finished_at:
        return ""
    return shown(advice.what_stands(project(), failed.series))


def line(event: Event, sought: str = "") -> tuple[Markup, Markup]:
    """An event's text and its fields, with what was searched for marked."""
    text, fields = logsearch.parts(event)
    return _marked(text, sought), _marked(fields, sought)


def _marked(text: str, sought: str) -> Markup:
    if not text:
        return Markup()
    if not sought:
        return escape(shown(text))
    pieces = re.split(f"({re.escape(sought)})", shown(text), flags=re.IGNORECASE)
    pieces[1::2] = [Markup("<mark>%s</mark>") % match for match in pieces[1::2]]
    return Markup().join(pieces)  # which escapes the others


FILTERS: dict[str, Callable[..., Any]] = {
    "moment": moment,
    "day": day,
    "night": night,
    "version_night": version_night,
    "attempt_state": attempt_state,
    "breakable": breakable,
    "ticked": ticked,
    "quoted": shlex.quote,
    "ago": ago,
    "clock": clock,
    "state": state,
    "line": line,
    "what_stands": what_stands,
    "cause": cause,
    "counted": count,
    "duration": show_duration,
    "size": show_size,
    "number": "{:,}".format,
    "spaced": lambda word: str(word).replace("_", " "),
}
