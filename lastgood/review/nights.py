"""The grid of nights: how each of the last 30 went, for each job."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime, timedelta

from lastgood.cron import day_start
from lastgood.runner.project import Project
from lastgood.series import named
from lastgood.storage.ledger import nights as ledger_nights
from lastgood.storage.ledger.nights import Mark, Span

NIGHTS = 30
_TOO_MANY = 100_000  # new runs; past this it is quicker to start afresh than to see whose they are


def span(project: Project, job: str, night: date) -> tuple[datetime, datetime]:
    """A night is the job's date: it has the slots whose runs are for that date."""
    zone, day = project.config.zone(job), night - timedelta(project.config.job(job).date_offset)
    return day_start(day, zone), day_start(day + timedelta(1), zone)


def outcomes(project: Project, names: Sequence[str], nights: Sequence[date]) -> dict[str, dict[date, str]]:
    alike = defaultdict(list)  # jobs whose nights begin at the same instants are asked for together
    for name in names:
        alike[project.config.zone(name), project.config.job(name).date_offset].append(name)
    found = {}
    for jobs in alike.values():
        spans = [span(project, jobs[0], night) for night in nights]
        for series, marks in ledger_nights.outcomes(project.ledger, list(map(named, jobs)), spans).items():
            found[str(series)] = dict(zip(nights, marks, strict=True))
    return found


class Grid:
    """Only a new or an open run can change a night's outcome, so the others are kept between requests."""

    def __init__(self, project: Project) -> None:
        self.project, self._lock = project, threading.Lock()
        self._known: dict[str, dict[date, str]] = {}
        self._newest: Mark | None = None
        self._open: Sequence[Span] = ()

    def nights(self, job: str | None = None) -> list[date]:
        """Oldest first, up to today; or up to the job's latest date, if that lies ahead."""
        config, now = self.project.config, self.project.now()
        last = now.astimezone(config.zone()).date()
        if job:
            last = max(last, config.date_of(job, now))
        return [last - timedelta(back) for back in reversed(range(NIGHTS))]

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
        config, name = self.project.config, str(changed.series)
        if name not in self._known or changed.series.job not in config.jobs:
            return
        first, last = config.date_of(name, changed.first), config.date_of(name, changed.last)
        known = self._known[name]
        self._known[name] = {night: known[night] for night in known if not first <= night <= last}
