"""The gate before any engine: one SELECT, on the database's own tables, with allowed functions only.

`readonly` does not give that: it lets through file(), INTO OUTFILE, system tables and second statements,
and the embedded engine reads a file when it is named like a table.
"""

import re
from dataclasses import dataclass, field

from lastgood.sql import words
from lastgood.sql.catalog import Catalog, allowed_functions
from lastgood.sql.fault import (
    FORBIDDEN,
    SYNTAX,
    UNKNOWN_DATABASE,
    UNKNOWN_FUNCTION,
    UNKNOWN_NAME,
    UNKNOWN_TABLE,
    Fault,
)
from lastgood.sql.tokens import MAX_LENGTH, Tokens, Unreadable, lex

_GENERATORS = frozenset({"numbers", "zeros", "values", "VALUES", "generate_series", "generateSeries"})
_SYSTEM = frozenset({"system", "information_schema", "pg_catalog", "mysql", "performance_schema"})
_FROM_IS_AN_ARGUMENT = frozenset({"EXTRACT", "TRIM", "SUBSTRING", "SUBSTR", "OVERLAY", "OVERLAYUTF8"})
_CONSTANTS = frozenset({"NULL", "TRUE", "FALSE"})
_QUERY = ("SELECT", "WITH")
_FILE_READERS_ELSEWHERE = re.compile(r"(?i)load_file|readfile|writefile|lo_import|dblink|(pg_)?read_\w+")


@dataclass(frozen=True)
class TableUse:
    tokens: range
    prefix: str
    name: str
    ctes: frozenset[str]  # those visible at that place


@dataclass
class Inspection:
    faults: list[Fault] = field(default_factory=list)
    tables: list[TableUse] = field(default_factory=list)
    body: str = ""  # what may be sent: no comment or semicolon at either end

    @property
    def fault(self) -> Fault | None:
        """The gravest."""
        return min(self.faults, key=lambda one: (one.code != FORBIDDEN, not one.refusal), default=None)

    def object(self, code: int, message: str) -> None:
        self.faults.append(Fault("guard", code, message))


def inspect(sql: str, catalog: Catalog) -> Inspection:
    """A query may reach an engine only if this finds no fault."""
    found = Inspection()
    if len(sql) > MAX_LENGTH:
        found.object(FORBIDDEN, f"The query is longer than {MAX_LENGTH:,} characters.")
        return found
    try:
        _statements(sql, found)
        tokens = Tokens(sql)
    except Unreadable as error:
        found.object(SYNTAX, f"The text is not whole SQL: it has {error}.")
        return found
    if not tokens.items:
        found.object(SYNTAX, "There is no query.")
    elif not found.faults:
        _Reader(tokens, catalog, found).read()
        found.body = tokens.text(tokens.all)
    return found


def _statements(sql: str, found: Inspection) -> None:
    """Judged as the tokens come, so that a DROP is refused even if unreadable text follows it."""
    opening, ended = True, False
    for token in lex(sql):
        if ended and token.key != ";":
            # After prose that offers a choice, only a statement that is no query makes it a refusal.
            if not found.faults or token.key in words.STATEMENTS:
                found.object(FORBIDDEN, "Only one statement is allowed.")
            return
        if opening and token.key in words.STATEMENTS:
            found.object(FORBIDDEN, f"Only SELECT is allowed, not {token.key}.")
        elif opening and token.key not in (*_QUERY, "("):
            found.object(SYNTAX, f"A query starts with SELECT or WITH, not {token.text[:30]!r}.")
        opening, ended = opening and token.key == "(", token.key == ";"


