"""Making a server in another zone count days and hours in the job's, as the embedded engine does.

session_timezone covers literals and parameters, but a stored DateTime keeps the server's zone. So where the
engine's analysis shows that this matters, each table is read through a subquery that gives its times the
job's zone. The result is analysed again, and refused if anything still depends on the server's.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from clickhouse_connect.driver.binding import format_str

from lastgood.clients.clickhouse.errors import BAD_ARGUMENTS, QueryError
from lastgood.clients.clickhouse.names import quoted
from lastgood.clients.clickhouse.statements import QUOTED, split_settings
from lastgood.clients.clickhouse.tree import Tree
from lastgood.clients.clickhouse.typenames import in_zone, lacks_zone, zoned
from lastgood.resilience.errors.verdict import Failure

Rows = Callable[[str, Mapping[str, Any]], Sequence[Sequence[Any]]]

_PARAMETER = re.compile(rf"{QUOTED.pattern}|\{{(\w+):([^{{}}]+)\}}")
_MODIFIERS = re.compile(r"(\s+FINAL\b)?(\s+SAMPLE [\d /]*\d( OFFSET [\d /]*\d)?)?")
_TABLES = """SELECT database, name, if(engine = 'View', as_select, '') FROM system.tables
WHERE has({names:Array(String)}, concat(database, '.', name)) OR has({names:Array(String)}, name)"""
_COLUMNS = """SELECT name, type, default_kind, default_expression FROM system.columns
WHERE database = {database:String} AND table = {table:String} ORDER BY position"""


@dataclass(frozen=True)
class Zones:
    job: str
    server: str
    session: str  # the job's, unless the account may not set it
    database: str
    rows: Rows

    def in_job_zone(self, sql: str, parameters: Mapping[str, Any]) -> str:
        """The query as it must run to mean the job's zone. Raises QueryError if there is no such query."""
        if _same(self.job, self.server) and self._session_is_right:
            return sql
        if not self._session_is_right:
            sql = _PARAMETER.sub(self._zoned_parameter, sql)
        tree = self._tree(sql, parameters)
        views = self._views(tree)
        doubt = tree.doubt(self._session_is_right)
        if not (doubt or views):
            return sql
        doubt = doubt or f"the view {'.'.join(next(iter(views)))}"
        moved, missed = _with_sources(sql, self.database, self._sources(tree, views))
        try:
            if missed & views.keys() or self._names(moved, parameters) != self._names(sql, parameters):
                raise self._refusal(doubt)
            left = self._tree(moved, parameters).doubt(self._session_is_right)
        except QueryError:  # PREWHERE and virtual columns need the table itself.
            raise self._refusal(doubt) from None
        if left:
            raise self._refusal(left)
        return moved

    @property
    def _session_is_right(self) -> bool:
        return _same(self.job, self.session)

    def _zoned_parameter(self, found: re.Match[str]) -> str:
        if not found[1]:
            return found[0]
        return f"{{{found[1]}:{zoned(found[2], self.job)}}}"

    def _tree(self, sql: str, parameters: Mapping[str, Any]) -> Tree:
        query, settings = split_settings(sql)
        # A limit on the query's result would cut the tree short too.
        settings = re.sub(r"\b(max_result_(rows|bytes)) = [^,]+", r"\1 = 0", settings)
        lines = self.rows(f"EXPLAIN QUERY TREE passes = 1\n{query}{settings}", parameters)
        return Tree([line for (line,) in lines])

    def _names(self, sql: str, parameters: Mapping[str, Any]) -> list[str]:
        return [row[0] for row in self.rows(f"DESCRIBE (\n{sql}\n)", parameters)]

    def _tables(self, tree: Tree) -> Iterator[tuple[str, str, str, set[str]]]:
        """Each table's database, its name, its query if it is a view, and the columns in use."""
        used = tree.tables()
        if not used:
            return
        for database, table, query in self.rows(_TABLES, {"names": list(used)}):
            if (name := f"{database}.{table}") in used:
                yield database, table, query, used[name]
            elif query and database == self.database:  # A view with parameters is called like a function.
                yield database, table, query, used[table]

    def _views(self, tree: Tree) -> dict[tuple[str, str], str]:
        """The views that depend on the server's zone inside, each with the query to run in its place."""
        found = {}
        for database, table, query, _ in self._tables(tree):
            if not query:
                continue
            query = _PARAMETER.sub(_any_value, query)
            try:
                moved = self.in_job_zone(query, {})
            except QueryError:
                raise self._refusal(f"the view {database}.{table}") from None
            except Failure as error:
                if error.verdict.reason != "auth":
                    raise
                continue  # The account may not read the tables behind it, so its columns are the data.
            if moved != query:
                found[database, table] = moved
        return found

    def _sources(self, tree: Tree, views: Mapping[tuple[str, str], str]) -> dict[tuple[str, str], str]:
        """For each table that needs one, the query to read in its place."""
        sources = dict(views)
        for database, table, _, used in self._tables(tree):
            if (database, table) not in views and (query := self._zoned_table(database, table, used)):
                sources[database, table] = query
        return sources

    def _zoned_table(self, database: str, table: str, used: set[str]) -> str | None:
        """A query that reads the table with its times in the job's zone. None if no such time is used."""
        cells, needed = [], False
        for name, kind, default, expression in self.rows(_COLUMNS, {"database": database, "table": table}):
            value = quoted(name)
            if any(one == name or one.startswith(f"{name}.") for one in used):
                if default == "ALIAS":
                    value = f"CAST({expression}, {format_str(kind)})"
                value = in_zone(value, kind, self.job)
                needed |= lacks_zone(kind)
            elif default not in ("", "DEFAULT"):  # `*` leaves these out.
                continue
            cells.append(f"{value} AS {quoted(name)}")
        if not needed:
            return None
        return f"SELECT {', '.join(cells)} FROM {quoted(database)}.{quoted(table)}"

    def _refusal(self, doubt: str) -> QueryError:
        zone = format_str(self.job)
        fix = f"Name the zone there, as in toDate(time, {zone}) or toTimeZone(time, {zone})."
        other = self.server
        if not self._session_is_right:
            other = self.session
            fix += f" Or give the account readonly = 2, or session_timezone = {zone} in its profile."
        return QueryError(
            f"The server would work out {doubt} in its own zone, {other}, "
            f"and not in the job's, {self.job}. {fix}",
            BAD_ARGUMENTS,
        )


