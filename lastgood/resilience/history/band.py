"""Whether a figure lies outside the band that its earlier values draw.

The band is the range of the nights that are like tonight, widened by the usual step between such nights,
and by at least a floor below which no change matters.
"""

import math
from collections.abc import Hashable, Sequence
from datetime import date

from msgspec import Struct

from lastgood.resilience.history.rhythm import RECENT, Grouping, Rhythm

ANY = math.inf
_LATEST = 5  # nights that show where a smooth series stands now
_UNTRIED = math.log(5)  # a first weekend may differ by so much

Series = dict[int, float]  # by the night's position


class Tolerance(Struct, frozen=True):
    fall: float  # changes up to this never matter: a natural logarithm, or a difference if `linear`
    rise: float
    early: float = 0  # added to both, divided by the number of nights known
    steps: float = 1.5  # usual steps that the band is widened by; 0 for the floors alone
    linear: bool = False
    soft: float = 0  # added before the logarithm is taken, so that 1 against 3 is no great change
    volume: bool = False  # it follows how busy the day was
    counted: bool = False  # so it varies by chance, the more the smaller it is

    def scaled(self, value: float) -> float:
        return value if self.linear else math.log(max(value + self.soft, 1e-300))

    def plain(self, value: float) -> float:
        return value if self.linear else math.exp(min(value, 700)) - self.soft


class Outlier(Struct, frozen=True):
    value: float
    usual: float
    least: float
    most: float
    when: str  # the nights that had from `least` to `most`
    low: float | None
    high: float | None
    points: tuple[tuple[date, float], ...]

    @property
    def direction(self) -> str:
        return "up" if self.value > self.usual else "down"


def outlier(value: float, earlier: Series, tolerance: Tolerance, rhythm: Rhythm) -> Outlier | None:
    if not earlier:
        return None
    new = tolerance.scaled(value)
    if _hardly_changed(new, earlier, tolerance, rhythm):
        return None
    series = {at: tolerance.scaled(one) for at, one in earlier.items()}
    grouping, steps = _best_grouping(series, rhythm)
    peers = [at for at in grouping.peers if at in series][-RECENT:]
    floor = _floors(earlier, steps, peers, tolerance, rhythm)
    overdue = _overdue(peers, rhythm)
    width = _width(steps, peers, tolerance) * min(2, math.sqrt(overdue))
    near = max(width, min(floor))
    if any(abs(new - one) <= near for one in _also_expected(series, grouping, peers, rhythm)):
        return None
    core = _without_odd(series, peers, near)
    drift = _middle(list(steps.values())) * overdue if len(steps) > 2 else 0
    bands = [(core, width)]
    if len(steps) >= 2 * _LATEST and tolerance.steps:
        # A series that moves slowly is held to where it stands, not to all that it has passed through.
        leap = sorted(map(abs, steps.values()))[-2]  # the largest may span a gap
        bands.append((core[-_LATEST:], max(width, 2 * tolerance.steps * leap)))
    for nights, margin in bands:
        values = [series[at] for at in nights]
        low = min(values) + min(drift, 0) - max(margin, floor[0])
        high = max(values) + max(drift, 0) + max(margin, floor[1])
        if not low <= new <= high:
            seen = [earlier[at] for at in nights]
            when = rhythm.lately(len(nights), grouping.noun)
            edges = [max(0, tolerance.plain(edge)) if math.isfinite(edge) else None for edge in (low, high)]
            points = tuple((rhythm.nights[at].date, one) for at, one in earlier.items())[-RECENT:]
            return Outlier(value, _middle(seen), min(seen), max(seen), when, edges[0], edges[1], points)
    return None


def _hardly_changed(new: float, earlier: Series, tolerance: Tolerance, rhythm: Rhythm) -> bool:
    """Most figures on most nights, which spares them the rest."""
    for at in {max(earlier), *(at for grouping in rhythm.groupings for at in grouping.peers[-1:])}:
        if at in earlier and not -tolerance.fall <= new - tolerance.scaled(earlier[at]) <= tolerance.rise:
            return False
    return tolerance.steps > 0


