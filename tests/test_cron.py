"""Schedules against an oracle that shares no code with them: Debian cron's rules, minute by minute."""

from datetime import UTC, date, datetime, timedelta
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from lastgood.cron import Schedule, day_start

MINUTE = timedelta(minutes=1)
RANGES = [(0, 59), (0, 23), (1, 31), (1, 12), (0, 7)]
# A zone, and an instant at which something happens to its clock or its calendar.
EVENTS = [
    ("Europe/Warsaw", "2027-03-28T01:00Z"),
    ("Europe/Warsaw", "2027-10-31T01:00Z"),
    ("Australia/Lord_Howe", "2027-04-03T15:00Z"),  # half an hour back
    ("Australia/Lord_Howe", "2027-10-02T15:30Z"),  # half an hour on
    ("America/Santiago", "2024-04-07T03:00Z"),  # from midnight back into the day before
    ("America/Santiago", "2024-09-08T04:00Z"),  # a day with no midnight
    ("America/Havana", "2024-11-03T05:00Z"),  # a day with two
    ("Pacific/Chatham", "2027-09-25T14:00Z"),  # at a quarter to three
    ("Antarctica/Troll", "2024-10-27T01:00Z"),  # two hours back
    ("Asia/Kathmandu", "2028-02-28T18:15Z"),  # a leap day
    ("UTC", "2100-03-01T00:00Z"),  # no leap day
]


def allowed(field, low, high):
    found = set()
    for part in field.split(","):
        span, _, step = part.partition("/")
        first, _, last = (f"{low}-{high}" if span == "*" else span).partition("-")
        found.update(range(int(first), int(last or first) + 1, int(step or 1)))
    return found


def oracle(line, zone, start, end):
    """A job with a fixed time makes up for minutes that the clock skips, and ignores repeated ones."""
    fields = line.split()
    minutes, hours, days, months, weekdays = (allowed(f, *r) for f, r in zip(fields, RANGES, strict=True))
    fixed, both = "*" not in fields[0][0] + fields[1][0], "*" in fields[2][0] + fields[4][0]

    def matches(wall):
        day = (wall.day in days, bool({wall.isoweekday(), wall.isoweekday() % 7} & weekdays))
        return (
            wall.minute in minutes
            and wall.hour in hours
            and wall.month in months
            and (all if both else any)(day)
        )

    now = start.replace(second=0, microsecond=0) - timedelta(hours=3)
    reached = now.astimezone(zone).replace(tzinfo=None)
    while (now := now + MINUTE) <= end:
        wall = now.astimezone(zone).replace(tzinfo=None)
        new = [reached + MINUTE * (n + 1) for n in range((wall - reached) // MINUTE)]
        reached = max(reached, wall)
        if now > start and any(map(matches, new if fixed else [wall])):
            yield now


def field(low, high, likely, stars=1):
    number = st.sampled_from(likely) | st.integers(low, high)
    span = st.lists(number, min_size=2, max_size=2, unique=True).map(sorted).map("{0[0]}-{0[1]}".format)
    step = st.integers(2, high // 2)
    part = number.map(str) | span | st.builds("{}/{}".format, span, step)
    other = st.lists(part, min_size=1, max_size=3).map(",".join) | step.map("*/{}".format)
    return st.integers(0, stars + 2).flatmap(lambda n: st.just("*") if n < stars else other)


LINES = st.tuples(
    field(0, 59, [0, 15, 30, 45]),
    field(0, 23, [0, 1, 2, 3, 23]),
    field(1, 29, [1, 3, 28, 29], 9),
    field(1, 12, [2, 3, 4, 9, 10], 20),
    field(0, 7, [0, 6, 7], 9),
).map(" ".join)


def agrees(line, event, offset, count):
    zone, at = ZoneInfo(event[0]), datetime.fromisoformat(event[1])
    schedule, start, end = Schedule(line, zone), at + timedelta(seconds=offset), at + timedelta(hours=26)
    expected = list(oracle(line, zone, start, end))
    assert list(takewhile(lambda slot: slot <= end, schedule.after(start))) == expected
    assert schedule.newest(count, end, start) == expected[-count:]
    soon = at + timedelta(seconds=abs(offset) % 7200)
    assert schedule.newest(count, soon, start) == [slot for slot in expected if slot <= soon][-count:]


CASES = (
    LINES,
    st.sampled_from(EVENTS),
    st.integers(-7200, 7200) | st.integers(-90_000, 0),
    st.integers(1, 5),
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(*CASES)
@example("*/10 3 * * *", EVENTS[3], -7200, 1)
@example("0 * * * *", EVENTS[2], -7200, 1)
@example("*/20 23 * * 6", EVENTS[4], -600, 3)
def test_slots_are_those_of_debian_cron(line, event, offset, count):
    agrees(line, event, offset, count)


@pytest.mark.slow
@settings(max_examples=5000, derandomize=True, deadline=None)
@given(*CASES)
def test_slots_are_those_of_debian_cron_at_length(line, event, offset, count):
    agrees(line, event, offset, count)


@pytest.mark.parametrize("event", EVENTS)
def test_a_day_starts_at_its_first_minute_and_has_one_daily_slot(event):
    zone, at = ZoneInfo(event[0]), datetime.fromisoformat(event[1])
    for day in (at.astimezone(zone).date() + timedelta(n) for n in (-1, 0, 1)):
        start = day_start(day, zone)
        assert (start - MINUTE).astimezone(zone).date() < start.astimezone(zone).date() == day
        assert Schedule("@daily", zone).last_on(day, at + timedelta(3)) == start


def test_the_leap_day_comes_only_in_leap_years():
    schedule, start = Schedule("0 0 29 2 *", ZoneInfo("UTC")), datetime(2093, 1, 1, tzinfo=UTC)
    assert [slot.date() for slot in islice(schedule.after(start), 2)] == [
        date(2096, 2, 29),
        date(2104, 2, 29),
    ]
    assert schedule.newest(1, start.replace(year=2103))[0].date() == date(2096, 2, 29)


def test_seconds_keep_the_clock_change_rules():
    start = datetime(2027, 10, 30, 12, tzinfo=UTC)
    slots = islice(Schedule("5,35 30 2 * * *", ZoneInfo("Europe/Warsaw")).after(start), 3)
    assert [f"{slot:%d %T}" for slot in slots] == ["31 00:30:05", "31 00:30:35", "01 01:30:05"]


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("0 2 * * Monday", "0 2 * * 1"),
        ("0 2 * * fri-sun", "0 2 * * 5,6,0"),
        ("0 2 * * Saturday-Sunday,Tues", "0 2 * * 6,0,2"),
        ("0 2 * * sun-sun", "0 2 * * 0"),
        ("0 2 1 March,June-July *", "0 2 1 3,6,7 *"),
    ],
)
def test_names_are_read_as_people_type_them(typed, plain):
    start, zone = datetime(2027, 1, 1, tzinfo=UTC), ZoneInfo("UTC")
    found, wanted = (list(islice(Schedule(line, zone).after(start), 12)) for line in (typed, plain))
    assert found == wanted


@pytest.mark.parametrize(
    ("line", "days"),
    [("0 4 2 * mon", [1, 2, 8]), ("0 4 */2 * mon", [1, 15, 29]), ("0 4 1-7 * */7", [7, 4, 2])],
)
def test_either_day_field_may_match_unless_one_begins_with_a_star(line, days):
    slots = Schedule(line, ZoneInfo("UTC")).after(datetime(2027, 3, 1, tzinfo=UTC))
    assert [next(slots).day for _ in days] == days
