"""sqlglot's parser for ClickHouse, changed to leave functions as written and to note each node's place."""

import logging
from collections.abc import Callable
from typing import Any, ClassVar

from sqlglot import exp
from sqlglot.dialects.clickhouse import ClickHouse
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import Scope, traverse_scope
from sqlglot.parsers.clickhouse import ClickHouseParser

from lastgood.sql.tokens import Tokens
from lastgood.sql.words import word_set

logging.getLogger("sqlglot").setLevel(logging.ERROR)  # Broken SQL is expected here, and no news.

_SPECIAL_SYNTAX = ("CAST", "EXTRACT", "POSITION", "SUBSTRING", "TRIM", "COLUMNS")
# For what the engine reads and sqlglot does not.
_STAND_INS = {"SIGNED": "Int64", "UNSIGNED": "Int64", "~": "=", "~*": "=", "!~": "=", "!~*": "="}


def _placed(parse: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap one of the parser's methods, so that the node that it returns knows its place in the text."""

    def method(self: ClickHouseParser, *args: Any, **options: Any) -> Any:
        first = self._curr
        node = parse(self, *args, **options)
        continues = bool(args) and isinstance(args[0], exp.Expr)  # the `IS NULL` after an operand
        if first and not continues and isinstance(node, exp.Expr) and self._prev.end >= first.start:
            node.meta.setdefault("span", (first.start, self._prev.end + 1))
        return node

    return method


class _Parser(ClickHouseParser):
    """Leaves functions as they are written, and notes where each node starts and ends."""

    FUNCTIONS: ClassVar = {}
    FUNCTION_PARSERS: ClassVar = {name: ClickHouseParser.FUNCTION_PARSERS[name] for name in _SPECIAL_SYNTAX}

    @classmethod
    def _resolve_clickhouse_agg(cls, name: str) -> tuple[str, list[str]]:
        return name, []  # so that any function may take a second bracket, as in quantile(0.9)(x)


_EXPRESSIONS = word_set("expression assignment disjunction conjunction equality term factor unary")
_EXPRESSIONS |= word_set("comparison range bitwise primary function interval lambda types")
for _part in _EXPRESSIONS | word_set("where group having qualify from join table cte ordered"):
    setattr(_Parser, f"_parse_{_part}", _placed(getattr(ClickHouseParser, f"_parse_{_part}")))


def scopes(tokens: Tokens) -> list[Scope]:
    """The query's scopes, inner ones first. There are none if sqlglot cannot read it."""
    # Comments become spaces, as sqlglot and the engine may disagree on where one ends.
    characters = [" "] * len(tokens.sql)
    for token in tokens.items:
        characters[token.start : token.end] = _STAND_INS.get(token.key, token.text).ljust(len(token.text))
    dialect, text = ClickHouse(), "".join(characters)
    try:
        root = _Parser(dialect=dialect).parse(dialect.tokenize(text), text)[0]
        return traverse_scope(root) if isinstance(root, exp.Query) else []
    except (SqlglotError, RecursionError):
        return []
