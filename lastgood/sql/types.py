"""The engine's type for any expression in a query.

Each column is replaced by a value of its type, and the engine describes what is left. That needs no FROM
clause, so it works beside aggregates, in a correlated subquery, and while another part is still faulty.
"""

import re

from sqlglot import exp

from lastgood.sql.check import Checker
from lastgood.sql.lineage import origins
from lastgood.sql.tokens import Tokens
from lastgood.sql.tree import Node, Tree, span


def plain_type(kind: str) -> str:
    """Without Nullable and LowCardinality."""
    while wrapped := re.fullmatch(r"(?:LowCardinality|Nullable)\((.*)\)", kind):
        kind = wrapped[1]
    return kind


class Types:
    """The types of one query's expressions. A type is empty if the engine cannot give it."""

    def __init__(self, tokens: Tokens, tree: Tree, checker: Checker) -> None:
        self._tokens, self._tree, self._checker = tokens, tree, checker
        self._columns = {span(one)[0]: one for one in tree.find(exp.Column) if not one.is_star}
        self._known: dict[int, str] = {}

    def of(self, node: Node | str) -> str:
        if isinstance(node, str):
            return node
        if id(node) not in self._known:
            self._known[id(node)] = ""  # a recursive CTE ends here
            if isinstance(node, exp.Column):
                kind = self._common([self.of(one) for one in origins(self._tree, node)])
            else:
                kind = self.of_tokens(self._tokens.between(*span(node)))
            self._known[id(node)] = kind or self._checker.first_type(self._tree.probe(node))
        return self._known[id(node)]

    def of_tokens(self, part: range) -> str:
        pieces, index = [], part.start
        while index < part.stop:
            text, index = self._stand_in(index)
            pieces.append(text)
        return self._checker.first_type(f"SELECT {' '.join(pieces)}")

    def _common(self, kinds: list[str]) -> str:
        """The type of a union's column, from its type in each arm."""
        kinds = [kind for kind in dict.fromkeys(kinds) if kind]
        if len(kinds) < 2:
            return "".join(kinds)
        return self._checker.first_type(" UNION ALL ".join(f"SELECT {_value(kind)}" for kind in kinds))

    def _stand_in(self, index: int) -> tuple[str, int]:
        """Text for what starts at this token, and the index after it."""
        tokens = self._tokens
        token = tokens[index]
        column = self._columns.get(token.start)
        if column and (kind := self.of(column)):
            return _value(kind), tokens.dotted(index).stop
        if token.key == "OVER":
            return "OVER ()", tokens.mate.get(index + 1, index + 1) + 1
        if tokens.follows(index, "GROUPING", "("):
            return _value("UInt64"), tokens.mate[index + 1] + 1
        if token.key == "(" and tokens[index + 1].key in ("SELECT", "WITH"):
            return self._subquery(index), tokens.mate[index] + 1
        return token.text, index + 1

    def _subquery(self, bracket: int) -> str:
        tokens = self._tokens
        if tokens[bracket - 1].key in ("IN", "EXISTS", "ANY", "ALL"):
            return "(SELECT NULL)"
        word = tokens.find(range(bracket + 1, tokens.mate[bracket]), "SELECT") or bracket
        items = (select.expressions[0].unalias() for select in self._tree.selects)
        later = [item for item in items if "span" in item.meta and span(item)[0] > tokens[word].start]
        kind = self.of(min(later, key=span)) if later else ""
        return f"(toNullable({_value(kind)}))"


def _value(kind: str) -> str:
    """SQL for some value of this type. Were it a constant, the engine could divide by zero with it."""
    quoted = kind.replace("\\", "\\\\").replace("'", "\\'")
    return f"materialize(defaultValueOfTypeName('{quoted}'))"
