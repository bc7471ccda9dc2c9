"""What a rule is given, and what it gives back."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from lastgood.sql.catalog import Catalog
from lastgood.sql.check import Checker
from lastgood.sql.fault import Fault
from lastgood.sql.tokens import Call, Tokens
from lastgood.sql.tree import Node, Tree, span
from lastgood.sql.types import Types, plain_type

Dialect = Literal["mysql", "postgres", "sqlite", "standard"]  # a model is taken to write the last
DIALECTS: tuple[Dialect, ...] = ("postgres", "mysql", "sqlite")

SAMPLE = 100_000  # rows that a rule may look at


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Home(NamedTuple):
    """Where a column is, and its type there."""

    table: str
    type: str


@dataclass(frozen=True)
class Fix:
    what: str  # for a person, and for the model in later prompts
    edits: list[Edit]
    dialect: Dialect | None = None  # the one that the mended text gave away

    def apply(self, sql: str) -> str:
        for edit in sorted(set(self.edits), reverse=True):
            sql = sql[: edit.start] + edit.text + sql[edit.end :]
        return sql


@dataclass
class Draft:
    """A query as the rules see it. Its tokens, tree and types are worked out when a rule first asks."""

    sql: str
    fault: Fault | None
    checker: Checker
    dialects: frozenset[Dialect] = frozenset()  # stated, or given away by the text
    stated: Dialect | None = None

    @property
    def catalog(self) -> Catalog:
        return self.checker.catalog

    @property
    def is_foreign(self) -> bool:
        """Whether it was written for another database. A model's query was not."""
        return bool(self.dialects - {"standard"})

    @cached_property
    def tokens(self) -> Tokens:
        return Tokens(self.sql)

    @cached_property
    def tree(self) -> Tree:
        return Tree(self.tokens, self.catalog)

    @cached_property
    def types(self) -> Types:
        return Types(self.tokens, self.tree, self.checker)

    def put(self, place: Node | Call | range | int, text: str) -> Edit:
        """Replace a node, a call, some tokens or one token."""
        if isinstance(place, int):
            place = range(place, place + 1)
        if isinstance(place, Call):
            place = range(place.first, place.last + 1)
        if isinstance(place, range):
            return Edit(self.tokens[place[0]].start, self.tokens[place[-1]].end, text)
        return Edit(*span(place), text)

    def rewrite(self, place: Call | range | int, text: str, dialect: Dialect | None = None) -> Fix:
        """A change that mends an error. `dialect` is the one that the old text gives away."""
        edit = self.put(place, text)
        return Fix(f"wrote {self.sql[edit.start : edit.end]} as {text}", [edit], dialect)

    def keep(self, place: Node | Call | range, text: str, why: str) -> Fix:
        """A change that keeps the meaning which the place has in other databases."""
        edit = self.put(place, text)
        return Fix(f"wrote {self.sql[edit.start : edit.end]} as {text}, {why}", [edit])

    def arguments(self, call: Call) -> list[str]:
        return [self.tokens.text(part) for part in call.arguments]

    def type_of(self, node: Node) -> str:
        """The expression's type as the engine gives it, or nothing if it cannot."""
        return self.types.of(node)

    def plain_type_of(self, node: Node) -> str:
        return plain_type(self.type_of(node))

    def home(self, name: str) -> Home | None:
        """Finds a column in text that does not parse yet, if just one table named in the text has it."""
        named = {token.value for token in self.tokens.items} & self.catalog.tables.keys()
        found = [table for table in named if name in self.catalog.tables[table].columns]
        if len(found) != 1:
            return None
        return Home(found[0], self.catalog.tables[found[0]].columns[name].type)

    def types_in(self, part: range) -> list[str]:
        """The types of the columns that these tokens name."""
        homes = (self.home(self.tokens[index].value) for index in part if self.tokens[index].is_name)
        return [home.type for home in homes if home]


def literal(text: str) -> str | None:
    """What a simple string literal holds."""
    found = re.fullmatch(r"'([^'\\]*)'", text)
    return found[1] if found else None
