"""Names that the database does not have: prefixes, tables, columns and functions."""

import re
from collections.abc import Callable, Iterable, Iterator

from sqlglot import exp

from lastgood.sql import words
from lastgood.sql.catalog import COMBINATORS, Catalog, allowed_functions
from lastgood.sql.guard import TableUse, inspect
from lastgood.sql.rules.draft import Draft, Edit, Fix
from lastgood.sql.rules.spelling import misspelt, respelt
from lastgood.sql.tokens import quote
from lastgood.sql.tree import Node, called, span, within

Match = Callable[[str, Iterable[str]], str | None]


def database_prefix(draft: Draft) -> Iterator[Fix]:
    catalog = draft.catalog
    for use in inspect(draft.sql, catalog).tables:
        prefix, name = use.prefix, use.name
        if not prefix and name not in catalog.tables:
            prefix, _, name = name.rpartition(".")  # `otel.traces`, in one pair of quotes
        if not prefix or (use.prefix == catalog.database):
            continue
        meant = respelt(name, catalog.tables) or misspelt(name, catalog.tables)
        # Where the other database really has such a table, the query means that one.
        if meant and (prefix, meant) not in catalog.namesakes:
            hidden = {name, meant} & use.ctes
            text = f"{quote(catalog.database)}.{quote(name)}" if hidden else quote(name)
            what = f"dropped the prefix {prefix}, which is not this database"
            yield Fix(what, [draft.put(use.tokens, text), *_prefixed_columns(draft, use)])


def dashed_prefix(draft: Draft) -> Iterator[Fix]:
    """BigQuery's my-project.dataset.table."""
    tokens = draft.tokens
    for use in inspect(draft.sql, draft.catalog).tables:
        found = re.compile(r"(\w+(?:-\w+)+)\.\w").match(draft.sql, tokens[use.tokens.start].start)
        if found:
            yield Fix(f"quoted the prefix {found[1]}", [Edit(*found.span(1), f"`{found[1]}`")])


def _prefixed_columns(draft: Draft, use: TableUse) -> Iterator[Edit]:
    """The prefix in `shop.orders.amount`."""
    tokens = draft.tokens
    for index in tokens.all:
        names = [tokens[i].value for i in tokens.dotted(index)[::2]] if tokens[index].is_name else []
        if tokens[index - 1].key != "." and ".".join(names[:-1]) == f"{use.prefix}.{use.name}":
            yield Edit(tokens[index].start, tokens[index + 2 * len(names) - 4].start, "")


def _tables(draft: Draft, match: Match) -> Iterator[Fix]:
    tokens = draft.tokens
    for use in inspect(draft.sql, draft.catalog).tables:
        known = {*draft.catalog.tables, *(() if use.prefix else use.ctes)}
        if use.name not in known and (meant := match(use.name, known)):
            places = [use.tokens[-1]]
            aliased = any(tokens[i].key == "AS" and tokens[i + 1].value == use.name for i in tokens.all)
            if not aliased:
                places += [i for i in tokens.all if tokens[i].value == use.name and tokens[i + 1].key == "."]
            edits = [draft.put(i, quote(meant)) for i in places]
            yield Fix(f"read the table {use.name} as {meant}", edits)


def _columns(draft: Draft, match: Match) -> Iterator[Fix]:
    """Every use of the name at once, as each fix costs a round trip."""
    fixes = list(_column_uses(draft, match))
    if fixes:
        yield Fix(fixes[0].what, [edit for fix in fixes if fix.what == fixes[0].what for edit in fix.edits])


def _column_uses(draft: Draft, match: Match) -> Iterator[Fix]:
    for select, name in _unknown(draft):
        yield from _qualifier(draft, select, name, match)
        known = _visible_columns(draft, select, name)
        # Another table's column is no slip of the finger: a join is missing.
        if name.name in known or (match is misspelt and name.name in draft.catalog.column_names):
            continue
        if meant := match(name.name, known):
            yield Fix(f"read the column {name.name} as {meant}", [draft.put(name, quote(meant))])


def _qualifier(draft: Draft, select: exp.Select, name: exp.Identifier, match: Match) -> Iterator[Fix]:
    """The slip may be in the `o` of `o.amount`."""
    column, sources = name.parent, draft.tree.sources(select)
    if not isinstance(column, exp.Column) or not column.table:
        return
    if any(column.table in (source.name, source.table) for source in sources):
        return
    if meant := match(column.table, [source.name for source in sources]):
        edit = draft.put(column.args["table"], quote(meant))
        yield Fix(f"read the table {column.table} as {meant}", [edit])


def _visible_columns(draft: Draft, select: exp.Select, name: exp.Identifier) -> set[str]:
    """The names that could stand in this one's place."""
    column, sources = name.parent, draft.tree.sources(select)
    known: set[str] = set()
    if isinstance(column, exp.Column) and column.table:
        sources = [source for source in sources if column.table in (source.name, source.table)]
    elif isinstance(column, exp.Column):
        known.update(draft.tree.aliases(select))
        if own := name.find_ancestor(exp.Alias):
            known.discard(own.alias)
    for source in sources:
        known |= source.columns
    return known


