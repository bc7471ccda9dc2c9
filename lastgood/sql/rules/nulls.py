"""Where other databases give NULL and ClickHouse a zero, and where NULLs sort."""

import re
from collections.abc import Iterator

from sqlglot import exp

from lastgood.sql.lineage import holders
from lastgood.sql.rules.draft import Draft, Edit, Fix
from lastgood.sql.rules.syntax import casts
from lastgood.sql.tree import Node, arms, called, span, with_clauses, within

# Not count, nor sumIf, which people write for its zero.
_NULL_FOR_NO_ROWS = re.compile(
    r"(?i)sum|(min|max|avg|any|any_value|argMin|argMax|median|quantile(Exact(Inclusive)?)?|groupConcat"
    r"|(stddev|var)_?pop)(If)?"
)
_NEEDS_TWO_ROWS = re.compile(r"(?i)stddev|(stddev|var|covar)_?samp|corr")


def aggregate_of_no_rows(draft: Draft) -> Iterator[Fix]:
    for call in draft.tree.find(exp.Func):
        name = called(call)
        if not _NULL_FOR_NO_ROWS.fullmatch(name) or not _may_have_no_rows(call):
            continue
        whole = with_clauses(call)
        if can_be_nullable(draft.type_of(whole) or "unknown"):
            start = span(whole)[0]
            spelt = name.lower() if name.isupper() else name
            edit = Edit(start, start + len(name), f"{spelt}OrNull")
            yield Fix(f"made {draft.tree.text(whole)} NULL when it has no rows", [edit])


def _may_have_no_rows(call: Node) -> bool:
    if called(call).endswith("If") or isinstance(call.parent, exp.Filter):
        return True
    whole = with_clauses(call)
    if isinstance(whole, exp.Window):
        frame = whole.args.get("spec")
        return bool(whole.alias or (frame and "CURRENT ROW" not in frame.sql()))
    return not (call.parent_select and call.parent_select.args.get("group"))


def can_be_nullable(kind: str) -> bool:
    """Whether the type is not Nullable, and could be made so."""
    nested = kind.startswith(("Array", "Map", "Tuple", "Variant", "Dynamic", "JSON", "AggregateFunction"))
    return bool(kind) and "Nullable" not in kind and not nested


def correlated_count(draft: Draft) -> Iterator[Fix]:
    """With no rows, a correlated subquery is NULL in ClickHouse, even one that counts them."""
    tree = draft.tree
    for select in tree.selects:
        subquery, item = select.parent, select.expressions[0].unalias()
        if not isinstance(subquery, exp.Subquery) or subquery.arg_key == "query":
            continue
        if select.args.get("group") or select.args.get("having") or not tree.aggregates(item):
            continue
        correlated = any(holders(tree, one) and not tree.owners(one) for one in within(select, exp.Column))
        filled = called(subquery.parent or subquery).lower() in ("coalesce", "ifnull")
        if correlated and not filled and can_be_nullable(draft.type_of(item)):
            for_no_rows = "0" if called(item).lower() == "count" else f"({tree.probe(item).strip()} WHERE 0)"
            yield draft.keep(subquery, f"coalesce({tree.text(subquery)}, {for_no_rows})", "for no rows")


def spread_of_one_row(draft: Draft) -> Iterator[Fix]:
    for call in draft.tree.find(exp.Func):
        whole = with_clauses(call)
        if _NEEDS_TWO_ROWS.fullmatch(called(call)) and called(whole.parent or whole) != "ifNotFinite":
            yield draft.keep(whole, f"ifNotFinite({draft.tree.text(whole)}, NULL)", "to give NULL, not nan")


def row_outside_the_window(draft: Draft) -> Iterator[Fix]:
    """In ClickHouse, LAG gives zero for the row before the first, and not NULL."""
    for call in draft.tokens.calls("LAG", "LEAD", "NTH_VALUE"):
        arguments = draft.arguments(call)
        if 0 < len(arguments) < 3 and not arguments[0].startswith("toNullable("):
            edit = draft.put(call.arguments[0], f"toNullable({arguments[0]})")
            yield Fix(f"made {call.name}({arguments[0]}) give NULL where there is no row", [edit])


def first_value_may_be_null(draft: Draft) -> Iterator[Fix]:
    """ClickHouse's FIRST_VALUE and LAST_VALUE skip the rows that have NULL."""
    tokens = draft.tokens
    for call in tokens.calls("FIRST_VALUE", "LAST_VALUE"):
        if tokens[call.last + 1].key == "OVER" and "Nullable" in draft.types.of_tokens(call.inside):
            text = tokens.text(range(call.first, call.last + 1))
            yield draft.keep(call, f"{text} RESPECT NULLS", "so that it skips no row")


