"""A column that is neither aggregated nor grouped by."""

import re
from collections.abc import Iterator

from sqlglot import exp

from lastgood.sql.rules.draft import SAMPLE, Draft, Edit, Fix
from lastgood.sql.rules.spelling import parts
from lastgood.sql.tokens import quote
from lastgood.sql.tree import Node, Source, called, span
from lastgood.sql.words import word_set

_CODES = word_set(
    "id code status type kind year quarter month week day hour weekday dow level tier version port bucket "
    "class priority severity key"
)
_FOLDED = word_set(
    "avg average mean median min max total sum count num first last latest earliest newest top"
)
_BUCKETS = re.compile(
    r"(?i)toStartOf\w+|to(Year|Quarter|Month|ISOWeek|Week|Hour|Minute|YYYYMM(DD)?|DayOf\w+)|date_?trunc"
    r"|year|quarter|month|week|day|hour|dayof\w+|intDiv|floor|roundDown"
)


def aggregate_as_key(draft: Draft) -> Iterator[Fix]:
    tree = draft.tree
    for select in tree.selects:
        keys = select.args["group"].expressions if select.args.get("group") else []
        sound = [one for one in keys if not tree.aggregates(one)]
        if sound and len(sound) < len(keys):
            text = ", ".join(map(tree.text, sound))
            edit = Edit(span(keys[0])[0], span(keys[-1])[1], text)
            yield Fix(f"grouped only by {text}, as an aggregate cannot be a key", [edit])


def bare_column(draft: Draft) -> Iterator[Fix]:
    """A selected column that is not grouped by, as the stated dialect reads it.

    PostgreSQL allows one that the keys fix. MySQL takes any row's, and SQLite that of a lone min or max.
    """
    tree = draft.tree
    if not draft.stated:
        return
    for select in tree.selects:
        if not _takes_keys(draft, select):
            continue
        places = [*select.expressions, *filter(None, map(select.args.get, ("having", "order")))]
        columns = [column for place in places for column in tree.loose(place)]
        if columns and draft.stated != "postgres":
            yield _from_one_row(draft, select, columns[0])
        elif columns and all(_beside_a_key(draft, select, column) for column in columns):
            yield _add_keys(draft, select, [*columns])


def _beside_a_key(draft: Draft, select: exp.Select, column: exp.Column) -> bool:
    """Only a table's primary key fixes its other columns."""
    keys = [one for one in draft.tree.keys(select) if isinstance(one, exp.Column)]
    return any(draft.tree.owners(key) == draft.tree.owners(column) for key in keys)


def _from_one_row(draft: Draft, select: exp.Select, column: exp.Column) -> Fix:
    tree = draft.tree
    name = tree.text(column)
    text = f"any({name})"
    extremes = {one for one in tree.calls("min", "max") if one.parent_select is select}
    if draft.stated == "sqlite" and len(extremes) == 1:
        (extreme,) = extremes
        text = f"arg{called(extreme)[:3].title()}({name}, {tree.text(extreme.expressions[0])})"
    if column.parent is select and column.name not in tree.aliases(select):
        text += f" AS {quote(column.name)}"
    return draft.keep(column, text, "to take it from one row of the group")


def missing_key(draft: Draft) -> Iterator[Fix]:
    """Add selected labels to GROUP BY. A measure wants an aggregate instead, and nothing says which."""
    for select in draft.tree.selects:
        if not _takes_keys(draft, select):
            continue
        missing = _ungrouped(draft, select)
        if missing and all(_is_key(draft, select, item) for item in missing):
            yield _add_keys(draft, select, missing)


def _takes_keys(draft: Draft, select: exp.Select) -> bool:
    """It has a list of keys to add to, or it aggregates with no GROUP BY."""
    if group := select.args.get("group"):
        return bool(group.expressions)
    places = list(select.expressions)
    if having := select.args.get("having"):
        places.append(having)
    return any(map(draft.tree.aggregates, places))


def _ungrouped(draft: Draft, select: exp.Select) -> list[Node]:
    missing: list[Node] = []
    for item in select.expressions:
        if not draft.tree.loose(item):
            continue
        if draft.tree.aggregates(item):
            missing += _dependent_columns(draft, select, item)
        else:
            missing.append(item)
    return missing


def _add_keys(draft: Draft, select: exp.Select, keys: list[Node]) -> Fix:
    tree = draft.tree
    names = ", ".join(dict.fromkeys(quote(key.alias) if key.alias else tree.text(key) for key in keys))
    if group := select.args.get("group"):
        at = span(group.expressions[-1])[1]
        text = f", {names}"
    else:
        at = tree.clause_end(select, "prewhere", "where")
        gap = "\n" if draft.sql[at : at + 1] in ("\r", "\n") else " "
        text = f"{gap}GROUP BY {names}"
    return Fix(f"added {names} to GROUP BY", [Edit(at, at, text)])


def _dependent_columns(draft: Draft, select: exp.Select, item: Node) -> list[Node]:
    """In `stock - sum(sold)`, stock can be a key if the group fixes it; otherwise the item stays unmended."""
    columns = draft.tree.loose(item)
    return [*columns] if all(_fixed_by_keys(draft, select, one) for one in columns) else [item]


