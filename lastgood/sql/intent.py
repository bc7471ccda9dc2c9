"""Faults in a model's query that no engine reports: it runs, and answers another question."""

import re
from contextlib import suppress

from lastgood.sql.catalog import Catalog
from lastgood.sql.guard import inspect
from lastgood.sql.tokens import MAX_LENGTH, Token, Tokens, Unreadable, lex

_CLOCKS = {"NOW", "NOW64", "NOWINBLOCK", "NOWINBLOCK64", "TODAY", "YESTERDAY", "CURDATE", "UTCTIMESTAMP"}
_BARE_CLOCKS = {"CURRENT_DATE", "CURRENT_TIMESTAMP", "UTC_TIMESTAMP", "LOCALTIMESTAMP", "LOCALTIME"}
_PERIOD = re.compile(
    r"(?i)\b(today|yesterday|report['\u2019]?s? (day|date)|(that|the previous) day"
    r"|(last|past|previous) \w+ (hours|days|weeks|months)"
    r"|(this|last|past|previous) (night|week|month|quarter|year))\b"
)
_USE = "Use {date:Date}, {start:DateTime} and {end:DateTime}, so that a rerun for another day is right."


def unbound_date(sql: str, goal: str, catalog: Catalog) -> str | None:
    """A saved query must take its day from the run."""
    tokens = Tokens(sql)
    years = _years_given(goal)
    for index, token in enumerate(tokens.items):
        if _reads_clock(tokens, index, catalog):
            return f"The query reads the clock with {token.text}. {_USE}"
        written = re.match(r"'(20\d\d)-\d\d(-\d\d|')", token.text)
        if written and int(written[1]) not in years:
            return f"The query has the date {token.text}, which the question does not give. {_USE}"
    period = _PERIOD.search(goal)
    has_parameter = any(token.kind == "parameter" for token in tokens.items)
    if period and not has_parameter and _reads_dated_table(sql, catalog):
        return f"The question is about {period[0]!r}, but the query does not filter by it. {_USE}"
    return None


def _years_given(goal: str) -> set[int]:
    years = set()
    for year in map(int, re.findall(r"(?<!\d)\d{4}(?!\d)", goal)):
        years |= {year - 1, year, year + 1}  # the ends of a range may lie in the years beside it
    for year in map(int, re.findall(r"\d[/.]\d\d?[/.](\d\d)\b", goal)):  # 3/9/25
        years.add(2000 + year)
    return years


def _reads_clock(tokens: Tokens, index: int, catalog: Catalog) -> bool:
    token = tokens[index]
    if token.key in _CLOCKS:
        return tokens[index + 1].key == "("
    return token.key in _BARE_CLOCKS and token.text not in catalog.column_names


def _reads_dated_table(sql: str, catalog: Catalog) -> bool:
    tables = [catalog.tables[use.name] for use in inspect(sql, catalog).tables if use.name in catalog.tables]
    return any("Date" in column.type for table in tables for column in table.columns.values())


def dropped_filter(before: str, after: str, goal: str) -> str | None:
    """The easiest way to be rid of an error is to drop the condition that it is in."""
    for value in filter_values(before):
        if re.search(rf"(?i)(?<!\w){re.escape(value)}(?!\w)", goal) and value.lower() not in after.lower():
            return f"The repair lost the filter on '{value}'. Put it back."
    return None


def filter_values(sql: str) -> list[str]:
    """The words that a query compares with, as far as it can be read."""
    tokens: list[Token] = []
    with suppress(Unreadable):
        tokens.extend(lex(sql[:MAX_LENGTH]))
    values, comparing = [], False
    for token in tokens:
        if comparing and token.kind == "string" and re.search(r"[^\W\d_]{2}", token.value):
            values.append(token.value.strip("%"))
        in_list = comparing and (token.kind == "string" or token.key in ("(", ","))
        comparing = in_list or token.key in ("=", "==", "!=", "<>", "IN", "LIKE", "ILIKE")
    return list(dict.fromkeys(values))
