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
    return _lines(section, axis, measures) if axis else _bars(section, measures)


def _drawable(section: Section, column: Column) -> bool:
    sizes = [abs(value) for _, value in section.amounts(column)]
    return bool(sizes) and (not max(sizes) or 1e-12 < max(sizes) < 1e30)


def _is_time(section: Section, column: Column) -> bool:
    values = {_position(row[column.at]) for row in section.rows if isinstance(row[column.at], date | int)}
    if len(values) < 3 or not all(isinstance(row[column.at], date | int) for row in section.rows):
        return False
    others = {tuple(text_of(row[c.at]) for c in section.labels if c != column) for row in section.rows}
    repeats = len(others) * 2 <= len(section.rows)  # unlike each customer's last visit
    return repeats and ("Date" in column.type or bool(re.search(_STEP, column.name)))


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
    caption = f"{drawn[0].heading if len(drawn) == 1 else ''} by {axis.heading}".strip()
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

    return Chart(caption, list(lines) if others or len(lines) > 1 else [], *map(draw, _WIDTHS))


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
    gap, spelling = (max(moments) - min(moments)) / most, ""
    if isinstance(first, date):
        days = last.toordinal() - first.toordinal()
        spelling = "%b %Y" if days > 300 else "%d %b"
        if isinstance(first, datetime) and days < most:
            spelling = "%d %b %H:%M" if days else "%H:%M" if gap >= 60 else "%H:%M:%S"
            gap *= 1.4 if days else 1
    ticks: list[dict[str, Any]] = []
    for at in sorted(moments):
        if not ticks or at - ticks[-1]["value"] >= gap:
            ticks.append({"value": at, "label": format(moments[at], spelling)})
    return ticks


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
        for parent in list(root.iter()):
            for child in list(parent):
                unseen = child.get("class", "").startswith(("tooltip", "background", "plot tooltip"))
                if unseen or child.tag in ("defs", "desc", "title") or not isinstance(child.tag, str):
                    parent.remove(child)
        values = (text for text in root.iter("text") if text.get("class") == "value")
        for bar, text in zip(root.iter("rect"), values, strict=False):  # to the right, also of a negative bar
            end = float(bar.get("x", 0)) + max(0, float(bar.get("width", 0)))
            text.attrib.update({"x": f"{end + 6:.1f}", "text-anchor": "start"})
        root.attrib.pop("id", None)
        root.attrib.update({"role": "img", "aria-label": text_of(caption)})
        return root

    chart.add_xml_filter(strip)
    return Markup(chart.render(is_unicode=True, disable_xml_declaration=True))
