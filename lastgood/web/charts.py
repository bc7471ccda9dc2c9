"""Where the bars of a chart and of a run's timeline go, in per cent, so that they fit any width."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest
from statistics import median_low

from lastgood.review.trends import Measures
from lastgood.storage.ledger.rows import AttemptRow, RunRow
from lastgood.units import show_duration, show_size
from lastgood.web.words import attempt_state

_FEWEST = 20  # places for bars, so that a short history does not get wide ones
_FILLED = 0.8  # the share of its place that a bar takes


@dataclass(frozen=True)
class Bar:
    run: RunRow
    label: str
    left: float
    width: float
    height: float


@dataclass(frozen=True)
class Chart:
    title: str
    bars: list[Bar]
    highest: str
    median: str


@dataclass(frozen=True)
class Stretch:
    kind: str  # a mark, or "wait"
    left: float
    width: float


def charts(found: Sequence[RunRow], measures: dict[int, Measures]) -> list[Chart]:
    """`found` is newest first. A measure that no run has gets no chart."""
    drawn = [
        _chart("Duration", found, [measures[run.id].seconds for run in found], show_duration),
        _chart("Output size", found, [measures[run.id].size for run in found], show_size),
        _chart("Tokens", found, [measures[run.id].tokens for run in found], "{:,}".format),
    ]
    return [chart for chart in drawn if chart]


def _chart(
    title: str, found: Sequence[RunRow], amounts: Sequence[float | None], show: Callable[[float], str]
) -> Chart | None:
    """The newest run stands at the right edge. One with no amount leaves its place empty."""
    known = [amount for amount in amounts if amount is not None]
    if not known:
        return None
    top, step = max(known), 100 / max(len(found), _FEWEST)
    bars = []
    for age, (run, amount) in enumerate(zip(found, amounts, strict=True)):
        if amount is not None:
            left = 100 - (age + _FILLED) * step
            height = max(2, 100 * amount / (top or 1))
            bars.append(Bar(run, show(amount), left, _FILLED * step, height))
    return Chart(title, bars[::-1], show(top), show(median_low(known)))


def timeline(attempts: Sequence[AttemptRow], now: datetime) -> list[Stretch]:
    """Each attempt and the wait after it, to scale; but none is too thin to see."""
    parts: list[tuple[str, float]] = []
    for attempt, following in zip_longest(attempts, attempts[1:]):
        end = attempt.finished_at or now
        parts.append((attempt_state(attempt), max(0, (end - attempt.started_at).total_seconds())))
        if following:
            parts.append(("wait", max(0, (following.started_at - end).total_seconds())))
        elif attempt.wait:
            parts.append(("wait", attempt.wait))
    least = sum(seconds for _, seconds in parts) / 80 or 1
    total = sum(max(seconds, least) for _, seconds in parts)
    stretches, left = [], 0.0
    for kind, seconds in parts:
        width = 100 * max(seconds, least) / total
        stretches.append(Stretch(kind, left, width))
        left += width
    return stretches
