"""What a version remembers of its tables, and the change since the last good one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from lastgood.jobs.report.figures import Style, percent
from lastgood.jobs.report.section import Column, Row, Section, is_amount

KEPT_ROWS, KEPT_COLUMNS, KEPT_CELLS, KEPT_TEXT = 200, 30, 4000, 120
_NAMED = 10  # the most rows that a remark names as gone
_FEW = 20  # A smaller count changes by a difference: from 3 errors to 2, "-1" says more than "-33.3%".
_TINY = 1e-6  # A smaller relative change is a difference too: "+0.01" says more than "+1e-10%".


def remembered(title: str, day: str, summary: str | None, sections: Sequence[Section]) -> dict[str, Any]:
    """The "report" note of a version: JSON data for the next comparison, and for a notice to show.

        {"title": "Latency", "date": "2027-03-01", "summary": "..." or null,
         "tables": [{"title": "Requests",
                     "columns": ["service", "requests"],
                     "numeric": [false, true],           which columns to align right
                     "rows": [["cart", "1,204"]],        as shown; plain text, not escaped
                     "changes": [["", "+12.5%"]],        of each cell; [] if nothing has changed
                     "remarks": ["No longer listed: web."],
                     "total_rows": 1,                    more than len(rows) when rows were left out
                     "identity": "...", "values": {"cart": [1204]}}]}      for compared()

    The tables share KEPT_CELLS cells, and each has at most KEPT_ROWS rows and KEPT_COLUMNS columns.
    A CSV report has no such note.
    """
    tables = [_remembered_table(section, KEPT_CELLS // len(sections)) for section in sections]
    return {"title": title, "date": day, "summary": summary, "tables": tables}


def _remembered_table(section: Section, most_cells: int) -> dict[str, Any]:
    columns = section.columns[:KEPT_COLUMNS]
    most_rows = min(KEPT_ROWS, max(1, most_cells // len(section.columns)))
    rows = section.rows[:most_rows]
    values = None
    if _keys(section) is not None:
        values = {_key(section, row): [_kept(row[column.at]) for column in section.measures] for row in rows}
    return {
        "title": section.title,
        "columns": [_clip(column.name) for column in columns],
        "numeric": [column.measure for column in columns],
        "rows": _shown(columns, rows),
        "changes": _marks(section, columns, len(rows)),
        "remarks": [*section.notes, *_remarks(section)],
        "total_rows": len(section.rows),
        "identity": section.identity,
        "values": values,
    }


def _shown(columns: Sequence[Column], rows: Sequence[Row]) -> list[list[str]]:
    """A message is read at a glance, so it rounds a long decimal even where the file keeps it whole."""
    cells = []
    for column in columns:
        values = [row[column.at] for row in rows]
        style = Style.of(values, "Decimal") if "Decimal" in column.type and column.measure else column.style
        cells.append([_clip(style.show(value, column.measure)) for value in values])
    return [list(row) for row in zip(*cells, strict=True)]


def _marks(section: Section, columns: Sequence[Column], rows: int) -> list[list[str]]:
    def mark(n: int, column: Column) -> str:
        if n in section.new and column is section.labels[0]:
            return "new"
        return change(section, n, column) if direction(section, n, column) else ""

    marks = [[mark(n, column) for column in columns] for n in range(rows)]
    return marks if any(map(any, marks)) else []


def _remarks(section: Section) -> Iterator[str]:
    if section.since and (largest(section) or section.new):
        yield f"In brackets: the change since {section.since}."
    elif section.since:
        yield f"No figure has changed since {section.since}."
    if section.gone:
        names = "; ".join(section.gone[:_NAMED])
        if len(section.gone) > _NAMED:
            names += f" and {len(section.gone) - _NAMED:,} more"
        yield f"No longer listed: {names}."


def compared(section: Section, note: Mapping[str, Any]) -> Section:
    """The section, with what has changed since the version that has this note.

    Rows are matched by their labels. The query must be the same, and its labels must tell rows apart.
    """
    table = next((one for one in note.get("tables", ()) if one["identity"] == section.identity), None)
    keys = _keys(section)
    if not table or not table["values"] or not keys or not section.measures:
        return section
    then = table["values"]
    if not then.keys() & keys.keys():
        return section  # No row is in both, as when the labels are the hours of each day.
    section = replace(section, since=note["date"], before=_earlier_values(section, keys, then))
    if any("Date" in column.type for column in section.labels):
        return section  # Dates come and go every night, so such rows are neither new nor gone.
    section = replace(section, gone=[key for key in then if key not in keys])
    if table["total_rows"] != len(then):
        return section  # A row that looks new may be one that the note had no room for.
    return replace(section, new={n for key, n in keys.items() if key not in then})


def _earlier_values(
    section: Section, keys: Mapping[str, int], then: Mapping[str, Sequence[Any]]
) -> dict[tuple[int, int], Any]:
    """The earlier figures by row and column, each in a type that can be subtracted from today's."""
    before: dict[tuple[int, int], Any] = {}
    for key, n in keys.items():
        for column, value in zip(section.measures, then.get(key, ()), strict=False):
            now = section.rows[n][column.at]
            if value is not None and is_amount(now):
                exact = Decimal(str(value) if isinstance(value, float) else value)
                before[n, column.at] = float(exact) if isinstance(now, float) else exact
    return before


