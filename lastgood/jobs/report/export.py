"""A CSV report. The engine writes the rows, so any number of them take the same memory."""

import csv
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from clickhouse_connect.driver.binding import format_str

from lastgood.clients.clickhouse.client import ClickHouse, Column
from lastgood.clients.clickhouse.statements import cell, reshaped, split_settings
from lastgood.clients.clickhouse.typenames import in_zone, shown
from lastgood.jobs.formulas import FIRST_BYTES, FORMULA, guarded

_DIALECT = "SELECT getSetting('format_csv_delimiter'), getSetting('output_format_csv_crlf_end_of_line')"
_GUARDED = r"'\0"
_NOT_TEXT = re.compile(r"(?:LowCardinality\(|Nullable\()*(U?Int\d|B?Float\d|Decimal|Date|Bool|UUID|IPv)")
_NULLABLE = re.compile(r"(LowCardinality\()?Nullable")
_CSV_SETTING = re.compile(r"\b\w*format_csv_\w+ = (?:'(?:[^'\\]|\\.)*'|\w+)")


def export(clickhouse: ClickHouse, sql: str, parameters: Mapping[str, Any], into: Path) -> None:
    columns = clickhouse.describe(sql, parameters)
    sql = clickhouse.check_syntax(sql)
    # The header must match the rows, whose delimiter and line ending the query or the account may set.
    ((delimiter, crlf),) = clickhouse.query(_DIALECT + _csv_settings(sql)).rows
    with into.open("w", encoding="utf-8", newline="") as file:
        header = csv.writer(file, delimiter=delimiter, lineterminator="\r\n" if crlf else "\n")
        header.writerow(guarded(column.name) for column in columns)
    zone = clickhouse.zone.key
    cells = [
        _cell(in_zone(cell(at), shown(column.type, sql), zone), column) for at, column in enumerate(columns)
    ]
    clickhouse.stream(reshaped(sql, cells), parameters, into)


def _csv_settings(sql: str) -> str:
    """Only the query's settings for CSV: another, such as `offset`, could take away the row."""
    own = _CSV_SETTING.findall(split_settings(sql)[1])
    return f" SETTINGS {', '.join(own)}" if own else ""


def _cell(value: str, column: Column) -> str:
    """The SQL that gives a cell as it should stand in the file."""
    text = not _NOT_TEXT.match(column.type)
    # The engine would write NULL as \N, and spread a tuple over several cells.
    if text or _NULLABLE.match(column.type):
        value = f"ifNull(toString({value}), '')"
    if text:
        risky = f"ascii({value}) IN {FIRST_BYTES} OR NOT isValidUTF8({value})"
        mended = f"replaceRegexpOne(toValidUTF8({value}), {format_str(FORMULA)}, {format_str(_GUARDED)})"
        value = f"if({risky}, {mended}, {value})"
    return value