class _Reader:
    def __init__(self, tokens: Tokens, catalog: Catalog, found: Inspection) -> None:
        self.tokens, self.catalog, self.found = tokens, catalog, found
        self.aliases = {tokens[i + 1].value for i in tokens.all if tokens[i].key == "AS"}
        # Only those of the outermost WITH are sure to be visible wherever they are used.
        head = range(tokens.find(tokens.all, "SELECT") or 0)
        self.constants = {tokens[i + 1].value for i in tokens.level(head) if tokens[i].key == "AS"}
        self.declared: set[int] = set()  # tokens that name a table or a CTE, and so call nothing

    def read(self) -> None:
        tokens = self.tokens
        if tokens[0].key == "WITH" and tokens.find(tokens.all, "SELECT") is None:
            self._forbid("Only SELECT may follow WITH.")
        self._level(tokens.all, frozenset())
        for index in tokens.all:
            if reason := self._escape(index):
                self._forbid(reason)
            if tokens[index].is_name and index not in self.declared:
                self._name(index)
        last = len(tokens.items) - 1
        if self._is_keyword(last - 1, "FORMAT") and tokens[last].key not in ("ASC", "DESC", "END"):
            self.found.object(SYNTAX, "A FORMAT clause is not allowed.")

    def _forbid(self, reason: str) -> None:
        self.found.object(FORBIDDEN, reason)

    def _is_keyword(self, index: int, *keys: str) -> bool:
        """ClickHouse reserves no word: `AS where` and `a = where` use it as a name."""
        before = self.tokens[index - 1]
        operand_next = before.key in words.BEFORE_OPERAND or (
            before.kind == "symbol" and before.key not in ")]"
        )
        return self.tokens[index].key in keys and not operand_next

    # What is wrong wherever it stands.

    def _escape(self, index: int) -> str | None:
        tokens = self.tokens
        before, token, after = tokens[index - 1], tokens[index], tokens[index + 1]
        name_next = after.kind in ("word", "quoted", "parameter") and after.key not in words.AFTER_OPERAND
        if token.key == "SETTINGS" and name_next:
            is_table = index in self.declared and tokens[index + 2].key != "="
            is_sort_key = after.key == "LIMIT" and tokens[index + 2].kind == "number"
            return None if is_table or is_sort_key else "A query may not change settings."
        if token.key == "INTO" and (name_next or after.key == "@@"):
            return "INTO would write somewhere."
        if tokens.follows(index, "PARALLEL", "WITH"):
            return "Only one statement is allowed."
        if before.key == "(" and token.key in words.STATEMENTS:
            nested = (
                name_next or after.key in ("SELECT", "FROM") or (token.key, after.key) == ("EXPLAIN", "(")
            )
            if nested and not (after.key == "FROM" and token.value in self.catalog.column_names):
                return f"Only SELECT is allowed, not {token.key}."
        if token.key == "@@":
            return "Server variables may not be read."
        if token.kind == "parameter" and "identifier" in token.text.partition(":")[2].lower():
            return "A parameter may not stand for a name."
        if token.kind == "quoted" and "\\" in token.text:
            return "A quoted name may not hold a backslash."  # an escape could spell any name
        return None

    def _name(self, index: int) -> None:
        tokens, catalog = self.tokens, self.catalog
        name, after = tokens[index].value, tokens[index + 1].key
        if after == "." and tokens[index - 1].key != ".":
            own = name in self.aliases or name in catalog.tables or name in catalog.column_names
            if name.lower() in _SYSTEM and name not in catalog.column_names:
                self._forbid(f"The tables of {name} may not be read.")
            elif name in catalog.other_databases and not own:
                self.found.object(UNKNOWN_DATABASE, f"{name} is not this database, {catalog.database}.")
        elif after == "(":
            self._called(index)
        elif self._passed_as_function(index):
            function = catalog.function(name)
            if function and not function.table_only and function.name not in allowed_functions():
                self._forbid(f"The function {name} is not allowed.")

    def _passed_as_function(self, index: int) -> bool:
        """As in `* APPLY file` and `arrayMap(file, names)`."""
        tokens = self.tokens
        opener = index - 1
        while tokens[opener].key == "(":
            opener -= 1
        taker = tokens[opener].value.upper()
        call = tokens.call(opener) if taker.startswith(("ARRAY", "MAP")) else None
        return taker == "APPLY" or bool(call and len(call.arguments) > 1)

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
            self.found.object(UNKNOWN_FUNCTION, f"Function with name `{token.value}` does not exist.")

    def _in_as_function(self, index: int) -> bool:
        """`in(x, t)` reads the table t."""
        return not self._is_keyword(index - (self.tokens[index - 1].key == "NOT"), "IN", "NOT")

    # Where tables are named.

    def _level(self, part: range, outer: frozenset[str], table_next: bool = False) -> None:
        """Walk one level of brackets, and then those inside it."""
        tokens, ctes, shared = self.tokens, outer, None
        in_from, clause = table_next, ""
        # EXTRACT(DAY FROM x), but not trim(SELECT x FROM t).
        arguments = tokens[part.start - 2].key in _FROM_IS_AN_ARGUMENT and tokens[part.start - 1].key == "("
        arguments = arguments and tokens.find(part, "SELECT") is None
        for index in tokens.level(part):
            key, here, table_next = tokens[index].key, table_next, False
            if key in ("(", "["):
                inside = range(index + 1, tokens.mate[index])
                cte = self._cte_before(index) if clause == "WITH" else None
                recursive = cte and tokens[part.start + 1].key == "RECURSIVE"
                query = tokens[index + 1].key in (*_QUERY, "VALUES")
                self._level(inside, ctes | {cte} if cte and recursive else ctes, here and not query)
                ctes |= {cte} if cte else set()
            elif here:
                self._table(index, ctes)
            elif key == "FROM" and not arguments and self._opens_from(index, clause == "ORDER"):
                in_from = table_next = True
            elif key == "JOIN":
                in_from = table_next = not self._is_keyword(index - 1, "ARRAY")
            elif key == ",":
                table_next = in_from
            elif key == "IN":
                self._set_after_in(index + 1, ctes)
            elif key in _QUERY and not in_from:
                clause = clause if (clause, key) == ("ORDER", "WITH") else key
            elif self._is_keyword(index, *words.AFTER_FROM):
                in_from, clause = False, key
                if key in words.SET_OPERATORS:  # only the first arm's CTEs reach the others
                    ctes = shared = ctes if shared is None else shared
            elif self._is_keyword(index, "USING") and tokens[index + 1].key != "(":
                in_from = False

    def _cte_before(self, bracket: int) -> str | None:
        """The name in `name [(columns)] AS [MATERIALIZED] (query)`."""
        tokens = self.tokens
        word = bracket - 1 - (tokens[bracket - 1].key == "MATERIALIZED")
        if tokens[word].key != "AS" or tokens[bracket + 1].key not in (*_QUERY, "("):
            return None
        name = tokens.mate[word - 1] - 1 if tokens[word - 1].key == ")" else word - 1
        if not tokens[name].is_name or tokens[name - 1].key not in ("WITH", "RECURSIVE", ","):
            return None
        self.aliases.add(tokens[name].value)
        return tokens[name].value

    def _opens_from(self, index: int, ordered: bool) -> bool:
        """Not IS [NOT] DISTINCT FROM, nor ORDER BY x WITH FILL FROM."""
        tokens = self.tokens
        if tokens[index - 1].key == "DISTINCT":
            return not self._is_keyword(index - 2 - (tokens[index - 2].key == "NOT"), "IS")
        return not (ordered and tokens[index - 1].key == "FILL" and self._is_keyword(index - 2, "WITH"))

    def _table(self, index: int, ctes: frozenset[str]) -> None:
        tokens, catalog = self.tokens, self.catalog
        if not tokens[index].is_name:
            return self._forbid(f"{tokens[index].text[:60]} is not a table of this database.")
        if tokens[index].key in ("LATERAL", "UNNEST") and tokens[index].value not in catalog.tables:
            return self.found.object(
                SYNTAX, f"ClickHouse has no {tokens[index].key} here. Use ARRAY JOIN or a join."
            )
        span = tokens.dotted(index)
        *prefixes, name = (tokens[i].value for i in span[::2])
        prefix = ".".join(prefixes)
        if tokens[span.stop].key in ("(", "."):
            if prefix or name not in _GENERATORS or tokens[span.stop].key == ".":
                self._forbid(f"The table function {name} is not allowed.")
            return None
        self.declared.update(span)
        self.found.tables.append(TableUse(span, prefix, name, ctes))
        if prefix != catalog.database and _SYSTEM & {one.lower() for one in prefixes}:
            self._forbid(f"The tables of {prefix} may not be read.")
        elif prefix and prefix != catalog.database:
            self.found.object(UNKNOWN_DATABASE, f"{prefix} is not this database, {catalog.database}.")
        elif name not in catalog.tables and (prefix or name not in ctes):
            own_inside = name.rpartition(".")[2] in catalog.tables and "/" not in name  # `otel.traces`
            like_a_path = re.search(r"[^\w ]", name) and not own_inside
            code = FORBIDDEN if like_a_path else UNKNOWN_TABLE
            self.found.object(code, f"There is no table {name} in this database.")
        return None

    def _set_after_in(self, start: int, ctes: frozenset[str]) -> None:
        """`x IN name` and `x IN (name)` read a table, unless the name is an array's."""
        tokens, catalog, index = self.tokens, self.catalog, start
        while tokens[index].key == "(":
            index += 1
        span, name = tokens.dotted(index), tokens[index].value
        alone = index == start or tokens[span.stop].key in (")", "AS") or tokens.follows(span.stop, ",", ")")
        if not tokens[index].is_name or tokens[span.stop].key in ("(", "[") or not alone:
            return
        if len(span) > 1:
            if name in catalog.other_databases or name == catalog.database:
                self._table(index, ctes)
        elif name in catalog.tables or name in ctes or re.search(r"[./*]", name):
            self._table(index, ctes)
        # A column that is out of scope would be sought as a file, but the engine's folder has none.
        elif name not in catalog.column_names | self.constants and tokens[index].key not in _CONSTANTS:
            self.found.object(
                UNKNOWN_NAME, f"`{name}` after IN is no table or column. For an array, use has()."
            )
