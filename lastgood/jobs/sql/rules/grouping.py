"""A column that is neither aggregated nor grouped by."""

import re
from collections.abc import Iterator

from sqlglot import exp

from lastgood.jobs.sql.rules.draft import Draft, Edit, Fix, plain_type
from lastgood.jobs.sql.rules.spelling import parts
from lastgood.jobs.sql.tokens import quote
from lastgood.jobs.sql.tree import Node, Source, called, span

_CODES = {
    "id",
    "code",
    "status",
    "type",
    "kind",
    "year",
    "quarter",
    "month",
    "week",
    "day",
    "hour",
    "weekday",
}
_CODES |= {"level", "tier", "version", "port", "bucket", "class", "priority", "severity", "key", "dow", "is"}
_NOT_A_TOTAL = {"avg", "average", "mean", "median", "min", "max", "per"}
_FOLDED = _NOT_A_TOTAL | {
    "total",
    "sum",
    "count",
    "num",
    "first",
    "last",
    "latest",
    "earliest",
    "newest",
    "top",
}
_BUCKETS = re.compile(
    r"(?i)toStartOf\w+|to(Year|Quarter|Month|ISOWeek|Week|Hour|Minute|YYYYMM(DD)?|DayOf\w+)|date_?trunc"
    r"|year|quarter|month|week|day|hour|dayof\w+|intDiv|floor|roundDown"
)


def count_times_column(draft: Draft) -> Iterator[Fix]:
    """`count() * x` is how one says `sum(x)` when x is the same in every row."""
    tree = draft.tree
    for select in tree.selects:
        for chain in select.find_all(exp.Mul, exp.Div):
            outer = chain.find_ancestor(exp.Alias)
            if chain.parent_select is not select or (outer and _NOT_A_TOTAL & {*parts(outer.alias)}):
                continue
            if "span" in chain.meta and (text := _as_sum(draft, chain)):
                yield Fix(f"read {tree.text(chain)} as {text}", [draft.put(chain, text)])


def _as_sum(draft: Draft, chain: Node) -> str | None:
    tree = draft.tree
    factors = list(_factors(chain, True))
    counts = [one for one, above in factors if above and _counts_rows(draft, tree.expand(one))]
    varying = [(one, above) for one, above in factors if tree.loose(one)]
    if len(counts) != 1 or not varying or any(not above or tree.aggregates(one) for one, above in varying):
        return None
    rest = [(one, above) for one, above in factors if one is not counts[0] and not tree.loose(one)]
    if any(tree.aggregates(one) for one, _ in rest):
        return None
    count, summed = tree.expand(counts[0]), " * ".join(tree.text(one) for one, _ in varying)
    conditional = called(count) == "countIf"
    total = f"sumIf({summed}, {tree.text(count.expressions[0])})" if conditional else f"sum({summed})"
    # Constants stay outside: dividing each row's Decimal would cut digits off.
    return total + "".join(f" {'*' if above else '/'} {tree.text(one)}" for one, above in rest)


def _factors(node: Node, above: bool) -> Iterator[tuple[Node, bool]]:
    """Each factor of a product, and whether it is above the line."""
    inner = node.unnest()
    if isinstance(inner, exp.Mul | exp.Div):
        yield from _factors(inner.this, above)
        yield from _factors(inner.expression, above == isinstance(inner, exp.Mul))
    else:
        yield node, above


