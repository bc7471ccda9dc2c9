"""Outer joins and ROLLUP, which fill in 0 and '' in ClickHouse where standard SQL has NULL.

The engine has settings for both, but a read-only account may not change them. It does fill in NULL where a
column is Nullable, so the rules make the columns so.
"""

import re
from collections.abc import Iterator

from sqlglot import exp

from lastgood.sql.lineage import definitions, holders
from lastgood.sql.rules.draft import Draft, Edit, Fix
from lastgood.sql.rules.nulls import can_be_nullable
from lastgood.sql.tokens import quote
from lastgood.sql.tree import Node, Source, called, span, within

_NULL_AWARE = re.compile(r"(?i)count(If|Distinct)?|uniq\w*|avg|min|max|coalesce|ifNull|is(Not)?Null")


def unmatched_rows(draft: Draft) -> Iterator[Fix]:
    """Give an outer join's unmatched rows NULLs. Otherwise count() counts them, and IS NULL finds none."""
    for select in draft.tree.selects:
        for source in _optional(draft, select):
            names = _wanting_null(draft, select, source)
            why = f"where the outer join finds no row in {source.name or 'the subquery'}"
            yield from _make_nullable(draft, select, source, names, why)


def _wanting_null(draft: Draft, select: exp.Select, source: Source) -> set[str]:
    """The source's columns that are used outside its own ON clause."""
    uses = [one for one in select.find_all(exp.Column) if source in holders(draft.tree, one)]
    own_join = source.node.find_ancestor(exp.Join, exp.From)
    names = {one.name for one in uses if one.find_ancestor(exp.Join) is not own_join}
    if select.is_star and (source.table or source.query):
        names |= source.columns
    if not draft.dialects:  # it may be ClickHouse's own SQL, where showing 0 is usual
        names &= {one.name for one in uses if _expects_null(one)}
    return names - {one.name for one in uses if _tests_default(draft, one)}


def total_rows(draft: Draft) -> Iterator[Fix]:
    """Give the keys of a ROLLUP's total NULLs. Otherwise its row looks like that of the group 0."""
    tree = draft.tree
    for select in tree.selects:
        for key in _rolled_up(draft, select):
            if not can_be_nullable(draft.type_of(key)):
                continue
            if isinstance(key, exp.Column):
                for source in tree.owners(key):
                    yield from _make_nullable(draft, select, source, {key.name}, "in a total's row")
            else:
                uses = [one for one in within(select, type(key)) if one == key]
                edits = [draft.put(one, f"toNullable({tree.text(one)})") for one in uses]
                yield Fix(f"made {tree.text(key)} NULL in a total's row", edits)


def _rolled_up(draft: Draft, select: exp.Select) -> Iterator[Node]:
    group = select.args.get("group")
    if not group or not group.find(exp.Rollup, exp.Cube, exp.GroupingSets):
        return
    stack = list(group.iter_expressions())
    if group.args.get("all"):
        stack += [item.unalias() for item in select.expressions if not draft.tree.aggregates(item)]
    while stack:
        node = stack.pop()
        if isinstance(node, exp.Rollup | exp.Cube | exp.GroupingSets | exp.Tuple | exp.Paren):
            stack += node.iter_expressions()
        else:
            yield draft.tree.expand(node).unnest()


def _make_nullable(
    draft: Draft, select: exp.Select, source: Source, names: set[str], why: str
) -> Iterator[Fix]:
    """Read the source through a subquery that has these columns as Nullable."""
    tree = draft.tree
    kinds = {name: [draft.types.of(one) for one in definitions(tree, source, name)] for name in names}
    needy = sorted(name for name in names if all(can_be_nullable(kind or "unknown") for kind in kinds[name]))
    if not needy:
        return
    items = ", ".join(f"toNullable({quote(name)}) AS {quote(name)}" for name in needy)
    is_natural = any(join.method == "NATURAL" for join in select.args.get("joins") or ())
    if select.is_star or is_natural or not (source.table or source.query):
        items = f"* REPLACE ({items})"
    else:  # by name, as * leaves out a table's computed columns
        others = source.columns & {one.name for one in select.find_all(exp.Identifier)} - {*needy}
        items = ", ".join([items, *map(quote, sorted(others))])
    alias = f" AS {quote(source.name)}" if source.name else ""
    edit = draft.put(source.node, f"(SELECT {items} FROM {tree.text(source.node)}){alias}")
    yield Fix(f"made {', '.join(needy)} NULL {why}", [edit])


def _optional(draft: Draft, select: exp.Select) -> Iterator[Source]:
    """The sources in which an outer join may find no row."""
    sources = draft.tree.sources(select)
    for at, join in enumerate(select.args.get("joins") or (), 1):
        if join.kind in ("ARRAY", "SEMI", "ANTI"):
            continue
        if join.side in ("LEFT", "FULL"):
            yield from sources[at : at + 1]
        if join.side in ("RIGHT", "FULL"):
            yield from sources[:at]


def _expects_null(column: Node) -> bool:
    """Whether the column is tested or counted, and not just shown or added up."""
    user = column.parent
    while user is not None and not isinstance(user, exp.Query):
        if isinstance(user, exp.Predicate) or _NULL_AWARE.fullmatch(called(user)):
            return True
        user = user.parent
    return False


def _tests_default(draft: Draft, column: Node) -> bool:
    """`WHERE o.id = 0`, on the join's own key, shows a writer who knows what ClickHouse fills in."""
    user, select = column.parent, column.parent_select
    if draft.is_foreign or user is None or select is None or column.find_ancestor(exp.Join):
        return False
    is_zero = isinstance(user, exp.EQ | exp.NEQ) and user.expression.sql() in ("0", "''")
    keys = {one.name for join in select.args.get("joins") or () for one in join.find_all(exp.Identifier)}
    is_key = column.name in keys or column.name.lower().endswith("id")
    return is_key and (is_zero or called(user) in ("empty", "notEmpty"))


def outer_table(draft: Draft) -> Iterator[Fix]:
    """In `FROM t WHERE x > (SELECT ... FROM t AS u WHERE u.k = t.k)`, ClickHouse takes t for u."""
    tree = draft.tree
    for column in tree.find(exp.Column):
        outer = column.parent_select and column.parent_select.parent_select
        if not outer or column.table not in [one.name for one in tree.sources(outer) if one.name]:
            continue
        owners = tree.owners(column)
        if owners and all(one.name != column.table for one in owners):
            inner = owners[0]
            edit = draft.put(inner.node, f"(SELECT * FROM {quote(inner.table)}) AS {quote(inner.name)}")
            yield Fix(f"read {tree.text(column)} as a column of the outer query", [edit])


def qualified_output(draft: Draft) -> Iterator[Fix]:
    """A subquery that joins several tables may call its column `o.id`, where standard SQL calls it `id`."""
    for select in draft.tree.selects:
        if select.parent and select.args.get("joins") and draft.fault:
            for item in select.expressions:
                if isinstance(item, exp.Column) and item.table and item.name == draft.fault.name:
                    yield draft.keep(item, f"{draft.tree.text(item)} AS {quote(item.name)}", "to name it")


def unnamed_subquery(draft: Draft) -> Iterator[Fix]:
    """ClickHouse joins a subquery only if it has a name."""
    for select in draft.tree.selects:
        for source in draft.tree.sources(select):
            if not source.name and select.args.get("joins"):
                end = span(source.node)[1]
                yield Fix("named a joined subquery", [Edit(end, end, f" AS _joined_{end}")])
