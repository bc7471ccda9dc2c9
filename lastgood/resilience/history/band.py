"""Whether a figure lies outside the band that its earlier values draw.

The band is the range of the nights that are like tonight, widened by the usual step between such nights,
and by at least a floor below which no change matters.
"""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from datetime import date
from typing import NamedTuple

from msgspec import Struct

from lastgood.resilience.history.rhythm import RECENT, Grouping, Rhythm

ANY = math.inf
_LATEST = 5  # nights that show where a smooth series stands now
_UNTRIED = math.log(5)  # a first weekend may differ by so much

ByNight = dict[int, float]  # a figure on each night that had it, by the night's position in the rhythm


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


class _Band(NamedTuple):
    nights: list[int]  # whose values draw it
    margin: float  # by which it reaches beyond them


class _Floor(NamedTuple):
    """The changes that are too small to matter."""

    fall: float
    rise: float


def outlier(value: float, earlier: ByNight, tolerance: Tolerance, rhythm: Rhythm) -> Outlier | None:
    """None if `value` is usual. Figures are compared as `tolerance` scales them."""
    if not earlier:
        return None
    new = tolerance.scaled(value)
    if _hardly_changed(new, earlier, tolerance, rhythm):
        return None
    scaled = {at: tolerance.scaled(figure) for at, figure in earlier.items()}
    grouping, steps = _best_grouping(scaled, rhythm)
    peers = [at for at in grouping.peers if at in scaled][-RECENT:]
    floor = _floor(earlier, steps, peers, tolerance, rhythm)
    overdue = _overdue(peers, rhythm)
    margin = _margin(steps, peers, tolerance) * min(2, math.sqrt(overdue))
    near = max(margin, min(floor))
    if any(abs(new - expected) <= near for expected in _also_expected(scaled, grouping, peers, rhythm)):
        return None
    trend = middle(steps.values()) * overdue if len(steps) > 2 else 0
    for band in _bands(_without_odd(scaled, peers, near), margin, steps, tolerance):
        values = [scaled[at] for at in band.nights]
        low = min(values) + min(trend, 0) - max(band.margin, floor.fall)
        high = max(values) + max(trend, 0) + max(band.margin, floor.rise)
        if low <= new <= high:
            continue
        seen = [earlier[at] for at in band.nights]
        return Outlier(
            value,
            usual=middle(seen),
            least=min(seen),
            most=max(seen),
            when=rhythm.lately(len(seen), grouping.noun),
            low=_edge(low, tolerance),
            high=_edge(high, tolerance),
            points=tuple((rhythm.nights[at].date, figure) for at, figure in earlier.items())[-RECENT:],
        )
    return None


def _bands(nights: list[int], margin: float, steps: ByNight, tolerance: Tolerance) -> Iterator[_Band]:
    """A usual figure lies within each of these."""
    yield _Band(nights, margin)
    if len(steps) >= 2 * _LATEST and tolerance.steps:
        # A series that moves slowly is held to where it stands, not to all that it has passed through.
        leap = sorted(map(abs, steps.values()))[-2]  # the largest may span a gap
        yield _Band(nights[-_LATEST:], max(margin, 2 * tolerance.steps * leap))


def _edge(scaled: float, tolerance: Tolerance) -> float | None:
    """A band's edge as a chart shows it. None if the band is open on that side."""
    return max(0, tolerance.plain(scaled)) if math.isfinite(scaled) else None


def _hardly_changed(new: float, earlier: ByNight, tolerance: Tolerance, rhythm: Rhythm) -> bool:
    """A short cut for most figures: one that is close to the last night of each kind needs no band."""
    latest = {max(earlier), *(grouping.peers[-1] for grouping in rhythm.groupings if grouping.peers)}
    changes = [new - tolerance.scaled(earlier[at]) for at in latest if at in earlier]
    return tolerance.steps > 0 and all(-tolerance.fall <= change <= tolerance.rise for change in changes)


