"""The grid of nights: how each of the last 30 went, for each job."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime, timedelta

from lastgood.cron import day_start
from lastgood.runner.project import Project
from lastgood.series import Series
from lastgood.storage.ledger import nights as ledger_nights
from lastgood.storage.ledger.nights import Mark, Span
from lastgood.storage.ledger.rows import RunRow

NIGHTS = 30
_TOO_MANY = 100_000  # new runs; past this it is quicker to start afresh than to see whose they are


def span(project: Project, night: date) -> tuple[datetime, datetime]:
    """A night is a calendar day in the project's zone."""
    zone = project.config.zone()
    return day_start(night, zone), day_start(night + timedelta(1), zone)


def outcomes(project: Project, names: Sequence[str], nights: Sequence[date]) -> dict[str, dict[date, str]]:
    spans = [span(project, night) for night in nights]
    found = ledger_nights.outcomes(project.ledger, [Series(name) for name in names], spans)
    return {str(series): dict(zip(nights, marks, strict=True)) for series, marks in found.items()}


def unmended(project: Project, since: datetime) -> dict[str, tuple[int, RunRow]]:
    """For each job, how many of its slots since then were left failed, and the newest such run."""
    found = ledger_nights.unmended(project.ledger, [Series(name) for name in project.config.jobs], since)
    return {str(series): failed for series, failed in found.items()}


class Grid:
    """Only a new or an open run can change a night's outcome, so the others are kept between requests."""

    def __init__(self, project: Project) -> None:
        self.project, self._lock = project, threading.Lock()
        self._known: dict[str, dict[date, str]] = {}
        self._newest: Mark | None = None
        self._open: Sequence[Span] = ()

    def nights(self) -> list[date]:
        """Oldest first, up to today."""
        today = self.project.now().astimezone(self.project.config.zone()).date()
        return [today - timedelta(back) for back in reversed(range(NIGHTS))]

    def rows(self, names: Sequence[str], nights: Sequence[date]) -> dict[str, list[str]]:
        with self._lock:
            self._forget_changed()
            lacking = defaultdict(list)
            for name in names:
                known = self._known.setdefault(name, {})
                if unknown := tuple(night for night in nights if night not in known):
                    lacking[unknown].append(name)
            for unknown, jobs in lacking.items():
                for name, found in outcomes(self.project, jobs, unknown).items():
                    known = self._known[name] | found
                    self._known[name] = {night: known[night] for night in nights}
            return {name: [self._known[name][night] for night in nights] for name in names}

    def _forget_changed(self) -> None:
        ledger, before = self.project.ledger, self._newest
        # Read in this order, and before any outcome: what changes meanwhile is then seen next time.
        newest = ledger_nights.newest_mark(ledger)
        still_open = ledger_nights.open_spans(ledger)
        if before and newest and newest.id - before.id < _TOO_MANY and ledger_nights.has_mark(ledger, before):
            for changed in (*self._open, *ledger_nights.spans_after(ledger, before)):
                self._forget(changed)
        else:
            self._known.clear()
        self._newest, self._open = newest, still_open

    def _forget(self, changed: Span) -> None:
        zone, name = self.project.config.zone(), changed.series.job
        first, last = changed.first.astimezone(zone).date(), changed.last.astimezone(zone).date()
        known = self._known.get(name, {})
        self._known[name] = {night: known[night] for night in known if not first <= night <= last}
