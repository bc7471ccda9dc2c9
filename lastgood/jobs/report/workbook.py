"""A report as an Excel workbook: a sheet for each query. What Excel would alter is written as text."""

import math
import re
from collections.abc import Iterator
from datetime import date, datetime, time
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

from rich.cells import cell_len
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from lastgood.jobs.report.figures import text_of
from lastgood.jobs.report.render import Report
from lastgood.jobs.report.section import Column, Section
from lastgood.resilience.errors.verdict import Fatal

MAX_ROWS, MAX_COLUMNS, MAX_TEXT = 1_048_576, 16_384, 32_767  # Excel's
_DIGITS = 15  # that Excel keeps of a number
_FIRST_DAY = date(1900, 3, 1)  # Excel has no year before 1900, and takes that one for a leap year.
_MAX_NAME, _WIDEST, _NOTES = 31, 60, "Notes"


def write(report: Report, into: Path) -> None:
    book = Workbook(into, {"constant_memory": True, "tmpdir": into.parent, "use_zip64": True})
    # Not the time of writing, so that the same rows give the same bytes.
    book.set_properties({"title": report.title, "created": datetime.combine(report.date, time())})
    writer = _Writer(book)
    for section in report.sections:
        writer.table(section)
    if lines := list(_notes(report)):
        writer.notes(lines)
    try:
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None  # the OSError, such as a full disk


def _notes(report: Report) -> Iterator[str]:
    if report.summary:
        yield from (report.summary.text or "").splitlines()
        if report.summary.text:
            yield "A model wrote the words; the figures come from the tables."
        yield from filter(None, [report.summary.note])
    for section in report.sections:
        yield from (f"{section.title}: {note}" for note in section.notes)
        if report.show_sql:
            yield from (f"-- {section.title}", *section.sql.strip().splitlines())


class _Writer:
    def __init__(self, book: Any) -> None:
        self._book = book
        self._taken = {"history"}  # Excel keeps that name for itself.
        self._format = cache(lambda number_format: book.add_format({"num_format": number_format}))

    def table(self, section: Section) -> None:
        _require_room(section)
        sheet = self._sheet(section.title)
        for column in section.columns:
            look = {"bold": True, "bottom": 1, "align": "right" if column.measure else "left"}
            sheet.set_column(column.at, column.at, _width(section, column))
            _text(sheet, 0, column.at, column.name, self._book.add_format(look))
        for n, row in enumerate(section.rows, 1):
            for column in section.columns:
                self._cell(sheet, n, column, row[column.at])
        sheet.freeze_panes(1, 0)
        sheet.repeat_rows(0)

    def notes(self, lines: list[str]) -> None:
        sheet = self._sheet(_NOTES)
        sheet.set_column(0, 0, 2 * _WIDEST)
        wrapped = self._book.add_format({"text_wrap": True})
        for n, line in enumerate(lines):
            _text(sheet, n, 0, line, wrapped)

    def _cell(self, sheet: Any, n: int, column: Column, value: Any) -> None:
        if value is None:
            return
        if isinstance(value, bool):
            sheet.write_boolean(n, column.at, value)
        elif isinstance(value, int | float | Decimal) and _fits(value, column):
            sheet.write_number(n, column.at, float(value), self._format(_number_format(value, column)))
        elif isinstance(value, datetime) and value.date() >= _FIRST_DAY:
            look = "yyyy-mm-dd hh:mm:ss.000" if value.microsecond else "yyyy-mm-dd hh:mm:ss"
            sheet.write_datetime(n, column.at, value.replace(tzinfo=None), self._format(look))
        elif type(value) is date and value >= _FIRST_DAY:
            sheet.write_datetime(n, column.at, value, self._format("yyyy-mm-dd"))
        else:
            text = value if isinstance(value, str) else text_of(value)
            _text(sheet, n, column.at, text, self._format("@"))

    def _sheet(self, title: str) -> Any:
        """Named as nearly after the title as Excel allows."""
        words = " ".join(re.sub(r"[\[\]:*?/\\]", " ", text_of(title)).split())
        name, n = _cut(words, _MAX_NAME), 1
        while name.lower() in self._taken:
            n += 1
            name = f"{_cut(words, _MAX_NAME - len(str(n)) - 1)} {n}"
        self._taken.add(name.lower())
        return self._book.add_worksheet(name)


def _cut(name: str, units: int) -> str:
    """Shorten a sheet's name to so many UTF-16 units, which is how Excel counts."""
    return name.encode("utf-16-le")[: 2 * units].decode("utf-16-le", "ignore").strip("' ") or "Sheet"


def _require_room(section: Section) -> None:
    for found, most, what in (
        (len(section.rows), MAX_ROWS - 1, "rows"),
        (len(section.columns), MAX_COLUMNS, "columns"),
    ):
        if found > most:
            text = f"{section.title!r} has {found:,} {what}, and an Excel sheet holds {most:,}."
            raise Fatal(f"{text} Write a .csv report.", reason="too_costly")


def _text(sheet: Any, n: int, at: int, text: str, look: Any) -> None:
    if (length := len(text.encode("utf-16-le")) // 2) > MAX_TEXT:
        raise Fatal(
            f"Row {n + 1:,}, column {at + 1} of {sheet.name!r} has {length:,} characters, and an Excel cell "
            f"holds {MAX_TEXT:,}. Shorten it in the query, or write a .csv report.",
            reason="too_costly",
        )
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for its own XML.
        sheet.write_rich_string(n, at, text[:1], text[1:2], text[2:], look)
    else:
        sheet.write_string(n, at, text, look)


def _fits(value: int | float | Decimal, column: Column) -> bool:
    """Whether Excel keeps all the digits that the report shows. It would round a long id."""
    if isinstance(value, float):
        return math.isfinite(value)
    whole = len(str(abs(int(value))))
    if whole + column.style.decimals <= _DIGITS:
        return True
    return whole <= _DIGITS and Decimal(f"{value:.{_DIGITS}g}") == value


def _number_format(value: int | float | Decimal, column: Column) -> str:
    decimals = column.style.decimals
    if isinstance(value, float) and "e" in column.style.show(value):
        return "0.00E+00"
    whole = "#,##0" if column.measure else "0"
    if not decimals:
        return whole
    return f"{whole}.{'0' * min(decimals, 30)}"


def _width(section: Section, column: Column) -> int:
    """A number or a date in too narrow a column shows as ####."""
    widest = cell_len(column.name)
    for value in (row[column.at] for row in section.rows):
        if isinstance(value, datetime):
            widest = max(widest, 23 if value.microsecond else 19)
        else:
            widest = max(widest, cell_len(column.style.show(value)[:_WIDEST]))
    return min(widest, _WIDEST) + 2
