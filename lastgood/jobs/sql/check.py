"""The evaluator: guard, then syntax, then names and types. Only the last step, the real run, reads a table.

Only a fault in the SQL becomes a Fault. Network, load and account errors pass through as exceptions, so
that nobody tries to mend a sound query.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from lastgood.jobs.clickhouse.errors import QueryError
from lastgood.jobs.sql.catalog import Catalog, read_catalog
from lastgood.jobs.sql.fault import Fault, Stage
from lastgood.jobs.sql.guard import inspect

if TYPE_CHECKING:
    from lastgood.jobs.clickhouse.client import ClickHouse


@dataclass
class Checker:
    clickhouse: "ClickHouse"
    parameters: Mapping[str, Any]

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
            self.clickhouse.describe(found.body, self.parameters)
        except QueryError as error:
            return Fault(stage, error.code, str(error))
        return None

    def first_type(self, sql: str) -> str:
        """The type of a query's first column, or nothing if the query is faulty."""
        if inspect(sql, self.catalog).fault:
            return ""
        try:
            return self.clickhouse.describe(sql, self.parameters)[0].type
        except QueryError:
            return ""

    def first_column(self, sql: str) -> list[Any]:
        """Run a small query that a rule has written, under the same guard."""
        if inspect(sql, self.catalog).fault:
            return []
        try:
            return [row[0] for row in self.clickhouse.query(sql, self.parameters).rows]
        except QueryError:
            return []
