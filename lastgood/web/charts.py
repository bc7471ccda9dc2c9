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
    kinds: list[tuple[str, Callable[[Measures], float | None], Callable[[float], str]]] = [
        ("Duration", lambda one: one.seconds, show_duration),
        ("Output size", lambda one: one.size, show_size),
        ("Tokens", lambda one: one.tokens, "{:,}".format),
    ]
    step, made = 100 / max(len(found), _FEWEST), []
    for title, pick, show in kinds:
        amounts = {n: amount for n, run in enumerate(found) if (amount := pick(measures[run.id])) is not None}
        if amounts:
            top = max(amounts.values())
            bars = [
                Bar(
                    found[n],
                    show(amount),
                    100 - (n + 0.8) * step,
                    0.8 * step,
                    max(2, 100 * amount / (top or 1)),
                )
                for n, amount in reversed(amounts.items())
            ]
            made.append(Chart(title, bars, show(top), show(median_low(amounts.values()))))
    return made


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
    total, left, made = sum(max(seconds, least) for _, seconds in parts), 0.0, []
    for kind, seconds in parts:
        made.append(Stretch(kind, left, width := 100 * max(seconds, least) / total))
        left += width
    return made
