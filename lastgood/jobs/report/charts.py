"""A fitting chart for a table, if there is one: lines over time, or bars for categories."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import pygal
from markupsafe import Markup
from pygal.style import Style

from lastgood.jobs.report.figures import compact, text_of
from lastgood.jobs.report.section import Column, Section, is_amount
from lastgood.logs import one_line

MAX_BARS, MAX_LINES, MAX_POINTS = 15, 6, 600
_WIDTHS = (800, 340)  # Text in a chart that is scaled down to a phone is too small, so each is drawn twice.
_STEP = r"(?i)(^|_|to)(year|month|week|day|hour|minute)($|\()"
_DAY_AND_TIME = "%d %b %H:%M"

Point = tuple[float, float | None]


@dataclass(frozen=True)
class Chart:
    caption: str
    legend: list[str]
    wide: Markup
    narrow: Markup


def chart_of(section: Section) -> Chart | None:
    measures = [column for column in section.measures if _drawable(section, column)]
    if len(section.rows) < 2 or not measures or not 1 <= len(section.labels) <= 3:
        return None
    if len({section.label(row) for row in section.rows}) < len(section.rows):
        return None  # a list of events, not an amount for each label
    axis = next((column for column in section.labels if _is_time(section, column)), None)
    if axis:
        return _lines(section, axis, measures)
    return _bars(section, measures)


def _drawable(section: Section, column: Column) -> bool:
    """Whether the column has figures, and of a size that an axis can be drawn for."""
    sizes: list[float] = [abs(value) for _, value in section.amounts(column)]
    if not sizes:
        return False
    return max(sizes) == 0 or 1e-12 < max(sizes) < 1e30


def _is_time(section: Section, column: Column) -> bool:
    """Whether the column can be the time axis of a line chart."""
    values = [row[column.at] for row in section.rows]
    if not all(isinstance(value, date | int) for value in values) or len(set(map(_position, values))) < 3:
        return False
    others = [label for label in section.labels if label != column]
    lines = {tuple(text_of(row[other.at]) for other in others) for row in section.rows}
    if len(lines) * 2 > len(section.rows):
        return False  # Most lines would be a single point, as with each customer's last visit.
    return "Date" in column.type or bool(re.search(_STEP, column.name))


def _bars(section: Section, measures: list[Column]) -> Chart:
    column = next((one for one in measures if _ranks(section, one)), measures[0])
    amounts = section.amounts(column)
    caption = column.heading
    if len(amounts) > MAX_BARS:
        caption += f", the first {MAX_BARS} of {len(amounts):,} rows"
    amounts = amounts[:MAX_BARS][::-1]  # pygal draws from the bottom up
    shown = {float(value): column.style.show(value) for _, value in amounts}

    def draw(width: int) -> Markup:
        room = 7 * max(map(len, shown.values())) + 14
        chart = pygal.HorizontalBar(
            width=width,
            height=26 * len(amounts) + 16,
            show_x_labels=False,
            print_values=True,
            print_values_position="top",
            value_formatter=lambda value: shown.get(value, ""),
            truncate_label=-1,
            margin_right=room,
            range=(min(0, *shown), max(0, *shown) or 1),
            **_look(),
        )
        chart.x_labels = [_short(section.label(section.rows[n]), width // 20) for n, _ in amounts]
        chart.add("", [float(value) for _, value in amounts])
        return _svg(chart, caption)

    return Chart(caption, [], *map(draw, _WIDTHS))


def _short(label: str, most: int) -> str:
    """Cut in the middle: paths and host names tend to differ at the end."""
    label = one_line(label)
    return label if len(label) <= most else f"{label[: most // 2]}…{label[-(most // 2) :]}"


def _ranks(section: Section, column: Column) -> bool:
    """Whether the rows are in this measure's order, which makes it the one that the query is about."""
    values = [value for _, value in section.amounts(column)]
    return len(set(values)) * 2 > len(values) and values in (sorted(values), sorted(values, reverse=True))


def _points(
    section: Section, axis: Column, others: list[Column], drawn: list[Column]
) -> dict[str, list[Point]]:
    """A line for each value of the other labels or, if there are none, for each measure."""
    lines: dict[str, list[Point]] = {}
    for row in sorted(section.rows, key=lambda row: _position(row[axis.at])):
        label = ", ".join(text_of(row[other.at]) or "(blank)" for other in others)
        for column in drawn:
            value = float(row[column.at]) if is_amount(row[column.at]) else None
            lines.setdefault(label or column.heading, []).append((_position(row[axis.at]), value))
    return lines


def _in_one_unit(measures: list[Column]) -> list[Column]:
    """One scale suits only measures in one unit, as p50_ms and p95_ms are."""
    unit = measures[0].name.rpartition("_")[2]
    return [column for column in measures if column.name.rpartition("_")[2] == unit]


def _largest(lines: dict[str, list[Point]]) -> dict[str, list[Point]]:
    names = sorted(lines, key=lambda name: -sum(abs(y or 0) for _, y in lines[name]))
    return {name: lines[name] for name in names[:MAX_LINES]}


