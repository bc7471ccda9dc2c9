from datetime import UTC, date
from zoneinfo import ZoneInfo

import pytest

from lastgood.clients.parameters import query_parameters


@pytest.mark.parametrize(
    ("zone", "day", "period", "start", "end"),
    [
        ("Europe/Warsaw", "2027-03-28", None, "2027-03-27 23:00", "2027-03-28 22:00"),
        ("Europe/Warsaw", "2027-03-28", "week", "2027-03-21 23:00", "2027-03-28 22:00"),
        ("Europe/Warsaw", "2027-03-29", "week", "2027-03-28 22:00", "2027-04-04 22:00"),
        ("America/New_York", "2026-11-30", "month", "2026-11-01 04:00", "2026-12-01 05:00"),
        ("UTC", "2028-02-10", "month", "2028-02-01 00:00", "2028-03-01 00:00"),
        ("UTC", "2026-12-31", "month", "2026-12-01 00:00", "2027-01-01 00:00"),
        ("America/Santiago", "2025-09-07", "day", "2025-09-07 04:00", "2025-09-08 03:00"),  # no midnight
        ("America/Havana", "2025-11-02", "day", "2025-11-02 04:00", "2025-11-03 05:00"),  # two midnights
    ],
)
def test_start_and_end_span_the_period_that_holds_the_date(zone, day, period, start, end):
    found = query_parameters(date.fromisoformat(day), ZoneInfo(zone), None, period)
    assert [f"{found[name].astimezone(UTC):%Y-%m-%d %H:%M}" for name in ("start", "end")] == [start, end]
    assert str(found["date"]) == day