def _counts_rows(draft: Draft, node: Node) -> bool:
    if not draft.tree.is_aggregate(node) or isinstance(node.parent, exp.Filter):
        return False
    if called(node).lower() != "count":
        return called(node) == "countIf" and len(node.expressions) == 1
    return all(
        isinstance(one, exp.Star | exp.Literal)
        or (isinstance(one, exp.Column) and re.match(r"(?!.*Nullable).", draft.type_of(one)))
        for one in node.expressions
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


def missing_key(draft: Draft) -> Iterator[Fix]:
    """Add selected labels to GROUP BY. A measure wants an aggregate instead, and nothing says which."""
    tree = draft.tree
    for select in tree.selects:
        group, having = select.args.get("group"), select.args.get("having")
        folded = any(map(tree.aggregates, [*select.expressions, *filter(None, [having])]))
        if not (group or folded) or (group and not group.expressions):
            continue
        missing = [one for one in select.expressions if tree.loose(one)]
        missing = [
            part
            for one in missing
            for part in (_dependent_columns(draft, select, one) if tree.aggregates(one) else [one])
        ]
        if not missing or not all(_is_key(draft, select, one) for one in missing):
            continue
        names = ", ".join(dict.fromkeys(quote(one.alias) if one.alias else tree.text(one) for one in missing))
        at = span(group.expressions[-1])[1] if group else tree.clause_end(select, "prewhere", "where")
        gap = "\n" if draft.sql[at : at + 1] in ("\r", "\n") else " "
        text = f", {names}" if group else f"{gap}GROUP BY {names}"
        yield Fix(f"added {names} to GROUP BY", [Edit(at, at, text)])


def _dependent_columns(draft: Draft, select: exp.Select, item: Node) -> list[Node]:
    """In `stock - sum(sold)`, stock can be a key if the group fixes it; otherwise the item stays unmended."""
    columns = draft.tree.loose(item)
    return [*columns] if all(_fixed_by_keys(draft, select, one) for one in columns) else [item]


def _is_key(draft: Draft, select: exp.Select, item: Node) -> bool:
    tree, node = draft.tree, item.unalias()
    columns = tree.loose(node)
    if tree.aggregates(node) or node.find(exp.Window):
        return False
    if all(_fixed_by_keys(draft, select, one) for one in columns):
        return True
    keyed = {one.name for key in tree.keys(select) for one in key.find_all(exp.Column)}
    shown = [one.unalias() for one in select.expressions]
    if not all(any(tree.same(key, one) for one in shown) for key in tree.keys(select)):
        return False  # a key that is not shown may be the mistake, and want replacing
    if _FOLDED & {*parts(item.alias)} - {*parts(node.name)}:
        return False
    if not is_label(draft, item):
        return _breaks_ties(draft, select, item)
    if isinstance(node, exp.Column) and node.name in keyed:  # `time` beside GROUP BY toDate(time)
        return False
    sources = tree.sources(select)
    if len(sources) == 1 and isinstance(node, exp.Column) and _identifies(node.name, sources[0]):
        return False  # each group would be one row
    order = select.args.get("order")
    if order and any(tree.same(tree.expand(one.this), node) for one in order.expressions):
        return True
    # SQLite and MySQL users write `SELECT id, max(x)` for the row that holds the maximum.
    used = {called(one).lower() for other in select.expressions for one in tree.aggregates(other)}
    if used and used <= {"min", "max"}:
        return bool(order) and not keyed and "LowCardinality" in draft.type_of(node)
    if keyed and isinstance(node, exp.Column) and "Date" in draft.type_of(node):
        return False  # beside a key, a date is most often the first or the latest
    before = select.expressions[: item.index]
    return not keyed or (bool(used) and not any(map(tree.aggregates, before)))


def _breaks_ties(draft: Draft, select: exp.Select, item: Node) -> bool:
    """Sorting by a number after every other key makes sense only if it is a key too."""
    tree, order = draft.tree, select.args.get("order")
    sorting = [tree.expand(one.this) for one in order.expressions] if order else []
    place = next((at for at, one in enumerate(sorting) if tree.same(one, item.unalias())), None)
    if place is None or not re.match(r"U?Int|Decimal|Float", plain_type(draft.type_of(item.unalias()))):
        return False
    others = [one.unalias() for one in select.expressions if one is not item and tree.loose(one)]
    ahead = all(any(tree.same(key, one) for one in sorting[:place]) for key in tree.keys(select) + others)
    return ahead and not select.args.get("limit")


def is_label(draft: Draft, item: Node) -> bool:
    """Something that people group by, as opposed to a measure or an instant."""
    node = item.unalias().unnest()
    kind = plain_type(draft.type_of(node))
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
        keys += sides if any(tree.same(side, key) for side in sides for key in keys) else []
    source = tree.owners(column)[0]
    return any(_identifies(key.name, source) and source in tree.owners(key) for key in keys)


def _identifies(name: str, source: Source) -> bool:
    """By convention only: ClickHouse has no unique keys."""
    table = re.sub(r"ies$", "y", "".join(parts(source.table)))
    return bool(table) and "".join(parts(name)) in ("id", f"{table.removesuffix('s')}id")
