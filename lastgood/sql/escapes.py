"""Ways out of a plain SELECT, which the guard refuses wherever they stand."""

from collections.abc import Collection

from lastgood.sql import words
from lastgood.sql.catalog import Catalog
from lastgood.sql.tokens import Token, Tokens

ONE_STATEMENT = "Only one statement is allowed."


def escape(tokens: Tokens, index: int, catalog: Catalog, table_tokens: Collection[int]) -> str | None:
    """Why the token at `index` is refused, if it is."""
    token, after = tokens[index], tokens[index + 1]
    if _changes_settings(tokens, index, table_tokens):
        return "A query may not change settings."
    if token.key == "INTO" and (_is_operand(after) or after.key == "@@"):
        return "INTO would write somewhere."
    if tokens.follows(index, "PARALLEL", "WITH"):
        return ONE_STATEMENT
    if _is_nested_statement(tokens, index, catalog):
        return f"Only SELECT is allowed, not {token.key}."
    if token.key == "@@":
        return "Server variables may not be read."
    if token.kind == "parameter" and "identifier" in token.text.partition(":")[2].lower():
        return "A parameter may not stand for a name."
    if token.kind == "quoted" and "\\" in token.text:
        return "A quoted name may not hold a backslash."  # an escape could spell any name
    return None


def _is_operand(token: Token) -> bool:
    """A keyword has a name after it. A column that is spelt like one has an operator or a clause."""
    return token.kind in ("word", "quoted", "parameter") and token.key not in words.AFTER_OPERAND


def _changes_settings(tokens: Tokens, index: int, table_tokens: Collection[int]) -> bool:
    """A table or a column may be called `settings`, too."""
    if tokens[index].key != "SETTINGS" or not _is_operand(tokens[index + 1]):
        return False
    is_table = index in table_tokens and tokens[index + 2].key != "="
    is_sort_key = tokens[index + 1].key == "LIMIT" and tokens[index + 2].kind == "number"
    return not (is_table or is_sort_key)


def _is_nested_statement(tokens: Tokens, index: int, catalog: Catalog) -> bool:
    """`(SHOW TABLES)`, but not `trim(system FROM x)` where that is a column."""
    token, after = tokens[index], tokens[index + 1]
    if tokens[index - 1].key != "(" or token.key not in words.STATEMENTS:
        return False
    if after.key == "FROM":
        return token.value not in catalog.column_names
    return _is_operand(after) or after.key == "SELECT" or tokens.follows(index, "EXPLAIN", "(")
