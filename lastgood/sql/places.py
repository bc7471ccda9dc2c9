"""Where a query may name a table, and which CTEs are visible there. The guard judges each place."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from lastgood.sql import words
from lastgood.sql.tokens import Tokens

_FROM_IS_AN_ARGUMENT = frozenset({"EXTRACT", "TRIM", "SUBSTRING", "SUBSTR", "OVERLAY", "OVERLAYUTF8"})


@dataclass(frozen=True)
class Place:
    kind: Literal["from", "in", "cte"]  # in a FROM clause, after IN, or where a CTE gets its name
    index: int
    ctes: frozenset[str]


def places(tokens: Tokens) -> Iterator[Place]:
    """In the order of the text."""
    return _Level(tokens, tokens.all, frozenset(), table_next=False).walk()


class _Level:
    """One level of brackets, read from left to right."""

    def __init__(self, tokens: Tokens, part: range, ctes: frozenset[str], table_next: bool) -> None:
        self.tokens = tokens
        self.part = part
        self.ctes = ctes
        self.table_next = table_next
        self.in_from = table_next
        self.clause = ""
        self.first_arm_ctes: frozenset[str] | None = None
        # EXTRACT(DAY FROM x), but not trim(SELECT x FROM t).
        self.from_is_an_argument = (
            tokens[part.start - 2].key in _FROM_IS_AN_ARGUMENT
            and tokens[part.start - 1].key == "("
            and tokens.find(part, "SELECT") is None
        )

    def walk(self) -> Iterator[Place]:
        for index in self.tokens.level(self.part):
            key = self.tokens[index].key
            table_here = self.table_next
            self.table_next = False
            if key in ("(", "["):
                yield from self._brackets(index, table_here)
            elif table_here:
                yield Place("from", index, self.ctes)
            elif key == "IN":
                yield Place("in", index + 1, self.ctes)
            else:
                self._follow_clauses(index)

    def _brackets(self, index: int, table_here: bool) -> Iterator[Place]:
        tokens = self.tokens
        visible = self.ctes
        cte = self._cte_before(index)
        if cte is not None:
            yield Place("cte", cte, self.ctes)
            self.ctes |= {tokens[cte].value}
            if tokens[self.part.start + 1].key == "RECURSIVE":  # only then can it see itself
                visible = self.ctes
        inside = range(index + 1, tokens.mate[index])
        is_query = tokens[index + 1].key in (*words.QUERY_STARTS, "VALUES")
        yield from _Level(tokens, inside, visible, table_next=table_here and not is_query).walk()

    def _follow_clauses(self, index: int) -> None:
        """Note which clause this token opens, and whether a table comes after it."""
        tokens = self.tokens
        key = tokens[index].key
        if key == "FROM" and self._opens_from(index):
            self.in_from = self.table_next = True
        elif key == "JOIN":
            self.in_from = self.table_next = not tokens.is_keyword(index - 1, "ARRAY")
        elif key == ",":
            self.table_next = self.in_from
        elif key in words.QUERY_STARTS and not self.in_from:
            if (self.clause, key) != ("ORDER", "WITH"):  # WITH FILL is part of ORDER BY
                self.clause = key
        elif tokens.is_keyword(index, *words.AFTER_FROM):
            self.in_from = False
            self.clause = key
            if key in words.SET_OPERATORS:
                self._start_arm()
        elif tokens.is_keyword(index, "USING") and tokens[index + 1].key != "(":
            self.in_from = False

    def _start_arm(self) -> None:
        """In a UNION, only the first arm's CTEs reach the others."""
        if self.first_arm_ctes is None:
            self.first_arm_ctes = self.ctes
        self.ctes = self.first_arm_ctes

    def _cte_before(self, bracket: int) -> int | None:
        """Where the name is in `name [(columns)] AS [MATERIALIZED] (query)`."""
        tokens = self.tokens
        if self.clause != "WITH" or tokens[bracket + 1].key not in (*words.QUERY_STARTS, "("):
            return None
        word = bracket - 1
        if tokens[word].key == "MATERIALIZED":
            word -= 1
        if tokens[word].key != "AS":
            return None
        name = word - 1
        if tokens[name].key == ")":
            name = tokens.mate[name] - 1
        if tokens[name].is_name and tokens[name].value and tokens[name - 1].key in ("WITH", "RECURSIVE", ","):
            return name
        return None

    def _opens_from(self, index: int) -> bool:
        """Not IS [NOT] DISTINCT FROM, nor ORDER BY x WITH FILL FROM, nor a function's argument."""
        tokens = self.tokens
        if self.from_is_an_argument:
            return False
        if tokens[index - 1].key == "DISTINCT":
            word = index - 2
            if tokens[word].key == "NOT":
                word -= 1
            return not tokens.is_keyword(word, "IS")
        fills = tokens[index - 1].key == "FILL" and tokens.is_keyword(index - 2, "WITH")
        return not (fills and self.clause == "ORDER")
