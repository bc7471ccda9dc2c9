"""The gate before any engine: one SELECT, on the database's own tables, with allowed functions only.

`readonly` does not give that: it lets through file(), INTO OUTFILE, system tables and second statements,
and the embedded engine reads a file when it is named like a table.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lastgood.sql import words
from lastgood.sql.catalog import Catalog, allowed_functions
from lastgood.sql.escapes import ONE_STATEMENT, escape
from lastgood.sql.fault import (
    FORBIDDEN,
    SYNTAX,
    UNKNOWN_DATABASE,
    UNKNOWN_FUNCTION,
    UNKNOWN_NAME,
    UNKNOWN_TABLE,
    Fault,
)
from lastgood.sql.places import places
from lastgood.sql.tokens import MAX_LENGTH, Tokens, Unreadable, lex

_GENERATORS = frozenset({"numbers", "zeros", "values", "VALUES", "generate_series", "generateSeries"})
_SYSTEM = frozenset({"system", "information_schema", "pg_catalog", "mysql", "performance_schema"})
_CONSTANTS = frozenset({"NULL", "TRUE", "FALSE"})
_FILE_READERS_ELSEWHERE = re.compile(r"(?i)load_file|readfile|writefile|lo_import|dblink|(pg_)?read_\w+")


@dataclass(frozen=True)
class TableUse:
    tokens: range
    prefix: str
    name: str
    ctes: frozenset[str]  # those visible at that place


@dataclass(frozen=True)
class Inspection:
    faults: Sequence[Fault]
    tables: Sequence[TableUse] = ()
    body: str = ""  # what may be sent: no comment or semicolon at either end

    @property
    def fault(self) -> Fault | None:
        """The gravest fault: what is forbidden, then any other refusal, then the first."""
        return min(self.faults, key=lambda one: (one.code != FORBIDDEN, not one.refusal), default=None)


def inspect(sql: str, catalog: Catalog) -> Inspection:
    """A query may reach an engine only if this finds no fault."""
    if len(sql) > MAX_LENGTH:
        return Inspection([Fault("guard", FORBIDDEN, f"The query is longer than {MAX_LENGTH:,} characters.")])
    faults = []
    try:
        for fault in _statement_faults(sql):
            faults.append(fault)
        tokens = Tokens(sql)
    except Unreadable as error:
        return Inspection([*faults, Fault("guard", SYNTAX, f"The text is not whole SQL: it has {error}.")])
    if not tokens.items:
        return Inspection([*faults, Fault("guard", SYNTAX, "There is no query.")])
    if faults:
        return Inspection(faults)
    return _Reader(tokens, catalog).read()


def _statement_faults(sql: str) -> Iterator[Fault]:
    """Judged as the tokens come, so that a DROP is refused even if unreadable text follows it."""
    stream = lex(sql)
    first = next((token for token in stream if token.key != "("), None)
    if first is None:
        return
    is_query = first.key in words.QUERY_STARTS
    if first.key in words.STATEMENTS:
        yield Fault("guard", FORBIDDEN, f"Only SELECT is allowed, not {first.key}.")
    elif not is_query:
        yield Fault("guard", SYNTAX, f"A query starts with SELECT or WITH, not {first.text[:30]!r}.")
    previous = first
    for token in stream:
        if previous.key == ";" and token.key != ";":
            # After prose that offers a choice, only a statement that is no query makes it a refusal.
            if is_query or token.key in words.STATEMENTS:
                yield Fault("guard", FORBIDDEN, ONE_STATEMENT)
            return
        previous = token


class _Reader:
    """Judges one statement: first its tables, and then every other token."""

    def __init__(self, tokens: Tokens, catalog: Catalog) -> None:
        self.tokens = tokens
        self.catalog = catalog
        self.faults: list[Fault] = []
        self.tables: list[TableUse] = []
        self.table_tokens: set[int] = set()  # they name a table, and so call nothing
        self.aliases = {tokens[i + 1].value for i in tokens.all if tokens[i].key == "AS"}
        # Only the aliases of the outermost WITH are sure to be visible wherever they are used.
        head = range(tokens.find(tokens.all, "SELECT") or 0)
        self.constants = {tokens[i + 1].value for i in tokens.level(head) if tokens[i].key == "AS"}

    def read(self) -> Inspection:
        tokens = self.tokens
        if tokens[0].key == "WITH" and tokens.find(tokens.all, "SELECT") is None:
            self._forbid("Only SELECT may follow WITH.")
        for place in places(tokens):
            if place.kind == "cte":
                self.aliases.add(tokens[place.index].value)
            elif place.kind == "in":
                self._set_after_in(place.index, place.ctes)
            else:
                self._table(place.index, place.ctes)
        for index in tokens.all:
            if reason := escape(tokens, index, self.catalog, self.table_tokens):
                self._forbid(reason)
            if tokens[index].is_name and index not in self.table_tokens:
                self._name(index)
        last = len(tokens.items) - 1
        if tokens.is_keyword(last - 1, "FORMAT") and tokens[last].key not in ("ASC", "DESC", "END"):
            self._fault(SYNTAX, "A FORMAT clause is not allowed.")
        return Inspection(self.faults, self.tables, tokens.text(tokens.all))

    def _fault(self, code: int, message: str, name: str | None = None) -> None:
        self.faults.append(Fault("guard", code, message, name))

    def _forbid(self, reason: str) -> None:
        self._fault(FORBIDDEN, reason)

    # Tables.

    def _table(self, index: int, ctes: frozenset[str]) -> None:
        tokens = self.tokens
        token = tokens[index]
        if not token.is_name:
            self._forbid(f"{token.text[:60]} is not a table of this database.")
            return
        if token.key in ("LATERAL", "UNNEST") and token.value not in self.catalog.tables:
            self._fault(SYNTAX, f"ClickHouse has no {token.key} here. Use ARRAY JOIN or a join.")
            return
        span = tokens.dotted(index)
        *prefixes, name = (tokens[i].value for i in span[::2])
        use = TableUse(span, ".".join(prefixes), name, ctes)
        after = tokens[span.stop].key
        if after in ("(", "."):
            is_generator = after == "(" and not use.prefix and name in _GENERATORS
            if not is_generator:
                self._forbid(f"The table function {name} is not allowed.")
            return
        self.table_tokens.update(span)
        self.tables.append(use)
        if use.prefix and use.prefix != self.catalog.database:
            self._other_database(use.prefix, is_system=any(one.lower() in _SYSTEM for one in prefixes))
        else:
            self._own_table(use)

    def _other_database(self, name: str, is_system: bool) -> None:
        if is_system:
            self._forbid(f"The tables of {name} may not be read.")
        else:
            self._fault(UNKNOWN_DATABASE, f"{name} is not this database, {self.catalog.database}.")

    def _own_table(self, use: TableUse) -> None:
        name, known = use.name, self.catalog.tables
        if name in known or (name in use.ctes and not use.prefix):
            return
        message = f"There is no table {name} in this database."
        quoted_with_prefix = name.rpartition(".")[2] in known and "/" not in name  # `otel.traces`
        if re.search(r"[^\w ]", name) and not quoted_with_prefix:  # it may be a file's path
            self._forbid(message)
        else:
            self._fault(UNKNOWN_TABLE, message)

    def _set_after_in(self, start: int, ctes: frozenset[str]) -> None:
        """`x IN name` and `x IN (name)` read a table, unless the name is an array's."""
        catalog = self.catalog
        span = self._lone_name(start)
        if span is None:
            return
        token = self.tokens[span.start]
        name = token.value
        if len(span) > 1:
            if name in catalog.other_databases or name == catalog.database:
                self._table(span.start, ctes)
        elif name in catalog.tables or name in ctes or re.search(r"[./*]", name):
            self._table(span.start, ctes)
        # A column that is out of scope would be sought as a file, but the engine's folder has none.
        elif name not in catalog.column_names | self.constants and token.key not in _CONSTANTS:
            message = f"`{name}` after IN is no table or column. For an array, use has()."
            self._fault(UNKNOWN_NAME, message, name)

    def _lone_name(self, start: int) -> range | None:
        """The tokens of a name that stands at `start`, bare or with brackets to itself."""
        tokens, index = self.tokens, start
        while tokens[index].key == "(":
            index += 1
        span = tokens.dotted(index)
        after = tokens[span.stop].key
        if not tokens[index].is_name or after in ("(", "["):
            return None
        if index == start or after in (")", "AS") or tokens.follows(span.stop, ",", ")"):
            return span
        return None

    # Every other name.

    def _name(self, index: int) -> None:
        tokens = self.tokens
        name, after = tokens[index].value, tokens[index + 1].key
        if after == "." and tokens[index - 1].key != ".":
            self._qualifier(name)
        elif after == "(":
            self._called(index)
        elif self._passed_as_function(index):
            function = self.catalog.function(name)
            if function and not function.table_only and function.name not in allowed_functions():
                self._forbid(f"The function {name} is not allowed.")

    def _qualifier(self, name: str) -> None:
        """The `a` of `a.b`."""
        catalog = self.catalog
        if name in catalog.column_names:
            return
        is_system = name.lower() in _SYSTEM
        is_own = name in self.aliases or name in catalog.tables
        if is_system or (name in catalog.other_databases and not is_own):
            self._other_database(name, is_system)

    def _passed_as_function(self, index: int) -> bool:
        """As in `* APPLY file` and `arrayMap(file, names)`."""
        opener = index - 1
        while self.tokens[opener].key == "(":
            opener -= 1
        taker = self.tokens[opener].value.upper()
        if taker.startswith(("ARRAY", "MAP")):
            call = self.tokens.call(opener)
            return call is not None and len(call.arguments) > 1
        return taker == "APPLY"

    def _called(self, index: int) -> None:
        token = self.tokens[index]
        if token.key in words.SYNTAX_CALLS and not (token.key == "IN" and self._in_as_function(index)):
            return
        function = self.catalog.function(token.value)
        if function and function.name in allowed_functions():
            return
        if function or _FILE_READERS_ELSEWHERE.fullmatch(token.value):
            self._forbid(f"The function {token.value} is not allowed.")
        elif token.key not in words.TYPE_CALLS and token.value not in self.aliases:
            self._fault(UNKNOWN_FUNCTION, f"Function with name `{token.value}` does not exist.")

    def _in_as_function(self, index: int) -> bool:
        """`in(x, t)` reads the table t."""
        if self.tokens[index - 1].key == "NOT":
            index -= 1
        return not self.tokens.is_keyword(index, "IN", "NOT")