def _lines(section: Section, axis: Column, measures: list[Column]) -> Chart:
    others = [column for column in section.labels if column != axis]
    drawn = measures[:1] if others else _in_one_unit(measures)
    lines = _points(section, axis, others, drawn)
    subject = drawn[0].heading if len(drawn) == 1 else ""
    caption = f"{subject} by {axis.heading}".strip()
    if len(lines) > MAX_LINES:
        caption += f", the largest {MAX_LINES} of {len(lines):,}"
        lines = _largest(lines)
    heights = [y for line in lines.values() for _, y in line if y is not None] or [0]
    steps = _steps(min(0, *heights), max(0, *heights))
    moments = {_position(row[axis.at]): row[axis.at] for row in section.rows}

    def draw(width: int) -> Markup:
        chart = pygal.XY(
            width=width,
            height=170 + width // 10,
            show_dots=max(map(len, lines.values())) <= width // 20,
            dots_size=2.5,
            allow_interruptions=True,
            range=(steps[0], steps[-1]),
            truncate_label=-1,
            margin_right=24,
            **_look(),
        )
        chart.y_labels = [{"value": step, "label": compact(step)} for step in steps]
        chart.x_labels = _ticks(moments, width // 100 + 1)
        for line in lines.values():
            chart.add("", _thinned(line))
        return _svg(chart, caption)

    legend = list(lines) if others or len(lines) > 1 else []
    return Chart(caption, legend, *map(draw, _WIDTHS))


def _position(value: date | int) -> float:
    if isinstance(value, datetime):
        return value.timestamp()
    return value.toordinal() if isinstance(value, date) else value


def _steps(low: float, high: float) -> list[float]:
    """Three to six round numbers that span the values."""
    rough = (high - low or 1) / 5
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * one for one in (1, 2, 5, 10, 20) if power * one >= rough)
    return [n * step for n in range(math.floor(low / step), max(1, math.ceil(high / step)) + 1)]


def _ticks(moments: dict[float, Any], most: int) -> list[dict[str, Any]]:
    """Values from the data, far enough apart for their labels."""
    first, last = moments[min(moments)], moments[max(moments)]
    gap = (max(moments) - min(moments)) / most
    spelling = _spelling(first, last, most, gap)
    if spelling == _DAY_AND_TIME:  # the widest label
        gap *= 1.4
    ticks: list[dict[str, Any]] = []
    for at in sorted(moments):
        if not ticks or at - ticks[-1]["value"] >= gap:
            ticks.append({"value": at, "label": format(moments[at], spelling)})
    return ticks


def _spelling(first: Any, last: Any, most: int, gap: float) -> str:
    """The shortest format that tells apart `most` ticks, which are `gap` apart."""
    if not isinstance(first, date):
        return ""
    days = last.toordinal() - first.toordinal()
    if isinstance(first, datetime) and days < most:
        if days:
            return _DAY_AND_TIME
        return "%H:%M" if gap >= 60 else "%H:%M:%S"
    return "%b %Y" if days > 300 else "%d %b"


def _thinned(line: Sequence[Point]) -> list[Point]:
    """The lowest and the highest point of each stretch, so that no spike is lost."""
    if len(line) <= MAX_POINTS:
        return list(line)
    size, kept = math.ceil(len(line) * 2 / MAX_POINTS), []
    for start in range(0, len(line), size):
        stretch = sorted((y, x) for x, y in line[start : start + size] if y is not None)
        kept += sorted({(x, y) for y, x in stretch[:1] + stretch[-1:]})
    return list(kept)


def _look() -> dict[str, Any]:
    style = Style(label_font_size=12, major_label_font_size=12, value_font_size=12)
    return {"style": style, "show_legend": False, "margin": 6, "js": [], "css": [], "no_prefix": True}


def _svg(chart: Any, caption: str) -> Markup:
    """Only the drawing: no script, no style and no random id. report.css has the colours."""

    def strip(root: Any) -> Any:
        _remove_unseen(root)
        _put_values_right_of_bars(root)
        root.attrib.pop("id", None)
        root.attrib.update({"role": "img", "aria-label": text_of(caption)})
        return root

    chart.add_xml_filter(strip)
    return Markup(chart.render(is_unicode=True, disable_xml_declaration=True))


def _remove_unseen(root: Any) -> None:
    for parent in list(root.iter()):
        for child in list(parent):
            is_comment = not isinstance(child.tag, str)
            unseen = child.get("class", "").startswith(("tooltip", "background", "plot tooltip"))
            if is_comment or unseen or child.tag in ("defs", "desc", "title"):
                parent.remove(child)


def _put_values_right_of_bars(root: Any) -> None:
    """pygal puts the value of a negative bar on its left, among the labels."""
    values = (text for text in root.iter("text") if text.get("class") == "value")
    for bar, text in zip(root.iter("rect"), values, strict=False):
        end = float(bar.get("x", 0)) + max(0, float(bar.get("width", 0)))
        text.attrib.update({"x": f"{end + 6:.1f}", "text-anchor": "start"})
