"""Where a value comes from: through aliases, subqueries and CTEs, down to a table's columns."""

from collections.abc import Iterator

from sqlglot import exp

from lastgood.sql.tree import Node, Source, Tree, arms, function_name
from lastgood.sql.words import word_set

# These give one of their arguments, or a number of the same kind.
_PASSING = word_set(
    "abs accuratecast any coalesce greatest ifnull lag lead least max min nullif sum toint128 tonullable"
)


def holders(tree: Tree, column: exp.Column) -> list[Source]:
    """The sources that have the column, in its own SELECT or else in the nearest one around it."""
    found = tree.owners(column)
    select = column.parent_select
    while not found and select and (select := select.parent_select):
        named = (one for one in tree.sources(select) if column.table in ("", one.name))
        found = [one for one in named if column.name in one.columns]
    return found


def definitions(tree: Tree, source: Source, name: str) -> list[Node | str]:
    """For each arm of the source, the expression behind one of its columns, or that column's stored type."""
    if source.table:
        return [tree.catalog.tables[source.table].columns[name].type]
    found: list[Node | str] = []
    selects = arms(source.query)
    names = source.renamed or [item.alias_or_name for select in selects[:1] for item in select.expressions]
    for select in selects:
        if name in names and len(select.expressions) == len(names):
            found.append(select.expressions[names.index(name)].unalias())
        elif replaced := [one.this for one in _replacements(select) if one.alias == name]:
            found += replaced
        elif inner := [one for one in tree.sources(select) if name in one.columns and one != source]:
            found += definitions(tree, inner[0], name)
    return found


def _replacements(select: exp.Select) -> list[Node]:
    """The items of `* REPLACE (...)`."""
    return [one for item in select.expressions for one in item.args.get("replace") or ()]


def origins(tree: Tree, column: exp.Column) -> list[Node | str]:
    meant = tree.expand(column)
    if meant is not column:
        return [meant]
    return [one for source in holders(tree, column)[:1] for one in definitions(tree, source, column.name)]


def flowing_into(tree: Tree, node: Node) -> Iterator[Node | str]:
    """The node, and all whose value can become its value: not a CASE's tests, nor what is only counted."""
    stack: list[Node | str] = [node]
    seen = set()
    while stack:
        one = stack.pop()
        if id(one) not in seen:
            seen.add(id(one))
            yield one
            if not isinstance(one, str):
                stack += _inputs(tree, one)


def _inputs(tree: Tree, node: Node) -> list[Node | str]:
    if isinstance(node, exp.Column):
        return origins(tree, node)
    if isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Mod):
        return [node.this, node.expression]
    if isinstance(node, exp.Paren | exp.Neg | exp.Window | exp.Filter | exp.Subquery | exp.RespectNulls):
        return [node.this]
    if isinstance(node, exp.Query):
        return [select.expressions[0].unalias() for select in arms(node)]
    if isinstance(node, exp.Case):
        branches = [*(one.args["true"] for one in node.args["ifs"]), node.args.get("default")]
        return [one for one in branches if one]
    if isinstance(node, exp.Distinct) or function_name(node) in _PASSING:
        return list(node.expressions)
    return []