def direction(section: Section, n: int, column: Column) -> int:
    """1 for a rise, -1 for a fall, and 0 for no change or nothing to compare with."""
    if (before := section.before.get((n, column.at))) is None:
        return 0
    difference = section.rows[n][column.at] - before
    # A parallel sum of floats differs in its last digits.
    noise = 0 if isinstance(before, Decimal) else abs(before) * 1e-12
    if abs(difference) <= noise:
        return 0
    return 1 if difference > 0 else -1


def change(section: Section, n: int, column: Column) -> str:
    """Such as "+12.5%" or "no change", and "" where there is nothing to compare with."""
    if (before := section.before.get((n, column.at))) is None:
        return ""
    if not direction(section, n, column):
        return "no change"
    difference = section.rows[n][column.at] - before
    few = "Int" in column.type and before < _FEW
    if before > 0 and not column.is_rate and not few:
        fraction = float(difference / before)
        if abs(fraction) >= _TINY:
            return percent(fraction, "+")
    if isinstance(before, Decimal):
        sign = "+" if difference > 0 else ""
        return sign + Style.of([difference], "Decimal").show(difference)
    decimals = _decimals(column, before)
    if round(difference, decimals):
        return f"{difference:+,.{decimals}f}"
    return f"{difference:+.1g}"


def was(section: Section, n: int, column: Column) -> str:
    """The earlier figure, with at least the decimals of today's."""
    before = section.before[n, column.at]
    return Style(_decimals(column, before)).show(before)


def _decimals(column: Column, before: Any) -> int:
    return max(column.style.decimals, Style.of([before], "Float").decimals)


def largest(section: Section, most: int = 3) -> list[str]:
    """The changes that are largest against their columns' scale, in words."""
    scale: dict[int, float] = {}
    for (n, at), before in section.before.items():
        scale[at] = max(scale.get(at, 0), abs(float(before)), abs(float(section.rows[n][at])))
    sizes = {
        (n, at): abs(float(section.rows[n][at] - before)) / scale[at]
        for (n, at), before in section.before.items()
        if direction(section, n, section.columns[at])
    }
    phrases = []
    for n, at in sorted(sizes, key=lambda cell: -sizes[cell])[:most]:
        column = section.columns[at]
        phrases.append(f"{section.label(section.rows[n])} {column.name} {change(section, n, column)}".strip())
    return phrases


def _kept(value: Any) -> Any:
    """A figure as the note stores it."""
    if isinstance(value, Decimal):
        return value.as_tuple()  # A float would round it, and text might be masked as a secret.
    return value if is_amount(value) else None


def _keys(section: Section) -> dict[str, int] | None:
    """The number of each row by its key, or None if the labels do not tell the rows apart."""
    keys = {_key(section, row): n for n, row in enumerate(section.rows)}
    return keys if len(keys) == len(section.rows) else None


def _key(section: Section, row: Row) -> str:
    return _clip(section.label(row))


def _clip(text: str) -> str:
    return text if len(text) <= KEPT_TEXT else f"{text[: KEPT_TEXT - 1]}…"
