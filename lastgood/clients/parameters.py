"""The values that a query may name, as in {date:Date}."""

from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

if TYPE_CHECKING:
    from lastgood.jobs.context import Run


def query_parameters(day: date, zone: ZoneInfo, params: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """A job's `params`, and the `date`, `start` and `end` of the day, which may last 23 or 25 hours."""
    start = datetime.combine(day, time(), zone)
    return {**(params or {}), "date": day, "start": start, "end": start + timedelta(days=1)}


def run_parameters(run: "Run") -> dict[str, Any]:
    return query_parameters(run.date, run.config.zone(run.job), run.params)
