"""Slot arithmetic: Debian cron's meaning, in an IANA zone. Every instant that comes out is in UTC."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from lastgood.errors import suggest

NICKNAMES = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_NAMES = """sunday monday tuesday tues wednesday thursday thurs friday saturday january february
march april june july august september sept october november december""".split()  # noqa: SIM905
_SHORT_NAMES = {name: name[:3] for name in _NAMES}  # the only form that cronsim takes
_TICK = timedelta(microseconds=1)
_MINUTE = timedelta(minutes=1)
_HORIZON = timedelta(days=366 * 30)  # 29 February falls on a given weekday every 28 years


def day_start(day: date, zone: ZoneInfo) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)


def day_span(day: date, zone: ZoneInfo) -> tuple[datetime, datetime]:
    """Its start, and the next day's."""
    return day_start(day, zone), day_start(day + timedelta(1), zone)


@dataclass(frozen=True)
class Schedule:
    expression: str
    zone: ZoneInfo

    def _parts(self) -> tuple[list[int], str]:
        """The seconds, apart from the five usual fields: cronsim mishandles clock changes with six."""
        line = self.expression.strip().lower()
        line = re.sub("[a-z]{4,}", lambda word: _SHORT_NAMES.get(word[0], word[0]), line)
        fields = re.sub(r"(?<!sun)(?<!0)-sun", "-7", NICKNAMES.get(line, line)).split()  # as in fri-sun
        if len(fields) != 6:
            return [0], " ".join(fields)
        return sorted(CronSim(" ".join(fields), datetime.now(UTC)).seconds), " ".join(fields[1:])

    def check(self) -> None:
        """Raise ValueError, with the cause, unless this is a cron line."""
        try:
            CronSim(self._parts()[1], datetime.now(UTC))
        except CronSimError as error:
            word = "@" + self.expression.strip().lstrip("@")
            hint = suggest(word, NICKNAMES) or ' The fields are "minute hour day month weekday".'
            raise ValueError(
                f"{self.expression!r} is not a cron line ({str(error).lower()}).{hint}"
            ) from None

    def after(self, start: datetime) -> Iterator[datetime]:
        seconds, minutes = self._parts()
        last = start = start.astimezone(UTC)
        for minute in self._minutes(minutes, start - _MINUTE):
            for second in seconds:
                slot = minute + timedelta(seconds=second)
                if slot > last:
                    last = slot
                    yield slot

    def _minutes(self, line: str, start: datetime) -> Iterator[datetime]:
        """In order, from `start` or a little before. A fixed time runs once whatever the clock does.

        With a * for the minute or the hour, the job follows the wall clock. cronsim gets no zone for
        that, as it would step over slots after a change of half an hour.
        """
        local = start.astimezone(self.zone)
        if not any(field.startswith("*") for field in line.split()[:2]):
            yield from (minute.astimezone(UTC) for minute in CronSim(line, local))
            return
        early, late = self._readings(local)
        repeats: deque[datetime] = deque()  # slots in the second pass of an hour that the clock repeats
        for wall in CronSim(line, local.replace(tzinfo=None) - (late - early)):
            first, second = self._readings(wall)
            if first > second:  # the clock skips this time
                continue
            while repeats and repeats[0] < first:
                yield repeats.popleft()
            yield first
            if second > first:
                repeats.append(second)

    def _readings(self, wall: datetime) -> list[datetime]:
        """The instant of a wall time before a clock change, and after it. Mostly they are the same."""
        return [wall.replace(tzinfo=self.zone, fold=fold).astimezone(UTC) for fold in (0, 1)]

    def next(self, start: datetime) -> datetime | None:
        return next(self.after(start), None)

    def newest(self, count: int, end: datetime, start: datetime | None = None) -> list[datetime]:
        """The last `count` slots in (start, end], oldest first. The work does not grow with the gap."""
        start, window = start or end - _HORIZON, _MINUTE
        while True:
            since = max(start, end - window)
            slots = deque(takewhile(lambda slot: slot <= end, self.after(since)), maxlen=count)
            if len(slots) == count or since == start:
                return list(slots)
            window *= 8

    def last_on(self, day: date, now: datetime) -> datetime | None:
        """The day's last slot that is due."""
        start, end = day_span(day, self.zone)
        return next(iter(self.newest(1, min(now, end - _TICK), start - _TICK)), None)

    @lru_cache(maxsize=1024)  # noqa: B019 (a schedule is a small value, and many jobs share one)
    def alone(self, slot: datetime) -> bool:
        """Whether the schedule has no other slot on that day."""
        start, end = day_span(slot.astimezone(self.zone).date(), self.zone)
        return len(list(islice(takewhile(lambda one: one < end, self.after(start - _TICK)), 2))) < 2
