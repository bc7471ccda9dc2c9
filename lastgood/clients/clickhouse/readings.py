"""What a file leaves open is settled by each query: the letter case of a column's name, and the type of a
column with no value in it.

Such a column is text, so that `WHERE error = ''` works on a night with no errors. It is NULL for a query that
only counts it or tests it for NULL, or that cannot run otherwise.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from clickhouse_connect.driver import Client

from lastgood.clients.clickhouse.errors import QueryError
from lastgood.clients.clickhouse.names import quoted
from lastgood.clients.clickhouse.tree import Node
from lastgood.resilience.checks.tabular import column_key

T = TypeVar("T")
Place = tuple[str, str]  # a table and its column

_DEFINITIONS = "SELECT name, as_select FROM system.tables WHERE database = {db:String} AND engine = 'View'"
_COLUMNS = "SELECT table, name FROM system.columns WHERE database = {db:String} ORDER BY table, position"
_UNKNOWN = re.compile(r"Code: 47\..*?[Ii]dentifier ([`'])(.+?)\1", re.DOTALL)
_PRESENCE = r"(?i)count(Distinct)?|uniq(Exact)?|is(Not)?Null|ifNull|coalesce"
_ON_TEXT = r"(?i)(not)?empty|length\w*|trim\w*|lower\w*|upper\w*"


class Readings:
    """Redefines the views over the user's files."""

    def __init__(self, client: Client, database: str, tables: Iterable[str]) -> None:
        self._client, self._database = client, database
        own = set(tables)
        self._columns = [(table, name) for table, name in self._rows(_COLUMNS) if table in own]

    def respelled(self, error: str, names: Mapping[Place, str]) -> dict[Place, str]:
        """The columns, other than those in `names`, that the error seeks in another letter case."""
        unknown = _UNKNOWN.search(error)
        if not unknown:
            return {}
        found = {}
        for name in (unknown[2], unknown[2].partition(".")[2]):  # perhaps after its table
            alike = [place for place in self._columns if column_key(place[1]) == column_key(name)]
            tables = [table for table, _ in alike]
            for place in alike:
                if place[1] != name and place not in names and tables.count(place[0]) == 1:
                    found[place] = name
        return found

    def rename(self, names: Mapping[Place, str]) -> None:
        """Rename columns for all later queries, where `answer` does so for one."""
        tables = {table for table, _ in names}
        self._define({view: sql for view, sql in self._rows(_DEFINITIONS) if view in tables}, names, [])
        self._columns = [(table, names.get((table, name), name)) for table, name in self._columns]

    def answer(self, query: Callable[[], T], blanks: Sequence[Place], counted: Sequence[Place]) -> T:
        """Run `query`, which returns a QueryError rather than raising it, under the reading that suits it.

        `blanks` are its columns with no value. Those in `counted` are NULL from the start.
        """
        names: dict[Place, str] = {}
        views: dict[str, str] = {}

        def attempt(null: Sequence[Place]) -> T:
            for table, _ in (*names, *null):
                if table not in views and (select := dict(self._rows(_DEFINITIONS)).get(table)):
                    views[table] = select
            self._define(views, names, null)
            outcome = query()
            if isinstance(outcome, QueryError) and (more := self.respelled(str(outcome), names)):
                names.update(more)
                return attempt(null)
            return outcome

        try:
            outcome = attempt(counted)
            if isinstance(outcome, QueryError) and "String" in str(outcome) and len(counted) < len(blanks):
                return _with_fewest_nulls(attempt, blanks, counted)
            return outcome
        finally:
            self._define(views, {}, [])

    def _define(self, views: Mapping[str, str], names: Mapping[Place, str], null: Sequence[Place]) -> None:
        for view, select in views.items():
            places = [place for place in self._columns if place[0] == view]
            if any(place in names or place in null for place in places):
                cells = []
                for place in places:
                    value = "NULL" if place in null else f"f.{quoted(place[1])}"
                    cells.append(f"{value} AS {quoted(names.get(place, place[1]))}")
                select = f"SELECT {', '.join(cells)} FROM ({select}) AS f"
            self._client.command(
                f"CREATE OR REPLACE VIEW {quoted(self._database)}.{quoted(view)} AS {select}"
            )

    def _rows(self, sql: str) -> list[tuple[str, str]]:
        return [(one, other) for one, other in self._client.query(sql, {"db": self._database}).result_rows]


def _with_fewest_nulls(
    attempt: Callable[[Sequence[Place]], T], blanks: Sequence[Place], kept: Sequence[Place]
) -> T:
    """Make all the blank columns NULL, then turn each back into text if the query still runs."""
    outcome = attempt(blanks)
    if isinstance(outcome, QueryError) or len(blanks) == len(kept) + 1:
        return outcome
    needed = blanks
    for blank in blanks:
        fewer = [one for one in needed if one != blank]
        if blank not in kept and not isinstance(attempt(fewer), QueryError):
            needed = fewer
    return attempt(needed)


def only_counted(query: Node, column: str) -> bool:
    """Whether a query, as parsed, asks if the column has values and never treats it as text."""
    names = {column_key(column)}

    def is_it(node: Node) -> bool:
        name = node.find(r"^IDENTIFIER .*?identifier: (.*)$")
        return bool({column_key(name), column_key(name.partition(".")[2])} & names)

    for node in reversed(list(query.walk())):  # subqueries first
        if is_it(node) and (alias := node.find(r", alias: (.*?), identifier: ")):
            names.add(column_key(alias))
    calls = [node for node in query.walk() if node.function != "tuple" and any(map(is_it, node.arguments))]
    for call in calls:
        if re.fullmatch(_ON_TEXT, call.function) or any("String" in one.type for one in call.arguments):
            return False
    return any(re.fullmatch(_PRESENCE, call.function) for call in calls)
