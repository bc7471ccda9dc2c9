"""What the model is told when its query fails: the goal, the query, the error, a hint and what to keep."""

import re

from lastgood.clients.clickhouse.errors import TOO_COSTLY
from lastgood.sql import fault as codes
from lastgood.sql.catalog import Catalog
from lastgood.sql.fault import Fault
from lastgood.sql.intent import filter_values
from lastgood.sql.rules.mend import Candidate

_HINTS = {
    codes.FORBIDDEN: "Write one plain SELECT on the tables listed, and nothing else.",
    codes.UNKNOWN_DATABASE: "Use only the tables listed, with no database prefix.",
    codes.UNKNOWN_TABLE: "Use only the tables listed, spelt exactly as they are.",
    codes.SYNTAX: "Give one whole query in ClickHouse's syntax, which has no variables or LATERAL joins.",
    codes.UNKNOWN_FUNCTION: "Use ClickHouse's own functions, whose names are case-sensitive: toDate, "
    "toStartOfMonth, formatDateTime, dateDiff('day', from, to), quantile(0.95)(x), uniqExact, countIf.",
    codes.ARGUMENT_COUNT: "Check the function's arguments. Levels have a bracket of their own, as in "
    "quantile(0.95)(x), and dateDiff takes a unit first.",
    codes.ILLEGAL_AGGREGATION: "An aggregate cannot stand in WHERE, in GROUP BY or inside another. "
    "Test groups in HAVING, and compare a row with an aggregate through a subquery. "
    "Never name an aggregate after a column.",
    codes.NOT_AN_AGGREGATE: "Put a label in GROUP BY, and put a measure inside an aggregate. "
    "The total of x is sum(x), never count() * x.",
    456: "The only parameters are {date:Date}, {start:DateTime} and {end:DateTime}.",
    **dict.fromkeys(codes.WRONG_TYPE, "Check each column's type in the list, and convert it explicitly."),
    **dict.fromkeys(codes.BAD_DATA, "Some rows cannot be converted or divided. Use an -OrNull function."),
    **dict.fromkeys(TOO_COSTLY, "The query reads or returns too much. Aggregate, and filter early."),
}


def hint(fault: Fault, catalog: Catalog, sql: str) -> str:
    if fault.code == codes.UNKNOWN_NAME and fault.name is not None:
        return _unknown_name(fault.name, catalog, sql)
    return _HINTS.get(fault.code, "Change only what the error is about.")


def _unknown_name(name: str, catalog: Catalog, sql: str) -> str:
    used = [table for table in catalog.tables if table in set(re.findall(r"\w+", sql))]
    homes = [table for table, found in catalog.tables.items() if name in found.columns]
    if set(homes) & set(used):
        return (
            f"{name} is not visible at that place. Check the table's alias, and what each subquery selects."
        )
    if homes:
        return f"{name} is a column of {', '.join(homes[:5])}. Join that table, or use a column of this one."
    lists = " ".join(f"{table} has {', '.join([*catalog.tables[table].columns][:60])}." for table in used[:3])
    return f"There is no column {name}. {lists} If you pick one in another unit, convert the figures."


def coaching(goal: str | None, candidate: Candidate, catalog: Catalog) -> str:
    assert candidate.fault
    lines = [f"Question: {goal}" if goal else "Repair this query so that it does what its writer meant."]
    if candidate.stated:
        lines.append(f"It was written for {candidate.stated}.")
    filters = "the filters"
    if values := ", ".join(f"'{value}'" for value in filter_values(candidate.sql)):
        filters += f" ({values})"
    lines += [
        f"This query failed:\n```sql\n{candidate.sql[:20_000]}\n```",
        f"Error: {candidate.fault.message[:2000]}",
        f"Hint: {hint(candidate.fault, catalog, candidate.sql)}",
        f"Keep: {filters}, the columns of the result and their order, the units, the sorting and the limit.",
        "Reply with the corrected query.",
    ]
    return "\n".join(lines)
