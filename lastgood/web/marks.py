"""The mark of each outcome, and a job's strip of nights. style.css gives each a shape as well as a colour."""

from collections.abc import Sequence
from datetime import date
from functools import cache, lru_cache

from markupsafe import Markup, escape

# State -> its class, and its words.
MARKS = {
    "fine": ("fine", "fine"),
    "retried": ("retried", "fine after retries"),
    "failed": ("failed", "failed"),
    "partly failed": ("failed partly", "partly failed"),
    "held": ("held", "held"),
    "missed": ("missed", "missed"),
    "partly missed": ("missed partly", "partly missed"),
    "running": ("running", "running"),
    "waiting": ("waiting", "waiting"),
    "queued": ("waiting", "queued"),
    "rejected": ("stopped", "rejected"),
    "cancelled": ("stopped", "cancelled"),
    "skipped": ("skipped", "skipped"),
    "overdue": ("late", "overdue"),
    "stalled": ("late", "stalled"),
    "gap": ("missed", "has a gap"),
    "missing": ("failed", "output missing"),
    "outdated": ("late", "outdated"),
    "blocked": ("late", "blocked"),
    "unreachable": ("late", "unreachable"),
    "uncopied": ("late", "not copied"),
    "dismissed": ("stopped", "dismissed"),
    "never run": ("none", "never run"),
}


@cache
def mark(state: str) -> Markup:
    return Markup('<span class="state"><i class="mark %s" aria-hidden="true"></i>%s</span>') % MARKS[state]


def strip(job_url: str, nights: Sequence[date], outcomes: Sequence[str]) -> Markup:
    """Not a template's loop, which would take most of the overview's time with 6,000 cells."""
    link = f'<a href="{escape(job_url)}/nights/'
    cells = zip(nights, outcomes, strict=True)
    return Markup(
        "".join([link + _cell(night, outcome) if outcome else "<i></i>" for night, outcome in cells])
    )


@lru_cache(maxsize=1024)
def _cell(night: date, outcome: str) -> str:
    style, words = MARKS[outcome]
    return f'{night}" class="{style}" title="{night:%a} {night.day} {night:%b}: {words}" tabindex="-1"></a>'
