"""How a series' nights went. A night costs a few index look-ups, whether it had one slot or 1,440."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache

from msgspec import Struct
from sqlalchemy import TextClause, bindparam, func, select, text, type_coerce

from lastgood.series import Series, named
from lastgood.storage.ledger.connection import Reader
from lastgood.storage.ledger.reading import every, first, raw, select_rows
from lastgood.storage.ledger.runs import IS_OPEN
from lastgood.storage.ledger.schema import EVENTFUL, Instant, SeriesName, runs

_COUNTS = """"trigger" NOT IN ('restore', 'proposal', 'trial')"""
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


class Mark(Struct, frozen=True):
    """Tells one run from every other, even from one with its number in another ledger."""

    id: int
    created_at: datetime


class Span(Struct, frozen=True):
    series: Series
    first: datetime
    last: datetime


_MARKS = select_rows(Mark, runs)
_OWNER = runs.c.job.concat(text("''"))  # grouped by the bare column, SQLite would read the whole of an index
_SPANS = select(type_coerce(_OWNER, SeriesName), func.min(runs.c.slot), func.max(runs.c.slot)).group_by(
    _OWNER
)


@lru_cache(maxsize=64)
def _statement(jobs: int, nights: int) -> TextClause:
    names = ", ".join(f"(:job{n})" for n in range(jobs))
    spans = ", ".join(f"({n}, :since{n}, :until{n})" for n in range(nights))
    instants = [bindparam(f"{end}{n}", type_=Instant) for n in range(nights) for end in ("since", "until")]
    return text(
        f"WITH wanted (name) AS (VALUES {names}), nights (number, since, until) AS (VALUES {spans}) "
        f"SELECT name, number, {_OUTCOME} FROM wanted CROSS JOIN nights"
    ).bindparams(*instants)


def outcomes(
    db: Reader, among: Sequence[Series], nights: Sequence[tuple[datetime, datetime]]
) -> dict[Series, list[str]]:
    """Each is "fine", "retried", "partly failed", "partly missed", a run's status, or "" for no run."""
    values: dict[str, object] = {f"job{n}": str(series) for n, series in enumerate(among)}
    for n, (since, until) in enumerate(nights):
        values |= {f"since{n}": since, f"until{n}": until}
    found = {series: [""] * len(nights) for series in among}
    for name, number, outcome in raw(db, _statement(len(among), len(nights)), **values):
        found[named(name)][number] = outcome or ""
    return found


def newest_mark(db: Reader) -> Mark | None:
    return first(db, Mark, _MARKS.order_by(runs.c.id.desc()).limit(1))


def has_mark(db: Reader, mark: Mark) -> bool:
    return first(db, Mark, _MARKS.where(runs.c.id == mark.id)) == mark


def open_spans(db: Reader) -> list[Span]:
    return every(db, Span, _SPANS.where(IS_OPEN))


def spans_after(db: Reader, mark: Mark) -> list[Span]:
    return every(db, Span, _SPANS.where(runs.c.id > mark.id))