def _unknown(draft: Draft) -> Iterator[tuple[exp.Select, exp.Identifier]]:
    """Each use of the name that the engine's error quotes."""
    name = draft.fault.name if draft.fault else None
    for select in draft.tree.selects:
        for one in within(select, exp.Identifier):
            is_column = isinstance(one.parent, exp.Column) and one.arg_key == "this"
            if one.name == name and (is_column or one.arg_key == "using"):
                yield select, one


def map_key(draft: Draft) -> Iterator[Fix]:
    """`labels.app` for labels['app']."""
    for select, name in _unknown(draft):
        column = name.parent
        if isinstance(column, exp.Column) and column.table:
            tables = [draft.catalog.tables[one.table] for one in draft.tree.sources(select) if one.table]
            kinds = [one.columns[column.table].type for one in tables if column.table in one.columns]
            if kinds and kinds[0].startswith("Map") and re.fullmatch(r"[\w.-]+", name.name):
                edit = Edit(span(column.args["table"])[1], span(name)[1], f"['{name.name}']")
                yield Fix(f"read {column.table}.{name.name} as {column.table}{edit.text}", [edit])


def wrong_qualifier(draft: Draft) -> Iterator[Fix]:
    """`o.country`, where just one of the joined tables has a country."""
    for select, name in _unknown(draft):
        column, sources = name.parent, draft.tree.sources(select)
        if isinstance(column, exp.Column) and any(column.table == one.name for one in sources if one.table):
            homes = [one for one in sources if name.name in one.columns]
            if len(homes) == 1 and homes[0].name not in ("", column.table):
                edit = draft.put(column.args["table"], quote(homes[0].name))
                yield Fix(f"read {column.table}.{name.name} as {edit.text}.{name.name}", [edit])


def double_quoted_text(draft: Draft) -> Iterator[Fix]:
    """MySQL and SQLite take "shipped" for a string."""
    for _, name in _unknown(draft):
        column, text = name.parent, draft.tree.text(name)
        if not isinstance(column, exp.Column) or column.table or not text.startswith('"'):
            continue
        known = draft.catalog.column_names
        if _is_value(column) and not (respelt(name.name, known) or misspelt(name.name, known)):
            string = "'" + name.name.replace("'", "''") + "'"
            yield Fix(f"read {text} as the string {string}", [draft.put(name, string)])


def _is_value(node: Node) -> bool:
    if isinstance(node.parent, exp.EQ | exp.NEQ | exp.Like | exp.ILike | exp.GT | exp.GTE | exp.LT | exp.LTE):
        return node.arg_key == "expression" and not node.find_ancestor(exp.Join)
    if isinstance(node.parent, exp.If | exp.Case) or (
        node.parent and called(node.parent).upper() in ("IF", "IFNULL", "COALESCE")
    ):
        return node.arg_key != "this" and node.index != 0 and "_" not in node.name
    return isinstance(node.parent, exp.In | exp.Between) and node.arg_key != "this"


def _functions(draft: Draft, match: Match) -> Iterator[Fix]:
    known = _function_names(draft.catalog)
    for call in draft.tokens.calls():
        key = call.name.upper()
        if draft.catalog.function(call.name) or key in words.SYNTAX_CALLS or key in words.TYPE_CALLS:
            continue
        # Other dialects' short and snake_case names resemble ours by chance: to_date, nvl, len.
        if match is misspelt and (len(call.name) < 6 or call.name in (key, call.name.lower())):
            continue
        if key.startswith(("JSON_", "ARRAY_")) or key in ("TO_DATE", "TO_TIME"):
            continue
        if meant := match(call.name, known):
            yield Fix(f"read the function {call.name} as {meant}", [draft.put(call.first, meant)])


def _function_names(catalog: Catalog) -> set[str]:
    """The allowed functions that this engine has, and each aggregate with each combinator."""
    names = {name for name in allowed_functions() if name in catalog.functions}
    aggregates = [name for name in names if catalog.functions[name].aggregate and "_" not in name]
    return names | {name + suffix for name in aggregates for suffix in COMBINATORS}


def table_case(draft: Draft) -> Iterator[Fix]:
    return _tables(draft, respelt)


def column_case(draft: Draft) -> Iterator[Fix]:
    return _columns(draft, respelt)


def function_case(draft: Draft) -> Iterator[Fix]:
    return _functions(draft, respelt)


def table_spelling(draft: Draft) -> Iterator[Fix]:
    return _tables(draft, misspelt)


def column_spelling(draft: Draft) -> Iterator[Fix]:
    return _columns(draft, misspelt)


def function_spelling(draft: Draft) -> Iterator[Fix]:
    return _functions(draft, misspelt)
