"""A CSV report. The engine writes the rows, so any number of them take the same memory."""

import csv
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from clickhouse_connect.driver.binding import format_str

from lastgood.clients.clickhouse.client import ClickHouse, Column
from lastgood.jobs.formulas import FIRST_BYTES, FORMULA, guarded

_GUARDED = r"'\0"
_NOT_TEXT = r"(U?Int\d|B?Float\d|Decimal|Date|Bool|UUID|IPv)"


def export(clickhouse: ClickHouse, sql: str, parameters: Mapping[str, Any], into: Path) -> None:
    columns = clickhouse.describe(sql, parameters)
    with into.open("w", encoding="utf-8", newline="") as file:
        names = (guarded(column.name) for column in columns)
        csv.writer(file, lineterminator="\n").writerow(names)
    cells = ", ".join(_cell(f"tupleElement(whole_row, {n})", column) for n, column in enumerate(columns, 1))
    # By position, because the name that the engine gives an unnamed column can change in a subquery.
    rows = f"SELECT tuple(*) AS whole_row FROM (\n{clickhouse.check_syntax(sql)}\n)"
    clickhouse.stream(f"SELECT {cells} FROM ({rows})", parameters, into)


def _cell(cell: str, column: Column) -> str:
    text = not re.match(rf"(?:LowCardinality\(|Nullable\()*{_NOT_TEXT}", column.type)
    # The engine would write NULL as \N, and spread a tuple over several cells.
    if text or re.match(r"(LowCardinality\()?Nullable", column.type):
        cell = f"ifNull(toString({cell}), '')"
    if text:
        risky = f"ascii({cell}) IN {FIRST_BYTES} OR NOT isValidUTF8({cell})"
        mended = f"replaceRegexpOne(toValidUTF8({cell}), {format_str(FORMULA)}, {format_str(_GUARDED)})"
        cell = f"if({risky}, {mended}, {cell})"
    return cell