def _is_key(draft: Draft, select: exp.Select, item: Node) -> bool:
    """Whether the writer meant to group by this selected item."""
    tree, node = draft.tree, item.unalias()
    if tree.aggregates(node) or node.find(exp.Window):
        return False
    if all(_fixed_by_keys(draft, select, column) for column in tree.loose(node)):
        return True
    if _another_reading(draft, select, item):
        return False
    if not is_label(draft, item):
        return _breaks_ties(draft, select, item)
    if tree.among(node, _sorting(draft, select)) or _constant_in_groups(draft, select, node):
        return True
    return _label_splits_groups(draft, select, item)


def _label_splits_groups(draft: Draft, select: exp.Select, item: Node) -> bool:
    """A label is meant either to split the groups, or to show the value of some one row in each."""
    tree, node = draft.tree, item.unalias()
    keys, sorting = tree.keys(select), _sorting(draft, select)
    aggregates = {called(one).lower() for other in select.expressions for one in tree.aggregates(other)}
    # SQLite and MySQL users write `SELECT id, max(x)` for the row that holds the maximum.
    if aggregates and aggregates <= {"min", "max"}:
        return bool(sorting) and not keys and "LowCardinality" in draft.type_of(node)
    if not keys:
        return True
    # Sorting by the keys alone shows that the writer expects one row for each.
    if sorting and all(tree.among(one, keys) for one in sorting):
        return False
    # Keys are written before the aggregates.
    if not aggregates or any(map(tree.aggregates, select.expressions[: item.index])):
        return False
    # Beside a key, a name or a date is most often meant as that of some one row. A category splits groups.
    return not isinstance(node, exp.Column) or bool(re.search("LowCardinality|Enum|Int", draft.type_of(node)))


def _another_reading(draft: Draft, select: exp.Select, item: Node) -> bool:
    """Whether the query hints that the writer meant something else than to group by this item."""
    tree, node = draft.tree, item.unalias()
    keys, shown = tree.keys(select), [one.unalias() for one in select.expressions]
    if not all(tree.among(key, shown) for key in keys):
        return True  # the key that is not shown may be the mistake
    if _FOLDED & {*parts(item.alias)} - {*parts(node.name)}:
        return True  # `day AS last_day`
    if not isinstance(node, exp.Column):
        return False
    sources = tree.sources(select)
    if len(sources) == 1 and _identifies(node.name, sources[0]):
        return True  # each group would be one row
    # `time` beside GROUP BY toDate(time)
    return any(one.name == node.name for key in keys for one in key.find_all(exp.Column))


def _sorting(draft: Draft, select: exp.Select) -> list[Node]:
    order = select.args.get("order")
    return [draft.tree.expand(one.this) for one in order.expressions] if order else []


def _constant_in_groups(draft: Draft, select: exp.Select, node: Node) -> bool:
    """Whether the expression has one value in each group of a sample, as a city has one country."""
    keys = draft.tree.keys(select)
    if not keys:
        return False
    grouping = ", ".join(f"_{at}" for at in range(1, len(keys) + 1))
    sample = f"{draft.tree.probe(node, *keys)} LIMIT {SAMPLE}"
    values = f"SELECT uniqExact(_0) AS n FROM ({sample}) GROUP BY {grouping}"
    return draft.checker.first_column(f"SELECT max(n) FROM ({values})") == [1]


def _breaks_ties(draft: Draft, select: exp.Select, item: Node) -> bool:
    """Sorting by a number after every other key makes sense only if it is a key too."""
    tree, sorting = draft.tree, _sorting(draft, select)
    place = next((at for at, one in enumerate(sorting) if tree.same(one, item)), None)
    if place is None or select.args.get("limit") or not any(map(tree.aggregates, select.expressions)):
        return False
    others = [one.unalias() for one in select.expressions if one is not item and tree.loose(one)]
    ahead = all(tree.among(key, sorting[:place]) for key in tree.keys(select) + others)
    return ahead and bool(re.match(r"U?Int|Decimal|Float", draft.plain_type_of(item)))


def is_label(draft: Draft, item: Node) -> bool:
    """Something that people group by, as opposed to a measure or an instant."""
    node = item.unalias().unnest()
    kind = draft.plain_type_of(node)
    if re.match(r"String|FixedString|Enum|UUID|IPv|Bool|Date(?!Time)", kind):
        return True
    if _BUCKETS.fullmatch(called(node)) or isinstance(node, exp.Extract | exp.Predicate):
        return True
    names = parts(item.alias_or_name)
    return bool(re.match(r"U?Int|DateTime", kind) and names and (names[-1] in _CODES or names[0] == "is"))


def _fixed_by_keys(draft: Draft, select: exp.Select, column: exp.Column) -> bool:
    """The query groups by the id of the column's table, so adding the column splits no group."""
    tree = draft.tree
    keys = [one for one in tree.keys(select) if isinstance(one, exp.Column)]
    joins = [one for join in select.args.get("joins") or () for one in join.find_all(exp.EQ)]
    for equal in joins:
        sides = [one for one in (equal.this, equal.expression) if isinstance(one, exp.Column)]
        if any(tree.among(side, keys) for side in sides):  # a column that is joined to a key is one too
            keys += sides
    source = tree.owners(column)[0]
    return any(_identifies(key.name, source) and source in tree.owners(key) for key in keys)


def _identifies(name: str, source: Source) -> bool:
    """Whether a column is its table's id. Only its name can tell, as ClickHouse has no unique keys."""
    table = re.sub(r"ies$", "y", "".join(parts(source.table)))
    return bool(table) and "".join(parts(name)) in ("id", f"{table.removesuffix('s')}id")
