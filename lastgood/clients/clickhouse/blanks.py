"""A file's column with no value in it has no type. It is text, unless a query can only run with NULL there.

Were it always NULL, `WHERE error = ''` would find nothing on a night with no errors.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

from clickhouse_connect.driver import Client

from lastgood.clients.clickhouse.errors import QueryError
from lastgood.clients.clickhouse.names import quoted

T = TypeVar("T")
Blank = tuple[str, str]  # a view and its column
_DEFINITIONS = "SELECT name, as_select FROM system.tables WHERE database = {db:String} AND engine = 'View'"


def with_nulls(client: Client, database: str, blanks: Sequence[Blank], query: Callable[[], T]) -> T:
    """What `query`, which returns its QueryError, gives with as few of `blanks` NULL as it needs."""
    views = client.query(_DEFINITIONS, {"db": database}).result_rows

    def define(null: Sequence[Blank]) -> None:
        for view, select in views:
            if any(view == one for one, _ in blanks):
                nulls = ", ".join(f"NULL AS {quoted(column)}" for one, column in null if one == view)
                body = f"SELECT * REPLACE ({nulls}) FROM ({select})" if nulls else select
                client.command(f"CREATE OR REPLACE VIEW {quoted(database)}.{quoted(view)} AS {body}")

    def attempt(null: Sequence[Blank]) -> T:
        define(null)
        return query()

    try:
        if isinstance(outcome := attempt(blanks), QueryError) or len(blanks) == 1:
            return outcome
        needed = blanks
        for blank in blanks:
            if not isinstance(attempt(fewer := [one for one in needed if one != blank]), QueryError):
                needed = fewer
        return attempt(needed)
    finally:
        define([])