def _best_grouping(series: Series, rhythm: Rhythm) -> tuple[Grouping, Series]:
    """A finer one has to foretell each night clearly better than a coarser one does."""
    approved = {at for at in series if rhythm.nights[at].approved}
    if len(approved) > 2 + len(series) // 10:
        approved = set()  # so many surprises are the nature of this job
    best = rhythm.groupings[0]
    best_steps = _steps(series, best, approved)
    for grouping in rhythm.groupings[1:]:
        steps = _steps(series, grouping, approved)
        known = len(steps) >= 3 and any(at in series for at in grouping.peers)
        if known and _cost(steps) < 0.75 * _cost(best_steps):
            best, best_steps = grouping, steps
    return best, best_steps


def _steps(series: Series, grouping: Grouping, skipped: set[int]) -> Series:
    """How each night differs from the one of its kind before it."""
    steps = {}
    before: dict[Hashable, float] = {}
    for at, value in series.items():
        kind = grouping.kinds[at]
        if at in skipped:
            before.pop(kind, None)
            continue
        if kind in before:
            steps[at] = value - before[kind]
        before[kind] = value
    return steps


def _cost(steps: Series) -> float:
    return sum(min(abs(step), 1) for step in steps.values()) / len(steps) if steps else ANY


def _floors(
    earlier: Series, steps: Series, peers: list[int], tolerance: Tolerance, rhythm: Rhythm
) -> tuple[float, float]:
    doubt = tolerance.early / min(len(earlier), 4 * len(peers))
    least = _UNTRIED if tolerance.volume and rhythm.untried else 0
    if tolerance.counted:
        usual = _middle(list(earlier.values())) + tolerance.soft
        fixed = len(steps) >= 2 and not _middle(list(map(abs, steps.values())))
        least = max(least, 1.5 / usual if fixed else 3 / math.sqrt(usual))
    return max(tolerance.fall + doubt, least), max(tolerance.rise + doubt, least)


def _overdue(peers: list[int], rhythm: Rhythm) -> float:
    """How many usual gaps have passed since the last night of tonight's kind."""
    times = [rhythm.times[at] for at in peers]
    if len(times) < 2 or times[-1] <= times[0]:
        return 1
    return max(1, (rhythm.times[-1] - times[-1]) * (len(times) - 1) / (times[-1] - times[0]))


def _width(steps: Series, peers: list[int], tolerance: Tolerance) -> float:
    if not steps:
        return 0
    own = [steps[at] for at in peers if at in steps]
    usual = max(_large(list(steps.values())[-RECENT:]), _large(own) if len(own) > 2 else 0)
    return usual * tolerance.steps * (1 + 2 / len(peers) + 2 / len(steps))


def _also_expected(series: Series, grouping: Grouping, peers: list[int], rhythm: Rhythm) -> list[float]:
    """Where tonight would be at a level that has just begun, or on a day that stands out each month."""

    def change(at: int, since: int) -> float:
        alike = (old for old in reversed(series) if old < since and grouping.kinds[old] == grouping.kinds[at])
        return series[at] - series[next(alike, at)]

    latest = peers[-1]
    changes = [0, *(change(at, at) for at in rhythm.month_ago if at in series)]
    if max(series) != latest:
        changes.append(change(max(series), latest))
    return [series[latest] + one for one in changes]


def _without_odd(series: Series, peers: list[int], near: float) -> list[int]:
    """A night with no other near it says nothing of what is usual."""
    ranked = sorted(peers, key=series.__getitem__)
    values = [-ANY, *(series[at] for at in ranked), ANY]
    odd = {
        at
        for n, at in enumerate(ranked, 1)
        if min(values[n] - values[n - 1], values[n + 1] - values[n]) > near
    }
    return [at for at in peers if at not in odd] or peers


def _middle(values: Sequence[float]) -> float:
    return sorted(values)[len(values) // 2]


def _large(steps: Sequence[float]) -> float:
    """The size that three steps in four stay within."""
    return sorted(map(abs, steps))[round((len(steps) - 1) * 0.75)]
