"""`keep` and `keep_outputs` as a table, and which dates its tiers hold on to. They mean what restic's do."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import Annotated

from msgspec import Meta, Struct

_Count = Annotated[int, Meta(ge=0)]


class Tiers(Struct, frozen=True, forbid_unknown_fields=True):
    last: _Count = 0
    """Keep this many of the newest."""
    daily: _Count = 0
    """Keep the newest of each of this many days."""
    weekly: _Count = 0
    """The same for weeks, from Monday."""
    monthly: _Count = 0
    """The same for months."""
    yearly: _Count = 0
    """The same for years."""

    def __post_init__(self) -> None:
        if not (self.last or self.daily or self.weekly or self.monthly or self.yearly):
            raise ValueError("it would keep nothing. Set last, daily, weekly, monthly or yearly.")


_PERIODS: dict[str, Callable[[date], object]] = {
    "daily": lambda day: day,
    "weekly": lambda day: day.isocalendar()[:2],
    "monthly": lambda day: (day.year, day.month),
    "yearly": lambda day: day.year,
}


def retained(newest_first: Sequence[date | None], tiers: Tiers) -> set[int]:
    """The positions that stay. A tier takes the newest of each of its last periods that have any.

    None stands for a date from the future. It stays, and takes the place of no other.
    """
    dated = {position: day for position, day in enumerate(newest_first) if day}
    staying = {position for position, day in enumerate(newest_first) if not day}
    staying.update(list(dated)[: tiers.last])
    for tier, period_of in _PERIODS.items():
        wanted: int = getattr(tiers, tier)
        newest: dict[object, int] = {}
        for position, day in dated.items():
            newest.setdefault(period_of(day), position)
        staying.update(list(newest.values())[:wanted])
        if 0 < len(newest) < wanted:  # the tier has room, so the history reaches back as far as it can
            staying.add(max(dated))
    return staying