def null_in_a_list(draft: Draft) -> Iterator[Fix]:
    """Nothing is known to be NOT IN a list that has a NULL, or above ALL of it. ClickHouse skips the NULL."""
    tree, tokens = draft.tree, draft.tokens
    for test, query in _tests_of_every_row(draft):
        guarded = isinstance(test.parent, exp.And) and tree.text(test.parent).endswith(" AS _listed)")
        if guarded or len(arms(query)[0].expressions) > 1:
            continue
        if any("Nullable" in draft.type_of(arm.expressions[0].unalias()) for arm in arms(query)):
            item = tokens.between(*span(arms(query)[0].expressions[0])).start
            around = [first for first, last in tokens.mate.items() if first < item < last]
            bracket = max(first for first in around if tokens[first - 1].key in ("IN", "ALL"))
            listed = tokens.text(range(bracket, tokens.mate[bracket] + 1))
            known = f"SELECT if(count() = count(tuple(*).1), true, NULL) FROM {listed} AS _listed"
            edit = draft.put(test, f"({tree.text(test)} AND ({known}))")
            yield Fix(f"made {tree.text(test)} hold for no row if that list has a NULL", [edit])


def _tests_of_every_row(draft: Draft) -> Iterator[tuple[Node, Node]]:
    for test in draft.tree.find(exp.Not):
        inner = test.this.unnest()
        if isinstance(inner, exp.In) and arms(inner.args.get("query")):
            yield test, inner.args["query"]
    for every in draft.tree.find(exp.All):
        if every.parent and arms(every.this):
            yield every.parent, every.this


def cast_of_null(draft: Draft) -> Iterator[Fix]:
    """In ClickHouse a cast of NULL fails, so the query would work until the first night with a NULL."""
    for whole, value, kind in casts(draft.tokens):
        if "Nullable" in draft.types.of_tokens(value) and can_be_nullable(draft.types.of_tokens(whole)):
            text = f"CAST({draft.tokens.text(value)} AS Nullable({draft.tokens.text(kind)}))"
            yield draft.keep(whole, text, "to let NULL through")


def concat_ws_skips_null(draft: Draft) -> Iterator[Fix]:
    """In ClickHouse, one NULL makes the whole of CONCAT_WS NULL. Other databases skip it."""
    if not draft.is_foreign:
        return
    for call in draft.tokens.calls("CONCAT_WS"):
        separator, *texts = draft.arguments(call)
        if "Nullable" in draft.types.of_tokens(range(call.first, call.last + 1)):
            items = ", ".join(f"toString({text})" for text in texts)
            yield draft.keep(call, f"arrayStringConcat([{items}], {separator})", "as it skips a NULL")


def concat_skips_null(draft: Draft) -> Iterator[Fix]:
    """In ClickHouse, one NULL makes the whole of CONCAT NULL. PostgreSQL skips it."""
    if "postgres" not in draft.dialects:
        return
    for call in draft.tokens.calls("CONCAT"):
        for part, text in zip(call.arguments, draft.arguments(call), strict=True):
            if "Nullable" in draft.types.of_tokens(part):
                yield draft.keep(part, f"ifNull(toString({text}), '')", "as CONCAT skips a NULL")


def greatest_of_null(draft: Draft) -> Iterator[Fix]:
    """In MySQL and SQLite, one NULL makes GREATEST and LEAST NULL. ClickHouse and PostgreSQL skip it."""
    if not draft.dialects & {"mysql", "sqlite"}:
        return
    tree = draft.tree
    for call in tree.calls("greatest", "least"):
        nullable = [tree.text(one) for one in call.expressions if "Nullable" in draft.type_of(one)]
        if nullable and not draft.sql.endswith("), NULL, ", 0, span(call)[0]):
            test = " OR ".join(f"isNull({one})" for one in nullable)
            yield draft.keep(call, f"if({test}, NULL, {tree.text(call)})", "as one NULL makes it NULL")


def nulls_first(draft: Draft) -> Iterator[Fix]:
    """Sort NULLs first where the dialect does. It must be stated, as few writers intend that order."""
    if not draft.stated:
        return
    for key in _nulls_first_elsewhere(draft):
        if "Nullable" in (draft.type_of(draft.tree.expand(key.this)) or "Nullable"):
            yield draft.keep(key, f"{draft.tree.text(key)} NULLS FIRST", "to keep the order")


def null_order(draft: Draft) -> str | None:
    """Why the order is in doubt, if a query that only hints at its dialect sorts by a key with NULLs."""
    if draft.stated:  # nulls_first has mended it
        return None
    for key in _nulls_first_elsewhere(draft):
        if _holds_null(draft, key.this):
            return (
                f"The sort key {draft.tree.text(key.this)} has NULLs. They come first in this query's "
                "dialect, but last in ClickHouse. Write NULLS FIRST or NULLS LAST, or filter them out."
            )
    return None


def _nulls_first_elsewhere(draft: Draft) -> Iterator[exp.Ordered]:
    """The sort keys, of queries and of windows, that do not say where their NULLs go."""
    tokens = draft.tokens
    for key in draft.tree.find(exp.Ordered):
        dialects = {"postgres"} if key.args.get("desc") else {"mysql", "sqlite"}
        if draft.dialects & dialects and tokens.find(tokens.between(*span(key)), "NULLS") is None:
            yield key


def _holds_null(draft: Draft, key: Node) -> bool:
    """Whether a sort key is NULL in some row. Its type cannot tell: a filter often removes the NULLs."""
    rows = f"SELECT _0 FROM ({draft.tree.beside(key)})"
    if "Nullable" not in draft.checker.first_type(rows):
        return False
    return draft.checker.first_column(f"SELECT count() FROM ({rows} WHERE _0 IS NULL LIMIT 1)") != [0]
