"""Which of the earlier nights are like tonight: by weekday, by hour, and by place in the month."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from datetime import date, timedelta
from itertools import pairwise

from msgspec import Struct

from lastgood.resilience.history.structs import Night

RECENT = 28  # nights that show what is usual
_WEEKDAYS = ("Mondays", "Tuesdays", "Wednesdays", "Thursdays", "Fridays", "Saturdays", "Sundays")
# Saturday and Sunday; the same, seen by a job that runs the morning after; Friday and Saturday.
_WEEKENDS = ((5, 6), (6, 0), (4, 5))
_DAY = 86_400


class Grouping(Struct, frozen=True):
    """One way to sort nights into kinds."""

    noun: str  # for those of tonight's kind
    kinds: list[Hashable]  # of each earlier night
    peers: list[int]  # the positions of those of tonight's kind


class Rhythm:
    """Tonight among the earlier nights. Those are known everywhere by their position in `nights`."""

    def __init__(self, new: Night, earlier: Sequence[Night]) -> None:
        self.new, self.nights = new, earlier
        self.times = [night.slot.timestamp() for night in (*earlier, new)]
        gaps = sorted(later - sooner for sooner, later in pairwise(self.times))
        gap = gaps[(len(gaps) - 1) // 2] if gaps else _DAY
        hourly, daily = gap < _DAY * 0.9, gap < _DAY * 4
        self.noun = "nights" if daily and not hourly else "runs"
        self.groupings = [self._grouping(self.noun, lambda night: 0)]  # coarsest first
        self.month_ago: list[int] = []
        self.untried = False  # tonight is the first of a kind that often differs
        self.week_ago = [at for at, night in enumerate(earlier) if night.date.weekday() == new.date.weekday()]
        if daily:
            self._by_day()
        if hourly:
            self._by_hour()

    def _by_day(self) -> None:
        today = self.new.date
        for days in _WEEKENDS:
            self.groupings.append(self._grouping("comparable days", _within(days)))
        weekday = self._grouping(_WEEKDAYS[today.weekday()], lambda night: night.date.weekday())
        weekend = self.groupings[1]
        self.groupings.append(weekday)
        self.untried = not weekend.peers or (today.weekday() >= 5 and not weekday.peers)
        self.month_ago = [at for at, night in enumerate(self.nights) if _same_place(night.date, today)]

    def _by_hour(self) -> None:
        hour = self._grouping("runs at this hour", lambda night: night.slot.hour)
        both = self._grouping(hour.noun, lambda night: (night.slot.hour, night.date.weekday() >= 5))
        self.groupings += [hour, both]
        self.untried = not both.peers
        self.week_ago = [at for at in self.week_ago if at in hour.peers] + hour.peers[-1:]

    def _grouping(self, noun: str, kind: Callable[[Night], Hashable]) -> Grouping:
        kinds, tonight = list(map(kind, self.nights)), kind(self.new)
        return Grouping(noun, kinds, [at for at, one in enumerate(kinds) if one == tonight])

    def never(self, happened: Mapping[int, bool | None], least: int = 1) -> int:
        """On how many recent nights something did not happen, or 0 if it is no news for this job.

        `happened` is by the night's position. A night that is absent or None cannot tell. It takes `least`
        nights without it to call it news.
        """
        told = sorted(at for at, did in happened.items() if did is not None)[-RECENT:]
        times = [at for at in told if happened[at]]
        if len(told) - len(times) < least or len(times) > 1:
            return 0
        # Once may be the start of a habit: if it was last night, or a week or a month ago.
        if any(happened.get(at) for at in (told[-1], *self.week_ago[-2:], *self.month_ago)):
            return 0
        # Any other time is passed over only if it was the first night, or a person had to approve it.
        if times and times[0] != told[0] and not self.nights[times[0]].approved:
            return 0
        return len(told) - len(times)

    def lately(self, count: int, noun: str = "") -> str:
        if count == 1 and noun in ("", self.noun):
            return "the time before"
        if count == 1:
            return "on the last comparable run"
        return f"on {count} recent {noun or self.noun}"


def _within(days: tuple[int, int]) -> Callable[[Night], bool]:
    return lambda night: night.date.weekday() in days


def _same_place(then: date, today: date) -> bool:
    """Whether `then` had the same place in an earlier month as `today` has in this one."""
    if (today - then).days < 25:
        return False
    return then.day == today.day or (_month_ends(then) and _month_ends(today))


def _month_ends(day: date) -> bool:
    """On its last day, or its last working day."""
    ahead = 3 if day.weekday() == 4 else 1
    return (day + timedelta(ahead)).month != day.month
