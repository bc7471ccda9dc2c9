"""Times, amounts and log lines as the page words them: the templates' filters."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from markupsafe import Markup, escape

from lastgood.logs import Event
from lastgood.review import logsearch
from lastgood.review.runs import cause, shown_status
from lastgood.runner import advice
from lastgood.storage.ledger.rows import RunRow, StandingRow
from lastgood.units import count, show_duration, show_size
from lastgood.web.pages import project, shown


def moment(at: datetime | None) -> str:
    """The whole page keeps the project's time."""
    if at is None:
        return ""
    current = project()
    zone = current.config.zone()
    at, today = at.astimezone(zone), current.now().astimezone(zone).date()
    day = {0: "today", -1: "yesterday", 1: "tomorrow"}.get((at.date() - today).days)
    day = day or f"{at.day} {at:%b}" + f" {at.year}" * (abs((at.date() - today).days) > 180)
    return f"{day} {at:%H:%M}"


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


def what_stands(failed: RunRow, stands: StandingRow | None) -> str:
    """What a failure has left at the destination, unless something has been published since."""
    if not stands or not failed.finished_at or stands.since > failed.finished_at:
        return ""
    return shown(advice.what_stands(project(), failed.series))


def line(event: Event, sought: str = "") -> tuple[Markup, Markup]:
    """An event's text and its fields, with what was searched for marked."""

    def marked(text: str) -> Markup:
        pieces = re.split(f"({re.escape(sought)})", text, flags=re.IGNORECASE) if sought else [text]
        return Markup().join(
            Markup("<mark>%s</mark>") % x if n % 2 else escape(x) for n, x in enumerate(pieces)
        )

    text, fields = logsearch.parts(event)
    return marked(shown(text)), marked(shown(fields)) if fields else Markup()


FILTERS: dict[str, Callable[..., Any]] = {
    "moment": moment,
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
