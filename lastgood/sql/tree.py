"""A sqlglot syntax tree whose nodes know their place in the text.

Rules read the tree and edit the text. Printing a tree back would respell functions and rename columns.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from sqlglot import exp
from sqlglot.optimizer.scope import Scope

from lastgood.sql.catalog import Catalog
from lastgood.sql.parser import scopes
from lastgood.sql.tokens import Tokens

Node = exp.Expr
N = TypeVar("N", bound=Node)


@dataclass(frozen=True, eq=False)
class Source:
    """A table, CTE or subquery in a FROM clause."""

    name: str  # what qualifies its columns; may be empty
    columns: frozenset[str]
    node: Node
    table: str = ""  # its name in the database, if it is there
    query: Node | None = None  # of a CTE or a subquery
    renamed: tuple[str, ...] = ()  # the a and b of `AS t(a, b)`


class Unplaced(Exception):
    """The node has no place of its own in the text."""


def span(node: Node) -> tuple[int, int]:
    if "span" in node.meta:
        start, end = node.meta["span"]
        return start, end
    if isinstance(node, exp.Identifier | exp.Literal) and "start" in node.meta:
        return node.meta["start"], node.meta["end"] + 1
    if isinstance(node, exp.Column):
        return span(node.parts[0])[0], span(node.parts[-1])[1]
    if isinstance(node, exp.Binary):  # the `a + b` of `a + b + c`
        return span(node.this)[0], span(node.expression)[1]
    if isinstance(node, exp.Cast):  # the `a::b` of `a::b::c`
        return span(node.this)[0], span(node.to)[1]
    raise Unplaced


def arms(query: Node | None) -> list[exp.Select]:
    """The SELECTs of a union, or the one SELECT."""
    if isinstance(query, exp.SetOperation):
        return arms(query.this) + arms(query.expression)
    if isinstance(query, exp.Subquery):
        return arms(query.this)
    return [query] if isinstance(query, exp.Select) and query.expressions else []


def within(node: Node, kind: type[N]) -> Iterator[N]:
    """The node and those below it, not counting subqueries."""
    for found in node.walk(bfs=False, prune=lambda one: one is not node and isinstance(one, exp.Query)):
        if isinstance(found, kind):
            yield found


def conjuncts(node: Node) -> list[Node]:
    if isinstance(node.unnest(), exp.And):
        return conjuncts(node.unnest().this) + conjuncts(node.unnest().expression)
    return [node]


def called(node: Node) -> str:
    """The function's name, if the node is a call."""
    return node.name if isinstance(node, exp.Anonymous | exp.AnonymousAggFunc | exp.ParameterizedAgg) else ""


def function_name(node: Node) -> str:
    """The called function's name in lower case, without the -OrNull that a rule may have added."""
    return called(node).lower().removesuffix("ornull")


def with_clauses(call: Node) -> Node:
    """A call with its FILTER and its OVER."""
    while isinstance(call.parent, exp.Filter | exp.Window) and call.arg_key == "this":
        call = call.parent
    return call


