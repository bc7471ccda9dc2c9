"""The values that a query may name, as in {date:Date}."""

import calendar
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

if TYPE_CHECKING:
    from lastgood.jobs.context import Run


def query_parameters(
    day: date, zone: ZoneInfo, params: Mapping[str, Any] | None = None, period: str | None = None
) -> dict[str, Any]:
    """A job's `params`, its `date`, and the midnights that `start` and `end` the period with that date."""
    first, days = day, 1
    if period == "week":
        first, days = day - timedelta(days=day.weekday()), 7
    elif period == "month":
        first, days = day.replace(day=1), calendar.monthrange(day.year, day.month)[1]
    start = datetime.combine(first, time(), zone)
    end = datetime.combine(first + timedelta(days=days), time(), zone)
    return {**(params or {}), "date": day, "start": start, "end": end}


def run_parameters(run: "Run") -> dict[str, Any]:
    return query_parameters(run.date, run.config.zone(run.job), run.params, run.settings.period)