def _best_grouping(scaled: ByNight, rhythm: Rhythm) -> tuple[Grouping, ByNight]:
    """The way to group nights that best foretells each from the last of its kind, and its steps.

    A finer grouping has to do clearly better than a coarser one.
    """
    approved = {at for at in scaled if rhythm.nights[at].approved}
    if len(approved) > 2 + len(scaled) // 10:
        approved = set()  # so many surprises are the nature of this job
    best = rhythm.groupings[0]
    best_steps = _steps(scaled, best, approved)
    for grouping in rhythm.groupings[1:]:
        steps = _steps(scaled, grouping, approved)
        known = len(steps) >= 3 and any(at in scaled for at in grouping.peers)
        if known and _cost(steps) < 0.75 * _cost(best_steps):
            best, best_steps = grouping, steps
    return best, best_steps


def _steps(scaled: ByNight, grouping: Grouping, skipped: set[int]) -> ByNight:
    """How each night differs from the one of its kind before it."""
    steps = {}
    before: dict[Hashable, float] = {}
    for at, value in scaled.items():
        kind = grouping.kinds[at]
        if at in skipped:
            before.pop(kind, None)
            continue
        if kind in before:
            steps[at] = value - before[kind]
        before[kind] = value
    return steps


def _cost(steps: ByNight) -> float:
    """The mean step. Each counts as 1 at most, so that one leap does not choose the grouping."""
    return sum(min(abs(step), 1) for step in steps.values()) / len(steps) if steps else ANY


def _floor(
    earlier: ByNight, steps: ByNight, peers: list[int], tolerance: Tolerance, rhythm: Rhythm
) -> _Floor:
    """The tolerance's own, raised while the history is short and where chance moves the figure."""
    doubt = tolerance.early / min(len(earlier), 4 * len(peers))
    least = _UNTRIED if tolerance.volume and rhythm.untried else 0
    if tolerance.counted:
        usual = middle(earlier.values()) + tolerance.soft
        is_steady = len(steps) >= 2 and not middle(map(abs, steps.values()))
        # A steady count may be off by one. Any other varies by its square root, and three of those pass.
        least = max(least, 1.5 / usual if is_steady else 3 / math.sqrt(usual))
    return _Floor(max(tolerance.fall + doubt, least), max(tolerance.rise + doubt, least))


def _overdue(peers: list[int], rhythm: Rhythm) -> float:
    """How many usual gaps have passed since the last night of tonight's kind."""
    times = [rhythm.times[at] for at in peers]
    if len(times) < 2 or times[-1] <= times[0]:
        return 1
    return max(1, (rhythm.times[-1] - times[-1]) * (len(times) - 1) / (times[-1] - times[0]))


def _margin(steps: ByNight, peers: list[int], tolerance: Tolerance) -> float:
    """So many usual steps as the tolerance allows, and more while few nights are known."""
    if not steps:
        return 0
    own = [steps[at] for at in peers if at in steps]
    usual = max(_large(list(steps.values())[-RECENT:]), _large(own) if len(own) > 2 else 0)
    return usual * tolerance.steps * (1 + 2 / len(peers) + 2 / len(steps))


def _also_expected(scaled: ByNight, grouping: Grouping, peers: list[int], rhythm: Rhythm) -> list[float]:
    """Where tonight would be at a level that has just begun, or on a day that stands out each month."""

    def change(at: int, since: int) -> float:
        alike = (old for old in reversed(scaled) if old < since and grouping.kinds[old] == grouping.kinds[at])
        return scaled[at] - scaled[next(alike, at)]

    latest = peers[-1]
    changes = [0, *(change(at, at) for at in rhythm.month_ago if at in scaled)]
    if max(scaled) != latest:
        changes.append(change(max(scaled), latest))
    return [scaled[latest] + one for one in changes]


def _without_odd(scaled: ByNight, peers: list[int], near: float) -> list[int]:
    """The peers that have another near them. A lone odd night says nothing of what is usual."""
    odd = set()
    for at in peers:
        if not any(abs(scaled[at] - scaled[other]) <= near for other in peers if other != at):
            odd.add(at)
    return [at for at in peers if at not in odd] or peers


def middle(values: Iterable[float]) -> float:
    """As statistics.median_high, whose module takes longer to load than a small output does to check."""
    ranked = sorted(values)
    return ranked[len(ranked) // 2]


def _large(steps: Sequence[float]) -> float:
    """The size that three steps in four stay within."""
    return sorted(map(abs, steps))[round((len(steps) - 1) * 0.75)]