class Tree:
    """One query's SELECTs, and what their names refer to. It has none if sqlglot cannot read the query."""

    def __init__(self, tokens: Tokens, catalog: Catalog) -> None:
        self.sql, self.catalog = tokens.sql, catalog
        self._scopes = {id(scope.expression): scope for scope in scopes(tokens)}
        found = (scope.expression for scope in self._scopes.values())
        # Inner ones come first.
        self.selects = [one for one in found if isinstance(one, exp.Select) and one.expressions]
        self._sources: dict[int, list[Source]] = {}
        self._aliases: dict[int, dict[str, Node]] = {}

    def text(self, node: Node) -> str:
        return self.sql[slice(*span(node))]

    def find(self, kind: type[N]) -> Iterator[N]:
        """The nodes of one kind in every SELECT, inner ones first."""
        for select in self.selects:
            yield from within(select, kind)

    def calls(self, *names: str) -> Iterator[Node]:
        """The calls of these functions that have arguments. Names are in lower case, and without -OrNull."""
        for call in self.find(exp.Func):
            if function_name(call) in names and call.expressions:
                yield call

    def sources(self, select: exp.Select) -> list[Source]:
        if id(select) not in self._sources:
            self._sources[id(select)] = []  # a recursive CTE ends here
            scope = self._scopes.get(id(select))
            clauses = [select.args.get("from_"), *(select.args.get("joins") or ())]
            found = [self._source(scope, one.this) for one in clauses if one] if scope else []
            self._sources[id(select)] = found
        return self._sources[id(select)]

    def _source(self, scope: Scope, node: Node) -> Source:
        table = node.this if isinstance(node, exp.Final) else node
        name, renamed = table.alias_or_name, tuple(table.alias_column_names)
        inner = None
        if isinstance(table, exp.Subquery):
            name, inner = table.alias, table.unnest()
        elif isinstance(table, exp.Table) and not table.db and table.name in scope.cte_sources:
            inner = scope.cte_sources[table.name].expression
            cte = inner.find_ancestor(exp.CTE)
            renamed = renamed or tuple(cte.alias_column_names if cte else ())
        if inner is not None:
            return Source(name, frozenset(renamed) or self._outputs(inner), node, "", inner, renamed)
        if isinstance(table, exp.Table) and table.name in self.catalog.tables:
            return Source(name, frozenset(self.catalog.tables[table.name].columns), node, table.name)
        return Source(name, frozenset({name, "number"}), node)  # ARRAY JOIN, or numbers()

    def _outputs(self, query: Node) -> frozenset[str]:
        while isinstance(query, exp.SetOperation | exp.Subquery):
            query = query.this
        if not isinstance(query, exp.Select):
            return frozenset()
        names = {one.alias_or_name for one in query.expressions if isinstance(one, exp.Alias | exp.Column)}
        if query.is_star:
            names = names.union(*(source.columns for source in self.sources(query)))
        return frozenset(names - {"*"})

    def owners(self, column: exp.Column) -> list[Source]:
        """The sources that have such a column, whether or not an alias hides it."""
        select = column.parent_select
        if select is None or _is_lambda_argument(column):
            return []
        return [
            source
            for source in self.sources(select)
            if column.name in source.columns and column.table in ("", source.name, source.table)
        ]

    def aliases(self, select: exp.Select) -> dict[str, Node]:
        if id(select) not in self._aliases:
            named = (one for one in select.expressions if isinstance(one, exp.Alias))
            self._aliases[id(select)] = {one.alias: one.this for one in named}
        return self._aliases[id(select)]

    def expand(self, node: Node) -> Node:
        """The expression that an alias or a position in GROUP BY or ORDER BY stands for."""
        select = node.parent_select
        if select is None:
            return node
        if node.is_int and isinstance(node.parent, exp.Group | exp.Ordered | exp.Rollup | exp.Cube):
            items = select.expressions
            return items[int(node.name) - 1].unalias() if 0 < int(node.name) <= len(items) else node
        if isinstance(node, exp.Column) and not node.table and not _is_lambda_argument(node):
            meant = self.aliases(select).get(node.name, node)
            return node if any(one is node for one in meant.walk()) else meant
        return node

    def is_aggregate(self, node: Node) -> bool:
        """A call that folds a group's rows, and not a window's."""
        function = self.catalog.function(called(node)) if called(node) else None
        whole = node.parent if isinstance(node.parent, exp.Filter) else node
        has_window = isinstance(whole.parent, exp.Window) and whole.arg_key == "this"
        return bool(function and function.aggregate) and not has_window

    def through_aliases(self, node: Node, stop: Callable[[Node], bool] = lambda _: False) -> Iterator[Node]:
        """Every node of an expression, each alias read as what it stands for, and none below `stop`."""
        stack, seen = [node], set()
        while stack:
            one = self.expand(stack.pop())
            if id(one) not in seen and not isinstance(one, exp.Query):
                seen.add(id(one))
                yield one
                if not stop(one):
                    stack += one.iter_expressions(reverse=True)

    def aggregates(self, node: Node) -> list[Node]:
        return [one for one in self.through_aliases(node) if self.is_aggregate(one)]

    def keys(self, select: exp.Select) -> list[Node]:
        group = select.args.get("group")
        return [self.expand(one).unnest() for one in group.expressions] if group else []

    def same(self, one: Node, other: Node) -> bool:
        if isinstance(one, exp.Column) and isinstance(other, exp.Column):
            return one.name == other.name and (one.table == other.table or not (one.table and other.table))
        return bool(one == other)

    def among(self, node: Node, others: Sequence[Node]) -> bool:
        return any(self.same(node, other) for other in others)

    def loose(self, node: Node) -> list[exp.Column]:
        """The columns in an expression that are neither aggregated nor grouped by."""
        keys = self.keys(node.parent_select) if node.parent_select else []

        def settled(one: Node) -> bool:
            folded = self.is_aggregate(one.this if isinstance(one, exp.Filter) else one)
            return folded or self.among(one, keys)

        found = self.through_aliases(node, settled)
        return [one for one in found if isinstance(one, exp.Column) and not settled(one) and self.owners(one)]

    def clause_end(self, select: exp.Select, *clauses: str) -> int:
        """Where the last of FROM, its joins and these clauses ends."""
        parts = [select.args.get(name) for name in ("from_", *clauses)] + (select.args.get("joins") or [])
        return max(span(one)[1] for one in parts if one)

    def probe(self, *nodes: Node) -> str:
        """A query for just these expressions of one SELECT, as _0, _1 and so on, over all its rows."""
        node, select = nodes[0], nodes[0].parent_select
        items = ", ".join(f"{self.text(one)} AS _{at}" for at, one in enumerate(nodes))
        if select is None or not select.args.get("from_"):
            return f"SELECT {items}"
        columns = frozenset().union(*(source.columns for source in self.sources(select)))
        named = [one for one in select.expressions if one.alias and one.alias not in columns]
        used = {c.name for top in nodes for one in self.through_aliases(top) for c in within(one, exp.Column)}
        source = self.sql[span(select.args["from_"])[0] : self.clause_end(select)]
        return f"{self._with(node, [one for one in named if one.alias in used])} SELECT {items} {source}"

    def beside(self, node: Node) -> str:
        """A sort key's own SELECT, filtered and grouped but not sorted, with the key added as _0."""
        select = node.parent_select
        if select is None or not select.args.get("from_"):
            return self.probe(node)
        items = ", ".join(map(self.text, select.expressions))
        rest = self.sql[span(select.args["from_"])[0] : self.clause_end(select, "where", "group", "having")]
        key = f"tuple(*).{node.name}" if node.is_int and items == "*" else self.text(self.expand(node))
        return f"{self._with(node, [])} SELECT {items}, {key} AS _0 {rest}"

    def _with(self, node: Node, aliases: list[Node]) -> str:
        """A WITH clause for the CTEs that the node can see, and these aliases."""
        ctes: list[Node] = []
        outer: Node | None = node.parent_select
        while outer:
            visible = outer.args["with_"].expressions if outer.args.get("with_") else []
            ctes[:0] = [one for one in visible if span(one)[1] <= span(node)[0]]
            outer = outer.parent
        return f"WITH {', '.join(map(self.text, ctes + aliases))}" if ctes or aliases else ""


def _is_lambda_argument(column: exp.Column) -> bool:
    function = column.find_ancestor(exp.Lambda)
    return function is not None and any(one.name == column.name for one in function.expressions)
