"""Figures and findings, in words that a person can check against the file."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from lastgood.resilience.history.band import Outlier
from lastgood.resilience.history.structs import Finding


def finding(check: str, column: str | None, message: str, direction: str = "") -> Finding:
    return Finding(check, column, message, cause=f"{check}:{column or ''}:{direction}")


def charted(check: str, column: str | None, message: str, odd: Outlier) -> Finding:
    """A finding with what a chart of it needs."""
    plain = finding(check, column, message, odd.direction)
    return replace(plain, points=odd.points, value=odd.value, low=odd.low, high=odd.high)


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"


def against(odd: Outlier, show: Callable[[float], str] = figure) -> str:
    least, most = show(odd.least), show(odd.most)
    if least == most:
        return f"against {least} {odd.when}"
    return f"against {least} to {most} {odd.when}"


def times_usual(odd: Outlier) -> str:
    """Reads on from "revenue is"."""
    if not odd.usual or not odd.value:
        return f"far {'above' if odd.value else 'below'} its usual size"
    ratio = odd.value / odd.usual
    if ratio > 1:
        return f"{figure(float(f'{ratio:.2g}'))} times its usual size"
    return f"{figure(float(f'{ratio * 100:.2g}'))}% of its usual size"


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    return ", ".join(name[:60] for name in names[:5]) + more
