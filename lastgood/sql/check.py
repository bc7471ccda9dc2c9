"""The evaluator: guard, then syntax, then names and types. Only the last step, the real run, reads a table.

Only a fault in the SQL becomes a Fault. Network, load and account errors pass through as exceptions, so
that nobody tries to mend a sound query.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from lastgood.clients.clickhouse.errors import QueryError
from lastgood.sql.catalog import Catalog, read_catalog
from lastgood.sql.fault import (
    ILLEGAL_AGGREGATION,
    NOT_AN_AGGREGATE,
    UNKNOWN_FUNCTION,
    UNKNOWN_NAME,
    Fault,
    Stage,
    engine_fault,
)
from lastgood.sql.guard import inspect
from lastgood.sql.tokens import Tokens

if TYPE_CHECKING:
    from lastgood.clients.clickhouse.client import ClickHouse, Column


_NOT_ABOUT_VALUES = (UNKNOWN_FUNCTION, UNKNOWN_NAME, ILLEGAL_AGGREGATION, NOT_AN_AGGREGATE)
_BEFORE_ROWS = ("", "FROM", "JOIN", "AS", "IN", "UNION", "ALL", "DISTINCT", "INTERSECT", "EXCEPT")


@dataclass
class Checker:
    clickhouse: "ClickHouse"
    parameters: Mapping[str, Any]
    _types: dict[str, list[str]] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def catalog(self) -> Catalog:
        return read_catalog(self.clickhouse)

    def check(self, sql: str) -> Fault | None:
        found = inspect(sql, self.catalog)
        if found.fault:
            return found.fault
        stage: Stage = "syntax"
        try:
            self.clickhouse.check_syntax(found.body)
            stage = "describe"
            self._describe(found.body)
        except QueryError as error:
            return engine_fault(stage, error)
        return None

    def _describe(self, sql: str) -> "Sequence[Column]":
        """DESCRIBE runs scalar subqueries in full, so it is given them with no rows to return."""
        if (emptied := _emptied(sql)) != sql:
            try:
                return self.clickhouse.describe(emptied, self.parameters)
            except QueryError as error:
                if error.code in _NOT_ABOUT_VALUES:
                    raise
        return self.clickhouse.describe(sql, self.parameters)

    def column_types(self, sql: str) -> list[str]:
        """The types of a query's columns, or none if the query is faulty."""
        if sql not in self._types:
            self._types[sql] = self._column_types(sql)
        return self._types[sql]

    def _column_types(self, sql: str) -> list[str]:
        found = inspect(sql, self.catalog)
        if found.fault:
            return []
        try:
            return [column.type for column in self._describe(found.body)]
        except QueryError:
            return []

    def first_type(self, sql: str) -> str:
        """The type of a query's first column, or nothing if the query is faulty."""
        return next(iter(self.column_types(sql)), "")

    def first_column(self, sql: str) -> list[Any]:
        """Run a small query that a rule has written, under the same guard."""
        if inspect(sql, self.catalog).fault:
            return []
        try:
            return [row[0] for row in self.clickhouse.query(sql, self.parameters).rows]
        except QueryError:
            return []


def _emptied(sql: str) -> str:
    """Each scalar subquery under LIMIT 0, which keeps its type."""
    tokens, insertions = Tokens(sql), []
    for first, last in tokens.mate.items():
        subquery = tokens[first].key == "(" and tokens[first + 1].key in ("SELECT", "WITH")
        if subquery and tokens[first - 1].key not in _BEFORE_ROWS:
            insertions += [(tokens[first].end, "SELECT * FROM ("), (tokens[last].start, ") LIMIT 0")]
    for at, text in sorted(insertions, reverse=True):
        sql = sql[:at] + text + sql[at:]
    return sql