def _same(one: str, other: str) -> bool:
    return one.removeprefix("Etc/") == other.removeprefix("Etc/")


def _any_value(found: re.Match[str]) -> str:
    if not found[1]:
        return found[0]
    return f"defaultValueOfTypeName({format_str(found[2])})"


def _with_sources(
    sql: str, database: str, sources: Mapping[tuple[str, str], str]
) -> tuple[str, set[tuple[str, str]]]:
    """The query with subqueries in place of these tables, and the tables that were not found in it."""
    from sqlglot import exp, parse_one
    from sqlglot.errors import SqlglotError
    from sqlglot.optimizer.scope import traverse_scope

    missed = set(sources)
    try:
        scopes = traverse_scope(parse_one(sql, dialect="clickhouse"))
    except (SqlglotError, RecursionError):
        return sql, missed
    edits = set()
    for scope in scopes:
        for table in scope.tables:
            key = (table.db or database, table.name)
            is_cte = not table.db and table.name in scope.cte_sources
            if is_cte or not isinstance(table.this, exp.Identifier) or key not in sources:
                continue
            missed.discard(key)
            name = table.args["alias"].this if table.alias else table.this
            modifiers = _MODIFIERS.match(sql, name.meta["end"] + 1)
            assert modifiers  # It matches the empty string.
            source = f"(\n{sources[key]}{modifiers[0]}\n) AS {quoted(name.name)}"
            edits.add((table.parts[0].meta["start"], modifiers.end(), source))
    for start, end, source in sorted(edits, reverse=True):
        sql = sql[:start] + source + sql[end:]
    return sql, missed
