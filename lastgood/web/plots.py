"""A figure over its nights, with tonight's point and the band that would have passed. In per cent."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

from lastgood.resilience.history.charts import Figure
from lastgood.resilience.history.structs import Finding
from lastgood.resilience.history.wording import figure, percent
from lastgood.units import show_size

_Show = Callable[[float], str]
_MARGIN = 8  # above the highest point and below the lowest
_WIDE = 20  # a range of more than this factor is drawn on a logarithmic scale, or the usual nights go flat
# A finding's check -> what its figure is, and how that is written.
_MEASURES: dict[str, tuple[str, _Show]] = {
    "rows": ("rows", figure),
    "size": ("size", show_size),
    "duplicates": ("repeated rows", percent),
    "empty": ("{column}, share empty", percent),
    "type": ("{column}, share of another type", percent),
    "sign": ("{column}, share negative", percent),
    "largest": ("largest {column}", figure),
    "length": ("{column}, characters", figure),
    "coverage": ("{column}, hours covered", figure),
}


@dataclass(frozen=True)
class Dot:
    night: date
    label: str
    x: float
    y: float


@dataclass(frozen=True)
class Band:
    top: float
    height: float
    label: str


@dataclass(frozen=True)
class Plot:
    title: str
    dots: Sequence[Dot]  # oldest first
    highest: str
    lowest: str
    logarithmic: bool
    odd: bool  # the last dot is a night that has not been accepted
    band: Band | None = None  # for the last dot alone: another weekday may have another


def of_finding(finding: Finding, night: date) -> Plot | None:
    if finding.value is None or not finding.points:
        return None
    title, show = _MEASURES.get(finding.check, ("{column}", figure))
    title = _titled(finding.table, title.format(column=finding.column or finding.check))
    return _plot(title, [*finding.points, (night, finding.value)], show, True, finding.low, finding.high)


def of_figure(drawn: Figure, held: date | None) -> Plot:
    title = {"rows": "Rows", "bytes": "Size"}.get(drawn.name, f"Total of {drawn.name}")
    show = show_size if drawn.name == "bytes" else figure
    return _plot(_titled(drawn.table, title), drawn.points, show, odd=drawn.points[-1][0] == held)


def _titled(table: str, title: str) -> str:
    return f"{table}: {title}" if table else title


def _plot(
    title: str,
    points: Sequence[tuple[date, float]],
    show: _Show,
    odd: bool,
    low: float | None = None,
    high: float | None = None,
) -> Plot:
    values = [value for _, value in points]
    reach = [*values, *(edge for edge in (low, high) if edge)]
    least, most = min(reach), max(reach)
    logarithmic = least > 0 and most > _WIDE * least
    scale: Callable[[float], float] = math.log if logarithmic else float

    def y(value: float) -> float:
        share = (scale(value) - scale(least)) / (scale(most) - scale(least)) if most > least else 0.5
        return round(100 - _MARGIN - share * (100 - 2 * _MARGIN), 2)

    step = 92 / (len(points) - 1)
    dots = [
        Dot(day, show(value), round(3 + at * step, 2), y(value)) for at, (day, value) in enumerate(points)
    ]
    band = None
    if low or high is not None:
        top = 0 if high is None else y(max(high, least))
        bottom = y(low) if low else 100
        band = Band(top, round(max(bottom - top, 2), 2), _passing(low, high, show))
    return Plot(title, dots, show(most), show(least), logarithmic, odd, band)


def _passing(low: float | None, high: float | None, show: _Show) -> str:
    if high is None:
        return f"from {show(low or 0)}"
    return f"{show(low)} to {show(high)}" if low else f"up to {show(high)}"
