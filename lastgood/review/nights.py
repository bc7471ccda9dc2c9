"""How each night went for each job. A night costs a few index look-ups, whether it had one slot or 1,440."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache

from sqlalchemy import TextClause, bindparam, func, select, text

from lastgood.cron import day_start
from lastgood.runner.project import Project
from lastgood.storage.ledger.connection import Record
from lastgood.storage.ledger.schema import EVENTFUL, OPEN, Instant, runs

NIGHTS = 30
_TOO_MANY = 100_000  # new runs; past this it is quicker to start afresh than to see whose they are
_COUNTS = """"trigger" NOT IN ('restore', 'proposal')"""
# A run that was repeated no longer speaks for its slot.
_FINAL = f"""{_COUNTS} AND NOT EXISTS (
    SELECT 1 FROM runs AS later WHERE later.job = runs.job AND later.slot = runs.slot AND later.id > runs.id
    AND later.status NOT IN ('cancelled', 'skipped') AND later.{_COUNTS})"""


def _any(condition: str) -> str:
    return f"EXISTS (SELECT 1 FROM runs WHERE job = name AND slot >= since AND slot < until AND {condition})"


def _left(status: str) -> str:
    return _any(f"status = '{status}' AND {_FINAL}")


_SUCCESS = _any(f"status = 'succeeded' AND {_COUNTS}")
_STUMBLE = _any(f"{EVENTFUL} AND {_COUNTS} AND (failures > 0 OR attempts > 1)")
# The worst state that a slot was left in names the night.
_OUTCOME = f"""CASE
    WHEN NOT {_any(EVENTFUL)} THEN CASE WHEN {_SUCCESS} THEN 'fine' END
    WHEN {_left("failed")} THEN CASE WHEN {_SUCCESS} THEN 'partly failed' ELSE 'failed' END
    WHEN {_left("held")} THEN 'held'
    WHEN {_left("missed")} THEN CASE WHEN {_SUCCESS} THEN 'partly missed' ELSE 'missed' END
    WHEN {_left("rejected")} THEN 'rejected'
    WHEN {_left("waiting")} THEN 'waiting'
    WHEN {_left("running")} THEN 'running'
    WHEN {_left("queued")} THEN 'queued'
    WHEN {_SUCCESS} THEN CASE WHEN {_STUMBLE} THEN 'retried' ELSE 'fine' END
    WHEN {_left("cancelled")} THEN 'cancelled'
    WHEN {_left("skipped")} THEN 'skipped'
END"""
_NEWEST = select(runs.c.id, runs.c.created_at).order_by(runs.c.id.desc()).limit(1)
_OWNER = runs.c.job.concat(text("''"))  # grouped by the bare column, SQLite would read the whole of an index
_SPANS = select(_OWNER, func.min(runs.c.slot), func.max(runs.c.slot)).group_by(_OWNER)


def span(project: Project, night: date) -> tuple[datetime, datetime]:
    """A night is a calendar day in the project's zone."""
    zone = project.config.zone()
    return day_start(night, zone), day_start(night + timedelta(1), zone)


@lru_cache(maxsize=64)
def _statement(jobs: int, nights: int) -> TextClause:
    names = ", ".join(f"(:job{n})" for n in range(jobs))
    spans = ", ".join(f"({n}, :since{n}, :until{n})" for n in range(nights))
    instants = [bindparam(f"{end}{n}", type_=Instant) for n in range(nights) for end in ("since", "until")]
    return text(
        f"WITH wanted (name) AS (VALUES {names}), nights (number, since, until) AS (VALUES {spans}) "
        f"SELECT name, number, {_OUTCOME} FROM wanted CROSS JOIN nights"
    ).bindparams(*instants)


def outcomes(project: Project, names: Sequence[str], nights: Sequence[date]) -> dict[str, dict[date, str]]:
    """Each is "fine", "retried", "partly failed", "partly missed", a run's status, or "" for no run."""
    values: dict[str, object] = {f"job{n}": name for n, name in enumerate(names)}
    for n, night in enumerate(nights):
        values[f"since{n}"], values[f"until{n}"] = span(project, night)
    found: dict[str, dict[date, str]] = {name: {} for name in names}
    for name, number, outcome in project.ledger.rows(_statement(len(names), len(nights)), **values):
        found[name][nights[number]] = outcome or ""
    return found


class Grid:
    """The outcomes of the last 30 nights. Only a new or an open run can change one, so the rest are kept."""

    def __init__(self, project: Project) -> None:
        self.project, self._lock = project, threading.Lock()
        self._known: dict[str, dict[date, str]] = {}
        self._newest: Record | None = None
        self._open: Sequence[Record] = ()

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
                lacking[tuple(night for night in nights if night not in known)].append(name)
            for some, jobs in lacking.items():
                for name, found in outcomes(self.project, jobs, some).items() if some else ():
                    known = self._known[name] | found
                    self._known[name] = {night: known[night] for night in nights}
            return {name: [self._known[name][night] for night in nights] for name in names}

    def _forget_changed(self) -> None:
        ledger, zone, before = self.project.ledger, self.project.config.zone(), self._newest
        # Read in this order, and before any outcome: what changes meanwhile is then seen next time.
        newest = ledger.one(_NEWEST)
        still_open = ledger.rows(_SPANS.where(runs.c.status.in_(OPEN)))
        same_ledger = before and ledger.one(_NEWEST.where(runs.c.id == before.id)) == before
        if before and newest and same_ledger and newest.id - before.id < _TOO_MANY:
            for job, first, last in (*self._open, *ledger.rows(_SPANS.where(runs.c.id > before.id))):
                first, last = first.astimezone(zone).date(), last.astimezone(zone).date()
                known = self._known.get(job, {})
                self._known[job] = {night: known[night] for night in known if not first <= night <= last}
        else:
            self._known.clear()
        self._newest, self._open = newest, still_open


def unmended(project: Project, since: datetime) -> dict[str, tuple[int, Record]]:
    """For each job, how many of its slots since then were left failed, and the newest such run."""
    query = select(func.count(), func.max(runs.c.id)).where(
        runs.c.job.in_(project.config.jobs), runs.c.status == "failed", runs.c.slot >= since, text(_FINAL)
    )
    tally = {run: number for number, run in project.ledger.rows(query.group_by(runs.c.job))}
    newest = project.ledger.rows(select(runs).where(runs.c.id.in_(tally)))
    return {run.job: (tally[run.id], run) for run in newest}
